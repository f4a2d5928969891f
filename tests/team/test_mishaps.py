"""Nothing lingers or is lost when an agent is refused, moved or misnamed, and odd rows stop no reader."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.claude_logs import ClaudeLog
from support.waiting import wait_until

from tellback.core.errors import InvalidInput, NotFound, TeamUnavailable
from tellback.core.files import locked


@pytest.fixture
def shop(team, library, logs):
    """Three sessions, which Ann has pushed."""
    sessions = [ClaudeLog(logs / "-work-shop" / f"{number}.jsonl") for number in range(3)]
    for log, topic in zip(sessions, ("invoices", "parcels", "zanzibar"), strict=True):
        log.prompt(f"What about {topic}?")
        log.reply("Ask the printer.")
    library.index(logs)
    push(team, "shop")
    return sessions


def push(team, *agents, role="ann"):
    with team.library(role) as library:
        return library.push(agents)


def ids(team):
    return [id for (id,) in team.sql("SELECT id FROM tellback.agents ORDER BY id")]


def test_what_is_forgotten_leaves_though_the_model_is_refused(team, new_team, shop, library):
    [(model,)] = team.sql("SELECT model FROM tellback.settings")
    team.sql("UPDATE tellback.settings SET model = 'acme/other-model'")
    shop[0].prompt("News of walruses.")
    library.index()
    library.forget(session=shop[1].session_id)
    library.forget(text="zanzibar")

    [reason] = push(team).refused
    assert "acme/other-model" in reason
    assert not any(word in team.text() for word in ("parcels", "zanzibar", "walrus"))
    assert team.sql("SELECT sessions, messages, passages FROM tellback.agents") == [(2, 3, 3)]

    team.sql("UPDATE tellback.settings SET model = %s", (model,))
    push(team)
    other = new_team()
    push(other, "shop")
    assert team.contents() == other.contents()


def test_a_forgotten_agent_that_another_role_pushed_is_reported(team, shop, library):
    library.forget(agent="shop")
    [reason] = push(team, role="bob").refused
    assert "connect as ann and run `tellback team remove shop@ann`" in reason


def test_a_renamed_folder_is_reported_until_it_is_pushed(team, shop, library):
    library.close()
    (library.home / "agents" / "shop").rename(library.home / "agents" / "store")
    [reason] = push(team).refused
    assert "tellback team remove shop" in reason
    push(team, "store")
    report = push(team)
    assert (report.refused, [each.team_id for each in report.pushed]) == ([], ["shop@ann"])


def test_a_copied_folder_does_not_overwrite_its_original(team, shop, library):
    library.close()
    shutil.copytree(library.home / "agents" / "shop", library.home / "agents" / "spare")
    report = push(team, "spare")
    assert report.pushed == []
    assert "a copy of shop" in report.refused[0]


def test_a_wrong_name_removes_nothing(team, shop, tmp_path):
    with team.library("ann") as here, pytest.raises(NotFound, match="'blgo'"):
        here.remove(["shop", "blgo"])
    with team.library("ann", tmp_path / "laptop") as laptop:
        with pytest.raises(NotFound):
            laptop.remove([""])
        with pytest.raises(NotFound, match="name it as shop@ann"):
            laptop.remove(["shop"])
        assert ids(team) == ["shop@ann"]
        assert laptop.remove(["shop@ann", "SHOP@ann"]) == ["shop@ann"]
    assert ids(team) == []


def test_the_owner_removes_the_agent_of_a_member_who_has_left(team, shop, tmp_path):
    with team.library("bob", tmp_path / "bob") as bob, pytest.raises(NotFound):
        bob.remove(["shop@ann"])
    with team.library("owner", tmp_path / "owner") as owner:
        assert owner.remove(["shop@ann"]) == ["shop@ann"]
    assert not any(team.contents().values())


def test_a_short_session_id_of_two_agents_needs_the_agent(team, library, logs):
    ClaudeLog(logs / "-work-shop" / "1.jsonl", session_id="1").prompt("Hello")
    library.index(logs, embed=False)
    for role in ("ann", "bob"):
        push(team, "shop", role=role)
    with team.library("reader") as reader:
        with pytest.raises(InvalidInput, match="name the project"):
            reader.show("1")
        assert reader.show("1", agent="shop@bob").session.owner == "bob"


def test_odd_rows_of_a_member_stop_no_reader(team, shop):
    for change in (
        "responses SET created_at = 'not a time of any day', input = 9e18, cache_read = 9e18",
        "messages SET created_at = 'soon'",
        "sessions SET created_at = 'x', last_activity = '9999-99'",
        "agents SET first_at = 'x', last_at = 'y'",
    ):
        assert team.sql(f"UPDATE tellback.{change}", role="ann")
    with team.library("reader") as reader:
        assert [(row.key, row.tokens_input) for row in reader.stats().rows] == [("undated", 27 * 10**18)]
        assert reader.agents()[0].last_conversation is None
        transcript = reader.show(shop[0].session_id)
        assert (transcript.session.last_activity, transcript.messages[0].timestamp) == (None, None)

        team.sql("DELETE FROM tellback.agents", role="ann")
        assert reader.agents() == reader.stats().rows == []


def test_a_push_that_is_locked_out_gives_up_and_lets_forget_finish(team, shop, library, monkeypatch):
    import psycopg

    monkeypatch.setattr("tellback.integrations.team.server.LOCK_SECONDS", 2)
    shop[0].prompt("News of walruses.")
    library.index()
    with ThreadPoolExecutor() as pool, psycopg.connect(team.owner) as connection:
        connection.execute("LOCK tellback.messages")
        pushing = pool.submit(push, team)
        waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        wait_until(lambda: pushing.done() or team.sql(waiting))
        assert library.forget(text="zanzibar").done
        with pytest.raises(TeamUnavailable, match="has held a lock"):
            pushing.result(60)
    push(team)
    assert "walruses" in team.text()
    assert "zanzibar" not in team.text()


def test_waiting_for_another_push_is_told_and_ends(team, shop, library, monkeypatch):
    monkeypatch.setattr("tellback.integrations.team.sharing._PATIENCE_SECONDS", 0)
    told = []
    with locked(library.home / "locks" / "team"), team.library("ann") as ann:
        with pytest.raises(TeamUnavailable, match="still under way"):
            ann.push(progress=told.append)
        with pytest.raises(TeamUnavailable, match="still under way"):
            ann.remove("shop")
    assert "Waiting for another push" in told[0].text
