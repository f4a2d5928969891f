"""Finds entities in the graph."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.errors import GraphUnavailable, InvalidInput
from tellback.core.results import GraphNode
from tellback.ingest.recording import clean
from tellback.integrations.graphiti import open_graph
from tellback.integrations.graphiti.status import group_of, load_ledger, outboxes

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
