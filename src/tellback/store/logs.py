"""How far each log has been read. A log that is rewritten gets a new row, and the old one stays."""

from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from tellback.store.database import Database, damaged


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
    """It is the version that was last seen at `path`."""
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
    """The same session may come again in another file, such as a later export."""
    found = _select(database, "first_line = ? AND tool = ? AND is_current", part_marker(part), tool)
    return found[-1] if found else None


def part_marker(part: str) -> str:
    """What a part has in `first_line`, so that one index finds both kinds of log again."""
    return f"part:{part}"


def log_of_copy(database: Database, copy: str) -> LogRow | None:
    found = _select(database, "copy = ?", copy)
    return found[0] if found else None


def logs_starting_with(database: Database, first_line: str) -> list[LogRow]:
    return _select(database, "first_line = ?", first_line)


def followed(database: Database) -> list[Followed]:
    return list(map(Followed._make, database.rows(f"SELECT {', '.join(Followed._fields)} FROM logs")))


def copy_sizes(database: Database) -> dict[str, int]:
    return dict(database.rows("SELECT copy, copy_size FROM logs"))


def save_log(database: Database, log: LogRow) -> None:
    marks = ", ".join("?" * len(_FIELDS))
    database.run(f"INSERT OR REPLACE INTO logs ({', '.join(_FIELDS)}) VALUES ({marks})", structs.astuple(log))
    log.id = log.id or database.connection.last_insert_rowid()


def make_current(database: Database, log: LogRow) -> None:
    database.run("UPDATE logs SET is_current = 0 WHERE path = ? AND part = ?", (log.path, log.part))
    log.is_current = True
    save_log(database, log)


def first_cwd(database: Database, copy: str) -> str | None:
    """The working directory of the log's first session."""
    cwd: str | None = database.value(
        """SELECT s.cwd FROM messages m JOIN conversation_sessions s USING (session_id)
        WHERE m.log = (SELECT id FROM logs WHERE copy = ?) LIMIT 1""",
        (copy,),
    )
    return cwd


def delete_log(database: Database, log: LogRow) -> None:
    database.run("DELETE FROM logs WHERE id = ?", (log.id,))


def move_messages(database: Database, old: LogRow, new: LogRow) -> None:
    database.run("UPDATE messages SET log = ? WHERE log = ?", (new.id, old.id))
