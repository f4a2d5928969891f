"""SIGKILL at every commit point. Unlike an exception, it lets no clean-up run."""

import itertools
import os
import signal

import pytest
from faults.children import in_child, survives
from faults.scenarios import Scenario
from support.keeping import all_bytes, unzstd
from support.stored import found, kept_copies

from tellback.agents.staging import staging, transfer_folder
from tellback.ingest import swap


@pytest.fixture
def kept(library, log, tmp_path):
    Scenario(library.home, log, tmp_path)
    return library


def test_doing_it_again_gives_what_an_undisturbed_run_gives(scenario):
    expected = scenario.finish()
    for point in itertools.count():
        scenario.start_again()
        if survives(scenario.run, point):
            break
        for partial in scenario.home.rglob(".*.tmp"):
            os.utime(partial, (0, 0))  # as if the next run came much later
        assert scenario.finish() == expected, f"killed at point {point}"
    assert point > 3


@pytest.mark.parametrize("is_old_copy_gone", [False, True])
def test_a_swap_cut_short_loses_no_copy_even_with_the_database(kept, monkeypatch, is_old_copy_gone):
    def die(folder, database):
        if (folder / ".swap/plan.json").exists():
            if is_old_copy_gone:
                next(path for path in before if b"Zorblax" in unzstd(path)).unlink()
            os.kill(os.getpid(), signal.SIGKILL)

    def forget():
        monkeypatch.setattr(swap, "settle", die)
        kept.forget(text="zorblax")

    before = kept_copies(kept)
    kept.close()
    assert not in_child(forget)
    for path in kept.home.glob("agents/shop/agent.db*"):
        path.unlink()
    assert kept.doctor(fix=True).ok
    assert found(kept, "client") == ["the client is [forgotten]"]
    assert len(kept_copies(kept)) == len(before)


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
