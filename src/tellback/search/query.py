"""Turns any text into terms. Only a pair of double quotes has a meaning: it makes a phrase."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

from tellback.core.errors import InvalidInput
from tellback.core.text import identifier_parts, space_out, unspaced_run
from tellback.search.dates import Period, named_period
from tellback.store.keywords import phrase, tokenize

LONGEST_QUERY = 10_000
NO_SUCH_PHRASE = "No message has the quoted words in that order; any hits are the nearest."
_MOST_TERMS = 64
_LONGEST_EXACT_PHRASE = 16
_QUOTED = re.compile(r'["“„«]([^"“”«»]+)["”“»]')
_SURROGATE_OR_NUL = re.compile("[\0\ud800-\udfff]")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|t|d|m|re|ve|ll)\b", re.IGNORECASE)

_STOP_WORDS = """
a about after again all also am an and any are aren as at be because been before being both but by can could
couldn did didn do does doesn doing don down during each for from had hadn has hasn have haven having he her
here hers him his how i if in into is isn it its just me more most my no nor not of off on once only or other
our out over own she should shouldn so some such than that the their them then there these they this those
through to too under until up us very was wasn we were weren what when where which while who whom why will
with won would wouldn you your
"""

PART_WEIGHT = 0.5
COMPOUND_WEIGHT = 0.5


@dataclass(frozen=True)
class Term:
    """A word, or several that must stand together."""

    text: str
    stems: tuple[str, ...]
    weight: float = 1.0
    is_guess: bool = False
    """It stands for a word that was probably mistyped. Its text is only a stem."""

    @cached_property
    def expression(self) -> str:
        return phrase(self.text) + "*" * self.is_guess


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[Term]
    required: list[Term]
    """Quoted phrases."""
    whole: Term | None
    """All of a short query, as a phrase: someone who pastes an error wants that very text."""
    period: Period | None
    """A date that the query names."""


def parse_query(text: str) -> Query:
    if len(text) > LONGEST_QUERY:
        raise InvalidInput(f"The query has {len(text):,} characters; shorten it to {LONGEST_QUERY:,}.")
    text = unicodedata.normalize("NFC", _SURROGATE_OR_NUL.sub(" ", text)).strip()
    terms = list(_terms(text, drop_stop_words=True)) or list(_terms(text, drop_stop_words=False))
    distinct: dict[tuple[str, ...], Term] = {}
    for term in terms:
        distinct.setdefault(term.stems, term)
    required = [term for quoted in _QUOTED.findall(text) if (term := _phrase(quoted)).stems]
    whole = _phrase(text)
    return Query(
        text=text,
        terms=list(distinct.values())[:_MOST_TERMS],
        required=required[:_MOST_TERMS],
        whole=whole if 1 < len(whole.stems) <= _LONGEST_EXACT_PHRASE else None,
        period=named_period(text),
    )


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(_STOP_WORDS.split())


def _phrase(text: str, weight: float = 1.0) -> Term:
    spaced = space_out(text)
    return Term(spaced, tuple(stem for _, _, stem in tokenize(spaced.encode())), weight)


def _terms(text: str, *, drop_stop_words: bool) -> Iterator[Term]:
    if not text.isascii():
        for run in unspaced_run().findall(text):
            yield from (_phrase(first + second) for first, second in pairwise(run))
            if len(run) == 1:
                yield _phrase(run)
        text = unspaced_run().sub(" ", text)
    for chunk in _CONTRACTION.sub("", text).split():
        for term in _chunk_terms(chunk):
            if not (drop_stop_words and term.text.lower() in _stop_words()):
                yield term


def _chunk_terms(chunk: str) -> Iterator[Term]:
    """`src/getUser.py` gives its words, the parts of its identifiers, and itself as a phrase."""
    data = chunk.encode()
    tokens = tokenize(data)
    for start, stop, stem in tokens:
        word = data[start:stop].decode()
        yield Term(word, (stem,))
        parts = identifier_parts(word)
        yield from (_phrase(part, PART_WEIGHT / len(parts)) for part in parts)
    if len(tokens) > 1:
        yield _phrase(chunk, COMPOUND_WEIGHT)
