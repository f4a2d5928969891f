"""Finds the repositories of the agents that format 1 made, which knew only folders."""

from collections.abc import Iterator
from contextlib import suppress

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.bindings import Bindings
from tellback.agents.identity import Evidence, group, repositories_on_disk
from tellback.agents.projects import folder_key, without_worktree
from tellback.agents.registry import Registry
from tellback.archive import copies
from tellback.ingest.evidence import read_evidence
from tellback.readers.base import Log
from tellback.readers.paths import pure_path
from tellback.readers.registry import reader_named
from tellback.store import logs, reading


def tie_repositories(registry: Registry) -> None:
    """Tie each agent to its repository. The largest of a split project comes first, and gets its clones."""
    bindings = Bindings(registry.home.settings())
    bound = [agent for agent in registry.agents() if bindings.folders_of(agent.uuid)]
    sizes = dict(ask_each(bound, lambda _, database: reading.last_row(database)))
    found = [
        (agent, evidence)
        for agent in sorted(sizes, key=lambda agent: -sizes[agent])
        for evidence in _evidence_of(agent, bindings.folders_of(agent.uuid))
    ]
    projects = group([evidence for _, evidence in found])
    if found:
        with registry.home.changing_settings() as settings:
            for agent, project in dict.fromkeys(zip((agent for agent, _ in found), projects, strict=True)):
                Bindings(settings).bind(str(agent.uuid), project._replace(folders=()))


def _evidence_of(agent: LocalAgent, folders: list[str]) -> Iterator[Evidence]:
    on_disk = {folder: repositories_on_disk(folder) for folder in map(without_worktree, folders)}
    yield from (Evidence(folder, names) for folder, names in on_disk.items())
    if any(on_disk.values()):
        return
    with agent.read() as database:
        # An imported log is never current. It may be anyone's, so it must not draw a repository to its agent.
        own = [(log, logs.first_cwd(database, log.copy)) for log in logs.all_logs(database) if log.is_current]
    for log, cwd in own:
        if cwd and (reader := reader_named(log.tool)) and copies.size_of(agent.conversations, log.copy) > 0:
            with suppress(copies.DamagedCopy, OSError):
                frames = (frame.data for frame in copies.read_frames(agent.conversations / log.copy))
                evidence = read_evidence(reader(Log(pure_path(log.path))), frames, cwd)
                if folder_key(evidence.folder) in map(folder_key, on_disk):
                    yield evidence
