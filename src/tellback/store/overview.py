"""Reads what a project's overview is made from: its latest statements, repeated errors and edited files."""

from typing import NamedTuple

from tellback.store.database import Database
from tellback.store.reading import join_text, rewound_rows

_STATEMENT = "SELECT id, uid, session_id, kind, created_at, content FROM messages"
_LATEST_PROMPTS = f"""{_STATEMENT} WHERE id IN (
    SELECT m.id FROM conversation_sessions s CROSS JOIN messages m USING (session_id)
    WHERE m.kind = 'prompt' AND m.thread IS NULL ORDER BY s.last_activity DESC, m.id DESC LIMIT ?
) AND searchable"""
_LATEST_REPLIES = f"""{_STATEMENT} WHERE id IN (
    SELECT rowid FROM dialogue_words WHERE dialogue_words MATCH ? ORDER BY rowid DESC LIMIT ?
) AND kind = 'reply' AND thread IS NULL"""
# An answer is stored straight after the result of the call that asked, and from the same line.
_CALL_ANSWERED = """SELECT c.content, c.rest FROM messages p
CROSS JOIN messages r ON r.id = p.id - 1 AND r.kind = 'tool_result' AND (r.log, r.line) = (p.log, p.line)
CROSS JOIN messages c ON c.session_id = p.session_id AND c.kind = 'tool_call' AND c.thread IS NULL
    AND c.id < r.id AND c.call_id = r.call_id
WHERE p.id = ? ORDER BY c.id DESC LIMIT 1"""


class Statement(NamedTuple):
    row: int
    id: str
    session_id: str
    kind: str
    timestamp: str | None
    text: str


class Repeated(NamedTuple):
    """How often something came up, in how many sessions, and when last."""

    key: str
    times: int
    sessions: int
    last: str | None


def statements(database: Database, reply_words: str, limit: int) -> list[Statement]:
    """Return the latest prompts, and the latest replies that fit a match expression, oldest first."""
    rows = database.rows(_LATEST_PROMPTS, (limit,)) + database.rows(_LATEST_REPLIES, (reply_words, limit))
    rewound = set(rewound_rows(database))
    standing = (each for each in map(Statement._make, rows) if each.row not in rewound)
    return sorted(standing, key=lambda each: (each.timestamp or "", each.row))


def call_answered(database: Database, row: int) -> str:
    """Return the text of the tool call that a prompt answers, or nothing if it answers none."""
    found = database.row(_CALL_ANSWERED, (row,))
    return join_text(*found) if found else ""


def repeated_errors(database: Database, limit: int) -> list[Repeated]:
    """Return the signatures that came up in several sessions, the most widespread first."""
    sql = """SELECT signature, count(*), count(DISTINCT session_id), max(created_at)
    FROM errors CROSS JOIN messages ON id = message GROUP BY signature
    HAVING count(DISTINCT session_id) > 1 ORDER BY 3 DESC, 4 DESC, length(signature) LIMIT ?"""
    return list(map(Repeated._make, database.rows(sql, (limit,))))


def edited_files(database: Database) -> list[Repeated]:
    """Return the paths that were written, those of the most sessions first."""
    sql = """SELECT path, count(*), count(DISTINCT session_id), max(m.created_at)
    FROM changes c CROSS JOIN messages m ON m.id = c.message
    WHERE operation IN ('add', 'update') GROUP BY path ORDER BY 3 DESC, 2 DESC, path"""
    return list(map(Repeated._make, database.rows(sql)))
