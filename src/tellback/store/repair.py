"""The SQL of `doctor`: checks an agent.db, salvages a damaged one, and puts a sound one in its place."""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import apsw

from tellback.core.records import DIALOGUE_KINDS, KINDS, ROLES
from tellback.store import catalog, schema
from tellback.store.database import Database, damaged, explained
from tellback.store.reading import join_text

_MAGIC = b"SQLite format 3\0"
_HEADER_BYTES = 100
# The rest is built from these. A damaged vector looks like any other, so none is taken.
_TABLES = (
    "meta",
    "conversation_sessions",
    "messages",
    "responses",
    "aliases",
    "logs",
    "outbox",
    "tombstones",
)
_FLAGS = (
    ("messages", "is_error"),
    ("messages", "searchable"),
    ("conversation_sessions", "is_active"),
    ("responses", "is_own_message"),
    ("logs", "is_current"),
    ("logs", "is_exact"),
)
_TYPES: dict[str, type] = {"INTEGER": int, "TEXT": str, "BLOB": bytes}
_UNREADABLE = (apsw.Error, UnicodeDecodeError)
_MOST_ROWS_TRIED = 200_000
_SMALLEST_ROW_BYTES = 64
_KINDS = ", ".join(f"'{kind}'" for kind in sorted(DIALOGUE_KINDS))
_SEARCHABLE = "searchable AND content != ''"
_DIALOGUE = f"{_SEARCHABLE} AND kind IN ({_KINDS})"
_TOOL_TEXT = f"{_SEARCHABLE} AND kind NOT IN ({_KINDS})"


class _Header(NamedTuple):
    pages: int
    version: int
    application: int


def may_be_replaced(path: Path) -> bool:
    """Tell whether a repair may replace a file: not another program's, nor a newer format.

    It opens the file, so this process must have no connection to it.
    """
    header = _read_header(path)
    if header is None:
        return True
    return header.version <= schema.FORMAT if header.application == schema.APPLICATION_ID else is_blank(path)


def is_blank(path: Path) -> bool:
    """Tell whether a database has no table at all. This too opens the file."""
    return not path.stat().st_size or _read_header(path) == _Header(pages=1, version=0, application=0)


def _read_header(path: Path) -> _Header | None:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if not header.startswith(_MAGIC) or len(header) < _HEADER_BYTES:
        return None
    return _Header(*struct.unpack(">28xI28xI4xI28x", header))


def salvage(wreck: Path, target: Database, agent_uuid: str | None) -> None:
    """Copy the readable rows of a damaged database into a new one. `wreck` is changed, so give a copy."""
    fresh_uuid = str(target.meta("uuid"))
    with target.writing():
        target.run("DELETE FROM meta WHERE name = 'uuid'")
    copy_readable(wreck, target, _TABLES)
    with target.writing():
        target.run("DELETE FROM meta WHERE name = 'embedding_model'")
        target.set_meta("uuid", agent_uuid or target.meta("uuid") or fresh_uuid)
        _drop_impossible_values(target)
        target.run("UPDATE messages SET log = NULL WHERE log NOT IN (SELECT id FROM logs)")


def copy_readable(wreck: Path, target: Database, tables: Iterable[str]) -> None:
    with suppress(*_UNREADABLE), closing(_open_wreck(wreck)) as source:
        for table in tables:
            with target.writing():
                _copy_table(source, target, table)


def _open_wreck(wreck: Path) -> apsw.Connection:
    with wreck.open("rb+") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            # The pages behind a ruined header may be sound.
            file.seek(0)
            file.write(_MAGIC + struct.pack(">H6B20xI8xI40x", 8192, 1, 1, 0, 64, 32, 32, 4, 1))
    connection = apsw.Connection(str(wreck), flags=apsw.SQLITE_OPEN_READWRITE)
    for option in ("TRUSTED_SCHEMA", "ENABLE_TRIGGER", "ENABLE_VIEW"):
        connection.config(getattr(apsw, f"SQLITE_DBCONFIG_{option}"), 0)
    # With this, SQLite reads on in a file that is cut short or whose schema has errors.
    connection.config(apsw.SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1)
    with suppress(apsw.Error):
        connection.execute("PRAGMA cell_size_check = ON")
    return connection


def _copy_table(source: apsw.Connection, target: Database, table: str) -> None:
    columns = target.rows('SELECT name, type, "notnull" FROM pragma_table_info(?)', (table,))
    try:
        present = {row[1] for row in source.execute(f"PRAGMA table_info({table})")}
    except _UNREADABLE:
        return
    names = ", ".join(f'"{name}"' if name in present else "NULL" for name, _, _ in columns)
    rows = (
        [
            value if isinstance(value, _TYPES[kind]) else _TYPES[kind]() if required else None
            for value, (_, kind, required) in zip(row, columns, strict=True)
        ]
        for row in (_readable_rows(source, table, names) if present else ())
    )
    target.run_many(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)


