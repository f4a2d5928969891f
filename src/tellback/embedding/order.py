"""Decides what is embedded first, so that what people most often look for is found soonest.

The last month comes before older dialogue. In both, prompts and conclusions come before the rest.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from tellback.core.times import now, parse_timestamp, to_iso
from tellback.store.backlog import Entry

_RECENT = timedelta(days=30)
# A message gets all its vectors at once, and a longer one would hold up a dozen others.
_LONG_CHARACTERS = 8000


class Step(NamedTuple):
    """Some messages of one agent that are embedded together. The greatest step goes first."""

    is_recent: bool
    is_essential: bool
    newest: str
    rows: list[int]


def start_of_recent(newest: str) -> str:
    """Return the time a month before the newest message, unless a wrong clock put that in the future."""
    latest = datetime.fromisoformat(parse_timestamp(min(newest, now())) or now())
    return to_iso(latest - _RECENT) if latest.year > 1 else ""


def steps(entries: Iterable[Entry], recent: str, size: int) -> Iterator[Step]:
    """Divide an agent's entries, which come newest first, into steps of up to `size` messages."""
    latest: dict[tuple[bool, bool], Step] = {}
    for entry in entries:
        group = entry.created_at >= recent, not entry.is_detail and entry.length <= _LONG_CHARACTERS
        step = latest.setdefault(group, Step(*group, entry.created_at, []))
        step.rows.append(entry.row)
        if len(step.rows) == size:
            yield latest.pop(group)
    yield from latest.values()
