"""Finds the logs that have news, and sorts them by agent."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import NamedTuple

from tellback.agents.folder import CONVERSATIONS, AgentFolder, clean_id
from tellback.agents.registry import Registry
from tellback.indexing import copies
from tellback.indexing.routing import Router, first_session
from tellback.indexing.run import Run, as_text
from tellback.indexing.scan import Found, found_file, scan
from tellback.indexing.seen import Seen, full_stamp
from tellback.readers.base import BadRecord, Part, Reader
from tellback.readers.registry import is_side_file, reader_for
from tellback.readers.streams import SAMPLE_BYTES, chunks, is_just_begun, open_log, take_sample
from tellback.settings import Source
from tellback.store import logs

# A session that was opened and never used leaves a few lines. More than this without a message is odd.
_LARGEST_PREAMBLE = 64 << 10


class Task(NamedTuple):
    file: Found
    tool: str


class Packed(NamedTuple):
    """A file whose sessions may belong to several agents."""

    source: Source
    file: Found
    reader: type[Reader]
    parts: Iterator[Part]
    stamp: str
    earlier_databases: frozenset[str]
    """Those that its unchanged sessions went into."""


@dataclass
class Plan:
    jobs: dict[AgentFolder, list[Task]] = field(default_factory=dict)
    packed: list[Packed] = field(default_factory=list)
    size: int = 0


class _Known(NamedTuple):
    agent: AgentFolder
    log: logs.Followed


class Planner:
    def __init__(self, registry: Registry, run: Run, seen: Seen, *, thorough: bool) -> None:
        """A `thorough` plan opens again even the unchanged files that are unpacked into parts."""
        self._registry = registry
        self._run = run
        self._seen = seen
        self._thorough = thorough
        self._agents = registry.agents()
        self._plan = Plan()
        self._known: dict[str, list[_Known]] = {}
        self._agent_of_folder: dict[str, AgentFolder] = {}
        self._sessionless: list[Task] = []
        self.router = Router(registry, self._agents)

    def plan(self, sources: Sequence[Source], all_sources: Sequence[Source]) -> Plan:
        self._look_at_agents()
        new: list[tuple[Found, Source]] = []
        for source, file in _files(sources, all_sources, self._run):
            if known := self._find_known(file, source):
                self._agent_of_folder.setdefault(os.path.dirname(file.path), known.agent)
                if known.log.stamp != file.stamp and not self._is_excluded(file, known):
                    self._add(known.agent, Task(file, known.log.tool), known.log.offset)
            elif not self._was_seen(file):
                new.append((file, source))
        new.sort(key=lambda item: _reading_order(item[0]))
        for file, source in new:
            self._run.check_time()
            self._add_new(file, source)
        for task in self._sessionless:
            self._add_sessionless(task)
        return self._plan

    def _look_at_agents(self) -> None:
        answers = self._registry.ask_each(self._agents, lambda _, database: logs.followed(database))
        for agent, followed in answers:
            for log in followed:
                if log.is_current and not log.part:
                    self._known.setdefault(log.path, []).append(_Known(agent, log))
            if os.access(agent.path, os.W_OK):
                self._look_in_conversations(agent, followed)

    def _look_in_conversations(self, agent: AgentFolder, followed: list[logs.Followed]) -> None:
        """Copies that the database does not know, and logs that someone put beside them."""
        folder = agent.conversations
        if folder.is_symlink() or not folder.is_dir():
            return
        known_copies = {log.copy for log in followed}
        with os.scandir(folder) as listing:
            strangers = [entry for entry in listing if entry.name not in known_copies]
        for entry in sorted(strangers, key=lambda entry: entry.name):
            if entry.name.startswith(".") or not entry.is_file(follow_symlinks=False):
                continue
            if entry.name.endswith(copies.SUFFIX) and copies.read_header(Path(entry.path)):
                self._plan.jobs.setdefault(agent, [])
                continue
            file = found_file(entry.path, entry.stat())
            file.label = f"{CONVERSATIONS}/{as_text(entry.name)}"  # relative, so that the folder can move
            is_read = any(log[:3] == (file.label, "", file.stamp) for log in followed)
            if file.size and not is_read and not self._was_seen(file):
                self._add_new(file, Source(str(folder), agent.id))

    def _find_known(self, file: Found, source: Source) -> _Known | None:
        for known in self._known.get(file.label, ()):
            if not source.agent or known.agent.id.casefold() == clean_id(source.agent).casefold():
                return known
        return None

    def _is_excluded(self, file: Found, known: _Known) -> bool:
        """A project may be excluded after its sessions have begun."""
        if not self._registry.settings().exclude:
            return False
        with self._registry.read(known.agent) as database:
            cwd = logs.first_cwd(database, known.log.copy)
        return self.router.is_excluded(Path(file.path), cwd)

    def _was_seen(self, file: Found) -> bool:
        return not self._thorough and self._seen.is_unchanged(file, if_ignored=self._run.is_hurried)

    def _add_new(self, file: Found, source: Source) -> None:
        path, stamp = Path(file.path), full_stamp(file)
        if file.path != source.path and is_side_file(path):
            self._seen.remember(file, stamp)
            return
        try:
            read_at, databases = (None, frozenset()) if self._thorough else self._seen.last_read(file)
            sample = replace(take_sample(path), unchanged_before=read_at)
            reader = reader_for(sample)
            if reader is None:
                self._seen.remember(file, stamp)
                if not is_just_begun(sample):
                    self._run.problem(file.path, None, "not a log in any known format")
            elif (parts := reader.unpack(sample)) is not None:
                self._plan.packed.append(Packed(source, file, reader, parts, stamp, databases))
                self._plan.size += file.size
            else:
                self._route(Task(file, reader.tool), reader, source)
        except BadRecord as error:
            self._run.problem(file.path, None, str(error))
        except OSError as error:
            if error.filename != file.path:
                raise
            self._run.problem(file.path, None, f"cannot be read: {error.strerror}")

    def _route(self, task: Task, reader: type[Reader], source: Source) -> None:
        path = Path(task.file.path)
        with open_log(path) as stream:
            session = first_session(reader, path, chunks(stream, SAMPLE_BYTES), self.router.forgotten)
        if session is None:
            self._sessionless.append(task)
            return
        if agent := self.router.route(source, path, session):
            self._agent_of_folder.setdefault(str(path.parent), agent)
            self._add(agent, task)
        else:
            self._seen.remember(task.file, full_stamp(task.file))

    def _add_sessionless(self, task: Task) -> None:
        """It may still hold the titles of sessions beside it."""
        if agent := self._agent_of_folder.get(os.path.dirname(task.file.path)):
            self._add(agent, task)
        else:
            self._seen.remember(task.file, full_stamp(task.file))
            if task.file.size > _LARGEST_PREAMBLE:
                self._run.problem(task.file.path, None, f"looks like a {task.tool} log but holds no messages")

    def _add(self, agent: AgentFolder, task: Task, offset: int = 0) -> None:
        self._plan.jobs.setdefault(agent, []).append(task)
        self._plan.size += max(task.file.size - offset, 0)


def _files(
    sources: Sequence[Source], all_sources: Sequence[Source], run: Run
) -> Iterator[tuple[Source, Found]]:
    """Each file once, under the rules of the innermost source that names an agent or a place for it."""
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


def _reading_order(file: Found) -> tuple[bool, str, int]:
    """Sessions before their subagents, and originals before the forks that repeat them."""
    name = os.path.basename(file.path)
    # Codex puts the time at which a session began in its name, which says more than the last change.
    return name.startswith("agent-"), name if name.startswith("rollout-") else "", file.modified_ns
