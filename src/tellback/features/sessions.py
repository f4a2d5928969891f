"""Opens sessions and messages by id, and lists sessions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.core.errors import InvalidInput, NotFound
from tellback.core.records import DIALOGUE_KINDS, UNIQUE_ID_LENGTH
from tellback.core.results import Episode, Page, Session, Transcript
from tellback.search.filters import Filters
from tellback.store import episodes, reading
from tellback.store.database import Database
from tellback.store.reading import Place
from tellback.usage.messages import messages_with_usage
from tellback.usage.prices import price_table

T = TypeVar("T")

_FARTHEST = 1_000_000_000
_SHORTEST_PREFIX = 4
# A turn can hold hundreds of tool calls between two dialogue messages.
_MOST_PER_DIALOGUE_MESSAGE = 12
_WHERE_IDS_ARE = {
    "session": "`tellback show` with a hit's id prints that of its session",
    "message or session": "`tellback search` prints the ids",
}


class Target(NamedTuple):
    id: str
    agent: LocalAgent
    session_id: str
    row: int | None
    """None for a session."""


def resolve(agents: Sequence[LocalAgent], wanted: str, *, session: bool = False) -> Target:
    """The message or session that an id, or the start of one, names."""
    wanted = (wanted.strip() or wanted).encode(errors="replace").decode()

    def ask(agent: LocalAgent, database: Database) -> list[Target]:
        targets = [Target(id, agent, id, None) for id in reading.sessions_with_prefix(database, wanted)]
        messages = [] if session else reading.messages_with_prefix(database, wanted)
        return targets + [Target(id, agent, session_id, row) for id, row, session_id in messages]

    targets = [target for _, found in ask_each(agents, ask) for target in found]
    if exact := [target for target in targets if target.id == wanted]:
        # A long id in two agents is one session in both. A short one, such as "1", may be anybody's.
        if len(exact) > 1 and len(wanted) < UNIQUE_ID_LENGTH:
            names = ", ".join(target.agent.id for target in exact)
            raise InvalidInput(f"Several agents have a session {wanted!r} ({names}); name the agent too.")
        return exact[0]
    chosen = choose([target.id for target in targets], wanted, "session" if session else "message or session")
    return next(target for target in targets if target.id == chosen)


def choose(ids: list[str], wanted: str, what: str) -> str:
    """Of the ids that start with what was typed, the one that is meant."""
    distinct = sorted(set(ids))
    if wanted in distinct:
        return wanted
    if not distinct or len(wanted) < _SHORTEST_PREFIX:
        raise NotFound(f"There is no {what} {wanted!r}; {_WHERE_IDS_ARE[what]}.")
    if len(distinct) > 1:
        raise InvalidInput(f"{wanted!r} starts several ids ({', '.join(distinct[:3])}); give more of it.")
    return distinct[0]


def transcript(registry: Registry, target: Target, around: int, offset: int, limit: int | None) -> Transcript:
    with target.agent.read() as database:
        session = reading.read_session(database, target.agent.id, target.session_id)
        places = reading.outline(database, target.session_id)
        if session is None or target.row not in (None, *(place.row for place in places)):
            raise NotFound(f"{target.id} has just been removed.")
        places = in_reading_order(places, partial(reading.message_times, database))
        offset, rows = choose_rows(places, target.row, around, offset, limit)
        by_row = messages_with_usage(database, target.agent.id, rows, price_table(registry.home.settings()))
        messages = [by_row[row] for row in rows]
    focus = None if target.row is None else target.id
    return Transcript(session=session, messages=messages, offset=offset, focus=focus)


def choose_rows(
    places: list[Place], focus: int | None, around: int, offset: int, limit: int | None
) -> tuple[int, list[int]]:
    """The rows around a message, or else a page of them, and how many come before."""
    check_page(offset, 1 if limit is None else limit)
    if around < 0:
        raise InvalidInput(f"around must be 0 or more, not {around}.")
    rows = [place.row for place in places]
    stop = len(rows) if limit is None else offset + limit
    if focus is not None:
        centre = rows.index(focus)
        offset = centre - _reach(places[:centre][::-1], around)
        stop = centre + 1 + _reach(places[centre + 1 :], around)
    return min(offset, len(rows)), rows[offset:stop]


def _reach(places: list[Place], dialogue_messages: int) -> int:
    """How many of these it takes to include that many dialogue messages."""
    most = min(len(places), dialogue_messages * _MOST_PER_DIALOGUE_MESSAGE)
    for count, place in enumerate(places[:most], 1):
        dialogue_messages -= place.kind in DIALOGUE_KINDS
        if not dialogue_messages:
            return count
    return most


def in_reading_order(places: list[Place], times_of: Callable[[list[int]], dict[int, str]]) -> list[Place]:
    """The main thread in file order, with each subagent's messages together at the time when it started."""
    threads: dict[str | None, list[Place]] = {}
    for place in places:
        threads.setdefault(place.thread, []).append(place)
    main = threads.pop(None, [])
    if not threads:
        return main
    times = times_of([place.row for place in (*main, *(t[0] for t in threads.values()))])
    waiting = sorted(threads.values(), key=lambda thread: times[thread[0].row], reverse=True)
    ordered: list[Place] = []
    for place in main:
        while waiting and times[waiting[-1][0].row] < times[place.row]:
            ordered += waiting.pop()
        ordered.append(place)
    return ordered + [place for thread in reversed(waiting) for place in thread]


def list_sessions(agents: Sequence[LocalAgent], filters: Filters, limit: int, offset: int) -> Page[Session]:
    def ask(agent: LocalAgent, database: Database) -> tuple[int, list[Session]]:
        newest = reading.recent_sessions(database, agent.id, offset + limit, filters.tool)
        return reading.count_sessions(database, filters.tool), newest

    return _page(ask_each(agents, ask), lambda session: session.last_activity or "", limit, offset)


def list_episodes(agents: Sequence[LocalAgent], limit: int, offset: int) -> Page[Episode]:
    def ask(agent: LocalAgent, database: Database) -> tuple[int, list[Episode]]:
        return episodes.count(database), episodes.newest(database, agent.id, offset + limit)

    return _page(ask_each(agents, ask), lambda episode: episode.timestamp or "", limit, offset)


def _page(
    answers: Iterator[tuple[LocalAgent, tuple[int, list[T]]]],
    time_of: Callable[[T], str],
    limit: int,
    offset: int,
) -> Page[T]:
    """Merges each agent's count and newest items."""
    check_page(offset, limit)
    total, items = 0, list[T]()
    for _, (count, newest) in answers:
        total += count
        items = sorted(items + newest, key=time_of, reverse=True)[: offset + limit]
    return Page(items=items[offset:], total=total, offset=offset, limit=limit)


def check_page(offset: int, limit: int) -> None:
    if not 0 <= offset <= _FARTHEST:
        raise InvalidInput(f"offset must be between 0 and {_FARTHEST:,}, not {offset}.")
    if not 1 <= limit <= _FARTHEST:
        raise InvalidInput(f"limit must be between 1 and {_FARTHEST:,}, not {limit}.")
