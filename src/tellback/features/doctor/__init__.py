"""Checks a library, says what is wrong and what to do, and repairs what can be rebuilt."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import wraps

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.core.results import Severity
from tellback.store.database import Database

RUN_FIX = "Run `tellback doctor --fix`."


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