def _readable_rows(source: apsw.Connection, table: str, names: str) -> Iterator[Any]:
    """Yield rows from both ends up to the damage, then one by one between. A row may come twice."""
    reached = []
    with suppress(*_UNREADABLE):
        yield from source.execute(f"SELECT {names} FROM {table}")
        return
    for order in ("ASC", "DESC"):
        last = None
        with suppress(*_UNREADABLE):
            for row in source.execute(f"SELECT rowid, {names} FROM {table} ORDER BY 1 {order}"):
                last = row[0]
                yield row[1:]
        reached.append(last)
    start = reached[0] or 0
    stop = start + min(_MOST_ROWS_TRIED, os.path.getsize(source.filename) // _SMALLEST_ROW_BYTES)
    for number in range(start, min(reached[1] or stop, stop)):
        with suppress(*_UNREADABLE):
            yield from source.execute(f"SELECT {names} FROM {table} WHERE rowid = ?", (number,))


def _drop_impossible_values(target: Database) -> None:
    """Remove or reset the values that would stop the rebuild, or mislead it."""
    for column, allowed in (("kind", KINDS), ("role", ROLES)):
        marks = ", ".join("?" * len(allowed))
        target.run(f"DELETE FROM messages WHERE {column} NOT IN ({marks})", allowed)
    # Under a garbled id, a message would come a second time beside the one that its kept copy gives.
    target.run("DELETE FROM messages WHERE log IS NOT NULL AND uid NOT GLOB ?", ("[0-9a-f]" * 16,))
    target.run("UPDATE messages SET tool_action = NULL WHERE tool_action NOT IN ('shell', 'edit')")
    target.run("DELETE FROM logs WHERE min(copy_size, offset, anchor, lines) < 0")
    for table, column in _FLAGS:
        target.run(f"UPDATE {table} SET {column} = 0 WHERE {column} NOT IN (0, 1)")


def copy_in(sound: Database, path: Path) -> None:
    """Replace a database's contents under SQLite's locks, since another process may have it open."""
    with explained(path):
        try:
            _back_up(sound, path)
        except (apsw.NotADBError, apsw.CorruptError, apsw.ReadOnlyError, apsw.SQLError):
            _reset(path)
            _back_up(sound, path)


def _back_up(sound: Database, path: Path) -> None:
    with closing(_open(path)) as target:
        target.pragma("schema_version")  # so that it reads the page size
        # With a journal of the WAL kind, that cannot change. An adopted database has its own.
        if (size := target.pragma("page_size")) != sound.value("PRAGMA page_size"):
            sound.run(f"PRAGMA journal_mode = DELETE; PRAGMA page_size = {size:d}; VACUUM")
        with target.backup("main", sound.connection, "main") as backup:
            backup.step()


def _reset(path: Path) -> None:
    with closing(_open(path)) as connection:
        with suppress(*_UNREADABLE):
            connection.execute("SELECT 1 FROM sqlite_schema").fetchall()  # so that it finds the journal
        connection.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 1)
        connection.execute("VACUUM")


def _open(path: Path) -> apsw.Connection:
    connection = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)
    connection.set_busy_timeout(30_000)
    return connection


def check_integrity(database: Database) -> None:
    """Check every page and index, and the inner structure of the keyword indexes."""
    try:
        verdict = database.value("PRAGMA integrity_check(1)")
    except (apsw.SQLError, UnicodeDecodeError) as error:
        verdict = str(error)
    if verdict != "ok":
        raise damaged(database.path, verdict.splitlines()[-1])


def check_quickly(database: Database) -> None:
    if (verdict := database.value("PRAGMA quick_check(1)")) != "ok":
        raise damaged(database.path, verdict)


def keyword_mismatches(database: Database) -> int:
    """Count the messages that their keyword index lacks, and the entries that have no message."""
    return sum(
        database.value(
            f"""SELECT (SELECT count(*) FROM messages
                        WHERE {belongs} AND id NOT IN (SELECT id FROM {index}_docsize))
                     + (SELECT count(*) FROM {index}_docsize WHERE id NOT IN (SELECT id FROM messages))"""
        )
        for index, belongs in (("dialogue_words", _DIALOGUE), ("tool_words", _TOOL_TEXT))
    )


def catalog_mismatches(database: Database) -> int:
    """Count the messages whose text is not what the catalog noted, and entries that have no message."""
    import numpy as np

    entries = np.frombuffer(catalog.read_entries(database), np.dtype(catalog.FIELDS))
    rows = np.flatnonzero(entries["session"])
    noted = dict(zip(rows.tolist(), entries["text"][rows].tolist(), strict=True))
    sql = f"SELECT id, CAST(content AS BLOB), CAST(rest AS BLOB) FROM messages WHERE {_SEARCHABLE}"
    wrong = sum(
        noted.pop(row, None) != zlib.crc32(join_text(content.decode(errors="replace"), rest).encode())
        for row, content, rest in database.stream(sql)
    )
    return wrong + len(noted)


def embedded_dialogue(database: Database) -> Iterator[tuple[int, str]]:
    """Yield the row and text of each message that ought to have vectors by now."""
    return database.stream(
        f"""SELECT id, CAST(content AS TEXT) FROM messages
        WHERE {_DIALOGUE} AND id NOT IN (SELECT message FROM backlog)"""
    )


def messages_by_log(database: Database) -> dict[int | None, int]:
    return dict(database.rows("SELECT log, count(*) FROM messages GROUP BY log"))


def has_logs_of(database: Database, tool: str) -> bool:
    return database.row("SELECT 1 FROM logs WHERE tool = ? LIMIT 1", (tool,)) is not None
