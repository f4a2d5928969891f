"""Brings agents up to date with their sources, until keyword search has everything."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.errors import AgentUnavailable
from tellback.indexing.batch import BATCH_BYTES, batch_for
from tellback.indexing.follow import UnreadableLog, follow_file, follow_part
from tellback.indexing.plan import Packed, Planner, Task
from tellback.indexing.replay import replay_unread_copies
from tellback.indexing.routing import Router, first_session
from tellback.indexing.run import OutOfTime, Run
from tellback.indexing.seen import Seen
from tellback.indexing.untold import hold_problems, tell_problems
from tellback.readers.base import BadRecord, Part
from tellback.readers.registry import reader_named
from tellback.settings import Source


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
        (hold_problems if run.is_hurried else tell_problems)(registry.home, run)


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
        seen.remember(packed.file, packed.stamp, databases | packed.earlier_databases)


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
