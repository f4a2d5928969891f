"""The sessions of hosts, and their dialogue."""

from contextlib import closing
from typing import NamedTuple

from tellback.core.text import estimate_tokens
from tellback.store.database import Database
from tellback.store.text import join_text

# One arm a kind, so that each walks the index backwards and a long session is never sorted.
_NEWEST_FIRST = (
    " UNION ALL ".join(
        f"""SELECT id, uid, role, content, rest, tokens, created_at FROM messages
        WHERE session_id = ?1 AND kind = '{kind}' AND thread IS NULL"""
        for kind in ("prompt", "reply", "injected")
    )
    + " ORDER BY id DESC"
)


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
