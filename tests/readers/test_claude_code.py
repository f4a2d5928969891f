import contextlib
import json
from pathlib import Path, PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.claude_logs import ClaudeLog

from tellback.core.records import Message, Session, Title, TitleRank, Unknown, Usage, digest
from tellback.readers.base import BadRecord, Log
from tellback.readers.claude_code import ClaudeCodeReader

REMINDER = "<system-reminder>Keep the todo list current.</system-reminder>"
REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


@pytest.fixture
def log(tmp_path):
    return ClaudeLog(tmp_path / "s1.jsonl", "s1")


@pytest.fixture
def read(read_log):
    def records(log, of=Message):
        return [record for record in read_log(ClaudeCodeReader, log.path) if isinstance(record, of)]

    return records


def said(messages):
    return [(message.kind, message.text) for message in messages]


def test_a_turn_gives_session_messages_and_usage_in_order(log, read):
    asked = log.prompt("Why Postgres?")
    blocks = [{"type": "thinking", "thinking": "", "signature": "c2ln"}, {"type": "text", "text": "Joins."}]
    answered = log.reply(blocks, message_id="msg_1")
    session, prompt, reply, usage = read(log, object)
    assert session == Session(session_id="s1", cwd="/work/shop", branch="main")
    assert (prompt.key, prompt.uuid, prompt.timestamp) == (f"{asked}:0", asked, "2026-01-15T10:00:00.000Z")
    assert (reply.key, reply.role, reply.kind) == (f"{answered}:1", "assistant", "reply")
    assert (usage.former_key, usage.message_key, usage.input, usage.output) == (
        "claude:msg_1",
        reply.key,
        10,
        20,
    )


@pytest.mark.parametrize(
    ("text", "fields", "kind"),
    [
        ("<div>is this valid?</div>", {}, "prompt"),
        (f"What does {REMINDER} mean?", {}, "prompt"),
        ("Warmup", {}, "prompt"),
        ("Use the checklist.", {"isMeta": True}, "injected"),
        ("Build done.", {"origin": {"kind": "task-notification"}}, "injected"),
        ("Find the tests.", {"isSidechain": True, "agentId": "a1"}, "injected"),
        (REMINDER, {}, "injected"),
        ("<local-command-stdout>Done</local-command-stdout>", {}, "injected"),
        ("[Request interrupted by user for tool use]", {}, "injected"),
        ("<task-notification>done</task-notification>", {}, "injected"),
        ('<teammate-message teammate_id="a">hi</teammate-message>', {}, "injected"),
        ("We were moving the cart.", {"isCompactSummary": True}, "summary"),
        ("Implement the following plan:\n\n# Cart", {}, "plan"),
    ],
)
def test_user_text_gets_its_true_kind(log, read, text, fields, kind):
    log.prompt(text, **fields)
    assert said(read(log)) == [(kind, text)]


def test_typed_words_are_parted_from_what_shares_their_record(log, read):
    note = "<ide_opened_file>cart.py</ide_opened_file>"
    log.prompt([{"type": "text", "text": note}, {"type": "image"}, {"type": "text", "text": "Fix it"}])
    log.prompt(f"{note}\nAnd this\n{REMINDER}")
    messages = read(log)
    assert [m.text for m in messages if m.kind == "prompt"] == ["Fix it", "And this"]
    assert len({m.key for m in messages}) == 4


def test_slash_commands_read_as_typed(log, read):
    command = "<command-name>/review</command-name>\n<command-args>the cart</command-args>"
    log.prompt("<command-message>review</command-message>\n" + command)
    log.record({"type": "system", "subtype": "local_command", "content": command})
    assert said(read(log)) == [("prompt", "/review the cart")] * 2


def test_a_persons_shell_command_is_a_call_with_a_result(log, read):
    log.prompt("<bash-input>git rm old.py</bash-input>")
    log.prompt("<bash-stdout>rm 'old.py'</bash-stdout><bash-stderr></bash-stderr>")
    call, result = read(log)
    assert said([call, result]) == [("tool_call", "git rm old.py"), ("tool_result", "rm 'old.py'")]
    assert (call.role, call.tool_action, call.cwd) == ("user", "shell", "/work/shop")
    assert result.call_id == call.call_id == call.uuid


def test_a_result_names_its_tool_and_loses_only_appended_reminders(log, read):
    log.tool("Read", {"file_path": "a.txt"}, f"a {REMINDER} b\n\n{REMINDER}\n{REMINDER}\n", is_error=True)
    call, result = read(log)
    assert (result.role, result.tool_name, result.text) == ("tool", "Read", f"a {REMINDER} b")
    assert (result.call_id, result.is_error) == (call.call_id, True)


