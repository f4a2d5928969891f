import asyncio
import socket
import subprocess
import sys
from unittest import mock

import pytest
from mcp import Client
from support import cli
from support.configuring import configure
from support.falkordb import running_falkordb
from support.scripted_model import running_model
from support.secrets import fake_key
from support.waiting import wait_until

from tellback import Library
from tellback.core.errors import GraphUnavailable, InvalidInput
from tellback.integrations.graphiti import sending
from tellback.ui.mcp.server import build_server

STORAGE = "Shopfront keeps its orders in Quillbase."
CACHING = "Shopfront caches prices in Marrowcache."


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with running_falkordb(tmp_path_factory.mktemp("falkordb")) as port:
        yield port


@pytest.fixture
def model():
    with running_model() as server:
        yield server


@pytest.fixture
def settings(library, port, model):
    endpoint = {"url": model.url, "model": "scripted"}
    values = {"url": f"falkor://127.0.0.1:{port}", "llm": endpoint, "embedder": endpoint}
    configure(library, graphiti=values)
    return values


@pytest.fixture
def graph(port, settings):
    """Asks FalkorDB itself, over all groups."""
    from falkordb import FalkorDB

    server = FalkorDB(host="127.0.0.1", port=port)
    for name in server.list_graphs():
        server.select_graph(name).delete()

    def ask(cypher="MATCH (e:Episodic) RETURN e.content"):
        results = (server.select_graph(name).query(cypher).result_set for name in server.list_graphs())
        return sorted(row[0] for rows in results for row in rows)

    return ask


