"""Decides which agent a log belongs to."""

import codecs
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatch
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.bindings import Bindings
from tellback.agents.identity import ROOT_COMMIT, Evidence, Project, group, repositories_on_disk
from tellback.agents.projects import holds_many_projects, holds_worktrees, project_of
from tellback.agents.registry import Registry
from tellback.archive.lines import read_beside, records_of
from tellback.core.records import UNIQUE_ID_LENGTH, Message, ParseWarning, Session, Unknown, Usage
from tellback.core.run import as_text
from tellback.core.settings import Source
from tellback.ingest.evidence import read_evidence
from tellback.privacy.tombstones import TombstoneFilter
from tellback.readers.base import BadRecord, Log, Reader
from tellback.readers.paths import pure_path
from tellback.readers.streams import LONGEST_LINE, chunks, open_log
from tellback.store.reading import session_ids

_PROBED_RECORDS = 50


def _reader_of(reader: type[Reader], path: Path) -> Reader:
    return reader(Log(path, side_file=partial(read_beside, reader, path)))


def first_session(
    reader: type[Reader], path: Path, chunks: Iterable[bytes], forgotten: TombstoneFilter
) -> Session | None:
    """Return the log's first session, with its working directory if one comes soon.

    None if it has none yet.
    """
    instance = _reader_of(reader, path)
    first: Session | None = None
    last_forgotten: Session | None = None
    count = 0
    for chunk in chunks:
        for line in chunk.removeprefix(codecs.BOM_UTF8).split(b"\n"):
            for record in records_of(instance, line) if len(line) < LONGEST_LINE and line.strip() else ():
                if not isinstance(record, Unknown | ParseWarning) and forgotten.has(
                    "session", record.session_id or ""
                ):
                    last_forgotten = Session(session_id=str(record.session_id))
                    continue
                if isinstance(record, Session) and record.cwd:
                    return record
                if isinstance(record, Session) and record.project:
                    first = record
                if isinstance(record, Message | Usage):
                    first = first or Session(session_id=record.session_id)
                    count += 1
            if count >= _PROBED_RECORDS:
                return first
    return first or last_forgotten


class NewLog(NamedTuple):
    """A log, or one part of a file, that has no agent yet."""

    source: Source
    path: Path
    reader: type[Reader]
    session: Session
    lines: bytes | None = None
    """Those of a part."""

    @property
    def key(self) -> str:
        """Return what all logs of its session share."""
        session = self.session
        if len(session.session_id) >= UNIQUE_ID_LENGTH:
            return session.session_id
        # Two programs may both call a session "1".
        return f"{session.cwd or session.project or _folder_name(self.path)}\0{session.session_id}"

    @property
    def beside(self) -> Path | None:
        return _project_folder(self.source, self.path) if self.source.in_place else None

    def chunks(self) -> Iterator[bytes]:
        if self.lines is not None:
            yield self.lines
        else:
            with open_log(self.path) as stream:
                yield from chunks(stream)


