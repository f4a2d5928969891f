"""Reads the objects of a huge JSON array one at a time.

Strict streaming parsers stop at half an emoji, which real exports hold, so this uses the standard decoder.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import IO

from tellback.readers.base import BadRecord
from tellback.readers.loose_json import Object, as_object

LARGEST_ITEM = 64 << 20
_PIECE = 1 << 20
# Each costs a pass over all that is held.
_MOST_DAMAGED = 100
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_GAP = re.compile(r"[\s,]*")
_STRUCTURE = re.compile(r'\\.?|["{}]', re.DOTALL)


class _Items:
    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that counts, or nothing at the end."""
        while True:
            if gap := _GAP.match(self._text, self._at):
                self._at = gap.end()
            if self._at < len(self._text) or not self._fill(_PIECE):
                return self._text[self._at : self._at + 1]

    def accept(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def take(self) -> Object | None:
        """The next object, or None after passing over one that is damaged or too large."""
        while True:
            try:
                item, self._at = _DECODER.raw_decode(self._text, self._at)
                return as_object(item)
            except (ValueError, RecursionError):
                held = len(self._text) - self._at
            if held >= LARGEST_ITEM or not self._fill(min(max(held, _PIECE), LARGEST_ITEM - held)):
                self._skip()
                return None

    def _skip(self) -> None:
        depth, in_string = 0, False
        while True:
            resume = len(self._text)
            for token in _STRUCTURE.finditer(self._text, self._at):
                if token[0] == "\\":  # its other half is in the next piece
                    resume = token.start()
                elif token[0] == '"':
                    in_string = not in_string
                elif token[0] in "{}" and not in_string:
                    depth += 1 if token[0] == "{" else -1
                    if depth == 0:
                        self._at = token.end()
                        return
            self._at = resume
            if not self._fill(_PIECE):
                raise EOFError

    def _fill(self, size: int) -> bool:
        piece = self._stream.read(size)
        self._text, self._at = self._text[self._at :] + piece, 0
        return bool(piece)


def conversations_in(stream: IO[bytes], encoding: str = "utf-8-sig") -> Iterator[Object]:
    """The objects of an array, or objects that stand alone. Faults are raised after all that is whole."""
    items = _Items(io.TextIOWrapper(stream, encoding, errors="replace", newline=""))
    in_array = items.accept("[")
    whole = skipped = 0
    try:
        while items.peek() == "{" and skipped <= _MOST_DAMAGED:
            if (item := items.take()) is None:
                skipped += 1
            else:
                whole += 1
                yield item
        is_complete = (not in_array or items.accept("]")) and not items.peek()
    except EOFError:
        is_complete = False
    if not is_complete:
        raise BadRecord(f"cut off or damaged after {whole} whole conversation(s); download the export again")
    if skipped:
        raise BadRecord(
            f"{skipped} conversation(s) damaged, nested too deeply or larger than {LARGEST_ITEM >> 20} MB "
            f"were left out; the other {whole} were read"
        )
