"""Adds up the team's tokens. A response that several members pushed counts once."""

from collections.abc import Iterator
from typing import Any

from psycopg import Connection

from tellback.core.results import StatsBy
from tellback.search.filters import Filters
from tellback.store.responses import Sum, Tokens
from tellback.usage.prices import PriceTable
from tellback.usage.stats import AgentSum

# Other members wrote the rows, and no value of theirs may overflow or fail a cast.
_SIZE = "input::numeric + cache_read + cache_write_5m + cache_write_1h"
# The quarter of an hour, since every time zone is a whole number of those from UTC.
_MINUTE = "lpad((substr(created_at, 15, 2)::int / 15 * 15)::text, 2, '0')"
_HAS_MINUTE = "substr(created_at, 14, 3) ~ '^:[0-5][0-9]$'"
_QUARTER = f"CASE WHEN {_HAS_MINUTE} THEN left(created_at, 14) || {_MINUTE} || 'Z' ELSE '' END"
_GROUPS = {"day": _QUARTER, "month": _QUARTER, "session": "session_id"}


def count_usage(
    connection: Connection[Any],
    by: StatsBy,
    agent: str | None,
    filters: Filters,
    prices: PriceTable,
    *,
    once: bool = True,
) -> Iterator[AgentSum]:
    """Yield the sums of the responses. Without `once`, each agent has all of its own responses."""
    tier = " + ".join(f"({_SIZE} > {int(threshold)})::int" for threshold in prices.thresholds) or "NULL::int"
    sums = ", ".join(f"sum({name})" for name in Tokens._fields[2:])
    title = (
        "(SELECT title FROM sessions s WHERE s.agent = c.agent AND s.session_id = c.label)"
        if by == "session"
        else "NULL"
    )
    rows = connection.execute(
        f"""SELECT (SELECT id FROM agents WHERE agent = c.agent), {title}, c.* FROM (
            SELECT agent, {_GROUPS.get(by, "''")} AS label, count(*), max({_SIZE}), model, variant, {sums}
            FROM (
                SELECT {"DISTINCT ON (key)" if once else ""} * FROM responses
                WHERE (%(agent)s::uuid IS NULL OR agent = %(agent)s)
                  AND (%(tool)s::text IS NULL OR tool = %(tool)s)
                  AND (%(start)s::text IS NULL OR created_at >= %(start)s)
                  AND (%(stop)s::text IS NULL OR created_at < %(stop)s)
                {"ORDER BY key, output DESC, agent" if once else ""}
            ) r GROUP BY agent, 2, model, variant, {tier}
        ) c""",
        {"agent": agent, "tool": filters.tool, "start": filters.start, "stop": filters.stop},
    )
    for name, session_title, _, label, count, size, model, variant, *counts in rows:
        if name is not None:  # its row in `agents` was deleted by hand
            tokens = Tokens(model, variant, *map(int, counts))
            yield AgentSum(name, session_title, Sum(label, count, int(size), tokens))
