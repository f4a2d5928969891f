"""Keeps agents' catalogs, postings and vectors in memory between searches, until an agent changes."""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from tellback.core.records import DIALOGUE_KINDS, KINDS
from tellback.search.candidates import GAP_BETWEEN_THREADS, Documents, Integers, Postings
from tellback.store import catalog, keywords
from tellback.store.database import Database, damaged
from tellback.store.vectors import Vectors

# Common words come again in query after query, and are the dear ones to read.
_MOST_POSTING_BYTES = 16 << 20
_MOST_SESSIONS = 1 << 24
_MOST_CORPORA = 4
_IS_DIALOGUE = np.zeros(256, bool)
_IS_DIALOGUE[[KINDS.index(kind) for kind in DIALOGUE_KINDS]] = True
_NO_ROWS = np.zeros(0, np.intp)

NO_IDS = np.zeros(0, np.uint32)


class Catalog(NamedTuple):
    entries: bytes
    sessions: int
    rewound: list[int]


class CachedMessages(Struct):
    revision: str
    entries: bytes
    sessions: int
    rewound: list[int]
    postings: dict[keywords.Lookup, Integers] = field(default_factory=dict)


class CachedVectors(Struct):
    revision: str
    vectors: Vectors
    total: Integers
    """Their sum."""


class Table(NamedTuple):
    documents: Documents
    entries: Integers
    """Of each document, its place among the entries of all catalogs."""
    rows_by_id: Sequence[Integers]
    """The reverse, by agent. -1 for an entry of another table, and at the end for any id beyond."""


