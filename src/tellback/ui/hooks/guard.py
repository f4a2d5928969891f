"""Runs a hook so that it cannot hurt: one answer or none, by a deadline, with exit code 0."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

_DEADLINE_SECONDS = 2.0
_GRACE_SECONDS = 0.2


def run_guarded(work: Callable[[], str], command: str) -> NoReturn:
    """Print what `work` returns, and end the process. A failure is only noted, under the name `command`."""
    seconds = _deadline()

    def give_up(*_: object) -> NoReturn:
        try:
            _note(command, f"it gave up after {seconds:g} seconds")
        finally:
            _abandon()

    try:
        answers = _take_stdout()
        # Only a signal can act while a regular expression runs, and only a thread while SQLite does.
        threading.Timer(seconds + _GRACE_SECONDS, give_up).start()
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, give_up)
            signal.setitimer(signal.ITIMER_REAL, seconds)
        signal.signal(signal.SIGTERM, _abandon)
        if answer := work():
            os.write(answers, f"{answer}\n".encode())
        os._exit(0)
    except Exception as error:
        from tellback.features.hook_failures import reason_for

        _note(command, reason_for(error))
    finally:
        _abandon()


def _deadline() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get("TELLBACK_HOOK_SECONDS", ""))) <= 60:
            return seconds
    return _DEADLINE_SECONDS


def _take_stdout() -> int:
    """Return a descriptor for the answer, and discard all other output, which a tool would show or parse."""
    answers, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    return answers


def _note(command: str, reason: str) -> None:
    from tellback.core.settings import default_home
    from tellback.features.hook_failures import note_failure

    note_failure(default_home(), command, reason)


def _abandon(*_: object) -> NoReturn:
    """Kill the child processes and end at once, whatever other threads are doing."""
    try:
        # The process group is the tool's too, so the children are found by the objects that stand for them.
        if popen := getattr(sys.modules.get("subprocess"), "Popen", None):
            for child in [each for each in gc.get_objects() if type(each) is popen]:
                with suppress(OSError, AttributeError):
                    child.kill()
    finally:
        os._exit(0)
