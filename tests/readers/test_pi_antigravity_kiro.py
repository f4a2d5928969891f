"""Pi, Antigravity and Kiro CLI. Their samples tell the same story, so most tests serve all three."""

import json
import shutil
from collections import Counter

import pytest
from privacy.every_byte import texts_under
from support import samples
from support.needs import real_logs
from support.stored import contents, found, query

from tellback import Library, TellbackError
from tellback.core.records import Message, Unknown
from tellback.readers.antigravity import AntigravityReader
from tellback.readers.antigravity_calls import decoded_arguments
from tellback.readers.kiro import KiroReader
from tellback.readers.pi import PiReader
from tellback.readers.pi_prompts import split_prompt

READERS = {"pi": PiReader, "antigravity": AntigravityReader, "kiro": KiroReader}
PLACES = {"pi": ".pi/agent", "antigravity": ".", "kiro": ".kiro"}
OTTERS = "Where do the otters sleep?"
every_tool = pytest.mark.parametrize("tool", READERS)


def install(home, tool):
    """Write the sample where the tool keeps it, and return its main log."""
    files = {
        name: each for name, each in samples.load(tool).items() if not name.startswith(("agents", "lone"))
    }
    samples.write(files, home / PLACES[tool])
    return next(
        home / PLACES[tool] / name for name in files if name.endswith(".jsonl") and "history" not in name
    )


def records_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def copy_name(tool, log):
    """Only its name tells a Kiro log's session."""
    return f"Copy of {log.name}" if tool == "kiro" else "notes.txt"


def said(library, kind):
    return [
        text for (text,) in query(library, "SELECT content FROM messages WHERE kind = ? ORDER BY id", kind)
    ]


@pytest.mark.parametrize(
    ("folder", "tool", "sessions", "prompts"),
    [("pi", "pi", 16, 62), ("antigravity", "antigravity", 15, 26), ("kiro-cli", "kiro", 13, 22)],
)
def test_real_logs(library, read_log, folder, tool, sessions, prompts):
    logs = real_logs(f"../more-tools/{folder}")
    assert library.index(logs, embed=False).problems == []
    assert Counter(each.tool for each in library.sessions(limit=100).items) == {tool: sessions}
    assert len(said(library, "prompt")) == prompts
    records = [record for path in logs.rglob("*.jsonl") for record in read_log(READERS[tool], path)]
    assert not [record for record in records if isinstance(record, Unknown)]
    messages = [record for record in records if isinstance(record, Message)]
    calls = {each.call_id: each.tool_name for each in messages if each.kind == "tool_call"}
    assert all(calls[each.call_id] == each.tool_name for each in messages if each.kind == "tool_result")


@every_tool
def test_the_standard_folder_is_read_and_outlives_its_files(home, library, tool):
    log = install(home, tool)
    assert library.index(embed=False).problems == []
    shutil.rmtree(next(each for each in log.parents if each.parent == home))
    for _ in ("indexed", "rebuilt"):
        (session,) = library.sessions().items
        assert (session.tool, session.title, session.cwd) == (tool, "Holt survey", "/work/shop")
        assert (said(library, "prompt"), said(library, "thinking")) == ([OTTERS], ["The holt list will say."])
        assert query(library, "SELECT input, output, cache_read FROM responses") == [(100, 20, 300)]
        assert len(query(library, "SELECT * FROM errors")) == 1
        library.index(rebuild=True, embed=False)


@every_tool
def test_commands_and_edits(home, read_log, tool):
    messages = [each for each in read_log(READERS[tool], install(home, tool)) if isinstance(each, Message)]
    shell, edit = [each for each in messages if each.kind == "tool_call" and each.role == "assistant"]
    assert (shell.tool_action, shell.text.splitlines()[-1]) == ("shell", "make survey")
    assert (edit.tool_action, edit.text.splitlines()[1:]) == ("edit", ["-place = bank", "+place = weir"])
    failed = {each.call_id: each.is_error for each in messages if each.kind == "tool_result"}
    assert (failed[shell.call_id], failed[edit.call_id]) == (True, False)


