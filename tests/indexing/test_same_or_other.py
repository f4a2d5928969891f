"""Unrelated logs that look alike are both kept, and one conversation that is found twice is one."""

import json
import uuid

import pytest
from support.claude_logs import STEP, ClaudeLog
from support.codex_logs import CodexLog
from support.keeping import all_bytes, long_output, write_lines
from support.stored import contents, everything, found, query

from tellback import Library
from tellback.archive import lines


def cursor_log(path, *texts):
    path.unlink(missing_ok=True)
    write_lines(
        path, *({"role": "user", "message": {"content": [{"type": "text", "text": t}]}} for t in texts)
    )


@pytest.mark.parametrize("ids", [("u1", "a1"), (str(uuid.UUID(int=1)), str(uuid.UUID(int=2)))])
def test_logs_with_the_same_record_ids_are_both_kept(library, logs, tmp_path, ids):
    first, second = (ClaudeLog(logs / name / "chat.jsonl") for name in "ab")
    for log, text in ((first, "glaze"), (second, "kiln Quillon")):
        log.prompt(text, uuid=ids[0])
        library.index(logs, embed=False)
    for log in (first, second):
        log.reply("done", uuid=ids[1], message_id="m")
    library.index(logs, embed=False)
    assert sorted(contents(library)) == ["done", "done", "glaze", "kiln Quillon"]
    assert query(library, "SELECT count(*) FROM responses") == [(2,)]
    messages = sorted(everything(library)[0])
    library.index(rebuild=True, embed=False)
    library.export("shop", tmp_path / "shop.tar.gz")
    with Library(tmp_path / "other") as other:
        other.import_agent(tmp_path / "shop.tar.gz")
        assert sorted(everything(other)[0]) == sorted(everything(library)[0]) == messages
    library.forget(text="Quillon")
    library.forget(session=first.session_id)
    library.index(logs, rebuild=True, embed=False)
    assert contents(library) == ["kiln [forgotten]", "done"]


def test_projects_with_the_same_record_ids_are_both_found(library, logs):
    for name in ("shop", "blog"):
        ClaudeLog(logs / name / "chat.jsonl", cwd=f"/work/{name}").prompt(f"kiln {name}", uuid="u1")
    library.index(logs, embed=False)
    assert sorted(found(library, "kiln")) == ["kiln blog", "kiln shop"]


def test_logs_that_are_named_only_by_the_same_file_name_are_two_sessions(library, logs):
    for name in ("glaze", "kiln"):
        cursor_log(logs / name / "transcript.jsonl", name)
        library.index(logs, embed=False)
    cursor_log(logs / "kiln" / "transcript.jsonl", "kiln", "fire it")
    library.index(logs, embed=False)
    sessions = query(library, "SELECT session_id, message_count FROM conversation_sessions ORDER BY id")
    assert [count for _, count in sessions] == [1, 2]
    library.forget(session=sessions[1][0])
    cursor_log(logs / "kiln" / "transcript.jsonl", "kiln", "fire it again")
    library.index(logs, rebuild=True, embed=False)
    assert contents(library) == ["glaze"]


@pytest.mark.parametrize("mark", [" (conflicted copy 2026-02-01)", ".sync-conflict-20260201-090000-AB", " 2"])
def test_a_conflict_copy_of_a_cursor_transcript_adds_only_what_is_new(library, logs, mark):
    name = str(uuid.uuid4())
    cursor_log(logs / f"{name}.jsonl", "glaze")
    cursor_log(logs / f"{name}{mark}.jsonl", "glaze", "kiln")
    library.index(logs, embed=False)
    assert query(library, "SELECT session_id, content FROM messages") == [(name, "glaze"), (name, "kiln")]


@pytest.fixture
def imported(tmp_path, log):
    """A Codex home with a copy of `log`, in which the work went on."""
    log.prompt("glaze for Quillon")
    codex = CodexLog(tmp_path / ".codex" / "sessions")
    codex.event("task_started", turn_id="external-import-turn-1")
    codex.event("user_message", message="glaze for Quillon")
    codex.message("user", "glaze for Quillon")
    codex.prompt("now the kiln")
    entries = [
        {"source_path": "/elsewhere/unrelated.jsonl", "imported_thread_id": str(uuid.uuid4())},
        {"source_path": f"C:\\projects\\{log.session_id}.jsonl", "imported_thread_id": codex.session_id},
    ]
    (tmp_path / ".codex" / "external_agent_session_imports.json").write_text(json.dumps({"records": entries}))
    return tmp_path / ".codex"


