"""The numbers behind the charts. Sizes are percentages, so a chart fits any width."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from tellback.models import UsageRow

WEEKS = 26
_FEWEST_DAYS = 14
_MOST_DAYS = 120
_THINNEST = 1.0
"""So that a small amount does not look like none."""


@dataclass
class Column:
    row: UsageRow
    x: float
    height: float


@dataclass
class DayChart:
    columns: list[Column]
    width: float
    top: float
    """The dollars that a full column stands for."""
    first: date
    last: date
    is_cut: bool


def day_chart(rows: list[UsageRow], since: date | None) -> DayChart | None:
    """From `since` to today, or else over the days with responses, up to the latest."""
    days = _by_day(rows)
    if not days:
        return None
    last = max(*days, date.today()) if since else max(days)  # noqa: DTZ011
    span = (last - (since or min(days))).days + 1
    count = min(max(span, 1 if since else _FEWEST_DAYS), _MOST_DAYS, last.toordinal())
    first = last - timedelta(days=count - 1)
    shown = {day: row for day, row in days.items() if day >= first}
    top = _round_up(max((row.cost or 0 for row in shown.values()), default=0))
    slot = 100 / count
    width = min(slot * 0.72, 6)
    columns = [
        Column(row, ((day - first).days + 0.5) * slot - width / 2, share(row.cost, top))
        for day, row in shown.items()
    ]
    return DayChart(columns, width, top, first, last, is_cut=len(shown) < len(days))


def weekly_activity(rows: list[UsageRow], last: date) -> list[float]:
    """Responses in each of the weeks up to `last`, as shares of the busiest."""
    weeks = Counter[int]()
    for day, row in _by_day(rows).items():
        weeks[(last - day).days // 7] += row.responses
    counts = [weeks[ago] for ago in reversed(range(WEEKS))]
    return [share(count, max(counts)) for count in counts]


def share(amount: float | None, whole: float | None) -> float:
    return max(_THINNEST, round(100 * amount / whole, 2)) if amount and whole else 0


def _by_day(rows: list[UsageRow]) -> dict[date, UsageRow]:
    """Without the row of responses that have no time."""
    return {date.fromisoformat(row.key): row for row in rows if row.key[:4].isdigit()}


def _round_up(amount: float) -> float:
    if amount <= 0.1:
        return 0.1
    unit = 10.0 ** math.floor(math.log10(amount))
    return next((step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8) if step * unit >= amount), 10 * unit)
