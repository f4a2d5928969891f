"""Finds a repository's worktrees, and the git operations in their reflogs that are not recorded yet."""

import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from tellback.core.errors import NotFound
from tellback.core.git import Repository
from tellback.core.records import digest
from tellback.features.watch import reflog

_LINE = re.compile(r"([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t]*> (\d{1,11}) [+-]\d+(?:\t(.*))?")
_PRINTED = re.compile(r"^([0-9a-f]{40,64}) \S*@\{(\d{1,11})\} (.*)", re.MULTILINE)
_STEP = re.compile(r"(?:rebase|pull)\b.*? \((\w+)\):")
_COMMIT_KINDS = {"commit (amend)": "amend", "commit (merge)": "merge", "commit (cherry-pick)": "cherry-pick"}
_KINDS = {"commit", "merge", "rebase", "checkout", "reset", "pull", "cherry-pick", "revert", "am"}
_NO_MOVE = "reset: moving to HEAD"
_SLOWEST_STASH_SECONDS = 10


class Entry(NamedTuple):
    id: str
    old: str | None
    new: str
    seconds: int
    message: str

    @property
    def commits_the_index(self) -> bool:
        """Tell whether it made a commit of files that were there already."""
        step = _STEP.match(self.message)
        return self.message.startswith("commit") or bool(step and step[1] == "continue")


class Operation(NamedTuple):
    batch_id: str
    kind: str
    old: str | None
    new: str
    seconds: int
    message: str


def read_entries(path: Path, name: str) -> list[Entry]:
    """Read a reflog file, oldest entry first."""
    try:
        text = path.read_bytes().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return []
    lines = text.split("\n")[:-1]  # the last one may be half written
    return _entries(name, (match.groups("") for line in lines if (match := _LINE.fullmatch(line))))


def ask_for_entries(repository: Repository, ref: str, name: str) -> list[Entry]:
    """Read a reflog through git, for a reftable. There are no entries while the ref has no commit."""
    options = ("--walk-reflogs", "--ignore-missing", "--date=unix", "--format=%H %gD %gs")
    moves, old = [], ""
    for new, seconds, message in reversed(_PRINTED.findall(repository.run("log", *options, ref, "--"))):
        # Git does not print where a move began, but that is where the one before it ended.
        moves.append(("" if message.startswith("commit (initial)") else old, new, seconds, message))
        old = new
    return _entries(name, moves)


def _entries(name: str, moves: Iterable[tuple[str, ...]]) -> list[Entry]:
    """Give each move an id. That leaves out its place and its old commit, as expiry changes both."""
    entries, repeats = [], Counter[tuple[str, ...]]()
    for old, new, seconds, message in moves:
        facts = (name, new, seconds, message)
        repeats[facts] += 1
        entry_id = digest(*facts, str(repeats[facts]))
        entries.append(Entry(entry_id, old if old.strip("0") else None, new, int(seconds), message))
    return entries


def runs_of(entries: list[Entry], *, is_rebasing: bool) -> Iterator[list[Entry]]:
    """Yield the entries of each operation that has ended. A rebase has many."""
    steps = [match[1] if (match := _STEP.match(entry.message)) else None for entry in entries]
    first = 0
    while first < len(entries):
        last = first
        if steps[first] == "start":
            for later in range(first + 1, len(entries)):
                if steps[later] == "start":
                    break
                if steps[later]:
                    last = later
                if steps[later] in ("finish", "abort"):
                    break
            else:
                if is_rebasing:
                    return
        yield entries[first : last + 1]
        first = last + 1


def operation_of(run: list[Entry]) -> Operation | None:
    """Return the operation of these entries, or None for bookkeeping such as a branch's renaming."""
    first, last = run[0], run[-1]
    action = first.message.partition(":")[0]
    kind = _COMMIT_KINDS.get(action, action.partition(" ")[0])
    if kind != "amend" and kind not in _KINDS:
        return None
    message = first.message if len(run) == 1 else f"{first.message}; {last.message}"
    return Operation(first.id, kind, first.old, last.new, last.seconds, message)


def side_effects(entries: list[Entry], stashes: list[Entry]) -> set[str]:
    """Return the ids of the resets that `git stash` and `git worktree add` make as they work."""
    resets = [entry for entry in entries if entry.message == _NO_MOVE]
    found = set()
    for stash in stashes:
        after = (each for each in resets if 0 <= each.seconds - stash.seconds <= _SLOWEST_STASH_SECONDS)
        if own := next((each for each in after if each.id not in found), None):
            found.add(own.id)
    if len(entries) > 1 and not entries[0].message and entries[1].message == _NO_MOVE:
        found.add(entries[1].id)
    return found


Stamp = tuple[int, int, int]


class Checkout(NamedTuple):
    """One worktree."""

    name: str
    root: Path
    git_folder: Path

    @property
    def has_files(self) -> bool:
        """Tell whether it is neither bare nor deleted."""
        return (self.root / ".git").exists() and self.git_folder.name != ".bare"

    @property
    def reflog(self) -> Path:
        return self.git_folder / "logs" / "HEAD"

    @property
    def reftable(self) -> Path:
        """Return the file that is replaced whenever a ref moves, where refs are kept in that format."""
        return self.git_folder / "reftable" / "tables.list"

    @property
    def is_rebasing(self) -> bool:
        return any((self.git_folder / name).exists() for name in ("rebase-merge", "rebase-apply"))


