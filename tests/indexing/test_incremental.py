import os
import shutil
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.claude_logs import ClaudeLog
from support.stored import contents, everything, found, kept_copies, query

from tellback import Library, NotFound
from tellback.ingest import batch, log_indexer
from tellback.readers.streams import open_log
from tellback.store.database import Database


def index(library, *paths, **options):
    return library.index(paths, embed=False, **options)


def test_a_second_run_adds_nothing_and_one_line_adds_one_message(library, logs, log):
    log.prompt("first question")
    log.reply("first answer")
    assert index(library, logs).messages == 2
    again = index(library, logs)
    assert (again.files, again.messages) == (0, 0)
    log.prompt("second question")
    report = index(library)
    assert (report.files, report.messages) == (1, 1)
    assert library.search("second", type="keyword")[0].jsonl_line == 3


def test_a_half_written_line_waits_until_it_is_whole(library, logs, log):
    log.prompt("before")
    log.prompt("written slowly")
    whole = log.path.read_bytes()
    log.path.write_bytes(whole[:-30])
    assert index(library, logs).problems == []
    assert contents(library) == ["before"]
    log.path.write_bytes(whole[:-1])
    index(library)
    assert contents(library) == ["before", "written slowly"]
    log.path.write_bytes(whole)
    log.prompt("after")
    index(library)
    assert query(library, "SELECT line FROM messages") == [(1,), (2,), (3,)]


@settings(max_examples=15)
@given(st.lists(st.floats(0, 1), max_size=5))
def test_a_log_appended_in_any_pieces_gives_the_same_index(cuts):
    with tempfile.TemporaryDirectory() as scratch:
        log = ClaudeLog(Path(scratch, "logs", "a.jsonl"))
        log.record({"type": "ai-title", "aiTitle": "Früher Titel"})
        log.prompt("naïve 数据库 question")
        log.reply([{"type": "thinking", "thinking": ""}], message_id="m", usage={"output_tokens": 1})
        log.reply("an answer", message_id="m", usage={"output_tokens": 9})
        log.tool("Bash", {"command": "tellback search x"}, "an earlier result")
        log.record({"type": "custom-title", "customTitle": "Later name"})
        data = log.path.read_bytes()
        with Library(Path(scratch, "whole")) as whole, Library(Path(scratch, "pieces")) as pieces:
            index(whole, log.path)
            for cut in [*sorted(cuts), 1]:
                log.path.write_bytes(data[: round(cut * len(data))])
                assert index(pieces, log.path).problems == []
            assert everything(pieces) == everything(whole)


def test_the_work_for_one_more_line_does_not_grow_with_the_log(library, logs, log, monkeypatch):
    for number in range(40):
        log.tool("Read", {"file_path": "a"}, f"{number} " + "filler text " * 8000)
    index(library, logs)
    checked = []
    original = log_indexer._checksum

    def counting(stream, length, checksum):
        checked.append(length)
        return original(stream, length, checksum)

    monkeypatch.setattr("tellback.ingest.log_indexer._checksum", counting)
    log.prompt("one more")
    assert index(library).messages == 1
    assert 0 < sum(checked) < log.path.stat().st_size / 100


@pytest.mark.parametrize("change", ["rename", "move"])
def test_a_log_that_moves_goes_on_where_it_was(library, logs, log, change):
    log.prompt("before the move")
    index(library, logs)
    target = log.path.with_name("other.jsonl") if change == "rename" else logs / "elsewhere" / "first.jsonl"
    target.parent.mkdir(exist_ok=True)
    log.path = log.path.rename(target)
    log.cwd = "/work/another-project"
    log.prompt("after the move")
    assert index(library).messages == 1
    assert [agent.id for agent in library.agents()] == ["shop"]
    assert {hit.jsonl_file for hit in library.search("move", type="keyword")} == {str(target)}
    assert len(kept_copies(library)) == 1


def test_a_truncated_or_rewritten_log_loses_nothing(library, logs, log):
    log.prompt("one")
    first_line = log.path.read_bytes()
    log.prompt("two")
    original = log.path.read_bytes()
    index(library, logs)
    log.path.write_bytes(first_line)
    assert index(library).messages == 0
    log.prompt("six")
    log.prompt("ten")
    index(library)
    assert contents(library) == ["one", "two", "six", "ten"]
    assert original in [open_log(copy).read() for copy in kept_copies(library)]


def test_a_rewrite_of_the_same_size_is_noticed(library, logs, log):
    log.prompt("one", uuid="a")
    index(library, logs)
    log.path.write_bytes(log.path.read_bytes().replace(b"one", b"two").replace(b'"a"', b'"b"'))
    os.utime(log.path, (1, 1))
    index(library)
    assert contents(library) == ["one", "two"]


