"""How large a request may be."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tellback.ui.web.errors import json_error

LONGEST_URL = 60_000
LARGEST_BODY = 1 << 20
LARGEST_IMPORT = 2 << 30


class Limits:
    """Middleware that refuses large requests, and drops the API's empty parameters, which forms send."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            path, query = scope["path"], scope["query_string"]
            most = LARGEST_IMPORT if path == "/api/import" else LARGEST_BODY
            declared = Headers(scope=scope).get("content-length", "")
            if len(path) + len(query) > LONGEST_URL:
                app = json_error(414, f"The URL is longer than {LONGEST_URL:,} bytes; shorten it.")
            elif declared.isdecimal() and int(declared) > most:
                app = json_error(413, _too_large(most))
            elif path.startswith("/api/"):
                scope["query_string"] = b"&".join(
                    each for each in query.split(b"&") if each.partition(b"=")[2]
                )
            receive = _counting(receive, most)
        await app(scope, receive, send)


def _counting(receive: Receive, most: int) -> Receive:
    """A chunked body does not declare its length."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most:
            raise HTTPException(413, _too_large(most))
        return message

    return counted


def _too_large(most: int) -> str:
    return f"The body is larger than {most:,} bytes, the most that this route takes."
