"""The agents searched, as one set of arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellback.records import DIALOGUE_KINDS, KINDS, ROLES
from tellback.search.candidates import Documents, Field, Flags, Integers, Postings
from tellback.search.filters import Filters
from tellback.search.gather import Gathered
from tellback.search.held import HeldMessages
from tellback.store import catalog, keywords
from tellback.times import to_seconds

_IS_DIALOGUE = np.zeros(256, bool)
_IS_DIALOGUE[[KINDS.index(kind) for kind in DIALOGUE_KINDS]] = True
# Wider than any neighbourhood that the ranker looks at.
_GAP_BETWEEN_THREADS = 16


class Table(NamedTuple):
    documents: Documents
    entries: Integers
    """Of each document, its place among the entries of all catalogs."""
    row_of: Integers
    """The reverse, with -1 for an entry of another table. Its last item is -1 too."""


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
            "dialogue": _table(entries, session, dialogue[order], position),
            "tool": _table(entries, session, tool, tool),
        }
        self.dialogue_counts = np.diff(np.searchsorted(dialogue, [*self._starts, len(entries)])).tolist()

    def locate(self, field: keywords.Field, row: int) -> tuple[int, int]:
        """The number of a document's agent, and its id there."""
        entry = int(self.tables[field].entries[row])
        number = int(np.searchsorted(self._starts, entry, side="right")) - 1
        return number, entry - int(self._starts[number])

    def rows(self, field: keywords.Field, ids: Integers, counts: Sequence[int]) -> Integers:
        """The documents for each agent's `count` ids in turn. -1 for an id that is none."""
        is_known = (ids >= 0) & (ids < np.repeat(self._sizes, counts))
        return self.tables[field].row_of[np.where(is_known, ids + np.repeat(self._starts, counts), -1)]

    def field(self, name: keywords.Field, parts: Sequence[Gathered], filters: Filters) -> Field:
        matches, documents = [part.matches[name] for part in parts], self.tables[name].documents
        allowed = self._allowed(documents, parts, filters)
        for ids in zip(*(each.required for each in matches), strict=True):
            allowed &= np.bincount(self._postings(name, ids).rows, minlength=len(allowed)) > 0
        postings = [self._postings(name, ids) for ids in zip(*(each.terms for each in matches), strict=True)]
        return Field(
            documents, allowed, postings, self._postings(name, [each.whole for each in matches]).rows
        )

    def _postings(self, field: keywords.Field, lists: Sequence[str]) -> Postings:
        text = ",".join(filter(None, lists))
        ids = np.fromstring(text, np.int64, sep=",") if text else np.zeros(0, np.int64)
        rows = self.rows(field, ids, [each.count(",") + 1 if each else 0 for each in lists])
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


def _table(entries: NDArray[Any], session: Integers, chosen: Integers, position: Integers) -> Table:
    row_of = np.full(len(entries) + 1, -1, np.intp)
    row_of[chosen] = np.arange(len(chosen))
    columns = {name: entries[name][chosen] for name in ("time", "length", "text", "kind", "role", "asks")}
    return Table(Documents(session=session[chosen], position=position, **columns), chosen, row_of)
