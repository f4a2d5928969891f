"""Chat, tracked messages and notes live in the archive, like any log."""

import json
import shutil
import subprocess
import sys

import pytest
from support.claude_logs import ClaudeLog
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


def test_a_chat_that_went_on_in_both_places_keeps_its_order_and_is_stored_once(library, store, tmp_path):
    session = store.add_message("user", "one").session_id
    with Library(tmp_path / "laptop") as laptop:
        laptop.import_agent(library.export("studio", tmp_path / "1.tar.gz").file)
        with LocalConversationStore(hostname="studio", home=laptop.home) as there:
            there.add_message("user", "two", session_id=session)
            store.add_message("user", "three")
            file = library.export("studio", tmp_path / "2.tar.gz").file
            assert [laptop.import_agent(file).messages for _ in range(2)] == [1, 0]
            laptop.index(rebuild=True, embed=False)
            assert said(there, session_id=session) == ["one", "two", "three"]
        assert b"".join(map(unzstd, journals(laptop))).count(b'"one"') == 1


@pytest.fixture
def file(library, tmp_path):
    """A chat database outside the library."""
    with LocalConversationStore(tmp_path / "talk.db", hostname="studio", home=library.home) as store:
        store.add_message("user", "call Zorblax")
    return store.path


def history_in(file, home):
    with LocalConversationStore(file, hostname="studio", home=home) as store:
        return said(store)


def test_forget_reaches_the_journal_of_a_chat_database_that_was_deleted(library, file):
    file.unlink()
    assert library.forget(text="zorblax").done
    assert b"zorblax" not in all_bytes(library.home)
    assert history_in(file, library.home) == ["call [forgotten]"]


def test_another_database_in_its_place_gets_nothing_of_it(library, file, tmp_path):
    with LocalConversationStore(tmp_path / "other.db", hostname="studio", home=tmp_path / "other") as other:
        other.add_message("user", "buy milk")
    other.path.replace(file)
    library.index(embed=False)
    assert history_in(file, library.home) == ["buy milk"]
    library.index(embed=False)
    assert sorted(contents(library)) == ["buy milk", "call Zorblax"]


def test_two_libraries_that_share_a_database_keep_its_order_and_forget_together(library, file, tmp_path):
    for home in ["second", library.home.name] * 2:
        with LocalConversationStore(file, hostname="studio", home=library.home.with_name(home)) as store:
            store.add_message("user", f"yes from {home}")
    before = history_in(file, library.home)
    library.forget(text="zorblax")
    second = library.home.with_name("second")
    assert history_in(file, second) == ["call [forgotten]", *before[1:]]
    assert b"zorblax" not in all_bytes(second)


def test_tombstones_travel_with_the_folder_and_outlast_its_database(library, log, logs, tmp_path):
    log.prompt("call Zorblax")
    ClaudeLog(log.path.with_name("other.jsonl")).prompt("buy milk")
    library.index(logs, embed=False)
    library.forget(session=log.session_id)
    library.close()
    folder = shutil.copytree(library.agents()[0].path, tmp_path / "laptop" / "agents" / "shop")
    for path in folder.glob("agent.db*"):
        path.unlink()
    with Library(tmp_path / "laptop") as laptop:
        laptop.index(logs, agent="shop", embed=False)
        assert contents(laptop) == ["buy milk"]


def test_a_blank_state_file_is_not_taken_for_nothing_forgotten(library, store):
    store.add_message("user", "call Zorblax")
    library.forget(text="zorblax")
    library.close()
    (library.home / "state.db").write_bytes(b"")
    assert "lists what was forgotten" in library.doctor().findings[0].problem
    assert found(library, "call")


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
