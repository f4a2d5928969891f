"""The page of tokens and cost."""

from datetime import date, timedelta
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from tellback.core.results import Stats
from tellback.team_library import AnyLibrary
from tellback.ui.web.dashboard import charts
from tellback.ui.web.dashboard.routing import Open, page

_COSTLIEST_SESSIONS = 8

router = APIRouter()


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
        chart=cost_chart(library, days, chosen, since),
        projects=[] if chosen else library.stats(by="agent", since=start).rows,
        models=library.stats(by="model", agent=chosen, since=start).rows,
        dearest=library.stats(by="session", agent=chosen, since=start).rows[:_COSTLIEST_SESSIONS],
    )


def cost_chart(
    library: AnyLibrary, days: Stats, agent: str | None, since: date | None
) -> charts.Chart | None:
    chart = charts.day_chart(days.rows, since)
    if chart and chart.is_cut and not since:
        return charts.month_chart(library.stats(by="month", agent=agent).rows)
    return chart
