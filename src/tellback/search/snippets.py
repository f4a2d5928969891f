"""Makes a hit of a message, with the stretch of it that shows why it was found."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, Protocol

from msgspec import structs

from tellback.core.records import DIALOGUE_KINDS
from tellback.core.results import Hit, Message, Session
from tellback.core.spelling import fold, fold_in_place
from tellback.core.text import identifier_parts, space_out
from tellback.search.query import Query
from tellback.store.keywords import tokenize
from tellback.store.reading import PLAIN_CHARACTERS

SNIPPET_CHARACTERS = 280
MOST_MARKS = 400
# A short word is mostly found inside longer ones, so it takes many more tries than there are marks.
_MOST_TRIES = 20_000
_SHARE_OF_A_PHRASE = 0.2

Span = tuple[int, int]


class Mark(NamedTuple):
    start: int
    stop: int
    stem: str


class Marker(Protocol):
    """Finds in a text what a search looked for."""

    def marks(self, text: str) -> list[Mark]: ...

    def share_of(self, stem: str) -> float:
        """Return how much of the query a mark stands for."""

    def quote(self, text: str, window: Span) -> tuple[str, list[Span]]:
        """Return a stretch of the text on one line, and where the matches are in it."""


class Highlighter:
    """Finds a query's words in a text, in any form that the index takes for the same word."""

    def __init__(self, query: Query, shares: Mapping[str, float] | None = None) -> None:
        self._shares = shares or {}
        self._roots = tuple(term.stems[0] for term in query.terms if term.is_root)
        self._stems = {term.stems[0] for term in query.terms if len(term.stems) == 1}
        phrases = [*query.required, *([query.whole] if query.whole else [])]
        unspaced = [term for term in query.terms if not term.text.isascii() and term.text.startswith(" ")]
        # A stem may end in letters that the word lacks (happy, happi), so only its start is looked for.
        starts = {stem[: max(len(stem) - 2, 3)] for stem in self._stems}
        words = [term for term in query.terms if len(term.stems) == 1]
        starts |= {
            fold_in_place(each).lower() for term in words for each in (term.text, term.unfolded) if each
        }
        self._starts = sorted(starts)
        self._phrases = [_phrase_pattern(term.text) for term in (*phrases, *unspaced)]

    def marks(self, text: str) -> list[Mark]:
        text = fold_in_place(text)
        found = set(self._word_marks(text))
        for pattern in self._phrases:
            for _, match in zip(range(MOST_MARKS), pattern.finditer(text), strict=False):
                found.add(Mark(*match.span(), pattern.pattern))
        return sorted(found)

    def share_of(self, stem: str) -> float:
        return self._shares.get(stem, _SHARE_OF_A_PHRASE)

    def quote(self, text: str, window: Span) -> tuple[str, list[Span]]:
        line = " ".join(excerpt(text, window).split())
        spans: list[Span] = []
        for start, stop, _ in self.marks(line):
            if spans and start <= spans[-1][1]:
                spans[-1] = (spans[-1][0], max(stop, spans[-1][1]))
            else:
                spans.append((start, stop))
        return line, spans

    def _word_marks(self, text: str) -> Iterator[Mark]:
        lowered = text.lower()
        if len(lowered) != len(text):
            lowered = "".join(character.lower()[0] for character in text)
        for beginning in self._starts:
            starts = islice(_places_of(beginning, lowered), _MOST_TRIES)
            marks = (self._mark_at(text, start) for start in starts if _starts_a_word(text, start))
            yield from islice(filter(None, marks), MOST_MARKS)

    def _mark_at(self, text: str, start: int) -> Mark | None:
        if not (match := _WORD.match(text, start)):
            return None
        for word in (match[0], *identifier_parts(match[0])[:1]):
            if (stem := _stem(word)) in self._stems or stem.startswith(self._roots):
                return Mark(start, start + len(word), stem)
        return None


_WORD = re.compile(r"[^\W_\u0e00-\U0002ffff]{1,80}")


def _places_of(part: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(part, place + 1)) >= 0:
        yield place


def _starts_a_word(text: str, place: int) -> bool:
    """Tell whether a word starts here, or a part of one such as `userId` or `HTTPServer`."""
    before = text[place - 1] if place else " "
    if not (before.isalnum() and before.isascii()):
        return True
    return text[place].isupper() and (not before.isupper() or text[place + 1 : place + 2].islower())


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    tokens = tokenize(fold(word).encode())
    return tokens[0][2] if tokens else ""


def _phrase_pattern(text: str) -> re.Pattern[str]:
    data = space_out(text).encode()
    words = [re.escape(data[start:stop].decode()) for start, stop, _ in tokenize(data)]
    return re.compile(r"[\W_]{0,8}".join(words), re.IGNORECASE)


def best_window(text: str, marks: list[Mark], passage: Span | None, size: int) -> Span:
    """Return the stretch with the most different query words. The closest passage counts as one more."""
    if len(text) <= size:
        return 0, len(text)
    best_start, best_value = (passage[0] if passage else 0), 0.0
    inside: Counter[str] = Counter()
    last = 0
    for first, mark in enumerate(marks):
        while last < len(marks) and (last <= first or marks[last].stop <= mark.start + size * 3 // 4):
            inside[marks[last].stem] += 1
            last += 1
        value = len(+inside) + (1.5 if passage and passage[0] <= mark.start < passage[1] else 0)
        if value > best_value and (value > 1 or not passage):
            best_start, best_value = _lead_in(text, mark.start, size // 4), value
        inside[mark.stem] -= 1
    if best_start + size > len(text):
        best_start = _lead_in(text, best_start, best_start + size - len(text), farthest=True)
    stop = min(best_start + size, len(text))
    space = text.rfind(" ", stop - size // 8, stop)
    return best_start, space if space > 0 and stop < len(text) else stop


def _lead_in(text: str, position: int, most: int, *, farthest: bool = False) -> int:
    """Return the start of a sentence that began a little earlier, or else of a word."""
    earliest = max(position - most, 0)
    find = text.find if farthest else text.rfind
    for boundary in ("\n", ". "):
        if (found := find(boundary, earliest, position)) >= 0:
            return found + len(boundary)
    space = text.find(" ", earliest, position)
    return space + 1 if earliest and space >= 0 else earliest


def excerpt(text: str, window: Span) -> str:
    start, stop = window
    return (
        ("…" if text[:start].strip() else "") + text[start:stop].strip() + ("…" if stop < len(text) else "")
    )


def make_hit(message: Message, session: Session | None, relevance: float) -> Hit:
    """Return a hit that is yet to be given its snippet."""
    fields = structs.asdict(message)
    if message.kind not in DIALOGUE_KINDS:
        fields["content"] = message.content[:PLAIN_CHARACTERS]
    return Hit(
        **fields,
        snippet="",
        relevance_score=relevance,
        session_title=session.title if session else None,
        tool=session.tool if session else None,
        owner=session.owner if session else None,
        host=session.host if session else None,
    )
