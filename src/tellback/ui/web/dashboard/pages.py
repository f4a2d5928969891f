"""The routes: whole pages, and under /fragments the pieces that their scripts fetch."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import HTMLResponse

from tellback.core.errors import NotFound, TeamUnavailable, TellbackError
from tellback.core.results import SearchType, Stats, Why
from tellback.readers.registry import all_readers
from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.display import NO_EVIDENCE, REASON_LABELS, local_time
from tellback.ui.web.dashboard import charts
from tellback.ui.web.dashboard.conversation import Pager
from tellback.ui.web.dashboard.rendering import render

SEARCH_FIELDS = ("q", "agent", "kind", "tool", "type", "since", "until", "session")
"""The search form's fields, which are the parameters of its address."""
_FILTERS = [name for name in SEARCH_FIELDS if name not in ("q", "type")]
_HITS = 20
_MOST_HITS = 200
_RECENT_SESSIONS = 12
_ROWS = 40
_COMMITS = 12
_MOST_COMMITS = 200
_COSTLIEST_SESSIONS = 8

router = APIRouter()


async def _library(request: Request) -> AnyLibrary:
    library: AnyLibrary = request.app.state.library
    return library


Open = Annotated[AnyLibrary, Depends(_library)]
Limit = Annotated[int, Query(ge=1, le=_MOST_HITS)]
Offset = Annotated[int, Query(ge=0)]


def page(library: AnyLibrary, template: str, *, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, team=isinstance(library, TeamLibrary), **values), status)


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


@router.get("/agents")
def agents(library: Open, offset: Offset = 0) -> HTMLResponse:
    found = sorted(library.agents(), key=lambda agent: agent.last_conversation or "", reverse=True)
    latest = local_time(found[0].last_conversation, "%Y-%m-%d") if found else ""
    shown = found[offset : offset + _ROWS]
    activity = {
        agent.id: charts.weekly_activity(days, date.fromisoformat(latest))
        for agent in shown
        # Activity is counted in responses, which some tools do not log.
        if latest and agent.status == "ready" and (days := library.stats(agent=agent.id).rows)
    }
    listed = {"rows": shown, "total": len(found), "offset": offset, "limit": _ROWS}
    return page(library, "agents.html", agents=listed, activity=activity, weeks=charts.WEEKS)


@router.get("/agents/{id}")
def agent(library: Open, id: str) -> HTMLResponse:
    found = next((agent for agent in library.agents() if agent.id == id), None)
    if found is None:
        raise NotFound(f"There is no agent {id!r}.")
    if found.status != "ready":
        return page(library, "agent.html", agent=found)
    days = library.stats(agent=id)
    return page(
        library,
        "agent.html",
        agent=found,
        sessions=library.sessions(agent=id, limit=10),
        days=days,
        chart=_cost_chart(library, days, id, None),
    )


@router.get("/why")
def why(
    library: Open,
    agent: str = "",
    target: str = "",
    limit: Annotated[int, Query(ge=1, le=_MOST_COMMITS)] = _COMMITS,
) -> HTMLResponse:
    if isinstance(library, TeamLibrary):
        raise NotFound("The team index has no repositories; run `tellback why` in a clone.")
    found = sorted(library.agents(), key=lambda each: each.last_conversation or "", reverse=True)
    projects = [each.id for each in found if each.repository]
    agent, asked = agent or next(iter(projects), ""), target.strip() or "."
    answer, problem = Why(repository="", commits=[]), ""
    try:
        if projects:
            answer = library.why(asked, agent=agent, limit=limit)
    except TellbackError as error:
        problem = str(error)
    has_more = bool(answer.cut_short) and limit < _MOST_COMMITS
    replaced_by_link = answer.cut_short.values() if has_more else ()
    return page(
        library,
        "why.html",
        projects=projects,
        agent=agent,
        target=target,
        commits=answer.commits,
        notices=[notice for notice in answer.notices if notice not in replaced_by_link],
        problem=problem,
        more=min(2 * limit, _MOST_COMMITS) if has_more else None,
        labels=REASON_LABELS,
        no_evidence=NO_EVIDENCE,
    )


@router.get("/usage")
def usage(library: Open, agent: str = "", period: Literal["7", "30", "90", "all"] = "all") -> HTMLResponse:
    since = None if period == "all" else date.today() - timedelta(days=int(period) - 1)  # noqa: DTZ011
    chosen, start = agent or None, since.isoformat() if since else None
    days = library.stats(by="day", agent=chosen, since=start)
    return page(
        library,
        "usage.html",
        agent=agent,
        period=period,
        days=days,
        chart=_cost_chart(library, days, chosen, since),
        models=library.stats(by="model", agent=chosen, since=start).rows,
        dearest=library.stats(by="session", agent=chosen, since=start).rows[:_COSTLIEST_SESSIONS],
    )


def _cost_chart(
    library: AnyLibrary, days: Stats, agent: str | None, since: date | None
) -> charts.Chart | None:
    chart = charts.day_chart(days.rows, since)
    if chart and chart.is_cut and not since:
        return charts.month_chart(library.stats(by="month", agent=agent).rows)
    return chart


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
