"""The list of projects, and a project's own page."""

from datetime import date

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from tellback.core.errors import NotFound
from tellback.ui.display import local_time
from tellback.ui.web.dashboard import charts
from tellback.ui.web.dashboard.routing import Offset, Open, page
from tellback.ui.web.dashboard.usage_page import cost_chart

_ROWS = 40

router = APIRouter()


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
        chart=cost_chart(library, days, id, None),
    )
