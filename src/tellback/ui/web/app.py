"""Puts the application together, and runs what goes on beside it."""

import asyncio
import mimetypes
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache
from importlib import import_module

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from tellback.core.errors import TellbackError
from tellback.core.results import NewMessages, Progress
from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.web import api, errors, events
from tellback.ui.web.access import Access, Guard, Limits
from tellback.ui.web.access import router as sign_in_router
from tellback.ui.web.api_schema import describe
from tellback.ui.web.dashboard import (
    export_page,
    pages,
    project_pages,
    removal_pages,
    session_pages,
    usage_page,
    why_page,
)
from tellback.ui.web.dashboard.rendering import STATIC

PAGE_ROUTERS = [
    module.router
    for module in (pages, project_pages, export_page, removal_pages, session_pages, usage_page, why_page)
]

# Longer than loading a model takes, and shorter than downloading one may.
_WARMING_SECONDS = 10.0
# Python would ask Windows' registry, where .js is often text/plain, and no browser runs such a script.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    library: AnyLibrary, access: Access | None = None, on_notice: Callable[[str], None] = lambda _: None
) -> FastAPI:
    """Make the app. While it runs, it follows the library's sources; the caller closes the library."""
    app = FastAPI(
        openapi_url="/api/openapi.json",
        docs_url=None,  # both pages would load scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=errors.HANDLERS,
        lifespan=_lifespan,
    )
    app.state.library = library
    app.state.access = access or Access()
    app.state.on_notice = on_notice
    app.openapi = cache(lambda: describe(app))  # type: ignore[method-assign]
    for router in (api.router, events.router, sign_in_router):
        app.include_router(router)
    if not isinstance(library, TeamLibrary):
        app.include_router(api.transfer_router)
    app.state.mcp = LazyMcp(library)
    for path in ("/mcp", "/mcp/"):
        app.router.routes.append(Route(path, app.state.mcp, include_in_schema=False))
    for router in PAGE_ROUTERS:
        app.include_router(router, include_in_schema=False)
    for suffix, media_type in _STATIC_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=STATIC), name="static")
    app.add_middleware(Limits)
    app.add_middleware(Guard, access=app.state.access)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    library: AnyLibrary = app.state.library
    app.state.events = events.Events()
    warming = threading.Thread(target=_warm, args=(library,), daemon=True)

    def on_event(event: Progress | NewMessages) -> None:
        app.state.events.publish(event)
        if isinstance(event, Progress) and event.stage == "notice":
            with suppress(OSError):  # the terminal has closed
                app.state.on_notice(event.text)

    with library.follow(on_event):
        warming.start()
        try:
            async with app.state.mcp.running():
                yield
        finally:
            await asyncio.to_thread(warming.join, _WARMING_SECONDS)


def _warm(library: AnyLibrary) -> None:
    """Search once, to load the model and each agent's statistics before the first real search."""
    with suppress(TellbackError, OSError):  # a real search will say what is wrong
        library.search("what did we decide", limit=1)


class LazyMcp:
    """Serves MCP over HTTP. The SDK takes a second to import, so that waits for the first client."""

    def __init__(self, library: AnyLibrary) -> None:
        self._library = library
        self._task: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._app: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()
        try:
            yield
        finally:
            if task := self._task:
                self._task = None
                task.cancel()
                await asyncio.wait([task])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._task = self._task or asyncio.create_task(self._run())
        app = await asyncio.shield(self._app)
        await app(scope, receive, send)

    async def _run(self) -> None:
        """Run the SDK's app in a task of its own, as its context must be left by the task that entered it."""
        try:
            server = await asyncio.to_thread(import_module, "tellback.ui.mcp.server")
            app, lifespan = server.http_app(self._library)
            async with lifespan:
                self._app.set_result(app)
                await asyncio.Event().wait()
        except Exception as error:
            if self._app.done():
                raise
            self._app.set_exception(error)
