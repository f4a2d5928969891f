"""`tellback watch`"""

import signal
import time
from contextlib import suppress

import click

from tellback.core.results import Message, NewMessages, Progress, Watched
from tellback.ui.cli import options, output
from tellback.ui.cli.opening import open_library, reading_library
from tellback.ui.cli.output import Line
from tellback.ui.display import local_time, one_line

_EXAMPLES = (
    "tellback watch",
    "tellback watch ~/shop ~/blog --no-files",
    "tellback watch --remove ~/blog",
    "tellback setup --service",
)
_SUMMARY_CHARACTERS = 100


@click.command("watch", epilog=options.examples(*_EXAMPLES))
@click.argument("repositories", metavar="[REPO]...", nargs=-1, type=click.Path())
@click.option("--files/--no-files", default=None, help="Record saved files, or not. It is remembered.")
@click.option("--remove", is_flag=True, help="Stop watching these repositories, and exit.")
def command(repositories: tuple[str, ...], files: bool | None, remove: bool) -> None:
    """Record git operations, saves and logs as they happen.

    It runs until it is stopped. REPO is by default the current repository, and stays enrolled:
    `watch`, `serve` and `mcp` all watch it.
    """
    if remove and files is not None:
        raise click.UsageError("--remove does not go with --files or --no-files.")
    with open_library() as library:
        if remove:
            _describe(library.unwatch(repositories or None))
            return
        _describe(library.watch(repositories or None, files=files))
    # A service manager stops it with SIGTERM, which should close the library as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), reading_library(no_refresh=False) as library, library.follow(_tell):
        output.notice("Following the logs. Ctrl-C stops it.", style="")
        while True:
            time.sleep(0.5)  # a signal that comes just before a sleep is handled only after it


def _describe(watched: Watched) -> None:
    for sentence in watched.notices:
        output.notice(sentence)
    for repository in watched.repositories:
        output.notice(f"Watching {repository}{'' if watched.files else ', without file saves'}.", style="")
    if not watched.repositories:
        output.notice("No repository is watched; `tellback watch` inside one enrols it.", style="")


def _tell(news: Progress | NewMessages) -> None:
    if isinstance(news, NewMessages):
        output.print_lines(_episode_line(each) for each in news.messages if each.kind == "episode")
    elif news.stage == "notice":
        output.notice(news.text)


def _episode_line(episode: Message) -> Line:
    name, _, body = episode.content.partition("\n")
    summary = one_line(body.strip().partition("\n")[0])[:_SUMMARY_CHARACTERS]
    when = local_time(episode.timestamp, "%H:%M:%S")
    return Line((f"{when}  {episode.agent}  ", "dim"), (one_line(name), "cyan"), f"  {summary}", fit="crop")
