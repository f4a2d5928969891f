"""The dialogue that waits to be embedded, and the model that an agent's vectors belong to."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tellback.core.records import DIALOGUE_KINDS, digest
from tellback.store.database import Database


class Waiting(NamedTuple):
    row: int
    text: str


class Entry(NamedTuple):
    row: int
    created_at: str
    length: int
    is_detail: bool
    """A subagent's text, a summary of earlier messages, or a reply that only announces a tool call."""


class Backlog(NamedTuple):
    messages: int
    characters: int
    newest: str


def model(database: Database) -> str | None:
    return database.meta("embedding_model")


def use_model(database: Database, model_id: str) -> None:
    """Set the agent's model. Vectors of two models cannot be compared, so a change drops them all."""
    previous = model(database)
    if previous == model_id:
        return
    if previous is not None:
        start_over(database)
    database.set_meta("embedding_model", model_id)
    database.mark_changed("vectors")


def start_over(database: Database) -> None:
    """Drop all vectors, and put all dialogue back in the backlog."""
    kinds = ", ".join(f"'{kind}'" for kind in sorted(DIALOGUE_KINDS))
    database.run("DELETE FROM vectors; DELETE FROM backlog")
    database.run(
        f"""INSERT INTO backlog SELECT id, created_at, length(content) FROM messages
        WHERE searchable AND content != '' AND kind IN ({kinds})"""
    )
    database.mark_changed("vectors")


def measure(database: Database) -> Backlog:
    sql = "SELECT count(*), coalesce(sum(length), 0), coalesce(max(created_at), '') FROM backlog"
    return Backlog(*database.row(sql))


def entries(database: Database) -> Iterator[Entry]:
    """Yield what waits, newest first."""
    following = """coalesce((SELECT min(id) FROM messages
        WHERE session_id = m.session_id AND kind = '{}' AND thread IS NULL AND id > m.id), 1 << 62)""".format
    sql = f"""SELECT b.message, coalesce(b.created_at, ''), b.length,
        m.thread IS NOT NULL OR m.kind = 'summary' OR (m.kind = 'reply'
            AND {following("tool_call")} < min({following("reply")}, {following("prompt")}))
    FROM backlog b LEFT JOIN messages m ON m.id = b.message ORDER BY b.created_at DESC, b.message DESC"""
    return (
        Entry(row, time, length, bool(is_detail)) for row, time, length, is_detail in database.stream(sql)
    )


def read(database: Database, rows: Sequence[int]) -> list[Waiting]:
    """Return those of these messages that still wait."""
    found = database.rows(
        """SELECT b.message, coalesce(m.content, '') FROM backlog b LEFT JOIN messages m ON m.id = b.message
        WHERE b.message IN (SELECT value FROM json_each(?))""",
        (json.dumps(rows),),
    )
    return [Waiting(*row) for row in found]


def by_text(database: Database) -> dict[str, list[int]]:
    """Return the rows that wait, under the digests of their texts."""
    waiting: dict[str, list[int]] = {}
    for row, text in database.stream("SELECT m.id, m.content FROM backlog JOIN messages m ON m.id = message"):
        waiting.setdefault(digest(text), []).append(row)
    return waiting


def text_of(database: Database, row: int) -> str:
    return str(database.value("SELECT CAST(content AS TEXT) FROM messages WHERE id = ?", (row,)) or "")


def take_off(database: Database, waiting: Waiting) -> bool:
    """Take a message off the backlog. False if another process has embedded, changed or removed it."""
    database.run(
        """DELETE FROM backlog WHERE message = ?1
        AND coalesce((SELECT content FROM messages WHERE id = ?1), '') = ?2""",
        waiting,
    )
    return database.connection.changes() > 0


def count(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM backlog"))
