"""PostgreSQL's full-text types, filled with the stems of agent.db's tokenizer so that both find the same."""

from collections.abc import Iterable

from tellback.core.text import indexed_text
from tellback.search.query import Term
from tellback.store.keywords import tokenize

# The limits of a tsvector, which may take 1 MB in all.
_LAST_POSITION = 16_383
_MOST_POSITIONS = 64
_MOST_STEMS = 12_000
_LONGEST_STEM_BYTES = 64


def tsvector(text: str) -> str:
    positions: dict[str, list[str]] = {}
    for position, (_, _, whole) in enumerate(tokenize(indexed_text(text).encode()), 1):
        stem = _cut(whole)
        if stem in positions:
            if position < _LAST_POSITION and len(positions[stem]) < _MOST_POSITIONS:
                positions[stem].append(str(position))
        elif len(positions) < _MOST_STEMS:
            positions[stem] = [str(min(position, _LAST_POSITION))]
    return " ".join(f"{_quoted(stem)}:{','.join(found)}" for stem, found in positions.items())


def tsquery(terms: Iterable[Term]) -> str:
    """All of the terms, each with its words in a row."""
    return " & ".join(f"({' <-> '.join(_quoted(_cut(stem)) for stem in term.stems)})" for term in terms)


def _cut(stem: str) -> str:
    """A longer word, such as a hash, is found by its start."""
    return stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")


def _quoted(stem: str) -> str:
    return "'" + stem.replace("\\", "\\\\").replace("'", "''") + "'"
