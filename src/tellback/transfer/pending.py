"""Ends a `forget` that was cut short. Every `index` asks, so this imports little."""

from msgspec import structs

from tellback.agents.registry import Registry
from tellback.files import locked
from tellback.indexing.tombstones import load_tombstones, save_tombstones


def finish_forgetting_if_begun(registry: Registry) -> None:
    for agent in registry.agents():
        if load_tombstones(agent.path).pending:
            from tellback.transfer.purge import purge

            with locked(registry.home / "locks" / "forget"):
                purge(registry, agent)
                save_tombstones(agent.path, structs.replace(load_tombstones(agent.path), pending=False))
