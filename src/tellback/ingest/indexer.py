"""Finds the logs that have news, and has them indexed. Most runs find none, so the rest is imported late."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from tellback.agents.agent import CONVERSATIONS, LocalAgent, ask_each, clean_id
from tellback.agents.combined import combined_index, discard_combined_index, discard_if_outlived
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.core.results import Progress
from tellback.core.run import OutOfTime, Run, as_text
from tellback.core.settings import Source
from tellback.ingest.pending_problems import hold_problems, tell_problems
from tellback.ingest.plan import Found, Plan, Task, found_file, scan
from tellback.ingest.seen import Seen
from tellback.store import logs, reading

_CODEX_TITLES = f"{os.sep}session_index.jsonl"
_CODEX_FOLDERS = (f"{os.sep}sessions", f"{os.sep}archived_sessions")
_SURVEYED = "repositories_surveyed"


def index_sources(registry: Registry, sources: Sequence[Source], run: Run, *, thorough: bool = False) -> None:
    seen = Seen(registry.home.state)
    try:
        registry.restore_databases()
        if not run.is_hurried:  # `forget` catches up first, and may then say that a text is nowhere
            discard_if_outlived(registry.home, registry.agents())
        if sources:
            with run.off_the_clock():
                survey_once(registry)
        planner = Planner(registry, run, seen, thorough=thorough)
        plan = planner.plan(sources, registry.home.settings().followed())
        run.total_bytes += plan.size
        # Most runs find nothing new, and need not import what writes.
        if plan.jobs:
            _index_jobs(registry, plan, run)
        for packed in plan.packed:
            from tellback.ingest.follow import index_packed

            index_packed(planner.router, packed, seen, run)
        is_due = thorough or run.report.sessions  # a name can be written before its session's log is read
        if any(is_due or not seen.is_unchanged(file, if_ignored=True) for file in plan.title_files):
            from tellback.ingest.titles import record_titles

            record_titles(registry.agents(), plan.title_files, seen, run)
    except OutOfTime:
        run.is_complete = False
    finally:
        seen.save()
        (hold_problems if run.is_hurried else tell_problems)(registry.home.state, run)


def survey_once(registry: Registry) -> None:
    """Find the repositories of an upgraded library's agents, unless that has been done."""
    with suppress(AgentUnavailable, OSError):  # as on a read-only disk, where they stay tied by folder
        if not registry.home.state.load(_SURVEYED, bool) and os.access(registry.home.path, os.W_OK):
            if registry.home.settings().projects:
                from tellback.ingest.survey import tie_repositories

                tie_repositories(registry)
            registry.home.state.save(_SURVEYED, True)


def mask_anew(agents: Sequence[LocalAgent], run: Run) -> None:
    """Rebuild the agents that an older masker indexed, and erase what it had let through."""
    answers = ask_each(
        agents, lambda _, database: reading.has_older_masker(database) and not database.is_read_only
    )
    for agent in [agent for agent, is_due in answers if is_due]:
        from tellback.ingest.replay import rebuild_agents

        discard_combined_index(agent.home)
        run.tell(Progress("notice", text=f"Masking {agent.id} anew, as this release finds more secrets."))
        rebuild_agents([agent], rebuilding := Run())
        for problem in rebuilding.report.problems if not rebuilding.is_complete else ():
            run.notice(f"{agent.id} could not be masked anew: {problem.reason}")


def _index_jobs(registry: Registry, plan: Plan, run: Run) -> None:
    from tellback.ingest.follow import index_agent

    # One read-only agent is a problem to report. With no other, the whole run has failed.
    if not _can_write_any(plan.jobs) and not _can_write_any(registry.agents()):
        raise AgentUnavailable(
            f"The library {registry.home.path} is read-only; make it writable.", "read_only"
        )
    if len(plan.jobs) > 1 and not run.is_hurried:
        from tellback.ingest.parallel import index_in_parallel, processes_wanted

        if (processes := processes_wanted(plan.jobs, plan.size)) > 1:
            index_in_parallel(plan.jobs, run, processes)
            return
    for agent, tasks in plan.jobs.items():
        index_agent(agent, tasks, run)


def _can_write_any(agents: Iterable[LocalAgent]) -> bool:
    return any(os.access(agent.path, os.W_OK) for agent in agents)


if TYPE_CHECKING:
    from tellback.ingest.routing import Router


class _Known(NamedTuple):
    agent: LocalAgent
    log: logs.Followed


