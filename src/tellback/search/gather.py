"""Reads what one agent has for a query, in one transaction. The arithmetic is left for all agents at once."""

from dataclasses import dataclass
from typing import NamedTuple

from tellback.search.cache import NO_IDS, Held, HeldMessages, HeldVectors
from tellback.search.candidates import Integers
from tellback.search.filters import Filters
from tellback.search.query import Query, Term
from tellback.store import keywords
from tellback.store.database import Database
from tellback.store.reading import search_state, session_numbers


@dataclass(frozen=True)
class Request:
    query: Query
    filters: Filters
    use_words: bool
    use_meaning: bool
    model_id: str

    @property
    def terms(self) -> list[Term]:
        return self.query.terms if self.use_words else []


class Matches(NamedTuple):
    """The ids of messages."""

    terms: list[Integers]
    required: list[Integers]
    whole: Integers


class Gathered(NamedTuple):
    messages: HeldMessages
    matches: dict[keywords.Field, Matches]
    sessions: list[int] | None
    """Those that pass the filters, unless all do."""
    model: str | None
    waiting: int
    vectors: HeldVectors | None


def gather(database: Database, held: Held, request: Request) -> Gathered:
    state, filters = search_state(database), request.filters
    messages = held.messages(database, state.messages_revision)
    sessions = None
    if filters.session is not None or filters.tool is not None:
        numbers = session_numbers(database, session_id=filters.session, tool=filters.tool)
        # A session newer than the held catalog has no message, and its number would be the next agent's.
        sessions = [number for number in numbers if 0 <= number <= messages.sessions]
    has_vectors = request.use_meaning and state.model == request.model_id
    return Gathered(
        messages=messages,
        matches=_matches(database, held, messages, request),
        sessions=sessions,
        model=state.model,
        waiting=state.waiting,
        vectors=held.vectors(database, state.vectors_revision) if has_vectors else None,
    )


def _matches(
    database: Database, held: Held, messages: HeldMessages, request: Request
) -> dict[keywords.Field, Matches]:
    query = request.query
    wanted = [_lookup(field, term) for field in keywords.FIELDS for term in (*request.terms, *query.required)]
    found = held.postings(database, messages, wanted)
    matches = {}
    for field in keywords.FIELDS:
        terms = [found[_lookup(field, term)] for term in request.terms]
        whole: Integers = NO_IDS
        if query.whole and request.use_words and _stand_together(request.terms, terms):
            [whole] = held.postings(database, messages, [_lookup(field, query.whole)]).values()
        elif query.whole is None and sum(term.weight == 1 or term.is_guess for term in request.terms) == 1:
            whole = terms[0]  # a query of one word is whole wherever that word stands
        matches[field] = Matches(terms, [found[_lookup(field, term)] for term in query.required], whole)
    return matches


def _stand_together(terms: list[Term], postings: list[Integers]) -> bool:
    """Whether one message has every typed word. If none has, the dear search for the phrase is spared."""
    typed = sorted((ids for term, ids in zip(terms, postings, strict=True) if term.weight == 1), key=len)
    common = typed[0] if typed else NO_IDS
    for ids in typed[1:]:
        if not len(common):
            break
        common = common[ids.take(ids.searchsorted(common), mode="clip") == common]
    return not typed or len(common) > 0


def _lookup(field: keywords.Field, term: Term) -> keywords.Lookup:
    # Counting each occurrence pays for dialogue. For tool text, ten times as much, presence will do.
    if field == "dialogue" and len(term.stems) == 1:
        return "instances", term.stems[0]
    return field, term.expression
