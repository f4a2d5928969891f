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
from tellback.ui.mcp.history import HistoryTools
from tellback.ui.mcp.memory import MemoryTools
from tellback.ui.mcp.scope import Scope
from tellback.ui.mcp.team import TeamTools
from tellback.ui.mcp.why import WhyTool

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
        """Models often send null for an argument that they mean to leave out."""
        given = {key: value for key, value in arguments.items() if value is not None}
        return await super().call_tool(name, given, *rest, **options)


def build_server(scope: Scope) -> MCPServer:
    instructions = _TEAM_INSTRUCTIONS if scope.is_team else _INSTRUCTIONS
    server = _Server(
        "tellback", version=__version__, instructions=instructions, log_level=None, subscriptions=False
    )
    history = TeamTools(scope) if scope.is_team else HistoryTools(scope)
    for tool in (history.search_conversations, history.read_conversation, history.list_sessions):
        _add(server, tool, READ_ONLY)
    if scope.is_team:
        return server  # the others need this machine's repositories and agents
    _add(server, WhyTool(scope).why, READ_ONLY)
    memory = MemoryTools(scope)
    _add(server, memory.search_memory_nodes, READ_ONLY)
    _add(server, memory.track_message, ADDING)
    _add(server, memory.add_memory, ADDING)
    return server


def _add(server: MCPServer, tool: Callable[..., str], annotations: ToolAnnotations) -> None:
    @functools.wraps(tool)
    def explained(**arguments: object) -> str:
        """The SDK hides the text of any error but its own."""
        try:
            return tool(**arguments)
        except NotFound as error:
            # Where its advice names a command, a model has tools instead.
            problem, command, _ = str(error).partition("; `tellback ")
            raise ToolError(one_line(f"{problem}. {_WHERE_IDS_ARE}" if command else problem)) from None
        except (TellbackError, OSError) as error:
            raise ToolError(one_line(str(error))) from None

    description = " ".join((inspect.getdoc(tool) or "").split())
    # Structured content would repeat the text, and double what an answer costs.
    server.add_tool(explained, description=description, annotations=annotations, structured_output=False)
