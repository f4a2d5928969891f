"""Takes values out of decoded JSON whose shape is not promised."""

from collections.abc import Iterator
from typing import Any

from tellback.records import Doubt

_COUNT_NAMES = frozenset({"input", "output", "cached", "thoughts", "tool", "reasoning", "read", "write"})


def at(value: object, *names: str) -> Any:
    """The value under these nested keys, or None."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: object, *names: str) -> str:
    found = at(value, *names)
    return found if isinstance(found, str) else ""


def count_at(value: object, *names: str) -> int:
    found = at(value, *names)
    return int(found) if isinstance(found, int | float) and 0 < found < 1e12 else 0


def doubt_counts(usage: object) -> Iterator[Doubt]:
    """Reports a usage object with a token count that is not a number."""
    if usage and (not isinstance(usage, dict) or _has_bad_count(usage)):
        yield Doubt("a token count is not a number, so it is left out of the totals")


def _has_bad_count(usage: dict[str, Any]) -> bool:
    for name, value in usage.items():
        if isinstance(value, dict):
            if _has_bad_count(value):
                return True
        elif (name.endswith("_tokens") or name in _COUNT_NAMES) and not isinstance(value, int | float | None):
            return True
    return False


def items(value: object) -> list[Any]:
    """A list as it is, and a single value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def texts(content: object) -> list[str]:
    """The texts of a string, or of parts that have a `text`."""
    found = (part if isinstance(part, str) else text_at(part, "text") for part in items(content))
    return [text for text in found if text.strip()]
