"""The one place where a failure becomes a response: `{"error": ...}` for programs, a page for people."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from tellback.core.errors import InvalidInput, NotFound, TeamUnavailable, TellbackError
from tellback.core.times import InvalidPeriod
from tellback.ui.display import safe_json
from tellback.ui.web.dashboard.routing import page

# The library's names for what the routes call something else.
_ROUTE_NAMES = {"since": "start_date", "until": "end_date"}
_SEARCH_PATH = re.compile(r"/api/(search|context|agents/[^/]+/search)")
_STATUSES = {InvalidInput: 400, NotFound: 404, TeamUnavailable: 503}
# What a page says in place of HTTP's own phrases.
_FOR_PEOPLE = {
    "Not Found": "There is no page at this address. Check the address, or choose a page above.",
    "Method Not Allowed": "This address cannot be opened that way. Choose a page above.",
    "Request failed": "Tellback ran into a fault of its own. Try again. If it happens again, run "
    "`tellback doctor`, and look at what `tellback serve` has printed.",
}

SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
    ),
    "x-content-type-options": "nosniff",
    # With `no-referrer`, browsers would send the sign-in form with `Origin: null`.
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Error(msgspec.Struct):
    error: str


def is_for_programs(path: str) -> bool:
    return path.startswith(("/api/", "/mcp/")) or path in ("/api", "/mcp")


def json_error(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(safe_json(Error(message)), status, headers, media_type="application/json")


def error_response(connection: HTTPConnection, status: int, message: str) -> Response:
    if is_for_programs(connection.scope["path"]):
        return json_error(status, message)
    message = _FOR_PEOPLE.get(message, message)
    return page(connection.app.state.library, "error.html", status=status, code=status, message=message)


def _known_error(request: Request, error: TellbackError) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 409)
    if isinstance(error, InvalidPeriod) and is_for_programs(request.scope["path"]):
        error = error.renamed(_ROUTE_NAMES)
    return error_response(request, status, str(error))


def _bad_parameters(request: Request, error: RequestValidationError) -> Response:
    problem = error.errors()[0]
    name = problem["loc"][:2][-1]
    if not is_for_programs(request.scope["path"]):
        advice = f"This page cannot use what its address gives for `{name}`. Take that out of the address."
        return error_response(request, 400, advice)
    if name == "q" and problem["type"] in ("missing", "string_pattern_mismatch"):
        return error_response(request, 400, "Query required")
    _, should, rule = problem["msg"].split(", unable to ")[0].partition(" should ")
    return error_response(request, 400, f"{name} must {rule}." if should else f"{name}: {problem['msg']}.")


def _http_error(request: Request, error: HTTPException) -> Response:
    response = error_response(request, error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response


def _internal_error(request: Request, _: Exception) -> Response:
    """Answer 500. The traceback goes to the server's standard error, and nothing of it to the client."""
    is_search = _SEARCH_PATH.fullmatch(request.scope["path"])
    response = error_response(request, 500, "Search failed" if is_search else "Request failed")
    # This response is sent from outside all middleware, and the connection ends with it.
    response.headers.update({**SECURITY_HEADERS, "connection": "close"})
    return response


HANDLERS: dict[Any, Any] = {
    TellbackError: _known_error,
    RequestValidationError: _bad_parameters,
    HTTPException: _http_error,
    Exception: _internal_error,
}