@pytest.mark.parametrize(
    ("tool", "result", "words"),
    [
        ("Edit", f"{REJECTED} To tell you how to proceed, the user said:\nKeep it", ["Keep it"]),
        ("Edit", f"{REJECTED} STOP what you are doing.", []),
        ("Edit", f"{REJECTED} the user said:\nThe user wants to clarify these questions.", []),
        (
            "AskUserQuestion",
            'User has answered your questions: "Store?"="The "old" one", "On?"="Now". You can now continue.',
            ['The "old" one\nNow'],
        ),
        ("AskUserQuestion", 'The user answered: "Store?"="Redis.". Read the answers carefully.', ["Redis."]),
        ("Bash", 'User has answered your questions: "Store?"="Redis". You can now continue.', []),
    ],
)
def test_words_inside_a_result_are_a_prompt(log, read, tool, result, words):
    log.tool(tool, {}, result, is_error=tool == "Edit")
    assert [(m.role, m.text) for m in read(log) if m.kind == "prompt"] == [("user", w) for w in words]


def test_plans_recaps_and_notices(log, read):
    log.tool("ExitPlanMode", {"plan": "# Move sessions"}, "")
    log.record({"type": "system", "subtype": "away_summary", "content": "Done. (disable recaps in /config)"})
    log.reply("API Error", model="<synthetic>")
    assert said(read(log)) == [("plan", "# Move sessions"), ("summary", "Done."), ("injected", "API Error")]
    assert len(read(log, Usage)) == 1


def test_talk_from_a_voice_call_is_the_same_in_both_spellings(log, read):
    talk = {"uuid": "one", "isMeta": True, "origin": {"kind": "voice-call"}}
    log.record({"type": "system", "subtype": "voice_call_talk", "content": "Drop Redis"}, **talk)
    log.record({"type": "user", "message": {"role": "user", "content": "Drop Redis"}}, **talk)
    first, second = read(log)
    assert (first.key, first.kind, first.text) == (second.key, "injected", "Drop Redis")


def test_noise_yields_nothing_and_news_is_counted(log, read):
    log.record({"type": "attachment", "attachment": {"type": "hook_success", "content": "ok"}})
    log.record({"type": "progress", "data": {"type": "hook_progress"}})
    log.record({"type": "system", "subtype": "compact_boundary", "content": "Conversation compacted"})
    for kind in ("api-request", "api-request-blob", "call-started", "cost-state", "tools-used"):
        log.record({"type": kind})
    log.record({"type": "hologram"})
    assert read(log, object) == [Unknown("hologram")]


def test_titles(log, read):
    log.record({"type": "summary", "summary": "Old", "leafUuid": "u9"})
    log.record({"type": "ai-title", "aiTitle": "Made"})
    log.record({"type": "custom-title", "customTitle": "Mine"})
    assert read(log, Title) == [
        Title(text="Old", rank=TitleRank.SUMMARY, message_key="u9:0"),
        Title(text="Made", rank=TitleRank.GENERATED, session_id="s1"),
        Title(text="Mine", rank=TitleRank.CUSTOM, session_id="s1"),
    ]


def test_cache_writes_and_speed(log, read):
    split = {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 70}
    log.reply("a", usage={"cache_creation_input_tokens": 100, "cache_creation": split, "speed": "fast"})
    log.reply("b", usage={"cache_creation_input_tokens": 100})
    figures = [(u.cache_write_5m, u.cache_write_1h, u.variant) for u in read(log, Usage)]
    assert figures == [(30, 70, "fast"), (100, 0, "")]


def test_a_fork_keeps_the_original_key(log, read):
    own = log.prompt("Hello", forkedFrom={"sessionId": "s0", "messageUuid": "u0"})
    [message] = read(log)
    assert (message.key, message.other_keys, message.uuid) == ("u0:0", (f"{own}:0",), own)


def test_bare_records_take_the_session_from_the_file_name(log, read):
    for _ in range(2):
        log.record({"type": "user", "content": "yes"}, uuid=None, sessionId=None, timestamp=None)
    first, second = read(log)
    assert (first.session_id, first.kind, first.text, first.uuid) == ("s1", "prompt", "yes", None)
    assert first.key != second.key


def test_nested_subagent_messages_share_keys_with_their_file(log, read, tmp_path):
    agent = ClaudeLog(tmp_path / "s1/subagents/agent-a1.jsonl", "s1")
    agent.reply("Found it.", isSidechain=True, agentId="a1")
    line = json.loads(agent.path.read_text())
    nested = {name: line[name] for name in ("type", "uuid", "timestamp", "message")}
    log.record({"type": "progress", "data": {"type": "agent_progress", "agentId": "a1", "message": nested}})
    assert read(log, object) == read(agent, object)
    assert [(m.session_id, m.thread) for m in read(log)] == [("s1", "a1")]


