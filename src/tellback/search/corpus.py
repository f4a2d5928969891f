"""The agents searched, as one set of arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellback.core.records import DIALOGUE_KINDS, KINDS, ROLES
from tellback.core.times import to_seconds
from tellback.search.cache import HeldMessages
from tellback.search.candidates import Documents, Field, Flags, Integers, Postings
from tellback.search.filters import Filters
from tellback.search.gather import Gathered
from tellback.store import catalog, keywords

_IS_DIALOGUE = np.zeros(256, bool)
_IS_DIALOGUE[[KINDS.index(kind) for kind in DIALOGUE_KINDS]] = True
# Wider than any neighbourhood that the ranker looks at.
_GAP_BETWEEN_THREADS = 16
_NO_ROWS = np.zeros(0, np.intp)


class Table(NamedTuple):
    documents: Documents
    entries: Integers
    """Of each document, its place among the entries of all catalogs."""
    rows_by_id: list[Integers]
    """The reverse, by agent. -1 for an entry of another table, and at the end for any id beyond."""


class Corpus:
    """The agents' catalogs stand one after another, and their sessions are numbered on."""

    def __init__(self, parts: Sequence[HeldMessages]) -> None:
        entries = np.frombuffer(b"".join(part.entries for part in parts), catalog.FIELDS)
        self._sizes = np.array([len(part.entries) // entries.itemsize for part in parts], np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._first_sessions = np.cumsum([0, *(part.sessions + 1 for part in parts)])[:-1]
        session = entries["session"] + np.repeat(self._first_sessions, self._sizes)
        searchable, is_dialogue = entries["length"] > 0, _IS_DIALOGUE[entries["kind"]]
        dialogue, tool = np.flatnonzero(searchable & is_dialogue), np.flatnonzero(searchable & ~is_dialogue)
        threads = session[dialogue] << 32 | entries["thread"][dialogue]
        order = np.argsort(threads, kind="stable")
        position = np.cumsum(1 + _GAP_BETWEEN_THREADS * (np.diff(threads[order], prepend=-1) != 0))
        self.tables: dict[keywords.Field, Table] = {
            "dialogue": self._table(entries, session, dialogue[order], position),
            "tool": self._table(entries, session, tool, tool),
        }
        self.dialogue_counts = np.diff(np.searchsorted(dialogue, [*self._starts, len(entries)])).tolist()

    def locate(self, field: keywords.Field, row: int) -> tuple[int, int]:
        """The number of a document's agent, and its id there."""
        entry = int(self.tables[field].entries[row])
        number = int(np.searchsorted(self._starts, entry, side="right")) - 1
        return number, entry - int(self._starts[number])

    def rows(self, field: keywords.Field, lists: Sequence[Integers]) -> Integers:
        """The documents for each agent's ids in turn. -1 for an id that is none."""
        pairs = zip(self.tables[field].rows_by_id, lists, strict=True)
        return np.concatenate([_NO_ROWS, *(rows.take(ids, mode="clip") for rows, ids in pairs if len(ids))])

    def field(self, name: keywords.Field, parts: Sequence[Gathered], filters: Filters) -> Field:
        matches, documents = [part.matches[name] for part in parts], self.tables[name].documents
        allowed = self._allowed(documents, parts, filters)
        for ids in zip(*(each.required for each in matches), strict=True):
            allowed &= np.bincount(self._postings(name, ids).rows, minlength=len(allowed)) > 0
        postings = [self._postings(name, ids) for ids in zip(*(each.terms for each in matches), strict=True)]
        return Field(
            documents, allowed, postings, self._postings(name, [each.whole for each in matches]).rows
        )

    def _postings(self, field: keywords.Field, lists: Sequence[Integers]) -> Postings:
        rows = self.rows(field, lists)
        rows = rows[rows >= 0]
        # A message stands once for each time that it has the word.
        is_first = np.ones(len(rows) + 1, bool)
        is_first[1:-1] = rows[1:] != rows[:-1]
        bounds = np.flatnonzero(is_first)
        return Postings(rows[bounds[:-1]], bounds[1:] - bounds[:-1])

    def _allowed(self, documents: Documents, parts: Sequence[Gathered], filters: Filters) -> Flags:
        allowed = np.ones(len(documents), bool)
        if filters.session is not None or filters.tool is not None:
            pairs = zip(self._first_sessions, parts, strict=True)
            allowed &= np.isin(
                documents.session, [first + each for first, part in pairs for each in part.sessions or ()]
            )
        if filters.role:
            allowed &= documents.role == ROLES.index(filters.role)
        if filters.kind:
            allowed &= documents.kind == KINDS.index(filters.kind)
        if filters.start:
            allowed &= documents.time >= round(to_seconds(filters.start) * 1000)
        if filters.stop:
            allowed &= documents.time < round(to_seconds(filters.stop) * 1000)
        return allowed

    def _table(self, entries: NDArray[Any], session: Integers, chosen: Integers, position: Integers) -> Table:
        rows = np.full(len(entries), -1, np.intp)
        rows[chosen] = np.arange(len(chosen))
        bounds = zip(self._starts, self._starts + self._sizes, strict=True)
        rows_by_id = [np.append(rows[start:stop], -1) for start, stop in bounds]
        columns = {name: entries[name][chosen] for name in ("time", "length", "text", "kind", "role", "asks")}
        return Table(Documents(session=session[chosen], position=position, **columns), chosen, rows_by_id)
