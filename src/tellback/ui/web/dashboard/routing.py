"""What every route needs: the open library, and a template as a response."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse

from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.web.dashboard.rendering import render


async def _library(request: Request) -> AnyLibrary:
    library: AnyLibrary = request.app.state.library
    return library


Open = Annotated[AnyLibrary, Depends(_library)]
Offset = Annotated[int, Query(ge=0)]


def page(library: AnyLibrary, template: str, *, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, team=isinstance(library, TeamLibrary), **values), status)
