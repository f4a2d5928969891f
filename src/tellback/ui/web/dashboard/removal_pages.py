"""Forget and merge. Each first says what will go, and that page's own button removes nothing else.

A name can come to mean something else while the page is open: that of a merged project stands for the other
one, and the id of a forgotten session may be the start of another's. So a posted name has to match exactly.
"""

import math

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from tellback.core.errors import InvalidInput, NotFound, TellbackError
from tellback.core.results import Agent, ForgetReport, Session
from tellback.library import Library
from tellback.ui.web.dashboard.forms import Form, is_confirmed, signature
from tellback.ui.web.dashboard.routing import Own, latest_projects, page, project_named

Choice = dict[str, str]
"""What to forget, as the arguments of `Library.forget`."""

router = APIRouter()


@router.get("/forget")
def forget_form(library: Own, session: str = "", agent: str = "") -> HTMLResponse:
    """With a session, `agent` only says where to find it. A text is never taken from an address."""
    if session:
        found = _session(library, session, agent)
        return _forget(library, {"session": found.session_id, "agent": found.agent})
    return _forget(library, {"agent": agent}) if agent else _text_form(library, "")


@router.post("/forget")
def forget(library: Own, form: Form) -> HTMLResponse:
    choice: Choice = {name: form[name] for name in ("session", "agent") if name in form}
    choice = choice or {"text": form.get("text", "")}
    fingerprint = form.get("fingerprint", "")
    library.refresh(math.inf)  # what is not read yet would otherwise come in afterwards
    return _forget(
        library, choice, fingerprint if is_confirmed(form, "forget", [choice, fingerprint]) else None
    )


def _forget(library: Library, choice: Choice, fingerprint: str | None = None) -> HTMLResponse:
    """Remove what a preview with this fingerprint showed. Without one, or if that has changed, preview it."""
    is_agreed = fingerprint is not None
    try:
        subject = _subject(library, choice)
        report = library.forget(**choice, dry_run=not is_agreed, fingerprint=fingerprint)
    except NotFound:
        if not is_agreed:
            raise
        report, subject = ForgetReport(), None
    except TellbackError as error:
        status = 400 if isinstance(error, InvalidInput) else 409
        if is_agreed:
            return page(library, "not_forgotten.html", status=status, problem=str(error))
        if "text" in choice:
            return _text_form(library, choice["text"], status=status, problem=str(error))
        raise
    if not report.agents:
        if is_agreed:
            return page(library, "gone.html")
        return _text_form(library, choice.get("text", ""), is_nowhere=True)
    return page(
        library,
        "forget.html",
        choice=choice,
        subject=subject,
        report=report,
        has_changed=is_agreed and not report.done,
        confirm=signature("forget", [choice, report.fingerprint]),
    )


def _subject(library: Library, choice: Choice) -> Session | Agent | None:
    """Return the session or the project that has exactly this id."""
    if "session" not in choice:
        return project_named(library, choice["agent"]) if "agent" in choice else None
    found = _session(library, choice["session"], choice.get("agent", ""))
    if found.session_id != choice["session"]:
        raise NotFound(f"There is no session {choice['session']!r}; choose one on the Sessions page.")
    return found


def _session(library: Library, id: str, agent: str) -> Session:
    return library.show(id, agent=agent or None, around=0, limit=1).session


def _text_form(
    library: Library, text: str, *, status: int = 200, problem: str = "", is_nowhere: bool = False
) -> HTMLResponse:
    return page(library, "forget_text.html", status=status, text=text, problem=problem, is_nowhere=is_nowhere)


@router.get("/merge")
def merge_form(library: Own, agent: str = "", into: str = "") -> HTMLResponse:
    return _merge_page(library, project_named(library, agent), into)


@router.post("/merge")
def merge(library: Own, form: Form) -> HTMLResponse:
    projects = {each.id: each for each in library.agents()}
    source, target = projects.get(form.get("agent", "")), projects.get(form.get("into", ""))
    if source is None:
        return page(library, "gone.html")
    if target and is_confirmed(form, "merge", _as_shown(source, target)):
        return page(library, "merged.html", report=library.merge(source.id, target.id))
    return _merge_page(library, source, form.get("into", ""), has_changed=True)


def _merge_page(library: Library, source: Agent, into: str, *, has_changed: bool = False) -> HTMLResponse:
    others = {each.id: each for each in latest_projects(library) if each.id != source.id}
    target = others.get(into)
    return page(
        library,
        "merge.html",
        source=source,
        others=others,
        target=target,
        has_changed=has_changed,
        confirm=signature("merge", _as_shown(source, target)) if target else "",
    )


def _as_shown(*projects: Agent) -> list[object]:
    """Return what a merge is agreed to for. Not the messages, since a running session keeps adding some."""
    return [(each.id, each.project, each.sessions) for each in projects]
