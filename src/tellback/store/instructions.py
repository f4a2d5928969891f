"""Reads the sentences in which a person instructed or corrected an agent."""

from typing import NamedTuple

from tellback.store.database import Database


class Instruction(NamedTuple):
    sentence: str
    reach: int
    id: str
    session_id: str
    timestamp: str | None


def instructions(database: Database, start: str | None, stop: str | None) -> list[Instruction]:
    """Return those of a period, newest first.

    An imported agent holds someone else's words, so there only the logs that this machine follows count.
    """
    sql = """SELECT sentence, reach, uid, session_id, created_at
    FROM instructions CROSS JOIN messages m ON m.id = message
    WHERE searchable AND (?1 IS NULL OR created_at >= ?1) AND (?2 IS NULL OR created_at < ?2)
      AND (?3 OR (SELECT is_current FROM logs WHERE id = m.log))
    ORDER BY created_at DESC, message DESC"""
    return list(map(Instruction._make, database.rows(sql, (start, stop, not database.meta("imported_uuid")))))
