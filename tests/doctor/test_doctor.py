import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from support.claude_logs import ClaudeLog
from support.stored import contents, found, kept_copies, query
from support.waiting import wait_until

from tellback import TellbackError
from tellback.core.records import Message
from tellback.store.database import Database
from tellback.store.state import State
from tellback.store.writer import Origin, Writer

CHAT = "Only the database has this chat line"


@pytest.fixture
def database(library, log, logs):
    """The path of a closed agent.db, with one log and a chat message."""
    log.prompt("Why did we drop Redis?")
    log.tool("Bash", {"command": "ls"}, "row\n" * 2000)
    library.index(logs, embed=False)
    path = Path(library.agents()[0].db_path)
    with Database(path) as opened, opened.writing():
        writer = Writer(opened)
        chat = Message(key="", session_id="chat", role="user", kind="prompt", text=CHAT, timestamp=None)
        writer.add_message("c1", chat, Origin("chat"))
        writer.flush()
    for number in range(150):
        log.reply(f"Reply {number}: " + "it only held sessions. " * 20)
    library.index(logs, embed=False)
    library.close()
    return path


def alter(path, sql):
    with closing(apsw.Connection(str(path))) as connection:
        connection.execute(sql).fetchall()


def overwrite(path, offset, data):
    with path.open("rb+") as file:
        file.seek(offset)
        file.write(data)


def problems(report, severity="fault"):
    return " ".join(finding.problem for finding in report.findings if finding.severity == severity)


DAMAGE = {
    "garbage": (lambda path: path.write_bytes(b"garbage " * 5000), False),
    "empty": (lambda path: path.write_bytes(b""), False),
    "missing": (Path.unlink, False),
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[:-30_000]), True),
    "header": (lambda path: overwrite(path, 0, b"x" * 100), True),
    "page": (lambda path: overwrite(path, path.read_bytes().find(b"Reply 90:") & ~8191, b"x" * 8192), True),
    "altered": (lambda path: alter(path, "ALTER TABLE messages ADD COLUMN mine"), True),
    "dropped": (lambda path: alter(path, "DROP TABLE conversation_sessions; DROP TABLE logs"), True),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_database_is_built_anew(library, database, log, name):
    damage, is_chat_readable = DAMAGE[name]
    before, identity = contents(library), query(library, "SELECT value FROM meta WHERE name = 'uuid'")
    library.close()
    log.path.unlink()
    inode = database.stat().st_ino
    damage(database)
    wreck = database.read_bytes() if database.exists() else None
    assert "agent.db" in problems(library.doctor())

    report = library.doctor(fix=True)

    assert report.ok, report
    assert sorted(contents(library)) == sorted(text for text in before if is_chat_readable or text != CHAT)
    assert query(library, "SELECT value FROM meta WHERE name = 'uuid'") == identity
    assert found(library, "redis") == ["Why did we drop Redis?"]
    if wreck is not None:
        assert database.with_name("agent.db.damaged-1").read_bytes() == wreck
        assert database.stat().st_ino == inode


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE messages SET uid = '?' || substr(uid, 2) WHERE id = 1; DELETE FROM logs",
        "UPDATE logs SET tool = 'cl0ude-code'; DELETE FROM messages WHERE id = 1",
        "UPDATE logs SET copy_size = -9",
        "UPDATE logs SET is_exact = 9",
        "UPDATE messages SET tool_action = 'Read', is_error = 9 WHERE log IS NULL",
    ],
)
def test_garbled_values_cost_no_message_and_add_none(library, database, log, sql):
    before = contents(library)
    library.close()
    log.path.unlink()
    alter(database, f"{sql}; DROP TABLE aliases")
    assert library.doctor(fix=True).ok
    assert sorted(contents(library)) == sorted(before)


