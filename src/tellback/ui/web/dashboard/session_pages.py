"""A session's pages: its conversation, and how to resume it or hand it over."""

import os
import shlex

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from tellback.core.errors import TellbackError
from tellback.core.results import RestoreReport, Session
from tellback.features.sessions import resume_command
from tellback.library import Library
from tellback.ui.web.dashboard.conversation import Pager, View
from tellback.ui.web.dashboard.forms import Form
from tellback.ui.web.dashboard.rendering import session_url
from tellback.ui.web.dashboard.routing import Open, Own, page
from tellback.ui.web.dashboard.search_form import SearchForm

router = APIRouter()


@router.get("/sessions/{id:path}")
def session(
    request: Request,
    library: Open,
    id: str,
    agent: str = "",
    message: str = "",
    start: str = "",
    stop: str = "",
    end: bool = False,
) -> Response:
    """Show a part of a session. As with `tellback show`, the id may also be a message's."""
    if not message and (named := library.show(id, around=0, limit=1, agent=agent or None)).focus:
        return RedirectResponse(session_url(named.session, message=named.focus), 303)
    pager = Pager(library, agent or None, id)
    part = pager.around(message) if message else pager.last() if end else pager.between(start, stop)
    return page(library, "session.html", part=part, view=_view(request, message))


@router.get("/fragments/part")
def session_part(
    request: Request,
    library: Open,
    agent: str,
    session: str,
    message: str = "",
    start: str = "",
    stop: str = "",
    last: str = "",
) -> HTMLResponse:
    part = Pager(library, agent, session).between(start, stop, last)
    return page(library, "parts/part.html", part=part, view=_view(request, message))


@router.get("/fragments/text")
def whole_text(library: Open, agent: str, id: str) -> HTMLResponse:
    found = library.show(id, around=0, limit=1, agent=agent)
    return page(library, "parts/text.html", messages=found.messages, view=View(full=True))


@router.get("/handover")
def handover(library: Own, session: str, agent: str = "") -> HTMLResponse:
    found = _session(library, session, agent)
    written = library.handover(found.session_id, agent=found.agent)
    return page(library, "handover.html", session=found, handover=written)


@router.get("/resume")
def resume(library: Own, session: str, agent: str = "") -> HTMLResponse:
    found = _session(library, session, agent)
    return _resume_page(library, found, found.cwd or "")


@router.post("/resume")
def restore(library: Own, form: Form, session: str, agent: str = "") -> HTMLResponse:
    """Restore the log if its tool lacks it. That writes into the tool's folder, so a link cannot do it."""
    found, folder = _session(library, session, agent), form.get("folder", "")
    if not os.path.isdir(os.path.expanduser(folder)):
        problem = f"There is no folder {folder!r} on this machine; enter the one where the project is now."
        return _resume_page(library, found, folder, problem=problem)
    try:
        report = library.resume(found.session_id, cwd=folder, agent=found.agent)
    except TellbackError as error:
        return _resume_page(library, found, folder, problem=str(error))
    return _resume_page(library, found, report.cwd, report=report)


def _view(request: Request, focus: str) -> View:
    return View(focus, marker=SearchForm.of(request.query_params).marker())


def _session(library: Library, id: str, agent: str) -> Session:
    return library.show(id, around=0, limit=1, agent=agent or None).session


def _resume_page(
    library: Library, session: Session, folder: str, *, report: RestoreReport | None = None, problem: str = ""
) -> HTMLResponse:
    command = shlex.join((report.command if report else resume_command(session)) or [])
    cwd = report.cwd if report else session.cwd
    return page(
        library,
        "resume.html",
        status=400 if problem else 200,
        session=session,
        command=f"cd {shlex.quote(cwd)} && {command}" if command and cwd else command,
        folder=folder,
        is_elsewhere=bool(cwd and not os.path.isdir(cwd)),
        report=report,
        problem=problem,
    )
