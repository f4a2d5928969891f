"""Listens on a port and runs the application until it is told to stop."""

import asyncio
import ctypes
import errno
import os
import signal
import socket
import ssl
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from tellback.core.errors import InvalidInput, TellbackError
from tellback.core.machine import is_loopback
from tellback.team_library import AnyLibrary
from tellback.ui.web.access import LARGEST_BODY, Access, host_name, library_token
from tellback.ui.web.app import create_app
from tellback.ui.web.errors import json_error

_GRACE_SECONDS = 3
_M_ARENA_MAX = -8  # from malloc.h
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listen(host: str, port: int) -> socket.socket:
    """Open the listening socket. Port 0 takes any free one."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
    except (OSError, UnicodeError):
        raise InvalidInput(f"--host {host!r} is no address or known name; try 127.0.0.1.") from None
    family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    # Only a socket that names its protocol gets TCP_NODELAY from asyncio. Without it a reply waits 40 ms.
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # on Windows it would let two servers share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise TellbackError(f"Port {port} is in use; choose another with --port.") from None
        raise TellbackError(
            f"Could not listen on {host} port {port} ({error.strerror}); change --host or --port."
        ) from None
    return listener


def address_of(listener: socket.socket, *, tls: bool) -> str:
    """Return a URL for the socket that works on this machine."""
    host, port = listener.getsockname()[:2]
    host = _EVERY_ADDRESS.get(host, host)
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def access_for(home: Path, address: str, names: Sequence[str], *, force_token: bool) -> Access:
    """Decide which names a server on `address` answers to, and whether it needs a token.

    A further name means that others can reach even a loopback port.
    """
    hosts = set()
    for name in names:
        if not (host := host_name(name) or host_name(f"[{name}]")):
            raise InvalidInput(f"--allow-host takes a name such as tellback.example.com, not {name!r}.")
        hosts.add(host)
    if not is_loopback(address):
        hosts.add(socket.gethostname().lower())
    needs_token = force_token or not all(map(is_loopback, [address, *hosts]))
    return Access(library_token(home) if needs_token else None, frozenset(hosts))


def check_certificate(certificate: Path, key: Path | None) -> None:
    try:
        # The empty password keeps OpenSSL from asking for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError:
        raise TellbackError(
            f"Could not load the certificate {certificate} with the key in {key or certificate}; "
            "both must be readable PEM, belong together and have no password."
        ) from None


def _ending_quietly(app: ASGIApp) -> ASGIApp:
    """Answer 503 to requests that Uvicorn cancels as it stops. It would print a traceback for each."""

    async def quiet(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except asyncio.CancelledError:
            if scope["type"] == "http":
                with suppress(RuntimeError):  # the response had begun
                    await json_error(503, "The server is stopping.")(scope, receive, send)

    return quiet


def _share_heaps() -> None:
    """Limit glibc to two heaps. With one a thread, many clients make it keep ever more freed memory."""
    if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
        with suppress(AttributeError, OSError):  # another C library
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


class _Server(uvicorn.Server):
    on_ready: Callable[[], None]

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self.on_ready()


def serve(
    library: AnyLibrary,
    listener: socket.socket,
    access: Access,
    *,
    certificate: Path | None,
    key: Path | None,
    on_ready: Callable[[], None],
    on_notice: Callable[[str], None],
) -> None:
    """Serve until Ctrl-C, SIGTERM or a closed terminal."""
    _share_heaps()
    config = uvicorn.Config(
        _ending_quietly(create_app(library, access, on_notice)),
        lifespan="on",
        log_level="error",
        access_log=False,  # URLs hold what people searched for
        server_header=False,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        ws_max_size=LARGEST_BODY,
        # Its own 16 KB would refuse a long query that arrives in pieces, and without saying why.
        h11_max_incomplete_event_size=LARGEST_BODY,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _Server(config)
    server.on_ready = on_ready

    def stop(*_: object) -> None:
        server.should_exit = True

    # Uvicorn raises a signal again once it has stopped, which would end the process with its databases open.
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, stop)
    server.run([listener])
    if not server.started:
        raise TellbackError("The server could not start; `tellback doctor` checks the library.")
