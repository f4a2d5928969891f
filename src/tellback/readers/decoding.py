"""Decodes a log's JSON, mending what strict JSON refuses, and takes values out of it whatever its shape."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

import msgspec

from tellback.core.records import ParseWarning
from tellback.readers.base import BadRecord

T = TypeVar("T")
Object = dict[str, Any]

NOT_A_NUMBER = "<not a number>"
"""Stands for a NaN or an Infinity in a token count, so that it is reported. Elsewhere those become None."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_COUNT_NAMES = frozenset({"input", "output", "cached", "thoughts", "tool", "reasoning", "read", "write"})
_COUNT_CONSTANT = re.compile(
    rf'([{{,]\s*"(?:\w*[tT]okens|\w+_token_count|{"|".join(sorted(_COUNT_NAMES))})"\s*:\s*)(?:NaN|-?Infinity)'
)
_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)
_TOKEN = re.compile(rb'"([^"\\]*+(?:\\.[^"\\]*+)*+)(?:"\s*(:)?|\\?\Z)|[{}]', re.DOTALL)
_FIRST_OBJECT = re.compile(rb"\s*\[?\s*\{")


def decode(shape: type[T], line: bytes | msgspec.Raw) -> T:
    """Decode a line, or raise `BadRecord`.

    Half an emoji, invalid UTF-8, a raw control character or a NaN costs only itself, not the record.
    """
    decoder: msgspec.json.Decoder[T] = _decoder(shape)
    try:
        try:
            return decoder.decode(line)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            return decoder.decode(_mend(bytes(line)))
    except msgspec.ValidationError as error:
        raise BadRecord(f"unexpected record: {error}") from None
    except RecursionError:
        raise BadRecord("JSON nested too deeply") from None
    except (msgspec.DecodeError, ValueError):
        raise BadRecord("not valid JSON") from None


def _mend(line: bytes) -> bytes:
    text = _COUNT_CONSTANT.sub(rf'\1"{NOT_A_NUMBER}"', line.decode("utf-8-sig", errors="replace"))
    value = json.loads(text, strict=False, parse_constant=lambda _: None)
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()


def from_json(value: object) -> object:
    """Return the value that a string of JSON holds, and anything else as it is."""
    try:
        return msgspec.json.decode(value) if isinstance(value, str) else value
    except (msgspec.DecodeError, ValueError, RecursionError):
        return value


def at(value: object, *names: str) -> Any:
    """Return the value under these nested keys, or None."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: object, *names: str) -> str:
    """Return the string under these nested keys, or "" for anything else. Without keys, that of the value."""
    found = at(value, *names)
    return found if isinstance(found, str) else ""


def as_count(value: object) -> int:
    """Return a number of tokens, in quotes or not, or 0 for anything that cannot be one."""
    if isinstance(value, str):
        return int(value) if _is_digits(value) else 0
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 and value is not True else 0


def count_at(value: object, *names: str) -> int:
    return as_count(at(value, *names))


def _is_digits(value: object) -> bool:
    return isinstance(value, str) and value.isdecimal() and len(value) <= 12


def spelled(value: object) -> str:
    """Return a decoded value as ids are made from it. To format 1, a count that is no number was None."""
    return repr(value).replace(f"'{NOT_A_NUMBER}'", "None")


def check_counts(usage: object) -> Iterator[ParseWarning]:
    """Yield a warning if a usage object has a token count that is not a number."""
    if usage and (not isinstance(usage, dict) or _has_bad_count(usage)):
        yield ParseWarning("a token count is not a number, so it is left out of the totals")


def _has_bad_count(usage: Object) -> bool:
    for name, value in usage.items():
        if isinstance(value, dict):
            if _has_bad_count(value):
                return True
        elif (name.endswith(("_tokens", "Tokens")) or name in _COUNT_NAMES) and not _is_number(value):
            return True
    return False


def _is_number(value: object) -> bool:
    if isinstance(value, int | float):
        return 0 <= value < 1e12 and value is not True
    return value is None or _is_digits(value)


def items(value: object) -> list[Any]:
    """Return a list as it is, and a single value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _texts(content: object) -> Iterator[str]:
    return (part if isinstance(part, str) else text_at(part, "text") for part in items(content))


def texts_in(content: object) -> list[str]:
    """Return the texts of a string, or of parts that have a `text`, without the blank ones."""
    return [text for text in _texts(content) if text.strip()]


def joined_text(content: object) -> str:
    """Return a string, or the texts in a list of strings and `{"text": ...}` parts, one a line."""
    return "\n".join(filter(None, _texts(content)))


def write_line(value: object, *, sort: bool = True) -> bytes:
    """Encode a value as one JSON line.

    Equal values give equal bytes, which is how the new lines of a part are found.
    """
    try:
        try:
            return msgspec.json.encode(value, order="sorted" if sort else None) + b"\n"
        except UnicodeEncodeError:  # half an emoji stays the escape that it was
            text = json.dumps(value, ensure_ascii=False, sort_keys=sort, default=repr)
            return text.encode(errors="backslashreplace") + b"\n"
    except RecursionError:
        raise BadRecord("JSON nested too deeply") from None


def first_keys(head: bytes) -> set[bytes]:
    """Return the keys of a document's first object, as far as its start shows them."""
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


def as_id(value: object) -> str:
    """Return a string or a number as text, and "" for anything else."""
    return str(value) if isinstance(value, str | int | float) and not isinstance(value, bool) else ""
