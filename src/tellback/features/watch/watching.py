"""Watches one repository: each `look` records what has happened since the last."""

import math
import os
import time
from collections.abc import Collection
from pathlib import Path

from tellback.agents.registry import Registry
from tellback.features.watch import operations
from tellback.features.watch.checkouts import Checkout, checkouts_of
from tellback.features.watch.recording import Journal
from tellback.features.watch.worktree import Worktree

# A worktree is scanned in any case now and then, for changes that the system does not report.
_RESCAN_SECONDS = 30.0
# However large it is, those scans take no more than this share of the time.
_RESCAN_SHARE = 0.002


class RepositoryWatch:
    def __init__(self, registry: Registry, project: str) -> None:
        self._registry = registry
        self._project = project
        self._journal = Journal(registry, project)
        self._reflog_stamps: object = None
        self._worktrees: dict[Checkout, Worktree] = {}
        self._scan_at: dict[Checkout, float] = {}

    def folders(self) -> set[str]:
        """Those in which a change matters."""
        return set().union(*(worktree.listing.folders for worktree in self._worktrees.values()))

    def roots(self) -> set[str]:
        return {str(worktree.repository.root) for worktree in self._worktrees.values()}

    def look(self, touched: Collection[str] | None = None) -> None:
        """`touched` are the paths that the system has reported, or None if any may have changed."""
        checkouts = checkouts_of(Path(self._project))
        self._worktrees = {
            each: self._worktrees.get(each) or Worktree(each, self._registry.home.path.resolve())
            for each in checkouts
            if each.has_files
        }
        for worktree in self._worktrees.values():
            self._look_at_files(worktree, touched)
        if (stamps := operations.reflog_stamps(checkouts)) != self._reflog_stamps:
            self._look_at_reflogs(checkouts)
            self._reflog_stamps = stamps

    def _look_at_reflogs(self, checkouts: list[Checkout]) -> None:
        file = operations.position_file(self._registry.home.path, self._project)
        before = operations.load_position(file)
        news = operations.read_news(checkouts, before or operations.Position())
        if before is not None and news.operations:
            self._journal.add_operations(news.operations)
        # Saved last: after a kill the same operations are found again, and their keys keep them single.
        if news.position != before:
            operations.save_position(file, news.position)

    def _look_at_files(self, worktree: Worktree, touched: Collection[str] | None) -> None:
        checkout, listing = worktree.checkout, worktree.listing
        started = time.monotonic()
        if (
            touched is None
            or started >= self._scan_at.get(checkout, -math.inf)
            or any(os.path.dirname(p) in listing.folders and p not in listing.ignored for p in touched)
        ):
            self._scan_at.pop(checkout, None)
            if not worktree.scan():
                return
            taken = time.monotonic() - started
            self._scan_at[checkout] = started + max(_RESCAN_SECONDS, taken / _RESCAN_SHARE)
        if not worktree.due(0):
            return
        settings = self._registry.home.settings().watch
        saves, deletions = worktree.take(worktree.due(settings.debounce_seconds))
        if saves and settings.files:
            self._journal.add_saves(worktree.repository.root, saves)
        if deletions:
            self._journal.add_deletions(worktree.repository.root, deletions)
