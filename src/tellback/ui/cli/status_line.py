"""Words the one line of `tellback stats --line`, and reads what Claude Code tells a status line."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from tellback.core.results import Stats, UsageRow
from tellback.core.times import to_seconds
from tellback.ui.display import dollars, one_line, usage_cost

_PATIENCE = 0.1
_MOST_BYTES = 1 << 20
_LONGEST_NAME = 40


def read_event() -> object:
    """Return the JSON on stdin, if it is there at once. Other status bars leave stdin open and silent."""
    data = bytearray()

    def read() -> None:
        # Not through sys.stdin, whose lock a waiting thread would still hold at exit.
        with suppress(OSError, ValueError):
            while len(data) < _MOST_BYTES and (piece := os.read(sys.stdin.fileno(), _MOST_BYTES)):
                data.extend(piece)

    if sys.stdin and not sys.stdin.isatty():
        reader = threading.Thread(target=read, daemon=True)  # Windows cannot `select` on a pipe
        reader.start()
        reader.join(_PATIENCE)
    try:
        return json.loads(bytes(data), parse_int=float)
    except (ValueError, RecursionError):
        return None


def status_line(event: object, today: Stats, blocks: Stats) -> str:
    parts = []
    if model := _field(event, "model", "display_name", str):
        parts.append(one_line(model)[:_LONGEST_NAME])
    if (cost := _field(event, "cost", "total_cost_usd", float)) is not None:
        parts.append(f"{dollars(cost)} session")
    parts.append(f"{usage_cost(today.totals)} today")
    for block in blocks.rows:
        if block.is_active:
            parts.append(f"{usage_cost(block)} block, {time_left(block)}")
            if block.cost_per_hour is not None:
                parts.append(f"{dollars(block.cost_per_hour)}/h")
    if (used := _field(event, "context_window", "used_percentage", float)) is not None:
        parts.append(f"context {used:.0f}%")
    if today.stale or today.notices:
        parts.append("incomplete")
    return " · ".join(parts)


def time_left(block: UsageRow) -> str:
    seconds = to_seconds(block.ends_at) - time.time() if block.ends_at else 0
    hours, minutes = divmod(max(round(seconds / 60), 0), 60)
    return f"{hours}h {minutes:02}m left" if hours else f"{minutes}m left"


def _field(event: object, group: str, name: str, kind: type) -> Any:
    """Return a value of that type, or None: fields come and go between versions of Claude Code."""
    fields = event.get(group) if isinstance(event, dict) else None
    value = fields.get(name) if isinstance(fields, dict) else None
    return value if isinstance(value, kind) else None
