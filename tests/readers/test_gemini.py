import hashlib
import json

import pytest
from support.keeping import all_bytes, unpack
from support.needs import real_logs
from support.stored import contents, query

from tellback.core.records import Message, Session, Unknown
from tellback.readers.gemini import GeminiReader

HEADER = {"sessionId": "chat-one", "projectHash": hashlib.sha256(b"/work/shop").hexdigest()}
TOKENS = {"input": 100, "cached": 60, "output": 5, "thoughts": 3, "tool": 2}


@pytest.fixture
def chats():
    folder = GeminiReader.standard_folders()[0] / "shop" / "chats"
    folder.mkdir(parents=True)
    return folder


def entry(id, type, content, **fields):
    return {"id": id, "timestamp": "2026-01-15T10:00:00Z", "type": type, "content": content, **fields}


def write(path, *lines, header=HEADER):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in (header, *lines)))
    return path


def test_a_chat_is_rewritten_then_resumed_in_the_new_format(chats, library):
    question, answer = entry("1", "user", "Why?"), entry("2", "gemini", "Because", tokens=TOKENS)
    for messages in ([question, entry("2", "gemini", "Bec")], [question, answer]):
        (chats / "session-a.json").write_text(json.dumps({**HEADER, "messages": messages}, indent=2))
        library.index([chats], embed=False)
    assert contents(library) == ["Why?", "Because"]
    more = [
        entry("3", "user", "Undo"),
        {"$rewindTo": "3"},
        {"$set": {"messages": [entry("4", "user", "On")]}},
    ]
    write(chats / "session-a.jsonl", question, answer, *more)
    library.index([chats], embed=False)
    assert contents(library) == ["Why?", "Because", "Undo", "On"]
    assert query(library, "SELECT input, cache_read, output FROM responses") == [(42, 60, 8)]


@pytest.mark.parametrize(
    ("name", "text"),
    [("tmp/shop/.project_root", "/work/shop\n"), ("projects.json", '{"projects": {"/work/shop": "shop"}}')],
)
def test_the_folder_comes_from_a_side_file(chats, library, name, text):
    home = chats.parents[2]
    (home / name).write_text(text)
    for other in ("oauth_creds.json", "tmp/shop/logs.json"):
        (home / other).write_text("[]\n")
    write(chats / "session-a.jsonl", entry("1", "user", "Hello"))
    assert not library.index([home], embed=False).problems
    assert query(library, "SELECT cwd FROM conversation_sessions") == [("/work/shop",)]


@pytest.mark.parametrize(
    ("line", "cwd"),
    [
        (entry("1", "user", "<session_context>\n- **Workspace Directories:**\n  - /srv/a\n"), "/srv/a"),
        (entry("1", "gemini", "", toolCalls=[{"args": {"file_path": "/work/shop/a/b.py"}}]), "/work/shop"),
        (entry("1", "user", "Hello"), None),
    ],
)
def test_or_else_from_the_chat(chats, read_log, line, cwd):
    session = read_log(GeminiReader, write(chats / "session-a.jsonl", line))[1]
    assert session == Session(session_id="chat-one", cwd=cwd, project=None if cwd else "shop")


def test_kinds_and_calls(chats, read_log):
    (chats.parent / ".project_root").write_text("/work/shop")
    result = [{"functionResponse": {"id": "c", "response": {"output": "Output: no\nExit Code: 2"}}}]
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "make", "dir_path": "api"}}
    lines = [
        entry("1", "user", [{"text": "See @a"}, {"text": "--- Content from referenced files ---\nx"}]),
        entry("2", "gemini", "", thoughts=[{"subject": "Hm"}], toolCalls=[{**call, "result": result}]),
        entry("3", "dream", ""),
    ]
    _, files, prompt, thought, call, result, odd = read_log(GeminiReader, write(chats / "a.jsonl", *lines))
    assert (files.kind, prompt.kind, prompt.text, thought.kind) == (
        "injected",
        "prompt",
        "See @a",
        "thinking",
    )
    assert (call.text, call.tool_action, call.cwd) == ("make", "shell", "/work/shop/api")
    assert (result.tool_name, result.call_id, result.is_error) == ("run_shell_command", "c", True)
    assert odd == Unknown("dream")


def test_a_subagent_belongs_to_its_parent(chats, read_log):
    records = read_log(GeminiReader, write(chats / "parent" / "a.jsonl", entry("1", "user", "Look")))
    found = [(r.session_id, r.thread, r.kind) for r in records if isinstance(r, Message)]
    assert found == [("parent", "chat-one", "injected")]


def test_published_samples(library):
    assert not library.index([real_logs("gemini")], embed=False).problems
    hits = library.search("Build a simple Pomodoro timer web app", type="keyword")
    assert [hit.kind for hit in hits if hit.content.startswith("Build a simple")] == ["prompt"]
    assert len(library.agents()) == 2


def test_a_sandboxed_chat_is_found_and_its_output_unwrapped(home, library):
    chats = home / ".cache/.gemini/tmp/shop/chats"
    chats.mkdir(parents=True)
    response = {"output": "<untrusted_context>\nOutput: a.py\n</untrusted_context>"}
    call = {"name": "run_shell_command", "args": {"command": "ls"}}
    call["result"] = [{"functionResponse": {"response": response}}]
    write(chats / "session-a.jsonl", entry("1", "gemini", "", toolCalls=[call]))
    library.index(embed=False)
    assert query(library, "SELECT content FROM messages ORDER BY id") == [("ls",), ("Output: a.py",)]


@pytest.mark.parametrize("way", ["forget", "export"])
def test_a_chat_of_no_known_folder_can_be_left_out(chats, library, tmp_path, way):
    write(chats / "session-a.jsonl", entry("1", "user", "Call Zorblax"))
    write(
        chats / "chat-one" / "b.jsonl",
        entry("1", "user", "Find Zorblax"),
        header={**HEADER, "sessionId": "b"},
    )
    library.index([chats], embed=False)
    if way == "forget":
        library.forget(session="chat-one")
        library.index(embed=False)
        folder = library.home
    else:
        file = library.export("shop", tmp_path / "a.tar.gz", exclude_sessions=["chat-one"]).file
        folder = unpack(file, tmp_path / "sent")
    assert b"zorblax" not in all_bytes(folder)


def test_a_patch_for_the_model_leaves_what_was_said(chats, read_log):
    patch = {"$patch": {"updates": [{"id": "1", "content": [{"text": "Why…"}]}], "removeIds": ["2"]}}
    said = [entry("1", "user", "Why not?"), entry("2", "gemini", "Because")]
    records = read_log(GeminiReader, write(chats / "session-a.jsonl", *said, patch))
    assert records == read_log(GeminiReader, write(chats / "session-a.jsonl", *said))
