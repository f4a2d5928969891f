"""Forget and merge. Each first says what will go, and acts only on that page's own button."""

import math

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from tellback.core.errors import InvalidInput
from tellback.library import Library
from tellback.ui.web.dashboard.forms import Form, is_confirmed, signature
from tellback.ui.web.dashboard.routing import Own, latest_projects, page, project_named

router = APIRouter()


@router.get("/forget")
def forget_form(library: Own, session: str = "", agent: str = "") -> HTMLResponse:
    """With a session, `agent` only says where to find it. A text is never taken from an address."""
    if session:
        found = library.show(session, agent=agent or None, around=0, limit=1).session
        return _confirm_forgetting(library, "session", found.session_id, found.title)
    if agent:
        return _confirm_forgetting(library, "agent", project_named(library, agent).id)
    return page(library, "forget.html", what="text", report=None, problem="", value="")


@router.post("/forget")
def forget(library: Own, form: Form) -> HTMLResponse:
    what = next((name for name in ("session", "agent") if name in form), "text")
    value = form.get(what, "")
    library.refresh(math.inf)  # what is not read yet would otherwise come in afterwards
    try:
        if not is_confirmed(form, "forget", [what, value]):
            return _confirm_forgetting(library, what, value)
    except InvalidInput as error:
        if what != "text":
            raise
        return page(
            library, "forget.html", status=400, what=what, report=None, problem=str(error), value=value
        )
    report = library.forget(**{what: value}, dry_run=False)
    return page(library, "forget.html", what=what, report=report, problem="", value="")


def _confirm_forgetting(library: Library, what: str, value: str, title: str | None = None) -> HTMLResponse:
    return page(
        library,
        "forget.html",
        what=what,
        value=value,
        title=title,
        report=library.forget(**{what: value}, dry_run=True),
        problem="",
        confirm=signature("forget", [what, value]),
    )


@router.get("/merge")
def merge_form(library: Own, agent: str = "", into: str = "") -> HTMLResponse:
    source = project_named(library, agent)
    others = {each.id: each for each in latest_projects(library) if each.id != source.id}
    return page(
        library,
        "merge.html",
        source=source,
        others=others,
        target=others.get(into),
        confirm=signature("merge", [agent, into]),
    )


@router.post("/merge")
def merge(library: Own, form: Form) -> HTMLResponse:
    agent, into = form.get("agent", ""), form.get("into", "")
    if not is_confirmed(form, "merge", [agent, into]):
        return merge_form(library, agent, into)
    return page(library, "merged.html", report=library.merge(agent, into))
