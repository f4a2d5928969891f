"""Brings agents up to date with their sources, until keyword search has everything."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.indexing.batch import BATCH_BYTES, batch_for
from tellback.indexing.follow import follow_part
from tellback.indexing.jobs import index_agent, passing_over_faults
from tellback.indexing.plan import Packed, Plan, Planner
from tellback.indexing.replay import replay_unread_copies
from tellback.indexing.routing import Router, first_session
from tellback.indexing.run import OutOfTime, Run
from tellback.indexing.seen import Seen
from tellback.indexing.untold import hold_problems, tell_problems
from tellback.readers.base import BadRecord, Part
from tellback.settings import Source


def index_sources(registry: Registry, sources: Sequence[Source], run: Run, *, thorough: bool = False) -> None:
    seen = Seen(registry.home)
    try:
        planner = Planner(registry, run, seen, thorough=thorough)
        plan = planner.plan(sources, registry.settings().followed())
        run.total_bytes += plan.size
        _index_jobs(registry, plan, run)
        for packed in plan.packed:
            _index_packed(registry, planner.router, packed, seen, run)
    except OutOfTime:
        run.is_complete = False
    finally:
        seen.save()
        (hold_problems if run.is_hurried else tell_problems)(registry.home, run)


def _index_jobs(registry: Registry, plan: Plan, run: Run) -> None:
    if len(plan.jobs) > 1 and not run.is_hurried:
        from tellback.indexing.parallel import children_wanted, index_in_parallel

        if (children := children_wanted(plan.jobs, plan.size)) > 1:
            index_in_parallel(registry.home, plan.jobs, run, children)
            return
    for agent, tasks in plan.jobs.items():
        index_agent(registry, agent, tasks, run)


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
