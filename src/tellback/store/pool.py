"""Keeps recently used databases open, within a budget of file descriptors."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tellback.core.files import inode_of
from tellback.store.database import Database, explained

# Less those that are lent. Each takes three descriptors, and macOS allows a process 256.
MOST_IDLE = 40
_UNUSED_SECONDS = 10.0
LET_GO_SECONDS = 2.0
"""How long a database stays open unused on Windows, where meanwhile no process can remove or replace it."""


class _Idle(NamedTuple):
    path: str
    inode: int
    database: Database
    since: float


class Pool:
    """Lends a connection to one thread at a time."""

    def __init__(self) -> None:
        self._idle: list[_Idle] = []
        """The last used last."""
        self._lent = 0
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, path: Path) -> Iterator[Database]:
        inode = inode_of(path)
        with self._counted():
            database = self._take(path, inode) or self._open(path)
            try:
                with explained(path):
                    yield database
            except BaseException:
                database.close()
                raise
            self._give_back(database, inode)

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for each in idle:
            each.database.close()

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._lock:
            self._lent += 1
        try:
            yield
        finally:
            with self._lock:
                self._lent -= 1

    def _take(self, path: Path, inode: int) -> Database | None:
        name = str(path)
        with self._lock:
            position = next((n for n, idle in enumerate(self._idle) if idle.path == name), None)
            if position is None:
                return None
            _, opened_inode, database, _ = self._idle.pop(position)
        if opened_inode == inode:
            return database
        database.close()  # the agent was removed or replaced since
        return None

    def _open(self, path: Path) -> Database:
        for each in self._take_surplus():
            each.database.close()
        return Database(path)

    def _take_surplus(self) -> list[_Idle]:
        with self._lock:
            if not self._idle or len(self._idle) + self._lent <= MOST_IDLE:
                return []
            # Searches go round all agents, so the one used longest ago is the one wanted next.
            is_unused = time.monotonic() - self._idle[0].since > _UNUSED_SECONDS
            path = self._idle[0 if is_unused else -1].path
            # SQLite frees no descriptor of a file until the last connection to it closes.
            surplus = [each for each in self._idle if each.path == path]
            self._idle = [each for each in self._idle if each.path != path]
            return surplus

    def _give_back(self, database: Database, inode: int) -> None:
        if database.is_out_of_room or database.is_outdated:  # either may be over by the next use
            database.close()
            return
        with self._lock:
            self._idle.append(_Idle(str(database.path), inode, database, time.monotonic()))
            if sys.platform == "win32" and not self._timer:
                self._let_go_later()

    def _let_go_later(self) -> None:
        self._timer = threading.Timer(LET_GO_SECONDS / 2, self._let_go)
        self._timer.daemon = True
        self._timer.start()

    def _let_go(self) -> None:
        with self._lock:  # held while closing, so that nothing is open any more once `close` returns
            while self._idle and time.monotonic() - self._idle[0].since >= LET_GO_SECONDS:
                self._idle.pop(0).database.close()
            self._timer = None
            if self._idle:
                self._let_go_later()
