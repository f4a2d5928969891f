"""The WebSocket that tells of new messages and of progress."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from tellback.core.results import NewMessages, Progress
from tellback.ui.display import safe_json

MOST_WAITING = 64
_PROGRESS_SECONDS = 0.25
_TRY_AGAIN_LATER = 1013

Queue = asyncio.Queue[str | None]
"""Events as JSON. None means that the client fell too far behind."""


class Events:
    """Hands the library's events to each client. Only `publish` may be called from other threads."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queues: set[Queue] = set()
        self._latest: Progress | None = None
        self._pending: dict[str, Progress] = {}
        self._is_throttled = False

    def publish(self, event: Progress | NewMessages) -> None:
        with suppress(RuntimeError):  # the server has stopped
            if isinstance(event, Progress):
                self._loop.call_soon_threadsafe(self._throttle, event)
            elif self._queues:
                self._loop.call_soon_threadsafe(self._send, _encoded(event))

    @contextmanager
    def subscription(self) -> Iterator[Queue]:
        queue = Queue(MOST_WAITING)
        if self._latest:
            queue.put_nowait(_encoded(self._latest))
        self._queues.add(queue)
        try:
            yield queue
        finally:
            self._queues.discard(queue)

    def _throttle(self, progress: Progress) -> None:
        """Keep the last event of each stage, in order, so that throttling never drops the end of one."""
        self._pending.pop(progress.stage, None)
        self._pending[progress.stage] = progress
        if not self._is_throttled:
            self._flush()

    def _flush(self) -> None:
        self._is_throttled = bool(self._pending)
        if self._pending:
            self._loop.call_later(_PROGRESS_SECONDS, self._flush)
        for progress in self._pending.values():
            self._latest = progress
            self._send(_encoded(progress))
        self._pending.clear()

    def _send(self, text: str) -> None:
        for queue in list(self._queues):
            if queue.full():
                # Closing tells the client that it missed something, which dropping events would not.
                self._queues.discard(queue)
                queue.get_nowait()
                queue.put_nowait(None)
            else:
                queue.put_nowait(text)


def _encoded(event: Progress | NewMessages) -> str:
    kind = "progress" if isinstance(event, Progress) else "messages"
    return safe_json({"type": kind, **msgspec.structs.asdict(event)})


router = APIRouter()


@router.websocket("/api/events")
async def send_events(socket: WebSocket) -> None:
    with socket.app.state.events.subscription() as queue:
        await socket.accept()
        sending = asyncio.create_task(_forward(queue, socket))
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            sending.cancel()


async def _forward(queue: Queue, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the client has gone
        while (text := await queue.get()) is not None:
            await socket.send_text(text)
        await socket.close(_TRY_AGAIN_LATER, "Too far behind; reload and connect again.")
