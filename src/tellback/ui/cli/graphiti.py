"""`tellback graphiti`"""

from collections.abc import Iterator

import click

from tellback.core.results import GraphStatus
from tellback.core.text import counted
from tellback.ui.cli import options, output
from tellback.ui.cli.failures import FAILED
from tellback.ui.cli.opening import open_library
from tellback.ui.cli.output import Line


@click.group("graphiti", epilog=options.examples("tellback graphiti status", "tellback graphiti send"))
def command() -> None:
    """Send episodes to a Graphiti knowledge graph."""


@command.command("status", epilog=options.examples("tellback graphiti status"))
@options.as_json
def status(as_json: bool) -> None:
    """Show the backlog, and the tokens that it would cost."""
    with open_library() as library:
        _show(library.graph_status(), as_json)


@command.command("send", epilog=options.examples("tellback graphiti send --file-saves"))
@click.option("--file-saves", is_flag=True, help="Send the episodes of file saves too.")
@options.as_json
def send(file_saves: bool, as_json: bool) -> None:
    """Send the backlog now, up to the daily cap.

    It exits with 1 if an episode failed; that one stays in the backlog.
    """
    with open_library() as library:
        report = library.graph_send(file_saves=file_saves)
    _show(report, as_json)
    if report.last_error:
        raise click.exceptions.Exit(FAILED)


def _show(report: GraphStatus, as_json: bool) -> None:
    if as_json:
        output.print_json(report)
    else:
        output.print_lines(map(Line, _sentences(report)))
    for notice in [*report.notices, *([f"Last error: {report.last_error}"] if report.last_error else [])]:
        output.notice(notice)


def _sentences(report: GraphStatus) -> Iterator[str]:
    yield f"Sent: {counted(report.sent, 'episode')}"
    retrying = f" ({report.retrying:,} tried before)" if report.retrying else ""
    yield f"Waiting: {counted(report.waiting, 'episode')}{retrying}, about {report.waiting_tokens:,} tokens"
    if report.file_saves:
        held = f"{counted(report.file_saves, 'file save')}, about {report.file_save_tokens:,} tokens"
        yield f"Held back: {held}; `tellback graphiti send --file-saves` sends them"
    if report.to_remove:
        yield f"Forgotten, and still to be removed from the graph: {report.to_remove:,}"
    if report.configured:
        yield f"Today: about {report.tokens_today:,} of {report.daily_tokens:,} tokens"
    else:
        yield "Graphiti is not configured, so nothing is sent; see docs/graphiti.md."
