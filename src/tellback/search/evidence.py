"""Measures what speaks for each candidate, as named columns of numbers.

Words are measured against a perfect match rather than the best one found, so words that match badly earn
little and leave the order to meaning. Much of the evidence lies around a message, because an answer seldom
repeats its question: in its neighbours, its turn and its session.
"""

import math
from collections.abc import Iterator

import numpy as np

from tellback.core.records import KINDS, Kind
from tellback.search.candidates import (
    Candidates,
    Documents,
    Field,
    FieldStatistics,
    Flags,
    Floats,
    Integers,
    Statistics,
)
from tellback.search.query import Query

Column = tuple[str, Floats | Flags]

# What a word counts for when it stands in the message this far before or after.
_NEARBY_WORDS = {-2: 0.6, -1: 1.0, 1: 0.6, 2: 0.4}
# BM25's k1 and b.
_SATURATION = 0.9
_LENGTH_EFFECT = 0.4
# A very short message says little, and a very long one matches by chance. In words.
_BEST_LENGTH = 100
_LONG_PHRASE = 2.5
_SCATTERED_SHARE = 0.75
_WEEK = 7 * 86_400_000
# Less of the query than this earns tool text next to nothing.
_LEAST_TOOL_MATCH = 0.05
# Tool text that has less of the query than this many others is not scored.
_MOST_TOOL_MATCHES = 20_000


class Evidence:
    def __init__(self, query: Query, candidates: Candidates, statistics: Statistics) -> None:
        self._query, self._candidates = query, candidates
        self.shares = term_shares(query, statistics.dialogue)
        self._words = _bm25(candidates.dialogue, self.shares, statistics.dialogue)
        self._meaning = np.fmax(candidates.similarity, 0, dtype=np.float32)
        self.strength: Floats = 0.6 * self._words + 1.7 * self._meaning
        """Each message's own evidence, as others get to share it."""
        # Two words stand together by chance, but six do not.
        self._phrase = np.float32(min(max(len(query.whole.stems) / 2, 1), 3) if query.whole else 1)
        match = share_matched(candidates.tool, term_shares(query, statistics.tool))
        match[candidates.same_error] = 1
        rows = np.flatnonzero((match > _LEAST_TOOL_MATCH) & candidates.tool.allowed)
        if len(rows) > _MOST_TOOL_MATCHES:
            rows = rows[match[rows] >= np.partition(match[rows], -_MOST_TOOL_MATCHES)[-_MOST_TOOL_MATCHES]]
        self.tool_rows: Integers = rows
        self._tool_match = match[rows]

    def of_dialogue(self) -> Iterator[Column]:
        """Yield a value for every message of dialogue."""
        query, field, strength = self._query, self._candidates.dialogue, self.strength
        documents = field.documents
        yield "words", self._words
        yield "words_nearby", _words_nearby(field, self.shares)
        yield "whole_phrase", self._phrase * _flags(field.exact, len(documents))
        yield "meaning", self._meaning
        yield from self._of_sessions(documents)
        asked = np.append(np.float32(0), (strength * documents.asks)[:-1] * documents.adjacent[1])
        yield "answers_a_match", asked[: len(documents)]
        yield "concludes_a_match", strength[documents.opener] * documents.concludes
        yield "is_a_question", documents.asks
        excess = documents.log_length - math.log(_BEST_LENGTH)
        too_short, too_long = np.fmax(-excess, 0), np.fmax(excess, 0)
        yield "too_short", too_short
        yield "too_long", too_long
        yield "narration", documents.is_narration * too_short
        if query.is_about_own_words:
            is_prompt = documents.kind == KINDS.index("prompt")
            yield "own_words", is_prompt
            yield "own_words_too_long", is_prompt * too_long
        if query.is_broad:
            yield "concludes_if_broad", documents.concludes
        yield from self._of_any(documents, slice(None), "plan", "summary", "episode")

    def of_tool_text(self) -> Iterator[Column]:
        """Yield a value for each of `tool_rows`.

        Tool text has no vectors, and borrows the best of the dialogue's. Long output holds most words by
        chance, so an incomplete or scattered match counts for much less.
        """
        field, rows = self._candidates.tool, self.tool_rows
        is_exact = _flags(np.append(field.exact, self._candidates.same_error), len(field.documents))[rows]
        match = self._tool_match**2 * np.where(is_exact, 1, _SCATTERED_SHARE)
        yield "tool", np.ones(len(rows), bool)
        yield "tool_words", match
        yield "tool_meaning", match * self._meaning.max(initial=0)
        yield (
            "tool_beside_dialogue",
            match * share_matched(self._candidates.dialogue, self.shares).max(initial=0) ** 2,
        )
        yield "tool_phrase", self._phrase * is_exact
        yield (
            "pasted",
            np.isin(rows, self._candidates.same_error) | (is_exact & (self._phrase >= _LONG_PHRASE)),
        )
        yield "tool_too_long", np.log1p(field.documents.length[rows] / _BEST_LENGTH)
        yield from self._of_any(field.documents, rows, "injected", "thinking")

    def _of_sessions(self, documents: Documents) -> Iterator[Column]:
        """Yield each session's strongest evidence, and how close in meaning its messages are on average."""
        sizes, topics = documents.session_sizes, self._candidates.topics
        best = np.zeros(len(sizes), np.float32)
        np.maximum.at(best, documents.session, self.strength)
        yield "session_best", best[documents.session]
        if topics is None:
            topics = np.bincount(documents.session, self._meaning) / np.maximum(sizes, 1)
        yield "session_topic", topics[documents.session]

    def _of_any(self, documents: Documents, rows: Integers | slice, *kinds: Kind) -> Iterator[Column]:
        yield from ((kind, documents.kind[rows] == KINDS.index(kind)) for kind in kinds)
        yield "rewound", documents.rewound[rows]
        if period := self._query.period:
            times = documents.time[rows]
            # People also tell of a day in the week after it.
            is_soon_after = (times >= period.stop) & (times < period.stop + _WEEK)
            yield "in_the_period", ((times >= period.start) & (times < period.stop)) + 0.7 * is_soon_after


