"""Reads the messages that won, and makes hits of them."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec import structs

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.core.records import DIALOGUE_KINDS
from tellback.core.results import Hit, Message, Session
from tellback.search.query import Query
from tellback.search.snippets import Highlighter, Span, snippet
from tellback.store.database import Database
from tellback.store.reading import counterpart, read_messages, read_session
from tellback.store.text import PLAIN_CHARACTERS
from tellback.usage.messages import messages_with_usage
from tellback.usage.prices import price_table


class Winner(NamedTuple):
    agent: LocalAgent
    row: int
    relevance: float
    passage: Span | None


class Found(NamedTuple):
    """A hit, with what is needed to quote more of it."""

    hit: Hit
    text: str
    passage: Span | None
    counterpart: Callable[[], Message | None]
    """Reads its question, or its answer."""


def read_hits(
    registry: Registry, query: Query, winners: list[Winner], limit: int, notices: list[str]
) -> list[Found]:
    """A message that two agents hold is one hit, and a later winner takes the place that this frees."""
    highlighter = Highlighter(query)
    found: dict[str, Found] = {}
    while winners and len(found) < limit:
        wanted, winners = winners[: limit - len(found)], winners[limit - len(found) :]
        stored = _read(registry, wanted, notices)
        for winner in wanted:
            message, session = stored.get(winner.agent, {}).get(winner.row, (None, None))
            if message and message.id not in found:
                hit = make_hit(message, session, highlighter, winner.passage, winner.relevance)
                found[message.id] = Found(hit, message.content, winner.passage, partial(_counterpart, winner))
    return list(found.values())


def _counterpart(winner: Winner) -> Message | None:
    """The hit can be quoted without it."""
    with suppress(AgentUnavailable), winner.agent.read() as database:
        row = counterpart(database, winner.row)
        return read_messages(database, winner.agent.id, [row]).get(row) if row else None
    return None


def _read(
    registry: Registry, winners: list[Winner], notices: list[str]
) -> dict[LocalAgent, dict[int, tuple[Message, Session | None]]]:
    prices = price_table(registry.home.settings())
    rows: defaultdict[LocalAgent, list[int]] = defaultdict(list)
    for winner in winners:
        rows[winner.agent].append(winner.row)

    def ask(agent: LocalAgent, database: Database) -> dict[int, tuple[Message, Session | None]]:
        messages = messages_with_usage(database, agent.id, rows[agent], prices)
        ids = {message.session_id for message in messages.values()}
        sessions = {session_id: read_session(database, agent.id, session_id) for session_id in ids}
        return {row: (message, sessions[message.session_id]) for row, message in messages.items()}

    return dict(ask_each(list(rows), ask, notices))


def make_hit(
    message: Message,
    session: Session | None,
    highlighter: Highlighter,
    passage: Span | None,
    relevance: float,
) -> Hit:
    line, highlights = snippet(message.content, highlighter, passage)
    fields = structs.asdict(message)
    if message.kind not in DIALOGUE_KINDS:
        fields["content"] = message.content[:PLAIN_CHARACTERS]
    return Hit(
        **fields,
        snippet=line,
        highlights=highlights,
        relevance_score=relevance,
        session_title=session.title if session else None,
        tool=session.tool if session else None,
        owner=session.owner if session else None,
        host=session.host if session else None,
    )
