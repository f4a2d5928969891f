"""The page that leads from commits to the conversations behind them."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from tellback.core.errors import NotFound, TellbackError
from tellback.core.results import Why
from tellback.team_library import TeamLibrary
from tellback.ui.display import NO_EVIDENCE, REASON_LABELS
from tellback.ui.web.dashboard.routing import Open, page

_COMMITS = 12
_MOST_COMMITS = 200

router = APIRouter()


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
