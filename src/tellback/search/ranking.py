"""Scores candidates. A pure function of them and of the corpus statistics.

A message's own score is the sum of how well its words match and how close its meaning is. The first is
measured against a perfect match rather than the best one found, so words that match badly count for little
and leave the order to meaning. A message then gains a share of its neighbours' scores, because an answer
seldom repeats the words of its question, and of its session's.
"""

from typing import NamedTuple

import numpy as np

from tellback.records import KINDS
from tellback.search.candidates import (
    Candidates,
    Documents,
    Field,
    FieldStatistics,
    Floats,
    Integers,
    Statistics,
)
from tellback.search.query import Query

SATURATION = 0.9
LENGTH_EFFECT = 0.4
MEANING_WEIGHT = 1.7
UNRELATED_SIMILARITY = 0.1
EXACT_BONUS = 0.5
NEIGHBOUR_SHARES = {-2: 0.1, -1: 0.3, 1: 0.15, 2: 0.1}
SESSION_SHARE = 0.3
SESSION_WORDS_WEIGHT = 0.3
PERIOD_BONUS = 0.4
TOOL_WEIGHT = 0.8
TOOL_EXACT_BONUS = 1.5
TOOL_LENGTH_EFFECT = 0.08
REPEAT_DISCOUNT = 0.6
SAME_SESSION_DISCOUNT = 0.98
KIND_WEIGHTS = {"summary": 0.85, "episode": 0.8, "injected": 0.7, "thinking": 0.9}

_KIND_WEIGHTS = np.array([KIND_WEIGHTS.get(kind, 1.0) for kind in KINDS], np.float32)
_SHORTLIST_MARGIN = 300


class Ranked(NamedTuple):
    is_dialogue: bool
    row: int
    relevance: float


def rank(query: Query, candidates: Candidates, statistics: Statistics, limit: int) -> list[Ranked]:
    dialogue, tool = candidates.dialogue, candidates.tool
    weights = np.array([term.weight for term in query.terms[: len(dialogue.postings)]])
    rarity = _shares(weights, statistics.dialogue)
    own = _dialogue_words(dialogue, rarity, statistics.dialogue) + _meaning(candidates)
    sessions = _session_scores(candidates, own, rarity)
    scores = own + _from_neighbours(dialogue.documents, own) + sessions[dialogue.documents.session]
    scores[own <= 0] = 0

    tool_scores = _tool_words(tool, _shares(weights, statistics.tool), statistics.tool)
    tool_scores *= 1 + sessions[tool.documents.session]
    shortlists = [
        _shortlist(field, is_dialogue, field_scores, query, limit + _SHORTLIST_MARGIN)
        for field, is_dialogue, field_scores in ((dialogue, True, scores), (tool, False, tool_scores))
    ]
    return _diversify(shortlists[0] + shortlists[1])[:limit]


def _shares(weights: Floats, statistics: FieldStatistics) -> Floats:
    """Each term's share of a perfect match, by BM25's measure of rarity."""
    frequencies = statistics.frequencies
    rarity = weights * np.log(1 + (statistics.documents - frequencies + 0.5) / (frequencies + 0.5))
    shares: Floats = rarity / max(float(rarity.sum()), 1e-9)
    return shares


def _dialogue_words(field: Field, shares: Floats, statistics: FieldStatistics) -> Floats:
    scores = np.zeros(len(field.documents), np.float32)
    for share, (rows, counts) in zip(shares, field.postings, strict=True):
        length = field.documents.length[rows] / statistics.mean_length
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * length)
        scores[rows] += share * counts * (SATURATION + 1) / (counts + damping)
    scores[field.exact] += EXACT_BONUS
    return scores


