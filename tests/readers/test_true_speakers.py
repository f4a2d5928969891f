"""Only what a person typed is a prompt, and it has its own time."""

import json
import uuid

import pytest
from support.codex_logs import CodexLog
from support.keeping import write_lines
from support.stored import query

from tellback.core.records import Unknown
from tellback.readers.claude_code import ClaudeCodeReader


def said(library, folder, columns="kind, content"):
    assert not library.index(folder, embed=False).problems
    return query(library, f"SELECT {columns} FROM messages ORDER BY id")


def prompts(library, folder):
    return [text for kind, text in said(library, folder) if kind == "prompt"]


def cursor_line(text, role="user"):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}]}}


def test_claude_code_tells_typed_words_from_those_of_others(library, logs, log):
    log.prompt('Another Claude session sent a message:\n<agent-message from="a">Done</agent-message>')
    log.prompt('<cross-session-message from="b">Done</cross-session-message>')
    log.prompt("Your usage limit has reset.", promptSource="system")
    log.prompt("<bash-input>ls</bash-input>")
    log.prompt("Another Claude session sent a message: what does that mean?")
    log.prompt('Why?\n<pasted_content id="c1">\nKeyError: 4\n</pasted_content id="c1">\nPlease look')
    log.prompt('<pasted_content id="c2">\n<task-notification> is odd\n</pasted_content id="c2">')
    assert prompts(library, logs) == [
        "Another Claude session sent a message: what does that mean?",
        "Why?\nKeyError: 4\nPlease look",
        "<task-notification> is odd",
    ]


