"""`tellback show`"""

import sys

import click

from tellback.ui.cli import options, output
from tellback.ui.cli.opening import reading_library
from tellback.ui.cli.views.transcript import is_shortened, transcript_lines
from tellback.ui.display import transcript_markdown, transcript_text


@click.command(
    "show",
    epilog=options.examples(
        "tellback show 3fa85f64 --around 2", "tellback show 7c9e6679-7425 --markdown --full > session.md"
    ),
)
@click.argument("id")
@click.option(
    "--around",
    type=click.IntRange(min=0),
    metavar="N",
    help="Prompts and replies on each side of a hit (default 5; on a terminal 2).",
)
@click.option("--full", is_flag=True, help="Do not shorten long tool text.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option("--html", is_flag=True, help="Print one standalone web page.")
@options.agent
@options.team
@options.no_refresh
@options.as_json
def command(
    id: str,
    around: int | None,
    full: bool,
    markdown: bool,
    html: bool,
    agent: str | None,
    team: bool,
    no_refresh: bool,
    as_json: bool,
) -> None:
    """Print the conversation around a hit, or a whole session.

    ID is a hit's id or a session's. Its first characters will do, if no other id starts with them.
    """
    if markdown + html + as_json > 1:
        raise click.UsageError("Choose one of --html, --markdown and --json.")
    if around is None:
        # With more, and their tool calls, the hit would scroll far out of sight.
        around = 2 if sys.stdout.isatty() and not as_json else 5
    with reading_library(no_refresh=no_refresh, team=team) as library:
        transcript = library.show(id, around=around, agent=agent)

    if as_json:
        output.print_json(transcript)
        return
    if html:
        from tellback.ui.web.dashboard.standalone import standalone_page

        click.echo(standalone_page(transcript, full=full).encode())  # UTF-8, as the page declares
        return
    if markdown:
        output.print_text(transcript_markdown(transcript, full=full))
    elif sys.stdout.isatty():
        output.print_lines(transcript_lines(transcript, full=full))
    else:
        output.print_text(transcript_text(transcript, full=full))
    if not full and is_shortened(transcript):
        output.notice("Long tool text is shortened; --full prints all of it.", style="dim")
