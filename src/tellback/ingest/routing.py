"""Decides which agent a log belongs to."""

import codecs
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache, cached_property, partial
from pathlib import Path

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.projects import project_of
from tellback.agents.registry import Registry
from tellback.archive.lines import read_beside
from tellback.core.records import UNIQUE_ID_LENGTH, Message, ParseWarning, Session, Unknown, Usage
from tellback.core.run import Run, as_text
from tellback.core.settings import Source
from tellback.ingest.plan import Found, Packed, Plan, Task
from tellback.ingest.seen import Seen, full_stamp
from tellback.privacy.tombstones import TombstoneFilter
from tellback.readers.base import BadRecord, Log, Reader
from tellback.readers.paths import pure_path
from tellback.readers.registry import is_side_file, reader_for
from tellback.readers.streams import SAMPLE_BYTES, chunks, is_just_begun, open_log, take_sample
from tellback.store.reading import session_ids

_PROBED_RECORDS = 50
# A session that was opened and never used leaves a few lines. More than this without a message is odd.
_LARGEST_PREAMBLE = 64 << 10


def first_session(
    reader: type[Reader], path: Path, chunks: Iterable[bytes], forgotten: TombstoneFilter
) -> Session | None:
    """Return the log's first session, with its working directory if one comes soon.

    None if it has none yet.
    """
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


class Router:
    def __init__(self, registry: Registry, agents: list[LocalAgent]) -> None:
        self._registry = registry
        self._agents = agents
        self._by_project: dict[str, LocalAgent] = {}
        self._by_name: dict[str, LocalAgent] = {}
        self._project_of = cache(lambda cwd: as_text(project_of(cwd)))

    def route(self, source: Source, path: Path, session: Session) -> LocalAgent | None:
        """Return a session's agent, or None if the session was forgotten or its project is excluded."""
        if self.forgotten.has("session", session.session_id) or self.is_excluded(path, session.cwd):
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


class Newcomers:
    def __init__(
        self, plan: Plan, router: Router, run: Run, seen: Seen, agent_of_folder: dict[str, LocalAgent]
    ) -> None:
        self._plan = plan
        self._router = router
        self._run = run
        self._seen = seen
        self._agent_of_folder = agent_of_folder
        self._sessionless: list[Task] = []

    def place(self, files: Sequence[tuple[Found, Source]], *, thorough: bool) -> None:
        for file, source in sorted(files, key=lambda item: _reading_order(item[0])):
            self._run.check_time()
            self._add_new(file, source, thorough)
        for task in self._sessionless:
            self._add_sessionless(task)

    def _add_new(self, file: Found, source: Source, thorough: bool) -> None:
        path, stamp = Path(file.path), full_stamp(file)
        if file.path != source.path and is_side_file(path):
            self._seen.remember(file, stamp)
            return
        try:
            read_at, databases = (None, frozenset()) if thorough else self._seen.last_read(file)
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
            session = first_session(reader, path, chunks(stream, SAMPLE_BYTES), self._router.forgotten)
        if session is None:
            self._sessionless.append(task)
            return
        if agent := self._router.route(source, path, session):
            self._agent_of_folder.setdefault(task.file.folder, agent)
            self._plan.add(agent, task)
        else:
            self._seen.remember(task.file, full_stamp(task.file))

    def _add_sessionless(self, task: Task) -> None:
        """Give a log without sessions to its folder's agent, as it may hold the titles of those beside it."""
        if agent := self._agent_of_folder.get(task.file.folder):
            self._plan.add(agent, task)
        else:
            self._seen.remember(task.file, full_stamp(task.file))
            if task.file.size > _LARGEST_PREAMBLE:
                self._run.problem(task.file.path, None, f"looks like a {task.tool} log but holds no messages")


def _reading_order(file: Found) -> tuple[bool, str, int]:
    """Sort sessions before their subagents, and originals before the forks that repeat them."""
    name = os.path.basename(file.path)
    # Codex puts the time at which a session began in its name, which says more than the last change.
    return name.startswith("agent-"), name if name.startswith("rollout-") else "", file.modified_ns
