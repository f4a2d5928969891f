"""Finds the saves and deletions in one worktree that were not git's doing.

That is told by content. Whatever git puts in a worktree it has stored first: a commit's file, a stash's, the
result of a merge, even one with conflict markers. An edit is stored afterwards, if at all.
"""

import hashlib
import re
import time
from collections import defaultdict, deque
from pathlib import Path
from typing import NamedTuple

from tellback.core.git import Repository
from tellback.features.watch.listing import Listing, Status, list_worktree, text_of
from tellback.features.watch.reflog import Checkout, Stamp, head_entries, stamp, stored_at

LARGEST_FILE = 1 << 20
# A file saved this often within the period waits for the period to pass: a program is writing it.
_MOST_SAVES = 10
_PERIOD_SECONDS = 600.0
# A lock older than this was left by a crash, or is held while someone writes a commit message.
_LONGEST_LOCK_SECONDS = 120.0
_INDEX_ENTRY = re.compile(
    r"(\S) \d+ ([0-9a-f]+) \d\t([^\0]*)\0.*\n *mtime: (\d+):(\d+)\n.*\n.*\n *size: (\d+).*\n"
)
# Short enough for a command line on Windows.
_IDS_A_CALL = 400


class Indexed(NamedTuple):
    blob: str
    modified: int
    size: int
    is_sparse: bool

    def describes(self, status: Status) -> bool:
        """Tell whether the file is as git left it, so that this is its blob whatever filters lie between."""
        return (self.modified, self.size) == (status.modified, status.size)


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
        self._moves: set[str] = set()
        """The reflog entries that there were when the index was last read."""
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
        moves = head_entries(self.checkout) if has_git_run else []
        listing = list_worktree(self.repository, self._home)
        if self._is_locked() or stamp(index_file) != index_stamp:
            return False
        files, before = listing.files, self.listing.files
        if self._has_looked:
            written = {path for path, status in files.items() if _differs(status, before.get(path))}
            gone = before.keys() - files.keys()
            commits = [move.new for move in moves if move.commits_the_index and move.id not in self._moves]
            by_git = self._by_git(written, gone, files, index, commits) if has_git_run else set()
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
        self._moves.update(move.id for move in moves)
        self.listing, self._index, self._index_stamp, self._has_looked = listing, index, index_stamp, True
        return True

    def due(self, quiet_seconds: float) -> list[str]:
        """Return the changed paths that have been left alone for long enough."""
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
        self,
        written: set[str],
        gone: set[str],
        files: dict[str, Status],
        index: dict[str, Indexed],
        commits: list[str],
    ) -> set[str]:
        blobs = {}
        for path in written:
            if path in index and index[path].describes(files[path]):
                blobs[path] = {index[path].blob}
            elif (data := self._read(path, files[path])) is not None:
                blobs[path] = blob_ids(data, self._algorithm)
        found = written_by_git(self.repository, blobs, files, commits) if blobs else set()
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
    """Tell whether a file was written. A change of owner or mode is no save."""
    return before is None or (status.modified, status.size) != (before.modified, before.size)


def read_index(repository: Repository) -> dict[str, Indexed]:
    entries = _INDEX_ENTRY.findall(repository.run("ls-files", "-z", "-t", "--stage", "--debug"))
    return {
        path: Indexed(blob, int(seconds) * 10**9 + int(nanoseconds), int(size), tag == "S")
        for tag, blob, path, seconds, nanoseconds, size in entries
    }


def read_tree(repository: Repository, revision: str) -> dict[str, str]:
    """Return each path's blob, or nothing if there is no such revision."""
    output = repository.attempt("ls-tree", "-r", "-z", revision) or ""
    entries = (entry.partition("\t") for entry in output.split("\0") if entry)
    return {path: facts.rpartition(" ")[2] for facts, _, path in entries}


def blob_ids(data: bytes, algorithm: str) -> set[str]:
    """Hash data as it is and with git's line endings.

    `git hash-object` would run the repository's filters.
    """
    return {
        hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form), usedforsecurity=False).hexdigest()
        for form in {data, data.replace(b"\r\n", b"\n")}
    }


def written_by_git(
    repository: Repository, blobs: dict[str, set[str]], statuses: dict[str, Status], commits: list[str]
) -> set[str]:
    """Return the paths that git wrote, of these, each given with the ids that its content may have.

    `commits` were made of the index since the last scan, and so may hold edits that were not seen yet.
    """
    head = read_tree(repository, "HEAD")
    objects = repository.root / repository.run("rev-parse", "--git-path", "objects").removesuffix("\n")
    in_head = {path for path, ids in blobs.items() if head.get(path) in ids}
    # Of a commit's files, git wrote those that it had stored before, as `merge --squash` does. One that was
    # written after the commit is an edit that a rebase has put back.
    edited = {
        path
        for commit in commits
        for path, blob in _files_of(repository, commit).items()
        if path in in_head
        and head[path] == blob
        and not stored_at(objects, blob) < statuses[path].changed <= stored_at(objects, commit)
    }
    others = {path: ids for path, ids in blobs.items() if path not in in_head}
    stored = _stored(repository, sorted(set().union(*others.values())))
    return (in_head - edited) | {
        path
        for path, ids in others.items()
        if any(stored_at(objects, blob) <= statuses[path].changed for blob in ids & stored)
    }


def _files_of(repository: Repository, commit: str) -> dict[str, str]:
    """Return the new blob of each path that a commit changes; for a merge, from every parent."""
    options = ("-r", "-z", "-c", "--root", "--raw", "--no-renames", "--no-commit-id")
    words = (repository.attempt("diff-tree", *options, commit, "--") or "").split("\0")
    return {path: facts.split()[-2] for facts, path in zip(words[::2], words[1::2], strict=False)}


def _stored(repository: Repository, ids: list[str]) -> set[str]:
    found: set[str] = set()
    for start in range(0, len(ids), _IDS_A_CALL):
        some = ids[start : start + _IDS_A_CALL]
        found.update((repository.attempt("rev-list", "--objects", "--ignore-missing", *some) or "").split())
    return found
