"""Adds up tokens and cost. A response counts once, however many agents hold it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import chain
from typing import NamedTuple

from tellback.agents.agent import LocalAgent, ask_each, ask_together
from tellback.agents.bindings import Bindings
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.core.results import Agent, Stats, StatsBy, Usage, UsageRow
from tellback.store import reading, responses
from tellback.store.database import Database
from tellback.store.responses import OTHER_TOOLS, Grouping, Sum
from tellback.usage.blocks import Blocks
from tellback.usage.prices import PriceTable, price_table

_GROUPINGS: dict[StatsBy, Grouping] = {
    "day": "time",
    "week": "time",
    "month": "time",
    "block": "claude_time",
    "tool": "tool",
    "branch": "branch",
    "session": "session",
}
# The key of the period that holds a day. A week goes by its Monday.
_PERIODS: dict[StatsBy, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(day.weekday())).isoformat(),
    "month": lambda day: day.isoformat()[:7],
}


class AgentSum(NamedTuple):
    """A sum of some of an agent's responses."""

    agent: str
    title: str | None
    """Of the session, where the sum is one's."""
    part: Sum


def compute_stats(
    table: PriceTable,
    agents: Sequence[LocalAgent],
    by: StatsBy,
    start: str | None,
    stop: str | None,
    tool: str | None,
    every_agent: Callable[[], Sequence[LocalAgent]],
) -> Stats:
    """Return the usage of local agents. Blocks are the account's, so `every_agent` decides their starts."""
    repeats = _repeats(agents) if len(agents) > 1 else {}
    notices: list[str] = []

    def count(agent: LocalAgent, database: Database) -> list[AgentSum]:
        grouping, without = _GROUPINGS.get(by, "none"), repeats.get(agent, ())
        parts = responses.sums(
            database, grouping, table.thresholds_of, start=start, stop=stop, tool=tool, without=without
        )
        sessions = (
            reading.read_session(database, agent.id, part.group) if by == "session" else None
            for part in parts
        )
        return [
            AgentSum(agent.id, each.title if each else None, part)
            for each, part in zip(sessions, parts, strict=True)
        ]

    sums = chain.from_iterable(ask_together(agents, count, notices).values())
    if by == "block":
        blocks = Blocks(every_agent(), start)
        stats = tally(by, table, (_in_block(each, blocks) for each in sums))
        blocks.describe(stats.rows, start, stop)
    else:
        stats = tally(by, table, sums)
    stats.notices = notices
    return stats


def _in_block(each: AgentSum, blocks: Blocks) -> AgentSum:
    group = each.part.group
    return each if group == OTHER_TOOLS else each._replace(part=each.part._replace(group=blocks.key(group)))


def tally(by: StatsBy, table: PriceTable, sums: Iterable[AgentSum]) -> Stats:
    """Price the sums, and group them into rows."""
    stats = Stats(by=by, totals=Usage(), rows=[], price_source=table.source, price_date=table.date)
    rows: dict[tuple[str, str], UsageRow] = {}
    unpriced: set[str] = set()
    for agent, title, part in sums:
        # One project's `main` is not another's.
        key = _key(by, agent, part), agent if by == "branch" else ""
        if key not in rows:
            rows[key] = UsageRow(
                key=key[0], agent=agent if by in ("session", "branch") else None, title=title
            )
        if not _add_sum(table, part, rows[key], stats.totals):
            unpriced.add(part.tokens.model + " (fast)" * (part.tokens.variant == "fast"))
    stats.rows = [rows[key] for key in sorted(rows)]
    if by not in (*_PERIODS, "block"):
        stats.rows.sort(key=lambda row: row.cost or 0, reverse=True)
    for usage in (stats.totals, *stats.rows):
        usage.cost = usage.cost and round(usage.cost, 6)
    if not stats.rows:
        stats.totals.cost = 0.0
    stats.unpriced_models = sorted(unpriced)
    return stats


def add_totals(agent: Agent, table: PriceTable, parts: Iterable[Sum]) -> None:
    """Fill in an agent's tokens and cost."""
    usage = Usage()
    for part in parts:
        _add_sum(table, part, usage)
    agent.total_tokens = usage.tokens_input + usage.tokens_output
    agent.total_cost = usage.cost and round(usage.cost, 6)
    agent.unpriced_responses = usage.unpriced_responses


def _add_sum(table: PriceTable, part: Sum, *usages: Usage) -> bool:
    """Add a sum to each usage, and tell whether it has a price."""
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
    if by not in _PERIODS:
        return {"agent": agent, "model": part.tokens.model}.get(by, part.group or f"no {by}")
    try:
        return _PERIODS[by](datetime.fromisoformat(part.group).astimezone().date())
    except (ValueError, OverflowError, OSError):
        return "undated"


def _repeats(agents: Sequence[LocalAgent]) -> dict[LocalAgent, list[int]]:
    """Return each agent's responses that count in another: the one that saw most of their output."""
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


def describe_agent(registry: Registry, agent: LocalAgent, prices: PriceTable) -> Agent:
    """Return what a local agent holds, or why it cannot be read."""
    described = Agent(id=agent.id, path=str(agent.path), db_path=str(agent.database))
    described.project = next(iter(Bindings(registry.home.settings()).folders_of(agent.uuid)), None)
    if repository := registry.repository_of(agent):
        described.repository = str(repository)
    try:
        with agent.read() as database:
            summary = reading.summarise(database)
            parts = responses.sums(database, "none", prices.thresholds_of)
    except AgentUnavailable as error:
        described.status, described.detail, described.portable = error.status, str(error), False
        return described
    add_totals(described, prices, parts)
    described.sessions, described.total_conversations = summary.sessions, summary.messages
    described.first_conversation, described.last_conversation = summary.first, summary.last
    return described


def store_prices(database: Database, table: PriceTable, new_models: Collection[tuple[str, str]] = ()) -> None:
    """Add the prices of new models, or write them all anew if the table has changed."""
    if database.meta("prices") != table.fingerprint:
        new_models = responses.models(database)
        responses.clear_prices(database)
        database.set_meta("prices", table.fingerprint)
    responses.add_prices(database, [row for model in new_models for row in table.rows(*model)])


def update_stored_prices(registry: Registry, agents: Sequence[LocalAgent]) -> None:
    """Bring the agents' prices up to date. One that is busy or read-only keeps its old ones for now."""
    table = price_table(registry.home.settings())
    for agent in agents:
        with suppress(AgentUnavailable), agent.borrow() as database:
            if database.meta("prices") != table.fingerprint and not database.is_read_only:
                with database.writing(patience=0):
                    store_prices(database, table)
