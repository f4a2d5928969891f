"""Few file descriptors, and no room to write."""

import os

import pytest
from faults.children import in_child
from support.claude_logs import ClaudeLog
from support.stored import contents, found

from tellback import Library
from tellback.core.errors import TellbackError
from tellback.store.pool import MOST_IDLE

resource = pytest.importorskip("resource")


def test_more_agents_than_could_all_be_open(logs):
    count = 60  # three descriptors each
    for number in range(count):
        ClaudeLog(logs / f"{number}.jsonl", cwd=f"/work/p{number}").reply(f"otters {number}")

    def use():
        inherited = len(os.listdir("/dev/fd"))
        resource.setrlimit(resource.RLIMIT_NOFILE, (inherited + 3 * MOST_IDLE + 30,) * 2)
        os.fsync = lambda descriptor: None
        with Library() as library:
            report = library.index([logs], embed=False)
            assert (len(report.agents), report.problems) == (count, [])
            assert len(found(library, "otters", limit=count)) == count
            assert library.stats().totals.responses == count

    assert in_child(use)


@pytest.mark.parametrize("room", [0, 1_000, 60_000])
def test_files_that_cannot_grow_lose_nothing(library, logs, log, room):
    log.prompt("otters")
    library.index([logs], embed=False)
    library.close()
    later = " ".join(f"w{number * 7919 % 100_003}" for number in range(15_000))
    log.prompt(later)

    def index():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        try:
            told = library.index(embed=False).problems[0].reason
        except (TellbackError, OSError) as error:
            told = str(error)
        assert "disk" in told or "too large" in told
        assert found(library, "otters") == ["otters"]

    assert in_child(index)
    assert contents(library) == ["otters"]
    assert not library.index(embed=False).problems
    assert contents(library) == ["otters", later]
