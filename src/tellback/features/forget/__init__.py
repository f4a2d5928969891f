"""Removes a session, an agent or a text from every byte kept.

`plan` finds what to forget and saves its tombstones in the library, with a request for each agent. From that
commit on it cannot come back. `purge` then cleans the agent's files, and marks the request as done in its
database. An agent that lacks such a mark, after a kill or because it came from a backup, is purged again.
"""

from collections.abc import Sequence
from contextlib import suppress

from tellback.agents.agent import LocalAgent
from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.agents.staging import sweep
from tellback.core.errors import TellbackError
from tellback.core.files import remove_abandoned_writes
from tellback.store.tombstones import TombstoneTable


def finish_forgetting(registry: Registry) -> dict[LocalAgent, str]:
    """Purge each agent that still has to be. Return why any could not be, which never stops the others."""
    home = registry.home
    sweep(home.path)  # what a killed export or import left may hold forgotten text
    remove_abandoned_writes(home.path)
    faults = {}
    for agent in registry.agents():
        remove_abandoned_writes(agent.path)
        try:
            purge_if_due(agent)
        except (TellbackError, OSError) as error:
            faults[agent] = str(error)
    return faults


def purge_if_due(agent: LocalAgent, *, wait: bool = True) -> None:
    if agent.awaits_purge():
        from tellback.features.forget.purge import purge  # every command comes here, and few purge

        with agent.home.lock("forget", wait=wait) as is_ours:
            if is_ours and agent.awaits_purge():  # unless another process has done it meanwhile
                purge(agent)


def purge_before_reading(home: Home, agents: Sequence[LocalAgent]) -> None:
    """Purge those of these agents that came back from a backup, unless another process is at it."""
    with suppress(TellbackError, OSError):  # `index` and `doctor` tell of it
        requested = TombstoneTable(home.state.rows).agents_with_requests()
        for agent in (agent for agent in agents if agent.key in requested):
            with suppress(TellbackError, OSError):
                purge_if_due(agent, wait=False)
