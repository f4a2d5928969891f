import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest
from support.zones import time_zone

from tellback import LocalConversationStore, TellbackError

HERE, THERE = "3f2b8c1e-0000-4000-8000-000000000001", "3f2b8c1e-0000-4000-8000-000000000002"
TABLES = """
CREATE TABLE conversation_sessions (id INTEGER PRIMARY KEY AUTOINCREMENT, hostname TEXT, session_id TEXT,
    created_at TIMESTAMP, last_activity TIMESTAMP, is_active BOOLEAN, UNIQUE (hostname, session_id));
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role TEXT, content TEXT,
    tokens INTEGER, created_at TIMESTAMP);
CREATE INDEX messages_by_session ON messages (session_id);
"""


def make_legacy(path, *, by_number=False, at=None, journal="delete"):
    at = at or datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
    here, there = (1, 2) if by_number else (HERE, THERE)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(f"PRAGMA journal_mode = {journal}; {TABLES}")
        sessions = [("studio", HERE, at, at), ("stage", THERE, at, at)]
        connection.executemany("INSERT INTO conversation_sessions VALUES (NULL, ?, ?, ?, ?, 1)", sessions)
        messages = [(here, "user", "zebra"), (there, "user", "other"), (here, "assistant", "apple")]
        sql = "INSERT INTO messages VALUES (NULL, ?, ?, ?, 1, ?)"
        connection.executemany(sql, [(*row, at) for row in (*messages, (99, "user", "orphan"))])


def history(host):
    with LocalConversationStore("old.db", hostname=host) as store:
        return [(message.session_id, message.content) for message in store.history()]


@pytest.fixture
def far_east():
    with time_zone("EAST-9"):
        yield


@pytest.mark.usefixtures("far_east")
@pytest.mark.parametrize(
    ("by_number", "is_local", "journal"), [(False, False, "delete"), (True, True, "wal")]
)
def test_active_sessions_go_on(folder, library, by_number, is_local, journal):
    local = datetime.now().astimezone().replace(tzinfo=None).isoformat(" ", "microseconds")
    make_legacy("old.db", by_number=by_number, at=local if is_local else None, journal=journal)
    assert history("studio") == [(HERE, "zebra"), (HERE, "apple")]
    assert history("stage") == [(THERE, "other")]
    assert library.search("orphan", type="keyword")
    backup = folder / "old.db.before-tellback.backup"
    with closing(sqlite3.connect(backup)) as connection:
        assert connection.execute("SELECT count(*), sum(tokens) FROM messages").fetchone() == (4, 4)
    library.forget(text="zebra")
    assert not any(b"zebra" in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_killed_adoption_is_done_again(journal):
    make_legacy("old.db", journal=journal)
    code = """
import os, tellback, tellback.assistant.chat.store as adoption
def die(database, *rest):
    database.connection.cache_flush()
    os._exit(9)
adoption._carry_over = die
tellback.LocalConversationStore("old.db")
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert history("studio") == [(HERE, "zebra"), (HERE, "apple")]


@pytest.mark.parametrize(
    "content",
    [
        b"\n",
        b"a shopping list\n" * 99,
        "PRAGMA journal_mode = wal; CREATE TABLE songs (title)",
        TABLES + "CREATE TABLE songs (title)",
        TABLES.replace("content", "body"),
    ],
    ids=["one byte", "text", "foreign", "another table", "other columns"],
)
def test_any_other_file_is_left_alone(folder, library, content):
    path = folder / "old.db"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(content)
    before = path.read_bytes()
    with pytest.raises(TellbackError, match="left as it is"):
        LocalConversationStore(path)
    assert (list(folder.iterdir()), path.read_bytes(), library.agents()) == ([path], before, [])


def test_text_in_the_free_pages_of_an_adopted_database_is_forgotten(folder, library):
    make_legacy("old.db")
    with closing(sqlite3.connect("old.db")) as connection, connection:
        connection.execute("PRAGMA secure_delete = off")
        connection.execute("INSERT INTO messages (content) VALUES (?)", ["a quagga grazes " * 5000])
        connection.commit()
        connection.execute("DELETE FROM messages WHERE role IS NULL")
    assert b"quagga" in (folder / "old.db").read_bytes()
    assert history("stage")
    library.forget(text="quagga")
    assert not any(b"quagga" in path.read_bytes() for path in folder.iterdir())


def test_an_empty_file_becomes_the_database(folder):
    path = folder / "new.db"
    path.touch()
    with LocalConversationStore(path) as store:
        store.add_message("user", "first words")
    with LocalConversationStore(path) as store:
        assert [message.content for message in store.history()] == ["first words"]
    path.write_bytes(b"")  # emptied later, it is built again as a deleted one is
    with LocalConversationStore(path) as store:
        assert [message.content for message in store.history()] == ["first words"]
