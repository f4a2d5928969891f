"""Scores candidates. A pure function of them and of the corpus statistics.

A score is a sum of points for evidence. Words are measured against a perfect match rather than the best one
found, so words that match badly earn little and leave the order to meaning. Much of the evidence lies
around a message, because an answer seldom repeats its question: in its neighbours, and in its session.

The points were fitted on coding logs and on everyday conversations at once; `docs/search.md` says how.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from tellback.core.records import KINDS, ROLES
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

WORDS = 1.1
WORDS_NEARBY = 4.5
WHOLE_PHRASE = 1.5
MEANING = 5.3
MEANING_NEARBY = 2.1
SESSION_BEST = 3.6
SESSION_TOPIC = 5.7
ANSWERS_A_MATCH = 1.1
IS_A_QUESTION = -0.6
IN_THE_PERIOD = 3.3
KIND_POINTS = {"summary": -2.0, "plan": -2.0, "episode": -2.0, "injected": -2.5, "thinking": -1.0}
REPEATED_TEXT = -3.0
SAME_SESSION = -0.2
# Saved files and git contexts: how many are shown, and below dialogue with what share of their words.
MOST_BYPRODUCTS = 2
MATCHES_AS_WELL = 0.75

# What a word counts for when it stands in the message this far before or after.
NEARBY_WORDS = {-2: 0.6, -1: 1.0, 1: 0.6, 2: 0.4}
NEARBY_MEANING = {-2: 1 / 6, -1: 1 / 3, 1: 1 / 3, 2: 1 / 6}

# BM25's k1 and b.
SATURATION = 0.9
LENGTH_EFFECT = 0.4
# A very short message says little, and a very long one matches by chance. Points for each factor of e.
BEST_LENGTH = 100
TOO_SHORT = -0.7
TOO_LONG = -0.4

TOOL_SHARE = 0.92
TOOL_SCATTERED_SHARE = 0.75
TOOL_TOO_LONG = -0.15

# A score of EVEN is a relevance of one half, and each SPREAD more multiplies its odds by e.
EVEN = 8.0
SPREAD = 3.0

# With the default model, most questions on things never discussed fall below this, most paraphrases above.
_CLOSE_MEANING = 0.33
_MOST_WORDS = 0.6
_MOST_WORDS_IN_TOOL_TEXT = 0.95

_KIND_POINTS = np.array([KIND_POINTS.get(kind, 0.0) for kind in KINDS], np.float32)
_WEEK = 7 * 86_400_000
_SHORTLIST_MARGIN = 150
# Less of the query than this earns tool text next to nothing.
_LEAST_TOOL_MATCH = 0.05
# Tool text that has less of the query than this many others is not scored.
_MOST_TOOL_MATCHES = 20_000


class Ranked(NamedTuple):
    is_dialogue: bool
    row: int
    relevance: float


class _Entry(NamedTuple):
    score: float
    time: int
    is_dialogue: bool
    row: int
    session: int
    text: int


def rank(query: Query, candidates: Candidates, statistics: Statistics, limit: int) -> list[Ranked]:
    """Return the best `limit` candidates, best first."""
    dialogue, tool = candidates.dialogue, candidates.tool
    documents = dialogue.documents
    shares = term_shares(query, statistics.dialogue)
    words = _bm25(dialogue, shares, statistics.dialogue)
    meaning = np.fmax(candidates.similarity, 0, dtype=np.float32)
    strength = _strength(words, meaning)
    session_best, session_topic = _sessions(candidates, strength, meaning)
    neighbours = _Neighbours(documents)

    scores = WORDS * words + WORDS_NEARBY * _words_nearby(dialogue, shares, neighbours) + MEANING * meaning
    for step, share in NEARBY_MEANING.items() if meaning.any() else ():
        scores += MEANING_NEARBY * share * neighbours.at(step, meaning)
    scores += (SESSION_BEST * session_best + SESSION_TOPIC * session_topic)[documents.session]
    scores += ANSWERS_A_MATCH * neighbours.at(-1, strength * documents.asks) + IS_A_QUESTION * documents.asks
    phrase_points = _phrase_points(query)
    scores[dialogue.exact] += phrase_points
    excess = documents.log_length - math.log(BEST_LENGTH)
    scores += np.where(excess < 0, -TOO_SHORT, TOO_LONG) * excess

    size = limit + _SHORTLIST_MARGIN
    is_found, is_byproduct = (strength > 0) & dialogue.allowed, _byproducts(dialogue)
    rows: Integers = np.flatnonzero(is_found & is_byproduct)
    byproducts = _diversify(_shortlist(documents, True, rows, scores[rows], query, size))[:MOST_BYPRODUCTS]
    rows = np.flatnonzero(is_found & ~is_byproduct)
    entries = _shortlist(documents, True, rows, scores[rows], query, size)
    rows, tool_scores = _tool_scores(
        tool, term_shares(query, statistics.tool), float(meaning.max(initial=0)), session_best, phrase_points
    )
    entries += _shortlist(tool.documents, False, rows, tool_scores, query, size)
    return _with_byproducts(_diversify(entries), byproducts, dialogue, shares)[:limit]


def _byproducts(dialogue: Field) -> Flags:
    """Flag the episodes in the role of a tool, unless episodes are all that is searched."""
    is_episode = dialogue.documents.kind == KINDS.index("episode")
    is_mixed = (dialogue.allowed & ~is_episode).any()
    found: Flags = is_episode & (dialogue.documents.role == ROLES.index("tool")) & is_mixed
    return found


def _with_byproducts(
    ranked: list[Ranked], byproducts: list[Ranked], dialogue: Field, shares: Floats
) -> list[Ranked]:
    """Merge the byproducts in, each below all the conversation that has about as much of the query."""
    if not byproducts:
        return ranked
    match = _share_matched(dialogue, shares)
    is_episode = dialogue.documents.kind == KINDS.index("episode")
    spoken = [hit for hit in ranked if hit.is_dialogue and not is_episode[hit.row]]
    lowered = []
    for each in byproducts:
        above = [hit.relevance for hit in spoken if match[hit.row] >= MATCHES_AS_WELL * match[each.row]]
        lowered.append(each._replace(relevance=min([each.relevance, *above])))
    return sorted(ranked + lowered, key=lambda hit: -hit.relevance)


def _phrase_points(query: Query) -> float:
    """Return the points for having the whole query. Two words stand together by chance, but six do not."""
    words = len(query.whole.stems) if query.whole else 1
    return WHOLE_PHRASE * min(max(words / 2, 1), 3)


def term_shares(query: Query, statistics: FieldStatistics) -> Floats:
    """Return each term's share of a perfect match, by BM25's measure of rarity."""
    frequencies = statistics.frequencies
    weights = np.array([term.weight for term in query.terms[: len(frequencies)]])
    rarity = weights * np.log(1 + (statistics.documents - frequencies + 0.5) / (frequencies + 0.5))
    shares: Floats = rarity / max(float(rarity.sum()), 1e-9)
    return shares


def _share_matched(field: Field, shares: Floats) -> Floats:
    """Return how much of the query each message has."""
    match = np.zeros(len(field.documents), np.float32)
    for share, (rows, _) in zip(shares, field.postings, strict=True):
        match[rows] += share
    return match


def _bm25(field: Field, shares: Floats, statistics: FieldStatistics) -> Floats:
    scores = np.zeros(len(field.documents), np.float32)
    for share, (rows, counts) in zip(shares, field.postings, strict=True):
        length = field.documents.length[rows] / statistics.mean_length
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * length)
        scores[rows] += share * counts * (SATURATION + 1) / (counts + damping)
    return scores


def _strength(words: Floats, meaning: Floats) -> Floats:
    """Return each message's own evidence, as others get to share it."""
    strength: Floats = 0.6 * words + 1.7 * meaning
    return strength


