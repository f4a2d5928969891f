"""Runs a search on any backend: retrieves candidates, corrects the query, ranks, and reads the hits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.results import Hit, Message, SearchResults, SearchType
from tellback.search import A, Backend, Filters, K
from tellback.search.candidates import Request, Retrieved
from tellback.search.query import corrected, parse_query, possible_typos
from tellback.search.ranking import matches_well, rank
from tellback.search.snippets import Highlighter, Marker, Span, make_hit

_NO_SUCH_PHRASE = "No message has the quoted words in that order; any hits are the nearest."
_WEAK = "Nothing matches well; these are only the nearest messages."


class Found(NamedTuple):
    """A hit, with what is needed to quote more of it."""

    hit: Hit
    text: str
    passage: Span | None
    counterpart: Callable[[], Message | None]
    """Reads its question, or its answer."""


@dataclass
class Outcome:
    """A search's results, with what is needed to pack them into a budget."""

    marker: Marker
    found: list[Found]
    results: SearchResults


def search(backend: Backend[A, K], text: str, type: SearchType, filters: Filters, limit: int) -> Outcome:
    """Return the backend's `limit` best matches for any text."""
    request = Request(parse_query(text), filters, limit, type != "semantic", type != "keyword")
    request, retrieved = _retrieve(backend, request)
    query, candidates, statistics = request.query, retrieved.candidates, retrieved.statistics
    has_messages = statistics.dialogue.documents or statistics.tool.documents
    is_any_allowed = candidates.dialogue.allowed.any() or candidates.tool.allowed.any()
    if query.required and type == "hybrid" and has_messages and not is_any_allowed:
        backend.notices.append(_NO_SUCH_PHRASE)
        query = replace(query, required=[])
        request, retrieved = _retrieve(backend, replace(request, query=query))
    typos = possible_typos(retrieved.unmatched)
    if guesses := {term: stem for term in typos if (stem := backend.guess_stem(term))}:
        query = corrected(query, guesses)
        request, retrieved = _retrieve(backend, replace(request, query=query))

    highlighter = Highlighter(query)
    found = _read_hits(backend, request, retrieved, highlighter)
    is_weak = bool(found) and not matches_well(query, retrieved.candidates, retrieved.statistics)
    dialogue = retrieved.statistics.dialogue.documents
    results = SearchResults(
        query=query.text,
        type=type,
        count=len(found),
        results=[each.hit for each in found],
        # Rounded down, so that 1 means all.
        semantic_coverage=retrieved.embedded * 10_000 // dialogue / 10_000 if dialogue else 1.0,
        weak=is_weak,
        # A backend that is asked twice may say the same twice.
        notices=list(dict.fromkeys(backend.notices)) + [_WEAK] * is_weak,
    )
    return Outcome(highlighter, found, results)


def _retrieve(backend: Backend[A, K], request: Request) -> tuple[Request, Retrieved[K]]:
    """Return the request as it was answered, and the answer. Without a model, words alone must do."""
    try:
        return request, backend.retrieve(request)
    except EmbeddingUnavailable as error:
        if not request.use_words:
            raise
        backend.notices.append(f"Searched by keyword only. {error}")
    request = replace(request, use_meaning=False)
    return request, backend.retrieve(request)


def _read_hits(
    backend: Backend[A, K], request: Request, retrieved: Retrieved[K], highlighter: Highlighter
) -> list[Found]:
    """Rank the candidates, and read the best. A message that two agents hold is one hit."""
    query, limit = request.query, request.limit
    ranked = rank(query, retrieved.candidates, retrieved.statistics, backend.oversampling * limit)
    waiting = [each for each in ranked if each.relevance >= request.filters.min_relevance]
    found: dict[str, Found] = {}
    while waiting and (room := limit - len(found)):
        best, waiting = waiting[:room], waiting[room:]
        places = [retrieved.locate(each.is_dialogue, each.row) for each in best]
        stored = backend.read([key for key, _ in places])
        for each, (key, passage) in zip(best, places, strict=True):
            message, session = stored.get(key, (None, None))
            if message and message.id not in found:
                hit = make_hit(message, session, highlighter, passage, round(each.relevance, 4))
                found[message.id] = Found(hit, message.content, passage, partial(backend.counterpart, key))
    return list(found.values())
