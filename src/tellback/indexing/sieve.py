"""Applies tombstones to log lines."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count

from tellback.indexing.tombstones import Cut, Tombstones
from tellback.records import digest
from tellback.rewording import is_structure, reword

FORGOTTEN = "[forgotten]"

_SESSION_FIELD = re.compile(rb'"session_?[iI][dD]"\s*:\s*"([^"]{1,200})"')

Spans = Iterable[tuple[int, int]]


class Sieve:
    def __init__(self, tombstones: Tombstones) -> None:
        self.tombstones = tombstones
        self._cuts: defaultdict[int, list[Cut]] = defaultdict(list)
        for cut in tombstones.cuts:
            self._cuts[cut.length].append(cut)

    def edit(self, data: bytes) -> bytes:
        """A line, a side file or a recorded text, less whatever was cut from it."""
        applied: set[Cut] = set()
        # A line that was cut twice has a second tombstone, for what the first one left.
        while self._cuts and (found := self._find_cut(data.strip(), applied)):
            applied.add(found[0])
            data = found[1]
        return data

    def edit_text(self, text: str) -> str:
        return self.edit(text.encode()).decode(errors="replace") if self._cuts else text

    def names_forgotten_session(self, line: bytes) -> bool:
        sessions = self.tombstones.sessions
        return any(name.decode(errors="replace") in sessions for name in _SESSION_FIELD.findall(line))

    def _find_cut(self, data: bytes, applied: set[Cut]) -> tuple[Cut, bytes] | None:
        for cut in self._cuts.get(len(data), ()):
            edited = _take_out(data, lambda number, *_, cut=cut: [s[1:] for s in cut.spans if s[0] == number])
            if cut not in applied and _fingerprint(edited) == cut.result:
                return cut, edited
        return None


def plan_cut(data: bytes, pattern: re.Pattern[str]) -> Cut | None:
    """The tombstone that takes every match out of this data. None if there is no match."""
    data = data.strip()
    spans: list[tuple[int, int, int]] = []

    def find(number: int, text: str, field: str | None) -> Spans:
        found = [] if not text or is_structure(text, field) else [m.span() for m in pattern.finditer(text)]
        spans.extend((number, *span) for span in found)
        return found

    edited = _take_out(data, find)
    return Cut(len(data), tuple(spans), _fingerprint(edited)) if spans else None


def _take_out(data: bytes, spans_of: Callable[..., Spans]) -> bytes:
    numbers = count()

    def change(text: str, field: str | None) -> str:
        for start, stop in sorted(spans_of(next(numbers), text, field), reverse=True):
            text = text[:start] + FORGOTTEN + text[stop:]
        return text

    return reword(data, change)


def _fingerprint(data: bytes) -> str:
    return digest(data.decode(errors="replace"))
