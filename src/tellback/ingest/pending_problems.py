"""Holds the bad lines that a quiet catch-up met, until the next `index` can name them."""

from contextlib import suppress
from pathlib import Path

import msgspec

from tellback.core.files import write_atomically
from tellback.core.results import IndexReport, Problem
from tellback.core.run import MOST_PROBLEMS_LISTED, Run

_FILE = "untold-problems.json"


def hold_problems(home: Path, run: Run) -> None:
    """A problem with a whole file turns up again by itself."""
    if new := [problem for problem in run.report.problems if problem.line is not None]:
        with suppress(OSError):
            write_atomically(home / _FILE, msgspec.json.encode((_held(home) + new)[:MOST_PROBLEMS_LISTED]))


def tell_problems(home: Path, run: Run) -> None:
    if held := _held(home):
        run.add(IndexReport(problems=held, problem_count=len(held)))
        with suppress(OSError):
            (home / _FILE).unlink()


def _held(home: Path) -> list[Problem]:
    try:
        return msgspec.json.decode((home / _FILE).read_bytes(), type=list[Problem])
    except (OSError, msgspec.DecodeError):
        return []
