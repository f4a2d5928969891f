"""`tellback forget`"""

import math
import sys

import click

from tellback.ui.cli import completion, consent, options, output
from tellback.ui.cli.opening import open_library
from tellback.ui.cli.progress import working
from tellback.ui.cli.views.transfer import forget_lines, leftover_lines


@click.command(
    "forget",
    epilog=options.examples("tellback forget --session 3f2a9c1e", "tellback forget --text - --yes < key.txt"),
)
@click.option("--session", metavar="ID", help="This session.")
@click.option(
    "--agent", metavar="ID", shell_complete=completion.agents, help="This agent, with its whole folder."
)
@click.option("--text", metavar="TEXT", help="This text, in any case, in every agent; - reads it from stdin.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@options.as_json
def command(session: str | None, agent: str | None, text: str | None, yes: bool, as_json: bool) -> None:
    """Remove a session, an agent or a text for good.

    It says what it will remove, and asks. The tools' own logs are not changed.
    """
    if [session, agent, text].count(None) != 2:
        raise click.UsageError("Give exactly one of --session, --agent and --text.")
    if text == "-":
        text = _read_text()
    with open_library() as library:
        with working("Looking for it"):
            if not library.refresh(math.inf):
                output.notice("Some logs could not be read first; `tellback doctor` says why.")
            report = library.forget(session=session, agent=agent, text=text, dry_run=True)
        if report.agents:
            if not yes:
                output.print_lines(forget_lines(report, is_text=text is not None), sys.stderr)
                consent.ask("This cannot be undone. Go on?", otherwise="Nothing was removed")
            with working("Removing it"):
                report = library.forget(session=session, agent=agent, text=text)
    if as_json:
        output.print_json(report)
    else:
        output.print_lines([*forget_lines(report, is_text=text is not None), *leftover_lines(report)])


def _read_text() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Text to forget (hidden)", hide_input=True, err=True))
    return sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").strip()
