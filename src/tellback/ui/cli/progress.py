"""What indexing shows: notices and a bar while it runs, and a report when it is done."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from tellback.core.results import IndexReport, Progress
from tellback.core.text import counted
from tellback.ui.cli import output
from tellback.ui.cli.failures import INTERRUPTED, Failure
from tellback.ui.cli.output import DONE, FIRST_FEW, Line, suggestion
from tellback.ui.display import one_line

if TYPE_CHECKING:
    from tellback.ui.cli.progress_bar import Bar


class ProgressReporter:
    """A `progress` callback for `Library.index`."""

    def __init__(self, bar: "Bar | None") -> None:
        self._bar = bar
        self._shown: set[str] = set()

    def __call__(self, progress: Progress) -> None:
        if progress.stage == "notice":
            self.notify(progress.text)
        elif self._bar:
            self._bar.update(progress)

    def notify(self, *notices: str) -> None:
        """Show each notice once, though the report may repeat it."""
        for notice in notices:
            if notice not in self._shown:
                self._shown.add(notice)
                output.notice(notice)


@contextmanager
def indexing_progress(stage: str = "reading", command: str = "index") -> Iterator[ProgressReporter]:
    """Show the work's progress. It begins with `stage`, and `command` resumes it after Ctrl-C."""
    bar = None
    if sys.stderr.isatty():
        from tellback.ui.cli.progress_bar import Bar

        bar = Bar(stage)
    try:
        yield ProgressReporter(bar)
    except KeyboardInterrupt:
        raise Failure(
            f"Stopped. Nothing is lost: `tellback {command}` resumes from here.", INTERRUPTED
        ) from None
    finally:
        if bar:
            bar.close()


def spinner(label: str) -> AbstractContextManager[object]:
    """Show a spinner, for work that may take seconds and cannot tell how far it is."""
    if not sys.stderr.isatty():
        return nullcontext()
    from tellback.ui.cli.progress_bar import live_spinner

    return live_spinner(label)


def report_lines(report: IndexReport, *, rebuilt: bool = False) -> Iterator[Line]:
    if report.messages:
        yield _rebuilt_line(report) if rebuilt else _indexed_line(report)
        names = ", ".join(map(one_line, report.agents[:FIRST_FEW]))
        others = len(report.agents) - FIRST_FEW
        more = f" and {others:,} more" if others > 0 else ""
        yield Line((f"{counted(len(report.agents), 'agent')}: {names}{more}.", "dim"), margin="  ")
    if report.secrets_masked:
        yield Line((f"Masked {counted(report.secrets_masked, 'secret')}.", "dim"), margin="  ")
    if report.passages_embedded:
        passages = counted(report.passages_embedded, "passage")
        yield Line(DONE, (f"Embedded {passages}", "bold"), " for search by meaning.")
    if report.problems:
        yield from _problem_lines(report)


def _indexed_line(report: IndexReport) -> Line:
    return Line(
        DONE,
        (f"Indexed {counted(report.messages, 'message')}", "bold"),
        f" from {counted(report.files, 'file')}",
        f", with {counted(report.sessions, 'new session')}." if report.sessions else ".",
    )


def _rebuilt_line(report: IndexReport) -> Line:
    """Sum up a rebuild, which counts all that it wrote, old and new alike."""
    amount = f"{counted(report.messages, 'message')} in {counted(report.sessions, 'session')}"
    return Line(DONE, ("Rebuilt the index", "bold"), f" from the kept copies: {amount}.")


def _problem_lines(report: IndexReport) -> Iterator[Line]:
    yield Line(
        (f"! Some of it could not be read or stored ({counted(report.problem_count, 'problem')}):", "yellow")
    )
    for problem in report.problems[:FIRST_FEW]:
        place = problem.file if problem.line is None else f"{problem.file}:{problem.line}"
        yield Line((f"{one_line(place)}: ", "dim"), one_line(problem.reason), margin="  ", fit="whole")
    if report.problem_count > FIRST_FEW:
        yield Line((f"… and {report.problem_count - FIRST_FEW:,} more.", "dim"), margin="  ")


def vectors_advice() -> Line:
    return suggestion("Keyword search is ready. To search by meaning too:", "index")


def no_logs_lines(paths: Sequence[Path] = ()) -> Iterator[Line]:
    from tellback.readers.registry import standard_folders

    yield Line("Found no logs. Tellback looked in:")
    for folder in paths or standard_folders():
        yield Line(one_line(str(folder)), margin="  ", fit="whole")
    yield Line(("Sessions that you have forgotten or excluded do not count.", "dim"))
    yield suggestion("If yours are elsewhere:", "index", "PATH")
