"""The team index answers as the local library does."""

import asyncio
import os
from unittest import mock

import pytest
from mcp import Client
from msgspec import structs
from support.claude_logs import ClaudeLog
from support.configuring import configure
from support.embedding_endpoint import running_endpoint
from support.team import OWNER, Team
from support.waiting import wait_until

from tellback import InvalidInput, Library, NotFound
from tellback.integrations.team import retrieval
from tellback.ui.mcp.server import build_server

CHECKSUM = "0123456789abcdef" * 8


@pytest.fixture(scope="module")
def pushed(new_team, tmp_path_factory):
    folder, team = tmp_path_factory.mktemp("pushed"), new_team()
    shop = ClaudeLog(folder / "logs" / "shop.jsonl")
    shop.prompt("Which database should hold the baskets?")
    shop.reply("Postgres, because Redis lost them at every failover.")
    shop.tool("Bash", {"command": "git push"}, "fatal: no upstream configured for branch 'work'")
    shop.prompt("Rename getUserById, and keep the café's 検索エンジン")
    shop.tool("Bash", {"command": "sha512sum build.zip"}, f"{CHECKSUM}  build.zip")
    for number in range(12):
        log = ClaudeLog(folder / "logs" / f"{number}.jsonl", cwd="/work/mail", start="2026-03-01T10:00:00Z")
        log.prompt(f"Why does the queue stall in case {number}?")
        for step in range(10):
            log.reply(f"The queue worker {number} retries the delivery {step} times.")
    with Library(folder / "home") as local:
        local.index(folder / "logs")
        with team.library("ann", folder / "home") as library:
            library.push(["shop", "mail"])
        yield team, local


@pytest.fixture
def local(pushed):
    return pushed[1]


@pytest.fixture
def reader(pushed):
    with pushed[0].library("reader") as library:
        yield library


@pytest.mark.parametrize(
    ("query", "type"),
    [
        ("why were shopping carts moved out of the cache", "hybrid"),
        ("where shopping carts are stored", "semantic"),
        ("fatal: no upstream configured", "hybrid"),
        ("failovers", "keyword"),
        ("user by id", "keyword"),
        ("cafe", "keyword"),
        ("エンジン", "keyword"),
        ('"lost them"', "keyword"),
        ("failovre", "keyword"),
    ],
)
def test_the_best_hit_is_that_of_local_search(reader, local, query, type):
    ours, theirs = local.search(query, type=type)[0], reader.search(query, type=type)[0]
    assert (theirs.id, theirs.snippet) == (ours.id, ours.snippet)
    assert theirs.relevance_score == pytest.approx(ours.relevance_score, abs=0.05)
    assert (theirs.agent, theirs.owner) == ("shop@ann", "ann")


def test_a_word_longer_than_the_index_keeps_is_found(reader):
    assert [hit.content for hit in reader.search(CHECKSUM, type="keyword")] == [f"{CHECKSUM}  build.zip"]


def test_a_narrow_filter_still_fills_the_page(reader):
    """The 120 replies are all nearer to this than any prompt is."""
    hits = reader.search("The queue worker retries when it stalls", type="semantic", kind="prompt", limit=12)
    assert [hit.kind for hit in hits] == ["prompt"] * 12


@pytest.mark.parametrize(
    ("only", "agent"),
    [({"agent": "shop"}, "shop@ann"), ({"until": "2026-02"}, "shop@ann"), ({"since": "2026-02"}, "mail@ann")],
)
def test_filters_leave_out_the_rest(reader, only, agent):
    assert {hit.agent for hit in reader.search("queue baskets", **only)} == {agent}


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("UserBy", {"exact": True}),
        ("branch 'work'", {"exact": True}),
        (r"worker 1[01] .* 9 times", {"regex": True}),
        (r"(?i)^which|failover\.$|git", {"regex": True, "kind": ["prompt", "reply"]}),
        ("Wh", {"exact": True, "agent": ["shop", "mail"], "limit": 20}),
    ],
)
def test_exact_text_and_patterns_find_what_local_search_does(reader, local, query, options):
    ours, theirs = (
        {(hit.id, hit.snippet) for hit in each.search(query, **options)} for each in (local, reader)
    )
    assert ours
    assert theirs == ours


