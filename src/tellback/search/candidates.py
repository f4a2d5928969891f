"""What the ranker is given. Nothing here knows where it came from: one agent, many, or a server."""

from dataclasses import dataclass
from functools import cached_property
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

    @cached_property
    def mean_length(self) -> float:
        return float(self.length.mean()) if len(self) else 1.0

    @cached_property
    def session_sizes(self) -> Integers:
        return np.bincount(self.session)

    @cached_property
    def adjacent(self) -> dict[int, Flags]:
        """For a gap of one and of two, whether each message has one that far on in its conversation."""
        return {gap: self.position[gap:] - self.position[:-gap] == gap for gap in (1, 2)}

    @cached_property
    def log_length(self) -> Floats:
        return np.log(self.length, dtype=np.float32)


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
    topics: Floats | None = None
    """By session, the mean similarity of its dialogue. Needed where that is not all among the candidates."""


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
    return FieldStatistics(count, field.documents.mean_length, frequencies)