def test_a_session_that_codex_imported_is_stored_once_and_forgotten_in_both(library, logs, log, imported):
    assert not library.index([imported, logs], embed=False).problems
    library.index(rebuild=True, embed=False)
    assert contents(library) == ["glaze for Quillon", "now the kiln"]
    sql = "SELECT continues FROM conversation_sessions WHERE tool = 'codex'"
    assert query(library, sql) == [(log.session_id,)]
    assert b"unrelated" not in all_bytes(library.home)
    library.forget(session=log.session_id)
    library.index([imported, logs], rebuild=True, embed=False)
    assert contents(library) == ["now the kiln"]
    assert b"quillon" not in all_bytes(library.home)


def codex_import(home, original, *turns, cwd="/work/shop"):
    """A rollout with a copy of these turns, each a time and a word, in which the work went on."""
    codex = CodexLog(home / "sessions", cwd=cwd, start="2026-02-01T09:00:00Z")
    for number, (time, word) in enumerate(turns, 1):
        codex.event(
            "task_started", turn_id=f"external-import-turn-{number}", started_at=int(time.timestamp())
        )
        codex.event("user_message", message=word)
        codex.message("user", word)
        codex.event("task_complete", last_agent_message=f"[external_agent_tool_call: Bash] ls {word}")
    codex.prompt("now the kiln")
    entry = {"source_path": f"/logs/{original.session_id}.jsonl", "imported_thread_id": codex.session_id}
    (home / "external_agent_session_imports.json").write_text(json.dumps({"records": [entry]}))
    return codex


@pytest.mark.parametrize("is_import_first", [True, False])
def test_imported_turns_stay_until_the_original_has_come_as_far(
    library, logs, log, tmp_path, is_import_first
):
    codex_import(tmp_path / "codex", log, (log.clock, "glaze"), (log.clock + STEP, "fire"))
    log.prompt("glaze")
    for source in [logs, tmp_path / "codex"][:: -1 if is_import_first else 1]:
        library.index(source, embed=False)
    sql = "SELECT content, tool FROM messages JOIN conversation_sessions USING (session_id) ORDER BY 1"
    rest = [("glaze", "claude-code"), ("now the kiln", "codex")]
    assert query(library, sql) == [("fire", "codex"), *rest]
    log.prompt("fire")
    library.index(embed=False)
    assert query(library, sql) == [("fire", "claude-code"), *rest]


@pytest.mark.parametrize("cwd", ["/work/shop", "/work/blog"])
@pytest.mark.parametrize("is_forgotten_first", [True, False])
def test_a_forgotten_session_leaves_no_trace_in_its_import_or_a_fork_of_that(
    library, logs, log, tmp_path, cwd, is_forgotten_first
):
    home = tmp_path / "codex"
    codex = codex_import(home, log, (log.clock, "quillon"), cwd=cwd)
    fork = CodexLog(home / "sessions", cwd=cwd, start="2026-03-01T09:00:00Z", forked_from_id=codex.session_id)
    fork.replay(codex)
    fork.prompt("news")
    log.prompt("quillon")
    library.index(logs if is_forgotten_first else [logs, home], embed=False)
    assert contents(library).count("quillon") == 1 + (cwd != log.cwd and not is_forgotten_first)
    library.forget(session=log.session_id)
    library.index(home, embed=False)
    assert sorted(contents(library)) == ["news", "now the kiln"]
    assert b"quillon" not in all_bytes(library.home)


@pytest.mark.parametrize("goes_on", [True, False])
def test_it_makes_no_difference_that_the_import_is_read_first(library, logs, imported, tmp_path, goes_on):
    def stored(each):
        assert each.doctor().ok
        sessions = "SELECT session_id, created_at, continues, message_count FROM conversation_sessions"
        hits = [(hit.id, hit.session_id) for hit in each.search("glaze kiln", type="keyword")]
        return [sorted(rows) for rows in (everything(each)[0], query(each, sessions), hits)]

    (rollout,) = imported.rglob("rollout-*")
    if not goes_on:
        rollout.write_bytes(rollout.read_bytes().partition(b"now the kiln")[0].rpartition(b"\n")[0] + b"\n")
    with Library(tmp_path / "other") as other:
        other.index([logs, imported], embed=False)
        expected = stored(other)
    library.index(imported)
    library.index(logs, embed=False)
    assert stored(library) == expected
    library.index(rebuild=True, embed=False)
    assert stored(library) == expected


