import json

import pytest
import zstandard
from support.codex_logs import CodexLog
from support.needs import real_logs
from support.stored import contents, query

from tellback.core.records import Message, Unknown
from tellback.readers.codex import CodexReader
from tellback.readers.codex_scripts import calls_in

LATER = "2026-01-16T10:00:00Z"
REPLY = "send_user_message_question_reply"
PATCH = "*** Begin Patch\n*** Add File: a.py\n+print('é')\n*** End Patch"


@pytest.fixture
def messages(read_log):
    return lambda log: [record for record in read_log(CodexReader, log.path) if isinstance(record, Message)]


def test_each_text_comes_once_with_its_true_kind(logs, messages):
    log = CodexLog(logs)
    log.message("developer", "Be brief.")
    log.message("user", "# AGENTS.md instructions", "<environment_context>x</environment_context>")
    log.prompt("# Context from my IDE setup:\ntabs\n## My request for Codex:\nDrop Redis")
    log.item("reasoning", summary=[{"type": "summary_text", "text": "Weighing it"}])
    log.tool("update_plan", {"plan": [{"step": "Remove the client", "status": "pending"}]}, "")
    log.reply("Here it is.\n<proposed_plan>\nUse cookies\n</proposed_plan>")
    log.event("item_completed", item={"type": "Plan", "text": "Use cookies"})
    log.record("compacted", {"message": "So far: Redis", "replacement_history": []})
    found = [(message.kind, message.text) for message in messages(log)]
    assert [kind for kind, _ in found[:4]] == ["injected"] * 4
    assert found[4:] == [
        ("prompt", "Drop Redis"),
        ("thinking", "Weighing it"),
        ("plan", "- [ ] Remove the client"),
        ("reply", "Here it is."),
        ("plan", "Use cookies"),
        ("summary", "So far: Redis"),
    ]


def test_calls_know_their_folder_and_results_their_call(logs, messages):
    log = CodexLog(logs)
    call_id = log.shell("pytest", "1 failed", code=1, workdir="api")
    log.tool("apply_patch", PATCH, json.dumps({"output": "Success.", "metadata": {"exit_code": 0}}))
    call, result, edit, done = messages(log)
    assert (call.text, call.tool_action, call.cwd) == ("pytest", "shell", "/work/shop/api")
    assert (result.text, result.tool_name, result.call_id) == ("1 failed", "exec_command", call_id)
    assert (edit.tool_action, edit.cwd, done.text) == ("edit", "/work/shop", "Success.")
    assert (result.is_error, done.is_error) == (True, False)


def test_a_script_gives_its_commands_and_patches(logs, messages):
    log = CodexLog(logs)
    script = f"""// tools.exec_command({{cmd: "never"}})
    const patch = {json.dumps(PATCH)}; const root = '/work/api';
    text(await tools.apply_patch(patch));
    await tools.exec_command({{max: f(1, 2), cmd: `git -C ${{root}} ` + "status", "workdir": root}});
    const cmds = [["one", "ls"], ["two", "pwd"]];
    for (const [name, cmd] of cmds) await tools.exec_command({{cmd, workdir: "/srv"}});"""
    log.tool("exec", script, "")
    assert [(message.tool_action, message.text, message.cwd) for message in messages(log)] == [
        ("edit", "*** Add File: a.py\n+print('é')", "/work/shop"),
        ("shell", "git -C /work/api status", "/work/api"),
        ("shell", "ls", "/srv"),
        ("shell", "pwd", "/srv"),
    ]


@pytest.mark.parametrize("script", ["tools.exec_command({cmd: f(", "const a = " + "[" * 2000, "tools.x({})"])
def test_a_script_that_is_not_understood_is_kept_as_text(script):
    assert calls_in(script) == [("exec", script)]


@pytest.mark.parametrize("turn_ids", [True, False])
def test_a_fork_counts_once_and_a_repeated_word_each_time(logs, library, turn_ids):
    parent = CodexLog(logs, turn_ids=turn_ids)
    parent.prompt("yes")
    parent.usage(input=100, cached=60, output=7)
    parent.prompt("yes")
    fork = CodexLog(logs, start=LATER, turn_ids=turn_ids, forked_from_id=parent.session_id)
    fork.replay(parent)
    fork.prompt("go left")
    fork.usage(input=10, output=1)
    parent.prompt("go right")
    CodexLog(logs, turn_ids=turn_ids).prompt("yes")
    library.index([logs], embed=False)
    assert sorted(contents(library)) == ["go left", "go right", "yes", "yes", "yes"]
    assert query(library, "SELECT sum(input), sum(cache_read), sum(output) FROM responses") == [(50, 60, 8)]


@pytest.mark.parametrize("turn_ids", [True, False])
def test_keys_survive_masking_and_moving(logs, messages, turn_ids):
    log = CodexLog(logs, turn_ids=turn_ids)
    log.prompt("Open /work/shop/a.py with key-12345 please")
    before = messages(log)[0]
    log.path.write_text(log.path.read_text().replace("/work/", "/srv/").replace("key-12345", "[masked]"))
    assert messages(log)[0].key == before.key


