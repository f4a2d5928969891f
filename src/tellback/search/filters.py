"""Which messages a search may return."""

from collections.abc import Sequence
from dataclasses import dataclass

from tellback.core.errors import InvalidInput
from tellback.core.records import KINDS, ROLES
from tellback.core.times import When, parse_range
from tellback.readers.registry import all_readers, reader_named


@dataclass(frozen=True)
class Filters:
    session: str | None = None
    role: str | None = None
    kind: str | None = None
    tool: str | None = None
    start: str | None = None
    stop: str | None = None
    min_relevance: float = 0.0


def make_filters(
    session: str | None = None,
    role: str | None = None,
    kind: str | None = None,
    tool: str | None = None,
    since: When | None = None,
    until: When | None = None,
    min_relevance: float = 0.0,
) -> Filters:
    """Check what a user asked for, and parse its dates."""
    check_choice("role", role, ROLES)
    check_choice("kind", kind, KINDS)
    if tool is not None and not reader_named(tool):
        check_choice("tool", tool, [reader.tool for reader in all_readers()])
    if not 0 <= min_relevance <= 1:
        raise InvalidInput(f"min_relevance must be between 0 and 1, not {min_relevance}.")
    return Filters(session, role, kind, tool, *parse_range(since, until), min_relevance)


def check_choice(name: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise InvalidInput(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
