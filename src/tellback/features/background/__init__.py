"""What goes on while `serve`, `watch` or `mcp` runs: following sources and repositories, and embedding.

The work is done in a child process of low priority, so that it never holds the interpreter that answers
searches. Of all the processes that share a library, one at a time has such a child.
"""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

import msgspec

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.results import Progress

# Listing the agents at every look would be most of an idle watcher's work.
_RELIST_SECONDS = 15.0
# A new agent's folder appears a moment before its database does.
_SETTLING_SECONDS = 3.0


class Activity:
    """Notices which agents were written to, by any process, without opening them."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._stamps: dict[LocalAgent, object] = {}
        self._agents: list[LocalAgent] = []
        self._library_stamp: object = None
        self._listed_at = self._changed_at = 0.0

    def changed_agents(self) -> list[LocalAgent]:
        """Return the agents written to since the last call. The first call gives them all."""
        model = self._registry.home.settings().embedding
        before = self._stamps
        self._stamps = {
            agent: (model, stamp, _stamp(f"{agent.database}-wal"))
            for agent in self._listed()
            if (stamp := _stamp(str(agent.database)))
        }
        return [agent for agent, stamp in self._stamps.items() if before.get(agent) != stamp]

    def _listed(self) -> list[LocalAgent]:
        """Return the agents.

        Tellback's own show at once, and one unpacked among a tool's logs a little later.
        """
        now = time.monotonic()
        stamp = self._registry.stamp(self._registry.home.settings())
        if stamp != self._library_stamp:
            self._library_stamp, self._changed_at = stamp, now
        if now - self._changed_at < _SETTLING_SECONDS or now - self._listed_at >= _RELIST_SECONDS:
            self._agents, self._listed_at = self._registry.agents(), now
        return self._agents


def _stamp(path: str) -> tuple[int, int] | None:
    """Return a file's size and time. An empty WAL comes and goes with every reader, and counts as none."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if status.st_size else None


def tell(progress: Progress) -> None:
    """Send progress from a child process to its parent."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), msgspec.json.encode(progress) + b"\n")


def take_stdin() -> BinaryIO:
    """Return the pipe from the parent, and leave standard input empty.

    On Windows, NumPy's libraries look at standard input as they load, which hangs while a thread reads it.
    """
    pipe = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def run_as_child(*tasks: Callable[[], None]) -> None:
    """Run tasks in threads, at low priority, until the parent closes standard input."""

    def run(task: Callable[[], None]) -> None:
        try:
            task()
        except BaseException:
            traceback.print_exc()
            os._exit(1)  # the parent starts a new child, which is better than half of one

    parent = take_stdin()
    if hasattr(os, "nice"):
        os.nice(10)
    for task in tasks:
        threading.Thread(target=run, args=(task,), daemon=True).start()
    parent.read()
    # All of the work can be cut off anywhere, and the parent folds the WALs in as it closes.
    os._exit(0)