def test_a_subagent_leaves_replayed_turns_to_its_parent(logs, messages):
    parent = CodexLog(logs)
    parent.prompt("Audit the cart")
    parent.reply("Looking.", phase="commentary")
    parent.reply("It is fine.")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.session_id}}}
    child = CodexLog(logs, start=LATER, source=source)
    child.replay(parent, keep=lambda payload: payload.get("phase") != "commentary")
    child.prompt("Check the totals")
    prompt, reply, task = messages(child)
    assert [prompt.key, reply.key] == [message.key for message in messages(parent)[::2]]
    assert (prompt.kind, prompt.thread, prompt.timestamp[:10]) == ("prompt", None, "2026-01-15")
    assert (task.kind, task.thread, task.session_id) == ("injected", child.session_id, parent.session_id)


def test_a_whole_home_with_archived_and_compressed_logs(tmp_path, monkeypatch, library):
    home = tmp_path / "elsewhere"
    monkeypatch.setenv("CODEX_HOME", str(home))
    for folder in CodexReader.standard_folders():
        log = CodexLog(folder)
        log.prompt(folder.name)
        log.usage(output=len(folder.name))
        log.path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(log.path.read_bytes()))
    log.path.unlink()
    for name in ("auth.json", "history.jsonl", "config.toml", "state_5.sqlite"):
        (home / name).write_text("{}\n")
    assert not library.index([home], embed=False).problems
    assert sorted(contents(library)) == ["archived_sessions", "sessions"]
    assert query(library, "SELECT count(*) FROM responses") == [(2,)]


def test_new_record_types_are_counted(logs, read_log):
    log = CodexLog(logs)
    log.record("dream", {})
    log.item("song")
    assert read_log(CodexReader, log.path)[1:] == [Unknown("dream"), Unknown("response_item/song")]


def test_real_logs_add_up_to_the_token(library, read_log):
    expected = json.loads((real_logs() / "expected.json").read_text())["codex"]["by_model"]
    assert not library.index([real_logs("codex")], embed=False).problems
    rows = query(library, "SELECT model, input + cache_read, cache_read, output FROM responses")
    names = ("input_tokens", "cached_input_tokens", "output_tokens")
    assert {
        model: [sum(row[column] for row in rows if row[0] == model) for column in (1, 2, 3)]
        for model in {row[0] for row in rows}
    } == {model: [tokens[name] for name in names] for model, tokens in expected.items()}
    records = [r for path in real_logs("codex").rglob("*.jsonl") for r in read_log(CodexReader, path)]
    keys = [record.key for record in records if isinstance(record, Message)]
    assert len(keys) == len(set(keys))
    assert not [record for record in records if isinstance(record, Unknown)]


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\nCrop it", ["Crop it"]),
        ('<in-app-browser-context source="x">y</in-app-browser-context>\n## My request:\nGo', ["Go"]),
        (f'<{REPLY}>\n[{{"question": "Which store?", "answer": "SQLite"}}]\n</{REPLY}>', ["SQLite"]),
        (f"<{REPLY}>not JSON</{REPLY}>", [f"<{REPLY}>not JSON</{REPLY}>"]),
        ("<heartbeat>\n<automation_id>a</automation_id>\n</heartbeat>", []),
    ],
)
def test_typed_words_are_found_in_what_the_app_wraps_them_in(logs, messages, text, typed):
    log = CodexLog(logs)
    log.prompt(text)
    assert [message.text for message in messages(log) if message.kind == "prompt"] == typed


def test_a_text_that_codex_marks_as_its_own_is_no_prompt(logs, messages):
    log = CodexLog(logs)
    marks = {"content_item_kinds": ["additional_content.clock", "user.text", "unknown"]}
    log.message("user", "It is noon", "Drop Redis", "Now", internal_chat_message_metadata_passthrough=marks)
    found = [(message.kind, message.text) for message in messages(log)]
    assert found == [("injected", "It is noon"), ("prompt", "Drop Redis\nNow")]


def test_a_voice_call_is_dialogue_and_a_fork_does_not_repeat_it(library, logs):
    def speak(id, type, **fields):
        log.record("realtime_item", {"id": id, "realtime_session_id": "call", "type": type, **fields})

    log = CodexLog(logs)
    handed_over = "<realtime_delegation>\n  <input>Drop Redis</input>\n</realtime_delegation>"
    speak("1", "realtime_session_started")
    log.prompt(handed_over)
    speak("2", "transcript_segment", role="user", text=" Drop Redis")
    speak("3", "frame", channels={"voice_transcript": {"role": "assistant", "text": "On it"}})
    speak("4", "realtime_session_closed", outcome="ended")
    CodexLog(logs, start=LATER, forked_from_id=log.session_id).replay(log)
    library.index([logs], embed=False)
    assert query(library, "SELECT role, kind, content FROM messages ORDER BY id") == [
        ("user", "injected", handed_over),
        ("user", "prompt", "Drop Redis"),
        ("assistant", "reply", "On it"),
    ]
    assert not [finding for finding in library.doctor().findings if "realtime" in finding.problem]


def test_what_another_agent_sends_is_no_prompt(logs, messages):
    log = CodexLog(logs)
    letter = {"author": "/root/scout", "recipient": "/root", "trigger_turn": False}
    log.record("inter_agent_communication", {**letter, "content": "Redis is unused"})
    log.record("inter_agent_communication", {**letter, "content": "", "encrypted_content": "gAAAA"})
    assert [(message.kind, message.text) for message in messages(log)] == [("injected", "Redis is unused")]
