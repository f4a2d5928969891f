"""Finds the saves and deletions in one worktree that were not git's doing."""

import time
from collections import defaultdict, deque
from pathlib import Path
from typing import NamedTuple

from tellback.core.git import Repository
from tellback.features.watch.blobs import Indexed, blob_ids, read_index, read_tree, written_by_git
from tellback.features.watch.checkouts import Checkout, Stamp, stamp
from tellback.features.watch.listing import Listing, Status, list_worktree
from tellback.features.watch.skipping import text_of

LARGEST_FILE = 1 << 20
# A file saved this often within the period waits for the period to pass: a program is writing it.
_MOST_SAVES = 10
_PERIOD_SECONDS = 600.0
# A lock older than this was left by a crash, or is held while someone writes a commit message.
_LONGEST_LOCK_SECONDS = 120.0


class Save(NamedTuple):
    path: str
    text: str
    status: Status
    is_surely_new: bool
    """False where the content before it is not known."""


class Changes(NamedTuple):
    saves: list[Save]
    deletions: list[str]


class Worktree:
    def __init__(self, checkout: Checkout, library_home: Path) -> None:
        self.checkout = checkout
        self.repository = Repository(checkout.root)
        self.listing = Listing({}, set(), set())
        self._home = library_home
        self._algorithm = self.repository.run("rev-parse", "--show-object-format").strip()
        self._has_looked = False
        self._index: dict[str, Indexed] = {}
        self._first_index: dict[str, Indexed] = {}
        self._index_stamp: Stamp | None = None
        self._contents: dict[str, set[str]] = {}
        self._changed_at: dict[str, float] = {}
        self._saved_at: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_MOST_SAVES))

    def scan(self) -> bool:
        """Note what has changed since the last scan. False if git is at work, and it must be tried again."""
        index_file = self.checkout.git_folder / "index"
        index_stamp = stamp(index_file)
        if self._is_locked():
            return False
        # Each command that writes files writes the index too.
        has_git_run = index_stamp != self._index_stamp
        index = read_index(self.repository) if has_git_run else self._index
        listing = list_worktree(self.repository, self._home)
        if self._is_locked() or stamp(index_file) != index_stamp:
            return False
        files, before = listing.files, self.listing.files
        if self._has_looked:
            written = {path for path, status in files.items() if _differs(status, before.get(path))}
            gone = before.keys() - files.keys()
            by_git = self._by_git(written, gone, files, index) if has_git_run else set()
            self._changed_at |= dict.fromkeys(written | gone, time.monotonic())
            for path in by_git:
                del self._changed_at[path]
            # What came and went between two records, such as an editor's scratch file, was never there.
            for path in written - before.keys() - by_git:
                self._contents.setdefault(path, set())
        else:
            clean = (path for path in files.keys() & index.keys() if index[path].describes(files[path]))
            self._contents = {path: {index[path].blob} for path in clean}
            self._first_index = index
        self.listing, self._index, self._index_stamp, self._has_looked = listing, index, index_stamp, True
        return True

    def due(self, quiet_seconds: float) -> list[str]:
        """The changed paths that have been left alone for long enough."""
        now = time.monotonic()
        return sorted(
            path
            for path, changed_at in self._changed_at.items()
            if now - changed_at >= quiet_seconds and not self._is_restless(path, now)
        )

    def take(self, paths: list[str]) -> Changes:
        saves, deletions = [], []
        for path in paths:
            del self._changed_at[path]
            if status := self.listing.files.get(path):
                if save := self._save(path, status):
                    saves.append(save)
            elif self._contents.pop(path, None) != set() and not (self.repository.root / path).exists():
                deletions.append(path)
        # `git stash --include-untracked` takes files away that the index never knew.
        stashed = read_tree(self.repository, "refs/stash^3") if deletions else {}
        return Changes(saves, [path for path in deletions if path in self._index or path not in stashed])

    def _by_git(
        self, written: set[str], gone: set[str], files: dict[str, Status], index: dict[str, Indexed]
    ) -> set[str]:
        blobs = {}
        for path in written:
            if path in index and index[path].describes(files[path]):
                blobs[path] = {index[path].blob}
            elif (data := self._read(path, files[path])) is not None:
                blobs[path] = blob_ids(data, self._algorithm)
        found = written_by_git(self.repository, blobs, files) if blobs else set()
        self._contents |= {path: blobs[path] for path in found}
        removed = {path for path in gone if (index[path].is_sparse if path in index else path in self._index)}
        for path in removed:
            self._contents.pop(path, None)
        return found | removed

    def _save(self, path: str, status: Status) -> Save | None:
        if (data := self._read(path, status)) is None:
            self._contents.pop(path, None)
            return None
        before, self._contents[path] = self._contents.get(path), blob_ids(data, self._algorithm)
        # A file that did not look clean at the start may only have been touched.
        first = self._first_index.get(path)
        known = {first.blob} if before is None and first else before or set()
        if known & self._contents[path] or not (text := text_of(data)):
            return None
        self._saved_at[path].append(time.monotonic())
        return Save(path, text, status, before is not None)

    def _read(self, path: str, status: Status) -> bytes | None:
        file = self.repository.root / path
        try:
            return None if status.size > LARGEST_FILE or file.is_symlink() else file.read_bytes()
        except OSError:
            return None

    def _is_restless(self, path: str, now: float) -> bool:
        times = self._saved_at.get(path)
        return times is not None and len(times) == _MOST_SAVES and now - times[0] < _PERIOD_SECONDS

    def _is_locked(self) -> bool:
        lock = stamp(self.checkout.git_folder / "index.lock")
        return lock is not None and time.time() - lock[0] / 1e9 < _LONGEST_LOCK_SECONDS


def _differs(status: Status, before: Status | None) -> bool:
    """A change of owner or mode is no save."""
    return before is None or (status.modified, status.size) != (before.modified, before.size)
