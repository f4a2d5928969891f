"""Takes in what the other machines have forgotten."""

from collections.abc import Sequence

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.archive import copies
from tellback.core.results import SyncReport
from tellback.features.forget.purge import remove_agent
from tellback.features.sync.folder import Manifest
from tellback.ingest import pending_problems
from tellback.privacy.tombstones import Tombstone
from tellback.store import reading, tombstones
from tellback.store.database import Database
from tellback.store.tombstones import StoredTombstone


def take_tombstones(registry: Registry, manifests: Sequence[Manifest], report: SyncReport) -> None:
    """Save the tombstones that are new here, with a request for each agent that may hold their text."""
    home, agents = registry.home, registry.agents()
    aliases = home.settings().aliases
    with home.lock("forget"):
        known = set(map(_identity, tombstones.all_stored(home.state.rows)))
        theirs = (
            each._replace(agent=aliases.get(each.agent, each.agent))
            for m in manifests
            for each in m.tombstones
        )
        new = {each for each in theirs if each.kind != "request" and _identity(each) not in known}
        if not new:
            return
        keys = {each.key for each in new}
        logs = {each.key.rpartition(":")[0] for each in new if each.kind == "place"}

        def holds_any(agent: LocalAgent, database: Database) -> bool:
            kept = copies.in_order(agent.conversations, copies.list_copies(agent.conversations))
            return (
                not keys.isdisjoint(reading.session_ids(database))
                or reading.has_any(database, list(keys))
                or any((header.origin or name) in logs for name, header in kept)
            )

        spared = {agent.key for agent, holds in ask_each(agents, holds_any) if not holds}
        spared -= {each.agent for each in new}
        with home.state.writing() as state:
            tombstones.add_stored(state, new)
            for key in {agent.key for agent in agents} - spared:
                tombstones.add_tombstones(
                    state, [tombstones.new_request(from_elsewhere=True)], key, everywhere=False
                )
        home.state.save(pending_problems.NAME, [])  # they can quote their lines
    if names := [agent.id for agent in agents if agent.key not in spared]:
        report.notices.append(f"What was forgotten on another machine is removed from {', '.join(names)}.")


def remove_forgotten_agents(registry: Registry, report: SyncReport) -> None:
    """Remove each agent that was forgotten whole, unless it has sessions that the other machine never saw."""
    with registry.home.lock("forget"):
        forgotten = registry.with_any_uuid(registry.agents(), registry.home.tombstones().keys("agent"))
        rows = dict(ask_each(forgotten, lambda _, database: reading.last_row(database)))
        for agent in (agent for agent, last in rows.items() if agent.owns_folder and not last):
            remove_agent(agent)
            report.notices.append(f"Removed the project {agent.id}, which was forgotten on another machine.")


def _identity(tombstone: StoredTombstone) -> tuple[Tombstone, str]:
    return Tombstone(tombstone.kind, tombstone.key), "" if tombstone.everywhere else tombstone.agent
