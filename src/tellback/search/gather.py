"""Collects one agent's candidates for a query."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellback.records import KINDS, ROLES
from tellback.search.candidates import Field, Flags, Floats, Integers, Postings
from tellback.search.filters import Filters
from tellback.search.query import Query
from tellback.search.snapshot import Snapshot, Snapshots, Table
from tellback.store import backlog, keywords
from tellback.store.database import Database
from tellback.store.reading import session_numbers
from tellback.store.vectors import quantize
from tellback.times import to_seconds


@dataclass(frozen=True)
class Request:
    query: Query
    filters: Filters
    use_words: bool
    model_id: str
    vector: Floats | None


@dataclass(frozen=True)
class Gathered:
    snapshot: Snapshot
    dialogue: Field
    tool: Field
    similarity: Floats
    passages: NDArray[Any] | None
    passage_similarity: Floats | None

    def best_passage(self, message: int) -> tuple[int, int] | None:
        if self.passages is None or self.passage_similarity is None:
            return None
        own = np.flatnonzero(self.passages["message"] == message)
        if not len(own):
            return None
        best = self.passages[own[self.passage_similarity[own].argmax()]]
        return int(best["start"]), int(best["stop"])


def gather(database: Database, snapshots: Snapshots, request: Request) -> Gathered:
    snapshot = snapshots.catalog(database)
    filters = request.filters
    sessions = None
    if filters.session is not None or filters.tool is not None:
        sessions = session_numbers(database, session_id=filters.session, tool=filters.tool)
    dialogue, tool = (
        _field(database, name, snapshot.tables[name], request, sessions) for name in ("dialogue", "tool")
    )
    similarity = np.full(len(dialogue.documents), np.nan, np.float32)
    if request.vector is None or backlog.model(database) != request.model_id:
        return Gathered(snapshot, dialogue, tool, similarity, None, None)
    (passages, data), _ = snapshots.vectors(database)
    if data.shape[1] != len(request.vector):
        return Gathered(snapshot, dialogue, tool, similarity, None, None)
    cosines = _cosines(request.vector, data)
    rows = snapshot.tables["dialogue"].rows(passages["message"])
    np.fmax.at(similarity, rows[rows >= 0], cosines[rows >= 0])
    return Gathered(snapshot, dialogue, tool, similarity, passages, cosines)


def _cosines(vector: Floats, data: NDArray[np.int8]) -> Floats:
    """Times the length of `vector`."""
    import simsimd

    distances = np.asarray(
        simsimd.cdist(quantize(vector)[None, :], data, metric="cosine", out_dtype="float32")
    )
    cosines: Floats = (1 - distances.ravel()) * np.linalg.norm(vector)
    return cosines


def _field(
    database: Database, name: keywords.Field, table: Table, request: Request, sessions: list[int] | None
) -> Field:
    query = request.query
    terms = query.terms if request.use_words else []
    # Counting each occurrence pays for dialogue. For tool text, twenty times as much, presence will do.
    counted = [term for term in terms if name == "dialogue" and len(term.stems) == 1]
    present = [term for term in terms if term not in counted]
    whole = [query.whole] if query.whole and request.use_words else []
    phrases = [*present, *whole, *query.required]
    ids = keywords.matches(
        database, name, [keywords.phrase(term.text) + "*" * term.is_guess for term in phrases]
    )
    ids += keywords.instances(database, [term.stems[0] for term in counted])
    found = {term: _postings(table, each) for term, each in zip([*phrases, *counted], ids, strict=True)}

    allowed = _allowed(table, request.filters, sessions)
    for term in query.required:
        allowed &= np.bincount(found[term].rows, minlength=len(allowed)) > 0
    # A query of one word is whole wherever that word stands.
    wholes = whole or (terms[:1] if sum(term.weight == 1 or term.is_guess for term in terms) == 1 else [])
    exact = found[wholes[0]].rows if wholes else _NONE.rows
    return Field(table.documents, allowed, [found[term] for term in terms], exact)


_NONE = Postings(np.zeros(0, np.int32), np.zeros(0, np.int64))


def _postings(table: Table, ids: str) -> Postings:
    if not ids:
        return _NONE
    rows: Integers = table.rows(np.fromstring(ids, np.int64, sep=","))
    rows = rows[rows >= 0]
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    return Postings(rows[starts], np.diff(starts, append=len(rows)))


def _allowed(table: Table, filters: Filters, sessions: list[int] | None) -> Flags:
    documents = table.documents
    allowed = np.ones(len(documents), bool)
    if sessions is not None:
        allowed &= np.isin(documents.session, sessions)
    if filters.role:
        allowed &= documents.role == ROLES.index(filters.role)
    if filters.kind:
        allowed &= documents.kind == KINDS.index(filters.kind)
    if filters.start:
        allowed &= documents.time >= round(to_seconds(filters.start) * 1000)
    if filters.stop:
        allowed &= documents.time < round(to_seconds(filters.stop) * 1000)
    return allowed
