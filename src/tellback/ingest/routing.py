"""Decides which agent a log belongs to."""

import codecs
import os
from collections.abc import Collection, Iterable
from fnmatch import fnmatch
from functools import cache, cached_property, partial
from pathlib import Path

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.projects import project_of
from tellback.agents.registry import Registry
from tellback.core.records import UNIQUE_ID_LENGTH, Message, ParseWarning, Session, Unknown, Usage
from tellback.core.run import as_text
from tellback.core.settings import Source
from tellback.ingest.side_files import read_beside
from tellback.privacy.tombstones import load_tombstones
from tellback.readers.base import Log, Reader
from tellback.readers.paths import pure_path
from tellback.store.reading import session_ids

_PROBED_RECORDS = 50


def first_session(
    reader: type[Reader], path: Path, chunks: Iterable[bytes], forgotten: Collection[str]
) -> Session | None:
    """The log's first session, with its working directory if one comes soon. None if it has none yet."""
    instance = reader(Log(path, side_file=partial(read_beside, reader, path)))
    first: Session | None = None
    last_forgotten: Session | None = None
    count = 0
    for chunk in chunks:
        for line in chunk.removeprefix(codecs.BOM_UTF8).split(b"\n"):
            try:
                records = list(instance.read(line)) if line.strip() else []
            except Exception:  # reported when the log is read
                continue
            for record in records:
                if not isinstance(record, Unknown | ParseWarning) and record.session_id in forgotten:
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


class Router:
    def __init__(self, registry: Registry, agents: list[LocalAgent]) -> None:
        self._registry = registry
        self._agents = agents
        self._by_project: dict[str, LocalAgent] = {}
        self._by_name: dict[str, LocalAgent] = {}
        self._project_of = cache(lambda cwd: as_text(project_of(cwd)))

    def route(self, source: Source, path: Path, session: Session) -> LocalAgent | None:
        """None for a session that was forgotten, or whose project is excluded."""
        if session.session_id in self.forgotten or self.is_excluded(path, session.cwd):
            return None
        beside = _project_folder(source, path) if source.in_place else None
        if source.agent:
            if source.agent not in self._by_name:
                self._by_name[source.agent] = self._registry.agent_named(source.agent, beside)
            return self._by_name[source.agent]
        # Two programs may both call a session "1". A short id is trusted only with a working directory.
        is_unique = len(session.session_id) >= UNIQUE_ID_LENGTH or session.cwd
        if is_unique and session.session_id in self._by_session:
            return self._by_session[session.session_id]
        project = self._project_of(session.cwd) if session.cwd else session.project or _folder_name(path)
        if project not in self._by_project:
            self._by_project[project] = self._registry.agent_for_project(project, beside)
        self._by_session[session.session_id] = self._by_project[project]
        return self._by_project[project]

    def is_excluded(self, path: Path, cwd: str | None) -> bool:
        if not self._excluded:
            return False
        places = [str(path), *([cwd, project_of(cwd)] if cwd else [])]
        folders = [folder for place in map(pure_path, places) for folder in (place, *place.parents)]
        return any(fnmatch(folder.as_posix(), pattern) for folder in folders for pattern in self._excluded)

    @cached_property
    def forgotten(self) -> set[str]:
        return load_tombstones(self._registry.home.path).sessions

    @cached_property
    def _excluded(self) -> list[str]:
        return [
            pure_path(os.path.expanduser(each)).as_posix() for each in self._registry.home.settings().exclude
        ]

    @cached_property
    def _by_session(self) -> dict[str, LocalAgent]:
        """A session stays with the agent that has it, wherever its log turns up."""
        answers = ask_each(self._agents, lambda _, database: session_ids(database))
        return {session_id: agent for agent, sessions in answers for session_id in sessions}


def _folder_name(path: Path) -> str:
    folder = path.parent.parent if path.parent.name == "sessions" else path.parent
    return as_text(str(folder))


def _project_folder(source: Source, path: Path) -> Path:
    """The folder of logs that `--in-place` puts an agent in: `projects/<folder>/`, where there is one."""
    for folder in path.parents:
        if folder.parent.name == "projects" and folder.is_relative_to(Path(source.path)):
            return folder
    return path.parent
