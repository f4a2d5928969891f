"""Decodes a log line quickly, and mends the text of one that strict JSON refuses."""

import json
import re
from typing import TypeVar

import msgspec

from tellback.readers.base import BadRecord

T = TypeVar("T")

_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(decoder: msgspec.json.Decoder[T], line: bytes | msgspec.Raw) -> T:
    """Half an emoji, invalid UTF-8, a raw control character or a NaN costs only itself, not the record."""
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
    value = json.loads(
        line.decode("utf-8-sig", errors="replace"), strict=False, parse_constant=lambda _: None
    )
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()
