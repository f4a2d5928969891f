"""Options that several commands share, and what Tab offers where Click cannot know."""

import ntpath
import os
import sys
from collections.abc import Callable, Mapping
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
_AGENT = ("--project", "--agent", "agent")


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


def agent_option(help: str, metavar: str = "NAME") -> Callable[[Function], Function]:
    """Return `--project` for a command that takes one. Click alone would keep the last of several."""
    return click.option(
        *_AGENT, metavar=metavar, multiple=True, callback=_only_one, shell_complete=complete_agents, help=help
    )


def _only_one(context: click.Context, _parameter: click.Parameter, names: tuple[str, ...]) -> str | None:
    if len(names) > 1:
        raise click.UsageError("This command takes one project; give --project once.", context)
    return names[0] if names else None


def flags_given(filters: Mapping[str, object]) -> list[str]:
    """Return the flags of the filters that have a value, for advice on what to leave out."""
    return [
        "--project" if name == "agent" else f"--{name.replace('_', '-')}" for name in filters if filters[name]
    ]


def recall_option(help: str) -> Callable[[Function], Function]:
    return click.option("--recall", metavar="PROJECT|all", shell_complete=complete_agents, help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
no_refresh = click.option("--no-refresh", is_flag=True, help="Do not read new logs first.")
team = click.option("--team", is_flag=True, help="Use your team's shared history, not this machine's.")
agent = click.option(
    *_AGENT,
    metavar="NAME",
    multiple=True,
    shell_complete=complete_agents,
    help="Only this project; . means the current folder's. Can be repeated.",
)
branch = click.option("--branch", metavar="NAME", help="Only sessions that were on this git branch.")
file = click.option("--file", metavar="PATH", help="Only sessions that edited this file (a name or a path).")
tool = click.option(
    "--tool",
    metavar="NAME",
    shell_complete=complete_tools,
    help="Only this tool's logs, such as claude-code or codex.",
)
since = click.option(
    "--since", metavar="WHEN", help="From this time on, such as 2026-01-31, 3d or yesterday."
)
until = click.option("--until", metavar="WHEN", help="Up to this time. A date includes the whole day.")

_FILTERS = (
    agent,
    click.option("--session", metavar="ID", help="Only this session."),
    click.option(
        "--role", type=click.Choice(ROLES), metavar="ROLE", help=f"Only this speaker: {', '.join(ROLES)}."
    ),
    click.option(
        "--kind",
        type=click.Choice(KINDS),
        metavar="KIND",
        multiple=True,
        help=f"Only this kind of message: {', '.join(KINDS)}. Can be repeated.",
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
