"""Reads the keyword indexes as raw postings.

FTS5's own scores depend on the statistics of one file, and cannot be compared across agents.
"""

import threading
from collections.abc import Iterable
from functools import cache
from typing import Literal

import apsw

from tellback.store import schema
from tellback.store.database import Database

Field = Literal["dialogue", "tool"]
FIELDS: tuple[Field, ...] = ("dialogue", "tool")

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


def instances(database: Database, stem: str) -> str:
    """The dialogue messages that hold a stem, once for each time, as comma-separated ids."""
    return database.value("SELECT group_concat(doc) FROM dialogue_instances WHERE term = ?", (stem,)) or ""


def matches(database: Database, field: Field, expression: str) -> str:
    """The messages that satisfy a match expression, as comma-separated ids."""
    sql = f"SELECT group_concat(rowid) FROM {field}_words WHERE {field}_words MATCH ?"
    return database.value(sql, (expression,)) or ""


def terms_starting(database: Database, field: Field, starts: Iterable[str]) -> list[tuple[str, int]]:
    """Each stem with the number of messages that have it."""
    sql = f"SELECT term, doc FROM {field}_terms WHERE term >= ?1 AND term < ?1 || char(0x10ffff)"
    return [row for start in starts for row in database.rows(sql, (start,))]
