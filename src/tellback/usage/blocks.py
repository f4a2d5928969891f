"""Finds the five-hour blocks in which a Claude subscription's limits are counted.

A block starts on the hour (UTC) of a response that no earlier block holds. So where one starts depends on
all that came before it, in every project, back to the last pause of five hours.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from msgspec import Struct

from tellback.agents.agent import LocalAgent, ask_together
from tellback.core.results import UsageRow
from tellback.core.times import parse_timestamp, to_iso
from tellback.store import responses

_LENGTH = timedelta(hours=5)
_HOUR = timedelta(hours=1)
# A rate from two responses a few seconds apart would be hundreds of dollars an hour.
_SHORTEST_FOR_A_RATE = timedelta(minutes=1)
# Nearly always holds a pause, and spares a status line the rest of history.
_LOOK_BACK = timedelta(days=3)
# No block fits after this.
_END_OF_TIME = "9999"

Span = tuple[datetime, datetime]


class Block(Struct):
    start: datetime
    first: datetime
    last: datetime
    """The times of its first and last responses."""


class Blocks:
    """The blocks of a library, from the one that holds `start` on."""

    def __init__(self, agents: Sequence[LocalAgent], start: str | None) -> None:
        self._blocks: list[Block] = []
        for first, last in _spans_from_a_pause(agents, start):
            if self._blocks and first < self._blocks[-1].start + _LENGTH:
                self._blocks[-1].last = max(self._blocks[-1].last, last)
            else:
                self._blocks.append(Block(_on_the_hour(first), first, last))

    def key(self, quarter: str) -> str:
        """Return the start of the block that holds a quarter of an hour."""
        block = self._holding(quarter)
        return to_iso(block.start) if block else "undated"

    def describe(self, rows: Iterable[UsageRow], start: str | None, stop: str | None) -> None:
        """Give each block's row its end, and the open one its burn rate, unless the period cuts it."""
        now = datetime.now(UTC)
        for row in rows:
            if not (block := self._holding(row.key)):
                continue
            end, worked = block.start + _LENGTH, block.last - block.first
            row.ends_at, row.is_active = to_iso(end), block.start <= now < end
            is_whole = (start or "") <= to_iso(block.first) and to_iso(block.last) < (stop or _END_OF_TIME)
            if row.is_active and is_whole and row.cost is not None and worked >= _SHORTEST_FOR_A_RATE:
                row.cost_per_hour = round(row.cost / (worked / _HOUR), 6)
                row.projected_cost = round(row.cost + row.cost_per_hour * ((end - now) / _HOUR), 6)

    def _holding(self, text: str) -> Block | None:
        if not (moment := _moment(text)):
            return None
        after = bisect_right(self._blocks, moment, key=lambda block: block.start)
        return self._blocks[after - 1] if after else None


def _spans_from_a_pause(agents: Sequence[LocalAgent], start: str | None) -> list[Span]:
    """Return the hours' spans from a pause before `start`, or from the very first."""
    if start and "1970" < start < _END_OF_TIME:
        wanted = datetime.fromisoformat(start)
        spans = _spans(agents, to_iso(wanted - _LOOK_BACK))
        times = [wanted - _LOOK_BACK, *(first for first, _ in spans if first < wanted), wanted]
        if any(_on_the_hour(later) - _on_the_hour(earlier) >= _LENGTH for earlier, later in pairwise(times)):
            return spans
    return _spans(agents, None)


def _spans(agents: Sequence[LocalAgent], start: str | None) -> list[Span]:
    """Return the first and last response of each agent in each hour, in order."""
    answers = ask_together(agents, lambda _, database: responses.claude_hours(database, start))
    spans = ((_moment(first), _moment(last)) for hours in answers.values() for first, last in hours)
    return sorted((first, last) for first, last in spans if first and last)


def _moment(text: str) -> datetime | None:
    time = parse_timestamp(text)
    return datetime.fromisoformat(time) if time and time < _END_OF_TIME else None


def _on_the_hour(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)
