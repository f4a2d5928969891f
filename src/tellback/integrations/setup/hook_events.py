"""The events for which each tool is to run `tellback hook`, in the form of that tool's settings."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from tellback.integrations.setup.change import launch

Group = dict[str, Any]
"""A matcher, and the hooks that run when it fits."""

# The hook gives up after 2 seconds. This is for a machine so busy that it cannot even start.
_TIMEOUT_SECONDS = 10


class HookEvents(NamedTuple):
    file: str
    """In the tool's own folder."""
    matchers: dict[str, str]
    """By event. An empty one fits all."""
    timeout: int = _TIMEOUT_SECONDS
    next_step: str = ""


EVENTS = {
    "claude-code": HookEvents(
        "settings.json",
        {
            "SessionStart": "startup|clear|compact",
            "UserPromptSubmit": "",
            "PreToolUse": "Edit|MultiEdit|Write",
            # A command whose output is piped on succeeds even if it failed.
            "PostToolUse": "Bash|PowerShell",
            "PostToolUseFailure": "Bash|PowerShell",
        },
    ),
    "codex": HookEvents(
        "hooks.json",
        {
            "SessionStart": "startup|clear|compact",
            "UserPromptSubmit": "",
            "PreToolUse": "apply_patch",
            "PostToolUse": "Bash",
        },
        next_step="Codex runs them only once you have trusted them: start it, and type /hooks.",
    ),
    "gemini": HookEvents(
        "settings.json",
        {"SessionStart": "", "BeforeAgent": "", "AfterTool": "^(run_shell_command|replace|write_file)$"},
        timeout=_TIMEOUT_SECONDS * 1000,
    ),
}


def hook_groups(tool: str, command: str) -> dict[str, list[Group]]:
    """Return what the tool's settings need under `hooks` to run a shell command for its events."""
    events = EVENTS[tool]
    hook = {"type": "command", "command": command, "timeout": events.timeout}
    return {
        event: [({"matcher": matcher} if matcher else {}) | {"hooks": [hook]}]
        for event, matcher in events.matchers.items()
    }


def hook_command(tool: str, home: Path) -> str:
    """Return the line of shell that runs this Tellback's hook."""
    (program, *arguments), environment = launch(home, "hook")
    if os.name == "nt":
        # Its shells set variables in three ways, but all pass on the user's own and take forward slashes.
        line = subprocess.list2cmdline([program.replace("\\", "/"), *arguments, tool])
        return f"& {line}" if tool == "gemini" else line  # PowerShell would only print a quoted path
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in environment.items())
    # A release without `hook`, if one is put back, exits with 2, and that would block every prompt.
    return f"{variables}{shlex.join([program, *arguments, tool])}; exit 0"
