"""Puts the tools together. Every client pays for their list in each conversation, so it is kept short."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from tellback.core import __version__
from tellback.core.errors import NotFound, TellbackError
from tellback.ui.display import one_line
from tellback.ui.mcp.tools import LocalTools, Scope, TeamTools

READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDING = ToolAnnotations(read_only_hint=False, destructive_hint=False)

_INSTRUCTIONS = (
    "Tellback holds the user's past conversations with coding agents. Search it when the user refers to "
    "earlier work, or before deciding or debugging something that may have come up before."
)
_TEAM_INSTRUCTIONS = (
    "Tellback holds the conversations with coding agents that the user's team has shared. Search it before "
    "deciding or debugging something that a colleague may have solved."
)
_WHERE_IDS_ARE = 'list_sessions(agent="*") shows agents and session ids; search_conversations cites messages.'


class _Server(MCPServer):
    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **options: Any) -> Any:
        """Drop null arguments, which models often send for one that they mean to leave out."""
        given = {key: value for key, value in arguments.items() if value is not None}
        return await super().call_tool(name, given, *rest, **options)


def build_server(scope: Scope) -> MCPServer:
    instructions = _TEAM_INSTRUCTIONS if scope.is_team else _INSTRUCTIONS
    server = _Server(
        "tellback", version=__version__, instructions=instructions, log_level=None, subscriptions=False
    )
    tools = TeamTools(scope) if scope.is_team else LocalTools(scope)
    _add(server, READ_ONLY, tools.search_conversations, tools.read_conversation, tools.list_sessions)
    if isinstance(tools, LocalTools):
        _add(server, READ_ONLY, tools.why, tools.search_memory_nodes)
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
        except NotFound as error:
            # Where its advice names a command, a model has tools instead.
            raise ToolError(
                one_line(f"{error.problem}. {_WHERE_IDS_ARE}" if error.lookup else str(error))
            ) from None
        except (TellbackError, OSError) as error:
            raise ToolError(one_line(str(error))) from None

    return wrapped
