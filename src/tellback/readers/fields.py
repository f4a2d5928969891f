"""Takes values out of decoded JSON whose shape is not promised."""

from collections.abc import Iterator
from typing import Any

from tellback.core.records import ParseWarning

_COUNT_NAMES = frozenset({"input", "output", "cached", "thoughts", "tool", "reasoning", "read", "write"})


def at(value: object, *names: str) -> Any:
    """The value under these nested keys, or None."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: object, *names: str) -> str:
    found = at(value, *names)
    return found if isinstance(found, str) else ""


def as_count(value: object) -> int:
    """A number of tokens, in quotes or not, or 0 for anything that cannot be one."""
    if isinstance(value, str):
        return int(value) if _is_digits(value) else 0
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0


def count_at(value: object, *names: str) -> int:
    return as_count(at(value, *names))


def _is_digits(value: object) -> bool:
    return isinstance(value, str) and value.isdecimal() and len(value) <= 12


def check_counts(usage: object) -> Iterator[ParseWarning]:
    """Reports a usage object with a token count that is not a number."""
    if usage and (not isinstance(usage, dict) or _has_bad_count(usage)):
        yield ParseWarning("a token count is not a number, so it is left out of the totals")


def _has_bad_count(usage: dict[str, Any]) -> bool:
    for name, value in usage.items():
        if isinstance(value, dict):
            if _has_bad_count(value):
                return True
        elif (name.endswith("_tokens") or name in _COUNT_NAMES) and not _is_number(value):
            return True
    return False


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | None) or _is_digits(value)


def items(value: object) -> list[Any]:
    """A list as it is, and a single value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def texts(content: object) -> list[str]:
    """The texts of a string, or of parts that have a `text`."""
    found = (part if isinstance(part, str) else text_at(part, "text") for part in items(content))
    return [text for text in found if text.strip()]
