"""Tombstones: what was forgotten, and the filter that keeps it from coming back.

A tombstone is a kind and a key, and never holds text. Each question is one look-up in an index, so
filtering costs the same however much was forgotten.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Literal, NamedTuple, Protocol, get_args

import msgspec

from tellback.core.glued import pieces_of
from tellback.core.records import digest
from tellback.privacy.rewording import is_structure, reword, reword_numbered

FORGOTTEN = "[forgotten]"

TombstoneKind = Literal["session", "message", "place", "spans", "remainder", "outcome", "agent", "request"]
"""`docs/internals/format.md` says what the key of each kind is."""

Spans = Iterable[tuple[int, int]]
Find = Callable[[int, str, str | None], Spans]
"""Takes a string's number, the string and the name of its field, and says what to cut."""

_SESSION_FIELD = re.compile(rb'"session_?[iI][dD]"\s*:\s*"([^"]{1,200})"')
# Stored keys are made with this, so it never changes.
_TIME_OR_ID = re.compile(rb"\d\d:\d\d:\d\d[.\d]*|[0-9a-f]{8,}")
_OUTCOME = re.compile(r" (\d{1,9}) (\d{1,9}) (\w+)\Z")
_NumberedSpans = list[tuple[int, int, int]]
"""The number of a string in a line, and a start and an end in it."""


class Tombstone(NamedTuple):
    kind: TombstoneKind
    key: str


class Outcome(NamedTuple):
    """What one `forget` left of a line or a message. It tells a version that lacks this cut."""

    number: int
    """How many cuts came before it."""
    marks: int
    digest: str

    def tombstone(self, place: str) -> Tombstone:
        return Tombstone("outcome", f"{place} {self.number} {self.marks} {self.digest}")


class TombstoneIndex(Protocol):
    def has(self, kind: TombstoneKind, key: str) -> bool: ...

    def keys(self, kind: TombstoneKind, prefix: str, limit: int) -> list[str]:
        """Return up to `limit` keys of this kind that start with `prefix`."""


class TombstoneSet:
    """An index in memory, for tombstones that are not saved."""

    def __init__(self, tombstones: Iterable[Tombstone]) -> None:
        self._sorted = sorted(tombstones)

    def has(self, kind: TombstoneKind, key: str) -> bool:
        return self.keys(kind, key, 1) == [key]

    def keys(self, kind: TombstoneKind, prefix: str, limit: int) -> list[str]:
        start = bisect_left(self._sorted, (kind, prefix))
        following = (self._sorted[n] for n in range(start, min(start + limit, len(self._sorted))))
        return [key for _, key in takewhile(lambda t: t.kind == kind and t.key.startswith(prefix), following)]


class TombstoneFilter:
    """Answers from several indexes at once. Make one for each transaction, as it notes which are empty."""

    def __init__(self, *indexes: TombstoneIndex) -> None:
        self._all = indexes
        self._indexes: dict[TombstoneKind, list[TombstoneIndex]] = {
            kind: [index for index in indexes if index.keys(kind, "", 1)] for kind in get_args(TombstoneKind)
        }

    def __bool__(self) -> bool:
        return any(self._indexes.values())

    def plus(self, *indexes: TombstoneIndex) -> "TombstoneFilter":
        return TombstoneFilter(*self._all, *indexes)

    def has(self, kind: TombstoneKind, *keys: str) -> bool:
        """Tell whether any of these keys has a tombstone."""
        return any(index.has(kind, key) for index in self._indexes[kind] for key in keys)

    def keys(self, kind: TombstoneKind, prefix: str = "", limit: int = 1 << 62) -> list[str]:
        return [key for index in self._indexes[kind] for key in index.keys(kind, prefix, limit)]

    def outcomes(self, place: str) -> set[Outcome]:
        found = filter(None, map(_OUTCOME.search, self.keys("outcome", f"{place} ")))
        return {Outcome(int(match[1]), int(match[2]), match[3]) for match in found}

    def places_with_outcomes(self, prefix: str) -> set[str]:
        return {_OUTCOME.sub("", key) for key in self.keys("outcome", prefix)}

    def lacks_a_cut(self, place: str, marks: int) -> bool:
        """Tell whether a version with so many marks may still have forgotten text.

        If two machines each made another cut without knowing of the other's, every version does.
        """
        outcomes = self.outcomes(place)
        has_rivals = len({each.number for each in outcomes}) < len(outcomes)
        return has_rivals or any(marks < last.marks for last in sorted(outcomes)[-1:])

    def names_forgotten_session(self, line: bytes) -> bool:
        names = _SESSION_FIELD.findall(line) if self._indexes["session"] else ()
        return self.has("session", *(name.decode(errors="replace") for name in names))

    def edit(self, data: bytes, owner: str = "") -> bytes:
        """Return a line or a side file, less whatever was cut from it."""
        seen = {data.strip()}
        # A line that was cut twice has a second tombstone, for what the first one left.
        while self._indexes["spans"] and (edited := self._cut(data.strip(), owner, seen)):
            seen.add(data := edited)
        return data

    def edit_text(self, text: str | None, owner: str) -> str | None:
        """Do the same for a text of the database. `owner` is the one that its cut was planned with."""
        data = (text or "").encode(errors="replace")
        return (
            text
            if not text or (edited := self.edit(data, owner)) == data
            else edited.decode(errors="replace")
        )

    def edit_repeats(self, data: bytes) -> bytes:
        """Return a line, less what was cut from the same strings in other lines."""
        owners = set(self.keys("place", field_owner("")))

        def edit(text: str, field: str | None) -> str:
            is_known = field_owner(field) in owners and not is_structure(text, field)
            return (self.edit_text(self.edit_text(text, field_owner(field)), "") or "") if is_known else text

        names = (owner.removeprefix(field_owner("")) for owner in owners)
        return reword(data, edit) if any(f'"{name}"'.encode() in data for name in names) else data

    def _cut(self, data: bytes, owner: str, seen: set[bytes]) -> bytes | None:
        if not self.keys("spans", f"{len(data)}:", 1):
            return None
        owners = [owner] if owner else ["", own_name(data)]
        for anchor in dict.fromkeys([*(_anchor(data, each) for each in owners), ""]):
            prefix = f"{len(data)}:{anchor}:"
            for key in dict.fromkeys(self.keys("spans", prefix)):
                with suppress(msgspec.DecodeError):  # an agent's tombstones may be anyone's
                    spans = msgspec.json.decode(key[len(prefix) :], type=_NumberedSpans)
                    for edited in _readings(spans, data):
                        remainders = (_remainder(edited, each) for each in owners)
                        if edited not in seen and self.has("remainder", *remainders):
                            return edited
        return None


