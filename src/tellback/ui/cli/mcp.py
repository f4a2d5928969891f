"""`tellback mcp`"""

import sys

import click

from tellback.ui.cli import options
from tellback.ui.cli.failures import WRONG_USAGE, Failure
from tellback.ui.cli.opening import open_library, open_team


@click.command(
    "mcp",
    epilog=options.examples(
        "tellback mcp", "tellback mcp --team", "tellback setup", "claude mcp add tellback -- tellback mcp"
    ),
)
@options.team
def command(team: bool) -> None:
    """Let an agent search its history, as an MCP server.

    A client starts it and talks to it on stdin and stdout; `tellback setup` registers it.
    """
    if sys.stdin.isatty():  # it would seem to hang, and not end at Ctrl-C
        raise Failure(
            "An agent starts this command, not a person; `tellback setup` registers it.", WRONG_USAGE
        )
    from tellback.ui.mcp.stdio import serve

    with open_team() if team else open_library() as library:
        serve(library)