def test_interleaved_inline_subagents_keep_their_threads(log, read):
    slow = log.prompt("Slow", isSidechain=True, parentUuid=None)
    busy = log.prompt("Busy", isSidechain=True, parentUuid=None)
    for _ in range(80):
        log.reply("Working", isSidechain=True)
    log.reply("Done", isSidechain=True, parentUuid=slow)
    assert [m.thread for m in read(log)] == [slow, *[busy] * 81, slow]


@pytest.mark.parametrize(("agent", "kinds"), [("a1", ["injected"] * 2), ("acompact-1", [])])
def test_housekeeping_agents_say_nothing_but_cost_tokens(log, read, agent, kinds):
    log.prompt("Warmup", isSidechain=True, agentId=agent)
    log.reply("Ready.", isSidechain=True, agentId=agent)
    assert [m.kind for m in read(log)] == kinds
    assert len(read(log, Usage)) == 1


def test_a_subagents_meta_file_is_asked_for_once(tmp_path):
    log = ClaudeLog(tmp_path / "s1/subagents/workflows/w1/agent-a1.jsonl")
    log.prompt("Go", isSidechain=True)
    log.reply("Gone", isSidechain=True)
    asked = []
    reader = ClaudeCodeReader(Log(log.path, side_file=asked.append))
    for line in log.path.read_bytes().splitlines():
        list(reader.read(line))
    assert asked == ["subagents/workflows/w1/agent-a1.meta.json"]
    assert ClaudeCodeReader.side_folder(log.path) == tmp_path / "s1"


@pytest.mark.parametrize(
    ("path", "found"),
    [("/elsewhere/big.txt", True), ("C:\\logs\\big.txt", True), ("../../outside.txt", False), ("..", False)],
)
def test_saved_output_comes_only_from_the_sessions_folder(log, read, tmp_path, path, found):
    (tmp_path / "s1/tool-results").mkdir(parents=True)
    (tmp_path / "s1/tool-results/big.txt").write_text("all of it")
    (tmp_path / "outside.txt").write_text("private")
    preview = f"<persisted-output>\nOutput too large (9KB). Full output saved to: {path}\n\nPreview: all"
    log.tool("Bash", {"command": "make"}, preview)
    assert read(log)[1].text == ("all of it" if found else preview)


def test_odd_fields_and_broken_characters_do_not_cost_the_message(log, read):
    log.prompt("half \ud83d", cwd=7, gitBranch=[], timestamp={}, data=[1], attachment=3, forkedFrom="x")
    log.reply([7, [], {"type": "text", "text": "still here"}], model=1, usage={"output_tokens": "12"})
    assert [m.text for m in read(log)] == ["half \ufffd", "still here"]
    assert read(log, Usage)[0].output == 12


@pytest.mark.parametrize("line", [b"// note", b'{"type": "user", "mess', b"[1]", b"{}", b'{"type": "user"}'])
def test_a_senseless_line_is_reported(line):
    with pytest.raises(BadRecord):
        list(ClaudeCodeReader(Log(PurePath("s.jsonl"))).read(line))


WORDS = st.sampled_from(["text", "tool_use", "tool_result", "queued_command", "agent_progress", "Edit", ""])
NAMES = st.sampled_from(["type", "content", "message", "text", "name", "input", "usage", "prompt", "id"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4),
)


@given(
    st.sampled_from(["user", "assistant", "system", "attachment", "progress", "queue-operation", "summary"]),
    st.fixed_dictionaries(dict.fromkeys(["message", "content", "attachment", "data", "uuid", "cwd"], VALUES)),
)
def test_any_json_gives_text_or_a_reason(kind, fields):
    with contextlib.suppress(BadRecord):
        line = json.dumps({"type": kind, **fields}).encode()
        for record in ClaudeCodeReader(Log(PurePath("s.jsonl"))).read(line):
            assert not isinstance(record, Message) or (isinstance(record.text, str) and record.text)


def test_the_state_stays_bounded(log):
    for number in range(400):
        log.reply(
            [{"type": "tool_use", "id": f"t{number}", "name": "Read"}], isSidechain=True, parentUuid=None
        )
        log.record({"type": "queue-operation", "operation": "enqueue", "content": f"and {number}"})
    reader = ClaudeCodeReader(Log(log.path))
    for line in log.path.read_bytes().splitlines():
        list(reader.read(line))
    assert len(json.dumps(reader.log.state)) < 12_000


def test_a_call_left_open_by_the_first_release_names_its_result():
    log = Log(Path("log.jsonl"), {"calls": [[digest("toolu_1"), "Grep"]]})
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "found"}
    line = json.dumps({"type": "user", "message": {"content": [result]}}).encode()
    *_, message = ClaudeCodeReader(log).read(line)
    assert message.tool_name == "Grep"
