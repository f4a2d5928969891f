"""`tellback index`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tellback.core.errors import TellbackError
from tellback.ui.cli import completion, options, output
from tellback.ui.cli.opening import open_library
from tellback.ui.cli.output import Line, suggestion
from tellback.ui.cli.progress import indexing_progress
from tellback.ui.cli.views.report import no_logs_lines, report_lines, vectors_advice

if TYPE_CHECKING:
    from tellback.library import Library


@click.command(
    "index", epilog=options.examples("tellback index", "tellback index ~/backups/logs --agent old-laptop")
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False, path_type=Path))
@click.option(
    "--agent",
    metavar="NAME",
    shell_complete=completion.agents,
    help="Put it all in this agent, instead of one a project.",
)
@click.option("--no-embed", is_flag=True, help="Stop when keyword search is ready.")
@click.option("--in-place", is_flag=True, help="Keep each agent beside its logs.")
@click.option("--rebuild", is_flag=True, help="Build every index anew from the kept copies.")
@options.as_json
def command(
    paths: tuple[Path, ...], agent: str | None, no_embed: bool, in_place: bool, rebuild: bool, as_json: bool
) -> None:
    """Read logs into the library.

    PATH is a log file or any folder, and is remembered. Without one, Tellback reads what is new in
    the remembered sources and in each tool's standard folder. It is safe to stop and run again.
    """
    with open_library() as library:
        was_empty = library.is_empty()
        with indexing_progress() as progress:
            report = library.index(
                paths, embed=not no_embed, agent=agent, in_place=in_place, rebuild=rebuild, progress=progress
            )
        progress.tell(*report.notices)
        if as_json:
            output.print_json(report)
            return
        lines = list(report_lines(report, rebuilt=rebuild))
        if report.messages or report.passages_embedded:
            if no_embed and not rebuild:
                lines.append(vectors_advice())
            lines += [Line(), suggestion("Try:", "search", "what did we decide")]
            if was_empty and (sha := _explained_commit(library)):
                lines.append(suggestion("And:", "why", sha[:8]))
        elif _holds_nothing(library):
            lines += no_logs_lines(paths)
        elif rebuild:
            lines.append(Line("The rebuild indexed no messages."))
        else:
            where = ", ".join(map(str, paths)) or "the sources that Tellback follows"
            lines.append(Line(f"No new messages in {where}."))
    output.print_lines(lines)


def _holds_nothing(library: "Library") -> bool:
    """Sessions are asked for first, since describing the agents adds up all their usage."""
    return not library.sessions(limit=1).total and all(
        each.status == "ready" and not each.sessions for each in library.agents()
    )


def _explained_commit(library: "Library") -> str | None:
    """A recent commit of the repository around here, one with a reason if there is any."""
    try:
        commits = [commit for commit in library.why(".", limit=10).commits if commit.sha]
    except TellbackError:
        return None
    return next((commit.sha for commit in [*(each for each in commits if each.reason), *commits]), None)
