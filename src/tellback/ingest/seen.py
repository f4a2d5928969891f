"""Remembers the files that no agent has a row for, so that they are not opened again until they change.

These are files of no known format and files that are unpacked into parts. It is only a cache.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from tellback.core import __version__
from tellback.core.errors import AgentUnavailable
from tellback.core.files import inode_of
from tellback.ingest.plan import Found
from tellback.store.state import State


class _Entry(Struct, array_like=True):
    stamp: str
    databases: list[str]
    """Those that it was read into. If one has gone, the file is read again."""
    read_at: float = 0
    inode: int = 0


class Seen:
    def __init__(self, state: State) -> None:
        self._state = state
        self._changed = False
        self._started = time.time()

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        with suppress(AgentUnavailable):
            return self._state.load("seen", dict[str, _Entry]) or {}
        return {}

    def is_unchanged(self, file: Found, *, if_ignored: bool) -> bool:
        """Tell whether a file is as last seen. `if_ignored` says whether one that gave nothing counts too."""
        entry = self._entries.get(file.label)
        if entry is None or not (entry.databases or if_ignored):
            return False
        return entry.stamp == full_stamp(file) and all(map(os.path.exists, entry.databases))

    def last_read(self, file: Found) -> tuple[float | None, frozenset[str]]:
        """Return when this very file was last read whole, and into which databases."""
        entry = self._entries.get(file.label)
        if (
            entry
            and entry.read_at
            and entry.inode == inode_of(file.path)
            and all(map(os.path.exists, entry.databases))
        ):
            return entry.read_at, frozenset(entry.databases)
        return None, frozenset()

    def remember(self, file: Found, stamp: str, databases: Collection[str] = ()) -> None:
        entry = _Entry(stamp, sorted(databases))
        if databases:
            entry.read_at, entry.inode = self._started, inode_of(file.path)
        self._changed |= self._entries.get(file.label) != entry
        self._entries[file.label] = entry

    def save(self) -> None:
        if self._changed:
            entries = {path: entry for path, entry in self._entries.items() if os.path.exists(path)}
            with suppress(AgentUnavailable, OSError):
                self._state.save("seen", entries)


def full_stamp(file: Found) -> str:
    """Return a stamp that also changes with a database's WAL, and with a release, which may read more."""
    try:
        journal = os.stat(file.path + "-wal")
    except OSError:
        return f"{__version__}:{file.stamp}"
    return f"{__version__}:{file.stamp}:{journal.st_size and (journal.st_size, journal.st_mtime_ns)}"
