import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tellback import InvalidInput, LocalConversationStore, NotFound, TellbackError
from tellback.assistant.chat.assistant import fit_history, history_tokens
from tellback.store.dialogue import ChatMessage

OPEN = "from tellback import LocalConversationStore; store = LocalConversationStore('talk.db')\n"


def said(store, budget=None):
    return [message.content for message in store.history(budget)]


def rows(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def test_a_session_lasts_while_it_is_used(clock):
    with LocalConversationStore(hostname="studio") as store:
        sessions = []
        for time in ("10:00", "10:25", "10:50", "11:21"):
            clock(f"2026-03-01T{time}:00.000Z")
            sessions.append(store.add_message("user", time).session_id)
        assert sessions[0] == sessions[2] != sessions[3] == store.active_session()
        assert uuid.UUID(sessions[0])
        assert (store.agent, said(store)) == ("studio", ["11:21"])
    assert rows(store.path, "SELECT is_active FROM conversation_sessions") == [(0,), (1,)]


def test_a_clock_set_back_neither_reorders_nor_prolongs(clock):
    with LocalConversationStore() as store:
        for time in ("10:20", "10:00"):
            clock(f"2026-03-01T{time}:00.000Z")
            store.add_message("user", time)
        assert said(store) == ["10:20", "10:00"]
        for time in ("2026-03-01T10:31:00.000Z", "2020-01-01T00:00:00.000Z"):
            clock(time)
            assert said(store) == []


def test_a_long_system_message_comes_back_whole():
    with LocalConversationStore() as store:
        assert [store.add_message("system", "Be brief. " * 999)] == store.history()


def test_hosts_that_share_a_file_stay_apart():
    with LocalConversationStore("a.db", hostname="a") as a, LocalConversationStore("a.db", hostname="b") as b:
        session = a.add_message("user", "from a").session_id
        b.add_message("user", "from b")
        b.new_session()
        assert (said(a), said(b)) == (["from a"], [])
        with pytest.raises(NotFound):
            b.add_message("user", "intruding", session_id=session)


@pytest.mark.parametrize(("role", "content"), [("robot", "hello"), ("user", " "), ("user", None)])
def test_a_wrong_message_is_refused(role, content):
    with LocalConversationStore() as store, pytest.raises(InvalidInput):
        store.add_message(role, content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(st.text(min_size=1).filter(str.strip), max_size=8), st.integers(0, 40))
def test_history_is_the_longest_ending_within_the_budget(texts, budget):
    with LocalConversationStore() as store:
        store.new_session()
        roles = ("user", "assistant", "system")
        added = [store.add_message(roles[n % 3], text) for n, text in enumerate(texts)]
        history = store.history(budget)
    left_out = added[: len(added) - len(history)]
    used = sum(message.tokens for message in history)
    assert left_out + history == added
    assert used <= budget
    assert not left_out or used + left_out[-1].tokens > budget


# Small numbers, so that many examples land right on a limit.
@settings(max_examples=300)
@given(st.lists(st.integers(1, 9)), st.integers(0, 30), st.integers(0, 90), st.integers(0, 3))
def test_a_prompts_history_keeps_both_limits(sizes, budget, room, first):
    roles = ("user", "assistant")
    newest = [ChatMessage(str(n), "s", roles[n % 2], "", size, None) for n, size in enumerate(sizes)]
    kept = fit_history(newest, is_whole=True, first=str(first), budget=budget, room=room)
    assert kept == newest[len(newest) - len(kept) :]
    assert sum(message.tokens for message in kept) <= budget
    assert history_tokens(kept) <= room


def test_racing_processes_share_one_session(library):
    code = OPEN + "for n in range(10): store.add_message('user', str(n))"
    racers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(4)]
    assert [racer.wait() for racer in racers] == [0] * 4
    assert rows("talk.db", "SELECT is_active, message_count FROM conversation_sessions") == [(1, 40)]
    assert len(library.agents()) == 1


def test_acknowledged_messages_survive_a_kill():
    code = OPEN + "for n in range(10**6): print(store.add_message('user', str(n)).content, flush=True)"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as writer:
        acknowledged = [writer.stdout.readline() for _ in range(5)]
        writer.kill()
        acknowledged = "".join([*acknowledged, writer.stdout.read()]).split()
    with LocalConversationStore("talk.db") as store:
        assert said(store)[: len(acknowledged)] == acknowledged != []


def test_the_configuration_names_a_file_relative_to_itself(configure, folder, monkeypatch, home):
    path = configure(
        database={"enabled": True, "backend": "sqlite", "path": "conversations.sqlite3"},
        session={"strategy": "single_active", "inactivity_timeout_minutes": 5, "max_context_tokens": 99},
        jack={"ports": 2},
    )
    monkeypatch.chdir(home)
    with LocalConversationStore.from_config(path) as store:
        assert store.path == folder / "conversations.sqlite3"
        assert (store.inactivity_timeout_minutes, store.max_context_tokens) == (5, 99)
    with pytest.raises(TellbackError, match="max_context_tokens"):
        LocalConversationStore.from_config(configure(session={"max_context_tokens": "lots"}))


def test_a_named_database_is_an_agent_like_any_other(library, folder, tmp_path):
    own_files = [folder / name for name in ("talk.db.notes", "talk.db2", "config.json")]
    for path in own_files:
        path.write_text("the user's")
    with LocalConversationStore("talk.db", hostname="studio") as store:
        store.add_message("user", "the mixer password is marzipan")
        store.add_message("assistant", "Noted.", model="tiny", tokens_input=7, tokens_output=2)
        assert [(agent.id, agent.total_tokens) for agent in library.agents()] == [("studio", 9)]
        assert library.search("mixer", type="keyword")[0].agent == "studio"
        library.forget(text="marzipan")
        assert b"marzipan" not in (folder / "talk.db").read_bytes()
        assert len(store.history()) == 2
    assert [each for each in library.doctor().findings if each.severity == "fault"] == []
    library.export("studio", tmp_path / "studio.tar.gz")
    with type(library)(tmp_path / "elsewhere") as other:
        other.import_agent(tmp_path / "studio.tar.gz")
        assert other.search("mixer", type="keyword")
    library.forget(agent="studio")
    assert sorted(folder.iterdir()) == sorted(own_files)
    assert library.agents() == []


def test_a_moved_database_keeps_its_agent(library, folder):
    LocalConversationStore("talk.db", hostname="studio").close()
    (folder / "talk.db").rename(folder / "moved.db")
    assert any("talk.db is missing" in each.problem for each in library.doctor().findings)
    with LocalConversationStore("moved.db", hostname="studio") as store:
        assert store.agent == "studio"


def test_doctor_repairs_a_named_database_where_it_lies(library, folder):
    with LocalConversationStore("talk.db") as store:
        store.add_message("user", "keep me")
    with closing(sqlite3.connect("talk.db")) as connection:
        connection.execute("DROP TABLE backlog")
    library.doctor(fix=True)
    with LocalConversationStore("talk.db") as store:
        assert said(store) == ["keep me"]
        library.forget(session=store.active_session())
        assert said(store) == []
    assert not any(b"keep me" in path.read_bytes() for path in folder.iterdir())
