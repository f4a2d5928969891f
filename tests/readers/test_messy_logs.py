"""Every format, saved and spelled in other ways, gives the same index or a reason."""

import json
import zipfile
from pathlib import Path

import pytest
import zstandard
from support.stored import contents, query

from tellback.readers import streams

TIME, SAID = "2026-01-31T09:00:00Z", "où est le café"
TEXT = [{"type": "text", "text": SAID}]
GEMINI = {"sessionId": "s", "projectHash": "0" * 64}


def lines(time=TIME, cwd="/work/shop", more=None):
    """The records of a log of each tool, with one prompt."""
    own = {"timestamp": time, "more": more}
    item = {"type": "message", "role": "user", "content": TEXT}
    return {
        "claude-code": [{"type": "user", "uuid": "u", "cwd": cwd, "message": {"content": SAID}, **own}],
        "codex": [
            {"type": "session_meta", "timestamp": TIME, "payload": {"id": "s", "cwd": cwd}},
            {"type": "response_item", "payload": item, **own},
        ],
        "copilot": [
            {"type": "session.start", "timestamp": TIME, "data": {"context": {"cwd": cwd}}},
            {"type": "user.message", "data": {"content": SAID}, **own},
        ],
        "gemini": [GEMINI | {"projectRoot": cwd}, {"type": "user", "content": SAID, **own}],
        "plain": [{"role": "user", "content": SAID, "cwd": cwd, **own}],
        "pi": [
            {"type": "session", "id": "pi", "timestamp": TIME, "cwd": cwd},
            {"type": "message", "message": {"role": "user", "content": TEXT}, **own},
        ],
        "antigravity": [
            {"step_index": 0, "source": "USER_EXPLICIT", "type": "USER_INPUT", "content": SAID}
            | {"created_at": time, "more": more}
        ],
        "kiro": [
            {
                "version": "v1",
                "kind": "Prompt",
                "data": {"content": [{"kind": "text", "data": SAID}], "meta": own},
            }
        ],
        "cursor": [{"role": "user", "message": {"content": TEXT}, "more": more}],
    }


def documents(time=TIME, more=None):
    message = {"author": {"role": "user"}, "content": {"parts": [SAID]}, "create_time": time, "more": more}
    entry = {"sender": "human", "text": SAID, "created_at": time, "more": more}
    return {
        "chatgpt": [{"current_node": "a", "mapping": {"a": {"message": message}}}],
        "claude-ai": [{"chat_messages": [entry]}],
        "old-gemini": GEMINI | {"sessionId": "old", "messages": lines(time, more=more)["gemini"][1:]},
    }


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def files(**fields):
    found = {f"{tool}.jsonl": as_lines(records) for tool, records in lines(**fields).items()}
    for tool, document in documents(**fields).items():
        found[f"{tool}.json"] = json.dumps(document, indent=2, ensure_ascii=False)
    return found


@pytest.fixture
def index(library, tmp_path):
    def run(texts, **saving):
        folder = tmp_path / "Mes données (copie 2)"
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, **{"encoding": "utf-8", **saving})
        report = library.index(folder, agent="all", embed=False)
        return {Path(problem.file).name: problem.reason for problem in report.problems}

    return run


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saved_on_windows(library, index, encoding):
    assert (
        index({name: f"\n{text}\n \n" for name, text in files().items()}, encoding=encoding, newline="\r\n")
        == {}
    )
    assert contents(library) == [SAID] * len(files())


def test_opencodes_files_saved_on_windows(library, index):
    stored = {
        "session/p/s.json": {"id": "s", "projectID": "p", "directory": "C:\\Users\\Zoë\\shop"},
        "message/s/m.json": {"id": "m", "role": "user", "time": {"created": float("inf")}},
        "part/m/a.json": {"id": "a", **TEXT[0]},
    }
    assert (
        index({f"storage/{name}": json.dumps(value) for name, value in stored.items()}, encoding="utf-16")
        == {}
    )
    assert (contents(library), query(library, "SELECT cwd FROM conversation_sessions")) == (
        [SAID],
        [("C:\\Users\\Zoë\\shop",)],
    )


@pytest.mark.parametrize("time", ["2026-01-31 14:30:00+0530", "1/31/2026 9:00:00 AM", 1769850000_000_000])
def test_other_spellings_of_a_time(library, index, time):
    dated = {name: text for name, text in files(time=time).items() if name != "cursor.jsonl"}
    assert index(dated) == {}
    assert query(library, "SELECT created_at FROM messages") == [("2026-01-31T09:00:00.000Z",)] * len(dated)


def test_an_ambiguous_time_is_named(library, index):
    problems = index(files(time="01/02/2026 10:00"))
    assert {name for name in problems if "ambiguous" in problems[name]} == files().keys() - {"cursor.jsonl"}
    assert contents(library) == [SAID] * len(files())


