"""Runs a search on any backend: retrieves candidates, corrects the query, ranks, and reads the hits."""

from collections.abc import Sequence

from msgspec.structs import replace

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.results import Message, SearchResults, SearchType
from tellback.search import A, Backend, Filters, K
from tellback.search.candidates import Request, Retrieved
from tellback.search.evidence import term_shares
from tellback.search.hits import Found, Outcome, complete, current_first, fixes_first
from tellback.search.query import corrected, parse_query, possible_typos
from tellback.search.ranking import matches_well, rank
from tellback.search.snippets import Highlighter, make_hit

_NO_SUCH_PHRASE = "No message has the quoted words in that order; any hits are the nearest."
_WEAK = "Nothing matches well; these are only the nearest messages."
# A hit's fix or its successor may lie below the hits that were asked for.
_FEWEST_READ = 20


def search(
    backend: Backend[A, K],
    text: str,
    type: SearchType,
    filters: Filters,
    limit: int,
    also: Sequence[str] = (),
) -> Outcome:
    """Return the backend's `limit` best matches for any text, or for other phrasings of it."""
    outcome, *others = (_search(backend, each, type, filters, limit) for each in (text, *also))
    results = outcome.results
    if others:
        every = [each for phrasing in (outcome, *others) for each in phrasing.found]
        best: dict[str, Found] = {}
        for each in sorted(every, key=lambda each: -each.hit.relevance_score):
            best.setdefault(each.hit.id, each)
        outcome.found = list(best.values())
        results.weak = bool(best) and all(each.results.weak or not each.found for each in (outcome, *others))
    outcome.found = complete(backend, outcome.found[:limit])
    results.results, results.count = [each.hit for each in outcome.found], len(outcome.found)
    # A backend that is asked twice may say the same twice.
    results.notices = list(dict.fromkeys(backend.notices)) + [_WEAK] * results.weak
    return outcome


def _search(backend: Backend[A, K], text: str, type: SearchType, filters: Filters, limit: int) -> Outcome:
    request = Request(parse_query(text), filters, limit, type != "semantic", type != "keyword")
    request, retrieved = candidates_for(backend, request)
    found = fixes_first(backend, _read_hits(backend, request, retrieved), filters.stop)
    dialogue = retrieved.statistics.dialogue.documents
    results = SearchResults(
        query=request.query.text,
        type=type,
        count=0,
        results=[],
        # Rounded down, so that 1 means all.
        semantic_coverage=retrieved.embedded * 10_000 // dialogue / 10_000 if dialogue else 1.0,
        weak=bool(found) and not matches_well(request.query, retrieved.candidates, retrieved.statistics),
    )
    return Outcome(current_first(found, request.query), results)


def candidates_for(backend: Backend[A, K], request: Request) -> tuple[Request, Retrieved[K]]:
    """Return the request as it was answered, without phrases that nothing has and typos, and the answer."""
    is_hybrid = request.use_words and request.use_meaning
    request, retrieved = _retrieve(backend, request)
    query, candidates, statistics = request.query, retrieved.candidates, retrieved.statistics
    has_messages = statistics.dialogue.documents or statistics.tool.documents
    is_any_allowed = candidates.dialogue.allowed.any() or candidates.tool.allowed.any()
    if query.required and is_hybrid and has_messages and not is_any_allowed:
        backend.notices.append(_NO_SUCH_PHRASE)
        query = replace(query, required=[])
        request, retrieved = _retrieve(backend, replace(request, query=query))
    typos = possible_typos(retrieved.unmatched)
    if guesses := {term: stem for term in typos if (stem := backend.guess_stem(term))}:
        request, retrieved = _retrieve(backend, replace(request, query=corrected(query, guesses)))
    return request, retrieved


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


def _read_hits(backend: Backend[A, K], request: Request, retrieved: Retrieved[K]) -> list[Found]:
    """Rank the candidates, and read the best. A message that two agents hold is one hit."""
    query, limit = request.query, max(request.limit, _FEWEST_READ)
    shares = zip(query.terms, term_shares(query, retrieved.statistics.dialogue).tolist(), strict=False)
    highlighter = Highlighter(query, {term.stems[0]: share for term, share in shares if len(term.stems) == 1})
    ranked = rank(query, retrieved.candidates, retrieved.statistics, backend.oversampling * limit)
    waiting = [each for each in ranked if each.relevance >= request.filters.min_relevance]
    found: list[Found] = []
    while waiting and (room := limit - len(found)):
        best, waiting = waiting[:room], waiting[room:]
        places = [retrieved.locate(each.is_dialogue, each.row) for each in best]
        stored = backend.read([key for key, _ in places])
        for each, (key, passages) in zip(best, places, strict=True):
            message, session = stored.get(key, (None, None))
            if message and not any(_is_copy(message, each) for each in found):
                hit = make_hit(message, session, round(each.relevance, 4))
                field = retrieved.candidates.dialogue if each.is_dialogue else retrieved.candidates.tool
                hit.rewound = bool(field.documents.rewound[each.row])
                found.append(Found(hit, key, message.content, highlighter, passages))
    return found


def _is_copy(message: Message, found: Found) -> bool:
    """Tell whether two agents hold one message. Unrelated logs can have the same ids."""
    return message.id == found.hit.id and (
        message.session_id == found.hit.session_id or message.content == found.text
    )
