"""The API's parameters and responses, and the OpenAPI description that is made from them.

A response is encoded and described from the same Struct, so the two cannot differ.
"""

from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Path, Query, Request
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field, StringConstraints

from tellback.base_library import MOST_HITS
from tellback.core import __version__, results
from tellback.core.errors import InvalidInput
from tellback.core.records import Kind, Role
from tellback.core.results import SearchType
from tellback.ui.web.errors import Error

LONGEST_QUERY = 4_000
LONGEST_NAME = 500
LARGEST_PAGE = 1_000

Name = Annotated[str, StringConstraints(max_length=LONGEST_NAME)]
Id = Annotated[Name, Path(description="The id, or its start.")]
AgentId = Annotated[Name, Path(description="A project's id, as /api/agents/discover lists it.")]
Agent = Annotated[tuple[Name, ...], Query(description="Only these projects.")]
Branch = Annotated[Name | None, Query(description="Only sessions that were on this git branch.")]
File = Annotated[Name | None, Query(description="Only sessions that edited this file; its name will do.")]
Tool = Annotated[Name | None, Query(description="Only this program's logs, such as claude-code or codex.")]
Since = Annotated[
    Name | None, Query(alias="start_date", description="From this time on: 2026-01-31, 3d, yesterday.")
]
Until = Annotated[
    Name | None, Query(alias="end_date", description="Up to this time; a day is included whole.")
]
Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE, description="At most this many.")]
Offset = Annotated[int, Query(ge=0, le=1_000_000_000, description="Skip this many.")]

# Filled as routes are declared.
SCHEMAS: dict[str, Any] = {}

_FAILURES = {
    400: "A parameter is wrong. The error names it.",
    401: "The server needs its token.",
    403: "The host, the origin or the request is not allowed.",
    404: "There is no such project, session or message.",
    409: "It cannot be done as things stand, as with a damaged project or a name that is taken.",
    413: "The body is too large.",
    414: "The URL is too long.",
    500: "An internal fault.",
    503: "The server is stopping, or the team index cannot be used.",
}

_DESCRIPTION = """Search and read what you and your AI agents said.

Routes, parameters and fields call a project an `agent`.
An empty parameter counts as left out. The WebSocket `/api/events` tells of new messages and of progress."""


class Question(BaseModel):
    """The parameters of a search. A field has the library's name, and its alias the route's."""

    query: Annotated[str, StringConstraints(pattern=r"\S", max_length=LONGEST_QUERY)] = Field(
        alias="q", description="Any text. Double quotes make a phrase."
    )
    also: tuple[Name, ...] = Field((), description="Other phrasings of the query.")
    type: SearchType = "hybrid"
    session: Name | None = Field(None, alias="session_id", description="Only this session.")
    role: Role | None = None
    kind: tuple[Kind, ...] = Field((), description="Only these kinds of message.")
    tool: Tool = None
    since: Since = None
    until: Until = None
    branch: Branch = None
    file: File = None
    exact: bool = Field(False, description="`q` is literal text. The newest hits come first.")
    regex: bool = Field(False, description="`q` is a regular expression. The newest hits come first.")
    min_relevance: float = Field(0.0, ge=0, le=1, description="Only hits that score this or more.")


class AgentSearch(Question):
    limit: int = Field(10, ge=1, le=MOST_HITS, description="At most this many hits.")


class LibrarySearch(AgentSearch):
    agent: Agent = ()


class ContextSearch(Question):
    agent: Agent = ()
    budget: int = Field(2000, le=200_000, description="At most this many tokens.")


class Export(BaseModel):
    since: Since = None
    until: Until = None
    exclude_sessions: tuple[Name, ...] = Field(
        (), alias="exclude_session", description="Leave these sessions out."
    )
    redact: tuple[Name, ...] = Field((), description="Replace these texts, in any case.")
    with_model: bool = Field(False, description="Bundle the embedding model.")
    raw: bool = Field(False, description="Keep secrets and paths. Needs a server with a token.")
    dry_run: bool = Field(False, description="Only report what would go.")


async def refuse_unknown(request: Request) -> None:
    """Refuse a parameter that the route does not take.

    A filter that is passed over in silence would have an export hand over what was to be left out.
    """
    operation = request.app.openapi()["paths"][request.scope["route"].path_format][request.method.lower()]
    known = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
    if unknown := [name for name in request.query_params if name not in known]:
        takes = ", ".join(known) or "none"
        raise InvalidInput(f"There is no parameter {unknown[0][:LONGEST_NAME]!r}; this route takes {takes}.")


class Agents(msgspec.Struct):
    agents: list[results.Agent]


def returns(shape: object, description: str) -> dict[int | str, dict[str, Any]]:
    """Return a route's `responses`: `shape` for 200, and an `Error` for the others."""
    (success, failure), schemas = msgspec.json.schema_components(
        (shape, Error), ref_template="#/components/schemas/{name}"
    )
    SCHEMAS.update(schemas)
    return {
        status: {
            "description": text,
            "content": {"application/json": {"schema": success if status == 200 else failure}},
        }
        for status, text in {200: description, **_FAILURES}.items()
    }


def describe(app: FastAPI) -> dict[str, Any]:
    """Return the description that is served at /api/openapi.json."""
    document = get_openapi(title="Tellback", version=__version__, description=_DESCRIPTION, routes=app.routes)
    document["paths"] = {path: item for path, item in document["paths"].items() if path.startswith("/api/")}
    for item in document["paths"].values():
        for operation in item.values():
            operation["responses"].pop("422", None)  # FastAPI's own; here a bad parameter is a 400
            for parameter in operation.get("parameters", ()):
                _drop_null(parameter["schema"])
    document["components"] = {
        "schemas": SCHEMAS,
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    document["security"] = [{}, {"token": []}]
    return document


def _drop_null(schema: dict[str, Any]) -> None:
    """Take null out of a parameter's types, as a URL has no way to say it."""
    if "anyOf" in schema:
        schema.update(next(choice for choice in schema.pop("anyOf") if choice.get("type") != "null"))