class Cut(NamedTuple):
    """Text to take out of one line, which is known by its length and by a digest of what is left."""

    length: int
    spans: _NumberedSpans
    remainder: str
    anchor: str = ""
    """Tells the line from others of its length before any spans are tried on it."""

    def applied_to(self, data: bytes) -> bytes:
        return _apply(self.spans, data.strip())

    def tombstones(self) -> list[Tombstone]:
        key = f"{self.length}:{self.anchor}:{msgspec.json.encode(self.spans).decode()}"
        return [Tombstone("spans", key), Tombstone("remainder", self.remainder)]


def plan_cut(data: bytes, find: Find, *, is_record: bool = True, owner: str = "") -> Cut | None:
    """Return the cut that takes all that is found out of this data, or None if nothing is.

    Data with no id or time in it needs an `owner`. Once it is cut, any other of its length could look alike.
    """
    data = data.strip()
    spans: _NumberedSpans = []

    def note(number: int, text: str, field: str | None) -> str:
        found = [] if not text or is_structure(text, field) else list(find(number, text, field))
        spans.extend((number, *span) for span in found)
        return _without(text, found)

    edited = reword_numbered(data, note, is_record=is_record)
    if not spans:
        return None
    # An anchor that the cut changes would be a digest of the forgotten text.
    anchor = _anchor(data, owner) if _anchor(data, owner) == _anchor(edited, owner) else ""
    return Cut(len(data), spans, _remainder(edited, owner), anchor)


def own_name(data: bytes) -> str:
    """Return the owner of a line that is known only by what it says."""
    return digest(data.strip().decode(errors="replace"))


def branch_owner(session_id: str) -> str:
    return f"branch of {session_id}"


def field_owner(field: str | None) -> str:
    """Return the owner of a string that is cut wherever this field repeats it."""
    return f"field {field}"


def _anchor(data: bytes, owner: str) -> str:
    return digest(owner or b" ".join(_TIME_OR_ID.findall(data)).decode())[:8]


def _remainder(data: bytes, owner: str) -> str:
    return digest(data.decode(errors="replace"), *filter(None, [owner]))


def _readings(spans: _NumberedSpans, data: bytes) -> Iterator[bytes]:
    """Yield what a cut may leave of the data. To format 1, records glued on one line were a single text."""
    yield _apply(spans, data)
    if not any(number for number, _, _ in spans) and pieces_of(data):
        text = _without(data.decode(errors="surrogateescape"), [span[1:] for span in spans])
        yield text.encode(errors="surrogateescape")


def _apply(spans: _NumberedSpans, data: bytes) -> bytes:
    def cut(number: int, text: str, field: str | None) -> str:
        return _without(text, [span[1:] for span in spans if span[0] == number])

    # A record's strings are numbered like those of any data, which only has one more at the end.
    return reword_numbered(data, cut, is_record=False)


def _without(text: str, spans: Spans) -> str:
    for start, stop in sorted(spans, reverse=True):
        text = text[:start] + FORGOTTEN + text[stop:]
    return text
