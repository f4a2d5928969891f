import asyncio
import json
import os
import re
import shlex
import socket
import subprocess

import httpx
import pytest
from mcp import Client, StdioServerParameters
from support.claude_logs import ClaudeLog
from support.cli import COMMAND, ask, on_terminal, run
from support.secrets import fake_key
from support.server import server_process
from support.waiting import wait_until

from tellback import Library
from tellback.core.results import Progress

URL = "TELLBACK_TEAM_URL"
ORIGIN = f"ann on {socket.gethostname()}"


def write_shop(log):
    log.prompt("Why did we drop Redis?")
    log.reply("It only held sessions, and Postgres can hold those.")


@pytest.fixture(scope="module")
def filled(new_team, tmp_path_factory):
    """A team to which Ann has pushed `shop`, from another machine."""
    team, folder = new_team(), tmp_path_factory.mktemp("ann")
    write_shop(ClaudeLog(folder / "logs" / "first.jsonl"))
    with Library(folder / "home") as library:
        library.index(folder / "logs", embed=False)
    with team.library("ann", folder / "home") as library:
        library.push(["shop"])
    return team


@pytest.fixture
def reader(filled, monkeypatch):
    monkeypatch.setenv(URL, filled.reader)


@pytest.fixture
def shop(team, library, log, logs, monkeypatch):
    """The log of an agent on Ann's machine, which is this one."""
    monkeypatch.setenv(URL, team.ann)
    write_shop(log)
    library.index(logs, embed=False)
    return log


@pytest.fixture
def shared(shop, team):
    with team.library("ann") as library:
        library.push(["shop"])
    return shop


def pushed_texts(team):
    return [text for (text,) in team.sql("SELECT content FROM tellback.messages")]


def follow_for_notices(library):
    notices = []

    def listen(news):
        if isinstance(news, Progress) and news.stage == "notice":
            notices.append(news.text)

    return library.follow(listen), notices


def test_init_lets_a_role_in(team):
    team.postgres.add_role("carol")
    assert "team init" in run("team", "status", env={URL: team.url("carol")}, code=1).stderr
    done = run("team", "init", "--member", "carol", env={URL: team.owner})
    assert done.stdout == "The team index was there already.\ncarol may push and read.\n"
    assert "Connected as carol" in run("team", "status", env={URL: team.url("carol")}).stdout


def test_push_status_and_remove(shop, team):
    done = run("team", "push", "shop")
    assert done.stdout == "shop is shared as shop@ann: sent 2 messages.\n"
    assert "waits for the vectors of 2 messages" in done.stderr
    assert re.search(r"shop@ann .* shop \(up to date\)", run("team", "status").stdout)
    shop.prompt("And the queue?")
    assert "sent 1 message." in on_terminal("team", "push", columns=200)
    assert run("team", "remove", "shop", "--json").stdout.count("shop@ann") == 1
    assert pushed_texts(team) == []
    assert "No project is shared" in run("team", "push").stderr


def test_a_preview_sends_and_shares_nothing(shop, team):
    shop.prompt(f"Give {fake_key()} to nina@acme.example, for https://db1.acme.example")
    before = team.contents()
    printed = run("team", "push", "shop", "--preview").stdout
    for words in ("Nothing was sent", "Why did we drop Redis?", "2 prompts, 1 reply", "1 secret (1 "):
        assert words in printed
    (preview,) = json.loads(run("team", "push", "shop", "--preview", "--json").stdout)["previews"]
    assert preview["emails"] == {"nina@acme.example": 1}
    assert set(preview["hosts"]) == {"db1.acme.example", socket.gethostname().lower()}
    assert run("team", "push", "shop", "--preview", env={URL: ""}).stdout == printed
    assert team.contents() == before
    assert "No project is shared" in run("team", "push").stderr


def test_a_preview_of_a_shared_agent_has_only_the_news(shared, team):
    assert run("team", "push", "--preview").stdout == "shop has nothing new for the team.\n"
    shared.prompt("And the queue?")
    with team.library("ann") as library:
        (preview,) = library.preview().previews
        assert (preview.messages, preview.responses) == ({"prompt": 1}, 0)
        assert library.push().pushed[0].messages == 1


def test_a_first_push_shows_the_preview_and_asks_only_a_person(shop, team):
    refused = on_terminal("team", "push", "shop", keys=[("[y/N]", "n\n")], code=1)
    assert "1 prompt, 1 reply" in refused
    assert pushed_texts(team) == []
    assert "No project is shared" in run("team", "push").stderr
    assert "sent 2 messages" in on_terminal("team", "push", "shop", keys=[("[y/N]", "y\n")])
    assert "would be" not in on_terminal("team", "push", "shop")

    run("team", "remove", "shop")
    assert re.search("(?s)1 prompt, 1 reply.*sent 2 messages", on_terminal("team", "push", "shop", "--yes"))
    run("team", "remove", "shop")
    scripted = run("team", "push", "shop", "--json")
    assert "1 prompt, 1 reply" in scripted.stderr
    assert json.loads(scripted.stdout)["pushed"][0]["messages"] == 2


def test_a_refused_push_exits_with_1(shop, library, team):
    library.index()
    team.sql("UPDATE tellback.settings SET model = 'another/model'")
    assert "embedding.model" in run("team", "push", "shop", code=1).stderr
    assert pushed_texts(team) == []


def test_a_hit_names_its_origin_and_the_command_that_opens_it(reader):
    printed = run("search", "--team", "redis", "--type", "keyword").stdout
    assert ORIGIN in printed
    hint = shlex.split(re.search(r"tellback (show .*)", printed)[1])
    assert "Postgres can hold those" in run(*hint).stdout

    done = run("search", "--team", "redis", "--type", "keyword", "--budget", "300")
    assert "[1] shop@ann" in done.stdout
    assert ORIGIN in done.stderr


