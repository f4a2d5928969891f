"""Opens the library for a command, and brings it up to date."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tellback.ui.cli import output
from tellback.ui.cli.output import Line
from tellback.ui.cli.progress import indexing_progress, no_logs_lines, report_lines, vectors_advice

if TYPE_CHECKING:
    from tellback.library import Library
    from tellback.team_library import AnyLibrary, TeamLibrary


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
