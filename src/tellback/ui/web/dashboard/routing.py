"""What every route needs: the open library, and a template as a response."""

from contextvars import ContextVar
from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse
from starlette.requests import HTTPConnection

from tellback.core.errors import NotFound
from tellback.core.results import Agent
from tellback.library import Library
from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.web.dashboard.rendering import render

signed_in = ContextVar("signed_in", default=False)
"""Whether the request needed the token and had it. Its page then offers to sign out."""


async def _library(request: Request) -> AnyLibrary:
    library: AnyLibrary = request.app.state.library
    return library


Open = Annotated[AnyLibrary, Depends(_library)]
Offset = Annotated[int, Query(ge=0)]


async def _own_library(library: Open) -> Library:
    if isinstance(library, TeamLibrary):
        raise NotFound(
            "This page needs a machine's own library, and this is the team index; "
            "run `tellback serve` without --team to use it."
        )
    return library


Own = Annotated[Library, Depends(_own_library)]


def page(library: AnyLibrary, template: str, *, status: int = 200, **values: object) -> HTMLResponse:
    is_team = isinstance(library, TeamLibrary)
    return HTMLResponse(render(template, team=is_team, signed_in=signed_in.get(), **values), status)


def is_from_another_site(connection: HTTPConnection) -> bool:
    return connection.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")


def latest_projects(library: AnyLibrary) -> list[Agent]:
    """Return the projects, last active first."""
    return sorted(library.agents(), key=lambda agent: agent.last_conversation or "", reverse=True)


def project_named(library: AnyLibrary, id: str) -> Agent:
    found = next((agent for agent in library.agents() if agent.id == id), None)
    if found is None:
        raise NotFound(f"There is no project {id!r}; choose one on the Projects page.")
    return found
