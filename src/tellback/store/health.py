"""The SQL of `doctor`'s checks."""

import zlib
from collections.abc import Iterator

import apsw

from tellback.core.records import DIALOGUE_KINDS
from tellback.store import catalog
from tellback.store.database import Database, damaged
from tellback.store.text import join_text

_KINDS = ", ".join(f"'{kind}'" for kind in sorted(DIALOGUE_KINDS))
_SEARCHABLE = "searchable AND content != ''"
_DIALOGUE = f"{_SEARCHABLE} AND kind IN ({_KINDS})"
_TOOL_TEXT = f"{_SEARCHABLE} AND kind NOT IN ({_KINDS})"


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
