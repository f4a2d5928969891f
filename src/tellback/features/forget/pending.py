"""Ends a `forget` that was cut short. Every `index` asks, so this imports little."""

from msgspec import structs

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.agents.staging import sweep
from tellback.core.errors import TellbackError
from tellback.core.files import locked, remove_abandoned_writes
from tellback.privacy.tombstones import load_tombstones, save_tombstones


def finish_forgetting_if_begun(registry: Registry) -> dict[AgentFolder, str]:
    """Returns why an agent could not be finished. It stays pending, and never stops the others."""
    sweep(registry.home)  # what a killed export or import left may hold forgotten text
    remove_abandoned_writes(registry.home)
    faults = {}
    for agent in registry.agents():
        remove_abandoned_writes(agent.path)
        try:
            if load_tombstones(agent.path).pending:
                _finish(registry, agent)
        except (TellbackError, OSError) as error:
            faults[agent] = str(error)
    return faults


def _finish(registry: Registry, agent: AgentFolder) -> None:
    from tellback.features.forget.purge import purge

    with locked(registry.home / "locks" / "forget"):
        purge(registry, agent)
        save_tombstones(agent.path, structs.replace(load_tombstones(agent.path), pending=False))
