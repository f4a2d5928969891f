"""Brings agents up to date with their sources, until keyword search has everything."""

import os
from collections.abc import Iterable, Sequence

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.core.run import OutOfTime, Run
from tellback.core.settings import Source
from tellback.ingest.pending_problems import hold_problems, tell_problems
from tellback.ingest.plan import Plan
from tellback.ingest.planner import Planner
from tellback.ingest.seen import Seen


def index_sources(registry: Registry, sources: Sequence[Source], run: Run, *, thorough: bool = False) -> None:
    seen = Seen(registry.home.state)
    try:
        registry.restore_databases()
        planner = Planner(registry, run, seen, thorough=thorough)
        plan = planner.plan(sources, registry.home.settings().followed())
        run.total_bytes += plan.size
        # Most runs find nothing new, and need not import what writes.
        if plan.jobs:
            _index_jobs(registry, plan, run)
        for packed in plan.packed:
            from tellback.ingest.jobs import index_packed

            index_packed(planner.router, packed, seen, run)
    except OutOfTime:
        run.is_complete = False
    finally:
        seen.save()
        (hold_problems if run.is_hurried else tell_problems)(registry.home.state, run)


def _index_jobs(registry: Registry, plan: Plan, run: Run) -> None:
    from tellback.ingest.jobs import index_agent

    # One read-only agent is a problem to report. With no other, the whole run has failed.
    if not _can_write_any(plan.jobs) and not _can_write_any(registry.agents()):
        raise AgentUnavailable(
            f"The library {registry.home.path} is read-only; make it writable.", "read_only"
        )
    if len(plan.jobs) > 1 and not run.is_hurried:
        from tellback.ingest.parallel import children_wanted, index_in_parallel

        if (children := children_wanted(plan.jobs, plan.size)) > 1:
            index_in_parallel(plan.jobs, run, children)
            return
    for agent, tasks in plan.jobs.items():
        index_agent(agent, tasks, run)


def _can_write_any(agents: Iterable[LocalAgent]) -> bool:
    return any(os.access(agent.path, os.W_OK) for agent in agents)
