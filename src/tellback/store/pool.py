"""Keeps recently used databases open, within a budget of file descriptors."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tellback.store.database import Database, explained

# Each takes three descriptors, and macOS allows a process 256.
MOST_IDLE = 40


class Pool:
    """Lends a connection to one thread at a time."""

    def __init__(self) -> None:
        self._idle: list[tuple[str, int, Database]] = []
        """Path, inode and connection, the last used last."""
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, path: Path) -> Iterator[Database]:
        inode = _inode(path)
        database = self._take(path, inode) or Database(path)
        try:
            with explained(path):
                yield database
        except BaseException:
            database.close()
            raise
        self._give_back(database, inode)

    @contextmanager
    def read(self, path: Path) -> Iterator[Database]:
        with self.borrow(path) as database, database.reading():
            yield database

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for _, _, database in idle:
            database.close()

    def _take(self, path: Path, inode: int) -> Database | None:
        name = str(path)
        with self._lock:
            position = next((n for n, idle in enumerate(self._idle) if idle[0] == name), None)
            if position is None:
                return None
            _, opened_inode, database = self._idle.pop(position)
        if opened_inode == inode:
            return database
        database.close()  # the agent was removed or replaced since
        return None

    def _give_back(self, database: Database, inode: int) -> None:
        if database.is_out_of_room:
            database.close()
            return
        with self._lock:
            self._idle.append((str(database.path), inode, database))
            surplus = self._idle.pop(0)[2] if len(self._idle) > MOST_IDLE else None
        if surplus:
            surplus.close()


def _inode(path: Path) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0  # opening it will say what is wrong
