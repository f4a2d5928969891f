"""Who may ask what, and how large a request may be.

Any web page can make a browser send requests to a loopback port, even under the page's own host name (DNS
rebinding). So `Host`, `Origin` and `Sec-Fetch-Site` are checked on every request, before any route sees it.
"""

import hmac
import ipaddress
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tellback.core.errors import InvalidInput
from tellback.core.files import locked, write_atomically
from tellback.core.machine import is_loopback
from tellback.ui.web.dashboard.forms import Form
from tellback.ui.web.dashboard.routing import Open, is_from_another_site, page, signed_in
from tellback.ui.web.errors import SECURITY_HEADERS, error_response, is_for_programs, json_error

TOKEN_FILE = "token"
TOKEN_VARIABLE = "TELLBACK_TOKEN"

_TOKEN = re.compile(r"[!-~]{16,512}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
_SIGNED_IN_SECONDS = 30 * 24 * 3600

LONGEST_URL = 60_000
LARGEST_BODY = 1 << 20
LARGEST_IMPORT = 2 << 30
_TOO_LONG = f"The URL is longer than {LONGEST_URL:,} bytes; shorten it."


@dataclass(frozen=True, repr=False)
class Access:
    """The host names and the token that a server accepts. By default: loopback names, and no token."""

    token: str | None = None
    hosts: frozenset[str] = frozenset()
    """Further names that the server answers to."""

    def knows_host(self, header: str) -> bool:
        name = host_name(header)
        if name is None:
            return False
        if self.token:
            # An address cannot be rebound, and a server with a token may be reached by any of its own.
            with suppress(ValueError):
                ipaddress.ip_address(name)
                return True
        return is_loopback(name) or name in self.hosts

    def admits(self, connection: HTTPConnection) -> bool:
        if self.token is None:
            return True
        scheme, _, offered = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return _same(offered.strip(), self.token)
        name, value = self.cookie
        return _same(connection.cookies.get(name, ""), value)

    @cached_property
    def cookie(self) -> tuple[str, str]:
        """The sign-in cookie's name and value.

        Both are made from the token, so a new token signs everyone out, and servers on one host get different
        names.
        """
        digest = hmac.new((self.token or "").encode(), b"sign-in", "sha256").hexdigest()
        return f"tellback-{digest[:8]}", digest[8:]


def host_name(header: str) -> str | None:
    """Return the name in a Host header without its port or brackets, or None if it is not valid."""
    match = _HOST.fullmatch(header.lower())
    return (match[1] or match[2]) if match else None


def library_token(home: Path) -> str:
    """Return the token in the environment, or else the library's own, which is made at its first use."""
    file = home / TOKEN_FILE
    token, place = os.environ.get(TOKEN_VARIABLE), TOKEN_VARIABLE
    if not token:
        with locked(home / "locks" / TOKEN_FILE):
            if not file.exists():
                write_atomically(file, f"{secrets.token_urlsafe(32)}\n".encode())
        token, place = file.read_text(errors="replace").strip(), str(file)
    if not _TOKEN.fullmatch(token):
        raise InvalidInput(
            f"{place} must hold 16 to 512 ASCII characters without spaces; remove it to have a token made."
        )
    return token


class Guard:
    """Middleware that refuses strangers, and puts the security headers on every response."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(HTTPConnection(scope))
        if refusal is not None and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})  # the handshake is answered with 403
        else:
            await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, connection: HTTPConnection) -> Response | None:
        headers, path = connection.headers, connection.scope["path"]
        host = headers.get("host", "").lower()
        if not self._access.knows_host(host):
            return json_error(403, "This server does not answer to that Host; add it with --allow-host.")
        origin = headers.get("origin")
        is_page = connection.scope.get("method") in ("GET", "HEAD") and not is_for_programs(path)
        if (origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")) or (
            not is_page and is_from_another_site(connection)
        ):
            return json_error(403, "Requests from another origin are refused; use Tellback's own pages.")
        is_admitted = self._access.admits(connection)
        signed_in.set(is_admitted and self._access.token is not None)
        if is_admitted or path in ("/login", "/logout") or path.startswith("/static/"):
            return None
        if not is_for_programs(path):
            query = connection.scope["query_string"]
            wanted = quote(path).encode() + (b"?" + query if query else b"")
            return RedirectResponse(f"/login?next={quote(wanted, safe='')}", 303)
        advice = "Send the server's token in the header `Authorization: Bearer TOKEN`."
        return json_error(401, advice, {"www-authenticate": "Bearer"})


router = APIRouter(include_in_schema=False)


@router.get("/login")
def sign_in_form(request: Request, library: Open, next: str = "/") -> Response:
    if request.app.state.access.admits(request):
        return RedirectResponse(_own_page(next), 303)
    return page(library, "sign_in.html", error=None, next=next)


@router.post("/login")
def sign_in(request: Request, library: Open, form: Form) -> Response:
    access: Access = request.app.state.access
    wanted = _own_page(form.get("next", "/"))
    response = RedirectResponse(wanted, 303)
    if access.token is None:
        return response
    if not _same(form.get("token", ""), access.token):
        error = "That is not this server's token. Copy it again, whole."
        return page(library, "sign_in.html", status=401, error=error, next=wanted)
    is_secure = request.scope["scheme"] == "https"
    response.set_cookie(
        *access.cookie, max_age=_SIGNED_IN_SECONDS, httponly=True, samesite="strict", secure=is_secure
    )
    return response


@router.post("/logout")
def sign_out(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    response.delete_cookie(request.app.state.access.cookie[0])
    return response


def _own_page(target: str) -> str:
    """Return `target` if it is a page of this server, or else "/": a link must not lead to another site."""
    return target if _OWN_PAGE.fullmatch(target) else "/"


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode())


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
                app = error_response(HTTPConnection(scope), 414, _TOO_LONG)
            elif declared.isdecimal() and int(declared) > most:
                app = error_response(HTTPConnection(scope), 413, _too_large(most))
            elif path.startswith("/api/"):
                scope["query_string"] = b"&".join(
                    each for each in query.split(b"&") if each.partition(b"=")[2]
                )
            receive = _counting(receive, most)
        await app(scope, receive, send)


def _counting(receive: Receive, most: int) -> Receive:
    """Refuse a body once it passes `most` bytes, as a chunked one does not declare its length."""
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
    advice = "import the file with `tellback import`" if most == LARGEST_IMPORT else "send less at a time"
    return f"What was sent is larger than {most:,} bytes, the most that this address takes; {advice}."