class _Neighbours:
    def __init__(self, documents: Documents) -> None:
        self._adjacent = documents.adjacent

    def at(self, step: int, values: Floats) -> Floats:
        """Return for each message the value of the one that many steps on in its conversation, or 0."""
        gap, found = abs(step), np.zeros_like(values)
        if step < 0:
            found[gap:] = values[:-gap] * self._adjacent[gap]
        else:
            found[:-gap] = values[gap:] * self._adjacent[gap]
        return found

    def having(self, step: int, rows: Integers) -> Integers:
        """Return the messages that have one of these that many steps on."""
        gap = abs(step)
        first: Integers = rows if step < 0 else rows - gap
        first = first[(first >= 0) & (first < len(self._adjacent[gap]))]
        first = first[self._adjacent[gap][first]]
        found: Integers = first + gap if step < 0 else first
        return found


def _words_nearby(field: Field, shares: Floats, neighbours: _Neighbours) -> Floats:
    """Return how much of the query is in or beside each message. A word counts once, where worth most."""
    scores = np.zeros(len(field.documents), np.float32)
    for share, (rows, _) in zip(shares, field.postings, strict=True):
        if len(rows):
            worth = np.zeros_like(scores)
            for step in sorted(NEARBY_WORDS, key=NEARBY_WORDS.__getitem__):
                worth[neighbours.having(step, rows)] = NEARBY_WORDS[step] * share
            worth[rows] = share
            scores += worth
    return scores


