import asyncio
import json
import os

import pytest
from mcp import Client, StdioServerParameters
from support import cli
from support.configuring import configure
from support.secrets import fake_key

from tellback.core.errors import InvalidInput


def test_a_client_tracks_and_notes_in_the_project_of_its_server(library, tmp_path):
    (tmp_path / "shop").mkdir()
    command, *arguments = [*cli.COMMAND, "mcp"]
    environment = {name: value for name, value in os.environ.items() if name != "CLAUDE_PROJECT_DIR"}
    server = StdioServerParameters(command=command, args=arguments, env=environment, cwd=tmp_path / "shop")
    message = {"group_id": "host__abc123", "role": "user", "content": "Ship the walnut desk."}

    async def exchange():
        async with Client(server) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert not any(tools[name].annotations.read_only_hint for name in ("track_message", "add_memory"))
            await client.call_tool("track_message", message)
            again = await client.call_tool("track_message", message)
            assert json.loads(again.content[0].text) == {"status": "tracked", "buffer_size": 2}
            assert [each.content for each in library.recent("shop")] == [message["content"]] * 2
            await client.call_tool("add_memory", {"name": "Wood", "episode_body": "Walnut warps less."})
            return (await client.call_tool("search_memory_nodes", {"query": "walnut"})).content[0].text

    found = asyncio.run(exchange())
    assert "Walnut warps less." in found
    assert "desk" not in found


def test_without_a_project_the_group_names_the_agent(library):
    library.track_message("../bot one", "assistant", "Hello.")
    library.add_memory("Wood", "Walnut warps less.")
    assert sorted(agent.id for agent in library.agents()) == ["bot-one", "notes"]


def test_secrets_reach_no_file(library, tmp_path):
    key = fake_key()
    library.track_message(f"group {key}", "user", f"Use {key} now.", project=tmp_path)
    note = library.add_memory(f"Key {key}", f"It is {key}.", key, key)
    assert key not in repr(note)
    library.close()
    assert not any(key.encode() in path.read_bytes() for path in library.home.rglob("*") if path.is_file())


def test_a_group_goes_on_after_its_session_was_forgotten(library):
    library.track_message("bot", "user", "Before.")
    library.forget(session=library.recent("bot")[0].session_id)
    library.track_message("bot", "user", "After.")
    library.index(rebuild=True, embed=False)
    assert [message.content for message in library.recent("bot")] == ["After."]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((" ", "user", "Hello."), "group_id is empty"),
        (("g" * 201, "user", "Hello."), "the most is 200"),
        (("bot", "robot", "Hello."), "role must be"),
        (("bot", "user", ""), "content is empty"),
        (("bot", "user", "x" * 100_001), "the most is 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_makes_no_agent(library, arguments, said):
    with pytest.raises(InvalidInput, match=said):
        library.track_message(*arguments)
    assert library.agents() == []


def test_an_excluded_project_stores_nothing(library, tmp_path):
    configure(library, exclude=[str(tmp_path / "private")])
    with pytest.raises(InvalidInput, match="exclude"):
        library.add_memory("Plan", "Not for the record.", project=tmp_path / "private")
    assert library.agents() == []
