"""The numbers behind the charts. Sizes are percentages, so a chart fits any width."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Literal

from tellback.core.results import UsageRow

WEEKS = 26
_FEWEST_DAYS = 14
_MOST_COLUMNS = 120
_THINNEST = 1.0
"""So that a small amount does not look like none."""


@dataclass
class Column:
    row: UsageRow
    x: float
    height: float


@dataclass
class Chart:
    unit: Literal["day", "month"]
    rows: list[UsageRow]
    """All of them, though the columns may leave out the earliest."""
    columns: list[Column]
    width: float
    top: float
    """The dollars that a full column stands for."""
    labels: list[str]
    is_cut: bool


def day_chart(rows: list[UsageRow], since: date | None) -> Chart | None:
    """Chart the cost from `since` to today, or else over the days with responses, up to the latest."""
    days = {day.toordinal(): row for day, row in _by_day(rows).items()}
    if not days:
        return None
    last = max(*days, date.today().toordinal()) if since else max(days)  # noqa: DTZ011
    first = since.toordinal() if since else max(min(*days, last - _FEWEST_DAYS + 1), 1)
    return _chart("day", rows, days, range(first, last + 1), _day_label)


def month_chart(rows: list[UsageRow]) -> Chart:
    """Chart the cost by month, for a history that is too long for a column a day."""
    months = {int(row.key[:4]) * 12 + int(row.key[5:]) - 1: row for row in rows if row.key[:4].isdigit()}
    return _chart("month", rows, months, range(min(months), max(months) + 1), _month_label)


def _chart(
    unit: Literal["day", "month"],
    rows: list[UsageRow],
    numbered: dict[int, UsageRow],
    span: range,
    label: Callable[[int], str],
) -> Chart:
    span = span[-_MOST_COLUMNS:]
    shown = {number: row for number, row in numbered.items() if number in span}
    top = _round_up(max((row.cost or 0 for row in shown.values()), default=0))
    slot = 100 / len(span)
    width = min(slot * 0.72, 6)
    columns = [
        Column(row, (number - span[0] + 0.5) * slot - width / 2, share(row.cost, top))
        for number, row in shown.items()
    ]
    labels = [label(number) for number in dict.fromkeys((span[0], span[(len(span) - 1) // 2], span[-1]))]
    return Chart(unit, rows, columns, width, top, labels, is_cut=len(shown) < len(numbered))


def _day_label(number: int) -> str:
    day = date.fromordinal(number)
    return f"{day.day} {day:%b %Y}"


def _month_label(number: int) -> str:
    return f"{date(number // 12, number % 12 + 1, 1):%b %Y}"


def weekly_activity(rows: list[UsageRow], last: date) -> list[float]:
    """Return the responses in each of the weeks up to `last`, as shares of the busiest."""
    weeks = Counter[int]()
    for day, row in _by_day(rows).items():
        weeks[(last - day).days // 7] += row.responses
    counts = [weeks[ago] for ago in reversed(range(WEEKS))]
    return [share(count, max(counts)) for count in counts]


def share(amount: float | None, whole: float | None) -> float:
    return max(_THINNEST, round(100 * amount / whole, 2)) if amount and whole else 0


def _by_day(rows: list[UsageRow]) -> dict[date, UsageRow]:
    """Key the rows by date, leaving out that of the responses without a time."""
    return {date.fromisoformat(row.key): row for row in rows if row.key[:4].isdigit()}


def _round_up(amount: float) -> float:
    if amount <= 0.1:
        return 0.1
    unit = 10.0 ** math.floor(math.log10(amount))
    return next((step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8) if step * unit >= amount), 10 * unit)
