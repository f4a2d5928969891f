"""combined.db: what a search reads of many small agents, copied into one database of the same tables.

Each member's rows and sessions are numbered on from those of the member before it. It has their keyword
indexes, catalogs, vectors and error signatures, and no messages.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec import Struct

from tellback.core import __version__
from tellback.core.text import TOKENIZER_VERSION, indexed_text
from tellback.privacy.masking import MASKER_VERSION
from tellback.store import catalog, keywords, logs, reading
from tellback.store.database import Database, add_schema, damaged

if TYPE_CHECKING:
    from tellback.store.vectors import Vectors

_VERSION = f"{__version__}:{MASKER_VERSION}:{TOKENIZER_VERSION}"
_TEXTS = """
SELECT m.id, kind, content, rest, s.title FROM messages m
LEFT JOIN conversation_sessions s ON s.session_id = m.session_id AND s.first_prompt = m.id
WHERE searchable AND content != '' ORDER BY m.id
"""


class Member(Struct, array_like=True, gc=False):
    """An agent as it was when it was copied."""

    folder: str
    stamp: str
    first_row: int
    """What was added to the numbers of its rows."""
    rows: int
    waiting: int
    rewound: list[int]
    followed: list[logs.Followed]


class Contents(Struct):
    version: str
    revision: str
    model: str
    sessions: int
    members: list[Member]


def read_contents(database: Database) -> Contents:
    try:
        contents = msgspec.json.decode(database.meta("contents") or "", type=Contents, strict=False)
    except msgspec.DecodeError:
        raise damaged(database.path, "its list of projects is unreadable") from None
    if contents.version != _VERSION:
        raise damaged(database.path, "another release made it")
    return contents


class Copy(NamedTuple):
    """What is taken of one agent, with its own numbers."""

    entries: bytes
    rows: int
    sessions: int
    texts: list[tuple[str, int, str]]
    errors: list[tuple[int, str]]
    vectors: "Vectors"
    waiting: int
    rewound: list[int]
    followed: list[logs.Followed]


def read_copy(source: Database) -> Copy:
    from tellback.store.vectors import read_vectors  # NumPy is slow to import, and few commands copy

    return Copy(
        entries=catalog.read_entries(source),
        rows=reading.last_row(source) + 1,
        sessions=reading.session_count(source),
        texts=list(_indexed_texts(source)),
        errors=source.rows("SELECT message, signature FROM errors"),
        vectors=read_vectors(source),
        waiting=reading.search_state(source).waiting,
        rewound=reading.rewound_rows(source),
        followed=logs.followed(source),
    )


class Combiner:
    """Fills an empty file. It is no database until `finish` has returned."""

    def __init__(self, database: Database, model: str) -> None:
        self._database = database
        self._contents = Contents(_VERSION, os.urandom(8).hex(), model, 0, [])
        self._entries = bytearray()
        self._rows = 0
        database.run("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        add_schema(database.connection, "")

    def add(self, copy: Copy, folder: str, stamp: str) -> None:
        """Add an agent, unless its vectors are of another size than the others'."""
        import numpy as np

        from tellback.store import vectors

        database, first, (passages, data) = self._database, self._rows, copy.vectors
        if len(data) and vectors.dimensions(database) not in (None, data.shape[1]):
            return
        passages = passages.copy()
        passages["message"] += first
        vectors.add_vectors(database, vectors.Vectors(passages, data))
        entries = np.zeros(copy.rows, catalog.FIELDS)
        stored = np.frombuffer(copy.entries, catalog.FIELDS)[: copy.rows]
        entries[: len(stored)] = stored
        entries["session"] += self._contents.sessions
        for table, row, text in copy.texts:
            database.run(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", (first + row, text))
        database.run_many("INSERT INTO errors VALUES (?, ?)", ((first + row, at) for row, at in copy.errors))
        rewound = [first + row for row in copy.rewound]
        self._contents.members.append(
            Member(folder, stamp, first, copy.rows, copy.waiting, rewound, copy.followed)
        )
        self._entries += entries.tobytes()
        self._rows += copy.rows
        self._contents.sessions += copy.sessions

    def finish(self) -> None:
        self._database.run("INSERT INTO catalog VALUES (0, ?)", (bytes(self._entries),))
        self._database.set_meta("contents", msgspec.json.encode(self._contents).decode())
        for table in ("dialogue_words", "tool_words"):
            self._database.run(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
        self._database.commit()


def _indexed_texts(source: Database) -> Iterator[tuple[str, int, str]]:
    """Yield the keyword index, row and words of each message."""
    for row, kind, content, rest, title in source.stream(_TEXTS):
        text = keywords.with_title(reading.join_text(content, rest), title)
        yield keywords.index_of(kind), row, indexed_text(text)


def read_entries(database: Database, members: Sequence[Member]) -> bytes:
    """Return the catalog, blank but for these members' entries."""
    stored, size = database.value("SELECT entries FROM catalog"), len(catalog.NO_ENTRY)
    entries = bytearray(len(stored))
    for member in members:
        own = slice(member.first_row * size, (member.first_row + member.rows) * size)
        entries[own] = stored[own]
    return bytes(entries)


def count_having(database: Database, members: Sequence[Member], field: str, stem: str) -> int:
    """Count the messages of these members that have a stem in one of the keyword indexes."""
    database.run(
        f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{field}_all USING fts5vocab(main, {field}_words, instance)"
    )
    sql = f"SELECT DISTINCT doc FROM {field}_all WHERE term = ? ORDER BY 1"
    rows = [row for (row,) in database.rows(sql, (stem,))]
    return sum(
        bisect_left(rows, each.first_row + each.rows) - bisect_left(rows, each.first_row) for each in members
    )
