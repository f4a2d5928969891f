"""The changes that tool calls made to files, and the conversation around them."""

import json
import struct
from collections.abc import Collection
from typing import NamedTuple

from tellback.core.patches import Change
from tellback.store.database import Database
from tellback.store.reading import join_text

# Rows of other sessions can come between a call and its result.
_FARTHEST_RESULT = 2000


class Made(NamedTuple):
    """A change, and the call that made it."""

    row: int
    session_id: str
    time: str
    cwd: str | None
    """The session's."""
    change: Change


class Result(NamedTuple):
    time: str
    text: str
    is_error: bool


class Said(NamedTuple):
    row: int
    kind: str
    time: str
    text: str


def changes_named(database: Database, names: Collection[str], start: str, stop: str) -> list[Made]:
    """Return the changes to files of these names within a time. A commit has the empty name."""
    rows = database.rows(
        """SELECT c.message, m.session_id, c.created_at, s.cwd, c.operation, c.path, c.added, c.removed
        FROM json_each(?) wanted
        CROSS JOIN changes c ON c.name = wanted.value AND c.created_at BETWEEN ? AND ?
        CROSS JOIN messages m ON m.id = c.message
        CROSS JOIN conversation_sessions s ON s.session_id = m.session_id
        ORDER BY c.created_at, c.message""",
        (json.dumps(list(names)), start, stop),
    )
    return [
        Made(row, session_id, time, cwd, Change(operation, path, _unpack(added), _unpack(removed)))
        for row, session_id, time, cwd, operation, path, added, removed in rows
    ]


def edited_paths(database: Database, stop: str | None) -> dict[str, list[str]]:
    """Return the files that each session had changed before a time."""
    sql = """SELECT DISTINCT session_id, path FROM changes c CROSS JOIN messages m ON m.id = c.message
    WHERE path != '' AND c.created_at < ?"""
    paths: dict[str, list[str]] = {}
    for session_id, path in database.rows(sql, (stop or "~",)):
        paths.setdefault(session_id, []).append(path)
    return paths


def lines_written(
    database: Database, session_id: str, stop: str | None, start: str | None = None
) -> dict[str, frozenset[int]]:
    """Return each file that a session wrote in a period, with the lines that it added and left there."""
    sql = """SELECT path, operation, added, removed FROM changes
    WHERE path != '' AND created_at >= ? AND created_at < ?
    AND message IN (SELECT id FROM messages WHERE session_id = ? AND kind = 'tool_call') ORDER BY message"""
    written: dict[str, frozenset[int]] = {}
    for path, operation, added, removed in database.rows(sql, (start or "", stop or "~", session_id)):
        before = written.pop(path, frozenset())
        if operation in ("add", "update"):
            written[path] = (before - _unpack(removed) if operation == "update" else frozenset()) | _unpack(
                added
            )
    return written


def call_text(database: Database, row: int) -> str:
    return join_text(*database.row("SELECT content, rest FROM messages WHERE id = ?", (row,)))


def results_from(database: Database, row: int, limit: int) -> list[Result]:
    """Return the call's own result, and then those that followed it in its thread."""
    rows = database.rows(
        f"""SELECT r.call_id IS c.call_id, r.created_at, r.content, r.rest, r.is_error
        FROM messages c CROSS JOIN messages r
        ON r.session_id = c.session_id AND r.kind = 'tool_result' AND r.thread IS c.thread
           AND r.id BETWEEN c.id AND c.id + {_FARTHEST_RESULT}
        WHERE c.id = ? ORDER BY r.id LIMIT 20""",
        (row,),
    )
    own = next((number for number, found in enumerate(rows) if found[0]), len(rows))
    return [
        Result(time or "", join_text(text, rest), bool(error))
        for _, time, text, rest, error in rows[own : own + limit]
    ]


def dialogue(database: Database, session_id: str) -> list[Said]:
    """Return the prompts, replies and plans of a session's main thread, in order."""
    rows = database.rows(
        """SELECT id, kind, coalesce(created_at, ''), content FROM messages
        WHERE session_id = ? AND kind IN ('prompt', 'reply', 'plan') AND thread IS NULL ORDER BY id""",
        (session_id,),
    )
    return list(map(Said._make, rows))


def _unpack(data: bytes) -> frozenset[int]:
    return frozenset(struct.unpack_from(f"<{len(data) // 4}I", data))
