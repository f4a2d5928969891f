"""Notices which agents were written to, by any process, without opening them."""

import os

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry


class Activity:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._stamps: dict[AgentFolder, object] = {}

    def changed_agents(self) -> list[AgentFolder]:
        """Since the last call. The first one gives them all."""
        model = self._registry.settings().embedding
        before = self._stamps
        self._stamps = {
            agent: (model, _stamp(str(agent.database)), _stamp(f"{agent.database}-wal"))
            for agent in self._registry.agents()
        }
        return [agent for agent, stamp in self._stamps.items() if before.get(agent) != stamp]


def _stamp(path: str) -> tuple[int, int] | None:
    """An empty journal comes and goes with every reader, and is as good as none."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if status.st_size else None