def test_an_import_whose_original_is_gone_is_kept(library, imported):
    library.index(imported, embed=False)
    assert contents(library) == ["glaze for Quillon", "now the kiln"]


def test_a_side_file_that_is_too_large_is_reported(library, logs, log, monkeypatch):
    monkeypatch.setattr(lines, "LARGEST_SIDE_FILE", 1000)
    long_output(log, "kiln " * 300)
    (problem,) = library.index(logs, embed=False).problems
    assert problem.line == 2
    assert "tool-results/" in problem.reason


@pytest.mark.parametrize("id", ["u1", str(uuid.UUID(int=1))])
def test_forgetting_a_session_spares_another_project_with_its_record_ids(library, logs, id):
    shop, blog = (ClaudeLog(logs / name / "chat.jsonl", cwd=f"/work/{name}") for name in ("shop", "blog"))
    for log, text in ((shop, "glaze"), (blog, "kiln Quillon")):
        log.prompt(text, uuid=id)
        log.reply("done", uuid=f"{id}a")
    library.index(logs, embed=False)
    library.forget(session=shop.session_id)
    library.forget(text="Quillon")
    library.index(logs, rebuild=True, embed=False)
    assert contents(library) == ["kiln [forgotten]", "done"]


LONG_ID = str(uuid.UUID(int=1))
EARLY, LATE = "2026-02-01T09:00:00Z", "2026-03-01T09:00:00Z"


@pytest.mark.parametrize(
    ("id", "text", "time", "is_kept"),
    [
        ("u1", "glaze", EARLY, False),
        ("u1", "kilns", LATE, True),
        (LONG_ID, "glaze", EARLY, False),
        (LONG_ID, "glaze", LATE, False),  # a fork that was stamped anew
        (LONG_ID, "glaze it", EARLY, False),  # one whose first prompt was revised
        (LONG_ID, "glaze [redacted]", LATE, False),
        (LONG_ID, "kiln", LATE, True),
    ],
)
def test_a_later_log_with_the_ids_of_a_forgotten_one_is_kept_unless_it_may_be_a_fork(
    library, logs, id, text, time, is_kept
):
    first, later = (ClaudeLog(logs / name / "chat.jsonl") for name in "ab")
    first.prompt("glaze", uuid=id, timestamp=EARLY)
    library.index(logs, embed=False)
    library.forget(session=first.session_id)
    later.prompt(text, uuid=id, timestamp=time)
    library.index(logs, embed=False)
    library.index(rebuild=True, embed=False)
    assert contents(library) == [text] * is_kept
    assert b"glaze" not in all_bytes(library.home)


def test_a_log_that_names_a_forgotten_session_as_its_parent_is_a_fork(library, logs):
    first, fork = (ClaudeLog(logs / name / "chat.jsonl") for name in "ab")
    first.prompt("glaze", uuid=LONG_ID, timestamp=EARLY)
    library.index(logs, embed=False)
    library.forget(session=first.session_id)
    fork.prompt("glaze it", uuid=LONG_ID, timestamp=LATE, forked_from_id=first.session_id)
    library.index(logs, embed=False)
    assert contents(library) == []


@pytest.mark.parametrize("forgotten", [(), ("kilns",), ("kilns", "glaze")])
def test_a_fork_of_a_log_that_was_set_apart_adds_only_its_news(library, logs, forgotten):
    made = {name: ClaudeLog(logs / name / "chat.jsonl") for name in ("glaze", "kilns", "fork")}
    for text in ("glaze", "kilns"):
        made[text].prompt(text, uuid=LONG_ID)
        made[text].reply(f"{text} done", uuid=text)
        library.index(logs, embed=False)
    for name in forgotten:
        library.forget(session=made[name].session_id)
    before = contents(library)
    made["fork"].prompt("kilns", uuid=LONG_ID)
    made["fork"].reply("kilns done", uuid="kilns")
    made["fork"].prompt("news")
    library.index(logs, embed=False)
    assert contents(library) == [*before, "news"]