def test_a_process_that_has_the_database_open_sees_the_repair(library, database):
    script = (
        "import apsw, sys; connection = apsw.Connection(sys.argv[1]);"
        "connection.execute('DROP TABLE aliases; DELETE FROM messages WHERE id = 1'); print(flush=True);"
        "input(); print(connection.execute('SELECT min(line) FROM messages').get)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, database], **pipes) as other:
        other.stdout.readline()
        assert library.doctor(fix=True).ok
        assert other.communicate(b"\n")[0].strip() == b"1"
    assert library.doctor().ok


@pytest.mark.parametrize("cut", [0, 30_000])
@pytest.mark.parametrize("sql", ["PRAGMA user_version = 99", "PRAGMA application_id = 7"])
def test_a_newer_or_foreign_database_is_not_touched(library, database, sql, cut):
    alter(database, sql)
    before = database.read_bytes()[: -cut or None]
    database.write_bytes(before)
    report = library.doctor(fix=True)
    assert (report.ok, report.fixed) == (False, [])
    assert database.read_bytes() == before


@pytest.mark.parametrize(
    ("sql", "word"),
    [
        ("DELETE FROM dialogue_words WHERE rowid = 1", "keyword index"),
        ("DELETE FROM catalog", "catalog"),
        ("UPDATE messages SET content = 'changed' WHERE id = 1", "catalog"),
        ("DELETE FROM backlog", "vectors"),
        ("INSERT INTO vectors VALUES (0, x'01', x'02')", "vectors"),
    ],
)
def test_what_is_out_of_step_is_rebuilt(library, database, sql, word):
    alter(database, sql)
    assert word in problems(library.doctor())
    assert library.doctor(fix=True).ok
    assert found(library, "redis") == ["Why did we drop Redis?"]
    assert CHAT in contents(library)


def test_an_older_masker_is_a_warning(library, database):
    alter(database, "INSERT OR REPLACE INTO meta VALUES ('masker', '0')")
    assert "older masker" in problems(library.doctor(), "warning")
    assert "older masker" not in problems(library.doctor(fix=True), "warning")


@pytest.mark.parametrize("has_log", [True, False])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: overwrite(path, 400, b"x" * 40)])
def test_a_broken_copy_is_made_again_if_it_can_be(library, database, log, damage, has_log):
    before = contents(library)
    damage(kept_copies(library)[0])
    if not has_log:
        log.path.unlink()
    assert "kept copy" in problems(library.doctor())
    report = library.doctor(fix=True)
    assert report.ok
    assert ("no whole copy" in problems(report, "warning")) != has_log
    assert contents(library) == before


def test_odd_logs_and_a_lost_source_are_no_faults(library, log, logs):
    log.prompt("hello")
    log.record({"type": "hologram"})
    with log.path.open("a") as file:
        file.write("{broken\n")
    library.index(logs)
    logs.rename(logs.with_name("elsewhere"))
    report = library.doctor()
    assert report.ok
    assert "hologram" in problems(report, "note")
    assert "1 line in 1 log" in problems(report, "warning")
    assert "is gone" in problems(report, "warning")


def test_unfinished_forgetting_is_finished(library, database, log):
    tombstones = {"sessions": [log.session_id], "pending": True}
    database.with_name("forgotten.json").write_text(json.dumps(tombstones))
    assert "cut short" in problems(library.doctor())
    assert library.doctor(fix=True).ok
    assert contents(library) == [CHAT]


def test_wrong_settings_are_a_finding(library):
    library.home.mkdir()
    (library.home / "config.json").write_text('{"sorces": []}')
    assert "did you mean 'sources'" in problems(library.doctor())


def test_the_deletion_of_logs_is_mentioned_until_a_service_keeps_them(library, log, logs, home):
    log.prompt("hello")
    assert "after 30 days" in library.index(logs, embed=False).notices[0]
    assert not library.index(logs, embed=False).notices
    (home / ".claude").mkdir()
    (home / ".claude" / "settings.json").write_text('{"cleanupPeriodDays": 90}')
    assert "after 90 days" in problems(library.doctor(), "note")
    (library.home / "config.json").write_text('{"service": true}')
    assert "deletes" not in problems(library.doctor(), "note")


def test_a_tools_own_logs_that_are_not_followed_are_named(library, log, home):
    own = home / ".claude" / "projects"
    ClaudeLog(own / "-work-blog" / "own.jsonl", cwd="/work/blog").prompt("Cache the feed.")
    log.prompt("Why did we drop Redis?")
    library.index(log.path, embed=False)

    def problems():
        return [finding.problem for finding in library.doctor().findings if finding.check == "sources"]

    (problem,) = problems()
    assert f"{own} are not followed" in problem
    told = []
    with library.follow(told.append):
        wait_until(lambda: any(problem in getattr(each, "text", "") for each in told))
    library.index(embed=False)
    assert problems() == []


