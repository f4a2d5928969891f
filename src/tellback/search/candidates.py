"""What the ranker is given. Nothing here knows where it came from: one agent, many, or a server."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Documents:
    """Messages, a column for each thing known of them."""

    session: Integers
    """Small numbers, the same for dialogue and for tool text."""
    position: Integers
    """Dialogue is in conversation order, and messages that follow each other differ by one here."""
    time: Integers
    length: Integers
    text: Integers
    """A checksum, equal for equal texts."""
    kind: Integers
    role: Integers
    asks: Flags
    """It ends in a question mark."""

    def __len__(self) -> int:
        return len(self.session)


class Postings(NamedTuple):
    """The documents that hold a term, and how often each does."""

    rows: Integers
    counts: Integers


@dataclass(frozen=True)
class Field:
    """Dialogue or tool text, and how it meets a query."""

    documents: Documents
    allowed: Flags
    """Passes the filters. The others still lend their scores to their neighbours."""
    postings: list[Postings]
    """One for each term of the query."""
    exact: Integers
    """The documents that hold the whole query as a phrase."""


@dataclass(frozen=True)
class Candidates:
    dialogue: Field
    tool: Field
    similarity: Floats
    """For dialogue: the cosine of the best passage, or NaN where there is no vector."""


@dataclass(frozen=True)
class FieldStatistics:
    documents: int
    mean_length: float
    frequencies: Integers
    """How many documents hold each term."""


class Statistics(NamedTuple):
    """Of everything searched, so that scores do not depend on how it is divided among agents."""

    dialogue: FieldStatistics
    tool: FieldStatistics


def statistics_of(candidates: Candidates) -> Statistics:
    """For candidates that are the whole corpus."""
    return Statistics(_field_statistics(candidates.dialogue), _field_statistics(candidates.tool))


def _field_statistics(field: Field) -> FieldStatistics:
    count = len(field.documents)
    frequencies = np.array([len(postings.rows) for postings in field.postings], np.int64)
    return FieldStatistics(count, float(field.documents.length.mean()) if count else 1.0, frequencies)


def join_fields(parts: Sequence[Field], session_offsets: Sequence[int]) -> Field:
    """Several agents' fields as one. Rows and sessions are numbered on."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(part.documents) for part in parts[:-1])])
    columns = {
        column.name: np.concatenate([getattr(part.documents, column.name) for part in parts])
        for column in fields(Documents)
    }
    columns["session"] += np.repeat(session_offsets, [len(part.documents) for part in parts])
    postings = [
        Postings(
            _join_rows([each.rows for each in term], starts), np.concatenate([each.counts for each in term])
        )
        for term in zip(*(part.postings for part in parts), strict=True)
    ]
    return Field(
        documents=Documents(**columns),
        allowed=np.concatenate([part.allowed for part in parts]),
        postings=postings,
        exact=_join_rows([part.exact for part in parts], starts),
    )


def _join_rows(rows: list[Integers], starts: Integers) -> Integers:
    joined: Integers = np.concatenate(rows) + np.repeat(starts, [len(each) for each in rows])
    return joined
