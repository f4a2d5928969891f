"""How far each log has been read. A log that is rewritten gets a new row, and the old one stays."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec import Struct, structs

from tellback.core.records import JOURNAL_TOOL
from tellback.store.database import Database, damaged

if TYPE_CHECKING:
    from tellback.archive.copies import Header


class LogRow(Struct, kw_only=True):
    id: int | None = None
    path: str
    part: str = ""
    """Names one session of a file that its reader unpacks."""
    tool: str
    copy: str
    """The kept copy's name in `conversations/`."""
    copy_size: int = 0
    is_current: bool = True
    """It is the version that was last seen at `path`, or the journal that is appended to."""
    is_exact: bool = True
    stamp: str = ""
    """The file's size and time when it was last read to its end."""
    first_line: str = ""
    offset: int = 0
    checksum: int = 0
    """CRC-32 of all bytes before `offset`."""
    anchor: int = 0
    anchor_checksum: int = 0
    """CRC-32 of all bytes before `anchor`, from which the last stretch can be checked alone."""
    lines: int = 0
    bad_lines: int = 0
    state: bytes = b"{}"


class Followed(NamedTuple):
    """Enough of a row to tell whether its file has changed."""

    path: str
    part: str
    stamp: str
    is_current: bool
    tool: str
    offset: int
    copy: str
    copy_size: int


_FIELDS = LogRow.__struct_fields__
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM logs"


def _select(database: Database, condition: str, *values: object) -> list[LogRow]:
    rows = database.rows(f"{_SELECT} WHERE {condition} ORDER BY id", values)
    try:
        return [msgspec.convert(dict(zip(_FIELDS, row, strict=True)), LogRow, strict=False) for row in rows]
    except msgspec.ValidationError as error:
        raise damaged(database.path, f"a log has a wrong value: {error}") from None


def all_logs(database: Database) -> list[LogRow]:
    return _select(database, "1")


def current_log(database: Database, path: str, part: str = "") -> LogRow | None:
    found = _select(database, "path = ? AND part = ? AND is_current", path, part)
    return found[-1] if found else None


def log_of_part(database: Database, tool: str, part: str) -> LogRow | None:
    """Return the log of an unpacked session, which may come again in another file, such as a later export."""
    found = _select(database, "first_line = ? AND tool = ? AND is_current", part_marker(part), tool)
    return found[-1] if found else None


def part_marker(part: str) -> str:
    """Return what a part has in `first_line`, so that one index finds both kinds of log again."""
    return f"part:{part}"


def log_of_copy(database: Database, copy: str) -> LogRow | None:
    found = _select(database, "copy = ?", copy)
    return found[0] if found else None


def logs_starting_with(database: Database, first_line: str) -> list[LogRow]:
    return _select(database, "first_line = ?", first_line)


def is_current(database: Database, number: int | None) -> bool:
    return bool(database.value("SELECT is_current FROM logs WHERE id = ?", (number,)))


def followed(database: Database) -> list[Followed]:
    return list(map(Followed._make, database.rows(f"SELECT {', '.join(Followed._fields)} FROM logs")))


def copy_sizes(database: Database, names: Iterable[str]) -> dict[str, int]:
    """Return how much has been read of each of these copies that the database knows."""
    sql = "SELECT copy, copy_size FROM logs WHERE copy IN (SELECT value FROM json_each(?))"
    return dict(database.rows(sql, (json.dumps(list(names)),)))


def save_log(database: Database, log: LogRow) -> None:
    marks = ", ".join("?" * len(_FIELDS))
    database.run(f"INSERT OR REPLACE INTO logs ({', '.join(_FIELDS)}) VALUES ({marks})", structs.astuple(log))
    log.id = log.id or database.connection.last_insert_rowid()


def make_current(database: Database, log: LogRow) -> None:
    database.run("UPDATE logs SET is_current = 0 WHERE path = ? AND part = ?", (log.path, log.part))
    log.is_current = True
    save_log(database, log)


def cwds_of(database: Database, log: LogRow) -> list[str]:
    """Return the working directories of the sessions whose messages came from this log."""
    sql = """SELECT DISTINCT cwd FROM conversation_sessions
    WHERE cwd IS NOT NULL AND session_id IN (SELECT session_id FROM messages WHERE log = ?)"""
    return [cwd for (cwd,) in database.rows(sql, (log.id,))]


def first_cwd(database: Database, copy: str) -> str | None:
    """Return the working directory of the log's first session."""
    cwd: str | None = database.value(
        """SELECT s.cwd FROM messages m JOIN conversation_sessions s USING (session_id)
        WHERE m.log = (SELECT id FROM logs WHERE copy = ?) LIMIT 1""",
        (copy,),
    )
    return cwd


def delete_log(database: Database, log: LogRow) -> None:
    database.run("DELETE FROM logs WHERE id = ?", (log.id,))


def move_messages(database: Database, rows: Iterable[int], log: LogRow) -> None:
    database.run_many("UPDATE messages SET log = ? WHERE id = ?", ((log.id, row) for row in rows))


def messages_of(database: Database, log: LogRow) -> dict[str, int]:
    """Return the id and the row of each message that was first read from this log."""
    return dict(database.rows("SELECT uid, id FROM messages WHERE log = ?", (log.id,)))


def logs_of_session(database: Database, session_id: str) -> list[LogRow]:
    return _select(database, "id IN (SELECT log FROM messages WHERE session_id = ?)", session_id)


def journals(database: Database) -> list[LogRow]:
    """Return the journals, oldest first. One with a path stands in for a lost log."""
    return _select(database, "first_line = ? AND tool = ?", part_marker("journal"), JOURNAL_TOOL)


def has_loose_messages(database: Database) -> bool:
    """Tell whether any message is tied to no log."""
    return database.row("SELECT 1 FROM messages WHERE log IS NULL LIMIT 1") is not None


def row_of(header: "Header", copy: str, size: int = 0) -> LogRow:
    """Return a new row for a kept copy, of which the first `size` bytes count as read."""
    return LogRow(
        path=header.path,
        part=header.part,
        tool=header.tool,
        copy=copy,
        copy_size=size,
        is_current=not header.closed,
        is_exact=header.exact,
        first_line=part_marker(header.part) if header.part else "",
    )
