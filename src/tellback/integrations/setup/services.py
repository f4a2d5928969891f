"""Installs Tellback's commands as user services, with systemd or launchd."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tellback.core.files import make_private_folder
from tellback.core.settings import changing_settings, load_settings
from tellback.integrations.setup.change import (
    Change,
    SetupFailed,
    check_writable,
    launch,
    read_text,
    write_text,
)
from tellback.integrations.team.server import URL_VARIABLE

_WAIT_SECONDS = 120
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Service:
    name: str
    """The command that it runs."""
    purpose: str
    setting: str | None = None
    """The flag in the library's settings that says it is installed."""


SERVICES = (
    Service("watch", "keeps logs as they are written", setting="service"),
    Service("voice", "runs the voice assistant"),
)


class Command(NamedTuple):
    words: list[str]
    may_fail: bool = False
    until_it_fails: bool = False
    """It asks whether something is still there, and is repeated while that is so."""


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


def install(service: Service, home: Path) -> Change | None:
    unit = _unit(service, home)
    command = f"tellback {service.name}"
    if unit is None:
        raise SetupFailed(
            "A service can be installed on Linux and macOS only. "
            f"On Windows, have Task Scheduler run `{command}` when you log on."
        )
    if not shutil.which(unit.program):
        raise SetupFailed(f"There is no {unit.program} here; have your system run `{command}` at login.")
    before = read_text(unit.path)
    if before == unit.text and _is_recorded(service, home) is not False:
        return None
    check_writable(unit.path)

    def apply() -> None:
        write_text(unit.path, unit.text)
        try:
            _run(unit.start)
        except BaseException:
            if before is None:
                with suppress(SetupFailed):
                    _run(unit.stop)
            write_text(unit.path, before)
            raise
        _record(service, home, True)

    return Change(
        summary=f"Install the service that {service.purpose}",
        path=unit.path,
        before=before or "",
        after=unit.text,
        commands=[command.words for command in unit.start],
        apply=apply,
        next_step=unit.advice,
    )


def uninstall(service: Service, home: Path) -> Change | None:
    unit = _unit(service, home)
    if unit is None:
        return None
    before = read_text(unit.path)
    if before is None and not _is_recorded(service, home):
        return None
    is_managed = before is not None and shutil.which(unit.program)
    stop, after_removal = (unit.stop, unit.after_removal) if is_managed else ([], [])

    def apply() -> None:
        _run(stop)
        write_text(unit.path, None)
        _record(service, home, False)
        _run(after_removal)

    return Change(
        summary=f"Remove the service that {service.purpose}",
        path=unit.path,
        before=before or "",
        after="",
        commands=[command.words for command in (*stop, *after_removal)],
        apply=apply,
    )


def secret_warnings(service: Service, home: Path) -> list[str]:
    """Return a sentence on each secret that the service would use. Its file never holds them."""
    unit = _unit(service, home)
    if unit is None or service.name != "watch":
        return []
    settings = load_settings(home)
    is_in_team = settings.team.shared or os.environ.get(URL_VARIABLE)
    secrets = [
        (URL_VARIABLE if is_in_team else None, "push shared projects to the team"),
        (settings.embedding.api_key_env, "embed new messages"),
    ]
    if graph := settings.graphiti:
        variables = (graph.password_env, graph.llm.api_key_env, graph.embedder.api_key_env)
        secrets += [(variable, "send episodes to Graphiti") for variable in dict.fromkeys(variables)]
    return [
        f"Setup writes down no password or key, so the service cannot {purpose}"
        f" until you give it {variable}, as with `{unit.how_to_set}`."
        for variable, purpose in secrets
        if variable
    ]


def _unit(service: Service, home: Path) -> Unit | None:
    """Return the service in this system's terms, or None if it has neither manager."""
    if sys.platform == "darwin":
        return _launchd(service, home)
    if sys.platform.startswith("linux"):
        return _systemd(service, home)
    return None


def _is_recorded(service: Service, home: Path) -> bool | None:
    return bool(getattr(load_settings(home), service.setting)) if service.setting else None


def _record(service: Service, home: Path, is_installed: bool) -> None:
    if service.setting:
        make_private_folder(home)
        with changing_settings(home) as settings:
            setattr(settings, service.setting, is_installed)


def _run(commands: Sequence[Command]) -> None:
    for words, may_fail, until_it_fails in commands:
        deadline = time.monotonic() + _WAIT_SECONDS
        while not (done := _run_once(words)).returncode and until_it_fails:
            if time.monotonic() > deadline:
                raise SetupFailed(f"The service does not stop; `{shlex.join(words)}` shows its state.")
            time.sleep(_POLL_SECONDS)
        if done.returncode and not may_fail:
            reason = (done.stderr or done.stdout).strip().rstrip(".") or f"exit status {done.returncode}"
            raise SetupFailed(f"`{shlex.join(words)}` failed: {reason}. Try again from a login session.")


def _run_once(words: list[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_WAIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SetupFailed(f"`{shlex.join(words)}` did not finish; try it by hand.") from None


def _systemd(service: Service, home: Path) -> Unit:
    def systemctl(*words: str) -> Command:
        return Command(["systemctl", "--user", *words])

    unit = f"tellback-{service.name}.service"
    words, environment = launch(home, service.name)
    lines = [
        "# Written by `tellback setup`; `tellback setup --undo` removes it.",
        "[Unit]",
        f"Description=Tellback {service.purpose}",
        "",
        "[Service]",
        # No $ needs doubling: variables are expanded only in the arguments, which are Tellback's own.
        f"ExecStart={' '.join(map(_quoted, words))}",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in environment.items()),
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
    """Quote one word of a systemd unit, where % starts a specifier even inside quotes."""
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r"}
    return '"' + word.translate(str.maketrans(escapes)) + '"'


def _launchd(service: Service, home: Path) -> Unit:
    label, domain = f"tellback.{service.name}", f"gui/{os.getuid()}"
    path = Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"
    log = Path.home() / "Library" / "Logs" / f"{label}.log"
    words, environment = launch(home, service.name)
    job = {
        "Label": label,
        "ProgramArguments": words,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(log),
    }
    # Both fail for a job that is not loaded. `bootout` returns while the job is still ending, and until it
    # is gone `bootstrap` refuses it.
    unload = [
        Command(["launchctl", "bootout", f"{domain}/{label}"], may_fail=True),
        Command(["launchctl", "print", f"{domain}/{label}"], may_fail=True, until_it_fails=True),
    ]
    return Unit(
        program="launchctl",
        path=path,
        text=plistlib.dumps(job, sort_keys=False).decode(),
        start=[*unload, Command(["launchctl", "bootstrap", domain, str(path)])],
        stop=unload,
        after_removal=[],
        advice=f"It runs while you are logged in, and writes its messages to {log}.",
        how_to_set="launchctl setenv",
    )
