"""Says what goes into the keyword indexes, and reads them as raw postings.

FTS5's own scores depend on the statistics of one file, and cannot be compared across agents.
"""

import json
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

import apsw

from tellback.core.records import DIALOGUE_KINDS
from tellback.store import schema
from tellback.store.database import Database

Field = Literal["dialogue", "tool"]
FIELDS: tuple[Field, ...] = ("dialogue", "tool")

Lookup = tuple[Field | Literal["instances"], str]
"""A field and a match expression. Or a stem's instances: dialogue messages, once for each time."""

_LOOK_UP = """
SELECT CASE asked.value ->> 0
    WHEN 'dialogue' THEN
        (SELECT group_concat(rowid) FROM dialogue_words WHERE dialogue_words MATCH asked.value ->> 1)
    WHEN 'tool' THEN (SELECT group_concat(rowid) FROM tool_words WHERE tool_words MATCH asked.value ->> 1)
    ELSE (SELECT group_concat(doc) FROM dialogue_instances WHERE term = asked.value ->> 1)
END FROM json_each(?) AS asked
"""

_tokenizer_lock = threading.Lock()


def index_of(kind: str) -> str:
    """Return the table that holds the words of a searchable message of this kind."""
    return "dialogue_words" if kind in DIALOGUE_KINDS else "tool_words"


def with_title(prompt: str, title: str | None) -> str:
    """Return what is indexed for a session's first prompt, so that a search for the title lands there."""
    return f"{prompt}\n{title}" if title else prompt


@cache
def _tokenizer() -> apsw.FTS5Tokenizer:
    return apsw.Connection(":memory:").fts5_tokenizer(schema.TOKENIZER[0], list(schema.TOKENIZER[1:]))


def tokenize(text: bytes) -> list[tuple[int, int, str]]:
    """Return the start, end and stem of each word of UTF-8 text, exactly as the indexes see them."""
    with _tokenizer_lock:
        return _tokenizer()(text, apsw.FTS5_TOKENIZE_QUERY, None)  # type: ignore[return-value]


def phrase(text: str) -> str:
    """Return a match expression in which nothing of the text is syntax."""
    return '"' + text.replace('"', '""').replace("\0", " ") + '"'


def look_up(database: Database, lookups: Sequence[Lookup]) -> list[str]:
    """Return, for each look-up, the rows of its messages with commas between."""
    return [ids or "" for (ids,) in database.rows(_LOOK_UP, (json.dumps(lookups),))]


def terms_starting(database: Database, field: Field, starts: Iterable[str]) -> list[tuple[str, int]]:
    """Return each stem that starts so, with the number of messages that have it."""
    sql = f"SELECT term, doc FROM {field}_terms WHERE term >= ?1 AND term < ?1 || char(0x10ffff)"
    return [row for start in starts for row in database.rows(sql, (start,))]