@every_tool
def test_a_copy_adds_nothing_and_a_namesake_is_kept(home, library, tmp_path, tool):
    log = install(home, tool)
    library.index(embed=False)
    before = contents(library)
    library.index(write(tmp_path / "copy" / copy_name(tool, log), records_in(log)), embed=False)
    assert (contents(library), len(library.sessions().items)) == (before, 1)
    other = json.loads(json.dumps(records_in(log)).replace("otters", "herons"))
    library.index(write(tmp_path / "other" / log.name, other), embed=False)
    assert sorted(said(library, "prompt")) == [OTTERS.replace("otters", "herons"), OTTERS]


@every_tool
@pytest.mark.parametrize("is_lone", [False, True])
def test_export_restore_and_forget(home, library, tmp_path, tool, is_lone):
    log = install(home, tool)
    steps, source = records_in(log), log
    if is_lone:
        source = write(tmp_path / "lone" / "log.jsonl", steps)
        log.unlink()
    library.index(source, embed=False)
    (session,), (agent,) = library.sessions().items, library.agents()
    library.export(agent.id, tmp_path / "out.tar.gz")
    with Library(tmp_path / "elsewhere") as other:
        other.import_agent(tmp_path / "out.tar.gz")
        assert (len(contents(other)), said(other, "prompt")) == (len(contents(library)), [OTTERS])
    with pytest.raises(TellbackError, match=f"this one is from {tool}"):
        library.restore(session.session_id, cwd=tmp_path)
    if is_lone and tool == "kiro":  # only the file's name told its id
        with pytest.raises(TellbackError, match="kiro"):
            library.resume(session.session_id, cwd=tmp_path)
    else:
        assert library.resume(session.session_id, cwd=tmp_path).command[-1] in str(log)
    library.forget(session=session.session_id)
    library.index(write(tmp_path / "copy" / copy_name(tool, source), steps), embed=False)
    library.index(embed=False)
    assert contents(library) == []
    assert not any("otters" in text or "Holt" in text for text in texts_under(library.home).values())


def pi_log(*entries, **header):
    first = {
        "type": "session",
        "version": 3,
        "id": "s" * 16,
        "timestamp": "2026-02-01T09:00:00Z",
        "cwd": "/shop",
    }
    lines = [first | header]
    for number, (own, parent, role, text) in enumerate(entries):
        entry = {"id": own, "parentId": parent, "timestamp": f"2026-02-01T09:01:{number:02}Z"}
        body = {"type": role, "summary": text} if role == "branch_summary" else {"type": "message"}
        lines.append(entry | body | {"message": {"role": role, "content": text}})
    return lines


TURNS = [("a", None, "user", "first"), ("b", "a", "assistant", "done"), ("c", "b", "user", "try moss")]


@pytest.mark.parametrize(
    "rewind",
    [
        [("d", "b", "user", "try reeds")],
        [("d", "b", "branch_summary", "left"), ("e", "d", "user", "try reeds")],
    ],
)
def test_pi_marks_a_rewound_branch(library, tmp_path, rewind):
    library.index(write(tmp_path / "log.jsonl", pi_log(*TURNS, *rewind)), embed=False)
    marks = [library.search(word, type="keyword")[0].rewound for word in ("first", "moss", "reeds")]
    assert marks == [False, True, False]


def test_a_pi_fork_adds_only_its_own_turns(library, tmp_path):
    write(tmp_path / "logs/a.jsonl", pi_log(*TURNS))
    write(tmp_path / "logs/b.jsonl", pi_log(*TURNS[:2], ("d", "b", "user", "try reeds"), id="f" * 16))
    library.index(tmp_path / "logs", embed=False)
    assert sorted(said(library, "prompt")) == ["first", "try moss", "try reeds"]


