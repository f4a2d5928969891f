"""The front page with its search, and the list of sessions. Scripts fetch the pieces under /fragments."""

from dataclasses import dataclass, fields
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from tellback.core.errors import TeamUnavailable, TellbackError
from tellback.core.results import Page, Recap, SearchResults, Session
from tellback.core.times import InvalidPeriod
from tellback.readers.registry import all_readers
from tellback.team_library import AnyLibrary
from tellback.ui.web.dashboard.routing import Offset, Open, page
from tellback.ui.web.dashboard.search_form import SearchForm
from tellback.ui.web.dashboard.work import RecentWork, list_sessions, recent_work

SEARCH_FIELDS = tuple(each.name for each in fields(SearchForm))
_DATE_LABELS = {"since": "From", "until": "To"}
_HITS = 20
_MOST_HITS = 200
_ROWS = 40

router = APIRouter()

Limit = Annotated[int, Query(ge=1, le=_MOST_HITS)]


@dataclass
class Answer:
    """What stands below the form: hits, the sessions that fit, the last days' work, or what to change."""

    form: SearchForm
    results: SearchResults | None = None
    sessions: Page[Session] | Page[Recap] | None = None
    work: RecentWork | None = None
    problem: str = ""
    more: int = 0
    """The limit that would show more."""


@router.get("/")
def home(request: Request, library: Open, limit: Limit = _HITS) -> HTMLResponse:
    return page(
        library,
        "search.html",
        agents=library.agents(),
        tools=sorted({reader.tool for reader in all_readers()}),
        answer=_answer(library, SearchForm.of(request.query_params), limit),
    )


@router.get("/fragments/results")
def results(request: Request, library: Open, limit: Limit = _HITS) -> HTMLResponse:
    answer = _answer(library, SearchForm.of(request.query_params), limit)
    return page(library, "parts/results.html", answer=answer)


@router.get("/sessions")
def sessions(library: Open, agent: str = "", offset: Offset = 0) -> HTMLResponse:
    found = list_sessions(library, agent=agent or None, limit=_ROWS, offset=offset)
    return page(library, "sessions.html", sessions=found, agent=agent)


def _answer(library: AnyLibrary, form: SearchForm, limit: int) -> Answer:
    more = min(limit + _HITS, _MOST_HITS) if limit < _MOST_HITS else 0
    try:
        if form.q:
            found = form.search(library, limit)
            return Answer(form, results=found, more=more if found.count == limit else 0)
        if form.session:
            return Answer(form)
        if form.session_filters:
            fitting = list_sessions(library, limit=limit, **form.session_filters)
            return Answer(form, sessions=fitting, more=more if fitting.total > limit else 0)
        return Answer(form, work=recent_work(library))
    except TeamUnavailable:
        raise  # no change to the form would help
    except InvalidPeriod as error:
        labelled = InvalidPeriod({_DATE_LABELS[name]: when for name, when in error.bounds.items()})
        return Answer(form, problem=str(labelled))
    except TellbackError as error:
        return Answer(form, problem=str(error))
