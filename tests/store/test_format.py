import json
import shutil
import subprocess
from pathlib import Path

import apsw
import pytest
from support.claude_logs import ClaudeLog
from support.needs import missing
from support.stored import found, query

from tellback import InvalidInput, TellbackError
from tellback.store import database, schema


@pytest.fixture
def path(library, logs, log):
    log.prompt("a question")
    for output in (1, 3, 400):
        log.reply(f"part {output}", message_id="m", usage={"input_tokens": 7, "output_tokens": output})
        library.index(logs, embed=False)
    (agent,) = library.agents()
    library.close()
    return Path(agent.db_path)


def alter(path, sql):
    connection = apsw.Connection(str(path))
    connection.execute(sql)
    connection.close()


def test_the_documented_queries_work_in_a_plain_shell(path):
    if not shutil.which("sqlite3"):
        missing("needs the sqlite3 shell")

    def shell(sql):
        done = subprocess.run(["sqlite3", "-json", path, sql], capture_output=True, text=True, check=True)
        return [list(row.values()) for row in json.loads(done.stdout)]

    (session,) = shell(
        "SELECT hostname, session_id, created_at, last_activity, is_active "
        "FROM conversation_sessions ORDER BY id DESC LIMIT 5"
    )
    assert session[2:] == ["2026-01-15T10:00:00.000Z", "2026-01-15T10:00:30.000Z", 0]
    messages = shell(
        "SELECT role, substr(content, 1, 80), tokens, created_at FROM messages ORDER BY id DESC LIMIT 10"
    )
    assert messages[-1][:3] == ["user", "a question", 3]
    (totals,) = shell(
        "SELECT COUNT(*), SUM(tokens_input + tokens_output), SUM(cost), MIN(timestamp), MAX(timestamp) "
        "FROM conversations"
    )
    assert totals[:2] == [4, 407]


def test_a_response_is_one_row_with_its_largest_output(library, path):
    assert query(library, "SELECT input, output FROM responses") == [(7, 400)]


def test_a_closed_database_is_one_private_file(path):
    assert [file.name for file in path.parent.glob("agent.db*")] == ["agent.db"]
    assert path.stat().st_mode & 0o077 == path.parent.stat().st_mode & 0o077 == 0


def test_a_newer_format_is_refused_with_both_versions(library, path):
    alter(path, "PRAGMA user_version = 99")
    (agent,) = library.agents()
    assert agent.status == "too_new"
    assert "format 99" in agent.detail
    assert f"format {schema.FORMAT}" in agent.detail


@pytest.mark.parametrize("damage", ["garbage", "table"])
def test_one_damaged_agent_never_stops_the_others(library, logs, path, damage):
    if damage == "garbage":
        path.write_bytes(b"not a database" * 100)
    else:
        alter(path, "ALTER TABLE messages RENAME TO old; CREATE VIEW messages AS SELECT * FROM old")
    ClaudeLog(logs / "other.jsonl", cwd="/work/other").prompt("another question")
    report = library.index(embed=False)
    assert [problem.file for problem in report.problems] == [str(path)]
    assert [(agent.id, agent.status) for agent in library.agents()] == [
        ("other", "ready"),
        ("shop", "damaged"),
    ]
    results = library.search("question", type="keyword")
    assert [hit.agent for hit in results] == ["other"]
    assert "doctor" in results.notices[0]


def test_a_trigger_that_came_with_a_database_never_runs(library, log, path):
    alter(path, "CREATE TRIGGER t AFTER INSERT ON messages BEGIN DELETE FROM messages; END")
    log.prompt("more")
    library.index(embed=False)
    assert found(library, "question") == ["a question"]


def test_a_mistyped_setting_is_named_with_the_nearest(library):
    library.home.mkdir()
    (library.home / "config.json").write_text('{"embedding": {"modle": "x"}}', encoding="utf-16")
    with pytest.raises(InvalidInput, match="'modle'; did you mean 'model'"):
        library.agents()


def test_erasing_names_a_reader_that_holds_it_up(path, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(database, "_BUSY_SLICE_MS", 5)
    with database.Database(path) as reader, database.Database(path) as eraser:
        with reader.reading():
            reader.meta("uuid")
            with pytest.raises(TellbackError, match="still in use by another process"):
                eraser.erase_deleted()
        eraser.erase_deleted()
        assert Path(f"{path}-wal").stat().st_size == 0
