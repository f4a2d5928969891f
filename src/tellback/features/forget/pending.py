"""Ends a `forget` that was cut short. Every `index` asks, so this imports little."""

from msgspec import structs

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.agents.staging import sweep
from tellback.core.errors import TellbackError
from tellback.core.files import remove_abandoned_writes
from tellback.privacy.tombstones import load_tombstones, save_tombstones


def finish_forgetting_if_begun(registry: Registry) -> dict[LocalAgent, str]:
    """Returns why an agent could not be finished. It stays pending, and never stops the others."""
    sweep(registry.home.path)  # what a killed export or import left may hold forgotten text
    remove_abandoned_writes(registry.home.path)
    faults = {}
    for agent in registry.agents():
        remove_abandoned_writes(agent.path)
        try:
            if load_tombstones(agent.path).pending:
                _finish(agent)
        except (TellbackError, OSError) as error:
            faults[agent] = str(error)
    return faults


def _finish(agent: LocalAgent) -> None:
    from tellback.features.forget.purge import purge

    with agent.home.lock("forget"):
        purge(agent)
        save_tombstones(agent.path, structs.replace(load_tombstones(agent.path), pending=False))
