"""Reads an agent session by session, for the team index. Episodes stay at home, so they are left out."""

import json
from collections.abc import Sequence
from typing import Any

from tellback.store.database import Database
from tellback.store.derived import DERIVED


def session_rows(database: Database, session_id: str) -> list[tuple[int, str, str]]:
    """Return the row, id and thread of each message of a session, in order."""
    sql = """SELECT id, uid, coalesce(thread, '') FROM messages
    WHERE session_id = ? AND kind != 'episode' ORDER BY id"""
    return database.rows(sql, (session_id,))


def shared_rows(database: Database, rows: Sequence[int]) -> list[tuple[int, str, dict[str, object]]]:
    """Return the derived rows of these messages that a push sends: message, table, and the other columns."""
    found = []
    for table in (table for table in DERIVED if table.shared):
        names = [column.split()[0] for column in table.columns]
        sql = f"SELECT * FROM {table.name} WHERE message IN (SELECT value FROM json_each(?)) ORDER BY rowid"
        for message, *values in database.rows(sql, (json.dumps(rows),)):
            found.append((message, table.name, dict(zip(names, values, strict=True))))
    return found


def session_facts(database: Database) -> list[Any]:
    """Return each session's number and id, and then values that change whenever it or its usage does."""
    return database.rows(
        """SELECT s.id, s.session_id,
                  s.message_count - (
                      SELECT count(*) FROM messages WHERE session_id = s.session_id AND kind = 'episode'
                  ) AS shared,
                  s.title, s.cwd, s.branch, s.continues, r.count, r.output
        FROM conversation_sessions s LEFT JOIN (
            SELECT session_id, count(*) AS count, total(output) AS output FROM responses GROUP BY session_id
        ) r USING (session_id)
        WHERE shared ORDER BY s.last_activity DESC, s.id"""
    )


def responses_by_session(database: Database) -> dict[str, list[Any]]:
    """Return each session's responses: key, session, message id, time, model, variant and counts."""
    found: dict[str, list[Any]] = {}
    for row in database.stream(
        """SELECT key, r.session_id, m.uid, r.created_at, model, variant,
                  input, output, cache_read, cache_write_5m, cache_write_1h
        FROM responses r LEFT JOIN messages m ON m.id = r.message"""
    ):
        found.setdefault(row[1], []).append(row)
    return found