def test_two_folders_may_hold_the_same_file_name(library, logs):
    ClaudeLog(logs / "a" / "same.jsonl").prompt("from a")
    ClaudeLog(logs / "b" / "same.jsonl").prompt("from b")
    index(library, logs)
    assert sorted(contents(library)) == ["from a", "from b"]


def test_a_copied_session_gives_one_hit_for_the_shared_part(library, logs, log):
    log.prompt("shared history")
    copy = ClaudeLog(log.path.with_name("second.jsonl"))
    copy.path.write_text(log.path.read_text().replace(log.session_id, copy.session_id))
    copy.prompt("new history")
    index(library, logs)
    assert sorted(found(library, "history")) == ["new history", "shared history"]
    assert library.show(copy.session_id).session.continues == log.session_id


def test_a_fork_of_a_fork_is_counted_once(library, logs, log):
    uuid = log.prompt("forked twice")
    for name in ("second", "third"):
        fork = ClaudeLog(log.path.with_name(f"{name}.jsonl"))
        uuid = fork.prompt("forked twice", forkedFrom={"sessionId": "x", "messageUuid": uuid})
    index(library, logs)
    assert contents(library) == ["forked twice"]


def test_a_message_that_two_agents_hold_is_one_hit(library, logs, log, tmp_path):
    log.prompt("held twice")
    shutil.copytree(logs, tmp_path / "copy")
    index(library, logs, agent="one")
    index(library, tmp_path / "copy", agent="two")
    assert found(library, "twice") == found(library, "twice", agent="two") == ["held twice"]


class Killed(BaseException):
    pass


def test_a_kill_before_any_commit_changes_nothing_in_the_end(tmp_path, logs, monkeypatch):
    for name in "abc":
        log = ClaudeLog(logs / f"{name}.jsonl", cwd=f"/work/{name == 'c'}")
        for number in range(3):
            log.prompt(f"{name} {number} " + "word " * 150_000)
    monkeypatch.setattr(batch, "BATCH_BYTES", 1)
    with Library(tmp_path / "clean") as clean:
        index(clean, logs)
        expected = everything(clean)
    commit = Database.commit
    for point in range(100):
        left = iter(range(point))

        def dying(database, left=left):
            if next(left, None) is None:
                raise Killed
            commit(database)

        with Library(tmp_path / f"killed-{point}") as library:
            try:
                with monkeypatch.context() as patch:
                    patch.setattr(Database, "commit", dying)
                    index(library, logs)
                break
            except Killed:
                index(library, logs)
            assert everything(library) == expected
            assert len(kept_copies(library)) == 3
    assert point > 5


def test_a_frame_that_a_kill_cut_short_is_written_again(library, logs, log):
    log.prompt("one")
    index(library, logs)
    (copy,) = kept_copies(library)
    with copy.open("ab") as file:
        file.write(b"\x28\xb5\x2f\xfd\x04")
    log.prompt("two")
    assert index(library).problems == []
    assert open_log(copy).read() == log.path.read_bytes()


def test_two_indexers_at_once_store_everything_once(logs, monkeypatch):
    for name in range(6):
        log = ClaudeLog(logs / f"{name}.jsonl", cwd=f"/work/p{name % 2}")
        for number in range(4):
            log.prompt(f"{name} {number} " + "word " * 120_000)
    monkeypatch.setattr(batch, "BATCH_BYTES", 1)
    reports = []

    def work():
        with Library() as library:
            reports.append(index(library, logs))

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [report.problems for report in reports] == [[], []]
    with Library() as library:
        assert sum(report.messages for report in reports) == len(contents(library)) == 24
        kept = sorted(open_log(copy).read() for copy in kept_copies(library))
    assert kept == sorted(path.read_bytes() for path in logs.iterdir())


def test_a_catch_up_passes_over_a_locked_agent_and_says_stale(library, logs, log):
    log.prompt("old news")
    index(library, logs)
    log.prompt("fresh news")
    with Database(Path(library.agents()[0].db_path)) as other, other.writing():
        assert not library.refresh()
        results = library.search("news", type="keyword")
        assert (results.stale, results.count) == (True, 1)
    assert library.refresh()
    results = library.search("news", type="keyword")
    assert (results.stale, results.count) == (False, 2)


def test_a_library_adopts_no_folder_by_itself(library, home):
    ClaudeLog(home / ".claude" / "projects" / "-work-shop" / "a.jsonl").prompt("private")
    library.refresh()
    assert library.is_empty()
    assert index(library).messages == 1


def test_a_missing_path_is_named_and_not_remembered(library, tmp_path):
    with pytest.raises(NotFound, match="nowhere"):
        index(library, tmp_path / "nowhere")
    assert library.is_empty()
