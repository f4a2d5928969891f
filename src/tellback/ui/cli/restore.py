"""`tellback restore`"""

import click

from tellback.ui.cli import options, output
from tellback.ui.cli.opening import open_library
from tellback.ui.cli.views.transfer import restore_lines


@click.command("restore", epilog=options.examples("tellback restore 3f2a9c1e"))
@click.argument("session")
@options.as_json
def command(session: str, as_json: bool) -> None:
    """Put a session back for its tool to resume.

    Run it in the project's folder. SESSION is the id of a Claude Code or Codex session, or its
    start. Nothing is overwritten.
    """
    with open_library() as library:
        library.refresh()
        report = library.restore(session)
    for notice in report.notices:
        output.notice(notice)
    if as_json:
        output.print_json(report)
    else:
        output.print_lines(restore_lines(report))
