"""Answers the queries that other programs write to a file.

A finished file is moved into a queue beside it. That is what tells the same words twice from once, and
keeps a query that comes during an answer or before a restart.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tellback.assistant.chat.assistant import Assistant
from tellback.core.errors import InvalidInput, TellbackError
from tellback.core.files import locked, text_encoding, write_atomically

RESPONSE_FILE = "llm_response.txt"

_POLL_SECONDS = 0.05
_QUIET_SECONDS = 0.3


def answer_queries(
    path: Path,
    assistant: Assistant,
    *,
    stop: threading.Event,
    on_answer: Callable[[Iterator[str]], Iterator[str]] = lambda pieces: pieces,
) -> None:
    """Answer until `stop` is set. `on_answer` may show or speak the pieces as it passes them on."""
    path = path.expanduser().absolute()
    if path.is_dir() or not path.parent.is_dir() or path.name == RESPONSE_FILE:
        raise InvalidInput(f"Cannot watch {path}; name a file such as llm_query.txt in a folder that exists.")
    queue, done = path.with_name(f".{path.name}.queue"), threading.Event()
    with locked(queue / "lock", wait=False) as is_ours, ThreadPoolExecutor(1) as pool:
        if not is_ours:
            raise TellbackError(f"Another process answers {path} already; stop it, or watch another file.")
        try:
            collector = pool.submit(_collect, path, queue, done)  # Ctrl-C may come while its thread starts
            while not stop.wait(_POLL_SECONDS):
                if collector.done():
                    collector.result()
                query = min(queue.glob("*.query"), default=None)
                if query and not _is_open_for_writing(query):
                    _answer(query, path.with_name(RESPONSE_FILE), assistant, on_answer)
        finally:
            done.set()


def _answer(
    query: Path, response: Path, assistant: Assistant, on_answer: Callable[[Iterator[str]], Iterator[str]]
) -> None:
    data = query.read_bytes()
    if question := data.decode(text_encoding(data), errors="replace").strip():
        try:
            answer = "".join(on_answer(assistant.ask(question)))
        except TellbackError as error:
            assistant.notify(str(error))
            answer = f"Error: {error}"  # or the asker would wait for ever, or take the last answer
        write_atomically(response, f"{answer.strip()}\n".encode(errors="replace"))
        with suppress(OSError):
            response.chmod(query.stat().st_mode & 0o666)  # the asker may be another user
    query.unlink()


def _collect(path: Path, queue: Path, done: threading.Event) -> None:
    number = max((int(each.stem) for each in queue.glob("*.query") if each.stem.isdecimal()), default=0)
    seen, since = None, 0.0
    while not done.wait(_POLL_SECONDS):
        with suppress(FileNotFoundError):
            status = path.stat()
            stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
            if stamp != seen:
                seen, since = stamp, time.monotonic()
            elif status.st_size and time.monotonic() - since >= _QUIET_SECONDS and _take(path, queue, number):
                number, seen = number + 1, None


def _take(path: Path, queue: Path, last: int) -> bool:
    if _is_open_for_writing(path):
        return False
    try:
        path.rename(queue / f"{last + 1:012}.query")
    except PermissionError:
        if sys.platform != "win32":
            raise
        return False  # how Windows says that the file is open
    return True


def _is_open_for_writing(path: Path) -> bool:
    """Ask Linux, which grants a read lease only on a file that nobody has open for writing."""
    if sys.platform != "linux":
        return False
    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        # A writer that comes meanwhile raises a signal: make it one that is ignored.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(descriptor)
    return False