@pytest.mark.parametrize(
    ("retention", "said"), [({}, "30 days"), ({"maxAge": "2w"}, "2 weeks"), ({"enabled": False}, None)]
)
def test_gemini_is_said_to_delete_its_logs(library, home, retention, said):
    (home / ".gemini" / "tmp").mkdir(parents=True)
    (home / ".gemini" / "settings.json").write_text(json.dumps({"general": {"sessionRetention": retention}}))
    problems = [each.problem for each in library.doctor().findings if each.check == "retention"]
    assert [each.partition(",")[0] for each in problems] == [
        f"Gemini CLI deletes its logs after {said}"
    ] * bool(said)


def test_index_names_a_source_that_has_gone(library, logs):
    ClaudeLog(logs / "one.jsonl").prompt("otters swim")
    library.index(logs, embed=False)
    shutil.rmtree(logs)
    assert any(f"The source {logs} is gone" in each for each in library.index(embed=False).notices)
    assert not library.index(embed=False).notices


STATE_DAMAGE = {name: DAMAGE[name][0] for name in ("garbage", "empty", "header")} | {
    "page": lambda path: overwrite(path, 4096, b"x" * 4096),
    "missing": Path.unlink,
}


@pytest.mark.parametrize("name", STATE_DAMAGE)
def test_a_damaged_state_is_built_anew_with_all_that_was_forgotten(library, logs, log, name):
    log.prompt("glaze")
    ClaudeLog(logs / "blog.jsonl", cwd="/work/blog").prompt("kiln")
    library.index(logs, embed=False)
    library.forget(agent="blog")  # only the library knows of a whole project
    library.close()
    with closing(State(library.home)) as state:
        state.save("mark", 7)
    STATE_DAMAGE[name](library.home / "state.db")
    log.prompt("fire it")
    if name != "missing":
        with pytest.raises(TellbackError, match=r"state\.db.*is damaged; run `tellback doctor --fix`"):
            library.index(embed=False)
        assert "state.db" in problems(library.doctor())
        assert library.doctor(fix=True).ok
    library.index(logs, rebuild=True, embed=False)
    assert contents(library) == ["glaze", "fire it"]
    if name == "page":
        with closing(State(library.home)) as state:
            assert state.load("mark", int) == 7


def cut_short(path):
    path.write_bytes(path.read_bytes() + b'["sess')


def garble(path):
    path.write_bytes(path.read_bytes().replace(b"session", b"sessioo"))


@pytest.mark.parametrize(
    ("of_state", "of_copy"),
    [
        (garble, Path.touch),
        (Path.touch, Path.unlink),
        (Path.unlink, cut_short),
        (lambda path: overwrite(path, 8192, b"x" * 4096), Path.unlink),  # a page without tombstones
    ],
)
def test_what_was_forgotten_is_saved_from_either_list(library, logs, log, of_state, of_copy):
    log.prompt("glaze")
    library.index(logs, embed=False)
    library.forget(agent="shop")
    library.close()
    of_state(library.home / "state.db")
    of_copy(library.home / "forgotten.jsonl")
    for fix, count in ((False, 1), (True, 0)):
        assert sum("state.db" in each.problem for each in library.doctor(fix=fix).findings) == count
    library.close()
    (library.home / "state.db").unlink()
    library.index(logs, rebuild=True, embed=False)
    assert contents(library) == []


def test_a_library_is_searched_though_its_state_cannot_be_made_anew(library, logs, log):
    log.prompt("glaze the kiln")
    library.index(logs, embed=False)
    library.forget(text="glaze")
    library.close()
    for name in ("state.db", "locks/state"):
        (library.home / name).unlink(missing_ok=True)
    (library.home / "locks/state").mkdir()  # as on a read-only disk, but for root too
    assert found(library, "kiln") == ["[forgotten] the kiln"]
    assert "state.db is missing" in problems(library.doctor())
