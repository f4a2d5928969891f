"""Finds the word that was meant, for a query word that no message has."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from string import ascii_lowercase

from tellback.search.query import Query, Term
from tellback.store import keywords
from tellback.store.database import Database

_SHORTEST_WORD = 5
_LONGEST_WORD = 40
_MOST_WORDS = 3
# Paraphrases hold correct words that no message has, so a guess counts for less than a word that was typed.
_GUESS_WEIGHT = 0.8


def doubtful_terms(terms: Iterable[Term]) -> list[Term]:
    """Of terms that no message has, those that could be mistyped words."""
    words = [term for term in terms if len(term.stems) == 1 and term.weight == 1 and term.text.isalpha()]
    return [term for term in words if _SHORTEST_WORD <= len(term.text) <= _LONGEST_WORD][:_MOST_WORDS]


def near_stems(database: Database, term: Term) -> Counter[str]:
    """The stems of the words one slip away, and how many messages have each."""
    word = term.text.lower()
    wanted = stems_one_slip_away(word)
    # Scanning all terms would be slow, and a slip is rarely in the first letter.
    found = keywords.terms_starting(database, "dialogue", {word[0], word[1:3], word[1] + word[0]})
    found += keywords.terms_starting(database, "tool", [word[:4]])
    near: Counter[str] = Counter()
    for stem, messages in found:
        if stem in wanted:
            near[stem] += messages
    return near


def corrected(query: Query, guesses: dict[Term, str]) -> Query:
    terms = [
        Term(guesses[term], (guesses[term],), _GUESS_WEIGHT, is_guess=True) if term in guesses else term
        for term in query.terms
    ]
    return replace(query, terms=list(dict.fromkeys(terms)))


@lru_cache(maxsize=16)
def stems_one_slip_away(word: str) -> frozenset[str]:
    """A slip is a letter added, dropped or changed, or two letters swapped."""
    variants = []
    for position in range(len(word) + 1):
        before, after = word[:position], word[position:]
        variants += [before + after[1:], before + after[1::-1] + after[2:]]
        variants += [before + letter + rest for letter in ascii_lowercase for rest in (after, after[1:])]
    stems = (stem for _, _, stem in keywords.tokenize(" ".join(variants).encode()))
    return frozenset(stem for stem in stems if len(stem) >= _SHORTEST_WORD - 1)
