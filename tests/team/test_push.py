"""A push makes the team's copy equal to the agent, whatever happens on the way."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing

import apsw
import psycopg
import pytest
from support.claude_logs import ClaudeLog
from support.secrets import fake_key
from support.team import Team
from support.waiting import wait_until

from tellback import Library
from tellback.core.errors import NotFound, TeamUnavailable
from tellback.core.settings import DEFAULT_MODEL, changing_settings

PUSH = """
import sys
from tellback.integrations.team import push
from tellback.team_library import TeamLibrary

push.MESSAGES_PER_COMMIT = 1
with TeamLibrary(sys.argv[1]) as library:
    library.push(["shop"], progress=lambda _: (print(flush=True), sys.stdin.readline()))
"""


def start_push(url, home):
    """A process that commits after each session, says so with a line, and goes on when it is sent one."""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = os.environ | {"TELLBACK_TEAM_URL": url}
    return subprocess.Popen([sys.executable, "-c", PUSH, home], env=env, text=True, **streams)


def push(team, *agents):
    with team.library("ann") as library:
        return library.push(agents)


def write_sessions(logs, count, topic="invoices"):
    sessions = [ClaudeLog(logs / "-work-shop" / f"{number}.jsonl") for number in range(count)]
    for number, log in enumerate(sessions):
        log.prompt(f"Why are the {topic} of batch {number} late?")
        log.tool("Bash", {"command": f"grep {number} queue.log"}, "timed out")
        log.reply(f"Batch {number} waits for the printer.")
    return sessions


def clean_copy(new_team):
    """What a first push of the agent, as it is now, gives."""
    other = new_team()
    push(other, "shop")
    return other.contents()


@pytest.fixture
def sessions(library, logs):
    written = write_sessions(logs, 3)
    library.index(logs)
    return written


def test_episodes_stay_at_home(team, library, sessions):
    library.add_memory("Salaries", "Quuxly earns most.", group_id="shop")
    assert [episode.agent for episode in library.episodes().items] == ["shop"]
    push(team, "shop")
    assert "printer" in team.text()
    assert "Quuxly" not in team.text()
    assert "Notes of" not in team.text()


def test_the_next_push_removes_episodes_that_were_sent(team, new_team, library, sessions):
    note = library.add_memory("Salaries", "Quuxly earns most.", group_id="shop")
    with closing(apsw.Connection(library.agents()[0].db_path)) as database:
        # Under another kind it is sent, as the first release sent every episode.
        database.execute("UPDATE messages SET kind = 'prompt' WHERE uid = ?", (note.id,))
        push(team, "shop")
        assert "Quuxly" in team.text()
        database.execute("UPDATE messages SET kind = 'episode' WHERE uid = ?", (note.id,))
    assert push(team).pushed[0].removed == 1
    assert team.contents() == clean_copy(new_team)
    assert "Quuxly" not in team.text()


def test_two_homes_push_at_once_and_a_third_finds_both(team, tmp_path):
    for name, topic in (("ann", "invoices"), ("bob", "parcels")):
        write_sessions(tmp_path / f"{name}-logs", 3, topic)
        with Library(tmp_path / name) as library:
            library.index(tmp_path / f"{name}-logs")
    with start_push(team.ann, tmp_path / "ann") as ann, start_push(team.bob, tmp_path / "bob") as bob:
        # Both are under way before either may finish.
        assert [ann.stdout.readline(), bob.stdout.readline()] == ["\n", "\n"]
        ann.stdin.close()
        bob.stdin.close()
        assert [ann.wait(), bob.wait()] == [0, 0]

    with team.library("reader") as third:
        for topic, owner in (("invoices", "ann"), ("parcels", "bob")):
            hits = third.search(topic, type="keyword")
            assert [(hit.agent, hit.owner) for hit in hits] == [(f"shop@{owner}", owner)] * 3


def test_one_member_on_two_machines_has_two_copies(team, sessions, logs, tmp_path):
    push(team, "shop")
    with Library(tmp_path / "laptop") as laptop:
        laptop.index(logs, embed=False)
    with team.library("ann", tmp_path / "laptop") as laptop:
        assert laptop.push(["shop"]).pushed[0].team_id == "shop-2@ann"


@pytest.mark.parametrize("mishap", ["kill", "restart"])
def test_an_interrupted_push_loses_and_duplicates_nothing(mishap, team, new_team, sessions):
    with ExitStack() as stack:
        process = stack.enter_context(start_push(team.ann, os.environ["TELLBACK_HOME"]))
        stack.callback(process.kill)
        assert process.stdout.readline() == "\n"
        # The lock stops the push after the second session's messages, and before their commit.
        blocker = psycopg.connect(team.owner)
        stack.callback(blocker.close)
        blocker.execute("LOCK tellback.responses")
        print(file=process.stdin, flush=True)
        wait_until(lambda: team.sql("SELECT 1 FROM pg_locks WHERE NOT granted"), "the push to block")
        if mishap == "kill":
            process.kill()
            assert process.wait() == -signal.SIGKILL
        else:
            team.postgres.restart()
            assert "TeamUnavailable: The team's server cannot be used" in process.communicate()[1]

    assert team.sql("SELECT count(*) FROM tellback.messages") == [(4,)]
    with team.library("ann") as library:
        assert library.status().agents[0].is_current is False
        assert library.push().pushed[0].messages == 8
    assert team.contents() == clean_copy(new_team)


def test_an_open_library_outlives_a_restart(team, sessions):
    with team.library("ann") as library:
        library.status()
        team.postgres.restart()
        assert library.push(["shop"]).pushed[0].messages == 12


def test_only_what_is_new_is_sent(team, new_team, sessions, library):
    versions = "SELECT uid, xmin::text FROM tellback.messages"
    assert push(team, "shop").pushed[0].messages == 12
    before = set(team.sql(versions))
    again = push(team).pushed[0]
    assert (again.messages, again.passages) == (0, 0)

    sessions[0].prompt("And who repairs the printer?")
    library.index()
    more = push(team).pushed[0]
    assert (more.messages, more.passages) == (1, 1)
    library.index(rebuild=True)
    assert push(team).pushed[0].messages == 0
    assert before < set(team.sql(versions))
    assert team.contents() == clean_copy(new_team)


def test_a_long_session_arrives_whole(team, library, logs, log):
    for number in range(1100):
        log.prompt(f"Step {number}")
    library.index(logs, embed=False)
    push(team, "shop")
    rows = team.sql("SELECT content FROM tellback.messages ORDER BY position")
    assert rows == [(f"Step {number}",) for number in range(1100)]


def test_vectors_follow_when_they_are_made(team, new_team, library, logs):
    write_sessions(logs, 1)
    library.index(logs, embed=False)
    first = push(team, "shop").pushed[0]
    assert (first.passages, first.waiting_for_vectors) == (0, 2)
    library.index()
    assert push(team).pushed[0].passages == 2
    assert team.contents() == clean_copy(new_team)


def test_a_new_title_alone_is_sent(team, new_team, sessions, library):
    push(team, "shop")
    sessions[0].record({"type": "custom-title", "customTitle": "Printer saga"}, uuid=None)
    library.index()
    push(team)
    assert "Printer saga" in team.text()
    assert team.contents() == clean_copy(new_team)


def test_unshared_agents_are_never_sent(team, library, logs, sessions):
    ClaudeLog(logs / "-work-diary" / "one.jsonl", cwd="/work/diary").prompt("I dreamt of walruses.")
    library.index()
    assert push(team).pushed == []
    push(team, "shop")
    push(team)
    assert "invoices" in team.text()
    assert "walrus" not in team.text()
    assert "diary" not in team.text()


def test_a_forgotten_session_leaves(team, new_team, sessions, library):
    push(team, "shop")
    library.forget(session=sessions[1].session_id)
    assert push(team).pushed[0].removed == 4
    assert sessions[1].session_id not in team.text()
    assert team.contents() == clean_copy(new_team)


def test_a_forgotten_text_leaves_with_its_titles_and_vectors(team, new_team, library, logs, log):
    log.prompt("Plan the launch.")
    log.reply("The launch is called zanzibar.")
    log.prompt("Context for zanzibar", isMeta=True)
    log.tool("Bash", {"command": "tellback search zanzibar"}, "zanzibar is the launch")
    log.record({"type": "custom-title", "customTitle": "All about zanzibar"}, uuid=None, gitBranch="zanzibar")
    library.index(logs)
    push(team, "shop")
    vector = "SELECT embedding::text FROM tellback.passages WHERE kind = 'reply'"
    [(old_vector,)] = team.sql(vector)
    assert "All about zanzibar" in team.text()

    library.forget(text="zanzibar")
    push(team)
    assert "zanzibar" not in team.text()
    assert old_vector not in team.text()
    assert team.contents() == clean_copy(new_team)


def test_a_forgotten_agent_leaves(team, sessions, library):
    push(team, "shop")
    library.forget(agent="shop")
    assert push(team).removed == ["shop@ann"]
    assert not any(team.contents().values())


def test_remove_empties_the_copy_and_ends_the_sharing(team, sessions, library):
    push(team, "shop")
    with team.library("bob", library.home / "elsewhere") as bob, pytest.raises(NotFound, match="team status"):
        bob.remove(["shop@ann"])
    with team.library("ann") as ann:
        assert ann.remove(["shop"]) == ["shop@ann"]
        assert ann.push().pushed == []
    assert not any(team.contents().values())
    assert len(library.search("invoices", type="keyword")) == 3


def test_no_table_holds_a_secret_or_a_local_path(team, library, logs, home):
    project, key = "/home/marguerite/code/shop", fake_key()
    log = ClaudeLog(logs / "-home-marguerite-code-shop" / "one.jsonl", cwd=project)
    log.prompt(f"Why does {project}/pay.py reject {key}?")
    log.tool("Read", {"file_path": f"{project}/pay.py"}, f"KEY = '{key}'  # see {home}/notes.txt")
    log.reply("It reads /home/marguerite/.config/pay.toml first.")
    log.record({"type": "custom-title", "customTitle": f"Mend {project}/pay.py"}, uuid=None)
    library.index(logs)

    assert push(team, "shop").pushed[0].passages == 2
    text = team.text()
    assert "[[projectdir]]/pay.py" in text
    for private in (key[20:40], "marguerit", str(home), str(logs)):
        assert private.lower() not in text.lower()


@pytest.mark.parametrize(
    "odd", ["\0", "\\u0000", "\ud83d", "\t\\N\r\n\\.\n", "'; DROP TABLE agents; --%s"], ids=ascii
)
def test_odd_characters_stay_text(odd, team, library, logs):
    log = ClaudeLog(logs / "-work-shop" / "one.jsonl", session_id=f"one{odd}")
    log.prompt(f"before {odd} after", gitBranch=f"fix{odd}", uuid=f"id{odd}")
    log.tool(f"Tool{odd}", {"command": f"echo {odd}"}, f"got {odd}", model=f"model{odd}")
    log.record({"type": "custom-title", "customTitle": f"A {odd} title"}, uuid=None)
    library.index(logs, embed=False)

    assert push(team, "shop").pushed[0].messages == 3
    local = [
        message.content for message in library.show(library.search("before", type="keyword")[0].id).messages
    ]
    assert [text for (text,) in team.sql("SELECT content FROM tellback.messages ORDER BY number")] == local


def test_a_message_of_very_many_words_fits(team, library, logs, log):
    log.prompt(" ".join(f"{number:x}{'z' * 50}" for number in range(25_000)) + " " + "y" * 5000)
    library.index(logs, embed=False)
    assert push(team, "shop").pushed[0].messages == 1


def test_another_model_is_refused_with_the_remedy(team, sessions):
    team.sql("UPDATE tellback.settings SET model = 'acme/other-model'")
    report = push(team, "shop")
    [reason] = report.refused
    assert all(part in reason for part in (DEFAULT_MODEL, "acme/other-model", "embedding.model"))
    assert not any(team.contents().values())
    assert push(team).refused == []


def test_a_replica_answers_searches_and_refuses_a_push(team, sessions):
    with team.postgres.replica() as replica:
        push(team, "shop")
        copy = Team(replica, team.database)
        wait_until(lambda: copy.contents() == team.contents(), "the replica to catch up")
        with copy.library("ann") as library:
            assert library.status().is_replica
            for type in ("keyword", "semantic", "hybrid"):
                assert "printer" in library.search("waits for the printer", type=type)[0].content
            for change in (library.push, library.remove):
                with pytest.raises(TeamUnavailable, match=r"read-only replica.*primary"):
                    change(["shop"])
    assert len(push(team).pushed) == 1


def test_a_forgotten_agent_that_is_indexed_again_is_not_shared(team, sessions, library, logs):
    push(team, "shop")
    library.forget(agent="shop")
    ClaudeLog(logs / "-work-shop" / "later.jsonl").prompt("Start afresh.")
    library.index(logs, embed=False)
    assert [agent.id for agent in library.agents()] == ["shop"]
    push(team)
    assert not any(team.contents().values())


def test_forgetting_the_last_session_leaves_an_empty_agent(team, library, logs, log):
    log.prompt("Why are the invoices late?")
    library.index(logs)
    push(team, "shop")
    library.forget(session=log.session_id)
    assert push(team).pushed[0].removed == 1
    assert team.sql("SELECT sessions, messages, passages, vector_sum FROM tellback.agents") == [
        (0, 0, 0, None)
    ]


def test_the_first_push_says_that_the_service_needs_the_address(team, sessions):
    with team.library("ann") as library:
        with changing_settings(library.home) as settings:
            settings.service = True
        first, second = [], []
        library.push(["shop"], progress=first.append)
        library.push(["shop"], progress=second.append)
    assert [each for each in first if "TELLBACK_TEAM_URL" in (each.text or "")]
    assert not [each for each in second if each.stage == "notice"]
