"""Reads messages and sessions back. Dialogue is stored whole, and tool text beyond 2 KB compressed."""

import json
import threading
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import zstandard

from tellback.core.records import DIALOGUE_KINDS, KINDS, Kind
from tellback.core.results import Message, Session
from tellback.privacy.masking import MASKER_VERSION, mask
from tellback.store.database import Database

_MESSAGES = """
SELECT m.id, m.uid, m.uuid, m.session_id, m.created_at, m.role, m.kind, m.content, m.rest, m.thread,
       m.tool_name, m.tool_action, m.call_id, m.is_error, nullif(l.path, ''), m.line
FROM messages m LEFT JOIN logs l ON l.id = m.log
WHERE m.id IN (SELECT value FROM json_each(?))
"""
_OPENING = """
SELECT kind, content FROM messages WHERE id IN (
    SELECT id FROM messages
    WHERE session_id = ? AND kind IN (SELECT value FROM json_each(?)) AND thread IS NULL
    ORDER BY id LIMIT 20
) AND searchable ORDER BY id
"""
_SESSIONS = """
SELECT session_id, tool, title, first_prompt, cwd, branch, created_at, last_activity, message_count, continues
FROM conversation_sessions
"""
_LISTED = "message_count AND (?1 IS NULL OR tool = ?1)"
_TITLE_LENGTH = 80
_AFTER_ANY_TEXT = "\U0010ffff"
PLAIN_CHARACTERS = 2048
_LARGEST_TEXT = 1 << 28
_local = threading.local()


class Place(NamedTuple):
    """Enough of a message to put it in order."""

    row: int
    kind: str
    thread: str | None


class SearchState(NamedTuple):
    messages_revision: str
    vectors_revision: str
    model: str | None
    waiting: int
    is_folded: bool
    """Whether its keyword indexes have each letter in one spelling."""


class Summary(NamedTuple):
    sessions: int
    messages: int
    first: str | None
    last: str | None


def read_messages(
    database: Database, agent: str, rows: Sequence[int], *, whole: bool = True
) -> dict[int, Message]:
    """Return messages by their rows, without usage."""
    messages = {
        found[0]: _message(agent, found, whole) for found in database.stream(_MESSAGES, (json.dumps(rows),))
    }
    for message in messages.values() if has_older_masker(database) else ():  # until it is masked anew
        message.content = mask(message.content)[0]
    return messages


def _message(agent: str, row: Any, whole: bool) -> Message:
    _, uid, uuid, session_id, timestamp, role, kind, content, rest, thread, *more = row
    tool_name, tool_action, call_id, is_error, path, line = more
    if not isinstance(content, str):  # here, while it can still be put down to the file
        raise TypeError(f"The message {uid!r} has no text.")
    return Message(
        id=uid,
        uuid=uuid,
        agent=agent,
        session_id=session_id,
        timestamp=timestamp,
        role=role,
        kind=kind,
        content=join_text(content, rest) if whole else content,
        thread=thread,
        tool_use=tool_name,
        tool_action=tool_action,
        call_id=call_id,
        is_error=bool(is_error),
        jsonl_file=path,
        jsonl_line=line,
    )


def messages_with_prefix(database: Database, prefix: str) -> list[tuple[str, int, str]]:
    """Return the id, row and session of a few messages whose id starts so."""
    sql = "SELECT uid, id, session_id FROM messages WHERE uid BETWEEN ? AND ? LIMIT 5"
    return database.rows(sql, (prefix, prefix + _AFTER_ANY_TEXT))


def sessions_with_prefix(database: Database, prefix: str) -> list[str]:
    sql = "SELECT session_id FROM conversation_sessions WHERE session_id BETWEEN ? AND ? ORDER BY 1 LIMIT 5"
    return [session_id for (session_id,) in database.rows(sql, (prefix, prefix + _AFTER_ANY_TEXT))]


def outline(database: Database, session_id: str) -> list[Place]:
    sql = "SELECT id, kind, thread FROM messages WHERE session_id = ? ORDER BY id"
    return [Place(*row) for row in database.rows(sql, (session_id,))]


def message_times(database: Database, rows: Sequence[int]) -> dict[int, str]:
    sql = "SELECT id, coalesce(created_at, '') FROM messages WHERE id IN (SELECT value FROM json_each(?))"
    return dict(database.rows(sql, (json.dumps(rows),)))


