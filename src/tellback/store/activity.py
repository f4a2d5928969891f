"""What sessions did: when they were active, the branches that they were on, and the files they edited."""

import json
import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from tellback.store.database import Database
from tellback.store.reading import rewound_rows

_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/|\[\[")
_EDITS = """SELECT DISTINCT m.session_id, c.path FROM changes c CROSS JOIN messages m ON m.id = c.message
WHERE c.name = ? AND c.name != ''"""


def sessions_on_branch(database: Database, branch: str) -> set[str]:
    """Return the ids of the sessions that were on a branch at any time."""
    sql = """SELECT session_id FROM conversation_sessions WHERE branch = ?1
    UNION SELECT m.session_id FROM branches b CROSS JOIN messages m ON m.id = b.message WHERE b.name = ?1"""
    return {session_id for (session_id,) in database.rows(sql, (branch,))}


def sessions_that_edited(database: Database, path: str) -> set[str]:
    """Return the ids of the sessions that wrote, moved or deleted a file.

    `path` is a bare name, the end of a path, or an absolute path in any clone of the project.
    """
    wanted = posixpath.normpath(path.replace("\\", "/"))
    while wanted.startswith("../"):
        wanted = wanted.removeprefix("../")
    edits = database.rows(_EDITS, (wanted.rpartition("/")[2],))
    paths = {edited for _, edited in edits}
    meant = {edited for edited in paths if _ends_with(edited, wanted)}
    if _ABSOLUTE.match(wanted):
        # Stored paths start at their session's folder. /clone/docs/README.md is not the README.md at the top.
        inside = [edited for edited in paths if not _ABSOLUTE.match(edited) and _ends_with(wanted, edited)]
        meant.update(sorted(inside, key=len)[-1:])
    return {session_id for session_id, edited in edits if edited in meant}


def _ends_with(path: str, end: str) -> bool:
    return path == end or path.endswith(f"/{end}")


class Wanted(NamedTuple):
    """Which sessions to list. One is in a period if any of its messages is."""

    tool: str | None = None
    start: str | None = None
    stop: str | None = None
    branch: str | None = None
    file: str | None = None

    @property
    def is_plain(self) -> bool:
        """Whether the table of sessions alone can answer."""
        return self == Wanted(self.tool)

    @property
    def period(self) -> tuple[str, str]:
        return self.start or "", self.stop or "~"


class Step(NamedTuple):
    """Enough of a message to tell the course of a session."""

    row: int
    kind: str
    time: str
    is_main: bool
    call_id: str | None
    is_error: bool


def wanted_sessions(database: Database, wanted: Wanted) -> list[str]:
    """Return the ids of the sessions that fit, last active first."""
    rows = database.rows(
        """SELECT session_id FROM conversation_sessions s
        WHERE message_count AND (?1 IS NULL OR tool = ?1)
          AND (NOT ?4 OR last_activity >= ?2 AND created_at < ?3 AND (
               created_at >= ?2 OR last_activity < ?3 OR EXISTS (
                   SELECT 1 FROM messages m
                   WHERE m.session_id = s.session_id AND m.created_at >= ?2 AND m.created_at < ?3)))
        ORDER BY last_activity DESC, session_id DESC""",
        (wanted.tool, *wanted.period, bool(wanted.start or wanted.stop)),
    )
    return _that_did(database, [session_id for (session_id,) in rows], wanted.branch, wanted.file)


def session_numbers(
    database: Database, session_id: str | None, tool: str | None, branch: str | None, file: str | None
) -> dict[str, int]:
    """Return the sessions that fit, each with the number by which the catalog knows it."""
    sql = """SELECT session_id, id FROM conversation_sessions
    WHERE (?1 IS NULL OR session_id = ?1) AND (?2 IS NULL OR tool = ?2)"""
    numbers = dict(database.rows(sql, (session_id, tool)))
    return {id: numbers[id] for id in _that_did(database, list(numbers), branch, file)}


def _that_did(database: Database, ids: list[str], branch: str | None, file: str | None) -> list[str]:
    for find, name in ((sessions_on_branch, branch), (sessions_that_edited, file)):
        if name is not None:
            ids = list(filter(find(database, name).__contains__, ids))
    return ids


def steps(database: Database, session_id: str, start: str, stop: str) -> list[Step]:
    sql = """SELECT id, kind, coalesce(created_at, '') AS time, thread IS NULL, call_id, is_error
    FROM messages WHERE session_id = ? AND time >= ? AND time < ? ORDER BY id"""
    return list(map(Step._make, database.rows(sql, (session_id, start, stop))))


def standing_steps(database: Database, session_id: str, stop: str | None) -> list[Step]:
    """Return the steps of a session's main thread that were not rewound."""
    rewound = set(rewound_rows(database))
    found = steps(database, session_id, "", stop or "~")
    return [step for step in found if step.is_main and step.row not in rewound]


def changes_by_call(database: Database, session_ids: Sequence[str]) -> dict[int, list[tuple[str, str]]]:
    """Return the operations and paths of these sessions' tool calls, by row. It reads the table once."""
    sql = """SELECT message, operation, path FROM changes WHERE message IN (
        SELECT id FROM messages WHERE session_id IN (SELECT value FROM json_each(?)) AND kind = 'tool_call'
    )"""
    changes: dict[int, list[tuple[str, str]]] = {}
    for row, operation, path in database.rows(sql, (json.dumps(session_ids),)):
        changes.setdefault(row, []).append((operation, path))
    return changes


def later_branches(database: Database, session_id: str, stop: str) -> list[str]:
    """Return the branches that a session's main thread named before a time, in order."""
    sql = """SELECT name FROM branches WHERE message IN (
        SELECT id FROM messages WHERE session_id = ? AND thread IS NULL AND coalesce(created_at, '') < ?)
    ORDER BY message"""
    return [name for (name,) in database.rows(sql, (session_id, stop))]


def last_task_list(database: Database, session_id: str) -> int | None:
    """Return the row of the last list of tasks that the main thread wrote."""
    sql = """SELECT max(id) FROM messages WHERE session_id = ? AND kind IN ('plan', 'tool_call')
    AND thread IS NULL AND (tool_name LIKE '%todo%' AND tool_name LIKE '%write%'
         OR kind = 'plan' AND content LIKE '%- [_] %')"""
    row: int | None = database.value(sql, (session_id,))
    return row


def titles(database: Database, tool: str) -> dict[str, str | None]:
    """Return the stored title of each of a tool's sessions."""
    sql = "SELECT session_id, title FROM conversation_sessions WHERE tool = ? AND message_count"
    return dict(database.rows(sql, (tool,)))
