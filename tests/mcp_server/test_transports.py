"""The real command, with the SDK's client and with the Inspector, which shares no code with it."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support.claude_logs import ClaudeLog
from support.cli import COMMAND
from support.needs import missing
from support.server import running_server
from support.waiting import wait_until


def calls(shop):
    """Arguments for every tool, and words of its answer."""
    return {
        "search_conversations": ({"query": "redis sessions"}, "Postgres"),
        "read_conversation": ({"id": shop.session_id}, "Postgres"),
        "list_sessions": ({}, shop.session_id),
        "handover": ({"id": shop.session_id}, "## Goal"),
        "recall": ({"task": "yes"}, "No"),
        "why": ({"target": "HEAD", "agent": "shop"}, "Open the shop"),
        "track_message": ({"group_id": "desk__1", "role": "user", "content": "Hello"}, "tracked"),
        "add_memory": ({"name": "Tax", "episode_body": "Prices include the levy."}, "stored"),
        "search_memory_nodes": ({"query": "levy"}, "Prices include"),
    }


def over_stdio(**variables):
    return StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=os.environ | variables)


def check_both_generations(target, shop, where):
    async def check(version, **options):
        async with Client(target, **options) as client:
            assert client.protocol_version == version
            for tool, (arguments, expected) in calls(shop).items():
                assert expected in (await client.call_tool(tool, arguments)).content[0].text
            assert where in (await client.call_tool("list_sessions", {})).content[0].text

    asyncio.run(check("2026-07-28"))
    asyncio.run(check("2025-11-25", mode="legacy"))


def test_stdio(shop):
    check_both_generations(over_stdio(CLAUDE_PROJECT_DIR=shop.cwd), shop, "in project shop")


def test_http(shop):
    with running_server() as url:
        check_both_generations(f"{url}/mcp", shop, "in all projects")


def test_an_empty_library_adopts_the_standard_folders_and_keeps_up(home):
    log = ClaudeLog(home / ".claude" / "projects" / "-work-shop" / "first.jsonl")
    log.prompt("Rename the basket.")

    async def exchange():
        async with Client(over_stdio()) as client:

            async def search(query):
                for _ in range(100):
                    text = (await client.call_tool("search_conversations", {"query": query})).content[0].text
                    if "still being read" not in text:
                        break
                return text

            assert "Rename the basket." in await search("basket")
            log.reply("It is a trolley now.")
            assert "It is a trolley now." in await search("trolley")

    asyncio.run(exchange())


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="finds child processes in /proc")
@pytest.mark.parametrize("command", ["mcp", "watch"])
def test_it_follows_the_logs_and_leaves_no_process(shop, library, command):
    def find_worker():
        """Not any child: `watch` runs git first. Threads and children may end while they are read."""
        for each in Path(f"/proc/{process.pid}/task").glob("*/children"):
            with suppress(OSError):
                for child in each.read_text().split():
                    if b"background.worker" in Path(f"/proc/{child}/cmdline").read_bytes():
                        return child
        return None

    with subprocess.Popen([*COMMAND, command], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            worker = wait_until(find_worker, "the worker")
            shop.reply("A pelican came by.")
            wait_until(lambda: library.search("pelican", type="keyword"), "the new message")
            if command == "watch":
                process.send_signal(signal.SIGTERM)
            assert process.communicate(timeout=60)[0] == b""
        finally:
            process.kill()
    assert process.returncode == 0
    assert not Path(f"/proc/{worker}").exists()


def check_with_inspector(target, options, shop):
    if not shutil.which("mcp-inspector"):
        missing("needs the MCP Inspector on PATH; .ci/run shows how to install it")

    def inspect(*arguments):
        done = subprocess.run(
            ["mcp-inspector", "--cli", *target, *options, "--format", "json", "--method", *arguments],
            env=os.environ | {"MCP_INSPECTOR_SECRET_STORE": "memory"},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)["result"]

    assert {tool["name"] for tool in inspect("tools/list")["tools"]} == set(calls(shop))
    for tool, (arguments, expected) in calls(shop).items():
        result = inspect("tools/call", "--tool-name", tool, "--tool-args-json", json.dumps(arguments))
        assert expected in result["content"][0]["text"]


def test_the_inspector_calls_every_tool_over_stdio(shop, tmp_path):
    server = over_stdio()
    names = ("HOME", "TELLBACK_HOME", "HF_HOME")
    entry = {
        "command": server.command,
        "args": server.args,
        "env": {name: os.environ[name] for name in names},
    }
    config = tmp_path / "servers.json"
    config.write_text(json.dumps({"mcpServers": {"tellback": entry}}))
    check_with_inspector([], ["--config", str(config), "--server", "tellback"], shop)


def test_the_inspector_calls_every_tool_over_http(shop):
    with running_server() as url:
        check_with_inspector([f"{url}/mcp"], ["--protocol-era", "modern"], shop)
