"""Reads agents, sessions and messages from the team index."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from psycopg import Connection

from tellback.core.errors import InvalidInput, NotFound
from tellback.core.records import UNIQUE_ID_LENGTH
from tellback.core.results import Agent, Message, Page, Session, Transcript
from tellback.core.times import parse_timestamp
from tellback.features import sessions
from tellback.integrations.team.candidates import Key
from tellback.store.reading import Place
from tellback.store.responses import Tokens
from tellback.usage.messages import add_usage
from tellback.usage.prices import PriceTable

_SESSIONS = """
SELECT session_id, a.id, tool, title, cwd, branch, created_at, last_activity, s.messages, continues,
       owner, host
FROM sessions s JOIN agents a USING (agent)
"""
_SESSION_FIELDS = (
    *("session_id", "agent", "tool", "title", "cwd", "branch", "created_at", "last_activity", "messages"),
    *("continues", "owner", "host"),
)
_MESSAGE_FIELDS = (
    *("id", "uuid", "agent", "session_id", "timestamp", "role", "kind", "content", "thread", "tool_use"),
    *("tool_action", "call_id", "is_error", "jsonl_line"),
)
_AGENT_FIELDS = (
    *("id", "owner", "host", "sessions", "total_conversations", "first_conversation", "last_conversation"),
)
_TIMES = frozenset({"timestamp", "created_at", "last_activity", "first_conversation", "last_conversation"})
_MESSAGES = """
SELECT k.a::text, m.*, ARRAY(
    SELECT json_build_array(model, variant, input, output, cache_read, cache_write_5m, cache_write_1h)
    FROM responses WHERE agent = k.a AND session_id = m.session_id AND uid = k.u
)
FROM unnest(%s::uuid[], %s::text[]) k (a, u), LATERAL (
    SELECT uid, uuid, (SELECT id FROM agents WHERE agent = k.a), session_id, created_at, role, kind, content,
           nullif(thread, ''), tool_name, tool_action, call_id, is_error, line
    FROM messages WHERE agent = k.a AND uid = k.u OFFSET 0
) m
"""
_BY_PREFIX = """(
    SELECT {id}, agent::text, session_id, {uid} FROM {table}
    WHERE (%(agent)s::uuid IS NULL OR agent = %(agent)s) AND {id} BETWEEN %(low)s AND %(high)s
    ORDER BY 1, 2 LIMIT 5
)"""


def storable(text: str) -> str:
    return text.replace("\0", " ").encode(errors="replace").decode()


def agent_key(connection: Connection[Any], name: str | None) -> str | None:
    """By `name@owner`, or by the name alone if one member has it."""
    if name is None:
        return None
    sql = "SELECT agent::text, id FROM agents WHERE lower(%s) IN (lower(id), lower(name)) ORDER BY id"
    found = connection.execute(sql, (storable(name),)).fetchall()
    if not found:
        raise NotFound(f"The team has no agent {name!r}; `tellback team status` lists them.")
    if len(found) > 1:
        raise InvalidInput(f"Several members have an agent {name!r}; name one, such as {found[0][1]}.")
    return str(found[0][0])


def list_agents(connection: Connection[Any]) -> list[Agent]:
    """Without their usage."""
    rows = connection.execute(
        "SELECT id, owner, host, sessions, messages, first_at, last_at FROM agents ORDER BY id"
    )
    return [Agent(path="", db_path="", portable=False, **_named(_AGENT_FIELDS, row)) for row in rows]


def read_session(connection: Connection[Any], agent: str, session_id: str) -> Session:
    sql = f"{_SESSIONS} WHERE agent = %s AND session_id = %s"
    row = connection.execute(sql, (agent, session_id)).fetchone()
    if row is None:
        raise NotFound(f"The team has no session {session_id!r}.")
    return _session(row)


def list_sessions(
    connection: Connection[Any], agent: str | None, tool: str | None, limit: int, offset: int
) -> Page[Session]:
    sessions.check_page(offset, limit)
    where = (
        "WHERE (%(agent)s::uuid IS NULL OR agent = %(agent)s) AND (%(tool)s::text IS NULL OR tool = %(tool)s)"
    )
    values = {"agent": agent, "tool": tool, "limit": limit, "offset": offset}
    order = "ORDER BY last_activity DESC NULLS LAST, session_id LIMIT %(limit)s OFFSET %(offset)s"
    items = [_session(row) for row in connection.execute(f"{_SESSIONS} {where} {order}", values)]
    (total,) = connection.execute(f"SELECT count(*) FROM sessions {where}", values).fetchall()[0]
    return Page(items=items, total=total, offset=offset, limit=limit)


def _session(row: Sequence[Any]) -> Session:
    return Session(**_named(_SESSION_FIELDS, row))


def _named(fields: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    """Another member wrote the row, so a time in it may be any text."""
    pairs = zip(fields, row, strict=True)
    return {field: parse_timestamp(value) if field in _TIMES else value for field, value in pairs}


def read_messages(connection: Connection[Any], keys: Sequence[Key], prices: PriceTable) -> dict[Key, Message]:
    messages = {}
    for agent, *values, usage in connection.execute(
        _MESSAGES, ([key[0] for key in keys], [key[1] for key in keys])
    ):
        message = messages[agent, values[0]] = Message(**_named(_MESSAGE_FIELDS, values))
        for tokens in usage:
            add_usage(message, Tokens(*tokens), prices)
    return messages


def counterpart(connection: Connection[Any], key: Key) -> Key | None:
    """Of a prompt, the last reply of its turn. Of anything else, the prompt that opened its turn."""
    sql = "SELECT session_id, thread, number, kind FROM messages WHERE agent = %s AND uid = %s"
    if not (found := connection.execute(sql, key).fetchone()):
        return None
    session_id, thread, number, kind = found
    rows = connection.execute(
        """SELECT uid, kind, number FROM messages
        WHERE agent = %s AND session_id = %s AND thread = %s AND position IS NOT NULL ORDER BY number""",
        (key[0], session_id, thread),
    ).fetchall()
    if kind == "prompt":
        turn = takewhile(lambda row: row[1] != "prompt", (row for row in rows if row[2] > number))
        others = [uid for uid, other, _ in turn if other == "reply"]
    else:
        others = [uid for uid, other, place in rows if other == "prompt" and place < number]
    return (key[0], others[-1]) if others else None


def resolve(
    connection: Connection[Any], agent: str | None, wanted: str, *, session: bool = False
) -> tuple[str, str, str | None]:
    """The agent, the session, and the message if an id, or the start of one, names a message."""
    wanted = storable(wanted).strip()
    sql = _BY_PREFIX.format(id="session_id", uid="NULL", table="sessions")
    if not session:
        sql += "UNION ALL" + _BY_PREFIX.format(id="uid", uid="uid", table="messages")
    rows = connection.execute(sql, {"agent": agent, "low": wanted, "high": wanted + "\U0010ffff"}).fetchall()
    chosen = sessions.choose([row[0] for row in rows], wanted, "session" if session else "message or session")
    holders = [(key, session_id, uid) for id, key, session_id, uid in rows if id == chosen]
    # A long id in two agents is one session in both. A short one, such as "1", may be anybody's.
    if len(holders) > 1 and len(chosen) < UNIQUE_ID_LENGTH:
        raise InvalidInput(f"Several agents have a session {chosen!r}; name the agent too.")
    return holders[0]


def transcript(
    connection: Connection[Any],
    target: tuple[str, str, str | None],
    prices: PriceTable,
    around: int,
    offset: int,
    limit: int | None,
) -> Transcript:
    agent, session_id, focus = target
    outline = connection.execute(
        """SELECT uid, kind, nullif(thread, ''), coalesce(created_at, '') FROM messages
        WHERE agent = %s AND session_id = %s ORDER BY number""",
        (agent, session_id),
    ).fetchall()
    places = [Place(row, kind, thread) for row, (_, kind, thread, _) in enumerate(outline)]
    places = sessions.in_reading_order(places, lambda rows: {row: outline[row][3] for row in rows})
    centre = next((row for row, found in enumerate(outline) if found[0] == focus), None)
    offset, rows = sessions.choose_rows(places, centre, around, offset, limit)
    keys = [(agent, outline[row][0]) for row in rows]
    messages = read_messages(connection, keys, prices)
    session = read_session(connection, agent, session_id)
    return Transcript(session=session, messages=[messages[key] for key in keys], offset=offset, focus=focus)
