"""Puts the application together, and runs what goes on beside it."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache

from fastapi import FastAPI
from starlette.routing import Route

from tellback.core.errors import TellbackError
from tellback.core.results import NewMessages, Progress
from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.web import dashboard, errors, events
from tellback.ui.web.access import Access, Guard
from tellback.ui.web.access import router as sign_in_router
from tellback.ui.web.api import openapi, reading, transfer
from tellback.ui.web.api.lazy_mcp import LazyMcp
from tellback.ui.web.api.limits import Limits

# Longer than loading a model takes, and shorter than downloading one may.
_WARMING_SECONDS = 10.0


def create_app(
    library: AnyLibrary, access: Access | None = None, on_notice: Callable[[str], None] = lambda _: None
) -> FastAPI:
    """While it runs, it follows the library's sources. The caller closes the library afterwards."""
    app = FastAPI(
        openapi_url="/api/openapi.json",
        docs_url=None,  # both pages would load scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=_lifespan,
    )
    app.state.library = library
    app.state.access = access or Access()
    app.state.on_notice = on_notice
    app.openapi = cache(lambda: openapi.describe(app))  # type: ignore[method-assign]
    for router in (reading.router, events.router, sign_in_router):
        app.include_router(router)
    if not isinstance(library, TeamLibrary):
        app.include_router(transfer.router)
    app.state.mcp = LazyMcp(library)
    for path in ("/mcp", "/mcp/"):
        app.router.routes.append(Route(path, app.state.mcp, include_in_schema=False))
    dashboard.install(app)
    errors.install(app)
    app.add_middleware(Limits)
    app.add_middleware(Guard, access=app.state.access)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    library: AnyLibrary = app.state.library
    app.state.events = events.Events()
    warming = threading.Thread(target=_warm, args=(library,), daemon=True)

    def tell(event: Progress | NewMessages) -> None:
        app.state.events.tell(event)
        if isinstance(event, Progress) and event.stage == "notice":
            with suppress(OSError):  # the terminal has closed
                app.state.on_notice(event.text)

    with library.follow(tell):
        warming.start()
        try:
            async with app.state.mcp.running():
                yield
        finally:
            await asyncio.to_thread(warming.join, _WARMING_SECONDS)


def _warm(library: AnyLibrary) -> None:
    """One search loads the model and each agent's statistics, so that the first real one is quick."""
    with suppress(TellbackError, OSError):  # a real search will say what is wrong
        library.search("what did we decide", limit=1)
