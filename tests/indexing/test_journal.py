"""Chat, tracked messages and notes live in the archive, like any log."""

import json
import shutil
import subprocess
import sys

import pytest
from support.keeping import all_bytes, unzstd
from support.secrets import fake_key
from support.stored import contents, found, journals, query

from tellback import InvalidInput, Library, LocalConversationStore
from tellback.store.database import Database


@pytest.fixture
def store(library):
    with LocalConversationStore(hostname="studio", home=library.home) as opened:
        yield opened


def said(store, **options):
    return [message.content for message in store.history(**options)]


def lose_database(library, store):
    library.close()
    store.close()
    store.path.unlink()
    return LocalConversationStore(hostname="studio", home=library.home)


def test_a_turn_is_in_the_journal_when_its_call_returns_and_masked(library, store):
    message = store.add_message("user", f"use {fake_key()} \x1b[31mnow")
    (journal,) = journals(library)
    assert json.loads(unzstd(journal).splitlines()[-1])["text"] == message.content
    assert fake_key().encode() not in unzstd(journal)
    assert store.history() == [message]
    assert (library.search("use", type="keyword")[0].jsonl_file, library.doctor().ok) == (None, True)


def test_everything_recorded_outlives_the_database(library, store):
    store.add_message("user", "old otters")
    store.new_session()
    store.add_message("assistant", "new otters", model="tiny", tokens_output=7)
    library.track_message("studio", "user", "tracked otters")
    library.add_memory("Otters", "noted otters", group_id="studio")
    before = store.history(), library.sessions(), library.episodes(), library.stats().totals
    with lose_database(library, store) as again:
        assert (again.history(), library.sessions(), library.episodes(), library.stats().totals) == before


def test_an_older_database_that_is_put_back_catches_up(library, store):
    store.add_message("user", "first")
    store.close()
    older = store.path.read_bytes()
    store.add_message("user", "second")
    store.close()
    store.path.write_bytes(older)
    library.refresh()
    assert contents(library) == ["first", "second"]


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-9])]
)
def test_a_lost_journal_is_written_again_in_order(library, store, damage):
    for text in ("first", "second"):
        store.add_message("user", text)
    damage(*journals(library))
    store.add_message("user", "third")
    library.index(rebuild=True, embed=False)
    with lose_database(library, store) as again:
        assert said(again) == ["first", "second", "third"]


def test_a_turn_that_failed_does_not_turn_up_later(library, store, monkeypatch):
    store.add_message("user", "first")
    commit, failures = Database.commit, [OSError("no room")]

    def fail_once(database):
        if failures:
            raise failures.pop()
        commit(database)

    monkeypatch.setattr(Database, "commit", fail_once)
    with pytest.raises(OSError, match="no room"):
        store.add_message("user", "second")
    store.add_message("user", "second")
    library.index(rebuild=True, embed=False)
    assert said(store) == ["first", "second"]


def test_a_message_too_long_for_a_line_is_refused(store, monkeypatch):
    monkeypatch.setattr("tellback.ingest.recording.LONGEST_LINE", 1000)
    with pytest.raises(InvalidInput, match="at most"):
        store.add_message("user", "otters " * 200)
    assert said(store) == []


def test_two_processes_append_at_once(library, store):
    script = """
import sys, tellback
with tellback.LocalConversationStore(hostname="studio") as store:
    for number in range(40):
        store.add_message("user", f"{sys.argv[1]} {number}")
"""
    children = [subprocess.Popen([sys.executable, "-c", script, name]) for name in ("left", "right")]
    assert [child.wait() for child in children] == [0, 0]
    before = said(store)
    assert len(set(before)) == 80
    with lose_database(library, store) as again:
        assert said(again) == before


def test_forgetting_the_active_chat_does_not_revive_the_one_before(library, store):
    store.add_message("user", "first")
    store.new_session()
    library.forget(session=store.add_message("user", "second").session_id)
    assert (said(store), contents(library)) == ([], ["first"])


@pytest.mark.parametrize("word", ["prompt", "user", "message", "tellback", "2026"])
def test_forgetting_a_word_that_the_journal_uses_itself_keeps_it_readable(library, store, word):
    store.add_message("user", f"the {word} stays out", model="tiny", tokens_output=1)
    before = library.sessions().items[0].created_at
    library.forget(text=word)
    assert said(store) == ["the [forgotten] stays out"]
    assert (library.sessions().items[0].created_at, library.stats().totals.tokens_output) == (before, 1)


def test_a_chat_that_goes_back_and_forth_stays_in_order(library, store, tmp_path):
    session = store.add_message("user", "one").session_id
    with Library(tmp_path / "laptop") as laptop:
        laptop.import_agent(library.export("studio", tmp_path / "1.tar.gz").file)
        with LocalConversationStore(hostname="studio", home=laptop.home) as there:
            assert said(there) == []  # an import makes no chat the active one
            there.add_message("user", "two", session_id=session)
        library.import_agent(laptop.export("studio", tmp_path / "2.tar.gz").file)
    store.add_message("user", "three")
    with lose_database(library, store) as again:
        assert said(again) == ["one", "two", "three"]


def test_later_exports_of_a_chat_replace_the_earlier_ones(library, store, tmp_path):
    with Library(tmp_path / "laptop") as laptop:
        for number in range(3):
            store.add_message("user", f"turn {number}")
            assert (
                laptop.import_agent(library.export("studio", tmp_path / f"{number}.tar.gz").file).messages
                == 1
            )
        assert len(journals(laptop)) == 1


@pytest.mark.parametrize("restored", ["", "conversations"])
def test_a_backup_that_is_put_back_is_purged_again(library, store, tmp_path, restored):
    store.add_message("user", "call Zorblax")
    store.close()
    folder = store.path.parent / restored
    backup = shutil.copytree(folder, tmp_path / "backup")
    library.forget(text="zorblax")
    library.close()
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)
    library.index(embed=False)
    assert b"zorblax" not in all_bytes(library.home)
    assert found(library, "call") == ["call [forgotten]"]


def test_tombstones_are_looked_up_and_never_listed(library, store, monkeypatch):
    """The work for one more message is counted in SQLite's steps, which do not depend on the machine."""

    def steps_after_forgetting(count):
        for number in range(count):
            store.add_message("user", f"{'x' * (number % 7)} Zorblax {'y' * (7 - number % 7)}")
        library.forget(text="zorblax")
        steps, rows = [], Database.rows

        def counted(database, sql, values=()):
            if "tombstones" in sql:
                database.connection.set_progress_handler(lambda: bool(steps.append(1)), 1)
            try:
                return rows(database, sql, values)
            finally:
                database.connection.set_progress_handler(None)

        with monkeypatch.context() as patch:
            patch.setattr(Database, "rows", counted)
            store.add_message("user", "a line of the same length"[:16])
        return len(steps)

    few = steps_after_forgetting(5)
    assert 0 < steps_after_forgetting(200) <= few * 1.2
    assert query(library, "SELECT count(*) FROM messages WHERE content LIKE '%forgotten%'") == [(205,)]