class Corpus:
    """The agents searched, as one set of arrays: catalogs one after another, and sessions numbered on."""

    def __init__(self, parts: Sequence[CachedMessages]) -> None:
        entries = np.frombuffer(b"".join(part.entries for part in parts), catalog.FIELDS)
        self._sizes = np.array([len(part.entries) // entries.itemsize for part in parts], np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self.first_sessions = np.cumsum([0, *(part.sessions + 1 for part in parts)])[:-1]
        session = entries["session"] + np.repeat(self.first_sessions, self._sizes)
        self._rewound = np.zeros(len(entries), bool)
        for start, size, part in zip(self._starts, self._sizes, parts, strict=True):
            self._rewound[[start + row for row in part.rewound if 0 <= row < size]] = True
        searchable, is_dialogue = entries["length"] > 0, _IS_DIALOGUE[entries["kind"]]
        dialogue, tool = np.flatnonzero(searchable & is_dialogue), np.flatnonzero(searchable & ~is_dialogue)
        threads = session[dialogue] << 32 | entries["thread"][dialogue]
        order = np.argsort(threads, kind="stable")
        position = np.cumsum(1 + GAP_BETWEEN_THREADS * (np.diff(threads[order], prepend=-1) != 0))
        self.tables: dict[keywords.Field, Table] = {
            "dialogue": self._table(entries, session, dialogue[order], position),
            "tool": self._table(entries, session, tool, tool),
        }
        self.dialogue_counts = np.diff(np.searchsorted(dialogue, [*self._starts, len(entries)])).tolist()

    def locate(self, field: keywords.Field, row: int) -> tuple[int, int]:
        """Return the number of a document's agent, and its id there."""
        entry = int(self.tables[field].entries[row])
        number = int(np.searchsorted(self._starts, entry, side="right")) - 1
        return number, entry - int(self._starts[number])

    def rows(self, field: keywords.Field, lists: Sequence[Integers]) -> Integers:
        """Return the documents for each agent's ids in turn, with -1 for an id that is none."""
        pairs = zip(self.tables[field].rows_by_id, lists, strict=True)
        return np.concatenate([_NO_ROWS, *(rows.take(ids, mode="clip") for rows, ids in pairs if len(ids))])

    def postings(self, field: keywords.Field, lists: Sequence[Integers]) -> Postings:
        rows = self.rows(field, lists)
        rows = rows[rows >= 0]
        # A message stands once for each time that it has the word.
        is_first = np.ones(len(rows) + 1, bool)
        is_first[1:-1] = rows[1:] != rows[:-1]
        bounds = np.flatnonzero(is_first)
        return Postings(rows[bounds[:-1]], bounds[1:] - bounds[:-1])

    def _table(self, entries: NDArray[Any], session: Integers, chosen: Integers, position: Integers) -> Table:
        rows = np.full(len(entries), -1, np.int32)
        rows[chosen] = np.arange(len(chosen), dtype=np.int32)
        bounds = zip(self._starts, self._starts + self._sizes, strict=True)
        rows_by_id = [np.append(rows[start:stop], np.int32(-1)) for start, stop in bounds]
        picked = entries.take(chosen)
        columns = {name: picked[name].copy() for name in ("time", "length", "text", "kind", "role", "asks")}
        columns["rewound"] = self._rewound[chosen]
        return Table(Documents(session=session[chosen], position=position, **columns), chosen, rows_by_id)


class SearchCache:
    """What has been read of each agent, and the corpora searched last. Threads may share one."""

    def __init__(self) -> None:
        self._messages: dict[Path, CachedMessages] = {}
        self._vectors: dict[Path, CachedVectors] = {}
        self._posting_bytes = 0
        self._corpora: dict[tuple[Path, ...], tuple[list[str], Corpus]] = {}
        self._corpus_lock = threading.Lock()

    def messages(self, path: Path, revision: str, load: Callable[[], Catalog]) -> CachedMessages:
        cached = self._messages.get(path)
        if cached is None or cached.revision != revision:
            cached = self._messages[path] = CachedMessages(revision, *_checked(path, load()))
        return cached

    def vectors(self, path: Path, revision: str, load: Callable[[], Vectors]) -> CachedVectors:
        cached = self._vectors.get(path)
        if cached is None or cached.revision != revision:
            stored = load()
            cached = CachedVectors(revision, stored, stored.data.sum(axis=0, dtype=np.int32))
            self._vectors[path] = cached
        return cached

    def corpus(self, parts: dict[Path, CachedMessages]) -> Corpus:
        """Return the catalogs of these databases as one corpus."""
        paths, revisions = tuple(parts), [part.revision for part in parts.values()]
        with self._corpus_lock:
            kept = self._corpora.pop(paths, None)
            if kept is None:
                self._drop_removed()
            if kept is None or kept[0] != revisions:
                kept = revisions, Corpus(list(parts.values()))
            self._corpora[paths] = kept
            if len(self._corpora) > _MOST_CORPORA:
                del self._corpora[next(iter(self._corpora))]
        return kept[1]

    def _drop_removed(self) -> None:
        """Free what is held of agents that are gone."""
        for cached in (self._messages, self._vectors):
            for path in [path for path in list(cached) if not os.path.exists(path)]:
                cached.pop(path, None)

    def postings(
        self, database: Database, cached: CachedMessages, wanted: Sequence[keywords.Lookup]
    ) -> dict[keywords.Lookup, Integers]:
        known = cached.postings
        if missing := [lookup for lookup in dict.fromkeys(wanted) if lookup not in known]:
            for lookup, text in zip(missing, keywords.look_up(database, missing), strict=True):
                known[lookup] = _parse(text) if text else NO_IDS
            self._count(sum(known[lookup].nbytes + 300 for lookup in missing))
        return {lookup: known[lookup] for lookup in wanted}

    def _count(self, size: int) -> None:
        self._posting_bytes += size
        if self._posting_bytes > _MOST_POSTING_BYTES:
            self._posting_bytes = 0
            for each in list(self._messages.values()):
                each.postings = {}  # not cleared, as a search may be using it


def _parse(text: str) -> Integers:
    """Parse a list of ids. Most agents' fit in two bytes, so that four times as many words can be kept."""
    ids = np.fromstring(text, np.int64, sep=",")
    return ids.astype(np.uint16 if ids[-1] < 1 << 16 else np.uint32)


def _checked(path: Path, loaded: Catalog) -> Catalog:
    entries = np.frombuffer(loaded.entries, catalog.FIELDS)
    is_sound = not len(entries) or (
        entries["session"].max() <= loaded.sessions and entries["kind"].max() < len(KINDS)
    )
    if not is_sound or not 0 <= loaded.sessions <= _MOST_SESSIONS:
        raise damaged(path, "its catalog does not match its sessions")
    return loaded
