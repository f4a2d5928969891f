"""Asks about the graph: what waits to go there and what it would cost, and what it holds."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

from msgspec import Struct

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.core.errors import GraphUnavailable, InvalidInput
from tellback.core.records import digest
from tellback.core.results import GraphNode, GraphStatus
from tellback.core.times import now
from tellback.ingest.recording import clean
from tellback.integrations.graphiti import open_graph
from tellback.privacy.tombstones import FORGOTTEN
from tellback.store import episodes
from tellback.store.episodes import OutboxEntry

_TOKENS_OF_PROMPTS = 5_500
MOST_CHARACTERS_SENT = 8_500


class Ledger(Struct):
    """What the library remembers of the graph: today's tokens, the last error, and which groups it made."""

    day: str = ""
    tokens: int = 0
    last_error: str | None = None
    groups: dict[str, set[str]] = {}
    """The sessions sent to each group. Their tombstones tell a forgotten agent from one that was moved."""


def load_ledger(home: Home) -> Ledger:
    ledger = home.state.load("graphiti", Ledger) or Ledger()
    if ledger.day != (today := now()[:10]):
        ledger.day, ledger.tokens = today, 0
    return ledger


def save_ledger(home: Home, ledger: Ledger) -> None:
    home.state.save("graphiti", ledger)


def group_of(agent: LocalAgent) -> str:
    """Return an agent's name in Graphiti, which takes only letters, digits, `_` and `-`."""
    return _group(agent.key)


def _group(key: str) -> str:
    return f"tellback_{digest(key)}"


def estimated_tokens(entry: OutboxEntry) -> int:
    """Estimate an episode's cost. It stands in about four prompts, so a character costs about a token."""
    return _TOKENS_OF_PROMPTS + min(entry.length or 0, MOST_CHARACTERS_SENT)


def outboxes(registry: Registry, notices: list[str] | None = None) -> dict[LocalAgent, list[OutboxEntry]]:
    """Return the outboxes of the library's own agents. One merely dropped among the logs spends no tokens."""
    settings = registry.home.settings()
    own = [
        agent
        for agent in registry.agents()
        if agent.path.parent == registry.home.agents_folder or agent.path in map(Path, settings.agent_folders)
    ]
    return dict(ask_each(own, lambda _, database: episodes.outbox(database, FORGOTTEN), notices))


def forgotten_groups(registry: Registry, ledger: Ledger) -> list[str]:
    """Return the groups of forgotten agents, and of merged ones, whose episodes are sent anew."""
    absent = ledger.groups.keys() - map(group_of, registry.agents())
    merged, forgotten = set(map(_group, registry.home.settings().aliases)), registry.home.tombstones()
    return [group for group in absent if group in merged or forgotten.has("session", *ledger.groups[group])]


def graph_status(registry: Registry) -> GraphStatus:
    settings, ledger = registry.home.settings().graphiti, load_ledger(registry.home)
    status = GraphStatus(
        configured=settings is not None,
        to_remove=len(forgotten_groups(registry, ledger)),
        tokens_today=ledger.tokens,
        daily_tokens=settings.daily_tokens if settings else 0,
        last_error=ledger.last_error,
    )
    for entries in outboxes(registry, status.notices).values():
        for entry in entries:
            status.to_remove += entry.must_be_removed
            if entry.length is None:
                continue
            if entry.is_sent:
                status.sent += 1
            elif entry.is_file_save and not (settings and settings.file_saves):
                status.file_saves += 1
                status.file_save_tokens += estimated_tokens(entry)
            else:
                status.waiting += 1
                status.waiting_tokens += estimated_tokens(entry)
                status.retrying += entry.attempts > 0
    return status


_MOST_NODES = 100


def search_graph(registry: Registry, agents: Sequence[LocalAgent], query: str, limit: int) -> list[GraphNode]:
    if not 1 <= limit <= _MOST_NODES:
        raise InvalidInput(f"Ask for 1 to {_MOST_NODES} nodes, not {limit}.")
    settings = registry.home.settings().graphiti
    if settings is None:
        return []
    groups, entries = load_ledger(registry.home).groups, outboxes(registry)
    rankings = []
    for agent in (agent for agent in agents if group_of(agent) in groups):
        if any(entry.must_be_removed for entry in entries.get(agent, ())):
            raise GraphUnavailable("The graph still holds something forgotten; run `tellback graphiti send`.")
        with open_graph(settings, group_of(agent)) as graph:
            found = graph.search(clean(query), limit)
        rankings.append(
            [GraphNode(agent=agent.id, name=clean(name), summary=clean(text)) for name, text in found]
        )
    # Each agent has a graph of its own, and their scores cannot be compared, so they take turns.
    return list(filter(None, chain.from_iterable(zip_longest(*rankings))))[:limit]
