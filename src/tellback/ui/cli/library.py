"""Opens the library for a command, and shows its work: a bar while it runs, and a report when it is done."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tellback.core.results import IndexReport, Progress
from tellback.core.text import counted
from tellback.ui.cli import output
from tellback.ui.cli.failures import INTERRUPTED, Failure
from tellback.ui.cli.output import DONE, FIRST_FEW, Line, aside, suggestion
from tellback.ui.display import one_line

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

    from tellback.library import Library
    from tellback.team_library import AnyLibrary, TeamLibrary

_LABELS = {"reading": "Reading logs", "embedding": "Embedding", "pushing": "Pushing"}
# A bar or a spinner leaves the screen when the work is done, and takes over neither stream.
_PASSING: dict[str, Any] = {"transient": True, "redirect_stdout": False, "redirect_stderr": False}


def open_library() -> "Library":
    from tellback.library import Library

    return Library()


def open_team() -> "TeamLibrary":
    from tellback.team_library import TeamLibrary

    return TeamLibrary()


@contextmanager
def reading_library(
    *, no_refresh: bool, needs_model: bool = False, team: bool = False
) -> Iterator["AnyLibrary"]:
    """Open the library for a command that reads: caught up with the logs, or filled if it is empty."""
    with open_team() if team else open_library() as library:
        if needs_model:
            library.warm_up()
        if not no_refresh:
            if library.is_empty():
                _first_index(library)
            elif not library.refresh():
                output.notice("The newest logs may be missing from this answer; `tellback index` reads them.")
        yield library


def _first_index(library: "AnyLibrary") -> None:
    output.notice("The library is empty, so Tellback is looking for logs in the standard folders.", style="")
    with indexing_progress() as progress:
        report = library.index(embed=False, progress=progress)
    progress.notify(*report.notices)
    lines = list(report_lines(report))
    if report.messages:
        lines.append(vectors_advice())
    else:
        lines += no_logs_lines()
    output.print_lines([*lines, Line()], sys.stderr)


class ProgressReporter:
    """A `progress` callback for `Library.index`. Only a terminal gets a bar."""

    def __init__(self, stage: str) -> None:
        self.bar = _new_bar(_LABELS[stage]) if sys.stderr.isatty() else None
        self._stage = stage
        self._shown: set[str] = set()

    def __call__(self, progress: Progress) -> None:
        if progress.stage == "notice":
            self.notify(progress.text)
        elif self.bar and progress.stage in _LABELS:
            (task,) = self.bar.tasks
            if progress.stage != self._stage:
                # Said as embedding starts, since that is the wait which it spares the reader.
                ready = "Keyword search is ready. Search by meaning comes next."
                output.print_lines([Line(DONE, ready)], sys.stderr)
                self._stage = progress.stage
                self.bar.reset(task.id, description=_LABELS[progress.stage], completed=progress.done, left="")
            self.bar.update(task.id, completed=progress.done, total=progress.total or None)
            self.bar.update(task.id, left=_time_left(task.time_remaining))

    def notify(self, *notices: str) -> None:
        """Show each notice once, though the report may repeat it."""
        for notice in notices:
            if notice not in self._shown:
                self._shown.add(notice)
                output.notice(notice)


def _new_bar(label: str) -> "Bar":
    from rich import progress  # late, so that a search does not pay for it

    from tellback.ui.cli.terminal import console

    bar = progress.Progress(
        progress.SpinnerColumn(style="cyan"),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(bar_width=30, complete_style="cyan"),
        progress.TaskProgressColumn("{task.percentage:>3.0f}%"),
        progress.TextColumn("{task.fields[left]}", style="dim"),
        console=console(sys.stderr),
        **_PASSING,
    )
    bar.add_task(label, total=None, left="")
    return bar


def _time_left(seconds: float | None) -> str:
    if not seconds:
        return ""
    return f"about {seconds:.0f} s left" if seconds < 90 else f"about {seconds / 60:.0f} min left"


@contextmanager
def indexing_progress(stage: str = "reading", command: str = "index") -> Iterator[ProgressReporter]:
    """Show the work's progress. It begins with `stage`, and `command` resumes it after Ctrl-C."""
    reporter = ProgressReporter(stage)
    try:
        with reporter.bar or nullcontext():
            yield reporter
    except KeyboardInterrupt:
        raise Failure(
            f"Stopped. Nothing is lost: `tellback {command}` resumes from here.", INTERRUPTED
        ) from None


def spinner(label: str) -> AbstractContextManager[object]:
    """Show a spinner, for work that may take seconds and cannot tell how far it is."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.live import Live
    from rich.spinner import Spinner

    from tellback.ui.cli.terminal import console

    turning = Spinner("dots", label, style="cyan")
    return Live(turning, console=console(sys.stderr), refresh_per_second=10, **_PASSING)


def report_lines(report: IndexReport, *, rebuilt: bool = False) -> Iterator[Line]:
    if report.messages:
        messages = counted(report.messages, "message")
        if rebuilt:  # it counts all that it wrote, old and new alike
            amount = f"{messages} in {counted(report.sessions, 'session')}"
            yield Line(DONE, ("Rebuilt the index", "bold"), f" from the kept copies: {amount}.")
        else:
            new = f", with {counted(report.sessions, 'new session')}" if report.sessions else ""
            yield Line(DONE, (f"Indexed {messages}", "bold"), f" from {counted(report.files, 'file')}{new}.")
        yield aside(f"{counted(len(report.agents), 'project')}: {output.first_few(report.agents)}.")
    if report.secrets_masked:
        yield aside(f"Masked {counted(report.secrets_masked, 'secret')}.")
    if report.passages_embedded:
        passages = counted(report.passages_embedded, "passage")
        yield Line(DONE, (f"Embedded {passages}", "bold"), " for search by meaning.")
    if report.problems:
        yield from _problem_lines(report)


def _problem_lines(report: IndexReport) -> Iterator[Line]:
    yield Line(
        (f"! Some of it could not be read or stored ({counted(report.problem_count, 'problem')}):", "yellow")
    )
    for problem in report.problems[:FIRST_FEW]:
        place = problem.file if problem.line is None else f"{problem.file}:{problem.line}"
        yield Line((f"{one_line(place)}: ", "dim"), one_line(problem.reason), margin="  ", fit="whole")
    if report.problem_count > FIRST_FEW:
        yield aside(f"… and {report.problem_count - FIRST_FEW:,} more.")


def vectors_advice() -> Line:
    return suggestion("Keyword search is ready. To search by meaning too:", "index")


def no_logs_lines(paths: Sequence[Path] = ()) -> Iterator[Line]:
    from tellback.readers.registry import standard_folders

    yield Line("Found no logs. Tellback looked in:")
    for folder in paths or standard_folders():
        yield Line(one_line(str(folder)), margin="  ", fit="whole")
    yield Line(("Sessions that you have forgotten or excluded do not count.", "dim"))
    yield suggestion("If yours are elsewhere:", "index", "PATH")
