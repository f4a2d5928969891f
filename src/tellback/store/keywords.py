"""Reads the keyword indexes as raw postings.

FTS5's own scores depend on the statistics of one file, and cannot be compared across agents.
"""

import json
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

import apsw

from tellback.store import schema
from tellback.store.database import Database

Field = Literal["dialogue", "tool"]

_tokenizer_lock = threading.Lock()


@cache
def _tokenizer() -> apsw.FTS5Tokenizer:
    return apsw.Connection(":memory:").fts5_tokenizer(schema.TOKENIZER[0], list(schema.TOKENIZER[1:]))


def tokenize(text: bytes) -> list[tuple[int, int, str]]:
    """Start, end and stem of each word of UTF-8 text, exactly as the indexes see them."""
    with _tokenizer_lock:
        return _tokenizer()(text, apsw.FTS5_TOKENIZE_QUERY, None)  # type: ignore[return-value]


def phrase(text: str) -> str:
    """A match expression in which nothing of the text is syntax."""
    return '"' + text.replace('"', '""').replace("\0", " ") + '"'


def instances(database: Database, stems: Sequence[str]) -> list[str]:
    """For each stem, the dialogue messages that hold it, once for each time, as comma-separated ids."""
    rows = database.rows(
        """SELECT (SELECT group_concat(doc) FROM dialogue_instances WHERE term = wanted.value)
        FROM json_each(?) wanted""",
        (json.dumps(stems),),
    )
    return [ids or "" for (ids,) in rows]


def matches(database: Database, field: Field, expressions: Sequence[str]) -> list[str]:
    """For each match expression, the messages that satisfy it, as comma-separated ids."""
    rows = database.rows(
        f"""SELECT (SELECT group_concat(rowid) FROM {field}_words WHERE {field}_words MATCH wanted.value)
        FROM json_each(?) wanted""",
        (json.dumps(expressions),),
    )
    return [ids or "" for (ids,) in rows]


def terms_starting(database: Database, field: Field, starts: Iterable[str]) -> list[tuple[str, int]]:
    """Each stem with the number of messages that have it."""
    sql = f"SELECT term, doc FROM {field}_terms WHERE term >= ?1 AND term < ?1 || char(0x10ffff)"
    return [row for start in starts for row in database.rows(sql, (start,))]
