"""Notices which agents were written to, by any process, without opening them."""

import os
import time

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry

# Listing the agents at every look would be most of an idle watcher's work.
_RELIST_SECONDS = 15.0
# A new agent's folder appears a moment before its database does.
_SETTLING_SECONDS = 3.0


class Activity:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._stamps: dict[LocalAgent, object] = {}
        self._agents: list[LocalAgent] = []
        self._library_stamp: object = None
        self._listed_at = self._changed_at = 0.0

    def changed_agents(self) -> list[LocalAgent]:
        """Return the agents written to since the last call. The first call gives them all."""
        model = self._registry.home.settings().embedding
        before = self._stamps
        self._stamps = {
            agent: (model, stamp, _stamp(f"{agent.database}-wal"))
            for agent in self._listed()
            if (stamp := _stamp(str(agent.database)))
        }
        return [agent for agent, stamp in self._stamps.items() if before.get(agent) != stamp]

    def _listed(self) -> list[LocalAgent]:
        """Return the agents.

        Tellback's own show at once, and one unpacked among a tool's logs a little later.
        """
        now = time.monotonic()
        stamp = self._registry.stamp(self._registry.home.settings())
        if stamp != self._library_stamp:
            self._library_stamp, self._changed_at = stamp, now
        if now - self._changed_at < _SETTLING_SECONDS or now - self._listed_at >= _RELIST_SECONDS:
            self._agents, self._listed_at = self._registry.agents(), now
        return self._agents


def _stamp(path: str) -> tuple[int, int] | None:
    """Return a file's size and time. An empty WAL comes and goes with every reader, and counts as none."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if status.st_size else None
