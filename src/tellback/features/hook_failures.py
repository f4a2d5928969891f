"""Keeps the last failure of a hook for `doctor`, since a hook itself fails in silence."""

import json
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tellback.core.errors import AgentUnavailable
from tellback.core.files import replacing

_FILE = "hook-failure.json"
_LONGEST_REASON = 300


class UnusableEvent(Exception):
    """A hook was called wrongly. The message never quotes what it was given."""


class HookFailure(NamedTuple):
    time: float
    command: str
    reason: str


def reason_for(error: BaseException) -> str:
    """Describe an error, masked. Most messages could quote the conversation, so their place stands in."""
    from tellback.privacy.scrub import mask_escaped

    if isinstance(error, UnusableEvent | AgentUnavailable):
        reason = str(error)
    else:
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
        detail = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
        reason = f"{type(error).__name__}{detail} in {frame.f_globals.get('__name__')}, line {line}"
    return mask_escaped(reason)[0][:_LONGEST_REASON]


def note_failure(home: Path, command: str, reason: str) -> None:
    """Replace the last failure. Where there is no library, or it is read-only, nothing is written."""
    with suppress(OSError), replacing(home / _FILE, sync=False) as file:
        file.write(json.dumps(HookFailure(time.time(), command, reason)._asdict()).encode())


def last_failure(home: Path) -> HookFailure | None:
    try:
        saved = json.loads((home / _FILE).read_bytes())
        return HookFailure(float(saved["time"]), str(saved["command"]), str(saved["reason"]))
    except (OSError, ValueError, LookupError, TypeError):
        return None
