"""Finds a date that a query names, such as "in May 2026" or "yesterday", so that ranking can favour it."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december"
_MONTH = f"(?P<month>{_MONTHS.replace(' ', '|')})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_CALENDAR = (
    rf"{_YEAR}-(?P<month>\d\d)-{_DAY}",
    rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"{_MONTH}(?:,| of)? {_YEAR}",
    rf"(?:in|during|last) {_MONTH}",
    rf"(?:in|during) {_YEAR}",
)
# Days before today: the first of the period, and the first after it.
_RELATIVE = {
    "today": (0, -1),
    "yesterday": (1, 0),
    "this week": (6, -1),
    "last week": (14, 0),
    "last month": (62, 0),
}
_MAY_NAME_A_DATE = re.compile(rf"\d{{4}}|{_MONTHS.replace(' ', '|')}")


class Period(NamedTuple):
    """In epoch milliseconds, the end left out."""

    start: int
    stop: int


def named_period(query: str) -> Period | None:
    text, today = query.lower(), date.today()  # noqa: DTZ011 - the user's own day is meant
    for words, (first, after) in _RELATIVE.items():
        if words in text:
            return _period(today - timedelta(first), today - timedelta(after))
    if not _MAY_NAME_A_DATE.search(text):
        return None
    for pattern in _CALENDAR:
        if match := re.search(rf"\b{pattern}\b", text):
            try:
                return _calendar_period(match.groupdict(), today)
            except (ValueError, OverflowError, OSError):
                continue
    return None


def _calendar_period(named: dict[str, str | None], today: date) -> Period:
    year, month, day = named.get("year"), named.get("month"), named.get("day")
    if month is None:
        start = date(int(year or today.year), 1, 1)
        return _period(start, start.replace(year=start.year + 1))
    number = int(month) if month.isdigit() else _MONTHS.split().index(month) + 1
    # With no year, the latest such month is meant.
    start = date(int(year or today.year - (number > today.month)), number, int(day or 1))
    return _period(start, start + timedelta(1) if day else (start + timedelta(31)).replace(day=1))


def _period(first: date, after: date) -> Period:
    start, stop = (round(datetime.combine(day, time.min).timestamp() * 1000) for day in (first, after))
    return Period(start, stop)
