"""Checks a library, says what is wrong and what to do, and repairs what can be rebuilt."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable, InvalidInput
from tellback.core.files import read_json_object
from tellback.core.results import Severity
from tellback.readers.locations import claude_homes
from tellback.store import repair
from tellback.store.database import Database

RUN_FIX = "Run `tellback doctor --fix`."
_DEFAULT_DAYS = 30


@dataclass
class Issue:
    """What a check found."""

    severity: Severity
    problem: str
    advice: str
    repair: Callable[[], str] | None = None
    """Returns a sentence that says what it did."""
    agent: str | None = None


Check = Callable[[Registry], Iterable[Issue]]


def of_each_agent(check: Callable[[Registry, LocalAgent, Database], Iterable[Issue]]) -> Check:
    """Run a check on every agent. One that cannot be read is left to the check of databases."""

    @wraps(check)
    def run(registry: Registry) -> Iterator[Issue]:
        for agent in registry.agents():
            try:
                with agent.read() as database:
                    issues = list(check(registry, agent, database))
            except (AgentUnavailable, UnicodeDecodeError):
                continue
            for issue in issues:
                issue.agent = agent.id
                yield issue

    return run


def check_retention(registry: Registry) -> Iterator[Issue]:
    """Remind that Claude Code deletes its old logs, and that Tellback keeps only those it has seen."""
    if not registry.home.settings().service and _uses_claude_code(registry):
        days = _days_kept()
        yield Issue(
            "note",
            f"Claude Code deletes its logs after {days} day{'s' * (days != 1)}, "
            "and Tellback keeps only those that it has indexed.",
            "`tellback setup --service` keeps them as they are written.",
        )


def first_reminder(registry: Registry) -> list[str]:
    """Return the same as a notice, once in a library's life."""
    notices = []
    with suppress(AgentUnavailable, OSError):
        if registry.home.path.is_dir() and not registry.home.state.load("told_of_retention", bool):
            notices = [f"{issue.problem} {issue.advice}" for issue in check_retention(registry)]
            if notices:
                registry.home.state.save("told_of_retention", True)
    return notices


def _uses_claude_code(registry: Registry) -> bool:
    if any((folder / "projects").is_dir() for folder in claude_homes()):
        return True
    answers = ask_each(registry.agents(), lambda _, db: repair.has_logs_of(db, "claude-code"))
    return any(answer for _, answer in answers)


def _days_kept() -> int:
    for folder in claude_homes():
        with suppress(InvalidInput, OSError):
            days = read_json_object(folder / "settings.json").get("cleanupPeriodDays")
            if type(days) is int and days > 0:
                return days
    return _DEFAULT_DAYS
