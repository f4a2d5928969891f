import asyncio

import pytest
from mcp import Client
from support.claude_logs import ClaudeLog
from support.git import git

from tellback.ui.mcp.server import build_server


@pytest.fixture
def shop(tmp_path, logs, library):
    """The log of a project on disk, indexed beside another project's."""
    git(tmp_path, "init", "shop")
    git(tmp_path / "shop", "commit", "--allow-empty", "-m", "Open the shop")
    log = ClaudeLog(logs / "shop" / "first.jsonl", cwd=tmp_path / "shop")
    log.prompt("Why did we drop Redis?")
    log.tool("Bash", {"command": "grep -r cache src"}, "src/cart.py: cache = {}")
    log.reply("Redis only held sessions, and Postgres can do that.")
    other = ClaudeLog(logs / "infra" / "first.jsonl", cwd="/work/infra")
    other.prompt("Shut down the Redis cluster in Frankfurt.")
    library.index(logs, embed=False)
    return log


@pytest.fixture
def ask(library):
    """Calls a tool through the SDK's client, and gives its text. `fails=None` takes either outcome."""

    def call(tool, *, project=None, project_only=False, fails=False, **arguments):
        async def exchange():
            async with Client(build_server(library, project, project_only=project_only)) as client:
                return await client.call_tool(tool, arguments)

        result = asyncio.run(exchange())
        (content,) = result.content
        assert fails in (None, result.is_error), content.text
        assert result.structured_content is None
        return content.text

    return call
