import io
import json
import zipfile

import pytest
from support.needs import real_logs

from tellback.core.records import Message, Unknown
from tellback.readers import exports
from tellback.readers.base import BadRecord
from tellback.readers.chatgpt import ChatGptReader
from tellback.readers.claude_ai import ClaudeAiReader
from tellback.readers.streams import take_sample


def node(parent, role, text, **fields):
    content = {"content_type": "text", "parts": [text]}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **fields}}


def chat(name="c1", text="where do otters sleep", **more):
    mapping = {
        "root": {"parent": None, "message": None},
        "old": node("root", "user", "where do badgers sleep"),
        "ask": node("root", "user", text),
        "say": node("ask", "assistant", "\ue203In holts.\ue204 \ue200cite\ue202turn0search3\ue201"),
    }
    return {
        "title": "Naps",
        "create_time": 1.7e9,
        "mapping": mapping | more,
        "current_node": "say",
        "id": name,
    }


@pytest.fixture
def unpacked(tmp_path, read_log):
    def unpack(reader, conversation):
        path = tmp_path / "one.json"
        path.write_text(json.dumps(conversation))
        assert reader.recognises(take_sample(path))
        (part,) = reader.unpack(take_sample(path))
        path.write_bytes(part.lines)
        return read_log(reader, path)

    return unpack


def said(records):
    return [(r.kind, r.text, bool(r.thread)) for r in records if isinstance(r, Message)]


def test_the_current_branch_comes_first_without_citations(unpacked):
    assert said(unpacked(ChatGptReader, chat(text="otters \ud83d"))) == [
        ("prompt", "otters \ufffd", False),
        ("reply", "In holts.", False),
        ("prompt", "where do badgers sleep", True),
    ]


def test_claude_blocks_attachments_and_retries(unpacked):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Yes"}, {"type": "novel"}]
    messages = [
        {"uuid": "a", "sender": "human", "text": "Ok?", "attachments": [{"extracted_content": "a lease"}]},
        {"uuid": "b", "sender": "assistant", "text": "No", "parent_message_uuid": "a"},
        {"uuid": "c", "sender": "assistant", "text": "hm Yes", "content": blocks, "parent_message_uuid": "a"},
    ]
    records = unpacked(ClaudeAiReader, {"uuid": "c1", "name": "Lease", "chat_messages": messages})
    assert Unknown("block:novel") in records
    assert said(records) == [
        ("prompt", "Ok?", False),
        ("injected", "a lease", False),
        ("thinking", "hm", False),
        ("reply", "Yes", False),
        ("reply", "No", True),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_later_export_adds_only_its_news(library, tmp_path, encoding):
    first = tmp_path / "export"
    first.mkdir()
    (first / "conversations.json").write_text(json.dumps([chat()]), encoding)
    (first / "user.json").write_text("{}")
    report = library.index(first, embed=False)
    assert (report.messages, report.problems) == (3, [])
    with zipfile.ZipFile(tmp_path / "later.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        grown = chat(more=node("say", "user", "and voles"))
        archive.writestr("a/conversations-000.json", json.dumps([grown]).encode(encoding))
        archive.writestr("a/conversations-001.json", json.dumps([chat("c2")]).encode(encoding))
    report = library.index(tmp_path / "later.zip", embed=False)
    assert (report.messages, report.problems) == (4, [])
    assert [agent.id for agent in library.agents()] == ["chatgpt"]


def test_a_cut_file_gives_what_is_whole(library, tmp_path):
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([chat(), chat("c2")])[:-40])
    report = library.index(path, embed=False)
    assert report.messages == 3
    assert "cut off" in report.problems[0].reason


@pytest.mark.parametrize("piece", [1, 2, 7, 1000])
def test_an_oversized_conversation_costs_only_itself(monkeypatch, piece):
    monkeypatch.setattr(exports, "LARGEST_ITEM", 40)
    monkeypatch.setattr(exports, "_PIECE", piece)
    data = json.dumps([{"n": 1}, {"text": '}"\\{' * 500}, {"n": 2}]).encode()
    items = exports.conversations_in(io.BytesIO(data))
    assert [next(items), next(items)] == [{"n": 1}, {"n": 2}]
    with pytest.raises(BadRecord, match="larger than"):
        next(items)


def test_bad_zips_are_explained(library, tmp_path):
    path = tmp_path / "export.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", b" " * (33 << 20))
    assert "zip bomb" in library.index(path, embed=False).problems[0].reason
    path.write_bytes(path.read_bytes()[:500])
    assert "cut off" in library.index(path, embed=False).problems[0].reason


def test_other_json_is_not_claimed(sample_of):
    for data in (b'{"mapping": {"a": 1}}', b'{"result": {"chat_messages": [], "mapping": {}}}', b"[1]"):
        assert not ChatGptReader.recognises(sample_of(data))
        assert not ClaudeAiReader.recognises(sample_of(data))


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ("chatgpt", "Who are part of the Karunanidhi"),
        ("claude-ai", "Prove the parser claim"),
        ("cursor", "Generate a file with all the HBO shows"),
        ("opencode", "Hello"),
    ],
)
def test_a_prompt_of_each_sample_is_found_once(library, tool, words):
    assert library.index(real_logs(tool), embed=False).problems == []
    hits = library.search(words, type="keyword")
    assert [(hit.kind, hit.tool) for hit in hits if hit.content.startswith(words)] == [("prompt", tool)]


def test_undated_messages_are_dated_by_the_conversation(unpacked):
    conversation = chat(say=node("ask", "assistant", "In holts.", create_time=1.7e9 + 60))
    times = [
        record.timestamp for record in unpacked(ChatGptReader, conversation) if isinstance(record, Message)
    ]
    assert times == ["2023-11-14T22:13:20.000Z", *["2023-11-14T22:14:20.000Z"] * 2]
