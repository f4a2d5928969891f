"""Options that several commands share, so that they are spelled and explained the same way."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from tellback.core.records import KINDS, ROLES
from tellback.ui.cli import completion

Function = TypeVar("Function", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
no_refresh = click.option("--no-refresh", is_flag=True, help="Do not catch up with the logs first.")
team = click.option("--team", is_flag=True, help="Read the team index instead of this machine's agents.")
agent = click.option(
    "--agent",
    metavar="ID",
    shell_complete=completion.agents,
    help="Only this agent; `tellback agents` lists them.",
)
tool = click.option(
    "--tool",
    metavar="NAME",
    shell_complete=completion.tools,
    help="Only this program's logs, such as claude-code or codex.",
)
since = click.option("--since", metavar="WHEN", help="From this time on: 2026-01-31, 3d, yesterday.")
until = click.option("--until", metavar="WHEN", help="Up to this time; a day is included whole.")

_FILTERS = (
    agent,
    click.option("--session", metavar="ID", help="Only this session."),
    click.option("--role", type=click.Choice(ROLES), metavar="ROLE", help=f"One of {', '.join(ROLES)}."),
    click.option("--kind", type=click.Choice(KINDS), metavar="KIND", help=f"One of {', '.join(KINDS)}."),
    tool,
    since,
    until,
)


def filters(function: Function) -> Function:
    """The options that narrow a search. They are named as `Library.search` names them."""
    for option in reversed(_FILTERS):
        function = option(function)
    return function


def examples(*commands: str) -> str:
    """The end of a --help. The backspace keeps Click from joining the lines."""
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)
