"""Tells by content whether git wrote a file.

Whatever git puts in a worktree it has stored first: a commit's file, a stash's, the result of a merge, even
one with conflict markers. An edit is stored afterwards, if at all.
"""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from tellback.core.git import Repository
from tellback.features.watch.checkouts import stamp
from tellback.features.watch.listing import Status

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
        """The file is as git left it, so this is its blob, whichever filters lie between the two."""
        return (self.modified, self.size) == (status.modified, status.size)


def read_index(repository: Repository) -> dict[str, Indexed]:
    entries = _INDEX_ENTRY.findall(repository.run("ls-files", "-z", "-t", "--stage", "--debug"))
    return {
        path: Indexed(blob, int(seconds) * 10**9 + int(nanoseconds), int(size), tag == "S")
        for tag, blob, path, seconds, nanoseconds, size in entries
    }


def read_tree(repository: Repository, revision: str) -> dict[str, str]:
    """Each path's blob. Empty if there is no such revision."""
    output = repository.attempt("ls-tree", "-r", "-z", revision) or ""
    entries = (entry.partition("\t") for entry in output.split("\0") if entry)
    return {path: facts.rpartition(" ")[2] for facts, _, path in entries}


def blob_ids(data: bytes, algorithm: str) -> set[str]:
    """As it is, and with git's line endings. `git hash-object` would run the repository's filter programs."""
    return {
        hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form), usedforsecurity=False).hexdigest()
        for form in {data, data.replace(b"\r\n", b"\n")}
    }


def written_by_git(
    repository: Repository, blobs: dict[str, set[str]], statuses: dict[str, Status]
) -> set[str]:
    """Of these paths, each with the ids that its content may have."""
    head = read_tree(repository, "HEAD")
    found = {path for path, ids in blobs.items() if head.get(path) in ids}
    others = {path: ids for path, ids in blobs.items() if path not in found}
    if not others:
        return found
    stored = _stored(repository, sorted(set().union(*others.values())))
    objects = repository.root / repository.run("rev-parse", "--git-path", "objects").removesuffix("\n")
    return found | {
        path
        for path, ids in others.items()
        if any(_stored_at(objects, blob) <= statuses[path].changed for blob in ids & stored)
    }


def _stored(repository: Repository, ids: list[str]) -> set[str]:
    found: set[str] = set()
    for start in range(0, len(ids), _IDS_A_CALL):
        some = ids[start : start + _IDS_A_CALL]
        found.update((repository.attempt("rev-list", "--objects", "--ignore-missing", *some) or "").split())
    return found


def _stored_at(objects: Path, blob: str) -> int:
    """What is packed is old."""
    loose = stamp(objects / blob[:2] / blob[2:])
    return loose[0] if loose else 0
