"""Reads an agent's history back as records, to be written into another database or a rebuilt one.

The database may be anyone's, so every value is checked on the way.
"""

import json
from collections.abc import Collection, Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from tellback.core.records import Message, Usage, digest
from tellback.core.times import parse_timestamp
from tellback.store.database import Database, damaged
from tellback.store.derived import DERIVED
from tellback.store.text import join_text

T = TypeVar("T")


class Held(Struct, gc=False):
    row: int
    uid: str
    log: int | None
    line: int | None
    searchable: bool
    message: Message


class HeldSession(Struct):
    session_id: str
    tool: str
    title: str | None
    title_rank: int
    cwd: str | None
    branch: str | None
    continues: str | None
    hostname: str | None
    is_active: bool
    created_at: str | None
    last_activity: str | None


class HeldResponse(Struct, gc=False):
    key: int
    message: int | None
    is_own_message: bool
    usage: Usage


_MESSAGE_FIELDS = (
    *("session_id", "role", "kind", "uuid", "thread", "tool_name", "tool_action", "call_id"),
    *("is_error", "cwd", "details"),
)
_USAGE_FIELDS = (
    "session_id",
    "model",
    "variant",
    "input",
    "output",
    "cache_read",
    "cache_write_5m",
    "cache_write_1h",
)


def _checked(database: Database, fields: dict[str, Any], shape: type[T]) -> T:
    try:
        return msgspec.convert(fields, shape, strict=False)
    except msgspec.ValidationError as error:
        raise damaged(database.path, f"a row has a wrong value: {error}") from None


def messages(database: Database, *, except_logs: Collection[int] = ()) -> Iterator[Held]:
    rows = database.stream(
        f"""SELECT id, uid, log, line, searchable, created_at, CAST(content AS TEXT), CAST(rest AS BLOB),
                   {", ".join(_MESSAGE_FIELDS)}
        FROM messages WHERE log IS NULL OR log NOT IN (SELECT value FROM json_each(?)) ORDER BY id""",
        (json.dumps(list(except_logs)),),
    )
    for row in rows:
        message = dict(zip(_MESSAGE_FIELDS, row[8:], strict=True))
        message |= {"key": "", "timestamp": parse_timestamp(row[5]), "text": join_text(row[6] or "", row[7])}
        fields = dict(zip(Held.__struct_fields__, (*row[:5], message), strict=True))
        yield _checked(database, fields, Held)


def sessions(database: Database) -> dict[str, HeldSession]:
    names = HeldSession.__struct_fields__
    rows = database.rows(f"SELECT {', '.join(names)} FROM conversation_sessions ORDER BY id")
    held = (_checked(database, dict(zip(names, row, strict=True)), HeldSession) for row in rows)
    return {session.session_id: session for session in held}


def responses(database: Database) -> Iterator[HeldResponse]:
    sql = f"SELECT key, message, is_own_message, created_at, {', '.join(_USAGE_FIELDS)} FROM responses"
    for row in database.stream(sql):
        usage = dict(zip(_USAGE_FIELDS, row[4:], strict=True)) | {
            "key": "",
            "timestamp": parse_timestamp(row[3]),
        }
        fields = dict(zip(HeldResponse.__struct_fields__, (*row[:3], usage), strict=True))
        yield _checked(database, fields, HeldResponse)


def aliases(database: Database) -> list[tuple[str, str]]:
    return database.rows("SELECT CAST(alias AS TEXT), CAST(uid AS TEXT) FROM aliases")


def uids_of_session(database: Database, session_id: str) -> set[str]:
    """With their aliases."""
    rows = database.rows(
        """WITH own AS (SELECT uid FROM messages WHERE session_id = ?)
        SELECT uid FROM own UNION SELECT alias FROM aliases WHERE uid IN own""",
        (session_id,),
    )
    return {uid for (uid,) in rows}


def uids_of_log(database: Database, log: int | None) -> set[str]:
    return {uid for (uid,) in database.rows("SELECT uid FROM messages WHERE log = ?", (log,))}


def logs_of_session(database: Database, session_id: str) -> set[int]:
    sql = "SELECT DISTINCT log FROM messages WHERE session_id = ? AND log IS NOT NULL"
    return {log for (log,) in database.rows(sql, (session_id,))}


def text_of(database: Database, row: int) -> tuple[str, str] | None:
    """A dialogue message's id and text."""
    found: tuple[str, str] | None = database.row(
        "SELECT uid, CAST(content AS TEXT) FROM messages WHERE id = ?", (row,)
    )
    return found


def find_text(database: Database, uid: str) -> tuple[int, str] | None:
    found: tuple[int, str] | None = database.row("SELECT id, content FROM messages WHERE uid = ?", (uid,))
    return found


def waiting_by_text(database: Database) -> dict[str, list[int]]:
    """The rows that have no vectors yet, under the digests of their texts."""
    waiting: dict[str, list[int]] = {}
    for row, text in database.stream("SELECT m.id, m.content FROM backlog JOIN messages m ON m.id = message"):
        waiting.setdefault(digest(text), []).append(row)
    return waiting


def restore_host(database: Database, session: HeldSession, *, is_active: bool) -> None:
    """What only a chat session has. Its times are its own, not those of its messages."""
    database.run(
        """UPDATE OR IGNORE conversation_sessions
        SET hostname = ?, is_active = max(is_active, ?), created_at = coalesce(?, created_at),
            last_activity = max(coalesce(?, ''), coalesce(last_activity, ''))
        WHERE session_id = ?""",
        (
            session.hostname,
            is_active,
            parse_timestamp(session.created_at),
            parse_timestamp(session.last_activity),
            session.session_id,
        ),
    )


def clear(database: Database) -> None:
    """Empty everything that is built from logs and recorded messages."""
    recorded = ("messages", "conversation_sessions", "responses", "aliases", "waiting_titles")
    for table in (*recorded, *(table.name for table in DERIVED), "catalog", "backlog", "vectors"):
        database.run(f"DELETE FROM {table}")
    for index in ("dialogue_words", "tool_words"):
        database.run(f"INSERT INTO {index} ({index}) VALUES ('delete-all')")
    database.mark_changed("messages")
    database.mark_changed("vectors")


def check_quickly(database: Database) -> None:
    if (verdict := database.value("PRAGMA quick_check(1)")) != "ok":
        raise damaged(database.path, verdict)