def test_agents_and_stats_of_the_team(reader):
    assert re.search(f"shop@ann .* {re.escape(socket.gethostname())}", run("agents", "--team").stdout)
    (row,) = ask("stats", "--team", "--by", "agent")["rows"]
    assert (row["key"], row["responses"]) == ("shop@ann", 1)


def test_mcp_lists_only_the_tools_that_read_the_team(reader):
    async def exchange():
        arguments = [*COMMAND[1:], "mcp", "--team"]
        server = StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ))
        async with Client(server) as client:

            async def call(tool, **arguments):
                return (await client.call_tool(tool, arguments)).content[0].text

            found = await call("search_conversations", query="redis")
            read = await call("read_conversation", id=re.search(r", id (\w+)", found)[1])
            return (await client.list_tools()).tools, found, read, await call("list_sessions")

    tools, found, read, listed = asyncio.run(exchange())
    assert {tool.name for tool in tools} == {"search_conversations", "read_conversation", "list_sessions"}
    assert "this project" not in str(tools)
    assert "Postgres can hold those" in read
    assert all(ORIGIN in answer for answer in (found, read, listed))


def test_two_servers_keep_no_state(reader, home):
    with server_process("--team") as first, server_process("--team") as second:
        (hit,) = httpx.get(f"{first.url}/api/search?q=redis").json()["results"]
        assert f"{hit['owner']} on {hit['host']}" == ORIGIN
        with httpx.Client(base_url=second.url) as client:
            assert client.get(f"/api/messages/{hit['id']}").json()["focus"] == hit["id"]
            session = f"/sessions/{hit['session_id']}?message={hit['id']}"
            for path in ("/", "/?q=redis", "/sessions", session, "/agents", "/agents/shop@ann"):
                page = client.get(path).text
                assert ORIGIN in page, path
                assert not re.search(r'href="/(why|resume|handover|forget)|id="(im|ex)port"', page), path
            assert "Cost by model" in client.get("/usage").text
            for path in (
                "/why",
                "/resume?session=a",
                "/api/episodes",
                "/api/agents/shop/why",
                "/api/agents/shop/export",
            ):
                assert client.get(path).status_code in (400, 404), path
            assert client.post("/api/import", content=b"x").status_code == 404
    assert not (home / "tellback").exists()


def test_a_server_on_a_replica_answers_503_once_that_stops(filled, monkeypatch):
    with filled.postgres.replica() as replica:
        monkeypatch.setenv(URL, replica.url("reader", filled.database))
        with server_process("--team") as server, httpx.Client(base_url=server.url) as client:
            assert client.get("/api/search?q=redis").json()["count"] == 1
            replica.stop()
            for path in ("/api/search?q=redis", "/api/stats", "/", "/fragments/results?q=redis", "/agents"):
                response = client.get(path)
                assert response.status_code == 503, path
                assert replica.password not in response.text
    assert replica.password not in server.printed


def test_serve_needs_the_address(monkeypatch):
    monkeypatch.delenv(URL, raising=False)
    assert URL in run("serve", "--team", "--port", "0", code=1).stderr


def test_serve_keeps_pushing_and_removes_what_is_forgotten(shared, team, library):
    with server_process():
        shared.prompt("And the queue?")
        wait_until(lambda: "And the queue?" in pushed_texts(team))
        library.forget(agent="shop")
        wait_until(lambda: not pushed_texts(team))


def test_a_follower_without_the_address_says_so_and_leaves_pushing_to_another(
    shared, team, library, monkeypatch
):
    monkeypatch.delenv(URL)
    follower, notices = follow_for_notices(library)
    with follower:
        wait_until(lambda: any(f"{URL} is not set" in notice for notice in notices))
        wait_until(lambda: "worker" in follower._children)
        with subprocess.Popen(
            [*COMMAND, "watch"], env=os.environ | {URL: team.ann}, cwd=library.home
        ) as watch:
            try:
                shared.prompt("And the queue?")
                wait_until(lambda: "And the queue?" in pushed_texts(team))
            finally:
                watch.terminate()


def test_a_failing_server_is_told_once_and_disturbs_no_indexing(shared, team, library, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        password, port = team.postgres.password, silent.getsockname()[1]
        monkeypatch.setenv(URL, f"postgresql://ann:{password}@127.0.0.1:{port}/team?connect_timeout=600")
        follower, notices = follow_for_notices(library)
        with follower:
            with silent.accept()[0]:
                shared.prompt("And the queue?")
                wait_until(lambda: library.search("queue", type="keyword"))
            silent.accept()[0].close()
            last_try = silent.accept()[0]  # it hangs, and closing the follower must not wait for it
        last_try.close()
    (notice,) = [notice for notice in notices if "pushed" in notice]
    assert password not in notice


def test_forget_does_not_wait_for_a_push_that_is_stalled(shared, team, library):
    import psycopg

    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with library.follow():
        with psycopg.connect(team.owner) as connection:
            connection.execute("LOCK tellback.messages")
            shared.prompt("And the queue?")
            wait_until(lambda: team.sql(waiting))
            assert library.forget(text="Redis").done
        wait_until(lambda: "And the queue?" in pushed_texts(team))
    assert "Redis" not in str(pushed_texts(team))


def test_nothing_is_started_or_imported_while_nothing_is_shared(shop, library, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with server_process() as server:
        shop.prompt("And the queue?")
        wait_until(lambda: library.search("queue", type="keyword"))
    assert "tellback.features.background" in server.printed
    assert "psycopg" not in server.printed
    assert not (library.home / "locks" / "pushing").exists()
