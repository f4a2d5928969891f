"""What `Library` and `TeamLibrary` share: the methods that read, over whichever backend each opens.

Parts are imported in the methods that need them, so that each command starts as fast as it can.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from msgspec.structs import replace

from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable, InvalidInput, NotFound
from tellback.core.results import (
    Agent,
    Context,
    Hit,
    Page,
    SearchResults,
    SearchType,
    Session,
    Stats,
    StatsBy,
    Transcript,
)
from tellback.core.times import When
from tellback.embedding import EmbedderLoader
from tellback.search import Backend, Filters, Names, check_choice, each_name, make_filters

if TYPE_CHECKING:
    from tellback.search.hits import Outcome
    from tellback.usage.prices import PriceTable

PathLike = str | os.PathLike[str]

MOST_HITS = 10_000
MOST_PHRASINGS = 5
_LAST_HITS = "last_hits"
_Method = SearchType | Literal["exact", "regex"]


class BaseLibrary(ABC):
    """Searches and reads agents, wherever they are kept. Threads may share one."""

    def __init__(self, home: PathLike | None = None) -> None:
        self._registry = Registry(Home(home))
        self.home = self._registry.home.path
        self._loader = EmbedderLoader(self.home, self._registry.embedding)
        self._stale = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._registry.home.close()
        self._loader.close()

    def warm_up(self) -> None:
        """Start loading the embedding model in the background, so that the first search need not wait."""
        self._loader.load_soon()

    def search(
        self,
        query: str,
        *,
        type: SearchType = "hybrid",
        limit: int = 10,
        agent: Names = None,
        session: str | None = None,
        role: str | None = None,
        kind: Names = None,
        tool: str | None = None,
        since: When | None = None,
        until: When | None = None,
        min_relevance: float = 0.0,
        branch: str | None = None,
        file: str | None = None,
        exact: bool = False,
        regex: bool = False,
        also: Names = None,
    ) -> SearchResults:
        """Return the messages that best match any text, in some agents or all. `until` includes its day.

        `branch` and `file` pick sessions, as in `sessions`. With `exact` the query is literal text, and with
        `regex` a regular expression; the hits are then the newest messages that have it. `also` holds other
        phrasings of the query.
        """
        if not 1 <= limit <= MOST_HITS:
            raise InvalidInput(f"limit must be between 1 and {MOST_HITS:,}, not {limit}.")
        method = _method(type, exact, regex)
        filters = make_filters(session, role, kind, tool, since, until, min_relevance, branch, file)
        with self._open(agent) as backend:
            return self._search(backend, query, method, filters, limit, also).results

    def context(
        self,
        query: str,
        *,
        budget: int = 2000,
        type: SearchType = "hybrid",
        agent: Names = None,
        session: str | None = None,
        role: str | None = None,
        kind: Names = None,
        tool: str | None = None,
        since: When | None = None,
        until: When | None = None,
        min_relevance: float = 0.0,
        branch: str | None = None,
        file: str | None = None,
        exact: bool = False,
        regex: bool = False,
        also: Names = None,
    ) -> Context:
        """Return the best passages, each with its question or answer and a citation, in `budget` tokens."""
        from tellback.search.context import SMALLEST_BUDGET, hits_wanted, pack

        if budget < SMALLEST_BUDGET:
            raise InvalidInput(f"budget must be at least {SMALLEST_BUDGET} tokens, not {budget}.")
        method = _method(type, exact, regex)
        filters = make_filters(session, role, kind, tool, since, until, min_relevance, branch, file)
        with self._open(agent) as backend:
            return pack(self._search(backend, query, method, filters, hits_wanted(budget), also), budget)

    def show(
        self,
        id: str,
        *,
        around: int = 5,
        offset: int = 0,
        limit: int | None = None,
        agent: Names = None,
        tail: int | None = None,
    ) -> Transcript:
        """Return a message with `around` dialogue messages on each side, or a page of a session.

        The start of an id will do. `tail` gives the session from that many dialogue messages before its end.
        """
        from tellback.features.sessions import transcript

        with self._open(agent) as backend:
            return transcript(backend, id, around, offset, limit, tail)

    def remember_hits(self, hits: Iterable[Hit]) -> None:
        """Keep the ids of a search's hits for `last_hit`, unless the library cannot be written."""
        ids, state = [hit.id for hit in hits], self._registry.home.state
        with suppress(AgentUnavailable, OSError):
            if ids != (state.load(_LAST_HITS, list[str]) or []):
                state.save(_LAST_HITS, ids)

    def last_hit(self, number: int) -> str:
        """Return the id of a hit that `remember_hits` kept. They count from 1."""
        ids = self._registry.home.state.load(_LAST_HITS, list[str]) or []
        if not 1 <= number <= len(ids):
            known = f"the last search had {len(ids)}, so give 1 to {len(ids)}" if ids else "search first"
            raise NotFound(f"There is no hit {number}; {known}.")
        return ids[number - 1]

    def sessions(
        self,
        *,
        agent: Names = None,
        tool: str | None = None,
        since: When | None = None,
        until: When | None = None,
        branch: str | None = None,
        file: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> Page[Session]:
        """Return the sessions, last active first. `branch` is one they were on, `file` one they edited.

        `Library.recaps` also tells what each did.
        """
        from tellback.features.sessions import list_sessions, wanted_sessions

        with self._open(agent) as backend:
            return list_sessions(backend, wanted_sessions(tool, since, until, branch, file), limit, offset)

    def stats(
        self,
        *,
        by: StatsBy = "day",
        agent: Names = None,
        tool: str | None = None,
        since: When | None = None,
        until: When | None = None,
    ) -> Stats:
        """Return tokens and their cost at API list prices. Periods are in the local time zone."""
        check_choice("by", by, get_args(StatsBy))
        stats = self._stats(by, agent, make_filters(tool=tool, since=since, until=until))
        stats.stale = self._stale
        return stats

    @abstractmethod
    def agents(self) -> list[Agent]:
        """Return the agents, each with what it holds."""

    @abstractmethod
    def _open(self, agent: Names) -> AbstractContextManager[Backend[Any, Any]]:
        """Lend the backend of these agents, or of all."""

    @abstractmethod
    def _stats(self, by: StatsBy, agent: Names, filters: Filters) -> Stats: ...

    def _prices(self) -> "PriceTable":
        from tellback.usage.prices import price_table

        return price_table(self._registry.home.settings())

    def _search(
        self,
        backend: Backend[Any, Any],
        query: str,
        method: _Method,
        filters: Filters,
        limit: int,
        also: Names,
    ) -> "Outcome":
        from tellback.search.engine import search

        phrasings = [each for each in each_name(also) if each.strip()]
        if len(phrasings) > (0 if method in ("exact", "regex") else MOST_PHRASINGS):
            raise InvalidInput(f"also takes up to {MOST_PHRASINGS} phrasings, and none with exact or regex.")
        if filters.session is not None:
            from tellback.features.sessions import identify

            filters = replace(filters, session=identify(backend.find_ids, filters.session, session=True).id)
        if method == "exact" or method == "regex":
            from tellback.search.patterns import Pattern, scan

            outcome = scan(backend, Pattern(query, is_literal=method == "exact"), filters, limit)
        else:
            outcome = search(backend, query, method, filters, limit, phrasings)
        outcome.results.stale = self._stale
        return outcome


def _method(type: SearchType, exact: bool, regex: bool) -> _Method:
    check_choice("type", type, get_args(SearchType))
    if exact and regex:
        raise InvalidInput("Choose one of exact and regex.")
    if (exact or regex) and type == "semantic":
        raise InvalidInput("exact and regex do not search by meaning; leave out the type semantic.")
    return "exact" if exact else "regex" if regex else type
