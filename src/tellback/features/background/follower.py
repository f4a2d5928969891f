"""The parent's side: keeps a worker running, and tells a listener of progress and new messages."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.core.errors import TellbackError
from tellback.core.results import NewMessages, Progress
from tellback.features.background import Activity
from tellback.integrations.team.server import URL_VARIABLE
from tellback.store import reading
from tellback.store.database import Database

Listener = Callable[[Progress | NewMessages], None]

_TAKE_OVER_SECONDS = 3.0
_AFTER_CRASH_SECONDS = 60.0
_LOOK_SECONDS = 0.5
# Looking at an agent takes about 50 microseconds. This keeps a large library idle under 1% of a core.
_LOOK_SECONDS_PER_AGENT = 0.02
_MOST_MESSAGES_TOLD = 200


class Follower:
    """Runs from its creation until `close`. The listener is called from other threads."""

    def __init__(
        self, registry: Registry, listener: Listener | None, set_stale: Callable[[bool], None]
    ) -> None:
        self._registry = registry
        self._listener = listener
        self._set_stale = set_stale
        self._stop = threading.Event()
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._child_lock = threading.Lock()
        self._last_rows: dict[LocalAgent, int] = {}
        self._activity = Activity(registry)
        tasks = [self._supervise, self._supervise_pushing]
        if listener:
            self._last_rows = dict(ask_each(self._activity.changed_agents(), _last_row))
            tasks.append(self._look_for_messages)
        self._threads = [threading.Thread(target=task, daemon=True) for task in tasks]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop.set()
        with self._child_lock:
            for child in self._children.values():
                if child.stdin:
                    child.stdin.close()
        for thread in self._threads:
            thread.join()
        # Opening and closing a database is what folds in a journal that the child left.
        with suppress(TellbackError, OSError):
            agents = self._registry.agents()
            left = [each for each in agents if each.database.with_name(f"{each.database.name}-wal").exists()]
            list(ask_each(left, _last_row))

    def _supervise(self) -> None:
        while not self._stop.is_set():
            with (
                suppress(OSError),
                self._registry.home.lock("background", wait=False) as is_ours,
            ):
                if is_ours:
                    self._run_child("worker")
            self._stop.wait(_TAKE_OVER_SECONDS)

    def _supervise_pushing(self) -> None:
        """Keep a pusher running, apart from the worker, whose process may lack the team's address."""
        while not self._shares_anything():
            if self._stop.wait(_TAKE_OVER_SECONDS):
                return
        if not os.environ.get(URL_VARIABLE, "").strip():
            text = f"Shared projects are not pushed from here, as {URL_VARIABLE} is not set; set it."
            self._pass_on(Progress("notice", text=text))
            return
        while not self._stop.is_set():
            with suppress(OSError), self._registry.home.lock("pushing", wait=False) as is_ours:
                if is_ours:
                    self._run_child("pusher")
                    if not self._stop.is_set() and self._children["pusher"].returncode:
                        self._stop.wait(_AFTER_CRASH_SECONDS)
            self._stop.wait(_TAKE_OVER_SECONDS)

    def _shares_anything(self) -> bool:
        try:
            team = self._registry.home.settings().team
        except (TellbackError, OSError):  # the worker tells of it
            return False
        return bool(team.shared or team.forgotten)

    def _run_child(self, module: str) -> None:
        # -P keeps the working directory, which may be any project, off the child's import path.
        command = [sys.executable, "-P", "-m", f"{__package__}.{module}", str(self._registry.home.path)]
        with self._child_lock:
            if self._stop.is_set():
                return
            # In a session of its own, so that Ctrl-C reaches the parent alone.
            self._children[module] = child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        with child:
            for line in child.stdout or ():
                with suppress(msgspec.DecodeError):  # a library printed something
                    self._pass_on(msgspec.json.decode(line, type=Progress))

    def _pass_on(self, progress: Progress) -> None:
        if progress.stage in ("reading", "keyword_ready"):
            self._set_stale(progress.stage == "reading" and progress.done < progress.total)
        if self._listener:
            self._listener(progress)

    def _look_for_messages(self) -> None:
        while not self._stop.wait(max(_LOOK_SECONDS, len(self._last_rows) * _LOOK_SECONDS_PER_AGENT)):
            with suppress(TellbackError, OSError):
                for _, news in ask_each(self._activity.changed_agents(), self._news):
                    if news and self._listener:
                        self._listener(news)

    def _news(self, agent: LocalAgent, database: Database) -> NewMessages | None:
        before, last = self._last_rows.get(agent, 0), reading.last_row(database)
        self._last_rows[agent] = last
        if last <= before:
            return None
        rows = list(range(max(before, last - _MOST_MESSAGES_TOLD) + 1, last + 1))
        return NewMessages(
            agent=agent.id,
            count=last - before,
            sessions=reading.sessions_after(database, before),
            messages=list(reading.read_messages(database, agent.id, rows, whole=False).values()),
        )


def _last_row(_: LocalAgent, database: Database) -> int:
    return reading.last_row(database)
