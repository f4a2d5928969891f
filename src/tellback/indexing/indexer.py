"""Brings agents up to date with their sources, until keyword search has everything."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tellback.agents.folder import AgentFolder, clean_id
from tellback.agents.registry import Registry
from tellback.errors import AgentUnavailable, InvalidInput, NotFound
from tellback.indexing.batch import BATCH_BYTES, batch_for
from tellback.indexing.follow import UnreadableLog, follow_file, follow_part
from tellback.indexing.plan import Packed, Planner, Task
from tellback.indexing.replay import replay_unread_copies
from tellback.indexing.routing import Router, first_session
from tellback.indexing.run import OutOfTime, Run
from tellback.indexing.scan import scan
from tellback.indexing.seen import Seen
from tellback.readers.base import BadRecord, Part
from tellback.readers.registry import reader_named, standard_folders
from tellback.settings import Source


def remember_sources(
    registry: Registry, paths: Sequence[str | os.PathLike[str]], agent: str | None, in_place: bool
) -> list[Source]:
    """The sources to index now: those named, or else all remembered ones and the tools' own folders."""
    if agent is not None and not (agent.strip() and paths):
        raise InvalidInput("An agent's name needs a path too, as in `tellback index PATH --agent NAME`.")
    named = [_existing(path) for path in paths]
    standard = (
        [] if named else [os.path.realpath(folder) for folder in standard_folders() if _has_files(folder)]
    )
    if not named and not standard:
        return registry.settings().sources
    with registry.changing_settings() as settings:
        by_path = {source.path: source for source in settings.sources}
        for path in named or standard:
            source = by_path.setdefault(path, Source(path))
            source.agent = clean_id(agent) if agent else source.agent
            source.in_place |= in_place
        settings.sources = list(by_path.values())
    return [by_path[path] for path in named] or settings.sources


def _has_files(folder: Path) -> bool:
    return next(scan(str(folder), Run()), None) is not None


def _existing(path: str | os.PathLike[str]) -> str:
    expanded = os.path.expanduser(path)
    if not os.path.exists(expanded):
        raise NotFound(f"There is no file or folder {os.fspath(path)!r}; check the path.")
    return os.path.realpath(expanded)


def index_sources(registry: Registry, sources: Sequence[Source], run: Run, *, thorough: bool = False) -> None:
    seen = Seen(registry.home)
    try:
        planner = Planner(registry, run, seen, thorough=thorough)
        plan = planner.plan(sources, registry.settings().sources)
        run.total_bytes += plan.size
        for agent, tasks in plan.jobs.items():
            index_agent(registry, agent, tasks, run)
        for packed in plan.packed:
            _index_packed(registry, planner.router, packed, seen, run)
    except OutOfTime:
        run.is_complete = False
    finally:
        seen.save()


def index_agent(registry: Registry, agent: AgentFolder, tasks: Sequence[Task], run: Run) -> None:
    with passing_over_faults(agent, run), batch_for(registry, agent, run) as batch:
        replay_unread_copies(batch)
        for file, tool in tasks:
            batch.renew_if_due()
            try:
                if (reader := reader_named(tool)) is None:
                    raise UnreadableLog(f"no reader for {tool} logs is installed")
                follow_file(batch, file, reader)
            except UnreadableLog as error:
                run.problem(file.path, None, f"cannot be read: {error}")


@contextmanager
def passing_over_faults(agent: AgentFolder, run: Run) -> Iterator[None]:
    """One agent that cannot be written does not stop the others. A full disk stops everything."""
    try:
        yield
    except AgentUnavailable as error:
        if error.status == "disk_full":
            raise
        run.is_complete = False
        run.problem(str(agent.database), None, str(error))


def _index_packed(registry: Registry, router: Router, packed: Packed, seen: Seen, run: Run) -> None:
    path = Path(packed.file.path)
    waiting: dict[AgentFolder, list[Part]] = {}
    databases: set[str] = set()
    size, before = 0, run.report.messages
    for part in _guarded_parts(packed, run):
        session = first_session(packed.reader, path, [part.lines], router.forgotten)
        if session and (agent := router.route(packed.source, path, session)):
            waiting.setdefault(agent, []).append(part)
            databases.add(str(agent.database))
            size += len(part.lines)
        if size >= BATCH_BYTES or run.is_out_of_time:
            _index_parts(registry, packed, waiting, run)
            run.check_time()
            run.advance(size)
            size = 0
    _index_parts(registry, packed, waiting, run)
    run.advance(size)
    run.report.files += run.report.messages > before
    if run.is_complete:
        seen.remember(packed.file, packed.stamp, databases)


def _guarded_parts(packed: Packed, run: Run) -> Iterator[Part]:
    try:
        yield from packed.parts
    except (BadRecord, OSError) as error:
        run.problem(packed.file.path, None, str(error))


def _index_parts(
    registry: Registry, packed: Packed, waiting: dict[AgentFolder, list[Part]], run: Run
) -> None:
    for agent, parts in waiting.items():
        with passing_over_faults(agent, run), batch_for(registry, agent, run) as batch:
            replay_unread_copies(batch)
            for part in parts:
                follow_part(batch, packed.file, packed.reader, part)
    waiting.clear()
