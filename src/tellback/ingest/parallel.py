"""Indexes several agents at once, each in a child process.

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
from contextlib import suppress
from typing import IO, Any

from tellback.agents.agent import LocalAgent
from tellback.core.errors import TellbackError
from tellback.core.machine import usable_cores
from tellback.core.run import Run
from tellback.ingest.follow import index_agent
from tellback.ingest.plan import Task

# Starting a child takes about as long as indexing 5 MB, and each holds about 70 MB.
_BYTES_WORTH_A_CHILD = 12 << 20
_MOST_CHILDREN = 4

Jobs = dict[LocalAgent, list[Task]]


def children_wanted(jobs: Jobs, size: int) -> int:
    if not sys.executable:
        return 0
    return min(usable_cores(), _MOST_CHILDREN, len(jobs), size // _BYTES_WORTH_A_CHILD)


def index_in_parallel(jobs: Jobs, run: Run, count: int) -> None:
    # Taken from the end: the largest first, so that no child is left with one while the others idle.
    waiting = sorted(jobs.items(), key=lambda job: sum(task.file.size for task in job[1]))
    news: queue.SimpleQueue[tuple[IO[bytes], Any]] = queue.SimpleQueue()
    children = []
    try:
        for _ in range(count):
            children.append(_start_child(news))
        for child in children:
            _give(child.stdin, waiting.pop())
        while count:
            pipe, told = news.get()
            if isinstance(told, int):
                run.advance(told)
                continue
            if isinstance(told, Exception):
                raise told
            report, is_complete = told
            run.add(report)
            run.is_complete &= is_complete
            if waiting:
                _give(pipe, waiting.pop())
            else:
                count -= 1
    except BaseException:
        for child in children:
            child.kill()  # which indexing survives anywhere
        raise
    finally:
        for child in children:
            with suppress(OSError):
                child.stdin.close()
            child.wait()


def _start_child(news: "queue.SimpleQueue[tuple[IO[bytes], Any]]") -> Any:
    command = [sys.executable, "-P", "-m", __name__]
    # The caller may have found Tellback or a reader on a path of its own.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    child: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)

    def listen() -> None:
        with child.stdout, suppress(EOFError, pickle.UnpicklingError):
            while True:
                news.put((child.stdin, pickle.load(child.stdout)))
        news.put((child.stdin, TellbackError("An indexing process ended early; run `tellback index` again.")))

    threading.Thread(target=listen, daemon=True).start()
    return child


def _give(pipe: IO[bytes], job: object) -> None:
    with suppress(BrokenPipeError):  # the child was killed, which its listener tells
        _send(pipe, job)


def _send(pipe: IO[bytes], value: object) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _serve() -> None:
    """Take jobs in the child until its input ends. Send the bytes read, and then each job's report."""
    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError):
        while True:
            agent, tasks = pickle.load(sys.stdin.buffer)
            run = _ToldRun(pipe)
            try:
                index_agent(agent, tasks, run)
            except (TellbackError, OSError) as error:
                _send(pipe, error if isinstance(error, OSError) else TellbackError(str(error)))
            else:
                _send(pipe, (run.report, run.is_complete))
            finally:
                agent.home.close()


class _ToldRun(Run):
    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__()
        self._pipe = pipe

    def advance(self, size: int) -> None:
        _send(self._pipe, size)


if __name__ == "__main__":
    _serve()
