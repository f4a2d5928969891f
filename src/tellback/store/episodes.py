"""Reads episodes, and keeps the outbox of those on their way to Graphiti.

An episode is a message of that kind, whose `details` name it. Its row in the outbox holds no text. That is
added when it is recorded here, so a rebuild leaves it alone and an import brings none, and it outlives a
forgotten message until the graph is told.
"""

from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from tellback.core.results import Episode
from tellback.store.database import Database
from tellback.store.reading import read_messages

_EPISODES = "FROM messages WHERE kind = 'episode'"


class Details(Struct, omit_defaults=True):
    name: str = ""
    source: str = ""
    group_id: str | None = None


def count(database: Database) -> int:
    return int(database.value(f"SELECT count(*) {_EPISODES}"))


def newest(database: Database, agent: str, limit: int) -> list[Episode]:
    found = database.rows(
        f"SELECT id, details {_EPISODES} ORDER BY created_at DESC, id DESC LIMIT ?", (limit,)
    )
    messages = read_messages(database, agent, [row for row, _ in found])
    return [
        Episode(**structs.asdict(messages[row]), **structs.asdict(parse_details(text))) for row, text in found
    ]


def parse_details(text: str | None) -> Details:
    try:
        return msgspec.json.decode(text or "{}", type=Details)
    except msgspec.DecodeError:
        return Details()


def quoting(database: Database, session_id: str) -> set[str]:
    """Return the ids of the episodes that quote a session, as the context of a git operation does."""
    rows = database.rows(f"SELECT uid {_EPISODES} AND instr(content, ?)", (f"session {session_id}",))
    return {uid for (uid,) in rows}


def last_text(database: Database, session_id: str, name: str) -> str | None:
    text: str | None = database.value(
        """SELECT content FROM messages WHERE session_id = ? AND details ->> 'name' = ?
        ORDER BY id DESC LIMIT 1""",
        (session_id, name),
    )
    return text


def embed_last(database: Database, rows: list[int]) -> None:
    """Send messages to the end of the backlog, as dialogue must never wait behind saves."""
    database.run_many("UPDATE backlog SET created_at = '' WHERE message = ?", [(row,) for row in rows])


class OutboxEntry(NamedTuple):
    uid: str
    is_file_save: bool
    attempts: int
    """More than 0 means that the graph may hold it, or a part of it."""
    retry_at: str | None
    """None once it is stored in the graph."""
    sent_length: int | None
    """Its length at the last attempt."""
    length: int | None
    """Without the marks that forgetting leaves, so any cut shortens it. None if the message is gone."""

    @property
    def is_sent(self) -> bool:
        return self.retry_at is None and not self.must_be_removed

    @property
    def must_be_removed(self) -> bool:
        """Tell whether the graph may hold something that has been forgotten since."""
        return self.attempts > 0 and self.length != self.sent_length


class Parcel(NamedTuple):
    """What is sent of an episode."""

    session_id: str
    timestamp: str | None
    content: str
    details: Details


def add_to_outbox(database: Database, uid: str, *, is_file_save: bool) -> None:
    sql = "INSERT OR IGNORE INTO outbox SELECT uid, ?, 0, '', NULL FROM messages WHERE uid = ?"
    database.run(sql, (is_file_save, uid))


def outbox(database: Database, forgotten_mark: str) -> list[OutboxEntry]:
    """Return all entries, oldest first, since Graphiti lets later facts replace earlier ones."""
    sql = """SELECT o.uid, is_file_save, attempts, retry_at, sent_length,
        length(replace(m.content || coalesce(m.details, ''), ?, ''))
    FROM outbox o LEFT JOIN messages m USING (uid) ORDER BY m.created_at, m.id"""
    return [OutboxEntry(*row) for row in database.rows(sql, (forgotten_mark,))]


def parcel(database: Database, uid: str) -> Parcel | None:
    found = database.row(
        "SELECT session_id, created_at, content, details FROM messages WHERE uid = ?", (uid,)
    )
    return found and Parcel(found[0], found[1], found[2], parse_details(found[3]))


def begin_attempt(database: Database, entry: OutboxEntry, retry_at: str) -> None:
    """Note an attempt before it is made, so that a crash counts as a failure."""
    sql = "UPDATE outbox SET attempts = attempts + 1, retry_at = ?, sent_length = ? WHERE uid = ?"
    database.run(sql, (retry_at, entry.length, entry.uid))


def mark_sent(database: Database, uid: str) -> None:
    database.run("UPDATE outbox SET retry_at = NULL WHERE uid = ?", (uid,))


def mark_removed(database: Database, uid: str) -> None:
    """Note that the graph no longer has an episode. What is left of it, if anything, waits again."""
    database.run("UPDATE outbox SET attempts = 0, retry_at = '', sent_length = NULL WHERE uid = ?", (uid,))
    database.run(
        "DELETE FROM outbox WHERE uid = ?1 AND NOT EXISTS (SELECT 1 FROM messages WHERE uid = ?1)", (uid,)
    )