def test_newer_claude_code_records_are_known(log, read_log):
    log.reply([{"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}])
    log.record({"type": "frame-link", "frameUrl": "https://example.com/page"})
    log.record({"type": "never-seen"})
    assert [each.type for each in read_log(ClaudeCodeReader, log.path) if isinstance(each, Unknown)] == [
        "never-seen"
    ]


def test_what_was_run_in_shell_mode_is_kept_and_is_no_prompt(library, logs):
    CodexLog(logs).prompt("<user_shell_command>\n<command>ls kiln</command>\n</user_shell_command>")
    ran = {"text": "I ran the following shell command:\n```sh\nls kiln\n```\n\nThis produced the following"}
    write_lines(
        logs / "gemini.jsonl",
        {"sessionId": "chat", "projectHash": "0"},
        {"id": "a", "type": "user", "content": [ran]},
        {"id": "b", "type": "user", "content": [ran, {"text": "Tidy it"}]},
    )
    call = {"toolCallId": "c", "toolName": "local_shell", "arguments": {"command": "ls kiln"}}
    write_lines(
        logs / "copilot.jsonl",
        {"type": "session.start", "data": {"sessionId": "one"}},
        {"type": "tool.user_requested", "data": call},
    )
    assert prompts(library, logs) == ["Tidy it"]
    assert sum("ls kiln" in text for _, text in said(library, logs)) == 4


def test_gemini_repeats_no_prompt_in_a_compaction_and_a_second_header_starts_a_session(library, logs):
    def entry(id, text, minute):
        return {"id": id, "type": "user", "content": text, "timestamp": f"2026-01-15T10:0{minute}:00Z"}

    history = [entry("b", "<state_snapshot>So far</state_snapshot>", 2), entry("c", "glaze it", 2)]
    write_lines(
        logs / "gemini.jsonl",
        {"sessionId": "one", "projectHash": "0"},
        entry("a", "glaze it", 1),
        {"$set": {"messages": history}},
        {"sessionId": "two", "projectHash": "0"},
        entry("d", "fire it", 3),
    )
    rows = said(library, logs, "kind, session_id, content")
    assert [row[1:] for row in rows if row[0] == "prompt"] == [("one", "glaze it"), ("two", "fire it")]


def test_cursor_dates_a_turn_by_its_text_and_knows_its_own_notices(library, logs):
    write_lines(
        logs / "chat.jsonl",
        cursor_line(
            "<timestamp>Friday, Mar 6, 2026, 12:05 AM (UTC+5:30)</timestamp><user_query>a</user_query>"
        ),
        cursor_line("b", "assistant"),
        cursor_line("<timestamp>Saturday, Mar 7, 2026, 9:00 PM (UTC-8)</timestamp>\nc"),
        cursor_line("<system_notification>Built</system_notification><user_query>Say so</user_query>"),
        cursor_line("<user_query>Perform any necessary follow-up actions.</user_query>"),
        cursor_line("<user_query>is <timestamp>Jan 1, 2020</timestamp> valid?</user_query>"),
    )
    assert [row[1:] for row in said(library, logs, "kind, content, created_at") if row[0] != "injected"] == [
        ("a", "2026-03-05T18:35:00.000Z"),
        ("b", "2026-03-05T18:35:00.000Z"),
        ("c", "2026-03-08T05:00:00.000Z"),
        ("is <timestamp>Jan 1, 2020</timestamp> valid?", "2026-03-08T05:00:00.000Z"),
    ]


@pytest.mark.parametrize("tool", ["cursor", "copilot"])
def test_a_log_that_was_rewritten_from_an_earlier_turn_marks_the_way_not_taken(library, logs, tool):
    def line(text, parent):
        if tool == "cursor":
            return cursor_line(text)
        own, before = (str(uuid.uuid5(uuid.NAMESPACE_OID, each)) for each in (text, parent))
        return {"type": "user.message", "id": own, "parentId": before, "data": {"content": text}}

    for choice in ("fire the kiln with wood", "fire the kiln with gas"):
        (logs / "chat.jsonl").unlink(missing_ok=True)
        write_lines(logs / "chat.jsonl", line("build a kiln", ""), line(choice, "build a kiln"))
        library.index(logs, embed=False)
    assert {hit.content: hit.rewound for hit in library.search("kiln", type="keyword")} == {
        "build a kiln": False,
        "fire the kiln with wood": True,
        "fire the kiln with gas": False,
    }


@pytest.mark.parametrize("place", ["<cwd>/work/shop</cwd>", "Current working directory: /work/shop"])
def test_an_early_codex_log_has_bare_items(library, logs, place):
    def message(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    write_lines(
        logs / "early.jsonl",
        {"id": str(uuid.uuid4()), "timestamp": "2025-07-01T08:00:00Z", "instructions": "Be brief"},
        message("user", f"<environment_context>\n{place}\n</environment_context>"),
        message("user", "glaze it"),
        {"type": "function_call", "name": "shell", "arguments": '{"command": ["ls"]}', "call_id": "c"},
        {"record_type": "state"},
        {"type": "function_call_output", "call_id": "c", "output": "glaze.py"},
    )
    assert said(library, logs)[1:] == [
        ("prompt", "glaze it"),
        ("tool_call", "ls"),
        ("tool_result", "glaze.py"),
    ]
    assert query(library, "SELECT tool, cwd, last_activity FROM conversation_sessions") == [
        ("codex", "/work/shop", "2025-07-01T08:00:00.000Z")
    ]


def node(text, **links):
    return {"message": {"author": {"role": "user"}, "content": {"parts": [text]}}, **links}


@pytest.mark.parametrize(
    ("empty", "whole"),
    [
        (
            {"title": "New", "create_time": 1},
            {"mapping": {"b": node("two"), "a": node("one", children=["b"])}},
        ),
        (
            {"title": "New", "create_time": 1, "mapping": None},
            {"mapping": {"a": node("one"), "b": node("two", parent="a")}},
        ),
        (
            {"uuid": "e", "name": "", "created_at": "2026-01-01"},
            {"chat_messages": [{"sender": "human", "text": text} for text in ("one", "two")]},
        ),
    ],
)
def test_an_export_may_start_with_an_empty_conversation_and_lack_fields(library, logs, empty, whole):
    (logs / "conversations.json").write_text(json.dumps([empty, {"id": "c", "current_node": "b", **whole}]))
    assert said(library, logs, "content, thread") == [("one", None), ("two", None)]
    assert len(library.sessions().items) == 1
