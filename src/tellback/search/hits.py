"""Completes the ranked hits: an error with its fix, a statement with its successor, a turn's other half."""

from functools import cached_property
from typing import Any

from msgspec import Struct, field

from tellback.core.prompts import gist, own_words
from tellback.core.results import Hit, Message, SearchResults
from tellback.search import A, Backend, K
from tellback.search.query import Query
from tellback.search.snippets import SNIPPET_CHARACTERS, Mark, Marker, Span, best_window
from tellback.search.turns import changes_anything, supersedes

_COUNTERPART_CHARACTERS = 160
_COMPARED_CHARACTERS = 700
_MOST_COMPARED = 20
_MOST_FIXES = 10
_STATEMENTS = ("prompt", "reply", "plan", "episode")


class Found(Struct, eq=False, dict=True):
    """A hit, with what is needed to quote more of it."""

    hit: Hit
    key: Any
    text: str
    marker: Marker
    passages: dict[Span, float] = field(default_factory=dict)
    """How close in meaning each is to the query, as far as that is known."""
    counterpart: Message | None = None
    """Its question, or its answer."""

    @cached_property
    def marks(self) -> list[Mark]:
        return self.marker.marks(self.text)

    @cached_property
    def statement(self) -> str:
        """The part of it that speaks of the query."""
        return self.text[slice(*self.window(_COMPARED_CHARACTERS))]

    def window(self, size: int) -> Span:
        closest = max(self.passages, key=self.passages.__getitem__, default=None)
        return best_window(self.text, self.marks if len(self.text) > size else [], closest, size)


class Outcome(Struct):
    """A search's results, with what is needed to pack them into a budget."""

    found: list[Found]
    results: SearchResults


def complete(backend: Backend[A, K], found: list[Found]) -> list[Found]:
    """Give each hit its snippet, and its question or its answer."""
    for each in found:
        each.hit.snippet, each.hit.highlights = each.marker.quote(each.text, each.window(SNIPPET_CHARACTERS))
        if other := backend.counterpart(each.key):
            each.counterpart = other
            if other.kind == "prompt":
                each.hit.question = gist(own_words(other.content), _COUNTERPART_CHARACTERS) or None
            else:
                each.hit.answer = gist(other.content, _COUNTERPART_CHARACTERS) or None
    return found


def fixes_first(backend: Backend[A, K], found: list[Found], stop: str | None) -> list[Found]:
    """Give errors their fixes. Of the hits with one error, one that was fixed comes first."""
    results = [each for each in found if each.hit.kind == "tool_result"][:_MOST_FIXES]
    errors = {each.hit.id: backend.error(each.key, stop) for each in results}
    found = list(found)
    for each in results:
        signature, each.hit.fix = errors[each.hit.id]
        same = (other for other in results if errors[other.hit.id][0] == signature)
        if each.hit.fix and not (first := min(same, key=found.index)).hit.fix:
            _put_before(found, each, first)
    return found


def current_first(found: list[Found], query: Query) -> list[Found]:
    """Mark the hits that a later one has changed, and put that one first unless the past is asked for."""
    subject = frozenset(stem for term in query.terms for stem in term.stems)
    said = [each for each in found[:_MOST_COMPARED] if each.hit.kind in _STATEMENTS and each.hit.timestamp]
    may_change = [each for each in said if not (each.hit.rewound or each.hit.thread)]
    found = list(found)
    for earlier in sorted(said, key=_time, reverse=True):
        for later in may_change:
            if later.hit.agent != earlier.hit.agent or _time(later) <= _time(earlier):
                continue
            if changes_anything(later.statement) and supersedes(later.statement, earlier.statement, subject):
                earlier.hit.superseded_by = later.hit.id
                if not query.is_about_the_past:
                    _put_before(found, later, earlier)
                break
    return found


def _time(found: Found) -> str:
    return found.hit.timestamp or ""


def _put_before(found: list[Found], moved: Found, other: Found) -> None:
    """Move a hit up. It takes the other's score, so that scores still fall down the list."""
    if found.index(moved) > (place := found.index(other)):
        found.remove(moved)
        found.insert(place, moved)
        moved.hit.relevance_score = other.hit.relevance_score
