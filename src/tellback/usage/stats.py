"""Adds up tokens and cost. A response counts once, however many agents hold it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from tellback.agents.agent import LocalAgent, ask_each, ask_together
from tellback.agents.registry import Registry
from tellback.core.results import Stats, StatsBy, Usage, UsageRow
from tellback.store import responses
from tellback.store.database import Database
from tellback.store.reading import read_session
from tellback.store.responses import Grouping, Sum
from tellback.usage.prices import PriceTable, price_table

_GROUPINGS: dict[StatsBy, Grouping] = {"day": "time", "month": "time", "session": "session"}


class Counted(NamedTuple):
    agent: str
    title: str | None
    """Of the session, where the sum is one's."""
    part: Sum


def compute_stats(
    registry: Registry,
    agents: Sequence[LocalAgent],
    by: StatsBy,
    start: str | None,
    stop: str | None,
    tool: str | None,
) -> Stats:
    table = price_table(registry.home.settings())
    repeats = _repeats(agents) if len(agents) > 1 else {}
    notices: list[str] = []

    def count(agent: LocalAgent, database: Database) -> list[Counted]:
        grouping, without = _GROUPINGS.get(by, "none"), repeats.get(agent, ())
        parts = responses.sums(
            database, grouping, table.thresholds_of, start=start, stop=stop, tool=tool, without=without
        )
        sessions = (
            read_session(database, agent.id, part.group) if by == "session" else None for part in parts
        )
        return [
            Counted(agent.id, each.title if each else None, part)
            for each, part in zip(sessions, parts, strict=True)
        ]

    stats = tally(by, table, chain.from_iterable(ask_together(agents, count, notices).values()))
    stats.notices = notices
    return stats


def tally(by: StatsBy, table: PriceTable, counted: Iterable[Counted]) -> Stats:
    stats = Stats(by=by, totals=Usage(), rows=[], price_source=table.source, price_date=table.date)
    rows: dict[str, UsageRow] = {}
    unpriced: set[str] = set()
    for agent, title, part in counted:
        key = _key(by, agent, part)
        if key not in rows:
            rows[key] = UsageRow(key=key, agent=agent if by == "session" else None, title=title)
        if not add_sum(table, part, rows[key], stats.totals):
            unpriced.add(part.tokens.model + " (fast)" * (part.tokens.variant == "fast"))
    stats.rows = sorted(rows.values(), key=lambda row: row.key)
    if by not in ("day", "month"):
        stats.rows.sort(key=lambda row: row.cost or 0, reverse=True)
    for usage in (stats.totals, *stats.rows):
        usage.cost = usage.cost and round(usage.cost, 6)
    if not stats.rows:
        stats.totals.cost = 0.0
    stats.unpriced_models = sorted(unpriced)
    return stats


def add_sum(table: PriceTable, part: Sum, *usages: Usage) -> bool:
    """False if it has no price."""
    tokens, cost = part.tokens, table.cost(part.tokens, part.prompt_size)
    for usage in usages:
        usage.tokens_input += tokens.input
        usage.tokens_output += tokens.output
        usage.tokens_cached += tokens.cache_read
        usage.tokens_cache_write += tokens.cache_write_5m + tokens.cache_write_1h
        usage.responses += part.responses
        if cost is None:
            usage.unpriced_responses += part.responses
        else:
            usage.cost = (usage.cost or 0) + cost
    return cost is not None


def _key(by: StatsBy, agent: str, part: Sum) -> str:
    if by in ("day", "month"):
        day = _local_day(part.group)
        return day[:7] if by == "month" else day
    return {"agent": agent, "model": part.tokens.model, "session": part.group}[by]


def _local_day(moment: str) -> str:
    try:
        return datetime.fromisoformat(moment).astimezone().date().isoformat()
    except (ValueError, OverflowError, OSError):
        return "undated"


def _repeats(agents: Sequence[LocalAgent]) -> dict[LocalAgent, list[int]]:
    """For each agent, the responses that count in another: the one that saw most of their output."""
    seen: set[int] = set()
    shared: set[int] = set()
    for _, keys in ask_each(agents, lambda _, database: responses.keys(database)):
        shared |= seen.intersection(keys)
        seen.update(keys)
    if not shared:
        return {}
    holders: defaultdict[int, list[tuple[LocalAgent, int]]] = defaultdict(list)
    for agent, outputs in ask_each(agents, lambda _, database: responses.outputs(database, shared)):
        for key, output in outputs:
            holders[key].append((agent, output))
    repeats: defaultdict[LocalAgent, list[int]] = defaultdict(list)
    for key, held in holders.items():
        held.remove(max(held, key=lambda holder: holder[1]))
        for agent, _ in held:
            repeats[agent].append(key)
    return repeats
