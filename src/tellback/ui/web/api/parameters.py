"""Parameters that several routes share, so that they are spelled and explained the same way."""

from typing import Annotated, Any

from fastapi import Path, Query, Request
from pydantic import BaseModel, Field, StringConstraints

from tellback.base_library import MOST_HITS
from tellback.core.errors import InvalidInput
from tellback.core.records import Kind, Role
from tellback.core.results import SearchType
from tellback.team_library import AnyLibrary

LONGEST_QUERY = 4_000
LONGEST_NAME = 500
LARGEST_PAGE = 1_000

Name = Annotated[str, StringConstraints(max_length=LONGEST_NAME)]
AgentId = Annotated[Name, Path(description="An agent's id, as /api/agents/discover lists it.")]
Agent = Annotated[Name | None, Query(description="Only this agent.")]
Tool = Annotated[Name | None, Query(description="Only this program's logs, such as claude-code or codex.")]
StartDate = Annotated[Name | None, Query(description="From this time on: 2026-01-31, 3d, yesterday.")]
EndDate = Annotated[Name | None, Query(description="Up to this time; a day is included whole.")]
Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE, description="At most this many.")]
Offset = Annotated[int, Query(ge=0, le=1_000_000_000, description="Skip this many.")]


class Question(BaseModel):
    q: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_QUERY)] = (
        Field(description="Any text. Double quotes make a phrase.")
    )
    type: SearchType = "hybrid"
    session_id: Name | None = Field(None, description="Only this session.")
    role: Role | None = None
    kind: Kind | None = None
    tool: Tool = None
    start_date: StartDate = None
    end_date: EndDate = None
    min_relevance: float = Field(0.0, ge=0, le=1, description="Only hits that score this or more.")

    def options(self) -> dict[str, Any]:
        """As the library names them."""
        return {
            "type": self.type,
            "session": self.session_id,
            "role": self.role,
            "kind": self.kind,
            "tool": self.tool,
            "since": self.start_date,
            "until": self.end_date,
            "min_relevance": self.min_relevance,
        }


class AgentSearch(Question):
    limit: int = Field(10, ge=1, le=MOST_HITS, description="At most this many hits.")


class LibrarySearch(AgentSearch):
    agent: Agent = None


class ContextSearch(Question):
    agent: Agent = None
    budget: int = Field(2000, le=200_000, description="At most this many tokens.")


async def refuse_unknown(request: Request) -> None:
    """A filter that is passed over in silence would have an export hand over what was to be left out."""
    operation = request.app.openapi()["paths"][request.scope["route"].path_format][request.method.lower()]
    known = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
    if unknown := [name for name in request.query_params if name not in known]:
        takes = ", ".join(known) or "none"
        raise InvalidInput(f"There is no parameter {unknown[0][:LONGEST_NAME]!r}; this route takes {takes}.")


def library_of(request: Request) -> AnyLibrary:
    library: AnyLibrary = request.app.state.library
    return library
