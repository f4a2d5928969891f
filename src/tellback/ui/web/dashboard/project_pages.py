"""The list of projects, a project's own page, and what recall handed to coding agents."""

from datetime import date

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from tellback.team_library import TeamLibrary
from tellback.ui.display import local_time, rules_markdown
from tellback.ui.web.dashboard import charts
from tellback.ui.web.dashboard.routing import Offset, Open, Own, latest_projects, page, project_named
from tellback.ui.web.dashboard.usage_page import cost_chart

_ROWS = 40
_RECENT_SESSIONS = 5
_HANDED = 50

router = APIRouter()


@router.get("/agents")
def agents(library: Open, offset: Offset = 0) -> HTMLResponse:
    found = latest_projects(library)
    latest = local_time(found[0].last_conversation, "%Y-%m-%d") if found else ""
    shown = found[offset : offset + _ROWS]
    activity = {
        agent.id: charts.weekly_activity(days, date.fromisoformat(latest))
        for agent in shown
        # Activity is counted in responses, which some tools do not log.
        if latest and agent.status == "ready" and (days := library.stats(agent=agent.id).rows)
    }
    # A project's own total would count again the responses that it shares with another.
    stats = library.stats(by="agent") if any(agent.status == "ready" for agent in found) else None
    return page(
        library,
        "agents.html",
        agents={"rows": shown, "total": len(found), "offset": offset, "limit": _ROWS},
        activity=activity,
        weeks=charts.WEEKS,
        stats=stats,
        usage={row.key: row for row in stats.rows} if stats else {},
    )


@router.get("/agents/{id}")
def agent(library: Open, id: str) -> HTMLResponse:
    found = project_named(library, id)
    if found.status != "ready":
        return page(library, "agent.html", agent=found)
    days = library.stats(agent=id)
    values: dict[str, object] = {}
    if not isinstance(library, TeamLibrary):
        rules = library.rules(agent=id)
        values = {
            "overview": library.overview(id),
            "brief": library.recall(agent=id),
            "rules": rules,
            "rules_text": rules_markdown(rules),
        }
    sessions = library.sessions(agent=id, limit=_RECENT_SESSIONS)
    values |= {"agent": found, "sessions": sessions, "days": days}
    return page(library, "agent.html", status=200, chart=cost_chart(library, days, id, None), **values)


@router.get("/recall")
def recall(library: Own, backtest: str = "") -> HTMLResponse:
    """`backtest` names the project to replay."""
    return page(
        library,
        "recall.html",
        projects=[each.id for each in latest_projects(library) if each.status == "ready"],
        handed=library.recalled(_HANDED),
        replayed=backtest,
        backtest=library.backtest(agent=backtest) if backtest else None,
    )
