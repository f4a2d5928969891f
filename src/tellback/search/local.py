"""The backend of this machine's agents."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from tellback.agents.agent import LocalAgent, ask_each
from tellback.core.errors import AgentUnavailable, NotFound
from tellback.core.results import Fix, Message, Page, Session
from tellback.embedding import EmbedderLoader
from tellback.search import Filters, Outline, Target
from tellback.store import activity, reading
from tellback.store.database import Database
from tellback.usage.prices import PriceTable, messages_with_usage

if TYPE_CHECKING:
    from tellback.search.cache import SearchCache
    from tellback.search.candidates import Request, Retrieved
    from tellback.search.patterns import Pattern
    from tellback.search.query import Term
    from tellback.search.retrieval import Retriever

T = TypeVar("T")
Key = tuple[LocalAgent, int]
"""An agent and a message's row."""
_SCANNED_AT_ONCE = 200


class LocalBackend:
    """The `Backend` of some local agents. Only a search asks for the cache, which imports NumPy."""

    oversampling = 2

    def __init__(
        self,
        agents: Sequence[LocalAgent],
        prices: Callable[[], PriceTable],
        loader: EmbedderLoader,
        cache: Callable[[], "SearchCache"],
    ) -> None:
        self._agents, self._prices, self._loader, self._cache = agents, prices, loader, cache
        self.notices: list[str] = []

    def retrieve(self, request: "Request") -> "Retrieved[Key]":
        return self._retriever.retrieve(request)

    def guess_stem(self, term: "Term") -> str | None:
        return self._retriever.guess_stem(term)

    def scan(self, pattern: "Pattern", filters: Filters, limit: int) -> list[Key]:
        def ask(agent: LocalAgent, database: Database) -> list[tuple[str, int, str]]:
            messages = _newest_messages(database, agent.id, filters)
            return list(
                islice(
                    ((at, row, each.id) for at, row, each in messages if pattern.is_in(each.content)), limit
                )
            )

        answers = ask_each(self._agents, ask, self.notices)
        found = {id: (at, row, agent) for agent, matches in answers for at, row, id in matches}
        newest = sorted(found.values(), key=lambda each: each[:2], reverse=True)
        return [(agent, row) for _, row, agent in newest[:limit]]

    def read(self, keys: Sequence[Key]) -> dict[Key, tuple[Message, Session | None]]:
        prices, rows = self._prices(), defaultdict[LocalAgent, list[int]](list)
        for agent, row in keys:
            rows[agent].append(row)

        def ask(agent: LocalAgent, database: Database) -> dict[Key, tuple[Message, Session | None]]:
            messages = messages_with_usage(database, agent.id, rows[agent], prices)
            ids = {message.session_id for message in messages.values()}
            sessions = {id: reading.read_session(database, agent.id, id) for id in ids}
            return {(agent, row): (each, sessions[each.session_id]) for row, each in messages.items()}

        answers = ask_each(list(rows), ask, self.notices)
        return {key: each for _, found in answers for key, each in found.items()}

    def counterpart(self, key: Key) -> Message | None:
        from tellback.search.turns import Step, counterpart

        agent, row = key
        with suppress(AgentUnavailable), agent.read() as database:  # the hit can be quoted without it
            rows = reading.turn_around(database, row)
            ids = [each[0] for each in rows]
            place = counterpart([Step(*each[1:]) for each in rows], ids.index(row)) if row in ids else None
            if place is not None:
                return reading.read_messages(database, agent.id, [ids[place]]).get(ids[place])
        return None

    def error(self, key: Key, stop: str | None) -> tuple[str, Fix | None]:
        from tellback.store import fixes

        agent, row = key
        with suppress(AgentUnavailable), agent.read() as database:
            if signature := fixes.signature_of(database, row):
                return signature, fixes.fix_of(database, row, stop)
        return "", None

    def find_ids(self, prefix: str, sessions_only: bool) -> list[Target[LocalAgent]]:
        return find_ids(self._agents, prefix, sessions_only)

    @contextmanager
    def outline(self, target: Target[LocalAgent]) -> Iterator[Outline]:
        with target.agent.read() as database:
            session = reading.read_session(database, target.agent_id, target.session_id)
            named = reading.messages_with_prefix(database, target.id) if target.is_message else []
            focus = next((row for id, row, at in named if (id, at) == (target.id, target.session_id)), None)
            if session is None or (target.is_message and focus is None):
                raise NotFound(f"{target.id} has just been removed; search again.")

            def read(rows: list[int]) -> list[Message]:
                by_row = messages_with_usage(database, target.agent_id, rows, self._prices())
                return [by_row[row] for row in rows]

            places = reading.outline(database, target.session_id)
            yield Outline(session, places, focus, partial(reading.message_times, database), read)

    def sessions(self, wanted: activity.Wanted, limit: int, offset: int) -> Page[Session]:
        def ask(agent: LocalAgent, database: Database) -> tuple[int, list[Session]]:
            if wanted.is_plain:
                newest = reading.recent_sessions(database, agent.id, offset + limit, wanted.tool)
                return reading.count_sessions(database, wanted.tool), newest
            ids = activity.wanted_sessions(database, wanted)
            found = (reading.read_session(database, agent.id, id) for id in ids[: offset + limit])
            return len(ids), list(filter(None, found))

        return merge_pages(ask_each(self._agents, ask), lambda each: each.last_activity or "", limit, offset)

    @cached_property
    def _retriever(self) -> "Retriever":
        from tellback.search.retrieval import Retriever

        return Retriever(self._agents, self._loader, self._cache(), self.notices)


def _newest_messages(database: Database, agent: str, filters: Filters) -> Iterator[tuple[str, int, Message]]:
    """Yield the messages that pass the filters, whole, each after its time and row."""
    sessions = None
    if filters.picks_sessions:
        sessions = list(
            activity.session_numbers(database, filters.session, filters.tool, filters.branch, filters.file)
        )
    rows = reading.newest_rows(database, sessions, filters.role, filters.kinds, filters.start, filters.stop)
    for first in range(0, len(rows), _SCANNED_AT_ONCE):
        batch = rows[first : first + _SCANNED_AT_ONCE]
        messages = reading.read_messages(database, agent, [row for _, row in batch])
        yield from ((at, row, messages[row]) for at, row in batch)


def find_ids(agents: Sequence[LocalAgent], prefix: str, sessions_only: bool) -> list[Target[LocalAgent]]:
    """Return each agent's first few sessions and messages whose ids start so."""

    def ask(agent: LocalAgent, database: Database) -> list[Target[LocalAgent]]:
        sessions = reading.sessions_with_prefix(database, prefix)
        messages = [] if sessions_only else reading.messages_with_prefix(database, prefix)
        targets = [Target(id, agent, agent.id, id, False) for id in sessions]
        return targets + [Target(id, agent, agent.id, session_id, True) for id, _, session_id in messages]

    return [target for _, found in ask_each(agents, ask) for target in found]


def merge_pages(
    answers: Iterator[tuple[LocalAgent, tuple[int, list[T]]]],
    time_of: Callable[[T], str],
    limit: int,
    offset: int,
) -> Page[T]:
    """Merge each agent's count and newest items into one page."""
    total, items = 0, list[T]()
    for _, (count, newest) in answers:
        total += count
        items = sorted(items + newest, key=time_of, reverse=True)[: offset + limit]
    return Page(items=items[offset:], total=total, offset=offset, limit=limit)
