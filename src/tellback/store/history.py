"""Reads an agent's rows back as journal entries. The database may be anyone's, so every value is checked."""

import json
from collections.abc import Collection, Iterator
from typing import Any, TypeVar

import msgspec

from tellback.core.records import TitleRank
from tellback.core.times import parse_timestamp
from tellback.readers.journal import JournalMessage, JournalSession, JournalTitle, JournalUsage
from tellback.store.database import Database, damaged
from tellback.store.reading import join_text

T = TypeVar("T")

# Each field of an entry, and its value in SQL where that has another name.
_MESSAGE = {
    "id": "uid",
    "message_kind": "kind",
    "timestamp": "created_at",
    "text": "CAST(content AS TEXT)",
    **{name: name for name in ("session_id", "role", "uuid", "thread", "tool_name", "tool_action")},
    **{name: name for name in ("call_id", "is_error", "cwd", "details", "searchable", "line")},
}
_SESSION = {
    "session_tool": "tool",
    **{name: name for name in ("session_id", "cwd", "branch", "continues", "hostname")},
    **{name: f"iif(hostname IS NULL, NULL, {name})" for name in ("created_at", "last_activity")},
}
_USAGE = {
    "id": "printf('%016x', key)",
    "timestamp": "created_at",
    "model_variant": "variant",
    "message_id": "iif(is_own_message, (SELECT uid FROM messages WHERE id = message), NULL)",
    **{name: name for name in ("session_id", "model", "input", "output")},
    **{name: name for name in ("cache_read", "cache_write_5m", "cache_write_1h")},
}
_TIMES = ("timestamp", "created_at", "last_activity")


def messages(database: Database, rows: Collection[int] | None = None) -> Iterator[tuple[int, JournalMessage]]:
    """Yield these messages or all, in order, each after its row."""
    chosen = "" if rows is None else "WHERE id IN (SELECT value FROM json_each(?))"
    sql = f"SELECT id, CAST(rest AS BLOB), {', '.join(_MESSAGE.values())} FROM messages {chosen} ORDER BY id"
    for row, rest, *values in database.stream(sql, () if rows is None else (json.dumps(list(rows)),)):
        message = _checked(database, _MESSAGE, values, JournalMessage)
        message.text = join_text(message.text, rest)
        yield row, message


def sessions(database: Database) -> list[JournalSession]:
    rows = database.rows(f"SELECT {', '.join(_SESSION.values())} FROM conversation_sessions ORDER BY id")
    return [_checked(database, _SESSION, row, JournalSession) for row in rows]


def titles(database: Database) -> dict[str, JournalTitle]:
    """Return each session's title."""
    sql = f"""SELECT session_id, title, min(max(title_rank, {min(TitleRank):d}), {max(TitleRank):d})
    FROM conversation_sessions WHERE title != ''"""
    fields = ("session_id", "text", "rank")
    return {row[0]: _checked(database, fields, row, JournalTitle) for row in database.rows(sql)}


def active_sessions(database: Database) -> set[str]:
    return {name for (name,) in database.rows("SELECT session_id FROM conversation_sessions WHERE is_active")}


def responses(database: Database) -> Iterator[tuple[int | None, JournalUsage]]:
    """Yield all usage, each after the row of the message on which it is counted."""
    for row, *values in database.stream(f"SELECT message, {', '.join(_USAGE.values())} FROM responses"):
        yield row, _checked(database, _USAGE, values, JournalUsage)


def aliases(database: Database) -> dict[str, list[str]]:
    """Return the other ids of each message that has some."""
    found: dict[str, list[str]] = {}
    for alias, uid in database.rows("SELECT CAST(alias AS TEXT), CAST(uid AS TEXT) FROM aliases"):
        found.setdefault(uid, []).append(alias)
    return found


def origins(database: Database, except_logs: Collection[int] = ()) -> list[tuple[int, str, int | None]]:
    """Return the row, id and log of every message, but those of some logs."""
    # Through the index of logs, so that the usual answer, none, is found without reading any message.
    sql = """SELECT id, uid, log FROM messages WHERE id IN (
        SELECT id FROM messages WHERE log IS NULL OR log NOT IN (SELECT value FROM json_each(?)))"""
    return database.rows(sql, (json.dumps(list(except_logs)),))


def origins_in(database: Database, log: int | None) -> list[tuple[int, str, int | None]]:
    """Return the same for the messages of one log."""
    return database.rows("SELECT id, uid, log FROM messages WHERE log = ?", (log,))


def with_rest_of_sessions(database: Database, rows: Collection[int]) -> list[int]:
    """Return these rows, and those of their sessions that came from a journal."""
    sql = """WITH given AS (SELECT value FROM json_each(?))
    SELECT id FROM messages WHERE session_id IN (SELECT session_id FROM messages WHERE id IN given)
    AND (id IN given OR log IS NULL OR log IN (SELECT id FROM logs WHERE path = ''))"""
    return [row for (row,) in database.rows(sql, (json.dumps(list(rows)),))]


def rows_of(database: Database, uids: Collection[str]) -> list[int]:
    sql = "SELECT id FROM messages WHERE uid IN (SELECT value FROM json_each(?))"
    return [row for (row,) in database.rows(sql, (json.dumps(list(uids)),))]


def uids_of_session(database: Database, session_id: str) -> set[str]:
    """Return the ids of a session's messages, with their aliases."""
    rows = database.rows(
        """WITH own AS (SELECT uid FROM messages WHERE session_id = ?)
        SELECT uid FROM own UNION SELECT alias FROM aliases WHERE uid IN own""",
        (session_id,),
    )
    return {uid for (uid,) in rows}


def check_values(database: Database) -> None:
    """Raise if any row has a value of the wrong type, which SQLite itself lets pass."""
    for rows in (sessions(database), titles(database), messages(database), responses(database)):
        for _ in rows:
            pass


def _checked(database: Database, names: Collection[str], values: Any, shape: type[T]) -> T:
    fields = dict(zip(names, values, strict=True))
    fields.update((name, parse_timestamp(fields[name])) for name in _TIMES if name in fields)
    try:
        return msgspec.convert(fields, shape, strict=False)
    except msgspec.ValidationError as error:
        raise damaged(database.path, f"a row has a wrong value: {error}") from None
