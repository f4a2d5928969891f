"""Runs the server: on standard input and output, or over streamable HTTP for `tellback serve`."""

import os
import sys
import threading
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from mcp.server.streamable_http_manager import StreamableHTTPASGIApp
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from tellback.core.errors import TellbackError
from tellback.core.results import Progress
from tellback.team_library import AnyLibrary
from tellback.ui.display import one_line
from tellback.ui.mcp.server import build_server
from tellback.ui.mcp.tools import Scope

_FIRST_INDEX_WAIT_SECONDS = 5.0


def serve_stdio(library: AnyLibrary) -> None:
    """Serve until standard input closes, keeping the library up to date meanwhile."""
    first_index = _FirstIndex(library)
    try:
        with library.follow():
            build_server(Scope(library, _project(), first_index.catch_up)).run()
    finally:
        first_index.stop()


def _project() -> Path | None:
    try:
        return Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd())
    except OSError:  # the folder has been removed
        return None


class _Stopped(BaseException):
    """Ends an index run from its progress callback. The next run goes on where it stopped."""


class _FirstIndex:
    """Fills an empty library from the standard folders, in a thread, so that the handshake does not wait."""

    def __init__(self, library: AnyLibrary) -> None:
        self._library = library
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def catch_up(self) -> bool:
        self._thread.join(_FIRST_INDEX_WAIT_SECONDS)
        return not self._thread.is_alive() and self._library.refresh()

    def stop(self) -> None:
        self._is_stopping = True
        self._thread.join()

    def _run(self) -> None:
        try:
            if self._library.is_empty():
                _log("The library is empty, so Tellback is looking for logs in the standard folders.")
                for notice in self._library.index(embed=False, progress=self._raise_if_stopping).notices:
                    _log(notice)
        except _Stopped:
            pass
        except (TellbackError, OSError) as error:
            _log(str(error))

    def _raise_if_stopping(self, _: Progress) -> None:
        if self._is_stopping:
            raise _Stopped


def _log(sentence: str) -> None:
    print(one_line(sentence), file=sys.stderr, flush=True)


def http_app(library: AnyLibrary) -> tuple[ASGIApp, AbstractAsyncContextManager[None]]:
    """Return an app that answers at any path, and the context that must be entered while it serves.

    Whoever mounts it checks Host, Origin and the token, and follows the sources.
    """
    server = build_server(Scope(library))
    # This makes the session manager. The app that it returns would answer at one fixed path.
    server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    return StreamableHTTPASGIApp(server.session_manager), server.session_manager.run()
