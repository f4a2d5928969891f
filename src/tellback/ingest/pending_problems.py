"""Holds the bad lines that a quiet catch-up met, until the next `index` can name them."""

from contextlib import suppress

from tellback.core.errors import AgentUnavailable
from tellback.core.results import IndexReport, Problem
from tellback.core.run import MOST_PROBLEMS_LISTED, Run
from tellback.store.state import State

NAME = "pending_problems"


def hold_problems(state: State, run: Run) -> None:
    """Save a run's bad lines. A problem with a whole file turns up again by itself."""
    if new := [problem for problem in run.report.problems if problem.line is not None]:
        with suppress(AgentUnavailable, OSError):
            state.save(NAME, [*(state.load(NAME, list[Problem]) or ()), *new][:MOST_PROBLEMS_LISTED])


def tell_problems(state: State, run: Run) -> None:
    """Move the saved problems into a run's report."""
    with suppress(AgentUnavailable, OSError):
        if held := state.load(NAME, list[Problem]):
            run.add(IndexReport(problems=held, problem_count=len(held)))
            state.save(NAME, [])
