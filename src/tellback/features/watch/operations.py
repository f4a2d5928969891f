"""Finds the git operations of a repository that are not recorded yet."""

import time
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from tellback.core.git import Repository
from tellback.core.records import digest
from tellback.features.watch import reflog
from tellback.features.watch.reflog import (
    Checkout,
    Entry,
    Operation,
    operation_of,
    runs_of,
    side_effects,
    stamp,
)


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


def read_news(checkouts: list[Checkout], before: Position) -> News:
    git = _reader_of_reftable(checkouts)
    # A stash is logged before its reset, so it is read after it.
    logs = [(each, each.is_rebasing, _head_entries(each, git)) for each in checkouts]
    stashes = _stash_entries(checkouts, git)
    position = Position(stashes={entry.id: entry.new for entry in stashes})
    found = [(checkouts[0], operation) for operation in _stash_operations(stashes, before)]
    for checkout, was_rebasing, entries in logs:
        if git and not entries:  # hidden while on an orphan branch, and not new when they return
            position.seen.update(before.seen)
        position.seen.update(entry.id for entry in entries if entry.id in before.seen)
        fresh = [entry for entry in entries if entry.id not in before.seen]
        unwanted = side_effects(entries, stashes)
        for run in runs_of(fresh, is_rebasing=was_rebasing or checkout.is_rebasing):
            position.seen.update(entry.id for entry in run)
            if run[0].id not in unwanted and (operation := operation_of(run)):
                found.append((checkout, operation))
    return News(sorted(found, key=lambda pair: pair[1].seconds), position)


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
