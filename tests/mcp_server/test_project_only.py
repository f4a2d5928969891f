import asyncio
import os
from functools import partial
from itertools import product

import pytest
from mcp import Client, StdioServerParameters
from support.claude_logs import ClaudeLog
from support.cli import COMMAND, run
from support.project import CART, Project

from tellback.ui.mcp.server import build_server

ELSEWHERE = "from other projects"


@pytest.fixture
def shop(tmp_path, logs, library):
    """A project with one session of its own. Its last commit was made by a session of the project `vault`."""
    project = Project(tmp_path / "shop", logs)
    project.session("Why did we drop Redis?").reply("It only held sessions.")
    visitor = project.session("Open the shop.")
    visitor.log.path.unlink()
    visitor.log = ClaudeLog(logs / "vault" / "first.jsonl", cwd=tmp_path / "vault")
    visitor.prompt("Shut down Redis in Frankfurt, and total the cart.")
    visitor.write("cart.py", CART)
    visitor.commit("Add the cart")
    library.index(logs, embed=False)
    library.add_memory("Redis", "The Redis bill comes from Frankfurt.", project=tmp_path / "vault")
    return project.folder


@pytest.fixture
def calls(library, shop):
    """For each tool that reads, arguments that lead to the other project."""
    hit = library.search("Frankfurt", type="keyword", kind="prompt")[0]
    return {
        "search_conversations": [{"query": "redis"}, {"query": "redis", "session": hit.session_id}],
        "read_conversation": [{"id": hit.id}, {"id": hit.session_id}, {"id": hit.session_id[:8], "start": 1}],
        "list_sessions": [{}],
        "recall": [],  # it takes nothing that could
        "handover": [{"id": hit.id}, {"id": hit.session_id}],
        "why": [{"target": "HEAD"}, {"target": "cart.py:3"}],
        "search_memory_nodes": [{"query": "redis"}],
    }


def each_call(calls):
    return [(tool, arguments) for tool, all_arguments in calls.items() for arguments in all_arguments]


def test_every_tool_that_reads_is_tried_here(library, calls):
    tools = asyncio.run(build_server(library, project_only=True).list_tools())
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == calls.keys()


def test_without_the_flag_an_answer_says_that_it_is_from_elsewhere(ask, shop, calls):
    for tool, arguments in each_call(calls):
        answer = ask(tool, project=shop, agent="*", **arguments)
        assert "Frankfurt" in answer
        assert ELSEWHERE in answer.splitlines()[0]
    assert ELSEWHERE not in ask("search_conversations", project=shop, query="redis")
    assert f"All of this is {ELSEWHERE}" in ask(
        "search_conversations", project=shop.parent / "new", query="redis"
    )


def test_no_argument_reaches_another_project(ask, shop, calls):
    ask = partial(ask, project=shop, project_only=True)
    agents = ["", "*", ".", "shop", "vault", "vaul", " ", [], ["shop", "vault"], ["*", "."]]
    for (tool, arguments), agent in product(each_call(calls), agents):
        answer = ask(tool, agent=agent, fails=None, **arguments)
        assert "Frankfurt" not in answer
        assert "vault" not in answer
    assert ask("list_sessions", agent="vault", fails=True) == ask("list_sessions", agent="nobody", fails=True)
    assert "drop Redis" in ask("search_conversations", query="redis", agent="*")
    assert "Add the cart" in ask("why", target="HEAD", agent="Shop")


def test_a_project_without_history_is_told_so_until_it_has_some(ask, shop, calls):
    (new := shop.parent / "new").mkdir()
    ask = partial(ask, project=new, project_only=True)
    for (tool, arguments), agent in product(each_call(calls), ["", "*", "vault"]):
        assert ask(tool, agent=agent, **arguments).startswith("This project has no history yet")
    ask("add_memory", name="Tax", episode_body="Prices include the levy.", group_id="vault")
    assert "Prices include" in ask("search_memory_nodes", query="levy")


def test_the_command_takes_the_project_from_its_folder(shop):
    arguments = [*COMMAND[1:], "mcp", "--project-only"]
    server = StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ), cwd=shop)

    async def sessions():
        async with Client(server) as client:
            return (await client.call_tool("list_sessions", {"agent": "*"})).content[0].text

    assert asyncio.run(sessions()).startswith("Sessions 1 to 1 of 1 in project shop")
    assert "--team" in run("mcp", "--project-only", "--team", code=2).stderr


def test_recall_reads_only_the_current_project(library, logs, ask, shop, tmp_path):
    ClaudeLog(logs / "vault" / "rule.jsonl", cwd=tmp_path / "vault").prompt("Never deploy to Frankfurt.")
    library.index(logs, embed=False)
    assert "Frankfurt" in ask("recall", project=tmp_path / "vault")
    assert "Frankfurt" not in ask("recall", project=shop)