@pytest.mark.parametrize("type", ["keyword", "semantic"])
def test_several_agents_and_kinds(reader, type):
    hits = reader.search(
        "stall baskets", type=type, agent=["shop", "mail"], kind=["prompt", "plan"], limit=50
    )
    assert {(hit.agent, hit.kind) for hit in hits} == {("shop@ann", "prompt"), ("mail@ann", "prompt")}
    assert reader.sessions(agent=["shop", "mail"]).total == 13
    assert reader.stats(agent=["shop", "mail"]).totals == reader.stats().totals


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("only", [{"branch": "main"}, {"file": "cart.py"}, {"agent": "."}])
def test_what_the_team_index_does_not_know_is_refused(reader, only, exact):
    with pytest.raises(InvalidInput, match="team index does not know"):
        reader.search("queue", exact=exact, **only)


@pytest.mark.parametrize("tool", ["search_conversations", "list_sessions"])
def test_a_model_is_told_that_a_filter_is_refused(reader, tool):
    async def exchange():
        async with Client(build_server(reader)) as client:
            [listed] = [each for each in (await client.list_tools()).tools if each.name == tool]
            return listed, await client.call_tool(tool, {"query": "queue", "branch": "main"})

    listed, result = asyncio.run(exchange())
    assert "branch" not in listed.input_schema["properties"]
    assert result.is_error
    assert "leave out" in result.content[0].text


@pytest.mark.parametrize(("most", "is_compared"), [(3, True), (2, False)])
def test_only_a_narrow_filter_skips_the_index(reader, monkeypatch, most, is_compared):
    """The shop has three passages. On so small a table, only the query tells the two ways apart."""
    import psycopg

    execute, sent = psycopg.Connection.execute, []

    def noted(connection, sql, *values):
        sent.append(sql)
        return execute(connection, sql, *values)

    monkeypatch.setattr(psycopg.Connection, "execute", noted)
    monkeypatch.setattr(retrieval, "_MOST_COMPARED", most)
    hits = reader.search("where shopping carts are stored", type="semantic", until="2026-02")
    assert [hit.agent for hit in hits] == ["shop@ann"] * 3
    assert any("ORDER BY embedding <=>" in sql for sql in sent) != is_compared


def test_words_too_common_to_list_are_found_together(reader, monkeypatch):
    monkeypatch.setattr(retrieval, "_MOST_POSTINGS", 3)
    hits = reader.search("worker 11 delivery 7", type="keyword", limit=2)
    assert "The queue worker 11 retries the delivery 7 times." in [hit.content for hit in hits]


@pytest.mark.parametrize(
    "query", ["'", "a & | ! (", "\\", "%s %(x)s", "\0", '"', "x" * 3000, ":* <->", "\ud800"]
)
def test_any_text_is_a_query(reader, local, query):
    assert len(reader.search(query, type="keyword")) == len(local.search(query, type="keyword"))


def test_a_subject_never_discussed_is_marked_weak(reader):
    assert reader.search("recipe for lemon marmalade").weak
    assert not reader.search("redis failover").weak


def test_a_context_quotes_the_answer_with_its_question(reader):
    text = reader.context("redis failover", budget=200).text
    assert "user: Which database should hold the baskets?\nassistant: Postgres, because" in text


def test_show_gives_the_same_messages(reader, local):
    hit = reader.search("redis failover")[0]

    def told(transcript):
        return [(each.id, each.content, each.timestamp, each.cost) for each in transcript.messages]

    for id in (hit.id[:10], hit.session_id):
        assert told(reader.show(id)) == told(local.show(id))
    with pytest.raises(NotFound):
        reader.show("ffffffffffff")


@pytest.mark.parametrize("by", ["day", "week", "month", "model", "tool", "session"])
def test_stats_are_those_of_the_agents(reader, local, by):
    ours, theirs = local.stats(by=by), reader.stats(by=by)
    assert ours.totals.cost > 0
    assert structs.astuple(theirs.totals) == structs.astuple(ours.totals)
    assert {row.key: row.cost for row in theirs.rows} == {row.key: row.cost for row in ours.rows}


