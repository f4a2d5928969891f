"""Indexes several agents at once, in this process and in child processes.

The children are started as programs rather than through `multiprocessing`, which would import the
caller's own script again, and must not fork a process that has SQLite connections.
"""

import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO, Any

from tellback.agents.agent import LocalAgent
from tellback.core.errors import TellbackError
from tellback.core.machine import usable_cores
from tellback.core.run import Run
from tellback.ingest.follow import index_agent
from tellback.ingest.plan import Task

# Starting a child takes about as long as indexing 5 MB, and each process holds up to 90 MB.
_BYTES_WORTH_A_PROCESS = 12 << 20
_MOST_PROCESSES = 3

Jobs = dict[LocalAgent, list[Task]]
_Job = tuple[LocalAgent, list[Task]]
_Tell = Callable[[object], None]
"""Takes a number of bytes read, a job's report with whether it is complete, or an error."""


def processes_wanted(jobs: Jobs, size: int) -> int:
    if not sys.executable:
        return 1
    return min(usable_cores(), _MOST_PROCESSES, len(jobs), size // _BYTES_WORTH_A_PROCESS)


def index_in_parallel(jobs: Jobs, run: Run, processes: int) -> None:
    # The largest first, so that no process is left with one while the others idle.
    waiting = deque(sorted(jobs.items(), key=lambda job: -sum(task.file.size for task in job[1])))
    news: queue.SimpleQueue[Any] = queue.SimpleQueue()
    unfinished = len(waiting)

    def hear(told: Any) -> None:
        nonlocal unfinished
        if isinstance(told, int):
            run.advance(told)
        elif isinstance(told, Exception):
            raise told
        else:
            report, is_complete = told
            run.add(report)
            run.is_complete &= is_complete
            unfinished -= 1

    def hear_all(own: object) -> None:
        hear(own)
        while not news.empty():
            hear(news.get())

    largest = waiting.popleft()  # for this process, which has no start to wait for
    children = []
    try:
        for _ in range(processes - 1):
            children.append(_start_child(waiting, news.put))
        for job in chain([largest], _taking(waiting)):
            _index(job, hear_all)
        while unfinished:
            hear(news.get())
    except BaseException:
        for child in children:
            child.kill()  # which indexing survives anywhere
        raise
    finally:
        for child in children:
            child.wait()


def _taking(waiting: deque[_Job]) -> Iterator[_Job]:
    """Yield jobs until none is left. Other threads take from them too."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def _index(job: _Job, tell: _Tell) -> None:
    run = _ToldRun(tell)
    index_agent(*job, run)
    tell((run.report, run.is_complete))


def _start_child(waiting: deque[_Job], tell: _Tell) -> Any:
    """Start a child, and a thread that hands it jobs and passes on what it tells."""
    command = [sys.executable, "-P", "-m", __name__]
    # The caller may have found Tellback or a reader on a path of its own.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    child: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)

    def attend() -> None:
        try:
            with child.stdout, child.stdin:
                for job in _taking(waiting):
                    _send(child.stdin, job)
                    while isinstance(told := pickle.load(child.stdout), int):
                        tell(told)
                    tell(told)
        except (EOFError, OSError, pickle.UnpicklingError):
            tell(TellbackError("An indexing process ended early; run `tellback index` again."))

    threading.Thread(target=attend, daemon=True).start()
    return child


def _send(pipe: IO[bytes], value: object) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _serve() -> None:
    """Take jobs in the child until its input ends. Send the bytes read, and then each job's report."""
    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tell, sys.stdout = partial(_send, sys.stdout.buffer), sys.stderr
    with suppress(EOFError, BrokenPipeError):
        while True:
            agent, tasks = pickle.load(sys.stdin.buffer)
            try:
                _index((agent, tasks), tell)
            except (TellbackError, OSError) as error:
                tell(error if isinstance(error, OSError) else TellbackError(str(error)))
            finally:
                agent.home.close()


class _ToldRun(Run):
    def __init__(self, tell: _Tell) -> None:
        super().__init__()
        self._tell = tell

    def advance(self, size: int) -> None:
        self._tell(size)


if __name__ == "__main__":
    _serve()
