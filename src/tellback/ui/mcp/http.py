"""The server over streamable HTTP, for `tellback serve` to mount."""

from contextlib import AbstractAsyncContextManager

from mcp.server.streamable_http_manager import StreamableHTTPASGIApp
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from tellback.team_library import AnyLibrary
from tellback.ui.mcp.scope import Scope
from tellback.ui.mcp.server import build_server


def http_app(library: AnyLibrary) -> tuple[ASGIApp, AbstractAsyncContextManager[None]]:
    """An app that answers at any path, and the context that must be entered while it serves.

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