def checkouts_of(project: Path) -> list[Checkout]:
    """Return a repository's worktrees, the main one first. A bare one has the git folder for its root."""
    marker = project / ".git"
    common = project / _pointer(marker) if marker.is_file() else marker
    if not common.is_dir():
        common = next((each for each in (project / ".bare", project) if (each / "objects").is_dir()), common)
    if not (common / "HEAD").is_file():
        raise NotFound(
            f"{project} is gone or no longer a git repository; `tellback watch --remove` with its path"
            " stops waiting for it."
        )
    found = [Checkout("HEAD", project, common)]
    for pointer in sorted(common.glob("worktrees/*/gitdir")):
        root = Path(os.path.normpath(pointer.parent / _pointer(pointer))).parent
        found.append(Checkout(f"worktrees/{pointer.parent.name}", root, pointer.parent))
    return found


def stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _pointer(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()


class Position(Struct):
    """The reflog entries dealt with. Neither a count nor a time would do: reflogs shrink, and clocks jump."""

    seen: set[str] = set()
    stashes: dict[str, str] = {}
    """The commit of each entry of the stash."""


class News(NamedTuple):
    operations: list[tuple[Checkout, Operation]]
    position: Position


def position_name(project: str) -> str:
    """Return the name under which the library's state holds a repository's `Position`."""
    return f"watched:{digest(project)}"


def reflog_stamps(checkouts: list[Checkout]) -> object:
    """Return a value that stays equal for as long as there can be no news."""
    heads = [(stamp(each.reflog), stamp(each.reftable), each.is_rebasing) for each in checkouts]
    return stamp(_stash_log(checkouts)), heads


def read_news(checkouts: list[Checkout], before: Position, since: float = 0) -> News:
    """Return the operations after `before`. None of them had happened at the time `since`."""
    objects = checkouts[0].git_folder / "objects"
    git = _reader_of_reftable(checkouts)
    # A stash is logged before its reset, so it is read after it.
    logs = [(each, each.is_rebasing, _head_entries(each, git)) for each in checkouts]
    stashes = _stash_entries(checkouts, git)
    position = Position(stashes={entry.id: entry.new for entry in stashes})
    found = [(checkouts[0], _dated(each, objects, since)) for each in _stash_operations(stashes, before)]
    for checkout, was_rebasing, entries in logs:
        if git and not entries:  # hidden while on an orphan branch, and not new when they return
            position.seen.update(before.seen)
        position.seen.update(entry.id for entry in entries if entry.id in before.seen)
        fresh = [entry for entry in entries if entry.id not in before.seen]
        unwanted, earliest = side_effects(entries, stashes), since
        for run in runs_of(fresh, is_rebasing=was_rebasing or checkout.is_rebasing):
            position.seen.update(entry.id for entry in run)
            if run[0].id not in unwanted and (operation := operation_of(run)):
                operation = _dated(operation, objects, earliest)
                found.append((checkout, operation))
                earliest = operation.seconds
    return News(sorted(found, key=lambda pair: pair[1].seconds), position)


def _dated(operation: Operation, objects: Path, earliest: float) -> Operation:
    """Give an operation the time at which it happened.

    A reflog has whatever GIT_COMMITTER_DATE said. But nothing happens in the future, or before the commit
    that it leads to was stored.
    """
    now = time.time()
    times = (operation.seconds, stored_at(objects, operation.new) / 1e9, earliest)
    return operation._replace(seconds=int(max((each for each in times if 0 < each <= now), default=now)))


def stored_at(objects: Path, id: str) -> int:
    """Return when git stored an object, in nanoseconds. One that is packed counts as old."""
    loose = stamp(objects / id[:2] / id[2:])
    return loose[0] if loose else 0


def head_entries(checkout: Checkout) -> list[Entry]:
    return _head_entries(checkout, _reader_of_reftable([checkout]))


def _reader_of_reftable(checkouts: list[Checkout]) -> Repository | None:
    """Return git, or None where the reflogs are plain files, which need no process to read."""
    if not checkouts[0].reftable.exists():
        return None
    return Repository(next((each for each in checkouts if each.has_files), checkouts[0]).root)


def _head_entries(checkout: Checkout, git: Repository | None) -> list[Entry]:
    if git is None:
        return reflog.read_entries(checkout.reflog, checkout.name)
    worktree = "main-worktree" if checkout.name == "HEAD" else checkout.name
    return reflog.ask_for_entries(git, f"{worktree}/HEAD", checkout.name)


def _stash_entries(checkouts: list[Checkout], git: Repository | None) -> list[Entry]:
    if git is None:
        return reflog.read_entries(_stash_log(checkouts), "stash")
    return reflog.ask_for_entries(git, "refs/stash", "stash")


def _stash_operations(stashes: list[Entry], before: Position) -> list[Operation]:
    made = [
        Operation(entry.id, "stash", None, entry.new, entry.seconds, entry.message)
        for entry in stashes
        if entry.id not in before.stashes
    ]
    # Taking a stash off leaves no entry, only a gap.
    left = {entry.new for entry in stashes}
    return made + [
        Operation(digest("gone", entry_id), "stash pop or drop", None, commit, int(time.time()), commit[:12])
        for entry_id, commit in before.stashes.items()
        if commit not in left
    ]


def _stash_log(checkouts: list[Checkout]) -> Path:
    return checkouts[0].git_folder / "logs" / "refs" / "stash"
