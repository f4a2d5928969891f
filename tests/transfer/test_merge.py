"""Joining two agents."""

import itertools
import shutil
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog
from support.cli import ask, run
from support.keeping import all_bytes, identities, killed_at, long_output
from support.stored import contents, found, query

from tellback import Library
from tellback.core.errors import InvalidInput, NotFound
from tellback.features.transfer import merge


@pytest.fixture
def old(library, logs, log):
    """The log of the agent `store`, beside one of `shop`."""
    log.prompt("Which queue do we use?")
    log.reply("The quince queue.")
    other = ClaudeLog(logs / "-work-store" / "old.jsonl", cwd="/work/store")
    other.prompt("Where do the lemons go?")
    other.reply("Lemons go in the cellar.")
    long_output(other, "a long report on marmalade")
    library.index(logs, embed=False)
    return other


def test_all_history_moves_and_the_old_id_still_works(library, old):
    library.add_memory("Pears", "They ripen late.", project="/work/store")
    before, usage = identities(library), library.stats().totals
    report = library.merge("store", "shop")

    assert (report.agent, report.merged, report.messages) == ("shop", "store", 5)
    assert [agent.id for agent in library.agents()] == ["shop"]
    assert (identities(library), library.stats().totals) == (before, usage)
    assert all(found(library, word, agent="store") for word in ("cellar", "marmalade", "pears", "quince"))
    library.index(rebuild=True, embed=False)
    assert identities(library) == before
    assert library.doctor().ok


def test_a_merge_that_another_overtakes_says_so(library, old, monkeypatch):
    def overtake(agent):
        if agent.id == "shop":
            monkeypatch.setattr(merge, "purge_if_due", lambda _: None)
            library.merge("shop", "store")

    monkeypatch.setattr(merge, "purge_if_due", overtake)
    with pytest.raises(NotFound, match="shop is gone already"):
        library.merge("store", "shop")
    assert [(agent.id, agent.sessions) for agent in library.agents()] == [("store", 2)]


def test_the_old_project_goes_on_in_the_new_agent(library, logs, old):
    library.merge("store", "shop")
    old.prompt("And the limes?")
    ClaudeLog(logs / "-work-store" / "new.jsonl", cwd="/work/store").prompt("And the figs?")
    assert library.index(embed=False).messages == 2
    assert [(agent.id, agent.sessions) for agent in library.agents()] == [("shop", 3)]
    original = old.path.read_bytes()
    assert original.lower() in all_bytes(library.agents()[0].path)


def test_what_both_had_counts_once(library, old, tmp_path):
    before = contents(library)
    library.export("shop", tmp_path / "shop.tar.gz")
    library.import_agent(tmp_path / "shop.tar.gz", name="twin")
    assert library.merge("twin", "shop").messages == 0
    assert contents(library) == before


def test_vectors_are_kept(library, old):
    library.index()
    library.merge("store", "shop")
    results = library.search("citrus storage", type="semantic")
    assert results.semantic_coverage == 1
    assert "emons" in results[0].content


def test_what_was_forgotten_stays_so(library, old):
    library.forget(text="cellar")
    library.merge("store", "shop")
    library.index(rebuild=True, embed=False)
    assert b"cellar" not in all_bytes(library.agents()[0].path)
    assert found(library, "lemons go forgotten")


def test_the_users_own_files_are_kept(library, old):
    shop, store = (Path(agent.path) for agent in library.agents())
    for folder in (shop, store):
        (folder / "notes.txt").write_text(folder.name)
    library.merge("store", "shop")
    assert sorted(path.read_text() for path in shop.glob("*notes.txt")) == ["shop", "store"]


def test_a_log_that_was_put_among_the_copies_is_kept(library, old):
    store = Path(library.agents()[1].path) / "conversations"
    ClaudeLog(store / "read.jsonl", cwd="/work/store").prompt("Dry the figs.")
    library.index(embed=False)
    ClaudeLog(store / "unread.jsonl", cwd="/work/store").prompt("Plant the medlar.")
    library.merge("store", "shop")
    assert library.index(embed=False).messages == 1
    assert found(library, "medlar")
    library.forget(text="figs")
    assert b"figs" not in all_bytes(library.agents()[0].path)


def test_a_killed_merge_is_finished_by_the_next(library, old, home, tmp_path, monkeypatch):
    before = identities(library)
    library.close()
    saved = shutil.copytree(home / "tellback", tmp_path / "saved")
    for step in itertools.count():
        shutil.rmtree(home / "tellback")
        shutil.copytree(saved, home / "tellback")
        with Library() as killed, killed_at(monkeypatch, step) as fired:
            killed.merge("store", "shop")
        with Library() as again:
            again.index(embed=False)
            if len(again.agents()) == 2:
                again.merge("store", "shop")
            assert identities(again) == before, step
        if not fired:
            break
    assert step > 5


def test_refusals_change_nothing(library, old):
    with pytest.raises(InvalidInput, match="one project already"):
        library.merge("shop", "SHOP")
    with pytest.raises(NotFound):
        library.merge("store", "shoop")
    assert len(query(library, "SELECT * FROM conversation_sessions")) == len(library.agents()) == 2


def test_the_command(old):
    assert ask("merge", "store", "shop")["sessions"] == 1
    assert "one project already" in run("merge", "store", "shop", code=2).stderr


def test_forgetting_by_the_old_id_does_not_take_the_other_project_along(library, old):
    library.merge("store", "shop")
    with pytest.raises(InvalidInput, match="merged into shop"):
        library.forget(agent="store")
    assert found(library, "quince")
