"""The rows of a derived table go to the team with their messages, and leave with them."""

import re
from contextlib import closing

import apsw
import pytest
from support.claude_logs import ClaudeLog
from support.secrets import fake_key

from tellback.store.derived import DERIVED, DerivedTable


def marked_words(message, _folder):
    return [(word, len(word), b"raw") for word in re.findall(r"see (\S+)", message.text)]


@pytest.fixture(autouse=True)
def _toy_tables():
    columns = ("target TEXT", "size INTEGER", "raw BLOB")
    DERIVED.append(DerivedTable("links", columns, marked_words))
    DERIVED.append(DerivedTable("private_links", columns, marked_words, shared=False))
    yield
    del DERIVED[-2:]


@pytest.fixture
def shop(library, logs):
    sessions = [ClaudeLog(logs / "-work-shop" / f"{number}.jsonl") for number in range(2)]
    for log, target in zip(sessions, ("invoices", "parcels"), strict=True):
        log.prompt(f"Please see {target}")
        log.reply("Done.")
    library.index(logs, embed=False)
    return sessions


def push(team):
    with team.library("ann") as ann:
        return ann.push(["shop"]).pushed[0]


def targets(team):
    return [target for (target,) in team.sql("SELECT data->>'target' FROM tellback.derived ORDER BY 1")]


def change_row(library, old, new):
    with closing(apsw.Connection(library.agents()[0].db_path)) as database:
        database.execute("UPDATE links SET target = ? WHERE target = ?", (new, old))


def test_shared_rows_arrive_beside_their_messages(team, shop):
    push(team)
    sql = """SELECT content, name, data
    FROM tellback.derived JOIN tellback.messages USING (agent, session_id, uid) ORDER BY 1"""
    assert team.sql(sql, role="reader") == [
        ("Please see invoices", "links", {"target": "invoices", "size": 8}),
        ("Please see parcels", "links", {"target": "parcels", "size": 7}),
    ]
    assert push(team).messages == 0


def test_every_string_is_scrubbed(team, shop, library):
    key = fake_key()
    change_row(library, "invoices", f"/work/shop/app.py \0 {key}")
    push(team)
    assert any("app.py" in target for target in targets(team))
    assert key not in team.text()
    assert "/work/shop" not in team.text()


def test_the_rows_of_episodes_stay_at_home(team, shop, library):
    library.add_memory("Salaries", "For the list see quuxly", group_id="shop")
    library.index(rebuild=True, embed=False)
    with closing(apsw.Connection(library.agents()[0].db_path)) as database:
        assert database.execute("SELECT count(*) FROM links WHERE target = 'quuxly'").get == 1
    push(team)
    assert targets(team) == ["invoices", "parcels"]


def test_a_changed_row_sends_its_message_again(team, shop, library):
    push(team)
    change_row(library, "invoices", "bills")
    with team.library("ann") as ann:
        assert ann.status().agents[0].is_current is False
    assert push(team).messages == 1
    assert targets(team) == ["bills", "parcels"]


def test_rows_leave_with_their_text_session_and_agent(team, shop, library):
    shop[0].prompt("Also see receipts")
    push(team)
    library.forget(text="invoices")
    push(team)
    assert "invoices" not in team.text()
    library.forget(session=shop[1].session_id)
    push(team)
    assert "parcels" not in team.text()
    assert "receipts" in targets(team)
    with team.library("ann") as ann:
        ann.remove("shop")
    assert targets(team) == []


def test_rows_follow_once_the_index_is_migrated(team, new_team, shop):
    team.sql("DROP TABLE tellback.derived; UPDATE tellback.settings SET format = 1")
    assert push(team).messages == 4
    with team.library("owner") as owner:
        owner.init()
    assert push(team).messages == 2
    other = new_team()
    push(other)
    assert team.contents() == other.contents()
