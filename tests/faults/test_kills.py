"""SIGKILL at every commit point. Unlike an exception, it lets no clean-up run."""

import itertools
import os
import shutil
import signal
from contextlib import suppress

import pytest
from faults.children import in_child, survives
from support.claude_logs import ClaudeLog
from support.keeping import all_bytes, identities, long_output, record_chat, unzstd
from support.stored import contents, found, kept_copies, query

from tellback import Library
from tellback.errors import NotFound
from tellback.transfer.staging import staging, transfer_folder


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("tellback.indexing.embed.embed_backlog", lambda *arguments: None)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # what is written outlives a kill anyway


@pytest.fixture
def kept(library, log, logs):
    log.prompt("the client is Zorblax")
    long_output(log, "otters " * 500)
    ClaudeLog(log.path.with_name("other.jsonl")).prompt("badgers dig setts")
    library.index([logs], embed=False)
    return library


def outcome(library):
    """What the database holds, what search finds, and every file. A kill may leave a copy twice."""
    names = (path.relative_to(library.home) for path in library.home.rglob("*"))
    return {
        "agents": [agent.id for agent in library.agents()],
        "identities": identities(library),
        "contents": sorted(contents(library)),
        "found": sorted(found(library, "badgers otters client voles")),
        "integrity": query(library, "PRAGMA integrity_check"),
        "copies": {line for copy in kept_copies(library) for line in unzstd(copy).splitlines() if line},
        "side files": set(map(unzstd, library.home.glob("agents/*/conversations/*.files/*.zst"))),
        "files": sorted(
            str(name)
            for name in names
            if not {"locks", "conversations"} & set(name.parts) and not name.name.endswith(("-wal", "-shm"))
        ),
    }


def kill_everywhere(library, action, check=lambda library: None):
    """After each kill, doing it again must give what one undisturbed run gives."""
    library.close()
    home = library.home
    home.mkdir(exist_ok=True)
    start = shutil.copytree(home, home.with_name("start"))

    def act():
        with Library(home) as opened:
            action(opened)

    def result():
        act()
        with Library(home) as opened:
            check(opened)
            return outcome(opened)

    expected = result()
    for point in itertools.count():
        shutil.rmtree(home)
        shutil.copytree(start, home)
        if survives(act, point):
            break
        for partial in home.rglob(".*.tmp"):
            os.utime(partial, (0, 0))  # as if the next run came much later
        assert result() == expected, f"killed at point {point}"
    assert point > 3


def test_a_first_index(library, log, logs):
    log.prompt("badgers dig setts")
    long_output(log, "otters " * 500)
    kill_everywhere(library, lambda library: library.index([logs], embed=False))


def test_an_index_of_grown_logs(kept, log):
    log.prompt("voles")
    ClaudeLog(log.path.with_name("new.jsonl")).prompt("more voles")
    kill_everywhere(kept, lambda library: library.index(embed=False))


def test_a_rebuild_with_the_logs_gone(kept, logs):
    record_chat(kept, "voles")
    shutil.rmtree(logs)
    kill_everywhere(kept, lambda library: library.index(rebuild=True, embed=False))


@pytest.mark.parametrize("is_merge", [False, True])
def test_an_import(kept, log, tmp_path, is_merge):
    with Library(tmp_path / "receiver") as receiver:
        if is_merge:
            receiver.import_agent(kept.export("shop", tmp_path / "old.tar.gz").file)
        log.prompt("voles")
        kept.index(embed=False)
        file = kept.export("shop", tmp_path / "new.tar.gz").file
        kept.close()

        def take(library):
            library.import_agent(file)
            library.index(embed=False)

        kill_everywhere(receiver, take)


@pytest.mark.parametrize("what", ["text", "session", "agent"])
def test_forgetting(kept, log, what):
    target = {"text": "zorblax", "session": log.session_id, "agent": "shop"}[what]

    def forget(library):
        with suppress(NotFound):  # the killed run got that far
            library.forget(**{what: target})
        library.index(embed=False)

    def is_gone(library):
        assert b"zorblax" not in all_bytes(library.home)

    kill_everywhere(kept, forget, is_gone)


@pytest.mark.parametrize("scratch", [staging, transfer_folder])
def test_scratch_folders_are_swept_once_their_process_is_dead(kept, scratch):
    def die():
        with scratch(kept.home) as folder:
            (folder / "left").write_text("Zorblax")
            os.kill(os.getpid(), signal.SIGKILL)

    with scratch(kept.home) as folder:
        kept.index(embed=False)
        assert folder.exists()
    kept.close()
    assert not in_child(die)
    kept.forget(text="zorblax")
    assert b"zorblax" not in all_bytes(kept.home)


def test_forgetting_reaches_side_files_whose_copy_never_came(kept):
    (side,) = kept.home.glob("agents/shop/conversations/*.files")
    stray = side.with_name("late-0123abcd.files")
    stray.mkdir()
    (stray / "output").write_text("Quuxly")
    kept.forget(text="quuxly")
    assert b"quuxly" not in all_bytes(kept.home)
    assert found(kept, "otters", kind="tool_result")
