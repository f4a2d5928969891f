"""What Tab offers where Click cannot know."""

from contextlib import suppress

import click
from click.shell_completion import CompletionItem

from tellback.core.errors import TellbackError


def agents(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tellback.library import Library

    # An error would be printed into the line that is being typed.
    with suppress(TellbackError, OSError), Library() as library:
        return [agent.id for agent in library.agents() if agent.id.startswith(typed)]
    return []


def tools(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tellback.readers.registry import all_readers

    return sorted({reader.tool for reader in all_readers() if reader.tool.startswith(typed)})


def clients(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from tellback.integrations.setup.clients import all_clients

    return [client.name for client in all_clients() if client.name.startswith(typed)]


def paths(_context: click.Context, _parameter: click.Parameter, typed: str) -> "list[CompletionItem[str]]":
    return [CompletionItem(typed, type="file")]
