"""A large first index is shared between this process and its children."""

import shutil
import sys

import pytest
from support.claude_logs import ClaudeLog

from tellback import TellbackError
from tellback.ingest import parallel


@pytest.fixture
def children(logs, monkeypatch):
    """Write three projects that are worth two processes. Return the children, as they are started."""
    for number in range(3):
        log = ClaudeLog(logs / f"project{number}" / "session.jsonl", cwd=f"/work/project{number}")
        log.prompt(f"otters {number}")
        with log.path.open("ab") as file:
            file.write(b"broken\n")
    monkeypatch.setattr(parallel, "_BYTES_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    started, start = [], parallel._start_child
    monkeypatch.setattr(parallel, "_start_child", lambda *args: started.append(start(*args)) or started[-1])
    return started


def test_the_reports_of_all_processes_add_up(library, logs, children):
    steps = []
    report = library.index(logs, embed=False, progress=steps.append)
    assert (report.files, report.messages, report.problem_count) == (3, 3, 3)
    assert sorted(report.agents) == ["project0", "project1", "project2"]
    read = [step for step in steps if step.stage == "reading"][-1]
    assert read.done == read.total == sum(path.stat().st_size for path in logs.rglob("*.jsonl"))
    assert [child.returncode for child in children] == [0]


def test_the_next_run_finishes_the_work_of_a_child_that_died(library, logs, children, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", shutil.which("false"))
        with pytest.raises(TellbackError, match="ended early"):
            library.index(logs, embed=False)
    library.index(logs, embed=False)
    assert len(library.search("otters", type="keyword")) == 3
