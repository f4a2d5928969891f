"""Forget and merge remove what their page showed, and nothing else."""

import html
import re
from pathlib import Path

import pytest
from faults.mounts import without_privileges
from starlette.testclient import TestClient
from support.keeping import all_bytes, write_lines

from tellback import Library
from tellback.ui.web.app import create_app


@pytest.fixture
def say(library, logs):
    def say(project, session, text):
        line = {"role": "user", "content": text, "session_id": session}
        write_lines(logs / project / f"{session}.jsonl", line | {"timestamp": "2026-02-01T10:00:00Z"})
        library.index(logs, embed=False)

    return say


@pytest.fixture
def three(say):
    for project in ("shop", "store", "diary"):
        say(project, f"in-{project}", f"Ann cannot do the planning for the {project}")


@pytest.fixture
def client(library):
    return client_of(library)


def client_of(library):
    return TestClient(create_app(library), base_url="http://localhost")


def fields(page):
    """What the page's red button posts."""
    found = {
        name: html.unescape(value) for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', page.text)
    }
    assert found["confirm"]
    return found


def agree(client, page):
    return client.post(page.url.path, data=fields(page))


def held(library):
    return {agent.id: agent.sessions for agent in library.agents()}


def test_only_the_confirming_pages_own_button_removes_anything(library, three, client):
    before = library.agents()
    for path, asked in (("/forget", {"agent": "diary"}), ("/merge", {"agent": "diary", "into": "store"})):
        confirmed = fields(client.get(path, params=asked))
        assert "for good" in client.get(path, params=confirmed).text
        for form in (confirmed | {"confirm": ""}, confirmed | {"agent": "shop"}):
            assert "for good" in client.post(path, data=form).text
        for headers in (
            {"origin": "http://localhost:9"},
            {"origin": "null"},
            {"sec-fetch-site": "cross-site"},
        ):
            assert client.post(path, data=confirmed, headers=headers).status_code == 403
    assert "occurrence" not in client.get("/forget?text=planning").text
    assert library.agents() == before


def test_a_project_that_was_merged_meanwhile_does_not_take_the_other_along(library, three, client):
    pages = [client.get(address) for address in ("/forget?agent=store", "/merge?agent=store&into=diary")]
    library.merge("store", "shop")
    for page in pages:
        assert "no longer there" in agree(client, page).text
    assert held(library) == {"shop": 2, "diary": 1}


def test_a_project_that_gained_a_session_is_asked_about_again(library, three, client, say):
    pages = [client.get(address) for address in ("/merge?agent=shop&into=diary", "/forget?agent=shop")]
    library.merge("store", "shop")
    for page in pages:
        again = agree(client, page)
        assert "changed since" in again.text
        assert held(library) == {"shop": 2, "diary": 1}
    say("shop", "in-shop", "A running session only grows")
    assert "Forgotten" in agree(client, again).text
    assert held(library) == {"diary": 1}


def test_agreeing_twice_spares_a_session_whose_id_starts_alike(library, client, say):
    say("shop", "chat-1", "The first")
    say("shop", "chat-10", "The tenth")
    page = client.get("/forget?session=chat-1&agent=shop")
    assert "Forgotten" in agree(client, page).text
    assert "no longer there" in agree(client, page).text
    assert [each.session_id for each in library.sessions().items] == ["chat-10"]


def test_a_short_id_of_two_projects_is_forgotten_in_the_one_that_was_open(library, client, say):
    for project in ("shop", "store"):
        say(project, "1", f"Only in the {project}")
        say(project, "1", "Thanks")
    page = client.get("/forget?session=1&agent=store")
    assert "2 messages of 1 session</strong> from store," in page.text
    agree(client, page)
    library.index(rebuild=True, embed=False)
    assert [each.content for each in library.show("1").messages] == ["Only in the shop", "Thanks"]
    assert b"only in the store" not in all_bytes(library.home)


def test_a_shared_session_goes_from_both_projects_but_not_with_one_of_them(library, client, say, tmp_path):
    say("shop", "a-session-with-a-long-id", "The client is Zorblax")
    library.import_agent(library.export("shop", tmp_path, embed=False).file, name="copy")
    assert "also in shop stay there" in client.get("/forget?agent=copy").text
    page = client.get("/forget?session=a-session&agent=copy")
    assert "from copy, shop," in page.text
    agree(client, page)
    assert b"zorblax" not in all_bytes(library.home)


def test_a_text_is_shown_with_the_words_that_it_cuts_and_asked_about_again_if_said_again(
    library, client, say
):
    say("shop", "one", "Ann cannot do the planning, 担当はAnnです")
    page = client.post("/forget", data={"text": " Ann\r\n"})
    assert ">Ann</pre>" in page.text
    assert re.findall(r"\w*\[forgotten\]\w*", page.text) == ["c[forgotten]ot", "pl[forgotten]ing"]
    say("shop", "one", "Thank Ann")
    again = agree(client, page)
    assert "changed since" in again.text
    assert b"cannot" in all_bytes(library.home)
    assert "Forgotten" in agree(client, again).text
    assert b"cannot" not in all_bytes(library.home)
    assert "no longer there" in agree(client, again).text


def test_a_read_only_project_is_told_of_beforehand(library, three):
    folder = next(Path(agent.path) for agent in library.agents() if agent.id == "diary")
    library.close()

    def use():
        with Library(library.home) as bound:
            client = client_of(bound)
            assert "is read-only" in client.get("/forget?agent=diary").text
            page = client.get("/forget?session=in-diary")
            assert "until you make it writable" in page.text
            outcome = agree(client, page).text
            assert "Not all of it is gone" in outcome
            assert not re.search("Errno|whole project", outcome)

    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    without_privileges(use)
    for path, mode in modes.items():
        path.chmod(mode)
    library.index(embed=False)
    assert b"for the diary" not in all_bytes(library.home)