@pytest.fixture
def dead_port():
    """Held, so that nothing else can listen on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def search_nodes(library, query):
    async def exchange():
        async with Client(build_server(library)) as client:
            return await client.call_tool("search_memory_nodes", {"query": query})

    result = asyncio.run(exchange())
    assert not result.is_error, result.content
    return result.content[0].text


def test_an_episode_is_sent_once_masked_and_found(library, graph, model):
    library.add_memory("Storage", f"{STORAGE} {fake_key()}", "git_context", "my.host__abc")
    assert library.graph_status().waiting == 1
    assert library.graph_send().sent == 1
    library.index(rebuild=True, embed=False)
    asked = len(model.requests)
    status = library.graph_send()
    assert (status.sent, status.waiting, len(model.requests)) == (1, 0, asked)
    (content,) = graph()
    assert content.startswith(STORAGE)
    assert fake_key() not in content + "".join(model.requests)
    assert graph("MATCH (e:Episodic) RETURN e.source + ' ' + e.source_description")[0].startswith(
        "text git_context my.host__abc"
    )
    found = search_nodes(library, "Quillbase")
    assert "Searched the graph" in found
    assert "Shopfront uses Quillbase" in found


def test_sources_become_valid_types(library, graph):
    for source, body in (("json", '{"a": 1}'), ("json", "{broken"), ("message", "user: hello")):
        library.add_memory("Note", body, source)
    library.graph_send()
    assert graph("MATCH (e:Episodic) RETURN e.source") == ["json", "message", "text"]


def test_an_episode_whose_extraction_fails_is_still_in_the_outbox(library, graph, model, monkeypatch):
    library.add_memory("Storage", STORAGE)
    model.refuses = {"ExtractedEdges"}
    status = library.graph_send()
    assert (status.sent, status.waiting, status.retrying) == (0, 1, 1)
    assert "500" in status.last_error
    assert status.tokens_today == status.waiting_tokens
    assert any(finding.check == "graphiti" for finding in library.doctor().findings)

    model.refuses, asked = set(), len(model.requests)
    library.index(rebuild=True, embed=False)
    sending.send_due(library._registry)
    assert len(model.requests) == asked, "it is too early for a retry"
    monkeypatch.setattr(sending, "now", lambda: "9999")
    sending.send_due(library._registry)
    assert graph() == [STORAGE]
    assert library.graph_status().last_error is None


@pytest.mark.parametrize("is_half_written", [False, True])
def test_a_crash_before_it_is_marked_sent_leaves_no_duplicate(library, graph, model, is_half_written):
    library.add_memory("Storage", STORAGE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tellback.store.episodes.mark_sent", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            library.graph_send()
    assert (graph(), library.graph_status().waiting) == ([STORAGE], 1)
    if is_half_written:
        graph("MATCH ()-[fact:RELATES_TO]->() DELETE fact")
    asked = len(model.requests)
    assert library.graph_send().sent == 1
    assert graph() == [STORAGE]
    assert graph("MATCH ()-[fact:RELATES_TO]->() RETURN fact.fact") == ["Shopfront uses Quillbase"]
    assert (len(model.requests) > asked) == is_half_written


@pytest.mark.parametrize("part", ["falkor", "bolt", "llm"])
def test_a_service_that_is_down_costs_and_loses_nothing(library, settings, dead_port, part):
    library.add_memory("Storage", STORAGE)
    down = {"url": f"{part}://127.0.0.1:{dead_port}"}
    if part == "llm":
        down = {"llm": {"url": f"http://127.0.0.1:{dead_port}/v1", "model": "scripted"}}
    configure(library, graphiti=settings | down)
    status = library.graph_send()
    assert (status.waiting, status.tokens_today) == (1, 0)
    assert str(dead_port) in status.last_error


def test_a_rate_limit_is_named_and_costs_nothing(library, settings, model, monkeypatch):
    library.add_memory("Storage", STORAGE)
    library.graph_send()  # which imports Graphiti as the product does
    from graphiti_core.llm_client.client import LLMClient

    monkeypatch.setattr(LLMClient._generate_response_with_retry.retry, "wait", lambda state: 0)
    spent = library.graph_status().tokens_today
    model.refuses, model.error_status = {"ExtractedEntities"}, 429
    library.add_memory("Caching", CACHING)
    status = library.graph_send()
    assert (status.waiting, status.tokens_today) == (1, spent)
    assert f"{model.url} failed (429)" in status.last_error


def test_a_model_on_this_machine_is_not_reached_through_a_proxy(library, settings, dead_port, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{dead_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    library.add_memory("Storage", STORAGE)
    assert library.graph_send().sent == 1


def test_only_openai_is_sent_no_max_tokens(library, settings, model, monkeypatch):
    library.add_memory("Storage", STORAGE)
    library.graph_send()
    assert "max_tokens" in model.requests[0]
    model.requests.clear()
    # The scripted model goes by OpenAI's name, and is still reached at its own address.
    monkeypatch.setattr("tellback.integrations.graphiti.client._OPENAI_HOST", "127.0.0.1")
    library.add_memory("Caching", CACHING)
    assert library.graph_send().sent == 2
    assert "max_tokens" not in "".join(model.requests)


def test_search_uses_local_episodes_while_the_graph_is_down(library, settings, dead_port):
    library.add_memory("Storage", STORAGE)
    library.graph_send()
    configure(library, graphiti=settings | {"url": f"falkor://127.0.0.1:{dead_port}"})
    found = search_nodes(library, "Quillbase")
    assert "The graph was not searched" in found
    assert STORAGE in found


def test_the_daily_cap_holds_until_the_next_day(library, settings, graph, monkeypatch):
    configure(library, graphiti=settings | {"daily_tokens": 10_000})
    library.add_memory("Storage", STORAGE)
    library.add_memory("Caching", CACHING)
    library.graph_send()
    assert "daily cap" in library.graph_send().notices[0]
    assert graph() == [STORAGE]
    monkeypatch.setattr("tellback.integrations.graphiti.status.now", lambda: "9999-01-01")
    assert library.graph_send().sent == 2


def test_file_saves_go_only_on_request(library, graph):
    library.add_memory("notes.txt", STORAGE, "filesystem_watch")
    assert (library.graph_send().file_saves, graph()) == (1, [])
    assert (library.graph_send(file_saves=True).sent, graph()) == (1, [STORAGE])


def test_a_forgotten_episode_is_never_sent(library, graph, model):
    library.forget(session=library.add_memory("Storage", STORAGE).session_id)
    assert (library.graph_send().waiting, graph(), model.requests) == (0, [], [])


@pytest.mark.parametrize("what", ["session", "text", "agent"])
def test_what_is_forgotten_leaves_the_graph(library, graph, tmp_path, what):
    library.add_memory("Storage", STORAGE, project=tmp_path)
    note = library.add_memory("Caching", CACHING, group_id="other", project=tmp_path)
    library.graph_send()
    everything = "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN toJSON([n.name, n.summary, n.content, r.fact])"
    assert "Marrowcache" in "".join(graph(everything))
    library.forget(**{what: {"session": note.session_id, "text": "Marrowcache", "agent": note.agent}[what]})
    assert library.graph_status().to_remove == 1
    assert "Marrowcache" not in search_nodes(library, "Shopfront")
    assert library.graph_send().to_remove == 0
    assert "Marrowcache" not in "".join(graph(everything))
    assert len(graph()) == {"session": 1, "text": 2, "agent": 0}[what]


def test_an_agent_that_was_moved_away_stays_in_the_graph(library, graph, tmp_path):
    library.add_memory("Storage", STORAGE)
    library.graph_send()
    library.close()
    (library.home / "agents" / "notes").rename(tmp_path / "elsewhere")
    library.graph_send()
    assert graph() == [STORAGE]


def test_imported_episodes_are_not_sent(library, tmp_path):
    library.add_memory("Storage", STORAGE)
    library.export("notes", tmp_path / "notes.tar.gz")
    with Library(tmp_path / "other") as other:
        other.import_agent(tmp_path / "notes.tar.gz")
        assert (other.episodes().total, other.graph_status().waiting) == (1, 0)
    assert library.graph_status().waiting == 1


def test_the_background_worker_sends(library, graph):
    with library.follow():
        library.add_memory("Storage", STORAGE)
        wait_until(lambda: library.graph_status().sent)
    assert graph() == [STORAGE]


def test_only_the_named_key_is_used_and_no_dotenv_is_read(library, settings, model, tmp_path):
    configure(library, graphiti=settings | {"llm": settings["llm"] | {"api_key_env": "SHOP_KEY"}})
    library.add_memory("Storage", STORAGE)
    assert "SHOP_KEY" in cli.run("graphiti", "send", code=1).stderr
    (tmp_path / ".env").write_text("FROM_DOTENV=1\n")
    # Under `python -c`, python-dotenv looks in the working folder.
    program = "import os, tellback; tellback.Library().graph_send(); print(os.getenv('FROM_DOTENV'))"
    environment = {"SHOP_KEY": "named", "OPENAI_API_KEY": "other", "TELLBACK_HOME": str(library.home)}
    environment["HOME"] = str(tmp_path / "home")
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment)
    assert printed.strip() == b"None"
    assert model.keys == {"Bearer named", "Bearer none"}
    assert "Sent: 1 episode" in cli.run("graphiti", "status").stdout


def test_status_estimates_by_size_before_anything_is_configured(library):
    library.add_memory("Short", "Yes.")
    assert 5_500 < library.graph_status().waiting_tokens < 5_600
    library.add_memory("Long", "word " * 10_000, group_id="long")
    assert 19_500 < library.graph_status().waiting_tokens < 19_600
    assert "not configured" in cli.run("graphiti", "status").stdout
    assert "Graphiti is not" in cli.run("graphiti", "send", code=1).stderr


def test_a_missing_extra_prints_its_install_command(library, settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "graphiti_core", None)
    with pytest.raises(GraphUnavailable, match=r"pip install '\.\[graphiti\]'"):
        library.graph_send()


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"url": "falkor://me:word@127.0.0.1"}, "password_env"),
        ({"url": "db"}, "falkor://"),
        ({"password": ""}, "password_env"),
        ({"database": "memories"}, "Neo4j"),
    ],
)
def test_wrong_settings_are_named(library, settings, wrong, said):
    configure(library, graphiti=settings | wrong)
    with pytest.raises(InvalidInput, match=said):
        library.graph_status()


def test_a_hit_in_the_graph_hides_no_local_match(library, graph):
    library.add_memory("Storage", STORAGE)
    library.graph_send()
    library.add_memory("notes.txt", "Quillbase needs a vacuum on Sundays.", "filesystem_watch")
    found = search_nodes(library, "Quillbase")
    assert "Shopfront uses Quillbase" in found
    assert "vacuum on Sundays" in found


@pytest.mark.parametrize(("named", "used"), [({}, "neo4j"), ({"database": "memories"}, "memories")])
def test_neo4j_is_asked_in_the_database_named(library, settings, dead_port, monkeypatch, named, used):
    """No server: Neo4j's driver notes where each query would go, and finds nothing."""
    import neo4j

    databases = []

    async def execute_query(self, *arguments, database_, **values):
        databases.append(database_)
        return [], None, None

    def session(self, *, database):
        databases.append(database)
        return mock.AsyncMock()

    monkeypatch.setattr(neo4j.AsyncDriver, "verify_connectivity", mock.AsyncMock())
    monkeypatch.setattr(neo4j.AsyncDriver, "execute_query", execute_query)
    monkeypatch.setattr(neo4j.AsyncDriver, "session", session)
    configure(library, graphiti=settings | {"url": f"bolt://127.0.0.1:{dead_port}"} | named)
    library.add_memory("Storage", STORAGE)
    assert library.graph_send().sent == 1
    library.graph_search("Quillbase")
    assert set(databases) == {used}
