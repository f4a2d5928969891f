"""The child process. It tells its progress on standard output, and ends when its standard input closes."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import watchfiles

from tellback.agents.combined import FEWEST_AGENTS, update_combined_index
from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.core.errors import GraphUnavailable, TellbackError
from tellback.core.results import Progress
from tellback.core.run import Run
from tellback.embedding import EmbedderLoader
from tellback.embedding.worker import embed_backlog
from tellback.features.background import Activity, run_as_child, tell
from tellback.features.background.embedder import ChildEmbedder
from tellback.features.background.open_logs import OpenLogs
from tellback.features.forget import purge_before_reading
from tellback.features.watch.repositories import Repositories
from tellback.ingest.indexer import index_sources, mask_anew
from tellback.ingest.sources import HOW_TO_FOLLOW, unfollowed_logs
from tellback.integrations.graphiti.sending import send_due

# How soon a change of the settings, and another process's new dialogue, are noticed.
TICK_SECONDS = 2.0
# For changes that the system does not report, as on a network drive.
_RESCAN_SECONDS = 300.0
_RETRY_MODEL_SECONDS = 600.0
_RETRY_GRAPH_SECONDS = 60.0
_LONGEST_RUN_SECONDS = 3600.0


class Worker:
    def __init__(self, home: Path) -> None:
        self.registry = Registry(Home(home))
        self._last_notice = ""
        self._open_logs = OpenLogs()

    def tell(self, progress: Progress) -> None:
        if progress.stage == "notice":
            if progress.text == self._last_notice:
                return
            self._last_notice = progress.text
        tell(progress)

    def notice(self, text: str) -> None:
        self.tell(Progress("notice", text=text))

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """Report a full disk or a mistake in the settings, so that the work is tried again later."""
        try:
            yield
        except (TellbackError, OSError) as error:
            self.notice(str(error))
            time.sleep(5 * TICK_SECONDS)

    def follow_sources(self) -> None:
        with self.surviving():
            if problem := unfollowed_logs(self.registry.home.settings()):
                self.notice(f"{problem} {HOW_TO_FOLLOW}")
            mask_anew(self.registry.agents(), Run(self.tell))
        while True:
            with self.surviving():
                self._follow_until_sources_change()

    def work_off_backlog(self) -> None:
        loader = EmbedderLoader(self.registry.home.path, self.registry.embedding, ChildEmbedder)
        activity = Activity(self.registry)
        while True:
            with self.surviving():
                if agents := activity.changed_agents():
                    run = Run(self.tell)
                    has_model = embed_backlog(loader, agents, run)
                    for text in run.report.notices:
                        self.notice(text)
                    if not has_model:
                        time.sleep(_RETRY_MODEL_SECONDS)
                        activity = Activity(self.registry)
                    if len(agents) >= FEWEST_AGENTS:  # as at the start, when all count as changed
                        update_combined_index(self.registry.home, self.registry.agents(), loader.model_id())
            time.sleep(TICK_SECONDS)

    def watch_repositories(self) -> None:
        repositories = Repositories(self.registry, self.notice)
        while True:
            with self.surviving():
                repositories.watch_until_folders_change()

    def send_episodes(self) -> None:
        activity, next_round = Activity(self.registry), 0.0
        while True:
            with self.surviving():
                is_configured = self.registry.home.settings().graphiti is not None
                if is_configured and (activity.changed_agents() or time.monotonic() >= next_round):
                    next_round = time.monotonic() + _RETRY_GRAPH_SECONDS
                    try:
                        send_due(self.registry)
                    except GraphUnavailable as error:
                        self.notice(str(error))
                        time.sleep(_RETRY_GRAPH_SECONDS)
            time.sleep(TICK_SECONDS)

    def _follow_until_sources_change(self) -> None:
        watched = self._watched_paths()
        is_complete, next_rescan = False, 0.0
        for has_changed in self._changes(watched):
            if must_rescan := time.monotonic() >= next_rescan:
                self._open_logs.relist(self.registry.home.settings().followed())
                next_rescan = time.monotonic() + _RESCAN_SECONDS
            if has_changed or must_rescan or not is_complete:
                run = Run(self.tell, _LONGEST_RUN_SECONDS)
                purge_before_reading(self.registry.home, self.registry.agents())
                index_sources(self.registry, self.registry.home.settings().followed(), run)
                if is_complete := run.is_complete:
                    self.tell(Progress("keyword_ready"))
            if self._watched_paths() != watched:
                return

    def _watched_paths(self) -> list[str]:
        """Return the folders to watch. A file may be replaced or change in its WAL, so its folder counts."""
        paths = (Path(source.path) for source in self.registry.home.settings().followed())
        return sorted({str(path if path.is_dir() else path.parent) for path in paths if path.exists()})

    def _changes(self, paths: list[str]) -> Iterator[bool]:
        """Yield True after a change, and False at each tick without one."""
        yield True
        if paths:
            try:
                batches = watchfiles.watch(
                    *paths,
                    watch_filter=_may_be_a_log,
                    debounce=500,
                    step=100,
                    rust_timeout=int(TICK_SECONDS * 1000),
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                )
                for number, changes in enumerate(batches):
                    has_grown = self._open_logs.have_changed(path for _, path in changes)
                    # The first also covers whatever was written before the watch was in place.
                    yield has_grown or bool(changes) or not number
            except (OSError, RuntimeError) as error:
                self.notice(f"Looking for new logs by polling, as watching failed: {error}")
        while True:
            time.sleep(TICK_SECONDS)
            yield bool(paths)


def _may_be_a_log(_: watchfiles.Change, path: str) -> bool:
    """Tell whether a path may be a log. Writing to an agent among the logs must not start a round."""
    return "agent.db" not in path and not path.endswith("-shm")


if __name__ == "__main__":
    _worker = Worker(Path(sys.argv[1]))
    run_as_child(
        _worker.follow_sources, _worker.work_off_backlog, _worker.send_episodes, _worker.watch_repositories
    )