class Router:
    def __init__(self, registry: Registry, agents: list[LocalAgent]) -> None:
        self._registry = registry
        self._agents = agents
        self._by_project: dict[tuple[Project, str], LocalAgent] = {}
        self._by_name: dict[str, LocalAgent] = {}
        self._project_of = cache(lambda cwd: as_text(project_of(cwd)))
        self._on_disk = cache(self._ask_git)

    def route(
        self, logs: Sequence[NewLog], check_time: Callable[[], None] = lambda: None
    ) -> list[LocalAgent | None]:
        """Return each log's agent, or None if its session was forgotten or its project is excluded.

        The logs are taken together, since one may show which repository the folder of another held.
        """
        wanted = [
            log
            for log in logs
            if not (
                self.forgotten.has("session", log.session.session_id)
                or self.is_excluded(log.path, log.session.cwd)
            )
        ]
        undecided: dict[str, NewLog] = {}
        for log in wanted:
            if not log.source.agent and log.key not in self._by_session:
                undecided.setdefault(log.key, log)
        evidence = []
        for log in undecided.values():
            check_time()
            evidence.append(self._evidence(log))
        found = zip(undecided.values(), evidence, group(evidence), strict=True)
        # Checkouts first, so that the worktrees that are only named after one find it.
        for log, own, project in sorted(found, key=lambda each: all(map(holds_worktrees, each[2].folders))):
            if (project, own.folder) not in self._by_project:
                agent = self._registry.agent_for_project(project, own.folder, log.beside)
                self._by_project[project, own.folder] = agent
            self._by_session[log.key] = self._by_project[project, own.folder]
        agents = {id(log): self._agent_of(log) for log in wanted}
        return [agents.get(id(log)) for log in logs]

    def _agent_of(self, log: NewLog) -> LocalAgent:
        if not (name := log.source.agent):
            return self._by_session[log.key]
        if name not in self._by_name:
            self._by_name[name] = self._registry.agent_named(name, log.beside)
        return self._by_name[name]

    def _evidence(self, log: NewLog) -> Evidence:
        if not (cwd := log.session.cwd):
            return Evidence(log.session.project or _folder_name(log.path))
        folder = self._project_of(cwd)
        if not holds_many_projects(folder) and (known := self._on_disk(folder)) is not None:
            return Evidence(folder, known)
        try:
            evidence = read_evidence(_reader_of(log.reader, log.path), log.chunks(), cwd)
        except (OSError, BadRecord):  # reported when the log is read
            evidence = Evidence(folder)
        repositories = evidence.repositories or (not evidence.linked and self._on_disk(folder)) or ()
        return Evidence(folder, repositories, evidence.linked)

    def _ask_git(self, folder: str) -> list[str] | None:
        """Return the repository of a project's folder, or None if only its logs can tell."""
        bindings = Bindings(self._registry.home.settings())
        known = [name for uuid in bindings.agents_in(folder) for name in bindings.repositories_of(uuid)]
        if not (os.path.isabs(folder) and os.path.isdir(folder)) or holds_worktrees(folder):
            return [] if known else None
        remote = repositories_on_disk(folder, with_root=False)
        # Finding the root walks the whole history.
        is_settled = any(name.startswith(ROOT_COMMIT) for name in known) and set(remote) <= set(known)
        return remote if is_settled and not holds_many_projects(folder) else repositories_on_disk(folder)

    def is_excluded(self, path: Path, cwd: str | None) -> bool:
        if not self._excluded:
            return False
        places = [str(path), *([cwd, project_of(cwd)] if cwd else [])]
        folders = [folder for place in map(pure_path, places) for folder in (place, *place.parents)]
        return any(fnmatch(folder.as_posix(), pattern) for folder in folders for pattern in self._excluded)

    @cached_property
    def forgotten(self) -> TombstoneFilter:
        return self._registry.home.tombstones()

    @cached_property
    def _excluded(self) -> list[str]:
        return [
            pure_path(os.path.expanduser(each)).as_posix() for each in self._registry.home.settings().exclude
        ]

    @cached_property
    def _by_session(self) -> dict[str, LocalAgent]:
        """Return the agent of each stored session, which keeps it wherever its log turns up."""
        answers = ask_each(self._agents, lambda _, database: session_ids(database))
        return {session_id: agent for agent, sessions in answers for session_id in sessions}


def _folder_name(path: Path) -> str:
    folder = path.parent.parent if path.parent.name == "sessions" else path.parent
    return as_text(str(folder))


def _project_folder(source: Source, path: Path) -> Path:
    """Return the folder of logs that `--in-place` puts an agent in: `projects/<folder>/`, if any."""
    for folder in path.parents:
        if folder.parent.name == "projects" and folder.is_relative_to(Path(source.path)):
            return folder
    return path.parent
