"""Remembers the files that no agent has a row for, so that they are not opened again until they change.

These are files of no known format and files that are unpacked into parts. It is only a cache.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from tellback.core import __version__
from tellback.core.files import write_atomically
from tellback.ingest.scan import Found


class _Entry(Struct, array_like=True):
    stamp: str
    databases: list[str]
    """Those that it was read into. If one has gone, the file is read again."""
    read_at: float = 0
    inode: int = 0


class Seen:
    def __init__(self, home: Path) -> None:
        self._path = home / "seen.json"
        self._changed = False
        self._started = time.time()
        try:
            self._entries = msgspec.json.decode(self._path.read_bytes(), type=dict[str, _Entry])
        except (OSError, msgspec.DecodeError):
            self._entries = {}

    def is_unchanged(self, file: Found, *, if_ignored: bool) -> bool:
        """`if_ignored` says whether a file that gave nothing counts too."""
        entry = self._entries.get(file.label)
        if entry is None or not (entry.databases or if_ignored):
            return False
        return entry.stamp == full_stamp(file) and all(map(os.path.exists, entry.databases))

    def last_read(self, file: Found) -> tuple[float | None, frozenset[str]]:
        """When this very file was last read whole, and into which databases."""
        entry = self._entries.get(file.label)
        if (
            entry
            and entry.read_at
            and entry.inode == _inode(file)
            and all(map(os.path.exists, entry.databases))
        ):
            return entry.read_at, frozenset(entry.databases)
        return None, frozenset()

    def remember(self, file: Found, stamp: str, databases: Collection[str] = ()) -> None:
        entry = _Entry(stamp, sorted(databases))
        if databases:
            entry.read_at, entry.inode = self._started, _inode(file)
        self._changed |= self._entries.get(file.label) != entry
        self._entries[file.label] = entry

    def save(self) -> None:
        if self._changed:
            entries = {path: entry for path, entry in self._entries.items() if os.path.exists(path)}
            with suppress(OSError):
                write_atomically(self._path, msgspec.json.encode(entries))


def full_stamp(file: Found) -> str:
    """A SQLite database changes in its journal first, and a new release may know more formats."""
    try:
        journal = os.stat(file.path + "-wal")
    except OSError:
        return f"{__version__}:{file.stamp}"
    return f"{__version__}:{file.stamp}:{journal.st_size and (journal.st_size, journal.st_mtime_ns)}"


def _inode(file: Found) -> int:
    try:
        return os.stat(file.path).st_ino
    except OSError:
        return 0
