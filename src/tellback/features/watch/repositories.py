"""Waits for changes in the enrolled repositories, and has each looked at."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import watchfiles

from tellback.agents.registry import Registry
from tellback.core.errors import TellbackError
from tellback.features.watch.watching import RepositoryWatch
from tellback.ingest.routing import Router

_TICK_SECONDS = 1.0
_RETRY_SECONDS = 5.0
_POLL_SECONDS = 10.0
# Linux spends one of the user's inotify watches on each folder, and editors need them too.
_MOST_FOLDERS = 4000

Changes = set[tuple[watchfiles.Change, str]]


class Repositories:
    def __init__(self, registry: Registry, notice: Callable[[str], None]) -> None:
        self._registry = registry
        self._notice = notice
        self._watches: dict[str, RepositoryWatch] = {}
        self._troubles: dict[str, str] = {}
        self._retry_at: dict[str, float] = {}

    def watch_until_folders_change(self) -> None:
        folders = self._folders()
        # The first look also covers whatever was written before the system's watch was in place.
        for number, changes in enumerate(self._changes(folders)):
            self._look({path for _, path in changes} if number and changes is not None else None)
            # A folder that is deleted loses its watch, even if it is made again at once.
            is_lost = any(
                kind == watchfiles.Change.deleted and path in folders for kind, path in changes or ()
            )
            if is_lost or self._folders() != folders:
                return

    def _look(self, touched: set[str] | None) -> None:
        router = Router(self._registry, [])
        self._watches = {
            project: self._watches.get(project) or RepositoryWatch(self._registry, project)
            for project in self._registry.home.settings().watch.repositories
            if not router.is_excluded(Path(project), project)
        }
        for project, watch in self._watches.items():
            if time.monotonic() < self._retry_at.get(project, 0):
                continue
            try:
                watch.look(None if project in self._troubles else touched)
            except (TellbackError, OSError) as error:  # told once, and the others go on
                if self._troubles.get(project) != str(error):
                    self._notice(str(error))
                self._troubles[project] = str(error)
                self._retry_at[project] = time.monotonic() + _RETRY_SECONDS
            else:
                self._troubles.pop(project, None)

    def _folders(self) -> set[str]:
        """Return the folders to watch: each one on Linux, elsewhere the roots, whose trees cost nothing."""
        healthy = (watch for project, watch in self._watches.items() if project not in self._troubles)
        return set().union(*(each.folders() if sys.platform == "linux" else each.roots() for each in healthy))

    def _changes(self, folders: set[str]) -> Iterator[Changes | None]:
        """Yield changes at least once a tick. None stands for changes unknown."""
        if folders:
            # Those nearest the top. The rest are left to the periodic scan.
            chosen = sorted(folders, key=lambda folder: folder.count("/"))[:_MOST_FOLDERS]
            try:
                yield from watchfiles.watch(
                    *chosen,
                    watch_filter=None,
                    recursive=sys.platform != "linux",
                    debounce=1000,
                    step=250,
                    rust_timeout=int(_TICK_SECONDS * 1000),
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                )
            except FileNotFoundError:
                time.sleep(_TICK_SECONDS)
                self._look(None)
                return
            except (OSError, RuntimeError) as error:
                self._notice(f"Looking for saved files by polling, as watching failed: {error}")
        polled_at = time.monotonic()
        while True:
            if is_due := time.monotonic() - polled_at >= _POLL_SECONDS:
                polled_at = time.monotonic()
            yield None if is_due else set()
            time.sleep(_TICK_SECONDS)
