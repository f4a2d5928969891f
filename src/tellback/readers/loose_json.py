"""For formats with no fixed shape: takes values of the wanted type, and writes lines for kept copies."""

import json
import re
from typing import Any

import msgspec

from tellback.readers.base import BadRecord
from tellback.readers.decoding import decode

Object = dict[str, Any]

_OBJECT = msgspec.json.Decoder(Object)
_TOKEN = re.compile(rb'"([^"\\]*+(?:\\.[^"\\]*+)*+)(?:"\s*(:)?|\\?\Z)|[{}]', re.DOTALL)
_FIRST_OBJECT = re.compile(rb"\s*\[?\s*\{")


def read_object(line: bytes) -> Object:
    return decode(_OBJECT, line)


def write_line(value: object, *, sort: bool = True) -> bytes:
    """Equal values give equal bytes, which is how the news of a part are found."""
    try:
        try:
            return msgspec.json.encode(value, order="sorted" if sort else None) + b"\n"
        except UnicodeEncodeError:  # half an emoji stays the escape that it was
            text = json.dumps(value, ensure_ascii=False, sort_keys=sort, default=repr)
            return text.encode(errors="backslashreplace") + b"\n"
    except RecursionError:
        raise BadRecord("JSON nested too deeply") from None


def first_keys(head: bytes) -> set[bytes]:
    """The keys of a document's first object, as far as its start shows them."""
    keys: set[bytes] = set()
    if not _FIRST_OBJECT.match(head):
        return keys
    depth = 0
    for token in _TOKEN.finditer(head):
        if token[1] is None:
            depth += 1 if token[0] == b"{" else -1
            if depth == 0:
                break
        elif token[2] and depth == 1:
            keys.add(token[1])
    return keys


def is_array_or_indented(head: bytes) -> bool:
    return head.lstrip().startswith((b"[", b"{\n", b"{\r\n"))


def as_object(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Object]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_id(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) and not isinstance(value, bool) else ""


def joined_text(content: object) -> str:
    """A string, or the text among a list of strings and `{"text": ...}` parts."""
    parts = content if isinstance(content, list) else [content]
    texts = (as_text(part.get("text") if isinstance(part, dict) else part) for part in parts)
    return "\n".join(filter(None, texts))
