"""The routes that search, browse and count. A route's name is its operation id in OpenAPI."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from tellback.core.errors import NotFound
from tellback.core.results import (
    Context,
    Episode,
    Page,
    SearchResults,
    Session,
    Stats,
    StatsBy,
    Transcript,
    Why,
)
from tellback.ui.web.api.answers import Agents, answer, returns
from tellback.ui.web.api.parameters import (
    Agent,
    AgentId,
    AgentSearch,
    ContextSearch,
    EndDate,
    LibrarySearch,
    Limit,
    Name,
    Offset,
    StartDate,
    Tool,
    library_of,
    refuse_unknown,
)

router = APIRouter(prefix="/api", dependencies=[Depends(refuse_unknown)])

Id = Annotated[Name, Path(description="The id, or its start.")]


@router.get("/search", responses=returns(SearchResults, "Hits, best first."))
def search(request: Request, asked: Annotated[LibrarySearch, Query()]) -> Response:
    """Find messages by meaning and by keyword, in every agent."""
    return answer(
        library_of(request).search(asked.q, agent=asked.agent, limit=asked.limit, **asked.options())
    )


@router.get("/agents/{id}/search", responses=returns(SearchResults, "Hits, best first."))
def search_agent(request: Request, id: AgentId, asked: Annotated[AgentSearch, Query()]) -> Response:
    """Find messages by meaning and by keyword, in one agent."""
    return answer(library_of(request).search(asked.q, agent=id, limit=asked.limit, **asked.options()))


@router.get("/context", responses=returns(Context, "One cited text, and the hits that it quotes."))
def get_context(request: Request, asked: Annotated[ContextSearch, Query()]) -> Response:
    """The best passages for a model, within a budget of tokens."""
    library = library_of(request)
    return answer(library.context(asked.q, agent=asked.agent, budget=asked.budget, **asked.options()))


@router.get("/agents/discover", responses=returns(Agents, "Every agent."))
def discover_agents(request: Request) -> Response:
    """The agents, with their size, cost and status."""
    return answer(Agents(library_of(request).agents()))


@router.get("/sessions", responses=returns(Page[Session], "A page of sessions."))
def list_sessions(
    request: Request, agent: Agent = None, tool: Tool = None, limit: Limit = 50, offset: Offset = 0
) -> Response:
    """Those active last come first."""
    return answer(library_of(request).sessions(agent=agent, tool=tool, limit=limit, offset=offset))


# A log may give its session any id, even one with a slash.
@router.get("/sessions/{id:path}", responses=returns(Transcript, "The session and a page of its messages."))
def get_session(
    request: Request, id: Id, agent: Agent = None, limit: Limit = 200, offset: Offset = 0
) -> Response:
    """A session in reading order. `session.messages` counts all of its messages."""
    transcript = library_of(request).show(id, agent=agent, limit=limit, offset=offset, around=0)
    if transcript.focus is not None:
        raise NotFound(f"{id!r} is a message; ask /api/messages for it.")
    return answer(transcript)


@router.get("/messages/{id}", responses=returns(Transcript, "The message (`focus`) and its surroundings."))
def get_message(
    request: Request,
    id: Id,
    agent: Agent = None,
    around: Annotated[int, Query(ge=0, le=100, description="Dialogue messages on each side.")] = 5,
) -> Response:
    """A message, whole, in its conversation."""
    transcript = library_of(request).show(id, agent=agent, around=around, limit=1)
    if transcript.focus is None:
        raise NotFound(f"{id!r} is a session; ask /api/sessions for it.")
    return answer(transcript)


@router.get("/episodes", responses=returns(Page[Episode], "A page of episodes."))
def list_episodes(request: Request, agent: Agent = None, limit: Limit = 50, offset: Offset = 0) -> Response:
    """What was recorded that is no log line, newest first."""
    return answer(library_of(request).episodes(agent=agent, limit=limit, offset=offset))


@router.get("/agents/{id}/why", responses=returns(Why, "Commits, with their links and reasons."))
def explain(
    request: Request,
    id: AgentId,
    target: Annotated[Name, Query(description="A revision, a range, a path, or path:line.")] = ".",
    limit: Annotated[int, Query(ge=1, le=200, description="At most this many commits.")] = 20,
) -> Response:
    """The conversations behind changes in the git repository of this agent's project."""
    return answer(library_of(request).why(target, agent=id, limit=limit))


@router.get("/stats", responses=returns(Stats, "Totals, and a row for each key."))
def get_stats(
    request: Request,
    by: StatsBy = "day",
    agent: Agent = None,
    tool: Tool = None,
    start_date: StartDate = None,
    end_date: EndDate = None,
) -> Response:
    """Tokens and their cost at API list prices. Days are those of the server's time zone."""
    return answer(library_of(request).stats(by=by, agent=agent, tool=tool, since=start_date, until=end_date))