def read_session(database: Database, agent: str, session_id: str) -> Session | None:
    found = database.row(f"{_SESSIONS} WHERE session_id = ?", (session_id,))
    return _session(database, agent, found, has_older_masker(database)) if found else None


def recent_sessions(database: Database, agent: str, limit: int, tool: str | None = None) -> list[Session]:
    sql = f"{_SESSIONS} WHERE {_LISTED} ORDER BY last_activity DESC, session_id DESC LIMIT ?2"
    needs_masking = has_older_masker(database)
    return [_session(database, agent, row, needs_masking) for row in database.rows(sql, (tool, limit))]


def count_sessions(database: Database, tool: str | None) -> int:
    return int(database.value(f"SELECT count(*) FROM conversation_sessions WHERE {_LISTED}", (tool,)))


def _title_from_dialogue(database: Database, session_id: str, first_prompt: int | None, masked: bool) -> str:
    """Return the start of the first prompt or plan of substance, or else of the next best thing said."""
    from tellback.core.prompts import ENOUGH_SUBSTANCE, gist, request_in, substance

    # "Fix CI" is a title for want of a better one. A reply stands in where every prompt is a chore.
    for kinds, least in (
        (["prompt", "plan"], ENOUGH_SUBSTANCE),
        (["prompt"], 2),
        (["reply"], ENOUGH_SUBSTANCE),
    ):
        with closing(database.connection.execute(_OPENING, (session_id, json.dumps(kinds)))) as rows:
            for kind, text in rows:
                if substance(text, least) >= least:
                    words = request_in(kind, text if masked else mask(text)[0])
                    return gist(words.partition("\n")[0] if kind == "plan" else words, _TITLE_LENGTH)
    text = database.value("SELECT content FROM messages WHERE id = ?", (first_prompt,)) or ""
    return gist(request_in("prompt", text if masked else mask(text)[0]), _TITLE_LENGTH)


def _session(database: Database, agent: str, row: Any, needs_masking: bool) -> Session:
    session_id, tool, title, first_prompt, cwd, branch, created_at, last_activity, messages, continues = row
    if not title:
        title = _title_from_dialogue(database, session_id, first_prompt, not needs_masking) or None
    elif needs_masking:
        title = mask(title)[0]
    return Session(
        session_id=session_id,
        agent=agent,
        tool=tool,
        title=title,
        cwd=cwd,
        branch=branch,
        created_at=created_at,
        last_activity=last_activity,
        messages=messages,
        continues=continues,
    )


def has_older_masker(database: Database) -> bool:
    """Tell whether the database may hold secrets that this release would mask."""
    stored = database.meta("masker") or "1"  # an adopted chat, or one of format 1, may have noted none
    return not (stored.isdecimal() and int(stored) >= MASKER_VERSION) and last_row(database) > 0


def has_any(database: Database, uids: Sequence[str]) -> bool:
    sql = "SELECT 1 FROM messages WHERE uid IN (SELECT value FROM json_each(?)) LIMIT 1"
    return database.row(sql, (json.dumps(uids),)) is not None


def session_ids(database: Database) -> list[str]:
    return [session_id for (session_id,) in database.rows("SELECT session_id FROM conversation_sessions")]


def newest_rows(
    database: Database,
    sessions: Sequence[str] | None,
    role: str | None,
    kinds: Sequence[str],
    start: str | None,
    stop: str | None,
) -> list[tuple[str, int]]:
    """Return the time and row of each searchable message that fits, newest first."""
    among = "true" if sessions is None else "session_id IN (SELECT value FROM json_each(?1))"
    sql = f"""SELECT coalesce(created_at, ''), id FROM messages
    WHERE {among} AND searchable AND (?2 IS NULL OR role = ?2)
      AND (?3 = '[]' OR kind IN (SELECT value FROM json_each(?3)))
      AND (?4 IS NULL OR created_at >= ?4) AND (?5 IS NULL OR created_at < ?5)
    ORDER BY 1 DESC, 2 DESC"""
    return database.rows(sql, (json.dumps(sessions), role, json.dumps(kinds), start, stop))


