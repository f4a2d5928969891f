"""`tellback show` and `why`: a conversation by its id, or by the code that came of it."""

import re
import sys
from collections.abc import Iterator
from functools import partial

import click

from tellback.core.errors import NotFound
from tellback.core.records import DIALOGUE_KINDS
from tellback.core.results import Explained, Why
from tellback.ui.cli import options, output
from tellback.ui.cli.failures import Failure
from tellback.ui.cli.library import reading_library
from tellback.ui.cli.output import Line, aside, colour, command_text
from tellback.ui.display import (
    FROM_THE_COMMIT,
    NO_EVIDENCE,
    REASON_LABELS,
    body,
    local_time,
    one_line,
    transcript_markdown,
)

_WORDS_OF_A_QUESTION = 3
# Shorter than any start of an id that is accepted.
_HIT_NUMBER = re.compile(r"[0-9]{1,3}")

_CONFIDENCE_STYLES = {"certain": "green", "likely": "cyan", "possible": "yellow"}
_MOST_LINKS = 4


@click.command(
    "show",
    epilog=options.examples(
        "tellback show 3fa85f64 --around 2",
        "tellback show 7c9e6679-7425 --tail 4",
        "tellback show 7c9e6679-7425 --markdown --full > session.md",
    ),
)
@click.argument("id")
@click.option(
    "--around",
    type=click.IntRange(min=0),
    metavar="N",
    help="Show N prompts and replies on each side of a hit (default 2 on a terminal, otherwise 5).",
)
@click.option("--tail", type=click.IntRange(min=1), metavar="N", help="Only the last N prompts and replies.")
@click.option("--full", is_flag=True, help="Print everything: tool calls, results, thinking and subagents.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option("--html", is_flag=True, help="Print one standalone web page.")
@options.agent
@options.team
@options.no_refresh
@options.as_json
def show_command(
    id: str,
    around: int | None,
    tail: int | None,
    full: bool,
    markdown: bool,
    html: bool,
    agent: tuple[str, ...],
    as_json: bool,
    **source: bool,
) -> None:
    """Read a session, or the conversation around a search hit.

    ID is an id from `tellback search` or `tellback sessions`. Its first characters are enough, if no
    other id starts with them. A number, such as 3, opens that hit of your last search.
    """
    if markdown + html + as_json > 1:
        raise click.UsageError("Choose one of --html, --markdown and --json.")
    if around is None:
        # With more, and their tool calls, the hit would scroll far out of sight.
        around = 2 if sys.stdout.isatty() and not as_json else 5
    with reading_library(**source) as library:
        show = partial(library.show, around=around, agent=agent, tail=tail)
        try:
            transcript = show(id)
        except NotFound:
            if not _HIT_NUMBER.fullmatch(id):
                raise
            transcript = show(library.last_hit(int(id)))

    if as_json:
        output.print_json(transcript)
    elif html:
        from tellback.ui.web.dashboard.rendering import standalone_page

        click.echo(standalone_page(transcript, full=full).encode())  # UTF-8, as the page declares
    elif markdown:
        output.print_text(transcript_markdown(transcript, full=full))
        others = (message for message in transcript.messages if message.id != transcript.focus)
        if not full and any(body(message, full=False)[1] for message in others):
            output.notice("Long tool text is shortened; --full prints all of it.", style="dim")
    else:
        from tellback.ui.cli.conversation import transcript_lines

        output.page_lines(transcript_lines(transcript, full=full))
        if not full and any(message.kind not in DIALOGUE_KINDS for message in transcript.messages):
            output.notice("Tool calls are folded; --full prints everything.", style="dim")


@click.command(
    "why",
    epilog=options.examples(
        "tellback why HEAD",
        "tellback why main..feature",
        "tellback why src/cart.py:42",
        "tellback why old/deleted.py",
    ),
)
@click.argument(
    "targets",
    metavar="TARGET...",
    nargs=-1,
    required=True,
    type=options.UserPath(readable=False),
    callback=options.expand_wildcards,
)
@click.option("--limit", default=20, metavar="N", help="At most N commits of a range or a path (default 20).")
@options.no_refresh
@options.as_json
def why_command(targets: tuple[str, ...], limit: int, no_refresh: bool, as_json: bool) -> None:
    """Find the conversation behind a commit, a file or a line.

    Run it inside the repository. TARGET is a commit, a range of commits, a path (even a deleted one),
    PATH:LINE, a function's name or a pull request's number.
    """
    with reading_library(no_refresh=no_refresh) as library:
        try:
            answer = library.why(targets, limit=limit)
        except NotFound as error:
            if len(" ".join(targets).split()) < _WORDS_OF_A_QUESTION:
                raise
            raise Failure(f"{error} To ask a question, use `tellback search`.") from None

    if as_json:
        output.print_json(answer)
    elif answer.commits:
        output.print_lines(_why_lines(answer))
    else:
        output.notice("That holds no commits and no changes; try another range or path.", style="")
    cut_short = answer.cut_short.values()
    for notice in answer.notices:
        output.notice(f"{notice} A higher --limit shows them." if notice in cut_short else notice)


def _why_lines(answer: Why) -> Iterator[Line]:
    for number, commit in enumerate(answer.commits):
        if number:
            yield Line()
        yield Line((f"{commit.sha[:8]} " if commit.sha else "", "yellow"), (one_line(commit.subject), "bold"))
        if commit.sha:
            yield aside(f"{one_line(commit.author or '')} · {local_time(commit.timestamp)}")
        yield from _explanation(commit)


def _explanation(commit: Explained) -> Iterator[Line]:
    if not commit.links:
        yield aside(NO_EVIDENCE)
    for link in commit.links[:_MOST_LINKS]:
        yield Line(
            (link.confidence, _CONFIDENCE_STYLES[link.confidence]),
            f" · {one_line(link.agent)} · {one_line(link.title or link.session_id)}",
            margin="  ",
            fit="crop",
        )
        yield Line((link.evidence, "dim"), margin="    ")
    if len(commit.links) > _MOST_LINKS:
        yield aside(f"… and {len(commit.links) - _MOST_LINKS} more sessions.")
    for said in commit.reason:
        yield Line()
        yield Line(
            (REASON_LABELS[said.part], f"bold {colour(said)}"),
            (f" · {local_time(said.timestamp)} · ", "dim"),
            (command_text("show", said.id), "cyan"),
            margin="  ",
            fit="whole",
        )
        yield Line(said.snippet, margin=("  │ ", colour(said)))
    if commit.body:
        yield Line()
        yield Line((FROM_THE_COMMIT, "bold"), margin="  ")
        yield Line(one_line(commit.body), margin=("  │ ", "dim"))
