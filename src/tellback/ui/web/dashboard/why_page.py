"""The page that leads from commits to the conversations behind them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from tellback.core.errors import TellbackError
from tellback.core.results import Why
from tellback.ui.display import NO_EVIDENCE, REASON_LABELS
from tellback.ui.web.dashboard.routing import Own, is_from_another_site, latest_projects, page

_COMMITS = 12
_MOST_COMMITS = 200

router = APIRouter()


@router.get("/why")
def why(
    request: Request,
    library: Own,
    agent: str = "",
    clone: str = "",
    target: str = "",
    limit: Annotated[int, Query(ge=1, le=_MOST_COMMITS)] = _COMMITS,
) -> HTMLResponse:
    """Explain the repository in the folder `clone`, or else a project's. With both, only it is asked."""
    projects = {each.id: each.repository for each in latest_projects(library)}
    asked, clone = target.strip() or ".", clone.strip()
    if not clone:
        agent = agent or next((id for id, repository in projects.items() if repository), "")
    answer: Why | None = None
    problem = ""
    try:
        if clone and is_from_another_site(request):
            # Git follows a repository's own settings, so no other site may choose where it runs.
            problem = "Another site's link chose this folder. If it is your clone, press Explain."
        elif clone:
            answer = library.why(asked, cwd=clone, only=agent or None, limit=limit)
        elif agent and (agent not in projects or projects[agent]):
            answer = library.why(asked, agent=agent, limit=limit)
    except TellbackError as error:
        problem = str(error)
    has_more = answer is not None and bool(answer.cut_short) and limit < _MOST_COMMITS
    replaced_by_link = answer.cut_short.values() if answer and has_more else ()
    return page(
        library,
        "why.html",
        projects=projects,
        agent=agent,
        clone=clone,
        target=target,
        answer=answer,
        notices=[notice for notice in answer.notices if notice not in replaced_by_link] if answer else [],
        problem=problem,
        more=min(2 * limit, _MOST_COMMITS) if has_more else None,
        labels=REASON_LABELS,
        no_evidence=NO_EVIDENCE,
    )
