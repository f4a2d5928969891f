"""The child process that keeps shared agents pushed. However the server fails, only this process waits."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.core.errors import TellbackError
from tellback.core.files import locked
from tellback.core.results import Progress
from tellback.features.background import Activity, run_as_child, tell
from tellback.integrations.team.server import Server, require_extra

_TICK_SECONDS = 2.0
_LONGEST_WAIT_SECONDS = 300.0
# A busy agent changes all the time, and comparing it with its copy must not take a whole core.
_REST_PER_SECOND_OF_WORK = 4


class Pusher:
    def __init__(self, home: Path) -> None:
        self._registry = Registry(Home(home))
        self._server = Server()
        self._activity = Activity(self._registry)
        self._refused: list[str] = []

    def run(self) -> None:
        wait, is_failing = _TICK_SECONDS, False
        while True:
            began = time.monotonic()
            try:
                if self._has_news() or is_failing:
                    self._push()
            except (TellbackError, OSError) as error:
                if not is_failing:
                    tell(Progress("notice", text=f"Shared projects are not pushed for now. {error}"))
                wait, is_failing = 2 * wait if is_failing else _TICK_SECONDS, True
            else:
                if is_failing:
                    tell(Progress("notice", text="Shared projects are pushed again."))
                rest = _REST_PER_SECOND_OF_WORK * (time.monotonic() - began)
                wait, is_failing = max(rest, _TICK_SECONDS), False
            wait = min(wait, _LONGEST_WAIT_SECONDS)
            time.sleep(wait)

    def _has_news(self) -> bool:
        team, changed = self._registry.home.settings().team, self._activity.changed_agents()
        return bool(team.forgotten) or any(agent.id in team.shared for agent in changed)

    def _push(self) -> None:
        require_extra()
        from tellback.integrations.team.sharing import push_agents

        refused = push_agents(self._server, self._registry, [], lambda _: None).refused
        for reason in refused:
            if reason not in self._refused:
                tell(Progress("notice", text=reason))
        self._refused = refused


def _give_way_to_forget(home: Path) -> None:
    """Exit when `forget` runs, which would wait for a push's snapshot as long as the server stalls."""
    while True:
        time.sleep(_TICK_SECONDS)
        with suppress(OSError), locked(home / "locks" / "forget", wait=False) as is_free:
            if not is_free:
                os._exit(0)  # the parent starts a new child


if __name__ == "__main__":
    _home = Path(sys.argv[1])
    run_as_child(Pusher(_home).run, lambda: _give_way_to_forget(_home))
