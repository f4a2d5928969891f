"""Reads the latest dialogue of hosts' chats and of projects, through each session's index."""

from contextlib import closing
from typing import NamedTuple

from tellback.core.records import JOURNAL_TOOL
from tellback.core.results import Message
from tellback.core.text import estimate_tokens
from tellback.store.database import Database
from tellback.store.reading import join_text, read_messages

# One arm a kind, so that each walks the index backwards and a long session is never sorted.
_NEWEST_FIRST = (
    " UNION ALL ".join(
        f"""SELECT id, uid, role, content, rest, tokens, created_at FROM messages
        WHERE session_id = ?1 AND kind = '{kind}' AND thread IS NULL"""
        for kind in ("prompt", "reply", "injected")
    )
    + " ORDER BY id DESC"
)
TRACKED_PREFIX = "tracked-"
"""Starts the id of each session that holds a group's tracked messages."""
_SAID = "session_id = ?1 AND kind IN ('prompt', 'reply', 'plan') AND thread IS NULL AND searchable"


class ChatMessage(NamedTuple):
    """A stored message. `content` is masked, and `tokens` is an estimate."""

    id: str
    session_id: str
    role: str
    content: str
    tokens: int
    created_at: str | None


class Active(NamedTuple):
    session_id: str
    last_activity: str | None


def active_session(database: Database, hostname: str) -> Active | None:
    sql = "SELECT session_id, last_activity FROM conversation_sessions WHERE hostname = ? AND is_active"
    found = database.row(sql, (hostname,))
    return Active(*found) if found else None


def host_of(database: Database, session_id: str) -> str | None:
    sql = "SELECT hostname FROM conversation_sessions WHERE session_id = ?"
    hostname: str | None = database.value(sql, (session_id,))
    return hostname


def newest_within(database: Database, session_id: str, budget: int) -> tuple[list[ChatMessage], bool]:
    """Return the last messages that fit, oldest first, and whether they are all of the session's."""
    taken: list[ChatMessage] = []
    with closing(database.connection.execute(_NEWEST_FIRST, (session_id,))) as rows:
        for _, uid, role, content, rest, tokens, created_at in rows:
            if role == "system":  # stored like tool text: partly compressed, and only roughly counted
                content = join_text(content, rest)
                tokens = estimate_tokens(content)
            budget -= tokens
            if budget < 0:
                return taken[::-1], False
            taken.append(ChatMessage(uid, session_id, role, content, tokens, created_at))
    return taken[::-1], True


def prompts_between(
    database: Database, start: str, stop: str, hostname: str | None, limit: int
) -> list[ChatMessage]:
    """Return the prompts of a period, newest first, from one host or from anywhere."""
    rows = database.rows(
        """SELECT m.uid, m.session_id, m.role, m.content, m.tokens, m.created_at
        FROM conversation_sessions s CROSS JOIN messages m ON m.session_id = s.session_id
        WHERE s.created_at < ?2 AND s.last_activity >= ?1 AND (?3 IS NULL OR s.hostname = ?3)
          AND m.kind = 'prompt' AND m.thread IS NULL AND m.searchable
          AND m.created_at >= ?1 AND m.created_at < ?2
        ORDER BY m.created_at DESC LIMIT ?4""",
        (start, stop, hostname, limit),
    )
    return [ChatMessage(*row) for row in rows]


class LastWord(NamedTuple):
    """When a session's dialogue last moved."""

    timestamp: str
    session_id: str


def last_word(database: Database, at: str, *, tracked: bool) -> LastWord | None:
    """Return the session that spoke last up to `at`, among the tracked ones or among those from logs."""
    sessions = database.rows(
        """SELECT session_id, min(last_activity, ?1) FROM conversation_sessions
        WHERE created_at <= ?1 AND iif(?2, tool = ?3 AND session_id GLOB ?4, tool != ?3) ORDER BY 2 DESC""",
        (at, tracked, JOURNAL_TOOL, f"{TRACKED_PREFIX}*"),
    )
    latest = None
    for session_id, last_activity in sessions:
        if latest and latest.timestamp >= last_activity:
            break
        sql = f"SELECT max(created_at) FROM messages WHERE {_SAID} AND created_at <= ?2"
        said_at = database.value(sql, (session_id, at))
        if said_at and (latest is None or said_at > latest.timestamp):
            latest = LastWord(said_at, session_id)
    return latest


def last_messages(database: Database, agent: str, session_id: str, at: str, count: int) -> list[Message]:
    """Return a session's last dialogue up to `at`, oldest first."""
    sql = (
        f"SELECT id FROM messages WHERE {_SAID} AND coalesce(created_at, '') <= ?2 ORDER BY id DESC LIMIT ?3"
    )
    rows = [row for (row,) in database.rows(sql, (session_id, at, count))]
    messages = read_messages(database, agent, rows)
    return [messages[row] for row in reversed(rows)]


def sessions_by_activity(database: Database, *, logged: bool, tracked: bool) -> list[LastWord]:
    """Return the sessions of these kinds, last active first."""
    sql = """SELECT coalesce(last_activity, ''), session_id FROM conversation_sessions
    WHERE iif(tool = ?1, ?2 AND session_id GLOB ?3, ?4) ORDER BY 1 DESC, id DESC"""
    rows = database.rows(sql, (JOURNAL_TOOL, tracked, f"{TRACKED_PREFIX}*", logged))
    return [LastWord(*row) for row in rows]


def names_no_project(database: Database, session_id: str, log: str) -> bool:
    """Tell whether a session has no working directory, and comes from this log file or folder."""
    sql = """SELECT 1 FROM conversation_sessions s JOIN messages m USING (session_id)
    JOIN logs l ON l.id = m.log
    WHERE s.session_id = ?1 AND s.cwd IS NULL
      AND (l.path = ?2 OR substr(l.path, 1, length(?2) + 1) IN (?2 || '/', ?2 || '\\')) LIMIT 1"""
    return bool(database.value(sql, (session_id, log)))
