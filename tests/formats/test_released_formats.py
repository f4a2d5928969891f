"""What a release stored opens whole in every later one. The samples beside this file never change."""

import json
import shutil
import subprocess
from pathlib import Path

import msgspec
import pytest

from tellback import Library, LocalConversationStore
from tellback.store.schema import FORMAT

HERE = Path(__file__).parent


def as_stored(sample, home):
    shutil.copytree(sample / "library", home)
    return "library.json"


def imported(sample, home):
    with Library(home) as library:
        library.import_agent(sample / "shop.tar.gz")
    return "export.json"


def unpacked(sample, home):
    (home / "agents").mkdir(parents=True)
    subprocess.run(["tar", "-xzf", sample / "shop.tar.gz", "-C", home / "agents"], check=True)
    return "export.json"


@pytest.fixture(params=range(1, FORMAT + 1), ids="format {}".format)
def sample(request):
    return HERE / str(request.param)


@pytest.fixture(params=[as_stored, imported, unpacked])
def opened(request, sample, tmp_path):
    expected = request.param(sample, tmp_path / "library")
    with Library(tmp_path / "library") as library:
        yield library, json.loads((sample / expected).read_text())


def assert_whole(library, expected):
    sessions = library.sessions().items
    messages = [message for session in sessions for message in library.show(session.session_id).messages]
    found = {"sessions": sessions, "messages": messages, "usage": library.stats(by="model").rows}
    for name, rows in msgspec.to_builtins(found).items():
        # A later release may add fields.
        known = [{field: row[field] for field in expected[name][0]} for row in rows]
        assert sorted(known, key=str) == sorted(expected[name], key=str)


def test_it_opens_whole(opened):
    library, expected = opened
    assert_whole(library, expected)
    assert [episode.name for episode in library.episodes().items] == ["Opening hours"]
    assert library.doctor().ok


def test_its_words_and_vectors_serve_as_they_are(opened):
    library, _ = opened
    assert library.index().passages_embedded == 0
    assert "Redis" in library.search("redis", type="keyword")[0].content
    assert "tomatoes" in library.search("looking after vegetables in the garden", type="semantic")[0].content


def test_its_kept_copies_rebuild_every_message(opened):
    library, expected = opened
    library.index(rebuild=True, embed=False)
    rebuilt = {
        message.id for each in library.sessions().items for message in library.show(each.session_id).messages
    }
    assert rebuilt >= {message["id"] for message in expected["messages"]}


def test_its_chat_goes_on(opened):
    library, _ = opened
    (session,) = [
        each.session_id for each in library.sessions().items if each.tool == "tellback" and each.messages == 2
    ]
    with LocalConversationStore(agent="shop", hostname="kitchen", home=library.home) as store:
        store.add_message("user", "And the basil.", session_id=session)
        assert [message.role for message in store.history(session_id=session)] == [
            "user",
            "assistant",
            "user",
        ]


def test_what_was_forgotten_stays_so(sample, tmp_path):
    as_stored(sample, tmp_path / "library")
    logs = HERE.parents[1] / "examples" / "history" / "projects" / "-home-dev-shop"
    (forgotten,) = logs.glob("d70a39d1-*.jsonl")
    with Library(tmp_path / "library") as library:
        assert library.index(forgotten, embed=False).messages == 0
