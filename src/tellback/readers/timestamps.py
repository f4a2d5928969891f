"""Times as logs spell them. A spelling with two meanings is never guessed at.

`dateutil` does not do this job: it guesses, flips the sign of `GMT+0100`, and refuses `31/Jan/2026:10:00`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache

from tellback.core.records import ParseWarning
from tellback.core.times import parse_timestamp
from tellback.readers.decoding import as_id

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONES = {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}  # RFC 2822
_CLOCK = re.compile(
    r"(?:\bat |(?<=\d)t|:)?(?<!\d)(?P<hour>\d\d?)(?=:|\s?[ap]\.?m\b)"
    r"(?::(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d+)?)?)?(?:\s?(?P<half>[ap])\.?m\b\.?)?"
    r"\s?(?:utc?|gmt|z|(?P<zone>[ecmp][sd]t))?\s?"
    r"(?:(?P<hours_ahead>[+-]\d\d?)(?::?(?P<minutes_ahead>\d\d))?(?!\d))?(?: \([\w ]+\))?"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_WORD = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\s,./-]+)")
_COMPACT = re.compile(r"(20\d{6})(\d{6})?")
_LONGEST = 100


def read_time(value: object) -> str | None:
    """Return a log's time like `parse_timestamp`, which knows fewer spellings. No zone means UTC."""
    text = value if isinstance(value, str) else as_id(value)
    return _read(text) if 0 < len(text) <= _LONGEST else None


def check_time(field: str, value: object) -> Iterator[ParseWarning]:
    """Yield a warning if the field has a value that cannot be read as a time."""
    if value and not read_time(value):
        yield ParseWarning(
            f'"{field}" is ambiguous or not a time, so the message is dated by the one before it '
            "or by the file; write it like 2026-01-31T09:00:00Z"
        )


@lru_cache(maxsize=16)  # a line's time is asked for several times
def _read(text: str) -> str | None:
    if text.isdigit():
        if compact := _COMPACT.fullmatch(text):
            return parse_timestamp(f"{compact[1]}T{compact[2] or '00'}")
        if len(text) in (16, 19):  # microseconds or nanoseconds
            text = text[:13]
    if timestamp := parse_timestamp(text):
        return timestamp
    text = _WEEKDAY.sub("", text.strip().lower())
    clock = _CLOCK.search(text)
    with suppress(ValueError, OverflowError):
        day = _day(_CLOCK.sub(" ", text, count=1))
        return parse_timestamp(f"{day}T{_time(clock) if clock else '00'}")
    return None


def _day(text: str) -> str:
    words = _WORD.findall(text)
    numbers = [number for number, _ in words if number]
    months = [_MONTHS.index(name[:3]) + 1 for _, name in words if name]
    (year,) = (number for number in numbers if len(number) == 4)
    rest = [int(number) for number in numbers if number != year]
    month, day = months + rest
    if not months and numbers[0] != year:
        month, day = sorted(rest)
        if month != day <= len(_MONTHS):
            raise ValueError("either could be the month")
    return date(int(year), month, day).isoformat()


def _time(clock: re.Match[str]) -> str:
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    offset = (clock["hours_ahead"] or f"{_ZONES.get(clock['zone'], 0):+}").zfill(3)
    return (
        f"{hour:02}:{clock['minute'] or '00'}{clock['second'] or ''}{offset}:{clock['minutes_ahead'] or '00'}"
    )
