"""Orders candidates. A pure function of them and of the corpus statistics.

A score is the sum of each piece of `evidence` times its points. `bench/fit.py` fits the points.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tellback.core.records import KINDS, ROLES
from tellback.search.candidates import Candidates, Documents, Field, Flags, Floats, Integers, Statistics
from tellback.search.evidence import Column, Evidence, lateness, share_matched, term_shares
from tellback.search.query import Query

POINTS = {
    "words": 1.7,
    "words_nearby": 5.7,
    "whole_phrase": 1.2,
    "meaning": 8.6,
    "session_best": 6.6,
    "session_topic": 2.8,
    "answers_a_match": 1.6,
    "concludes_a_match": 0.7,
    "is_a_question": -0.3,
    "too_short": -0.8,
    "too_long": -1.0,
    "narration": -1.3,
    "plan": -2.3,
    "summary": -5.6,
    "own_words": 6.4,
    "own_words_too_long": -4.6,
    "in_the_period": 4.6,
    "later": 0.2,
    "later_if_asked": 3.0,
    "tool": -0.4,
    "tool_words": 15.2,
    "tool_meaning": 12.7,
    "tool_beside_dialogue": -1.4,
    "tool_phrase": 0.6,
    "tool_too_long": -2.0,
    "injected": -1.1,
    "thinking": -0.6,
}
# No set of questions has these, so they are set by judgement.
SET_POINTS = {"episode": -2.0, "rewound": -3.0, "concludes_if_broad": 2.0, "pasted": 5.0}
REPEATED_TEXT = -3.0
SAME_SESSION = -0.1
SAME_SESSION_IF_BROAD = -3.0
# Saved files and git contexts: how many are shown, and below dialogue with what share of their words.
MOST_BYPRODUCTS = 2
MATCHES_AS_WELL = 0.75

# A score of EVEN is a relevance of one half, and each SPREAD more multiplies its odds by e.
EVEN = 11.5
SPREAD = 3.5

# Most questions on things never discussed fall below this cosine, and most paraphrases above.
_CLOSE_MEANING = 0.31
# It must be closer if the query has a name that was never said, and by the share of its unknown words.
_FOR_AN_UNKNOWN_NAME = 0.33
_FOR_UNKNOWN_WORDS = 0.25
_MOST_WORDS = 0.6
_MOST_WORDS_IN_TOOL_TEXT = 0.95
_SHORTLIST_MARGIN = 150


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
    dialogue, documents = candidates.dialogue, candidates.dialogue.documents
    evidence, size = Evidence(query, candidates, statistics), limit + _SHORTLIST_MARGIN
    scores = total(evidence.of_dialogue(), len(documents))
    is_found, is_byproduct = (evidence.strength > 0) & dialogue.allowed, _byproducts(dialogue)
    rows = best_of(np.flatnonzero(is_found & is_byproduct), scores, size)
    byproducts = _diversify(_entries(documents, True, rows, scores[rows]), query)[:MOST_BYPRODUCTS]

    rows = best_of(np.flatnonzero(is_found & ~is_byproduct), scores, size)
    by_time = total(lateness(query, documents.time[rows], scores[rows]), len(rows))
    entries = _entries(documents, True, rows, scores[rows] + by_time)
    scores = total(evidence.of_tool_text(), len(evidence.tool_rows))
    best = best_of(np.arange(len(scores)), scores, size)
    entries += _entries(candidates.tool.documents, False, evidence.tool_rows[best], scores[best])
    return _with_byproducts(_diversify(entries, query), byproducts, dialogue, evidence.shares)[:limit]


def total(columns: Iterable[Column], count: int) -> Floats:
    scores, points = np.zeros(count, np.float32), POINTS | SET_POINTS
    for name, values in columns:
        scores += np.float32(points[name]) * values
    return scores


def best_of(rows: Integers, scores: Floats, size: int) -> Integers:
    return rows[np.argpartition(scores[rows], -size)[-size:]] if len(rows) > size else rows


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
    match = share_matched(dialogue, shares)
    is_episode = dialogue.documents.kind == KINDS.index("episode")
    spoken = [hit for hit in ranked if hit.is_dialogue and not is_episode[hit.row]]
    lowered = []
    for each in byproducts:
        above = [hit.relevance for hit in spoken if match[hit.row] >= MATCHES_AS_WELL * match[each.row]]
        lowered.append(each._replace(relevance=min([each.relevance, *above])))
    return sorted(ranked + lowered, key=lambda hit: -hit.relevance)


def _entries(documents: Documents, is_dialogue: bool, rows: Integers, scores: Floats) -> list[_Entry]:
    columns = (scores.round(4), documents.time[rows], rows, documents.session[rows], documents.text[rows])
    return [
        _Entry(score, time, is_dialogue, row, session, text)
        for score, time, row, session, text in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _diversify(entries: list[_Entry], query: Query) -> list[Ranked]:
    """Order the entries, counting each further hit from a session, and each repeat of a text, for less."""
    same_session = SAME_SESSION_IF_BROAD if query.is_broad else SAME_SESSION
    from_session: defaultdict[int, int] = defaultdict(int)
    repeats: defaultdict[int, int] = defaultdict(int)
    scored = []
    for entry in sorted(entries, key=lambda entry: (-entry.score, -entry.time, entry.text)):
        crowding = from_session[entry.session] + 3 * max(from_session[entry.session] - 5, 0)
        scored.append((entry.score + same_session * crowding + REPEATED_TEXT * repeats[entry.text], entry))
        from_session[entry.session] += 1
        repeats[entry.text] += 1
    scored.sort(key=lambda pair: -pair[0])
    return [Ranked(entry.is_dialogue, entry.row, _relevance(score)) for score, entry in scored]


def _relevance(score: float) -> float:
    return (1 + math.tanh((score - EVEN) / SPREAD / 2)) / 2


def matches_well(query: Query, candidates: Candidates, statistics: Statistics) -> bool:
    """Tell whether anything matches the query well, since something is always nearest."""
    dialogue, tool = candidates.dialogue, candidates.tool
    shares, needed = term_shares(query, statistics.dialogue), _CLOSE_MEANING
    if query.is_english:  # in another language than the history's, every word is unknown
        counted = zip(query.terms, shares, statistics.dialogue.frequencies, strict=False)
        unknown = {term.text: share for term, share, count in counted if term.is_word and not count}
        has_name = any(not word.islower() and not query.text.startswith(word) for word in unknown)
        needed += _FOR_AN_UNKNOWN_NAME * has_name + _FOR_UNKNOWN_WORDS * sum(unknown.values())
    in_tool_text = share_matched(tool, term_shares(query, statistics.tool))
    return bool(
        (candidates.similarity[dialogue.allowed] >= needed).any()
        or (share_matched(dialogue, shares)[dialogue.allowed] >= _MOST_WORDS).any()
        or (in_tool_text[tool.allowed] >= _MOST_WORDS_IN_TOOL_TEXT).any()
        or tool.allowed[candidates.same_error].any()
    )
