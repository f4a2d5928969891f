"""The routes under /api. Each parses its parameters, calls the library, and encodes the answer.

A route's name is its operation id in OpenAPI, and its docstring the description. An export or an import
carries the archive itself, and never names a place on the server.
"""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from tellback.core.errors import InvalidInput, NotFound, TellbackError
from tellback.core.results import (
    Context,
    Episode,
    ExportReport,
    ImportReport,
    Page,
    SearchResults,
    Session,
    Stats,
    StatsBy,
    Transcript,
    Why,
)
from tellback.features.transfer.export_file import Refused
from tellback.ui.display import safe_json
from tellback.ui.web.access import LARGEST_IMPORT
from tellback.ui.web.api_schema import (
    Agent,
    AgentId,
    Agents,
    AgentSearch,
    Branch,
    ContextSearch,
    Export,
    File,
    Id,
    LibrarySearch,
    Limit,
    Name,
    Offset,
    Since,
    Tool,
    Until,
    refuse_unknown,
    returns,
)
from tellback.ui.web.archives import download, scratch_file
from tellback.ui.web.dashboard.routing import Open

router = APIRouter(prefix="/api", dependencies=[Depends(refuse_unknown)])
# Left out of a team's server.
transfer_router = APIRouter(prefix="/api", dependencies=[Depends(refuse_unknown)])

_BYTES = {"schema": {"type": "string", "format": "binary"}}
_EXPORT_RESPONSES = returns(ExportReport, "The archive, or for a dry run its report.")
_EXPORT_RESPONSES[200]["content"]["application/gzip"] = _BYTES


@router.get("/search", responses=returns(SearchResults, "Hits, best first."))
def search(library: Open, asked: Annotated[LibrarySearch, Query()]) -> Response:
    """Find messages by meaning and by keyword, in every project or those named."""
    return _json(library.search(**dict(asked)))


@router.get("/agents/{id}/search", responses=returns(SearchResults, "Hits, best first."))
def search_agent(library: Open, id: AgentId, asked: Annotated[AgentSearch, Query()]) -> Response:
    """Find messages by meaning and by keyword, in one project."""
    return _json(library.search(agent=id, **dict(asked)))


@router.get("/context", responses=returns(Context, "One cited text, and the hits that it quotes."))
def get_context(library: Open, asked: Annotated[ContextSearch, Query()]) -> Response:
    """The best passages for a model, within a budget of tokens."""
    return _json(library.context(**dict(asked)))


@router.get("/agents/discover", responses=returns(Agents, "Every project."))
def discover_agents(library: Open) -> Response:
    """The projects, with their size, cost and status."""
    return _json(Agents(library.agents()))


@router.get("/sessions", responses=returns(Page[Session], "A page of sessions."))
def list_sessions(
    library: Open,
    agent: Agent = (),
    tool: Tool = None,
    since: Since = None,
    until: Until = None,
    branch: Branch = None,
    file: File = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Response:
    """Those active last come first."""
    return _json(
        library.sessions(
            agent=agent,
            tool=tool,
            since=since,
            until=until,
            branch=branch,
            file=file,
            limit=limit,
            offset=offset,
        )
    )


# A log may give its session any id, even one with a slash.
@router.get("/sessions/{id:path}", responses=returns(Transcript, "The session and a page of its messages."))
def get_session(library: Open, id: Id, agent: Agent = (), limit: Limit = 200, offset: Offset = 0) -> Response:
    """A session in reading order. `session.messages` counts all of its messages."""
    transcript = library.show(id, agent=agent, limit=limit, offset=offset, around=0)
    if transcript.focus is not None:
        raise NotFound(f"{id!r} is a message; ask /api/messages for it.")
    return _json(transcript)


@router.get("/messages/{id}", responses=returns(Transcript, "The message (`focus`) and its surroundings."))
def get_message(
    library: Open,
    id: Id,
    agent: Agent = (),
    around: Annotated[int, Query(ge=0, le=100, description="Dialogue messages on each side.")] = 5,
) -> Response:
    """A message, whole, in its conversation."""
    transcript = library.show(id, agent=agent, around=around, limit=1)
    if transcript.focus is None:
        raise NotFound(f"{id!r} is a session; ask /api/sessions for it.")
    return _json(transcript)


@router.get("/episodes", responses=returns(Page[Episode], "A page of episodes."))
def list_episodes(library: Open, agent: Agent = (), limit: Limit = 50, offset: Offset = 0) -> Response:
    """What was recorded that is no log line, newest first."""
    return _json(library.episodes(agent=agent, limit=limit, offset=offset))


@router.get("/agents/{id}/why", responses=returns(Why, "Commits, with their links and reasons."))
def explain(
    library: Open,
    id: AgentId,
    target: Annotated[Name, Query(description="A revision, a range, a path, or path:line.")] = ".",
    limit: Annotated[int, Query(ge=1, le=200, description="At most this many commits.")] = 20,
) -> Response:
    """The conversations behind changes in the git repository of this project."""
    return _json(library.why(target, agent=id, limit=limit))


@router.get("/stats", responses=returns(Stats, "Totals, and a row for each key."))
def get_stats(
    library: Open,
    by: StatsBy = "day",
    agent: Agent = (),
    tool: Tool = None,
    since: Since = None,
    until: Until = None,
) -> Response:
    """Tokens and their cost at API list prices. Days are those of the server's time zone."""
    return _json(library.stats(by=by, agent=agent, tool=tool, since=since, until=until))


@transfer_router.get("/agents/{id}/export", responses=_EXPORT_RESPONSES)
def export_agent(request: Request, library: Open, id: AgentId, asked: Annotated[Export, Query()]) -> Response:
    """A project as one .tar.gz, with secrets masked and paths replaced."""
    if asked.raw and request.app.state.access.token is None:
        # Every user of the machine can reach a loopback port, and the kept copies are private to one.
        raise HTTPException(403, "raw needs a server started with --token; or use `tellback export --raw`.")
    with scratch_file(library) as file:
        report = library.export(id, file, **dict(asked))
        return _json(report) if asked.dry_run else download(file, report.agent)


@transfer_router.post(
    "/import",
    responses=returns(ImportReport, "What was added."),
    description=f"Verify an export and add it. The body is the archive, up to {LARGEST_IMPORT >> 30} GiB.",
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": _BYTES}}},
)
async def import_agent(
    request: Request,
    library: Open,
    name: Annotated[Name | None, Query(alias="as", description="Give the project this id.")] = None,
) -> Response:
    if name is not None and not name.strip():
        raise InvalidInput("as is blank; give a name, or leave it out.")
    with scratch_file(library) as file:
        try:
            with file.open("wb") as upload:
                async for chunk in request.stream():
                    await run_in_threadpool(upload.write, chunk)
            return _json(await run_in_threadpool(library.import_agent, file, name=name))
        except ClientDisconnect:
            raise InvalidInput("The body was cut short; send it again.") from None
        except TellbackError as error:
            kind = InvalidInput if isinstance(error, Refused | InvalidInput) else TellbackError
            told = str(error).replace(str(file), "the uploaded file")
            raise kind(told[:1].upper() + told[1:]) from None


def _json(value: object) -> Response:
    return Response(safe_json(value), media_type="application/json")