class Planner:
    def __init__(self, registry: Registry, run: Run, seen: Seen, *, thorough: bool) -> None:
        """A `thorough` plan opens again even the unchanged files that are unpacked into parts."""
        self._registry = registry
        self._run = run
        self._seen = seen
        self._thorough = thorough
        self._agents = list(registry.select(None)) if run.is_hurried else registry.agents()
        self._plan = Plan()
        self._known: dict[str, list[_Known]] = {}
        self._agent_of_folder: dict[str, LocalAgent] = {}
        self._new: list[tuple[Found, Source]] = []

    @cached_property
    def router(self) -> "Router":
        from tellback.ingest.routing import Router

        return Router(self._registry, self._agents)

    def plan(self, sources: Sequence[Source], all_sources: Sequence[Source]) -> Plan:
        # It leaves nothing for the next run, so with many agents no run would ever get further.
        with self._run.off_the_clock():
            self._look_at_agents()
        for source, file in _files(sources, all_sources, self._run):
            if file.path.endswith(_CODEX_TITLES):
                self._plan.title_files.append(file)
            elif known := self._find_known(file, source):
                self._agent_of_folder.setdefault(file.folder, known.agent)
                if known.log.stamp != file.stamp and not self._is_excluded(file, known):
                    self._plan.add(known.agent, Task(file, known.log.tool), known.log.offset)
            elif not self._was_seen(file):
                self._new.append((file, source))
        # Codex's standard folders lie beside its titles.
        homes = {os.path.dirname(each.path) for each in sources if each.path.endswith(_CODEX_FOLDERS)}
        self._plan.title_files += (file for home in homes for file in scan(home + _CODEX_TITLES, self._run))
        if self._new:
            from tellback.ingest.newcomers import Newcomers

            newcomers = Newcomers(self._plan, self.router, self._run, self._seen, self._agent_of_folder)
            newcomers.place(self._new, thorough=self._thorough)
        return self._plan

    def _look_at_agents(self) -> None:
        known: dict[LocalAgent, list[logs.Followed]] = {}
        with combined_index(self._agents) as index:
            if index:
                known = {agent: member.followed for agent, member in index.members.items()}
        others = [agent for agent in self._agents if agent not in known]
        known.update(ask_each(others, lambda _, database: logs.followed(database)))
        for agent, followed in ((each, known[each]) for each in self._agents if each in known):
            for log in followed:
                if log.is_current and not log.part:
                    self._known.setdefault(log.path, []).append(_Known(agent, log))
            if os.access(agent.path, os.W_OK):
                self._look_in_conversations(agent, followed)

    def _look_in_conversations(self, agent: LocalAgent, followed: list[logs.Followed]) -> None:
        """Plan for copies that are unfinished or unread, and for logs that someone put beside them."""
        folder = agent.conversations
        if folder.is_symlink() or not folder.is_dir():
            return
        known_copies = {log.copy for log in followed}
        # No source leads to a journal that has grown behind the database, as when an older one is put back.
        journals = {log.copy: log.copy_size for log in followed if log.is_current and not log.path}
        with os.scandir(folder) as listing:
            strangers = [
                entry
                for entry in listing
                if entry.name not in known_copies
                or (entry.name in journals and os.stat(entry).st_size > journals[entry.name])
            ]
        for entry in sorted(strangers, key=lambda entry: entry.name):
            if entry.name.endswith(".files"):
                continue
            from tellback.archive import copies

            if copies.is_unfinished(entry.name):
                self._plan.jobs.setdefault(agent, [])
            if entry.name.startswith(".") or not entry.is_file(follow_symlinks=False):
                continue
            if entry.name.endswith(copies.SUFFIX) and copies.read_header(Path(entry.path)):
                self._plan.jobs.setdefault(agent, [])
                continue
            file = found_file(entry.path, os.stat(entry))
            file.label = f"{CONVERSATIONS}/{as_text(entry.name)}"  # relative, so that the folder can move
            is_read = any(log[:3] == (file.label, "", file.stamp) for log in followed)
            if file.size and not is_read and not self._was_seen(file):
                self._new.append((file, Source(str(folder), agent.id)))

    def _find_known(self, file: Found, source: Source) -> _Known | None:
        for known in self._known.get(file.label, ()):
            if not source.agent or known.agent.id.casefold() == clean_id(source.agent).casefold():
                return known
        return None

    def _is_excluded(self, file: Found, known: _Known) -> bool:
        """Tell whether a known log's project has been excluded since its session began."""
        if not self._registry.home.settings().exclude:
            return False
        with known.agent.read() as database:
            cwd = logs.first_cwd(database, known.log.copy)
        return self.router.is_excluded(Path(file.path), cwd)

    def _was_seen(self, file: Found) -> bool:
        return not self._thorough and self._seen.is_unchanged(file, if_ignored=self._run.is_hurried)


def _files(
    sources: Sequence[Source], all_sources: Sequence[Source], run: Run
) -> Iterator[tuple[Source, Found]]:
    """Yield each file once, under the rules of the innermost source that names an agent or a place for it."""
    ruling = [source for source in all_sources if source.agent or source.in_place]
    ruling.sort(key=lambda source: len(source.path), reverse=True)
    met: set[str] = set()
    for source in sources:
        related = [other for other in ruling if _overlap(other.path, source.path)]
        for file in scan(source.path, run):
            if file.path not in met:
                met.add(file.path)
                rules = (other for other in related if PurePath(file.path).is_relative_to(other.path))
                yield next(rules, source), file


def _overlap(first: str, second: str) -> bool:
    return PurePath(first).is_relative_to(second) or PurePath(second).is_relative_to(first)
