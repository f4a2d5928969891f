"""Times. They are stored and returned as ISO 8601 in UTC, to the millisecond, so they sort as text."""

import re
from datetime import UTC, date, datetime, time, timedelta

from tellback.core.errors import InvalidInput

When = str | date | datetime

_CANONICAL = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
_AGO = re.compile(r"(\d{1,6}) ?(min|minute|h|hour|d|day|w|week|mo|month|y|year)s?(?: ago)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# What `named_days` knows, but for short weekdays: in a sentence, "sat" and "sun" are other words.
DAYS_IN_WORDS = re.compile(
    rf"\b(?:today|yesterday|(?:this|last) (?:week|month)|(?:last )?(?:{'|'.join(_WEEKDAYS)}))\b"
)
_INSTANT = timedelta(milliseconds=1)
_HOURS = {"mi": 1 / 60, "h": 1, "d": 24, "w": 7 * 24, "mo": 30 * 24, "y": 365 * 24}
# Epoch seconds reach this in the year 5138, and epoch milliseconds passed it in 1973.
_LARGEST_EPOCH_SECONDS = 1e11


class InvalidPeriod(InvalidInput):
    """The one bound in `bounds` is no date, or the two are in the wrong order. Keys are parameter names."""

    def __init__(self, bounds: dict[str, When | None]) -> None:
        super().__init__(bounds)
        self.bounds = bounds

    def renamed(self, names: dict[str, str]) -> "InvalidPeriod":
        """Return the same error, in a front end's own names for the two bounds."""
        return InvalidPeriod({names[name]: when for name, when in self.bounds.items()})

    def __str__(self) -> str:
        if len(self.bounds) > 1:
            return " is later than ".join(f"{n} ({when})" for n, when in self.bounds.items()) + "; swap them."
        [(name, when)] = self.bounds.items()
        return f"{name}: {when!r} is not a date; write it like 2026-01-31, 2026-01-31T14:00, 3d or yesterday."


def to_iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return to_iso(datetime.now(UTC))


def to_seconds(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()


def parse_timestamp(value: object) -> str | None:
    """Parse ISO 8601, or epoch seconds or milliseconds, or return None. No zone means UTC."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            moment = datetime.fromisoformat(value.strip().replace("/", "-").removesuffix(" UTC"))
            if _CANONICAL.fullmatch(value):
                return value
            return to_iso(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            number = float(value)
            seconds = number / 1000 if number > _LARGEST_EPOCH_SECONDS else number
            return to_iso(datetime.fromtimestamp(seconds, UTC))
    except (ValueError, OverflowError, OSError):
        pass
    return None


def parse_range(since: When | None, until: When | None) -> tuple[str | None, str | None]:
    """Return the first instant included and the first left out. Days are those of the local time zone."""
    start = to_iso(_period(since, "since")[0]) if since else None
    stop = to_iso(_period(until, "until")[1]) if until else None
    if start and stop and start >= stop:
        raise InvalidPeriod({"since": since, "until": until})
    return start, stop


def named_days(words: str, today: date) -> tuple[date, date] | None:
    """Return the first day of "last week", "fri" or the like, and the first after it.

    Weeks start on Monday. A weekday is the latest such day, which is today unless it is called "last".
    """
    day, week = timedelta(1), timedelta(7)
    monday, first = today - today.weekday() * day, today.replace(day=1)
    match words.replace("-", " ").split():
        case ["today"]:
            return today, today + day
        case ["yesterday"]:
            return today - day, today
        case ["this", "week"]:
            return monday, monday + week
        case ["last", "week"]:
            return monday - week, monday
        case ["this", "month"]:
            return first, (first + 31 * day).replace(day=1)
        case ["last", "month"]:
            return (first - day).replace(day=1), first
        case [name] | ["last", name] if len(name) >= 3:
            latest = today - day if words.startswith("last") else today
            for number, weekday in enumerate(_WEEKDAYS):
                if weekday.startswith(name):
                    start = latest - (latest.weekday() - number) % 7 * day
                    return start, start + day
    return None


def _period(when: When, name: str) -> tuple[datetime, datetime]:
    try:
        start, stop = _parse_period(when if isinstance(when, str) else when.isoformat())
        return start.astimezone(), stop.astimezone()
    except (ValueError, OverflowError, OSError):
        raise InvalidPeriod({name: when}) from None


def _parse_period(text: str) -> tuple[datetime, datetime]:
    text = text.strip().lower()
    present = datetime.now()  # noqa: DTZ005 - naive, so that a day stays a day across a clock change
    today = datetime.combine(present, time.min)
    day = timedelta(days=1)
    if days := named_days(text, present.date()):
        return datetime.combine(days[0], time.min), datetime.combine(days[1], time.min)
    if text == "now":
        return present, present + _INSTANT
    if match := _AGO.fullmatch(text):
        hours = _HOURS[match[2][:2] if match[2].startswith("m") else match[2][0]]
        # Hours are those that have passed, whatever the clock did meanwhile.
        moment = (present.astimezone() if hours < 24 else present) - timedelta(hours=int(match[1]) * hours)
        return moment, moment
    if match := _YEAR_FIRST.fullmatch(text):
        start = today.replace(year=int(match[1]), month=int(match[2]), day=int(match[3] or 1))
        return start, (start + day if match[3] else (start + 31 * day).replace(day=1))
    moment = datetime.fromisoformat(text.upper().replace("/", "-").replace(" UTC", "Z"))
    if re.search(r"[t ]\d", text):
        return moment, moment + _INSTANT
    if not text.isdecimal():  # such as a week, or a day with a zone that would pass for its time
        raise ValueError(text)
    return moment, moment + day