def summarise(database: Database) -> Summary:
    sql = """SELECT count(*), coalesce(sum(message_count), 0), min(created_at), max(last_activity)
    FROM conversation_sessions WHERE message_count"""
    return Summary(*database.row(sql))


def count_kinds(database: Database) -> dict[str, int]:
    return dict(database.rows("SELECT kind, count(*) FROM messages GROUP BY kind"))


def count_rows(database: Database, table: str) -> int:
    return int(database.value(f"SELECT count(*) FROM {table}"))


def session_count(database: Database) -> int:
    """Return the highest number that a session has."""
    return database.value("SELECT max(id) FROM conversation_sessions") or 0


def turn_around(database: Database, row: int) -> list[tuple[int, str, str]]:
    """Return the row, kind and role of a message and of those around it, from prompt to prompt."""
    found = database.row("SELECT session_id, thread FROM messages WHERE id = ?", (row,))
    prompts = "FROM messages WHERE session_id = ?1 AND kind = 'prompt' AND thread IS ?2"
    sql = f"""SELECT id, kind, role FROM messages
    WHERE session_id = ?1 AND kind IN (SELECT value FROM json_each(?4)) AND thread IS ?2
      AND id >= coalesce((SELECT max(id) {prompts} AND id <= ?3), 0)
      AND id < coalesce((SELECT min(id) {prompts} AND id > ?3), 1 << 62) ORDER BY id"""
    return database.rows(sql, (*found, row, json.dumps(KINDS))) if found else []


def rewound_rows(database: Database) -> list[int]:
    """Return the messages from a prompt up to a later one that was put in its place.

    Another log of the session, such as a subagent's, may be read between the two and tell of earlier turns.
    """
    sql = """SELECT DISTINCT m.id FROM (
        SELECT session_id, min(message) AS first, max(message) AS last
        FROM forks CROSS JOIN messages ON id = message
        WHERE point IN (SELECT point FROM forks GROUP BY point HAVING count(*) > 1) GROUP BY session_id, point
    ) f CROSS JOIN messages prompt ON prompt.id = f.first
    CROSS JOIN messages m ON m.session_id = f.session_id AND m.id >= f.first AND m.id < f.last
    WHERE m.log IS prompt.log OR coalesce(m.created_at >= prompt.created_at, 1)"""
    return [row for (row,) in database.rows(sql)]


def rows_with_error(database: Database, signature: str) -> list[int]:
    return [row for (row,) in database.rows("SELECT message FROM errors WHERE signature = ?", (signature,))]


def last_row(database: Database) -> int:
    return database.value("SELECT max(id) FROM messages") or 0


def sessions_after(database: Database, row: int) -> list[str]:
    sql = "SELECT DISTINCT session_id FROM messages NOT INDEXED WHERE id > ?"
    return [session_id for (session_id,) in database.rows(sql, (row,))]


def search_state(database: Database) -> SearchState:
    return SearchState._make(
        database.row(
            """SELECT coalesce((SELECT value FROM meta WHERE name = 'messages_revision'), ''),
                      coalesce((SELECT value FROM meta WHERE name = 'vectors_revision'), ''),
                      (SELECT value FROM meta WHERE name = 'embedding_model'),
                      (SELECT count(*) FROM backlog),
                      EXISTS (SELECT 1 FROM meta WHERE name = 'tokenizer' AND value != '1')"""
        )
    )


def split_text(text: str, data: bytes, kind: Kind) -> tuple[str, bytes | None]:
    """Return the columns `content` and `rest` of a text. `data` is the same in UTF-8."""
    if len(text) <= PLAIN_CHARACTERS or kind in DIALOGUE_KINDS:
        return text, None
    if not hasattr(_local, "compressor"):
        _local.compressor = zstandard.ZstdCompressor(level=3)
    content = text[:PLAIN_CHARACTERS]
    return content, _local.compressor.compress(memoryview(data)[len(content.encode()) :])


def join_text(content: str, rest: bytes | None) -> str:
    if rest is None:
        return content
    try:
        if not 0 <= zstandard.frame_content_size(rest) <= _LARGEST_TEXT:
            return content
        return content + zstandard.decompress(rest).decode(errors="replace")
    except zstandard.ZstdError:
        return content + "\n[The rest is damaged; run `tellback index --rebuild`.]"
