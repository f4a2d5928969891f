"""Reminds that some tools delete their old logs, and that Tellback keeps only those that it has seen."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tellback.agents.agent import ask_each
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable, InvalidInput
from tellback.core.files import read_json_object
from tellback.core.text import counted
from tellback.features.doctor import Issue
from tellback.readers import locations
from tellback.store import repair

_DEFAULT = "30 days"
_UNITS = {"h": "hour", "d": "day", "w": "week", "m": "month"}
_TOLD = "told_of_retention"


def check_retention(registry: Registry) -> Iterator[Issue]:
    if registry.home.settings().service:
        return
    for tool, name, period in (
        ("claude-code", "Claude Code", _claude_code),
        ("gemini", "Gemini CLI", _gemini),
    ):
        if _is_used(registry, tool) and (kept := period()):
            problem = (
                f"{name} deletes its logs after {kept}, and Tellback keeps only those that it has indexed."
            )
            yield Issue("note", problem, "`tellback setup --service` keeps them as they are written.")


def first_reminder(registry: Registry) -> list[str]:
    """Return the same as notices, once in a library's life."""
    notices = []
    with suppress(AgentUnavailable, OSError):
        if registry.home.path.is_dir() and not registry.home.state.load(_TOLD, bool):
            notices = [f"{issue.problem} {issue.advice}" for issue in check_retention(registry)]
            if notices:
                registry.home.state.save(_TOLD, True)
    return notices


def _is_used(registry: Registry, tool: str) -> bool:
    if any(folder.is_dir() for folder in locations.FOLDERS[tool]()):
        return True
    return any(has for _, has in ask_each(registry.agents(), lambda _, db: repair.has_logs_of(db, tool)))


def _claude_code() -> str:
    for folder in locations.claude_homes():
        days = _setting(folder, "cleanupPeriodDays")
        if type(days) is int and days > 0:
            return counted(days, "day")
    return _DEFAULT


def _gemini() -> str | None:
    retention = (locations.gemini_home(), "general", "sessionRetention")
    if _setting(*retention, "enabled") is False:
        return None
    age = re.fullmatch(r"(\d{1,9})([hdwm])", str(_setting(*retention, "maxAge")))
    return counted(int(age[1]), _UNITS[age[2]]) if age else _DEFAULT


def _setting(folder: Path, *names: str) -> object:
    with suppress(InvalidInput, OSError, KeyError, TypeError):
        value: Any = read_json_object(folder / "settings.json")
        for name in names:
            value = value[name]
        return value
    return None
