"""What a backend is asked, and what it gives the ranker: the same for one agent, many, or a server."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tellback.core.records import KINDS
from tellback.search import Filters, K
from tellback.search.query import Query, Term
from tellback.search.snippets import Span

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

# Wider than any neighbourhood that the ranker looks at.
GAP_BETWEEN_THREADS = 16
# The mean of a few passages is their very subject, not their background.
_PASSAGES_FOR_HALF_TRUST = 100


class Request(Struct, frozen=True):
    query: Query
    filters: Filters
    limit: int
    use_words: bool
    use_meaning: bool

    @property
    def terms(self) -> list[Term]:
        return self.query.terms if self.use_words else []

    @property
    def is_one_word(self) -> bool:
        """Whether the first term is the whole query, so that it matches as a phrase wherever it stands."""
        return not self.query.whole and sum(term.weight == 1 or term.is_guess for term in self.terms) == 1


class Documents(Struct, frozen=True, dict=True):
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
    rewound: Flags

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
    def is_narration(self) -> Flags:
        """Whether each is a reply after which the agent went on, as "Let me check the tests" is."""
        is_reply = self.kind == KINDS.index("reply")
        found: Flags = is_reply & np.append(is_reply[1:] & self.adjacent[1], False)
        return found

    @cached_property
    def opener(self) -> Integers:
        """For each, the message that starts its turn."""
        starts = (self.kind == KINDS.index("prompt")) | ~np.append(False, self.adjacent[1])
        return np.maximum.accumulate(np.arange(len(self)) * starts)

    @cached_property
    def concludes(self) -> Flags:
        """Whether each is the reply that ends a prompt's turn."""
        is_asked = self.kind[self.opener] == KINDS.index("prompt")
        found: Flags = is_asked & (self.kind == KINDS.index("reply")) & ~self.is_narration
        return found

    @cached_property
    def log_length(self) -> Floats:
        return np.log(self.length, dtype=np.float32)


class Postings(NamedTuple):
    """The documents that hold a term, and how often each does."""

    rows: Integers
    counts: Integers


class Field(Struct, frozen=True):
    """Dialogue or tool text, and how it meets a query."""

    documents: Documents
    allowed: Flags
    """Passes the filters. The others still lend their scores to their neighbours."""
    postings: list[Postings]
    """One for each term of the query."""
    exact: Integers
    """The documents that hold the whole query as a phrase."""


class Candidates(Struct, frozen=True):
    dialogue: Field
    tool: Field
    similarity: Floats
    """For dialogue: the cosine of the best passage, or NaN where there is no vector."""
    same_error: Integers
    """The tool results that have the error which the query quotes."""
    topics: Floats | None = None
    """By session, the mean similarity of its dialogue. Needed where that is not all among the candidates."""


class FieldStatistics(Struct, frozen=True):
    documents: int
    mean_length: float
    frequencies: Integers
    """How many documents hold each term."""


class Statistics(NamedTuple):
    """The counts of everything searched, so that scores do not depend on how agents divide it."""

    dialogue: FieldStatistics
    tool: FieldStatistics


class Retrieved(Struct, Generic[K], frozen=True):
    """A backend's answer to a request."""

    candidates: Candidates
    statistics: Statistics
    embedded: int
    """How many of the dialogue messages have vectors."""
    unmatched: list[Term]
    """The terms that matched nothing, and may be corrected."""
    locate: Callable[[bool, int], tuple[K, dict[Span, float]]]
    """Given whether a candidate is dialogue, and its row: its key, and its passages' cosines."""


def without_background(vector: Floats, total: Integers | Floats, passages: int) -> Floats:
    """Take out what the query shares with everything, so that bland messages are not near to every query."""
    if not (length := np.linalg.norm(total)):
        return vector
    background = total / length
    trust = passages / (passages + _PASSAGES_FOR_HALF_TRUST)
    distinctive: Floats = vector - trust * (vector @ background) * background
    return distinctive.astype(np.float32)