def test_stats_have_branches_but_no_blocks(reader, local):
    ours, theirs = (
        sorted((row.key, row.cost) for row in each.stats(by="branch").rows) for each in (local, reader)
    )
    assert theirs == ours
    with pytest.raises(InvalidInput, match="leave out --team"):
        reader.stats(by="block")


def test_what_two_members_pushed_is_found_and_counted_once(team, library, logs, log):
    log.prompt("why did the webhook fire twice")
    log.reply("It had no idempotency key.")
    library.index(logs, embed=False)
    for member in ("ann", "bob"):
        with team.library(member) as shared:
            shared.push(["shop"])
    with team.library("reader") as reader:
        assert len(reader.search("webhook", type="keyword", kind="prompt")) == 1
        assert reader.stats().totals.cost == library.stats().totals.cost
        with pytest.raises(InvalidInput, match="shop@ann"):
            reader.search("webhook", agent="shop")


def test_rows_whose_agent_was_deleted_by_hand_are_passed_over(team, library, logs, log):
    log.prompt("why did the webhook fire twice")
    ClaudeLog(logs / "other.jsonl", cwd="/work/mail").prompt("is the webhook signed")
    library.index(logs, embed=False)
    with team.library("ann") as shared:
        shared.push(["shop", "mail"])
        team.sql("DELETE FROM tellback.agents WHERE name = 'shop'")
        assert [hit.agent for hit in shared.search("webhook")] == ["mail@ann"]


def test_it_passes_for_a_library_and_refuses_what_needs_local_agents(reader):
    assert isinstance(reader, Library)
    assert Library not in type(reader).__mro__
    for name in (name for name in vars(Library) if not name.startswith("_")):
        assert hasattr(reader, name), f"TeamLibrary must answer or refuse {name}"
    with pytest.raises(InvalidInput, match="leave out --team"):
        reader.forget(text="Redis")


@pytest.mark.parametrize("most_compared", [20_000, 2], ids=["narrow", "broad"])
def test_a_filter_finds_what_lies_beyond_the_scan_of_the_index(pushed, local, monkeypatch, most_compared):
    """The replies are all nearer than any prompt. The options make a small table behave as a large one."""
    monkeypatch.setenv("PGOPTIONS", "-c hnsw.max_scan_tuples=1 -c enable_sort=off")
    monkeypatch.setattr(retrieval, "_MOST_COMPARED", most_compared)
    asked = {"query": "the worker retries the delivery 3 times", "type": "semantic", "role": "user"}
    with pushed[0].library("reader") as reader:
        found = reader.search(**asked, agent="mail", limit=20)
    assert len(found) == len(local.search(**asked, agent="mail", limit=20)) == 12


def test_vectors_too_long_for_an_index_are_searched_by_their_start(postgres, library, logs, log):
    log.prompt("apples ripen late")
    log.reply("herons wade slowly")
    log.prompt("nightshade")
    postgres.sql(f"CREATE DATABASE wide OWNER {OWNER}")
    team = Team(postgres, "wide")
    with running_endpoint(dimensions=4096) as endpoint:
        configure(library, embedding={"url": endpoint.url, "model": "wide"})
        endpoint.refusal = lambda text: 400 if text == "nightshade" else None
        library.index(logs)
        with team.library(OWNER) as shared:
            shared.init()
            shared.push(["shop"])
            with mock.patch.dict(os.environ, PGOPTIONS="-c enable_sort=off"), team.library(OWNER) as reader:
                assert reader.search("herons", type="semantic")[0].content == "herons wade slowly"
    assert team.sql("SELECT count(*) FROM tellback.passages") == [(2,)], "a refused passage stays home"
    scans = """SELECT sum(idx_scan) FROM pg_stat_user_indexes
    WHERE pg_get_indexdef(indexrelid) LIKE '%hnsw%'"""
    wait_until(lambda: team.sql(scans)[0][0], "the index to have been used")
