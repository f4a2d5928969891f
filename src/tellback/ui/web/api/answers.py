"""Encodes the library's results, and describes them to OpenAPI. Both come from the same Structs."""

from collections.abc import Mapping
from typing import Any

import msgspec
from fastapi import Response

from tellback.core.results import Agent
from tellback.ui.display import safe_json

# Filled as routes are declared.
SCHEMAS: dict[str, Any] = {}

_FAILURES = {
    400: "A parameter is wrong. The error names it.",
    401: "The server needs its token.",
    403: "The host, the origin or the request is not allowed.",
    404: "There is no such agent, session or message.",
    409: "It cannot be done as things stand, as with a damaged agent or a name that is taken.",
    413: "The body is too large.",
    414: "The URL is too long.",
    500: "An internal fault.",
    503: "The server is stopping, or the team index cannot be used.",
}


class Error(msgspec.Struct):
    error: str


class Agents(msgspec.Struct):
    agents: list[Agent]


def answer(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(safe_json(value), status, headers, media_type="application/json")


def returns(shape: object, description: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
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
