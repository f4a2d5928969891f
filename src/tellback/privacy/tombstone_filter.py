"""Applies tombstones to log lines."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count

from tellback.core.records import digest
from tellback.privacy.rewording import is_structure, reword
from tellback.privacy.tombstones import Cut, Tombstones

FORGOTTEN = "[forgotten]"

_SESSION_FIELD = re.compile(rb'"session_?[iI][dD]"\s*:\s*"([^"]{1,200})"')

Spans = Iterable[tuple[int, int]]
Find = Callable[[str, str | None], Spans]
"""Takes a string and the name of its field, and says what to cut."""


class Sieve:
    def __init__(self, tombstones: Tombstones) -> None:
        self.tombstones = tombstones
        self._cuts: defaultdict[int, list[Cut]] = defaultdict(list)
        for cut in tombstones.cuts:
            self._cuts[cut.length].append(cut)

    def edit(self, data: bytes, owner: str = "") -> bytes:
        """A line or a side file, less whatever was cut from it."""
        applied: set[Cut] = set()
        # A line that was cut twice has a second tombstone, for what the first one left.
        while self._cuts and (found := self._find_cut(data.strip(), owner, applied)):
            applied.add(found[0])
            data = found[1]
        return data

    def edit_text(self, text: str, owner: str) -> str:
        """A text of the database, where `owner` is the one that its cut was planned with."""
        return self.edit(text.encode(), owner).decode(errors="replace") if self._cuts else text

    def names_forgotten_session(self, line: bytes) -> bool:
        sessions = self.tombstones.sessions
        return any(name.decode(errors="replace") in sessions for name in _SESSION_FIELD.findall(line))

    def _find_cut(self, data: bytes, owner: str, applied: set[Cut]) -> tuple[Cut, bytes] | None:
        for cut in self._cuts.get(len(data), ()):
            owners = (owner,) if owner else ("", own_name(data))
            edited = _apply(cut, data)
            if cut not in applied and any(_fingerprint(edited, each) == cut.result for each in owners):
                return cut, edited
        return None


def plan_cut(data: bytes, find: Find, *, is_record: bool = True, owner: str = "") -> Cut | None:
    """The tombstone that takes all that is found out of this data. None if there is nothing.

    Data with no id or time in it needs an `owner`. Once it is cut, any other of its length could look alike.
    """
    data = data.strip()
    spans: list[tuple[int, int, int]] = []

    def note(number: int, text: str, field: str | None) -> Spans:
        found = [] if not text or is_structure(text, field) else list(find(text, field))
        spans.extend((number, *span) for span in found)
        return found

    edited = _take_out(data, note, is_record=is_record)
    return Cut(len(data), tuple(spans), _fingerprint(edited, owner)) if spans else None


def own_name(data: bytes) -> str:
    """The owner of a line that is known only by what it says."""
    return digest(data.strip().decode(errors="replace"))


def branch_owner(session_id: str) -> str:
    return f"branch of {session_id}"


def _apply(cut: Cut, data: bytes) -> bytes:
    # A record's strings are numbered like those of any data, which only has one more at the end.
    return _take_out(data, lambda number, *_: [s[1:] for s in cut.spans if s[0] == number], is_record=False)


def _take_out(data: bytes, spans_of: Callable[[int, str, str | None], Spans], *, is_record: bool) -> bytes:
    numbers = count()

    def change(text: str, field: str | None) -> str:
        for start, stop in sorted(spans_of(next(numbers), text, field), reverse=True):
            text = text[:start] + FORGOTTEN + text[stop:]
        return text

    return reword(data, change, is_record=is_record)


def _fingerprint(data: bytes, owner: str) -> str:
    return digest(data.decode(errors="replace"), *filter(None, [owner]))
