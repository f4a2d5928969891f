"""The episodes on their way to Graphiti.

A row is keyed by its message's id and holds no text. It is added when an episode is recorded here, so a
rebuild leaves it alone and an import brings none. It outlives a forgotten message until the graph is told.
"""

from typing import NamedTuple

from tellback.store.database import Database
from tellback.store.episodes import Details, parse_details


class Entry(NamedTuple):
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
    session_id: str
    timestamp: str | None
    content: str
    details: Details


def add(database: Database, uid: str, *, is_file_save: bool) -> None:
    sql = "INSERT OR IGNORE INTO outbox SELECT uid, ?, 0, '', NULL FROM messages WHERE uid = ?"
    database.run(sql, (is_file_save, uid))


def entries(database: Database, forgotten_mark: str) -> list[Entry]:
    """Return all entries, oldest first, since Graphiti lets later facts replace earlier ones."""
    sql = """SELECT o.uid, is_file_save, attempts, retry_at, sent_length,
        length(replace(m.content || coalesce(m.details, ''), ?, ''))
    FROM outbox o LEFT JOIN messages m USING (uid) ORDER BY m.created_at, m.id"""
    return [Entry(*row) for row in database.rows(sql, (forgotten_mark,))]


def parcel(database: Database, uid: str) -> Parcel | None:
    found = database.row(
        "SELECT session_id, created_at, content, details FROM messages WHERE uid = ?", (uid,)
    )
    return found and Parcel(found[0], found[1], found[2], parse_details(found[3]))


def begin_attempt(database: Database, entry: Entry, retry_at: str) -> None:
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
