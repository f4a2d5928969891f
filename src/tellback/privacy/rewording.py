"""Changes the text in a log line or any other bytes, and keeps JSON valid while doing so."""

import json
from collections.abc import Callable
from typing import Any

Reword = Callable[[str, str | None], str]
"""Takes a string and the name of the field that holds it. The name is KEY for a key, None for plain text."""

KEY = "\0key"


class _InData(str):
    """The name of a field within what a tool was given or gave back. No reader depends on those."""


def reword(data: bytes, change: Reword, *, is_record: bool = True) -> bytes:
    """Change each string in the data, which comes back byte for byte if none changes."""
    text = data.decode(errors="surrogateescape")
    changed = _inside(text, change, is_data=not is_record)
    if changed is None or not is_record:
        changed = change(text if changed is None else changed, None)
    if changed == text:
        return data
    try:
        return changed.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half of an emoji, which JSON can only hold as an escape
        return changed.encode(errors="backslashreplace")


def _inside(text: str, change: Reword, *, is_data: bool) -> str | None:
    """Change each string of a JSON document, or return None if the text is no such thing."""
    if text[:64].lstrip("\ufeff \t\r\n")[:1] not in ("{", "["):
        return None
    try:
        value = json.loads(text.removeprefix("\ufeff"), strict=False)
        changed = _value(value, _InData() if is_data else "", change)
        return text if changed == value else json.dumps(changed, ensure_ascii=False, separators=(",", ":"))
    except (ValueError, RecursionError):
        return None


def _value(value: Any, field: str, change: Reword) -> Any:
    if isinstance(value, str):
        # It may hold JSON in turn, as a call's arguments often do, and a match may span its punctuation.
        return change(_inside(value, change, is_data=True) or value, field)
    if isinstance(value, list):
        return [_value(item, field, change) for item in value]
    if isinstance(value, dict):
        name = _InData if isinstance(field, _InData) or field in _DATA_FIELDS else str
        return {change(key, name(KEY)): _value(item, name(key), change) for key, item in value.items()}
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) >= _SMALLEST_TELLING_NUMBER:
        changed = change(str(value), field)
        return value if changed == str(value) else changed
    return value


def is_structure(text: str, field: str | None) -> bool:
    """Tell whether a reader needs this string as it is, to make sense of the record."""
    if isinstance(field, _InData):
        return False
    if field == KEY:
        return text.replace("-", "_").isidentifier() and text[0].islower()
    return field in _STRUCTURE_FIELDS and len(text) <= _LONGEST_STRUCTURE


# A phone or account number is text to its owner, whatever JSON calls it. Counts of tokens are smaller.
_SMALLEST_TELLING_NUMBER = 10**7
_LONGEST_STRUCTURE = 80
_DATA_FIELDS = frozenset({"input", "args", "arguments", "output", "result", "toolUseResult"})
_STRUCTURE_FIELDS = frozenset(
    {"type", "subtype", "role", "sender", "operation", "model", "timestamp", "content_type", "commandMode"}
    | {"id", "uuid", "parentUuid", "leafUuid", "sessionId", "session_id", "agentId", "tool_use_id", "call_id"}
    # Of the journal.
    | {"message_kind", "message_id", "alias_ids", "tool_action", "model_variant", "session_tool", "continues"}
    | {"created_at", "last_activity"}
)