def test_pis_upgrade_of_its_first_format_adds_nothing(library, tmp_path):
    header, *entries = pi_log(*TURNS, thinkingLevel="off")
    old = [{name: each[name] for name in each if name not in ("id", "parentId")} for each in entries]
    path = write(tmp_path / "log.jsonl", [{name: header[name] for name in header if name != "version"}, *old])
    assert library.index(path, embed=False).messages == 3
    assert library.index(write(path, [header, *entries]), embed=False).messages == 0


def test_pis_shell_mode_is_no_prompt(home, library):
    install(home, "pi")
    library.index(embed=False)
    assert query(library, "SELECT role, kind FROM messages WHERE content = 'ls holts'") == [
        ("user", "tool_call")
    ]


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ('<skill name="tidy" location="/s/SKILL.md">\nSteps\n</skill>\n\nthe cart', "/skill:tidy the cart"),
        ('<file name="/shop/a.py">\nx = 1\n</file>\nexplain', "explain"),
        ("System: [2026-02-01 09:00:00 UTC] Exec completed\n\n[Sun 2026-02-01 09:00 GMT+1] hello", "hello"),
        ("[Telegram Ann id:7 +2m 2026-02-01 09:00 UTC] hello\n[message_id: 12]", "hello"),
        ("[cron:1 digest] Sum up the day", ""),
        ("[WIP] why does 2026-02-01 09:00 fail?", "[WIP] why does 2026-02-01 09:00 fail?"),
        ("[ERROR 2026-02-01 09:00:00] what is this?", "[ERROR 2026-02-01 09:00:00] what is this?"),
    ],
)
def test_what_was_typed_to_pi_or_openclaw(text, typed):
    assert split_prompt(text)[0] == typed


def test_openclaws_folder(home, library):
    files = {name: each for name, each in samples.load("pi").items() if name.startswith("agents")}
    samples.write(files | {"agents/main/sessions/sessions.json": {"main": {}}}, home / ".openclaw")
    assert library.index(embed=False).problems == []
    assert (said(library, "prompt"), said(library, "reply")) == (["Is the weir frozen?"], ["I will look."])
    assert said(library, "tool_call") == ["cat gauge.txt"]


@pytest.mark.parametrize("is_short_first", [False, True])
def test_antigravitys_full_transcript_wins(home, library, is_short_first):
    log = install(home, "antigravity")
    steps, start = records_in(log), "word " * 400
    steps[2]["content"] = f"{start}\n<truncated 9 bytes>\nend"
    write(log, steps)
    if is_short_first:
        library.index(embed=False)
    steps[2]["content"] = f"{start} kingfisher end"
    for call in steps[2]["tool_calls"]:
        call["args"] = {name: json.loads(value) for name, value in call["args"].items()}
    write(log.with_name("transcript_full.jsonl"), steps)
    (log.parents[2] / "task.md").write_text("- [ ] survey")
    assert library.index(embed=False).problems == []
    assert said(library, "reply") == [steps[2]["content"]]
    assert (len(said(library, "tool_call")), len(found(library, "kingfisher"))) == (2, 1)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"TargetFile": "/a.json", "CodeContent": '"text"'}, '"text"'),
        ({"TargetFile": '"/a.json"', "CodeContent": '"\\"text\\""'}, '"text"'),
        ({"TargetFile": '"/a.py"', "CodeContent": '"one"', "toolSummary": "not JSON"}, "one"),
        ({"TargetFile": '"/a.py"', "CodeContent": '"one\\ntwo\n<truncated 90 bytes>'}, "one\ntwo"),
    ],
)
def test_antigravitys_arguments(given, meant):
    assert decoded_arguments(given)["CodeContent"] == meant


@pytest.mark.parametrize(("delay", "cwd"), [(1, "/work/shop"), (3600, "/work/shop/holts")])
def test_antigravitys_folder_comes_from_its_first_prompt_or_else_a_command(home, library, delay, cwd):
    install(home, "antigravity")
    noted = {"display": OTTERS, "timestamp": (1769936400 + delay) * 1000, "workspace": "/work/shop"}
    write(home / ".gemini/antigravity-cli/history.jsonl", [noted])
    library.index(embed=False)
    assert [each.cwd for each in library.sessions().items] == [cwd]