def _sessions(candidates: Candidates, strength: Floats, meaning: Floats) -> tuple[Floats, Floats]:
    """Return each session's strongest evidence, and how close in meaning its messages are on average."""
    session, sizes = candidates.dialogue.documents.session, candidates.dialogue.documents.session_sizes
    best, topic = np.zeros((2, max(len(sizes), len(candidates.tool.documents.session_sizes))), np.float32)
    np.maximum.at(best, session, strength)
    if candidates.topics is not None:
        topic = candidates.topics
    elif meaning.any():
        topic[: len(sizes)] = np.bincount(session, meaning) / np.maximum(sizes, 1)
    return best, topic


def _tool_scores(
    field: Field, shares: Floats, best_meaning: float, session_best: Floats, phrase_points: float
) -> tuple[Integers, Floats]:
    """Return the rows of the tool text that matches, and their scores.

    Tool text has no vectors. If it holds the very query, it scores just below what dialogue would.
    Long output holds most words by chance, so an incomplete or scattered match counts for much less.
    """
    match = _share_matched(field, shares)
    is_exact = np.zeros(len(match), bool)
    is_exact[field.exact] = True
    rows = np.flatnonzero((match > _LEAST_TOOL_MATCH) & field.allowed)
    if len(rows) > _MOST_TOOL_MATCHES:
        shared = match[rows]
        rows = rows[shared >= np.partition(shared, -_MOST_TOOL_MATCHES)[-_MOST_TOOL_MATCHES]]
    match = match[rows] ** 2 * np.where(is_exact[rows], 1, TOOL_SCATTERED_SHARE)
    meaning = match * best_meaning
    session = np.maximum(session_best[field.documents.session[rows]], _strength(match, meaning))
    scores = (WORDS + WORDS_NEARBY) * match + (MEANING + MEANING_NEARBY) * meaning + SESSION_BEST * session
    scores = TOOL_SHARE * (scores + phrase_points * is_exact[rows])
    return rows, scores + TOOL_TOO_LONG * np.log1p(field.documents.length[rows] / BEST_LENGTH)


def _shortlist(
    documents: Documents, is_dialogue: bool, rows: Integers, scores: Floats, query: Query, size: int
) -> list[_Entry]:
    scores = scores + _KIND_POINTS[documents.kind[rows]]
    if query.period:
        times = documents.time[rows]
        is_within = (times >= query.period.start) & (times < query.period.stop)
        # People also tell of a day in the week after it.
        is_soon_after = (times >= query.period.stop) & (times < query.period.stop + _WEEK)
        scores = scores + IN_THE_PERIOD * (is_within + 0.7 * is_soon_after)
    if len(rows) > size:
        best = np.argpartition(scores, -size)[-size:]
        rows, scores = rows[best], scores[best]
    columns = (scores.round(4), documents.time[rows], rows, documents.session[rows], documents.text[rows])
    return [
        _Entry(score, time, is_dialogue, row, session, text)
        for score, time, row, session, text in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _diversify(entries: list[_Entry]) -> list[Ranked]:
    """Order the entries, counting each further hit from a session, and each repeat of a text, for less."""
    from_session: defaultdict[int, int] = defaultdict(int)
    repeats: defaultdict[int, int] = defaultdict(int)
    scored = []
    for entry in sorted(entries, key=lambda entry: (-entry.score, -entry.time, entry.text)):
        crowding = from_session[entry.session] + 3 * max(from_session[entry.session] - 5, 0)
        scored.append((entry.score + SAME_SESSION * crowding + REPEATED_TEXT * repeats[entry.text], entry))
        from_session[entry.session] += 1
        repeats[entry.text] += 1
    scored.sort(key=lambda pair: -pair[0])
    return [Ranked(entry.is_dialogue, entry.row, _relevance(score)) for score, entry in scored]


def _relevance(score: float) -> float:
    return (1 + math.tanh((score - EVEN) / SPREAD / 2)) / 2


def matches_well(query: Query, candidates: Candidates, statistics: Statistics) -> bool:
    """Tell whether anything matches the query well, since something is always nearest."""
    dialogue, tool = candidates.dialogue, candidates.tool
    return (
        bool((candidates.similarity[dialogue.allowed] >= _CLOSE_MEANING).any())
        or _best_share(query, dialogue, statistics.dialogue) >= _MOST_WORDS
        or _best_share(query, tool, statistics.tool) >= _MOST_WORDS_IN_TOOL_TEXT
    )


def _best_share(query: Query, field: Field, statistics: FieldStatistics) -> float:
    """Return the most of the query that one message has, with rare words counting for more."""
    return float(_share_matched(field, term_shares(query, statistics))[field.allowed].max(initial=0))
