"""Exports a project. The preview comes first, and the download is of exactly what was previewed."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from tellback.core.errors import TellbackError
from tellback.core.times import InvalidPeriod
from tellback.ui.display import message_counts
from tellback.ui.web.archives import download, scratch_file
from tellback.ui.web.dashboard.forms import Form, is_confirmed, signature
from tellback.ui.web.dashboard.routing import Own, page, project_named

_LABELS = {"since": "From", "until": "To"}

router = APIRouter()


@router.get("/agents/{id}/export")
def export_form(library: Own, id: str) -> HTMLResponse:
    return page(library, "export.html", agent=project_named(library, id), form={})


@router.post("/agents/{id}/export")
def export(library: Own, id: str, form: Form) -> Response:
    agent = project_named(library, id)
    choices: dict[str, Any] = {
        "agent": id,
        "since": form.get("since"),
        "until": form.get("until"),
        "redact": _lines(form.get("redact", "")),
        "exclude_sessions": _lines(form.get("exclude_sessions", "")),
        "with_model": "with_model" in form,
    }
    try:
        if is_confirmed(form, "export", choices):
            with scratch_file(library) as file:
                library.export(output=file, embed=False, **choices)
                return download(file, id)
        report = library.export(preview=True, **choices)
    except TellbackError as error:
        problem = error.renamed(_LABELS) if isinstance(error, InvalidPeriod) else error
        return page(library, "export.html", status=400, agent=agent, form=form, problem=str(problem))
    return page(
        library,
        "export.html",
        agent=agent,
        form=form,
        report=report,
        kinds=message_counts(report.preview.messages if report.preview else {}),
        confirm=signature("export", choices),
    )


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]
