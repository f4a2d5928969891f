"""Reads what one agent has for a query, in one transaction. The arithmetic is left for all agents at once."""

from dataclasses import dataclass
from typing import NamedTuple

from tellback.search.filters import Filters
from tellback.search.held import Held, HeldMessages, HeldVectors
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
    """Each is comma-separated message ids."""

    terms: list[str]
    required: list[str]
    whole: str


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
        sessions = session_numbers(database, session_id=filters.session, tool=filters.tool)
    has_vectors = request.use_meaning and state.model == request.model_id
    return Gathered(
        messages=messages,
        matches={field: _matches(database, held, messages, field, request) for field in keywords.FIELDS},
        sessions=sessions,
        model=state.model,
        waiting=state.waiting,
        vectors=held.vectors(database, state.vectors_revision) if has_vectors else None,
    )


def _matches(
    database: Database, held: Held, messages: HeldMessages, field: keywords.Field, request: Request
) -> Matches:
    def look_up(terms: list[Term]) -> list[str]:
        known, found = messages.postings, []
        for term in terms:
            # Counting each occurrence pays for dialogue. For tool text, ten times as much, presence will do.
            is_counted = field == "dialogue" and len(term.stems) == 1
            key = term.stems[0] if is_counted else term.expression
            ids = known.get((field, key))
            if ids is None:
                ids = (
                    keywords.instances(database, key)
                    if is_counted
                    else keywords.matches(database, field, key)
                )
                held.remember(messages, {(field, key): ids})
            found.append(ids)
        return found

    query, terms = request.query, look_up(request.terms)
    may_be_whole = request.use_words and all(terms)
    whole = look_up([query.whole])[0] if query.whole and may_be_whole else ""
    if query.whole is None and sum(term.weight == 1 or term.is_guess for term in request.terms) == 1:
        whole = terms[0]  # a query of one word is whole wherever that word stands
    return Matches(terms, look_up(query.required), whole)
