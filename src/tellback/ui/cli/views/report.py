"""What a run of indexing found."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tellback.core.results import IndexReport
from tellback.core.text import counted
from tellback.ui.cli.output import Line, suggestion
from tellback.ui.display import one_line

_FIRST_FEW = 5


def report_lines(report: IndexReport, *, rebuilt: bool = False) -> Iterator[Line]:
    if report.messages:
        yield _rebuilt_line(report) if rebuilt else _indexed_line(report)
        names = ", ".join(map(one_line, report.agents[:_FIRST_FEW]))
        others = len(report.agents) - _FIRST_FEW
        more = f" and {others:,} more" if others > 0 else ""
        yield Line((f"{counted(len(report.agents), 'agent')}: {names}{more}.", "dim"), margin="  ")
    if report.secrets_masked:
        yield Line((f"Masked {counted(report.secrets_masked, 'secret')}.", "dim"), margin="  ")
    if report.passages_embedded:
        passages = counted(report.passages_embedded, "passage")
        yield Line(("✓ ", "green"), (f"Embedded {passages}", "bold"), " for search by meaning.")
    if report.problems:
        yield from _problem_lines(report)


def _indexed_line(report: IndexReport) -> Line:
    return Line(
        ("✓ ", "green"),
        (f"Indexed {counted(report.messages, 'message')}", "bold"),
        f" from {counted(report.files, 'file')}",
        f", with {counted(report.sessions, 'new session')}." if report.sessions else ".",
    )


def _rebuilt_line(report: IndexReport) -> Line:
    """A rebuild counts all that it wrote, old and new alike."""
    amount = f"{counted(report.messages, 'message')} in {counted(report.sessions, 'session')}"
    return Line(("✓ ", "green"), ("Rebuilt the index", "bold"), f" from the kept copies: {amount}.")


def _problem_lines(report: IndexReport) -> Iterator[Line]:
    yield Line(
        (f"! Some of it could not be read or stored ({counted(report.problem_count, 'problem')}):", "yellow")
    )
    for problem in report.problems[:_FIRST_FEW]:
        place = problem.file if problem.line is None else f"{problem.file}:{problem.line}"
        yield Line((f"{one_line(place)}: ", "dim"), one_line(problem.reason), margin="  ", fit="whole")
    if report.problem_count > _FIRST_FEW:
        yield Line((f"… and {report.problem_count - _FIRST_FEW:,} more.", "dim"), margin="  ")


def vectors_advice() -> Line:
    return suggestion("Keyword search is ready. To search by meaning too:", "index")


def no_logs_lines(paths: Sequence[Path] = ()) -> Iterator[Line]:
    from tellback.readers.registry import standard_folders

    yield Line("Found no logs. Tellback looked in:")
    for folder in paths or standard_folders():
        yield Line(one_line(str(folder)), margin="  ", fit="whole")
    yield Line(("Sessions that you have forgotten or excluded do not count.", "dim"))
    yield suggestion("If yours are elsewhere:", "index", "PATH")
