"""Tells whether anything matches a query well, since something is always nearest."""

import numpy as np

from tellback.search.candidates import Candidates, Field, FieldStatistics, Statistics
from tellback.search.query import Query
from tellback.search.ranking import term_shares

WEAK_NOTICE = "Nothing matches well; these are only the nearest messages."

# With the default model, most questions on things never discussed fall below this, most paraphrases above.
_CLOSE_MEANING = 0.33
_MOST_WORDS = 0.6
_MOST_WORDS_IN_TOOL_TEXT = 0.95


def matches_well(query: Query, candidates: Candidates, statistics: Statistics) -> bool:
    dialogue, tool = candidates.dialogue, candidates.tool
    return (
        bool((candidates.similarity[dialogue.allowed] >= _CLOSE_MEANING).any())
        or _best_share(query, dialogue, statistics.dialogue) >= _MOST_WORDS
        or _best_share(query, tool, statistics.tool) >= _MOST_WORDS_IN_TOOL_TEXT
    )


def _best_share(query: Query, field: Field, statistics: FieldStatistics) -> float:
    """The most of the query that one message has, with rare words counting for more."""
    shares = np.zeros(len(field.documents), np.float32)
    for share, (rows, _) in zip(term_shares(query, statistics), field.postings, strict=True):
        shares[rows] += share
    return float(shares[field.allowed].max(initial=0))
