"""`tellback hook TOOL`: reads a coding tool's event on stdin, and prints what its agent should be told.

It runs around every prompt and command, so it starts without Click, whose exit code for wrong usage, 2,
would also make the tool throw the prompt away.
"""

import json
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from tellback.ui.hooks.guard import run_guarded

TOOLS = ("claude-code", "codex", "gemini")

# Decoding cannot be interrupted, and this much takes a tenth of a second.
_LARGEST_EVENT = 16 << 20


def run(arguments: Sequence[str]) -> NoReturn:
    """Answer one event, and end the process with 0 whatever happens."""
    if os.isatty(0):  # silence would puzzle a person
        print("A coding agent runs this command, not a person; see `tellback hook --help`.", file=sys.stderr)
        sys.exit(0)
    tool = arguments[0] if len(arguments) == 1 and arguments[0] in TOOLS else None
    run_guarded(lambda: _answer(tool), f"tellback hook {tool or ''}".strip())


def _answer(tool: str | None) -> str:
    from importlib import import_module

    from tellback.features.hook_failures import UnusableEvent
    from tellback.features.recall.hooks import respond
    from tellback.ui.hooks.event import Event

    if tool is None:
        raise UnusableEvent(f"its one argument must be one of {', '.join(TOOLS)}")
    event = Event.parse(sys.stdin.buffer.read(_LARGEST_EVENT))
    moment = import_module(f"{__name__}.{tool.replace('-', '_')}").moment_of(event)
    if not (text := moment and respond(moment)):
        return ""
    # All three take this form. With no decision in it, the tool goes on as it would have.
    return json.dumps({"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}})
