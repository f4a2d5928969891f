"""Options that several commands share, and what Tab offers where Click cannot know."""

import ntpath
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from tellback.core.errors import TellbackError
from tellback.core.records import KINDS, ROLES

Function = TypeVar("Function", bound=Callable[..., Any])


class UserPath(click.Path):
    """A path in which ~ and %NAME% work on Windows too, whose shells leave them to the program."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if _needs_expanding(value):
            value = ntpath.expandvars(os.path.expanduser(value))
        return super().convert(value, param, ctx)


def expand_wildcards(
    _context: click.Context, _parameter: click.Parameter, paths: tuple[str | Path, ...]
) -> tuple[str | Path, ...]:
    """Replace each pattern by the paths that it matches, as Windows' shells do not."""
    from glob import glob

    expanded: list[str | Path] = []
    for path in paths:
        matches = sorted(glob(str(path), recursive=True)) if _needs_expanding(path) else []
        expanded += map(type(path), matches or [str(path)])
    return tuple(expanded)


def _needs_expanding(path: str | Path) -> bool:
    return sys.platform == "win32" and not os.path.lexists(path)


PATH = UserPath(path_type=Path)
UNCHECKED_PATH = UserPath(readable=False, path_type=Path)
"""For a command that has better words than Click for a file that cannot be read."""
_AGENT = ("--agent", "--project")


def complete_agents(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tellback.library import Library

    # An error would be printed into the line that is being typed.
    with suppress(TellbackError, OSError), Library() as library:
        return [agent.id for agent in library.agents() if agent.id.startswith(typed)]
    return []


def complete_tools(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tellback.readers.registry import all_readers

    return sorted({reader.tool for reader in all_readers() if reader.tool.startswith(typed)})


def complete_clients(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tellback.integrations.setup.registration import all_clients

    return [client.name for client in all_clients() if client.name.startswith(typed)]


def agent_option(help: str, metavar: str = "ID") -> Callable[[Function], Function]:
    """Return `--agent` for a command that takes one agent. Click alone would keep the last of several."""
    return click.option(
        *_AGENT, metavar=metavar, multiple=True, callback=_only_one, shell_complete=complete_agents, help=help
    )


def _only_one(context: click.Context, _parameter: click.Parameter, names: tuple[str, ...]) -> str | None:
    if len(names) > 1:
        raise click.UsageError("This command takes one agent; give --agent once.", context)
    return names[0] if names else None


def recall_option(help: str) -> Callable[[Function], Function]:
    return click.option("--recall", metavar="ID|all", shell_complete=complete_agents, help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
no_refresh = click.option("--no-refresh", is_flag=True, help="Do not catch up with the logs first.")
team = click.option("--team", is_flag=True, help="Read the team index instead of this machine's agents.")
agent = click.option(
    *_AGENT,
    metavar="ID",
    multiple=True,
    shell_complete=complete_agents,
    help="Only this agent, or . for this folder's project. Can be repeated.",
)
branch = click.option("--branch", metavar="NAME", help="Only sessions that were on this git branch.")
file = click.option("--file", metavar="PATH", help="Only sessions that edited this file; its name will do.")
tool = click.option(
    "--tool",
    metavar="NAME",
    shell_complete=complete_tools,
    help="Only this program's logs, such as claude-code or codex.",
)
since = click.option("--since", metavar="WHEN", help="From this time on: 2026-01-31, 3d, yesterday.")
until = click.option("--until", metavar="WHEN", help="Up to this time; a day is included whole.")

_FILTERS = (
    agent,
    click.option("--session", metavar="ID", help="Only this session."),
    click.option("--role", type=click.Choice(ROLES), metavar="ROLE", help=f"One of {', '.join(ROLES)}."),
    click.option(
        "--kind",
        type=click.Choice(KINDS),
        metavar="KIND",
        multiple=True,
        help=f"One of {', '.join(KINDS)}. Can be repeated.",
    ),
    tool,
    since,
    until,
    branch,
    file,
)


def filters(function: Function) -> Function:
    """Add the options that narrow a search. They are named as `Library.search` names them."""
    for option in reversed(_FILTERS):
        function = option(function)
    return function


def examples(*commands: str) -> str:
    """Return the examples that end a --help. The backspace keeps Click from joining the lines."""
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)
