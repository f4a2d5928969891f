"""Reads the sentences in which a person instructed or corrected an agent, but not an import's."""

from typing import NamedTuple

from tellback.store.database import Database

_IS_FOLLOWED = "(SELECT is_current FROM logs WHERE id = m.log)"


class Instruction(NamedTuple):
    sentence: str
    reach: int
    id: str
    session_id: str
    timestamp: str | None


def instructions(database: Database, start: str | None, stop: str | None) -> list[Instruction]:
    """Return the person's own of a period, newest first."""
    sql = f"""SELECT sentence, reach, uid, session_id, created_at
    FROM instructions CROSS JOIN messages m ON m.id = message
    WHERE searchable AND (?1 IS NULL OR created_at >= ?1) AND (?2 IS NULL OR created_at < ?2)
      AND (?3 OR {_IS_FOLLOWED})
    ORDER BY created_at DESC, message DESC"""
    return list(map(Instruction._make, database.rows(sql, (start, stop, not holds_imports(database)))))


def is_imported(database: Database, row: int) -> bool:
    sql = f"SELECT {_IS_FOLLOWED} FROM messages m WHERE id = ?"
    return holds_imports(database) and not database.value(sql, (row,))


def holds_imports(database: Database) -> bool:
    """Tell whether it may hold someone else's words. Then only the logs that this machine follows count."""
    return bool(database.meta("imported_uuid") or database.meta("holds_imports"))


def note_imports(database: Database) -> None:
    database.set_meta("holds_imports", "1")
