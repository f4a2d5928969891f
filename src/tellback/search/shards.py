"""Reads what one database has for a request: an agent's own, or the combined index of many small ones."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tellback.agents.agent import LocalAgent, ask_together
from tellback.agents.combined import Combined, combined_index
from tellback.search.cache import NO_IDS, CachedMessages, CachedVectors, Catalog, SearchCache
from tellback.search.candidates import Integers, Request
from tellback.search.query import Term
from tellback.store import catalog, combined, keywords, reading
from tellback.store.activity import session_numbers
from tellback.store.database import Database
from tellback.store.vectors import Vectors, read_vectors


class Matches(NamedTuple):
    """The ids of the messages that have each term, each quoted phrase, and the whole query."""

    terms: list[Integers]
    required: list[Integers]
    whole: Integers


class Shard(NamedTuple):
    """What one database has for a request."""

    path: Path
    owner: Callable[[int], tuple[LocalAgent, int]]
    """Takes a message's id here, and gives its agent and its row there."""
    messages: CachedMessages
    matches: dict[keywords.Field, Matches]
    same_error: Integers
    sessions: list[int] | None
    """Those that pass the filters, unless all do."""
    model: str | None
    waiting: int
    vectors: CachedVectors | None


def read_shards(
    agents: Sequence[LocalAgent], cache: SearchCache, request: Request, model: str, notices: list[str]
) -> list[Shard]:
    """Read these agents, each in one transaction. Only their own databases can pick sessions."""
    shards = []
    with combined_index(() if request.filters.picks_sessions else agents) as index:
        if index and index.members and index.contents.model == model:
            shards.append(_read_combined(index, cache, request))
            agents = [agent for agent in agents if agent not in index.members]

    def read(agent: LocalAgent, database: Database) -> Shard:
        return _read_agent(agent, database, cache, request, model)

    return [*shards, *ask_together(agents, read, notices).values()]


def _read_agent(
    agent: LocalAgent, database: Database, cache: SearchCache, request: Request, model: str
) -> Shard:
    def load() -> Catalog:
        return Catalog(
            catalog.read_entries(database), reading.session_count(database), reading.rewound_rows(database)
        )

    path, state, filters = database.path, reading.search_state(database), request.filters
    messages = cache.messages(path, state.messages_revision, load)
    sessions = vectors = None
    if filters.picks_sessions:
        numbers = session_numbers(database, filters.session, filters.tool, filters.branch, filters.file)
        # A session newer than the cached catalog has no message, and its number would be the next agent's.
        sessions = [number for number in numbers.values() if 0 <= number <= messages.sessions]
    if request.use_meaning and state.model == model:
        vectors = cache.vectors(path, state.vectors_revision, lambda: read_vectors(database))
    return Shard(
        path=path,
        owner=lambda row: (agent, row),
        messages=messages,
        matches=_matches(database, cache, messages, request, state.is_folded),
        same_error=_same_error(database, request),
        sessions=sessions,
        model=state.model,
        waiting=state.waiting,
        vectors=vectors,
    )


def _read_combined(index: Combined, cache: SearchCache, request: Request) -> Shard:
    database, contents, _ = index
    agents, members = zip(*sorted(index.members.items(), key=lambda pair: pair[1].first_row), strict=True)
    starts = [member.first_row for member in members]
    revision = f"{contents.revision}:{hash(tuple(starts))}"

    def load() -> Catalog:
        rewound = [row for member in members for row in member.rewound]
        return Catalog(combined.read_entries(database, members), contents.sessions, rewound)

    def load_vectors() -> Vectors:
        passages, data = read_vectors(database)
        is_wanted = np.frombuffer(messages.entries, catalog.FIELDS)["length"][passages["message"]] > 0
        return Vectors(passages[is_wanted], data[is_wanted])

    def owner(id: int) -> tuple[LocalAgent, int]:
        number = bisect_right(starts, id) - 1
        return agents[number], id - starts[number]

    messages = cache.messages(database.path, revision, load)
    return Shard(
        path=database.path,
        owner=owner,
        messages=messages,
        matches=_matches(database, cache, messages, request),
        same_error=_same_error(database, request),
        sessions=None,
        model=contents.model,
        waiting=sum(member.waiting for member in members),
        vectors=cache.vectors(database.path, revision, load_vectors) if request.use_meaning else None,
    )


def _same_error(database: Database, request: Request) -> Integers:
    rows = reading.rows_with_error(database, request.query.signature) if request.use_words else []
    return np.array(rows, np.intp)


def _matches(
    database: Database, cache: SearchCache, messages: CachedMessages, request: Request, is_folded: bool = True
) -> dict[keywords.Field, Matches]:
    query, lookup = request.query, _lookup if is_folded else _lookup_as_typed
    wanted = [lookup(field, term) for field in keywords.FIELDS for term in (*request.terms, *query.required)]
    found = cache.postings(database, messages, wanted)
    matches = {}
    for field in keywords.FIELDS:
        terms = [found[lookup(field, term)] for term in request.terms]
        whole: Integers = NO_IDS
        if query.whole and request.use_words and _stand_together(request.terms, terms):
            [whole] = cache.postings(database, messages, [lookup(field, query.whole)]).values()
        elif request.is_one_word:
            whole = terms[0]
        matches[field] = Matches(terms, [found[lookup(field, term)] for term in query.required], whole)
    return matches


def _stand_together(terms: list[Term], postings: list[Integers]) -> bool:
    """Tell whether one message has every typed word. If none has, the dear phrase search is spared."""
    typed = sorted((ids for term, ids in zip(terms, postings, strict=True) if term.weight == 1), key=len)
    common = typed[0] if typed else NO_IDS
    for ids in typed[1:]:
        if not len(common):
            break
        common = common[ids.take(ids.searchsorted(common), mode="clip") == common]
    return not typed or len(common) > 0


def _lookup(field: keywords.Field, term: Term) -> keywords.Lookup:
    # Counting each occurrence pays for dialogue. For tool text, ten times as much, presence will do.
    if field == "dialogue" and len(term.stems) == 1 and not term.is_root:
        return "instances", term.stems[0]
    return field, term.expression


def _lookup_as_typed(field: keywords.Field, term: Term) -> keywords.Lookup:
    """Look a term up in an agent that the first release indexed, until that is rebuilt."""
    if not term.unfolded:
        return _lookup(field, term)
    return field, f"{term.expression} OR {keywords.phrase(term.unfolded)}"
