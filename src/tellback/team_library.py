"""The public API of the team index. It reads as `Library` does, so every front end can serve either."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from tellback.agents.agent import LocalAgent
from tellback.base_library import BaseLibrary, PathLike
from tellback.core.errors import InvalidInput
from tellback.core.results import Agent, NewMessages, Progress, PushReport, Stats, StatsBy, TeamStatus
from tellback.integrations.team.server import Server, require_extra
from tellback.library import Library
from tellback.search import Filters, Names, each_name

if TYPE_CHECKING:
    from tellback.integrations.team.backend import TeamBackend


class TeamLibrary(BaseLibrary):
    """Reads the team index at `TELLBACK_TEAM_URL`, and pushes this machine's agents to it.

    `search`, `context`, `show`, `sessions`, `agents` and `stats` answer from the team index.
    What would read or change local agents is refused: use a `Library` for that.
    """

    def __init__(self, home: PathLike | None = None) -> None:
        require_extra()
        super().__init__(home)
        self._server = Server()

    def close(self) -> None:
        self._server.close()
        super().close()

    def init(
        self,
        *,
        members: Sequence[str] = (),
        readers: Sequence[str] = (),
        progress: Callable[[Progress], None] | None = None,
    ) -> bool:
        """Make the index, for this library's embedding model, and let these database roles in.

        False if it was there already. One of an older format is migrated, and `progress` is told so.
        """
        from tellback.integrations.team.sharing import initialise

        return initialise(self._server, self._loader, members, readers, progress or (lambda _: None))

    def push(
        self, agents: Sequence[str] = (), *, progress: Callable[[Progress], None] | None = None
    ) -> PushReport:
        """Share these local agents, and send what is new in them. With none, push all that are shared."""
        from tellback.integrations.team.sharing import push_agents

        return push_agents(
            self._server, self._registry, self._caught_up(agents), progress or (lambda _: None)
        )

    def preview(self, agents: Sequence[str] = (), *, only_first: bool = False) -> PushReport:
        """Return in `previews` what `push` would send, and send and share nothing.

        `only_first` passes over the agents that were pushed before.
        """
        from tellback.integrations.team.sharing import preview_agents

        return preview_agents(self._server, self._registry, self._caught_up(agents), only_first=only_first)

    def _caught_up(self, agents: Sequence[str]) -> list[LocalAgent]:
        """Read the newest logs, and return the local agents of these names."""
        with Library(self.home) as local:
            local.refresh()
        return [self._registry.agent(name) for name in ([agents] if isinstance(agents, str) else agents)]

    def remove(self, agents: Sequence[str]) -> list[str]:
        """Stop sharing agents, and take them out of the team index. Returns the ids that they had there."""
        from tellback.integrations.team.sharing import remove_agents

        return remove_agents(self._server, self._registry, [agents] if isinstance(agents, str) else agents)

    def status(self) -> TeamStatus:
        """Return the team's agents, and whether those pushed from here are up to date."""
        from tellback.integrations.team.sharing import status

        return status(self._server, self._registry)

    def agents(self) -> list[Agent]:
        with self._open(None) as backend:
            return backend.agents()

    def is_empty(self) -> bool:
        """Return False, so that no front end fills it from this machine's logs."""
        return False

    def refresh(self, seconds: float = 1.0) -> bool:
        return True

    def agent_for(self, folder: PathLike) -> str | None:
        return None

    def follow(self, listener: Callable[[Progress | NewMessages], None] | None = None) -> Any:
        """Return something to close, as there is nothing to follow."""
        return ExitStack()

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise InvalidInput("That works on a machine's own projects, not on the team index; leave out --team.")

    index = export = import_agent = forget = restore = doctor = why = watch = unwatch = _refuse
    episodes = recent = track_message = add_memory = graph_status = graph_send = graph_search = _refuse
    recaps = handover = resume = merge = sync = rules = overview = _refuse
    recall = backtest = recalled = switch_recall = _refuse

    @contextmanager
    def _open(self, agent: Names) -> Iterator["TeamBackend"]:
        from tellback.integrations.team.backend import TeamBackend

        with self._server.reading() as connection:
            yield TeamBackend(connection, each_name(agent), self._prices(), self._loader)

    def _stats(self, by: StatsBy, agent: Names, filters: Filters) -> Stats:
        with self._open(agent) as backend:
            return backend.stats(by, filters)


# Released programs may test `isinstance(team, Library)`. To tell the two apart, test for `TeamLibrary`.
Library.register(TeamLibrary)

AnyLibrary = Library | TeamLibrary
"""What a front end takes that also calls the methods which the team index refuses."""
