"""The team index behind the interface of `Library`, so that every front end can read either."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, NoReturn, get_args

from tellback.core.errors import InvalidInput
from tellback.core.results import (
    Agent,
    NewMessages,
    Page,
    Progress,
    PushReport,
    SearchType,
    Session,
    Stats,
    StatsBy,
    TeamStatus,
    Transcript,
)
from tellback.core.times import When
from tellback.integrations.team.server import Server, require_extra
from tellback.library import Library, PathLike
from tellback.search.filters import Filters, check_choice, make_filters
from tellback.usage.prices import PriceTable, price_table
from tellback.usage.stats import tally

if TYPE_CHECKING:
    from psycopg import Connection

    from tellback.search.engine import Outcome


class TeamLibrary(Library):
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

    def init(self, *, members: Sequence[str] = (), readers: Sequence[str] = ()) -> bool:
        """Make the index, for this library's embedding model, and let these database roles in.

        False if it was there already.
        """
        from tellback.integrations.team.sharing import initialise

        return initialise(self._server, self._loader, members, readers)

    def push(
        self, agents: Sequence[str] = (), *, progress: Callable[[Progress], None] | None = None
    ) -> PushReport:
        """Share these local agents, and send what is new in them. With none, push all that are shared."""
        from tellback.integrations.team.sharing import push_agents

        super().refresh()
        named = [self._registry.agent(name) for name in ([agents] if isinstance(agents, str) else agents)]
        return push_agents(self._server, self._registry, named, progress or (lambda _: None))

    def remove(self, agents: Sequence[str]) -> list[str]:
        """Stop sharing agents, and take them out of the team index. Returns the ids that they had there."""
        from tellback.integrations.team.sharing import remove_agents

        return remove_agents(self._server, self._registry, [agents] if isinstance(agents, str) else agents)

    def status(self) -> TeamStatus:
        from tellback.integrations.team.sharing import status

        return status(self._server, self._registry)

    def show(
        self, id: str, *, around: int = 5, offset: int = 0, limit: int | None = None, agent: str | None = None
    ) -> Transcript:
        from tellback.integrations.team.browse import resolve, transcript

        with self._reading(agent) as (connection, key):
            return transcript(connection, resolve(connection, key, id), self._prices(), around, offset, limit)

    def sessions(
        self, *, agent: str | None = None, tool: str | None = None, limit: int = 50, offset: int = 0
    ) -> Page[Session]:
        from tellback.integrations.team.browse import list_sessions

        with self._reading(agent) as (connection, key):
            return list_sessions(connection, key, make_filters(tool=tool).tool, limit, offset)

    def agents(self) -> list[Agent]:
        from tellback.integrations.team.browse import list_agents
        from tellback.integrations.team.usage import count_usage

        with self._reading(None) as (connection, _):
            agents = {agent.id: agent for agent in list_agents(connection)}
            counted = count_usage(connection, "agent", None, Filters(), self._prices(), once=False)
            for row in tally("agent", self._prices(), counted).rows:
                agent = agents[row.key]
                agent.total_tokens, agent.total_cost = row.tokens_input + row.tokens_output, row.cost
                agent.unpriced_responses = row.unpriced_responses
        return list(agents.values())

    def stats(
        self,
        *,
        by: StatsBy = "day",
        agent: str | None = None,
        tool: str | None = None,
        since: When | None = None,
        until: When | None = None,
    ) -> Stats:
        from tellback.integrations.team.usage import count_usage

        check_choice("by", by, get_args(StatsBy))
        filters = make_filters(tool=tool, since=since, until=until)
        with self._reading(agent) as (connection, key):
            return tally(by, self._prices(), count_usage(connection, by, key, filters, self._prices()))

    def is_empty(self) -> bool:
        """Never, so that no front end fills it from this machine's logs."""
        return False

    def refresh(self, seconds: float = 1.0) -> bool:
        return True

    def agent_for(self, folder: PathLike) -> str | None:
        return None

    def follow(self, listener: Callable[[Progress | NewMessages], None] | None = None) -> Any:
        """There is nothing to follow."""
        return ExitStack()

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise InvalidInput("That works on a machine's own agents, not on the team index; leave out --team.")

    index = export = import_agent = forget = restore = doctor = why = watch = unwatch = _refuse
    episodes = recent = track_message = add_memory = graph_status = graph_send = graph_search = _refuse

    def _search(
        self, query: str, type: SearchType, agent: str | None, filters: Filters, limit: int
    ) -> "Outcome":
        from tellback.integrations.team.search import TeamSearch

        check_choice("type", type, get_args(SearchType))
        return TeamSearch(self._server, self._loader, self._prices()).search(
            query, type, agent, filters, limit
        )

    def _prices(self) -> PriceTable:
        return price_table(self._registry.home.settings())

    @contextmanager
    def _reading(self, agent: str | None) -> Iterator[tuple["Connection[Any]", str | None]]:
        from tellback.integrations.team import browse, schema

        with self._server.reading() as connection:
            schema.read_settings(connection)
            yield connection, browse.agent_key(connection, agent)
