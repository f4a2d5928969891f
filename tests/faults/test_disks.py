"""A disk that is really full, and a library that is really read-only."""

import os
import re

import pytest
from faults.children import leave_in_journal, survives
from faults.mounts import mount, mount_small_disk, only_room_for, with_own_mounts, without_privileges
from faults.scenarios import Export, Repair, Scenario

from tellback import Library, TellbackError

ROOMS = [kilobytes << 10 for kilobytes in (0, 36, 72, 200, 600, 3000)]


def complaint(scenario):
    try:
        return str(scenario.run() or "")
    except (TellbackError, OSError) as error:
        return str(error)


def assert_can_be_read(home, word="badgers"):
    with Library(home) as library:
        library.refresh()
        results = library.search(word, type="keyword")
        assert (len(results), results.notices) == (1, [])
        assert library.stats().totals.responses
        assert {agent.status for agent in library.agents()} <= {"ready", "read_only"}


def has_readable_history(scenario):
    return (scenario.home / "agents/shop").exists() and not (
        scenario.starts_empty or type(scenario) is Repair
    )


def test_a_full_disk_is_named_and_loses_nothing(scenario):
    expected = scenario.finish()

    def fill():
        mount_small_disk(scenario.home)
        complaints = []
        for room in ROOMS:
            scenario.start_again()
            with only_room_for(room, scenario.home):
                complaints.append(complaint(scenario))
                if has_readable_history(scenario):
                    assert_can_be_read(scenario.home)
            assert scenario.finish() == expected, f"with room for {room} bytes"
            if not complaints[-1]:
                break
            assert re.search("free some space|No space left", complaints[-1]), complaints[-1]
        assert len(complaints) > 1, "it did not complain"
        assert not complaints[-1]

    with_own_mounts(fill)


def test_an_export_to_another_disk_leaves_nothing_but_itself(library, log, tmp_path):
    scenario = Export(library.home, log, tmp_path)
    expected = scenario.finish()

    def export():
        mount_small_disk(scenario.outside)
        with only_room_for(4096, scenario.outside):
            assert "No space left" in complaint(scenario)
        assert not os.listdir(scenario.outside)
        point = 0
        while not os.listdir(scenario.outside):
            assert not survives(scenario.run, point)
            point += 1
        assert os.listdir(scenario.outside) != ["shop.tar.gz"]
        assert scenario.finish() == expected

    with_own_mounts(export)


@pytest.mark.parametrize("has_index", [True, False])
@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_what_is_only_in_the_journal_is_found(library, log, tmp_path, fault, has_index):
    scenario = Scenario(library.home, log, tmp_path)

    def search():
        mount_small_disk(scenario.home)
        scenario.start_again()
        leave_in_journal(scenario.home)
        if not has_index:
            (scenario.home / "agents/shop/agent.db-shm").unlink()
        if fault == "full":
            with only_room_for(0, scenario.home):
                assert_can_be_read(scenario.home, "herons")
        else:
            mount("-o", "remount,ro", scenario.home)
            assert_can_be_read(scenario.home, "herons")
            mount("-o", "remount,rw", scenario.home)
        assert "herons" in scenario.finish()["contents"]

    with_own_mounts(search)


def test_a_read_only_library_is_named_and_can_be_read(scenario):
    def use():
        mount("--bind", "-o", "ro", scenario.home, scenario.home)
        assert "read-only" in (told := complaint(scenario)).lower(), told
        if has_readable_history(scenario):
            assert_can_be_read(scenario.home)

    with_own_mounts(use)


def test_indexing_news_into_a_read_only_library_fails(library, log):
    log.prompt("otters")
    library.index(log.path, embed=False)
    library.close()

    def use():
        mount("--bind", "-o", "ro", library.home, library.home)
        assert library.index(embed=False).messages == 0
        log.prompt("badgers")
        with pytest.raises(TellbackError, match="read-only"):
            library.index(embed=False)
        assert not library.refresh()

    with_own_mounts(use)


def test_a_library_without_the_right_to_write_can_be_read(library, log, tmp_path):
    scenario = Scenario(library.home, log, tmp_path)
    leave_in_journal(scenario.home)
    modes = {path: path.stat().st_mode for path in (scenario.home, *scenario.home.rglob("*"))}

    def use():
        assert re.search("read-only|Permission denied", complaint(scenario))
        assert_can_be_read(scenario.home, "herons")

    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        without_privileges(use)
    finally:
        for path, mode in modes.items():
            path.chmod(mode)
    assert {"herons", "voles"} <= set(scenario.finish()["contents"])
