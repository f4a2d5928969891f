"""Times as people's own programs write them. A spelling with two meanings is never guessed at."""

import re
from contextlib import suppress
from datetime import date

from tellback.times import parse_timestamp

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONES = {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}  # RFC 2822
_CLOCK = re.compile(
    r"(?:\bat |(?<=\d)t|:)?(?<!\d)(?P<hour>\d\d?)(?=:|\s?[ap]\.?m\b)"
    r"(?::(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d+)?)?)?(?:\s?(?P<half>[ap])\.?m\b\.?)?"
    r"\s?(?:utc?|gmt|z|(?P<zone>[ecmp][sd]t))?\s?(?P<offset>[+-]\d\d(?::?\d\d)?)?(?: \([\w ]+\))?"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_WORD = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\s,./-]+)")
_COMPACT = re.compile(r"(20\d{6})(\d{6})?")
_LONGEST = 100


def read_time(text: str) -> str | None:
    """Like `parse_timestamp`, with more spellings. No zone means UTC."""
    if compact := _COMPACT.fullmatch(text):
        return parse_timestamp(f"{compact[1]}T{compact[2] or '00'}")
    if re.fullmatch(r"\d{16}|\d{19}", text):  # microseconds or nanoseconds
        text = text[:13]
    if (timestamp := parse_timestamp(text)) or not text or len(text) > _LONGEST:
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
    offset = clock["offset"] or f"{_ZONES.get(clock['zone'], 0):+03}"
    return f"{hour:02}:{clock['minute'] or '00'}{clock['second'] or ''}{offset}"
