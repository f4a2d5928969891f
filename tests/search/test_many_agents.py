"""One search over several agents, some of which change or are damaged."""

import threading
import time
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog

from tellback import LocalConversationStore
from tellback.agents.agent import ask_together
from tellback.core import machine
from tellback.core.errors import AgentUnavailable
from tellback.store.database import Database


@pytest.fixture
def agents(library, logs):
    for name in "bcdef":
        log = ClaudeLog(logs / f"{name}.jsonl", cwd=f"/work/{name}")
        log.prompt(f"otters in {name} swim upstream")
        log.reply(f"badgers in {name}")
    library.index(logs, embed=False)
    return {agent.id: Path(agent.db_path) for agent in library.agents()}


def spoil(path, kind):
    with Database(path) as database, database.writing():
        database.run("UPDATE messages SET content = CAST(x'ff' AS TEXT) WHERE kind = ?", (kind,))


def test_sessions_without_messages_let_no_other_agents_through_a_filter(library, agents):
    with LocalConversationStore(hostname="a") as store:
        store.add_message("user", "otters in chat")
        assert len(library.search("otters", type="keyword", tool="tellback")) == 1
        for _ in range(3):
            store.new_session()
        assert [hit.agent for hit in library.search("otters", type="keyword", tool="tellback")] == ["a"]


def test_an_agent_whose_hits_cannot_be_read_is_named(library, agents):
    spoil(agents["c"], "prompt")
    results = library.search("otters", type="keyword")
    assert sorted(hit.agent for hit in results) == list("bdef")
    assert [notice.partition(":")[0] for notice in results.notices] == ["Left out the project c"]


def test_a_hit_is_quoted_though_its_answer_cannot_be_read(library, agents):
    spoil(agents["c"], "reply")
    text = library.context("otters", type="keyword").text
    assert "otters in c" in text
    assert "badgers in f" in text


def test_notices_keep_the_order_of_the_agents(library, agents, monkeypatch):
    monkeypatch.setattr(machine, "_spare_cores", threading.Semaphore(1))

    def fail(agent, database):
        time.sleep(0.1 if agent.id == "d" else 0.005)
        raise AgentUnavailable(agent.id, "damaged")

    notices = []
    assert ask_together(library._registry.agents(), fail, notices) == {}
    assert [notice[-1] for notice in notices] == list("bcdef")


def test_a_forgotten_agent_leaves_the_memory_of_a_running_library(library, agents):
    library.search("otters", type="keyword")
    held = library._cache._messages
    assert set(held) == set(agents.values())
    library.forget(agent="c")
    assert len(library.search("otters", type="keyword")) == 4
    assert set(held) == set(agents.values()) - {agents["c"]}


@pytest.mark.parametrize("data", ["7", "''", "x'0102'"])
def test_an_agent_with_spoilt_vectors_is_left_out(library, agents, data):
    library.index()
    with Database(agents["c"]) as database, database.writing():
        database.run(f"UPDATE vectors SET data = {data}, passages = passages || passages || passages")
    results = library.search("otters", type="semantic")
    assert {hit.agent for hit in results} == set("bdef")
    assert "Left out the project c" in results.notices[0]
