"""Tellback's commands that can run as user services."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tellback.core.files import make_private_folder
from tellback.core.settings import Settings, changing_settings, load_settings
from tellback.integrations.setup.change import Change, SetupFailed
from tellback.integrations.setup.foreign_files import check_writable, read_text, write_text
from tellback.integrations.setup.launch import launch
from tellback.integrations.setup.managers import Unit, run, unit_for
from tellback.integrations.team.server import URL_VARIABLE


@dataclass(frozen=True)
class Service:
    name: str
    purpose: str
    arguments: Sequence[str]
    setting: str | None = None
    """The flag in the library's settings that says it is installed."""


SERVICES = (
    Service("watch", "keeps logs as they are written", ("watch",), setting="service"),
    Service("voice", "runs the voice assistant", ("voice",)),
)


def install(service: Service, home: Path) -> Change | None:
    unit = _unit(service, home)
    command = " ".join(["tellback", *service.arguments])
    if unit is None:
        raise SetupFailed(
            "A service can be installed on Linux and macOS only. "
            f"On Windows, have Task Scheduler run `{command}` when you log on."
        )
    if not shutil.which(unit.program):
        raise SetupFailed(f"There is no {unit.program} here; have your system run `{command}` at login.")
    before = read_text(unit.path)
    if before == unit.text and _is_noted(service, home) is not False:
        return None
    check_writable(unit.path)

    def apply() -> None:
        write_text(unit.path, unit.text)
        try:
            run(unit.start)
        except BaseException:
            if before is None:
                with suppress(SetupFailed):
                    run(unit.stop)
            write_text(unit.path, before)
            raise
        _note(service, home, True)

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
    if before is None and not _is_noted(service, home):
        return None
    is_managed = before is not None and shutil.which(unit.program)
    stop, after_removal = (unit.stop, unit.after_removal) if is_managed else ([], [])

    def apply() -> None:
        run(stop)
        write_text(unit.path, None)
        _note(service, home, False)
        run(after_removal)

    return Change(
        summary=f"Remove the service that {service.purpose}",
        path=unit.path,
        before=before or "",
        after="",
        commands=[command.words for command in (*stop, *after_removal)],
        apply=apply,
    )


def withheld(service: Service, home: Path) -> list[str]:
    """A sentence on each secret that the service would use. They are never written into its file."""
    unit = _unit(service, home)
    if unit is None or service.name != "watch":
        return []
    return [
        f"Setup writes down no password or key, so the service cannot {purpose}"
        f" until you give it {variable}, as with `{unit.how_to_set}`."
        for variable, purpose in _secrets_in_use(load_settings(home))
    ]


def _secrets_in_use(settings: Settings) -> list[tuple[str, str]]:
    """Each one's variable, and what it is needed for."""
    is_in_team = settings.team.shared or os.environ.get(URL_VARIABLE)
    named = [
        (URL_VARIABLE if is_in_team else None, "push shared agents to the team"),
        (settings.embedding.api_key_env, "embed new messages"),
    ]
    if graph := settings.graphiti:
        variables = (graph.password_env, graph.llm.api_key_env, graph.embedder.api_key_env)
        named += [(variable, "send episodes to Graphiti") for variable in dict.fromkeys(variables)]
    return [(variable, purpose) for variable, purpose in named if variable]


def _unit(service: Service, home: Path) -> Unit | None:
    return unit_for(service.name, f"Tellback {service.purpose}", launch(home, *service.arguments))


def _is_noted(service: Service, home: Path) -> bool | None:
    return bool(getattr(load_settings(home), service.setting)) if service.setting else None


def _note(service: Service, home: Path, is_installed: bool) -> None:
    if service.setting:
        make_private_folder(home)
        with changing_settings(home) as settings:
            setattr(settings, service.setting, is_installed)
