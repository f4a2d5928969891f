"""Puts the tools together, and serves them on standard input and output, or over streamable HTTP.

Every client pays for the list of tools in each conversation, so it is kept short.
"""

import functools
import inspect
import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import Tool, ToolAnnotations
from starlette.types import ASGIApp

from tellback.core import __version__
from tellback.core.errors import NotFound, TellbackError
from tellback.core.results import Progress
from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.display import one_line
from tellback.ui.mcp.tools import HistoryTools, LocalTools, NothingToRead, ProjectTools, TeamTools

READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDING = ToolAnnotations(read_only_hint=False, destructive_hint=False)

_INSTRUCTIONS = (
    "Tellback holds the user's past conversations with coding agents. Search it when the user refers to "
    "earlier work, or before deciding or debugging something that may have come up before."
)
_PROJECT_INSTRUCTIONS = f"{_INSTRUCTIONS} It reads only the history of the current project."
_TEAM_INSTRUCTIONS = (
    "Tellback holds the conversations with coding agents that the user's team has shared. Search it before "
    "deciding or debugging something that a colleague may have solved."
)
_WHERE_IDS_ARE = 'list_sessions(agent="*") shows agents and session ids; search_conversations cites messages.'
_FIRST_INDEX_WAIT_SECONDS = 5.0


class _Server(MCPServer):
    async def list_tools(self) -> list[Tool]:
        """Drop the titles that the schemas get, which only repeat the names."""
        tools = await super().list_tools()
        for tool in tools:
            for schema in (tool.input_schema, *tool.input_schema["properties"].values()):
                schema.pop("title", None)
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **options: Any) -> Any:
        """Drop null arguments, which models often send for one that they mean to leave out."""
        given = {key: value for key, value in arguments.items() if value is not None}
        return await super().call_tool(name, given, *rest, **options)


def build_server(
    library: AnyLibrary,
    project: Path | None = None,
    catch_up: Callable[[], bool] = lambda: True,
    *,
    project_only: bool = False,
) -> MCPServer:
    kind: type[HistoryTools]
    if isinstance(library, TeamLibrary):
        kind, instructions = TeamTools, _TEAM_INSTRUCTIONS
    elif project_only:
        kind, instructions = ProjectTools, _PROJECT_INSTRUCTIONS
    else:
        kind, instructions = LocalTools, _INSTRUCTIONS
    server = _Server(
        "tellback", version=__version__, instructions=instructions, log_level=None, subscriptions=False
    )
    tools = kind(library, project, catch_up)
    _add(server, READ_ONLY, tools.search_conversations, tools.read_conversation, tools.list_sessions)
    if isinstance(tools, LocalTools):
        _add(server, READ_ONLY, tools.why, tools.recall, tools.handover, tools.search_memory_nodes)
        _add(server, ADDING, tools.track_message, tools.add_memory)
    return server


def _add(server: MCPServer, annotations: ToolAnnotations, *tools: Callable[..., str]) -> None:
    for tool in tools:
        description = " ".join((inspect.getdoc(tool) or "").split())
        # Structured content would repeat the text, and double what an answer costs.
        server.add_tool(
            _with_tool_errors(tool), description=description, annotations=annotations, structured_output=False
        )


def _with_tool_errors(tool: Callable[..., str]) -> Callable[..., str]:
    """Have a tool raise `ToolError`, as the SDK hides the text of any other."""

    @functools.wraps(tool)
    def wrapped(**arguments: object) -> str:
        try:
            return tool(**arguments)
        except NothingToRead as plain:
            return str(plain)
        except NotFound as error:
            # Where its advice names a command, a model has tools instead.
            raise ToolError(
                one_line(f"{error.problem}. {_WHERE_IDS_ARE}" if error.lookup else str(error))
            ) from None
        except (TellbackError, OSError) as error:
            raise ToolError(one_line(str(error))) from None

    return wrapped


def serve_stdio(library: AnyLibrary, *, project_only: bool = False) -> None:
    """Serve until standard input closes, keeping the library up to date meanwhile."""
    project = None
    with suppress(OSError):  # the folder has been removed
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd())
    if project_only and project is None:
        raise TellbackError("The current folder is gone; start the server in the project's folder.")
    stop = threading.Event()
    # In a thread, so that the handshake does not wait.
    first_index = threading.Thread(target=_fill_if_empty, args=(library, stop), daemon=True)

    def catch_up() -> bool:
        first_index.join(_FIRST_INDEX_WAIT_SECONDS)
        return not first_index.is_alive() and library.refresh()

    first_index.start()
    try:
        with library.follow():
            build_server(library, project, catch_up, project_only=project_only).run()
    finally:
        stop.set()
        first_index.join()


class _Stopped(BaseException):
    """Ends an index run from its progress callback. The next run goes on where it stopped."""


def _fill_if_empty(library: AnyLibrary, stop: threading.Event) -> None:
    def raise_if_stopped(_: Progress) -> None:
        if stop.is_set():
            raise _Stopped

    try:
        if library.is_empty():
            _log("The library is empty, so Tellback is looking for logs in the standard folders.")
            for notice in library.index(embed=False, progress=raise_if_stopped).notices:
                _log(notice)
    except _Stopped:
        pass
    except (TellbackError, OSError) as error:
        _log(str(error))


def _log(sentence: str) -> None:
    print(one_line(sentence), file=sys.stderr, flush=True)


def http_app(library: AnyLibrary) -> tuple[ASGIApp, AbstractAsyncContextManager[None]]:
    """Return an app that answers at any path, and the context that must be entered while it serves.

    Whoever mounts it checks Host, Origin and the token, and follows the sources.
    """
    server = build_server(library)
    # This makes the session manager. The app that it returns would answer at one fixed path.
    server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    return StreamableHTTPASGIApp(server.session_manager), server.session_manager.run()
