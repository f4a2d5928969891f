"""The routes: whole pages, and under /fragments the pieces that their scripts fetch."""

from collections.abc import Mapping
from typing import Annotated, Any, cast

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from tellback.core.errors import TeamUnavailable, TellbackError
from tellback.core.results import SearchType
from tellback.readers.registry import all_readers
from tellback.team_library import AnyLibrary
from tellback.ui.web.dashboard.conversation import Pager
from tellback.ui.web.dashboard.routing import Offset, Open, page

SEARCH_FIELDS = ("q", "agent", "kind", "tool", "type", "since", "until", "session")
"""The search form's fields, which are the parameters of its address."""
_FILTERS = [name for name in SEARCH_FIELDS if name not in ("q", "type")]
_HITS = 20
_MOST_HITS = 200
_RECENT_SESSIONS = 12
_ROWS = 40

router = APIRouter()

Limit = Annotated[int, Query(ge=1, le=_MOST_HITS)]


@router.get("/")
def home(request: Request, library: Open, limit: Limit = _HITS) -> HTMLResponse:
    return page(
        library,
        "search.html",
        agents=library.agents(),
        tools=sorted({reader.tool for reader in all_readers()}),
        answer=_search(library, request.query_params, limit),
    )


@router.get("/fragments/results")
def results(request: Request, library: Open, limit: Limit = _HITS) -> HTMLResponse:
    return page(library, "parts/results.html", answer=_search(library, request.query_params, limit))


@router.get("/sessions")
def sessions(library: Open, agent: str = "", offset: Offset = 0) -> HTMLResponse:
    found = library.sessions(agent=agent or None, limit=_ROWS, offset=offset)
    return page(library, "sessions.html", sessions=found, agent=agent)


@router.get("/sessions/{id:path}")
def session(
    library: Open,
    id: str,
    agent: str = "",
    message: str = "",
    start: str = "",
    stop: str = "",
    end: bool = False,
) -> HTMLResponse:
    pager = Pager(library, agent or None, id)
    part = pager.around(message) if message else pager.last() if end else pager.between(start, stop)
    return page(library, "session.html", part=part, view={"focus": message, "full": False, "served": True})


@router.get("/fragments/part")
def session_part(
    library: Open, agent: str, session: str, message: str = "", start: str = "", stop: str = ""
) -> HTMLResponse:
    part = Pager(library, agent, session).between(start, stop)
    return page(library, "parts/part.html", part=part, view={"focus": message, "full": False, "served": True})


@router.get("/fragments/text")
def whole_text(library: Open, agent: str, id: str) -> HTMLResponse:
    found = library.show(id, around=0, limit=1, agent=agent)
    return page(
        library, "parts/text.html", messages=found.messages, view={"focus": "", "full": True, "served": True}
    )


def _search(library: AnyLibrary, parameters: Mapping[str, str], limit: int) -> dict[str, object]:
    """Return what stands below the form: hits, the recent sessions while it is empty, or what to change."""
    form = {name: parameters.get(name, "").strip() for name in SEARCH_FIELDS}
    filters: dict[str, Any] = {name: form[name] or None for name in _FILTERS}
    values: dict[str, object] = {"form": form, "results": None, "recent": None, "problem": None, "more": 0}
    try:
        if not form["q"]:
            recent = library.sessions(agent=filters["agent"], tool=filters["tool"], limit=_RECENT_SESSIONS)
            return values | {"recent": recent}
        search_type = cast(SearchType, form["type"] or "hybrid")
        results = library.search(form["q"], type=search_type, limit=limit, **filters)
    except TeamUnavailable:
        raise  # no change to the form would help
    except TellbackError as error:
        return values | {"problem": str(error)}
    has_more = results.count == limit < _MOST_HITS
    return values | {"results": results, "more": min(limit + _HITS, _MOST_HITS) if has_more else 0}