def twin(home, number, *, cwd="/work/shop", checkpoint=None):
    """Write the log of one of several agents that were given the same prompt at once."""
    name = f"5e1f0000-0000-4000-8000-{number:012}"
    call = {"name": "run_command", "args": {"CommandLine": f"count bank{number}", "Cwd": cwd}}
    steps = [
        {"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": OTTERS},
        {"source": "MODEL", "type": "PLANNER_RESPONSE", "tool_calls": [call], "input_tokens": number},
    ]
    if checkpoint:
        text = f"{{{{ CHECKPOINT 0 }}}}\n# Conversation Logs\n/brain/{name[:-1]}{checkpoint}/log"
        steps.append({"source": "SYSTEM", "type": "CHECKPOINT", "content": text})
    steps = [step | {"step_index": n, "created_at": "2026-02-01T09:00:00Z"} for n, step in enumerate(steps)]
    log = home / ".gemini/antigravity-cli/brain" / name / ".system_generated/logs/transcript.jsonl"
    return write(log, steps)


@pytest.mark.parametrize("cwd", ["/work/shop", "/work/survey"])
def test_antigravity_agents_that_begin_alike_are_kept_and_forgotten_apart(home, library, cwd):
    first, _ = twin(home, 1), twin(home, 2, cwd=cwd)
    library.index(embed=False)
    assert (said(library, "prompt"), said(library, "tool_call")) == (
        [OTTERS] * 2,
        ["count bank1", "count bank2"],
    )
    assert library.stats().totals.tokens_input == 3
    library.forget(session=first.parents[2].name)
    twin(home, 3, cwd=cwd)
    library.index(embed=False)
    library.index(rebuild=True, embed=False)
    assert contents(library) == [OTTERS, "count bank2", OTTERS, "count bank3"]


def test_copies_of_antigravity_agents_that_begin_alike_add_nothing(home, library, tmp_path):
    first, second = (twin(home, number, checkpoint=number) for number in (1, 2))
    library.index(embed=False)
    assert said(library, "prompt") == [OTTERS] * 2
    write(second.with_name("transcript_full.jsonl"), records_in(second))
    write(tmp_path / "copies/early.jsonl", records_in(first)[:2])
    write(tmp_path / "copies/whole.jsonl", records_in(second))
    write(tmp_path / "copies/fork/.system_generated/logs/transcript.jsonl", records_in(second))
    assert library.index([home / ".gemini", tmp_path / "copies"], embed=False).messages == 0


def test_a_renamed_kiro_log_is_found_once(home, library, tmp_path):
    log = install(home, "kiro")
    library.index([log, write(tmp_path / "transcript.jsonl", records_in(log))], embed=False)
    assert found(library, "otters") == [OTTERS]


def test_kiro_counts_the_turns_of_two_sessions_with_one_id_and_reports_a_bad_count(library, tmp_path):
    for name, count in (("a", 100), ("b", 200), ("c", float("nan"))):
        data = {"message_id": "m1", "content": [{"kind": "text", "data": f"Reply {name}"}]}
        turns = {"user_turn_metadatas": [{"message_ids": ["m1"], "input_token_count": count}]}
        about = {"session_id": name * 16, "session_state": {"conversation_metadata": turns}}
        write(tmp_path / f"sessions/cli/{name}.jsonl", [{"kind": "AssistantMessage", "data": data}])
        write(tmp_path / f"sessions/cli/{name}.json", [about])
    (problem,) = library.index(tmp_path / "sessions", embed=False).problems
    assert (problem.file[-7:], problem.line) == ("c.jsonl", 1)
    assert library.stats().totals.tokens_input == 300


def test_a_kiro_subagent_belongs_to_its_parent(home, library):
    about = install(home, "kiro").with_suffix(".json")
    about.write_text(json.dumps(json.loads(about.read_text()) | {"parent_session_id": "p" * 16}))
    library.index(embed=False)
    assert query(library, "SELECT session_id, kind FROM messages WHERE content = ?", OTTERS) == [
        ("p" * 16, "injected")
    ]
