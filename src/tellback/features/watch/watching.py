"""Watches repositories. Which ones is a setting, so that any process's worker acts on it."""

import math
import os
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from tellback.agents.projects import project_of, repository_root
from tellback.agents.registry import Registry
from tellback.core.errors import InvalidInput, NotFound
from tellback.core.git import Repository
from tellback.core.results import Watched
from tellback.features.watch import reflog
from tellback.features.watch.recording import EpisodeRecorder
from tellback.features.watch.reflog import Checkout, Position, checkouts_of, read_news
from tellback.features.watch.worktree import Worktree

# A worktree is scanned in any case now and then, for changes that the system does not report.
_RESCAN_SECONDS = 30.0
# However large it is, those scans take no more than this share of the time.
_RESCAN_SHARE = 0.002


class RepositoryWatch:
    """Watches one repository: each `look` records what has happened since the last."""

    def __init__(self, registry: Registry, project: str) -> None:
        self._registry = registry
        self._project = project
        self._episodes = EpisodeRecorder(registry, project)
        self._reflog_stamps: object = None
        self._looked_at = 0.0
        self._worktrees: dict[Checkout, Worktree] = {}
        self._scan_at: dict[Checkout, float] = {}

    def folders(self) -> set[str]:
        """Return the folders in which a change matters."""
        return set().union(*(worktree.listing.folders for worktree in self._worktrees.values()))

    def roots(self) -> set[str]:
        return {str(worktree.repository.root) for worktree in self._worktrees.values()}

    def look(self, touched: Collection[str] | None = None) -> None:
        """Record what has happened. `touched` are the paths reported, or None if any may have changed."""
        checkouts = checkouts_of(Path(self._project))
        self._worktrees = {
            each: self._worktrees.get(each) or Worktree(each, self._registry.home.path.resolve())
            for each in checkouts
            if each.has_files
        }
        for worktree in self._worktrees.values():
            self._look_at_files(worktree, touched)
        started = time.time()
        if (stamps := reflog.reflog_stamps(checkouts)) != self._reflog_stamps:
            self._look_at_reflogs(checkouts)
            self._reflog_stamps = stamps
        self._looked_at = started

    def _look_at_reflogs(self, checkouts: list[Checkout]) -> None:
        state, name = self._registry.home.state, reflog.position_name(self._project)
        before = state.load(name, Position)
        news = reflog.read_news(checkouts, before or reflog.Position(), self._looked_at)
        if before is not None and news.operations:
            self._episodes.add_operations(news.operations)
        # Saved last: after a kill the same operations are found again, and their keys keep them single.
        if news.position != before:
            state.save(name, news.position)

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
            self._episodes.add_saves(worktree.repository.root, saves)
        if deletions:
            self._episodes.add_deletions(worktree.repository.root, deletions)


def enrol(registry: Registry, folders: Sequence[Path] | None, files: bool | None) -> Watched:
    """Start watching repositories: all of them, or none if one cannot be."""
    notices = []
    projects = {}
    for folder in _current() if folders is None else folders:
        if not folder.is_dir():
            raise NotFound(f"There is no folder {folder}; give the path of a git repository.")
        repository = Repository(folder)
        project = project_of(str(repository.root))
        projects[project] = checkouts_of(Path(project))
        if repository.attempt("config", "--type=bool", "core.logAllRefUpdates") == "false\n":
            notices.append(
                f"{project} has reflogs switched off, so git operations may go unseen;"
                " `git config core.logAllRefUpdates true` there switches them on."
            )
        elif repository.attempt("rev-parse", "--verify", "-q", "HEAD") is None:
            notices.append(f"{project} has no commits yet; its first one will be recorded.")
    with registry.home.changing_settings() as settings:
        watch = settings.watch
        for project, checkouts in projects.items():
            if project not in watch.repositories:
                now = read_news(checkouts, Position()).position
                registry.home.state.save(reflog.position_name(project), now)
                watch.repositories.append(project)
        if files is not None:
            watch.files = files
    return Watched(repositories=watch.repositories, files=watch.files, notices=notices)


def withdraw(registry: Registry, folders: Sequence[Path] | None) -> Watched:
    """Stop watching repositories. Their episodes stay."""
    with registry.home.changing_settings() as settings:
        watch = settings.watch
        for folder in [Path.cwd()] if folders is None else folders:
            names = (str(folder.resolve()), project_of(str(folder)))
            project = next((name for name in names if name in watch.repositories), None)
            if project is None:
                watched = ", ".join(watch.repositories) or "none"
                raise InvalidInput(f"{folder} is not watched; name one of those that are: {watched}.")
            watch.repositories.remove(project)
    return Watched(repositories=watch.repositories, files=watch.files)


def _current() -> list[Path]:
    """Return the current repository, unless it is the home folder, in which a service starts."""
    root = repository_root(Path.cwd())
    return [] if root in (None, Path.home().resolve()) else [Path.cwd()]
