"""Changes the text in a log line or any other bytes, and keeps JSON valid while doing so."""

import json
import re
from collections.abc import Callable, Collection
from itertools import count
from typing import Any

from tellback.core.glued import glued_pieces, pieces_of

Reword = Callable[[str, str | None], str]
"""Takes a string and the name of the field that holds it. The name is KEY for a key, None for plain text."""

KEY = "\0key"
# Stored cuts count a record's strings, and numbers from this size on among them.
_LARGE_NUMBER = 10**7
_LONGEST_WORD = 80
_LONGEST_ID = 200
_WORD_OR_TIME = re.compile(r"\S*|[\d:.+/ -]+[A-Z ]*")
_DATA_FIELDS = frozenset({"input", "args", "arguments", "output", "result", "toolUseResult"})
_WORD_FIELDS = frozenset(
    {"type", "subtype", "role", "sender", "operation", "model", "timestamp", "content_type", "commandMode"}
    | {"message_kind", "tool_action", "model_variant", "session_tool", "created_at", "last_activity"}
)
ID_FIELDS = frozenset(
    {"id", "uuid", "parentUuid", "leafUuid", "sessionId", "session_id", "agentId", "tool_use_id", "call_id"}
    | {"message_id", "alias_ids", "continues"}
)


class Document(str):
    """A string that holds JSON, whose own strings have just been offered."""


class Number(str):
    """A JSON number. A PIN or an account number is text to its owner, whatever JSON calls it."""

    is_small = True


class _LargeNumber(Number):
    is_small = False


class _InData(str):
    """The name of a field within what a tool was given or gave back."""


def reword(data: bytes, change: Reword, *, is_record: bool = True) -> bytes:
    """Change each string in the data, which comes back byte for byte if none changes."""
    text = data.decode(errors="surrogateescape")
    changed = _inside(text, change, is_data=not is_record)
    if changed is None:
        changed = _inside_glued(text, change, is_data=not is_record)
    if changed is None or not is_record:
        changed = change(text if changed is None else Document(changed), None)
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


def _inside_glued(text: str, change: Reword, *, is_data: bool) -> str | None:
    """Do the same for records that are glued on one line. One that is cut off is plain text."""
    if not (pieces := glued_pieces(text)):
        return None
    changed = []
    for piece, is_whole in pieces:
        inner = _inside(piece, change, is_data=is_data) if is_whole else None
        changed.append(change(piece, None) if inner is None else inner)
    return "".join(changed) + text[len(text.rstrip("\n")) :]


def _value(value: Any, field: str, change: Reword) -> Any:
    if isinstance(value, str):
        # It may hold JSON in turn, as a call's arguments often do, and a match may span its punctuation.
        inner = _inside(value, change, is_data=True)
        return change(value if inner is None else Document(inner), field)
    if isinstance(value, list):
        return [_value(item, field, change) for item in value]
    if isinstance(value, dict):
        name = _InData if isinstance(field, _InData) or field in _DATA_FIELDS else str
        label = value.get("name") or value.get("key")  # as in {"name": "PASSWORD", "value": ...}
        labels = {"value": _InData(label)} if isinstance(label, str) else {}
        return {
            change(key, name(KEY)): _value(item, labels.get(key) or name(key), change)
            for key, item in value.items()
        }
    if isinstance(value, int | float) and not isinstance(value, bool):
        text = (
            _LargeNumber(value) if isinstance(value, int) and abs(value) >= _LARGE_NUMBER else Number(value)
        )
        changed = change(text, field)
        return value if changed == text else changed
    return value


def reword_numbered(data: bytes, change: Callable[[int, str, str | None], str], *, is_record: bool) -> bytes:
    """Do as `reword` does, and pass each string's number too. Small numbers are counted down from -1."""
    up, down = count(), count(-1, -1)

    def numbered(text: str, field: str | None) -> str:
        return change(next(down if isinstance(text, Number) and text.is_small else up), text, field)

    return reword(data, numbered, is_record=is_record)


def strings_of(data: bytes, *, is_record: bool) -> list[tuple[int, str, str | None]]:
    """Return the number, text and field of each string in the data."""
    found: list[tuple[int, str, str | None]] = []

    def note(number: int, text: str, field: str | None) -> str:
        found.append((number, text, field))
        return text

    reword_numbered(data, note, is_record=is_record)
    return found


def empty_strings(record: bytes, fields: Collection[str], texts: Collection[str], mark: str) -> bytes:
    """Put a mark in place of these texts, and of all text at any depth within these fields."""

    def emptied(value: Any, field: str, is_within: bool) -> Any:
        if isinstance(value, dict):
            return {key: emptied(item, key, is_within or key in fields) for key, item in value.items()}
        if isinstance(value, list):
            return [emptied(item, field, is_within) for item in value]
        is_text = isinstance(value, str) and value and not is_structure(value, field)
        return mark if is_text and (is_within or value.strip() in texts) else value

    try:
        value = json.loads(record.decode("utf-8-sig", errors="replace"), strict=False)
        changed = emptied(value, "", False)
    except (ValueError, RecursionError):
        pieces = (empty_strings(piece, fields, texts, mark) for piece, _ in pieces_of(record))
        return b"".join(pieces) or record
    return record if changed == value else json.dumps(changed, separators=(",", ":")).encode()


def is_in_data(field: str | None) -> bool:
    """Tell whether a field lies within what a tool was given or gave back."""
    return isinstance(field, _InData)


def is_structure(text: str, field: str | None) -> bool:
    """Tell whether a reader needs this string as it is, to make sense of the record."""
    if isinstance(field, _InData):
        return False
    if field == KEY:
        return text.replace("-", "_").isidentifier() and text[0].islower()
    if field in ID_FIELDS:
        return len(text) <= _LONGEST_ID
    return field in _WORD_FIELDS and len(text) <= _LONGEST_WORD and bool(_WORD_OR_TIME.fullmatch(text))
