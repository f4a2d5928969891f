"""Finds the agent here that each agent of another machine is, so that one project stays one agent."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.bindings import Bindings
from tellback.agents.identity import Project, are_different, repositories_on_disk
from tellback.agents.registry import Registry
from tellback.core.errors import TellbackError
from tellback.core.records import UNIQUE_ID_LENGTH
from tellback.core.results import SyncReport
from tellback.features.sync.folder import Manifest, SharedAgent, SharedLog
from tellback.features.transfer.merge import merge_agents
from tellback.ingest.routing import Router
from tellback.store.reading import session_ids


class Offer(NamedTuple):
    """The logs that one machine has for an agent here."""

    agent: LocalAgent
    machine: str
    logs: list[SharedLog]


def match_agents(registry: Registry, manifests: Sequence[Manifest], report: SyncReport) -> list[Offer]:
    """Return what the other machines offer, making the agents that are new here."""
    theirs = {
        each.key
        for manifest in manifests
        for each in manifest.tombstones
        if each.kind == "session" and each.everywhere
    }
    forgotten, offers = registry.home.tombstones(), []

    def is_wanted(log: SharedLog) -> bool:
        return not log.sessions or not all(
            each in theirs or forgotten.has("session", each) for each in log.sessions
        )

    held = {
        agent.key: {each for each in sessions if len(each) >= UNIQUE_ID_LENGTH}
        for agent, sessions in ask_each(registry.agents(), lambda _, database: session_ids(database))
    }

    def holder_of(log: SharedLog, matched: LocalAgent | None) -> str | None:
        """A session stays with its agent wherever its log turns up, as in indexing."""
        keys = [key for key, sessions in held.items() if log.sessions and sessions.issuperset(log.sessions)]
        return None if matched and matched.key in keys else next(iter(keys), None)

    for manifest in manifests:
        for shared in (each for each in manifest.agents if not is_excluded(registry, each.folders)):
            agent = _same_agent(registry, shared, report) or _same_project(registry, shared)
            logs = []
            for log in filter(is_wanted, shared.logs):
                if holder := holder_of(log, agent):
                    offers.append((holder, manifest.machine, [log]))
                else:
                    logs.append(log)
            if agent is None and any(log.sessions for log in logs):
                # Its own UUID, since each machine may push its agent to a team index.
                name = f"{registry.home.library_id()}:{shared.uuids[0]!a}"
                agent = registry.new_agent(shared.id, str(uuid.uuid5(uuid.NAMESPACE_URL, name)))
            if agent:
                _tie(registry, agent, shared)
                offers.append((agent.key, manifest.machine, logs))
    agents = registry.agents()  # a later merge may have taken an agent that was matched before
    return [
        Offer(agent, machine, logs)
        for key, machine, logs in offers
        for agent in registry.with_any_uuid(agents, [key])[:1]
    ]


def is_excluded(registry: Registry, folders: Sequence[str]) -> bool:
    router = Router(registry, [])
    return any(router.is_excluded(Path(folder), folder) for folder in folders)


def _same_agent(registry: Registry, shared: SharedAgent, report: SyncReport) -> LocalAgent | None:
    """Return the agent that was matched before. Those that are one on the other machine become one here."""
    found = registry.with_any_uuid(registry.agents(), shared.uuids)
    for other in found[1:]:
        try:
            report.notices += merge_agents(registry, other, found[0]).notices
            report.notices.append(
                f"Merged {other.id} into {found[0].id}, as they are one on another machine."
            )
        except TellbackError as error:
            report.notices.append(f"{other.id} and {found[0].id} are one project on another machine. {error}")
    return found[0] if found else None


def _same_project(registry: Registry, shared: SharedAgent) -> LocalAgent | None:
    agents, bindings = registry.agents(), Bindings(registry.home.settings())
    if not shared.folders:  # an assistant, or an agent that the user named
        named = registry.find(agents, shared.id)
        return named if named and not bindings.folders_of(named.uuid) else None
    project = Project(tuple(shared.folders), tuple(shared.repositories))
    same = (
        each
        for each in bindings.agents_for(project)
        if not are_different(bindings.repositories_of(each), shared.repositories)
    )
    return next(iter(registry.with_any_uuid(agents, same)), None)


def _tie(registry: Registry, agent: LocalAgent, shared: SharedAgent) -> None:
    """Remember the match, and have this machine's sessions in the same project join the agent."""
    known = Bindings(registry.home.settings())
    folders = [
        folder
        for folder in shared.folders
        if not (known.agents_in(folder) or are_different(repositories_on_disk(folder), shared.repositories))
    ]
    with registry.home.changing_settings() as settings:
        for name in shared.uuids:
            if name != agent.uuid:
                settings.aliases.setdefault(name, agent.key)
        Bindings(settings).bind(agent.key, Project(tuple(folders), tuple(shared.repositories)))
