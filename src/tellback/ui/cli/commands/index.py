"""`tellback index` and `watch`: reading logs once, or as they are written."""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tellback.core.errors import TellbackError
from tellback.core.results import Message, NewMessages, Progress, Watched
from tellback.ui.cli import options, output
from tellback.ui.cli.library import (
    indexing_progress,
    no_logs_lines,
    open_library,
    reading_library,
    report_lines,
    vectors_advice,
)
from tellback.ui.cli.output import Line, suggestion
from tellback.ui.display import local_time, one_line

if TYPE_CHECKING:
    from tellback.library import Library

_SUMMARY_CHARACTERS = 100


@click.command(
    "index", epilog=options.examples("tellback index", "tellback index ~/backups/logs --project old-laptop")
)
@click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=options.UNCHECKED_PATH, callback=options.expand_wildcards
)
@options.agent_option("Put all the logs in this project, wherever they were written.")
@click.option("--no-embed", is_flag=True, help="Prepare keyword search only, which is quicker.")
@click.option("--in-place", is_flag=True, help="Store each new project's history beside its logs.")
@click.option("--rebuild", is_flag=True, help="Build every index again from Tellback's copies of the logs.")
@click.option(
    "--model",
    metavar="NAME",
    help="Switch the model that searches by meaning: multilingual, small, or another's name.",
)
@options.as_json
def index_command(
    paths: tuple[Path, ...],
    agent: str | None,
    no_embed: bool,
    in_place: bool,
    rebuild: bool,
    model: str | None,
    as_json: bool,
) -> None:
    """Read your tools' logs, so that you can search them.

    With no PATH, it reads what is new in each tool's standard folder and in the paths that you gave
    before. PATH is a log file or any folder. It is safe to stop it and run it again.
    """
    with open_library() as library:
        was_empty = library.is_empty()
        with indexing_progress() as progress:
            report = library.index(
                paths,
                embed=not no_embed,
                agent=agent,
                in_place=in_place,
                rebuild=rebuild,
                progress=progress,
                model=model,
            )
        progress.notify(*report.notices)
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
    """Return whether no agent has history. Sessions are asked first, as describing agents adds up usage."""
    return not library.sessions(limit=1).total and all(
        each.status == "ready" and not each.sessions for each in library.agents()
    )


def _explained_commit(library: "Library") -> str | None:
    """Return a recent commit of this folder's project, one with a reason if there is any."""
    try:
        if (own := library.agent_for(".")) is None:
            return None
        commits = [commit for commit in library.why(".", limit=10, only=own).commits if commit.sha]
    except TellbackError:
        return None
    return next((commit.sha for commit in [*(each for each in commits if each.reason), *commits]), None)


@click.command(
    "watch",
    epilog=options.examples(
        "tellback watch",
        "tellback watch ~/shop ~/blog --no-files",
        "tellback watch --remove ~/blog",
        "tellback setup --service",
    ),
)
@click.argument(
    "repositories", metavar="[REPO]...", nargs=-1, type=options.UserPath(), callback=options.expand_wildcards
)
@click.option("--files/--no-files", default=None, help="Whether to record file saves. The choice is kept.")
@click.option("--remove", is_flag=True, help="Stop watching these repositories, and exit.")
def watch_command(repositories: tuple[str, ...], files: bool | None, remove: bool) -> None:
    """Record git activity, file saves and logs as they happen.

    It runs until you stop it. REPO is a git repository, by default the current one. It is remembered:
    from then on, `watch`, `serve` and `mcp` all watch it.
    """
    if remove and files is not None:
        raise click.UsageError("--remove does not go with --files or --no-files.")
    with open_library() as library:
        if remove:
            _print_watched(library.unwatch(repositories or None))
            return
        _print_watched(library.watch(repositories or None, files=files))
    # A service manager stops it with SIGTERM, which should close the library as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        reading_library(no_refresh=False) as caught_up,
        caught_up.follow(_print_news),
    ):
        output.notice("Following the logs. Ctrl-C stops it.", style="")
        while True:
            time.sleep(0.5)  # a signal that comes just before a sleep is handled only after it


def _print_watched(watched: Watched) -> None:
    output.notice(*watched.notices)
    for repository in watched.repositories:
        output.notice(f"Watching {repository}{'' if watched.files else ', without file saves'}.", style="")
    if not watched.repositories:
        output.notice("No repository is watched; run `tellback watch` inside one to add it.", style="")


def _print_news(news: Progress | NewMessages) -> None:
    if isinstance(news, NewMessages):
        output.print_lines(_episode_line(each) for each in news.messages if each.kind == "episode")
    elif news.stage == "notice":
        output.notice(news.text)


def _episode_line(episode: Message) -> Line:
    name, _, body = episode.content.partition("\n")
    summary = one_line(body.strip().partition("\n")[0])[:_SUMMARY_CHARACTERS]
    when = local_time(episode.timestamp, "%H:%M:%S")
    return Line((f"{when}  {episode.agent}  ", "dim"), (one_line(name), "cyan"), f"  {summary}", fit="crop")
