"""Takes apart JSON records that stand on one line, as they do after a write that was interrupted."""

import json
import re
from typing import NamedTuple

_DECODER = json.JSONDecoder(strict=False)
_START = re.compile(r'[\s\ufeff]*(?=\{\s*")')
_FIRST_KEY = re.compile(r'\s*\{\s*"([^"]*)"')
# Read backwards, an escaped quote comes before its backslash.
_REVERSED_TOKEN = re.compile(r'"(?:[^"]++|"\\)*+"|[{}]')


class Piece(NamedTuple):
    text: str
    is_whole: bool


def glued_pieces(line: str) -> list[Piece]:
    """Return the whole records of a line, and what is cut off between them. Joined, they are the line.

    The list is empty for a line that is one piece, whole or not.
    """
    if "\n" in (line := line.rstrip("\n")):
        return []
    front, start = [], 0
    while end := _end_of_record(line, start):
        front.append(Piece(line[start:end], True))
        start = end
    back = _records_at_end(rest := line[start:])
    cut = rest[: len(rest) - sum(len(piece.text) for piece in back)]
    if back and _is_nested(cut, back[0].text):
        cut += back.pop(0).text
    pieces = [*front, *([Piece(cut, False)] if cut else []), *back]
    return pieces if len(pieces) > 1 else []


def pieces_of(line: bytes) -> list[tuple[bytes, bool]]:
    """Do as `glued_pieces` does, for bytes that need not be valid UTF-8."""
    pieces = glued_pieces(line.decode(errors="surrogateescape"))
    return [(text.encode(errors="surrogateescape"), is_whole) for text, is_whole in pieces]


def _end_of_record(text: str, start: int) -> int | None:
    """Return where the record that starts here ends, with the space after it, if it is whole."""
    if not (gap := _START.match(text, start)):
        return None
    try:
        end = _DECODER.raw_decode(text, gap.end())[1]
    except (ValueError, RecursionError):
        return None
    while text[end : end + 1].isspace():
        end += 1
    return end


def _records_at_end(text: str) -> list[Piece]:
    """Match braces from the end, since nothing tells whether a record was cut off inside a string."""
    found: list[Piece] = []
    depth, stop = 0, len(text)
    for token in _REVERSED_TOKEN.finditer(text[::-1] if text.rstrip().endswith("}") else ""):
        depth += {"}": 1, "{": -1}.get(token[0], 0)
        if depth <= 0:
            record = text[len(text) - token.end() : stop]
            if _end_of_record(record, 0) != len(record):
                break
            found.append(Piece(record, True))
            stop -= len(record)
    return found[::-1]


def _is_nested(cut: str, record: str) -> bool:
    """Tell whether the record is rather a value of the one that is cut off.

    Where it could be either, a record of the log's own has the key that the other one starts with.
    """
    try:
        _DECODER.decode(text := (cut + record).strip())
    except json.JSONDecodeError as error:
        if error.pos < len(text):
            return False
    except (ValueError, RecursionError):
        return True
    key = _FIRST_KEY.match(cut)
    return not key or key[1] not in _DECODER.decode(record)
