"""MCP over HTTP. Its SDK takes a second to import, so that waits for the first client."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from starlette.types import ASGIApp, Receive, Scope, Send

from tellback.team_library import AnyLibrary


class LazyMcp:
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
        """A task of its own, as the SDK's context must be left by the task that entered it."""
        try:
            await asyncio.to_thread(import_module, "tellback.ui.mcp.http")
            from tellback.ui.mcp.http import http_app

            app, lifespan = http_app(self._library)
            async with lifespan:
                self._app.set_result(app)
                await asyncio.Event().wait()
        except Exception as error:
            if self._app.done():
                raise
            self._app.set_exception(error)