def lateness(query: Query, times: Integers, scores: Floats) -> Iterator[Column]:
    """Yield how late each message comes among those that match well: -1 before them all, 1 after."""
    if len(times) and not query.is_about_the_past:
        order = np.argsort(times)
        weights = np.exp(scores[order] - scores.max())
        until = np.append(np.float64(0), np.cumsum(weights / weights.sum()))
        late = sum(until[times[order].searchsorted(times, side)] for side in ("left", "right")) - np.ones(1)
        yield "later", late
        if query.is_about_now:
            yield "later_if_asked", late


def term_shares(query: Query, statistics: FieldStatistics) -> Floats:
    """Return each term's share of a perfect match, by BM25's measure of rarity."""
    frequencies = statistics.frequencies
    weights = np.array([term.weight for term in query.terms[: len(frequencies)]])
    rarity = weights * np.log(1 + (statistics.documents - frequencies + 0.5) / (frequencies + 0.5))
    shares: Floats = rarity / max(float(rarity.sum()), 1e-9)
    return shares


def share_matched(field: Field, shares: Floats) -> Floats:
    """Return how much of the query each message has."""
    match = np.zeros(len(field.documents), np.float32)
    for share, (rows, _) in zip(shares, field.postings, strict=True):
        match[rows] += share
    return match


def _flags(rows: Integers, count: int) -> Flags:
    flags = np.zeros(count, bool)
    flags[rows] = True
    return flags


def _bm25(field: Field, shares: Floats, statistics: FieldStatistics) -> Floats:
    scores = np.zeros(len(field.documents), np.float32)
    for share, (rows, counts) in zip(shares, field.postings, strict=True):
        length = field.documents.length[rows] / statistics.mean_length
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length)
        scores[rows] += share * counts * (_SATURATION + 1) / (counts + damping)
    return scores


def _words_nearby(field: Field, shares: Floats) -> Floats:
    """Return how much of the query is in or beside each message. A word counts once, where worth most."""
    scores = np.zeros(len(field.documents), np.float32)
    for share, (rows, _) in zip(shares, field.postings, strict=True):
        if len(rows):
            worth = np.zeros_like(scores)
            for step in sorted(_NEARBY_WORDS, key=_NEARBY_WORDS.__getitem__):
                worth[_having(field.documents, step, rows)] = _NEARBY_WORDS[step] * share
            worth[rows] = share
            scores += worth
    return scores


def _having(documents: Documents, step: int, rows: Integers) -> Integers:
    """Return the messages that have one of these that many steps on in their conversation."""
    gap = abs(step)
    first: Integers = rows if step < 0 else rows - gap
    first = first[(first >= 0) & (first < len(documents.adjacent[gap]))]
    first = first[documents.adjacent[gap][first]]
    found: Integers = first + gap if step < 0 else first
    return found
