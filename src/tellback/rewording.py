"""Changes the text in a log line or any other bytes, and keeps JSON valid while doing so."""

import json
from collections.abc import Callable
from typing import Any

Reword = Callable[[str, str | None], str]
"""Takes a string and the name of the field that holds it. The name is KEY for a key, None for plain text."""

KEY = "\0key"


def reword(data: bytes, change: Reword) -> bytes:
    """Data in which nothing changes comes back byte for byte."""
    text = data.decode(errors="surrogateescape")
    changed = _string(text, None, change)
    if changed == text:
        return data
    try:
        return changed.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half of an emoji, which JSON can only hold as an escape
        return changed.encode(errors="backslashreplace")


def _string(text: str, field: str | None, change: Reword) -> str:
    """A string may hold JSON in turn, as the arguments of a tool call often do."""
    if text[:64].lstrip("\ufeff \t\r\n")[:1] in ("{", "["):
        try:
            value = json.loads(text.removeprefix("\ufeff"), strict=False)
            changed = _value(value, field or "", change)
        except (ValueError, RecursionError):
            pass
        else:
            if changed == value:
                return text
            return json.dumps(changed, ensure_ascii=False, separators=(",", ":"))
    return change(text, field)


def _value(value: Any, field: str, change: Reword) -> Any:
    if isinstance(value, str):
        return _string(value, field, change)
    if isinstance(value, list):
        return [_value(item, field, change) for item in value]
    if isinstance(value, dict):
        return {change(key, KEY): _value(item, key, change) for key, item in value.items()}
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) >= _SMALLEST_TELLING_NUMBER:
        changed = change(str(value), field)
        return value if changed == str(value) else changed
    return value


def is_structure(text: str, field: str | None) -> bool:
    """Whether a reader needs this string as it is, to make sense of the record."""
    if field == KEY:
        return text.replace("-", "_").isidentifier() and text[0].islower()
    return field in _STRUCTURE_FIELDS and len(text) <= _LONGEST_STRUCTURE


# A phone or account number is text to its owner, whatever JSON calls it. Counts of tokens are smaller.
_SMALLEST_TELLING_NUMBER = 10**7
_LONGEST_STRUCTURE = 80
_STRUCTURE_FIELDS = frozenset(
    {"type", "subtype", "role", "sender", "operation", "model", "timestamp", "content_type", "commandMode"}
    | {"id", "uuid", "parentUuid", "leafUuid", "sessionId", "session_id", "agentId", "tool_use_id", "call_id"}
)
