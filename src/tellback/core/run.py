"""What one run of indexing shares: its report, its progress and its deadline."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tellback.core.results import IndexReport, Problem, Progress

MOST_PROBLEMS_LISTED = 1000


class OutOfTime(Exception):
    """The deadline has passed. What was done so far is committed."""


class Run:
    def __init__(self, progress: Callable[[Progress], None] | None = None, seconds: float = math.inf) -> None:
        self.report = IndexReport()
        self.total_bytes = 0
        self.is_hurried = seconds != math.inf
        self.is_complete = True
        self._progress = progress
        self._deadline = time.monotonic() + seconds
        self._bytes_read = 0

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() >= self._deadline

    def check_time(self) -> None:
        if self.is_out_of_time:
            raise OutOfTime

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._deadline += time.monotonic() - started

    def tell(self, progress: Progress) -> None:
        if self._progress:
            self._progress(progress)

    def advance(self, size: int) -> None:
        self._bytes_read += size
        self.tell(Progress("reading", min(self._bytes_read, self.total_bytes), self.total_bytes))

    def notice(self, text: str) -> None:
        if text not in self.report.notices:
            self.report.notices.append(text)

    def problem(self, file: str, line: int | None, reason: str) -> None:
        self.add(IndexReport(problems=[Problem(as_text(file), line, as_text(reason))], problem_count=1))

    def add(self, more: IndexReport) -> None:
        report = self.report
        report.files += more.files
        report.messages += more.messages
        report.sessions += more.sessions
        report.secrets_masked += more.secrets_masked
        report.problem_count += more.problem_count
        report.problems += more.problems[: MOST_PROBLEMS_LISTED - len(report.problems)]
        report.agents += [agent for agent in more.agents if agent not in report.agents]


def as_text(path: str) -> str:
    """Return a file name that can be stored and printed, even if it is not UTF-8."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