def _tool_words(field: Field, shares: Floats, statistics: FieldStatistics) -> Floats:
    """Long output holds most words by chance, so only a nearly complete match counts for much."""
    scores = np.zeros(len(field.documents), np.float32)
    for share, (rows, _) in zip(shares, field.postings, strict=True):
        scores[rows] += share
    matched = np.flatnonzero(scores)
    scores[matched] = TOOL_WEIGHT * scores[matched] ** 2
    scores[field.exact] += TOOL_EXACT_BONUS
    scores[matched] /= 1 + TOOL_LENGTH_EFFECT * np.log1p(
        field.documents.length[matched] / statistics.mean_length
    )
    return scores


def _meaning(candidates: Candidates) -> Floats:
    if candidates.similarity is None:
        return np.zeros(len(candidates.dialogue.documents), np.float32)
    closeness: Floats = np.fmax(candidates.similarity - UNRELATED_SIMILARITY, 0)
    return MEANING_WEIGHT * closeness


def _from_neighbours(documents: Documents, own: Floats) -> Floats:
    gained = np.zeros_like(own)
    for step, share in NEIGHBOUR_SHARES.items():
        distance = abs(step)
        adjacent = documents.position[distance:] - documents.position[:-distance] == distance
        if step < 0:
            gained[distance:] += share * own[:-distance] * adjacent
        else:
            gained[:-distance] += share * own[distance:] * adjacent
    return gained


def _session_scores(candidates: Candidates, own: Floats, shares: Floats) -> Floats:
    """Its best message, and how much of the query it holds as a whole."""
    dialogue = candidates.dialogue
    session = dialogue.documents.session
    count = max(int(session.max(initial=0)), int(candidates.tool.documents.session.max(initial=0))) + 1
    best = np.zeros(count, np.float32)
    np.maximum.at(best, session, own)
    lengths = np.bincount(session, dialogue.documents.length, count)
    damping = 1.2 * (0.25 + 0.75 * lengths / max(lengths.sum() / max(np.count_nonzero(lengths), 1), 1))
    words = np.zeros(count)
    for share, (rows, counts) in zip(shares, dialogue.postings, strict=True):
        occurrences = np.bincount(session[rows], counts, count)
        words += share * occurrences * 2.2 / (occurrences + damping)
    return SESSION_SHARE * best + SESSION_WORDS_WEIGHT * words


class _Entry(NamedTuple):
    score: float
    time: int
    is_dialogue: bool
    row: int
    session: int
    text: int


def _shortlist(field: Field, is_dialogue: bool, scores: Floats, query: Query, size: int) -> list[_Entry]:
    documents = field.documents
    rows: Integers = np.flatnonzero((scores > 0) & field.allowed)
    scores = scores[rows] * _KIND_WEIGHTS[documents.kind[rows]]
    if query.period:
        times = documents.time[rows]
        scores *= 1 + PERIOD_BONUS * ((times >= query.period.start) & (times < query.period.stop))
    if len(rows) > size:
        best = np.argpartition(scores, -size)[-size:]
        rows, scores = rows[best], scores[best]
    columns = (scores.round(5), documents.time[rows], rows, documents.session[rows], documents.text[rows])
    return [
        _Entry(score, time, is_dialogue, row, session, text)
        for score, time, row, session, text in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _diversify(entries: list[_Entry]) -> list[Ranked]:
    """Each further hit from one session, and each repeat of a text, counts for less than the one before."""
    from_session: dict[int, int] = {}
    repeats: dict[int, int] = {}
    ranked = []
    for entry in sorted(entries, key=lambda entry: (-entry.score, -entry.time, entry.text)):
        earlier, repeated = from_session.get(entry.session, 0), repeats.get(entry.text, 0)
        from_session[entry.session], repeats[entry.text] = earlier + 1, repeated + 1
        score = entry.score * SAME_SESSION_DISCOUNT**earlier * REPEAT_DISCOUNT**repeated
        ranked.append(Ranked(entry.is_dialogue, entry.row, score / (1 + score)))
    return sorted(ranked, key=lambda hit: -hit.relevance)