def test_pythons_nan_costs_only_itself(library, index):
    assert index(files(more=float("nan"))) == {}
    assert contents(library) == [SAID] * len(files())


def test_counts_in_quotes_are_counted(library, index):
    usage = {"input_tokens": "1200", "output_tokens": "30"}
    logs = {
        "claude.jsonl": [{"type": "assistant", "message": {"content": "a", "usage": usage}}],
        "plain.jsonl": [{"role": "assistant", "content": "a", "usage": usage}],
        "gemini.jsonl": [
            GEMINI,
            {"type": "gemini", "content": "a", "tokens": {"input": "1200", "output": "30"}},
        ],
    }
    assert index({name: as_lines(records) for name, records in logs.items()}) == {}
    assert query(library, "SELECT input, output FROM responses") == [(1200, 30)] * 3


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda records: as_lines(records * 2).replace("\n", "\r"), "lone CR"),
        (json.dumps, "jq -c '.[]'"),
    ],
)
def test_a_log_that_is_not_in_lines_says_so(index, save, cause):
    problems = index({f"{tool}.jsonl": save(records) for tool, records in lines().items()})
    assert [cause in reason for reason in problems.values()] == [True] * len(lines())


def test_an_indented_log_says_so(index):
    problems = index({f"{tool}.jsonl": json.dumps(records[0], indent=2) for tool, records in lines().items()})
    assert [("jq -c ." in reason) for reason in problems.values()] == [True] * len(lines())


def test_a_gemini_chat_with_sorted_keys(library, index):
    assert index({"a.json": json.dumps(documents()["old-gemini"], sort_keys=True)}) == {}
    long = documents(more="x" * streams.SAMPLE_BYTES)["old-gemini"] | {"sessionId": "long"}
    assert index({"chats/session-1.json": json.dumps(long, sort_keys=True)}) == {}
    assert contents(library) == [SAID] * 2


@pytest.mark.parametrize("cwd", ["/a" * 500_000, "/work/\0"], ids=["long", "nul"])
def test_an_impossible_working_directory_is_none(library, index, cwd):
    logs = {f"{tool}.jsonl": as_lines([*records[:1], *records]) for tool, records in lines(cwd=cwd).items()}
    index(logs)
    assert set(query(library, "SELECT cwd FROM conversation_sessions")) == {(None,)}


def test_deep_nesting_costs_only_its_line_or_conversation(library, index):
    def nested(texts, depth):
        return {name: text.replace('"DEEP"', "[" * depth + "]" * depth) for name, text in texts.items()}

    assert index(nested(files(more="DEEP"), 500)) == {}
    too_deep = {f"deep-{name}": text for name, text in nested(files(more="DEEP"), 100_000).items()}
    assert index(too_deep).keys() == too_deep.keys()
    assert contents(library) == [SAID] * len(files())


def test_no_depth_of_an_export_stops_the_conversations_after_it(library, tmp_path):
    """Near Python's limit, a conversation that could be read can be too deep to write."""
    chat = '{"uuid": "%d", "chat_messages": [{"sender": "human", "text": "%s", "more": %s}]}'
    chats = [chat % (depth, "deep", "[" * depth + "]" * depth) for depth in range(900, 1000)]
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("conversations.json", f"[{','.join([*chats, chat % (0, 'last', 0)])}]")
    library.index(tmp_path / "export.zip", embed=False)
    assert contents(library)[-1] == "last"


def test_every_depth_of_a_line_is_read_or_named(library, tmp_path):
    line = '{"role": "user", "content": %s}\n'
    path = tmp_path / "log.jsonl"
    depths = (1, *range(850, 1000), 100_000)
    path.write_text("".join(line % ('{"a":' * depth + "1" + "}" * depth) for depth in depths))
    assert {each.reason for each in library.index(path, embed=False).problems} == {"JSON nested too deeply"}


def test_a_document_over_the_limit_is_refused(library, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "LARGEST_DOCUMENT", 1 << 20)
    path = tmp_path / "chat.json"
    path.write_bytes(zstandard.compress(json.dumps(documents(more="x" * (2 << 20))["old-gemini"]).encode()))
    assert "larger than 1 MB" in library.index(path, embed=False).problems[0].reason


@pytest.mark.parametrize(("megabytes", "is_refused"), [(3, False), (40, True)])
def test_a_zstd_log_that_unpacks_too_far_is_refused(library, tmp_path, megabytes, is_refused):
    line = json.dumps({"role": "user", "content": SAID, "more": "x" * 1_000_000}) + "\n"
    path = tmp_path / "chat.jsonl.zst"
    path.write_bytes(zstandard.compress(line.encode() * megabytes))
    report = library.index(path, embed=False)
    assert ["over 300 times its size" in problem.reason for problem in report.problems] == [True] * is_refused
    assert report.messages == (0 if is_refused else megabytes)
