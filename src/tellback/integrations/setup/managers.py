"""How systemd and launchd describe, start and stop a user's service."""

import os
import plistlib
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tellback.integrations.setup.change import SetupFailed
from tellback.integrations.setup.launch import Launch

_WAIT_SECONDS = 120


class Command(NamedTuple):
    words: list[str]
    may_fail: bool = False


@dataclass(frozen=True, kw_only=True)
class Unit:
    """A service in one manager's terms."""

    program: str
    path: Path
    text: str
    start: list[Command]
    """Run once the file is written. They restart a service that is running."""
    stop: list[Command]
    after_removal: list[Command]
    advice: str
    how_to_set: str
    """The command with which a user gives it an environment variable."""


def unit_for(name: str, description: str, how: Launch) -> Unit | None:
    """None on a system that has neither manager."""
    if sys.platform == "darwin":
        return _launchd(name, how)
    return _systemd(name, description, how) if sys.platform.startswith("linux") else None


def run(commands: Sequence[Command]) -> None:
    for words, may_fail in commands:
        try:
            done = subprocess.run(
                words,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_WAIT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise SetupFailed(f"`{shlex.join(words)}` did not finish; try it by hand.") from None
        if done.returncode and not may_fail:
            reason = (done.stderr or done.stdout).strip().rstrip(".") or f"exit status {done.returncode}"
            raise SetupFailed(f"`{shlex.join(words)}` failed: {reason}. Try again from a login session.")


def _systemd(name: str, description: str, how: Launch) -> Unit:
    def systemctl(*words: str) -> Command:
        return Command(["systemctl", "--user", *words])

    unit = f"tellback-{name}.service"
    program, *arguments = how.command
    # Variables are expanded in arguments, but not in the program's path or in Environment.
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    lines = [
        "# Written by `tellback setup`; `tellback setup --undo` removes it.",
        "[Unit]",
        f"Description={description}",
        "",
        "[Service]",
        f"ExecStart={' '.join(map(_quoted, words))}",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in how.environment.items()),
        "Restart=on-failure",
        "RestartSec=10",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return Unit(
        program="systemctl",
        path=Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / unit,
        text="\n".join(lines) + "\n",
        start=[systemctl("daemon-reload"), systemctl("enable", unit), systemctl("restart", unit)],
        stop=[systemctl("disable", "--now", unit)],
        after_removal=[systemctl("daemon-reload")],
        advice=f"It runs while you are logged in; `journalctl --user -u {unit}` shows its messages.",
        how_to_set=f"systemctl --user edit {unit}",
    )


def _quoted(word: str) -> str:
    """One word of a systemd unit, where % starts a specifier even inside quotes."""
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r"}
    return '"' + "".join(escapes.get(character, character) for character in word) + '"'


def _launchd(name: str, how: Launch) -> Unit:
    label, domain = f"tellback.{name}", f"gui/{os.getuid()}"
    path = Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"
    log = Path.home() / "Library" / "Logs" / f"{label}.log"
    job = {
        "Label": label,
        "ProgramArguments": how.command,
        "EnvironmentVariables": how.environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(log),
    }
    # It fails for a job that is not loaded.
    unload = Command(["launchctl", "bootout", f"{domain}/{label}"], may_fail=True)
    return Unit(
        program="launchctl",
        path=path,
        text=plistlib.dumps(job, sort_keys=False).decode(),
        start=[unload, Command(["launchctl", "bootstrap", domain, str(path)])],
        stop=[unload],
        after_removal=[],
        advice=f"It runs while you are logged in, and writes its messages to {log}.",
        how_to_set="launchctl setenv",
    )
