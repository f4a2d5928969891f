"""Brings a database of an earlier format up to date, or adopts an assistant's from before Tellback.

A backup comes first. All steps then run in one transaction with the new version number, so a kill leaves
either format whole. A step may write files too, if a second run of it finds them and does no harm.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import apsw

from tellback.core.errors import AgentUnavailable
from tellback.privacy.tombstones import TombstoneFilter
from tellback.store import history, schema
from tellback.store.database import Database, UncheckedDatabase, add_schema, check_format, explained
from tellback.store.derived import DERIVED, DerivedTable
from tellback.store.rescue import rescue_messages

BACKUP_SUFFIX = ".before-tellback.backup"
_COLUMNS = {
    "conversation_sessions": ("id", "hostname", "session_id", "created_at", "last_activity", "is_active"),
    "messages": ("id", "session_id", "role", "content", "created_at"),
}


class Upgrade(NamedTuple):
    """What a step works on."""

    database: Database
    conversations: Path
    tombstones: TombstoneFilter


def _to_format_2(upgrade: Upgrade) -> None:
    """Add tombstones, and write the messages that only the database had into a journal."""
    database = upgrade.database
    database.run(schema.TABLES["tombstones"].sql)
    database.run(schema.EPISODES_INDEX)
    database.run("DROP INDEX IF EXISTS backlog_by_time")
    rescue_messages(database, upgrade.conversations, upgrade.tombstones)


STEPS: dict[int, Callable[[Upgrade], None]] = {1: _to_format_2}
"""Each takes a database from the format of its key to the next one."""


def migrate(path: Path, conversations: Path, tombstones: TombstoneFilter) -> None:
    with closing(UncheckedDatabase(path)) as database, database.writing():
        start = check_format(database)  # under the lock, since another process may have been quicker
        if start < schema.FORMAT:
            database.back_up(path.with_name(f"{path.name}.format-{start}.backup"))
        for number in range(start, schema.FORMAT):
            STEPS[number](Upgrade(database, conversations, tombstones))
        for name, sql in schema.VIEWS.items():
            database.run(f"DROP VIEW IF EXISTS {name}; {sql}")
        differing = database.differing_tables()
        for table in DERIVED:
            if table.name in differing:
                _derive_again(database, table)
        database.run(f"PRAGMA user_version = {schema.FORMAT}")
        database.require_tables()


def _derive_again(database: Database, table: DerivedTable) -> None:
    database.run("; ".join([f"DROP TABLE IF EXISTS {table.name}", table.sql, *table.indexes]))
    folders = {session.session_id: session.cwd for session in history.sessions(database)}
    for row, message in history.messages(database):
        derived = table.derive(message, folders.get(message.session_id))
        database.run_many(table.insert, ((row, *values) for values in derived))
    database.mark_changed("messages")


class Legacy(NamedTuple):
    """The rows of a database from before Tellback, by id, with the columns of `_COLUMNS`."""

    sessions: list[Any]
    messages: list[Any]
    says_local_time: bool
    """The tables' own defaults ask for local time."""


def backup_of(path: Path) -> Path:
    return path.with_name(path.name + BACKUP_SUFFIX)


def identify(path: Path) -> Literal["tellback", "legacy", "other"]:
    """Tell what kind of database a file is, without writing even to fold in or make a WAL."""
    if not path.is_file():
        return "other"
    if Path(f"{path}-journal").exists() and backup_of(path).exists():
        uri, access = path.as_uri(), apsw.SQLITE_OPEN_READWRITE  # a killed adoption must be rolled back
    else:
        uri = path.as_uri() + ("" if Path(f"{path}-wal").exists() else "?immutable=1")
        access = apsw.SQLITE_OPEN_READONLY
    with explained(path), closing(apsw.Connection(uri, flags=access | apsw.SQLITE_OPEN_URI)) as connection:
        connection.set_busy_timeout(30_000)
        try:
            if connection.pragma("application_id") == schema.APPLICATION_ID:
                return "tellback"
            return "legacy" if _is_legacy(connection) else "other"
        except (apsw.NotADBError, apsw.CorruptError, apsw.SQLError):
            return "other"


def _is_legacy(connection: apsw.Connection) -> bool:
    sql = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    if connection.pragma("application_id") or {row[0] for row in connection.execute(sql)} != set(_COLUMNS):
        return False
    sql = "SELECT lower(name) FROM pragma_table_info(?)"
    return all(
        {row[0] for row in connection.execute(sql, (table,))} >= set(columns)
        for table, columns in _COLUMNS.items()
    )


@contextmanager
def adopting(path: Path, agent_uuid: str) -> Iterator[tuple[Database, Legacy]]:
    """Back it up, and yield it with Tellback's empty tables, for the caller to fill.

    All is one transaction, so that a kill leaves the old database or the whole new one.
    """
    with explained(path), closing(UncheckedDatabase(path)) as database:
        # Otherwise free pages would keep the text that masking takes out.
        database.run("PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
        if not _is_legacy(database.connection):
            raise AgentUnavailable(f"{path} was changed by another process; try again.", "busy")
        database.back_up(backup_of(path))
        legacy = _read(database)
        database.run("DROP TABLE messages; DROP TABLE conversation_sessions")
        add_schema(database.connection, agent_uuid)
        yield database, legacy
        database.commit()
        database.run("VACUUM")  # its free pages hold whatever the other program deleted


def _read(database: Database) -> Legacy:
    def rows(table: str) -> list[Any]:
        # As bytes, since the text may not be valid UTF-8.
        names = ", ".join(f"CAST({name} AS BLOB)" for name in _COLUMNS[table])
        return [
            tuple(None if value is None else value.decode(encoding, "replace") for value in row)
            for row in database.stream(f"SELECT {names} FROM {table} ORDER BY id")
        ]

    encoding = database.value("PRAGMA encoding")
    says_local_time = database.value("SELECT 1 FROM sqlite_schema WHERE sql LIKE '%localtime%'")
    return Legacy(rows("conversation_sessions"), rows("messages"), bool(says_local_time))
