"""Calls a function in a child process that ends when it has been idle for a while.

Python cannot unload NumPy or a model's runtime, and keeps much of the memory that it frees. So a process that
waits all day leaves such work to one that ends.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from tellback.core.errors import TellbackError
from tellback.features.background import take_stdin

# An agent's calls come in bursts, and the first one after a longer pause takes half a second more.
IDLE_SECONDS = 30.0


class ChildEnded(TellbackError):
    """The child process crashed or was killed before it answered."""


class OnDemand:
    """The parent's side. `module` must run `answer_calls`. Calls from several threads take turns."""

    def __init__(self, module: str, *arguments: str) -> None:
        # -P keeps the working directory, which may be any project, off the child's import path.
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._child: subprocess.Popen[bytes] | None = None
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        """Start the child without a call, for what it does by itself."""
        with self._lock:
            self._running()
            self._close_later()

    def call(self, *arguments: object) -> Any:
        """Return what the child's function returns, or raise its `TellbackError` or `OSError`."""
        with self._lock:
            child = self._running()
            assert child.stdin
            assert child.stdout
            try:
                pickle.dump(arguments, child.stdin)
                child.stdin.flush()
                answer = pickle.load(child.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                self._end()
                raise ChildEnded("A process of Tellback's ended before it answered; try again.") from None
            self._close_later()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """End the child. The next call starts another."""
        with self._lock:
            self._end()

    def _running(self) -> "subprocess.Popen[bytes]":
        if self._timer:
            self._timer.cancel()
        if self._child is None or self._child.poll() is not None:
            self._end()
            # In a session of its own, so that Ctrl-C reaches the parent alone.
            self._child = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        return self._child

    def _close_later(self) -> None:
        self._timer = threading.Timer(IDLE_SECONDS, self.close)
        self._timer.daemon = True
        self._timer.start()

    def _end(self) -> None:
        if self._timer:
            self._timer.cancel()
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:  # leaving this closes its pipes, and waits for it
                pass


def answer_calls(function: Callable[..., object]) -> None:
    """The child's side: answer the parent's calls until it closes standard input, or is gone.

    Arguments, results and errors travel by pickle.
    """
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints is no answer
    with suppress(BrokenPipeError), open(answers, "wb") as pipe:
        for arguments in _calls():
            try:
                answer = function(*arguments)
            except (TellbackError, OSError) as error:
                answer = error
            pickle.dump(answer, pipe)
            pipe.flush()


def _calls() -> Iterator[tuple[object, ...]]:
    # The parent may be killed while it writes.
    with suppress(EOFError, pickle.UnpicklingError), take_stdin() as parent:
        while True:
            yield pickle.load(parent)
