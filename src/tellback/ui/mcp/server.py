"""Puts the tools together, and serves them on standard input and output, or over streamable HTTP.

Every client pays for the list of tools in each conversation, so it is kept short.
"""

import functools
import inspect
import os
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, closing, suppress
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import Tool, ToolAnnotations
from starlette.types import ASGIApp

from tellback.core import __version__
from tellback.core.errors import TellbackError
from tellback.features.background.on_demand import OnDemand
from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.display import one_line
from tellback.ui.mcp import calls
from tellback.ui.mcp.tools import HistoryTools, LocalTools, ProjectTools, TeamTools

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

_Call = Callable[[str, dict[str, Any]], str]
"""Takes the name of a tool and its arguments."""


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
    *,
    project_only: bool = False,
    child: OnDemand | None = None,
) -> MCPServer:
    """Return the server. Its tools run in `child`, which first reads the newest logs, or else here."""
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
    tools = kind(library, project, lambda: True)
    call = (
        functools.partial(child.call, kind, project) if child else functools.partial(calls.call_tool, tools)
    )
    add = functools.partial(_add, server, call)
    add(READ_ONLY, tools.search_conversations, tools.read_conversation, tools.list_sessions)
    if isinstance(tools, LocalTools):
        add(READ_ONLY, tools.why, tools.recall, tools.handover, tools.search_memory_nodes)
        add(ADDING, tools.track_message, tools.add_memory)
    return server


def _add(server: MCPServer, call: _Call, annotations: ToolAnnotations, *tools: Callable[..., str]) -> None:
    for tool in tools:
        description = " ".join((inspect.getdoc(tool) or "").split())
        # Structured content would repeat the text, and double what an answer costs.
        server.add_tool(
            _run_by(call, tool), description=description, annotations=annotations, structured_output=False
        )


def _run_by(call: _Call, tool: Callable[..., str]) -> Callable[..., str]:
    """Return a stand-in for the tool. It raises `ToolError`, as the SDK hides the text of any other."""

    @functools.wraps(tool)
    def wrapped(**arguments: object) -> str:
        try:
            return call(tool.__name__, arguments)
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
    child = OnDemand(
        calls.__name__, str(library.home), "team" if isinstance(library, TeamLibrary) else "local"
    )
    with library.follow(), closing(child):
        with suppress(TellbackError, OSError):  # the first call will say what is wrong
            if library.is_empty():
                child.start()  # which fills it, and leaves the rest to the follower when it ends
        build_server(library, project, project_only=project_only, child=child).run()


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
