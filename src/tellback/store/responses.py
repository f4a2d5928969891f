"""Reads token usage, and holds the prices that the SQL views use."""

import json
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

import msgspec

from tellback.store.database import Database
from tellback.store.schema import QUARTER

Grouping = Literal["time", "claude_time", "session", "tool", "branch", "none"]
# The group of what `claude_time` does not date.
OTHER_TOOLS = "other tools"


class Tokens(NamedTuple):
    model: str
    variant: str
    input: int
    output: int
    cache_read: int
    cache_write_5m: int
    cache_write_1h: int


class Sum(NamedTuple):
    """Responses of one model and price tier."""

    group: str
    responses: int
    prompt_size: int
    tokens: Tokens


class PriceRow(NamedTuple):
    """Dollars a million tokens, for prompts of `from_tokens` and more."""

    model: str
    variant: str
    from_tokens: int
    input: float
    output: float
    cache_read: float
    cache_write_5m: float
    cache_write_1h: float


_TOKENS = ", ".join(Tokens._fields)
_SUMS = ", ".join(f"sum({name})" for name in Tokens._fields[2:])
_PROMPT_SIZE = "input + cache_read + cache_write_5m + cache_write_1h"
_OF_SESSION = "coalesce((SELECT {} FROM conversation_sessions WHERE session_id = responses.session_id), '')"
_IS_CLAUDE = "session_id IN (SELECT session_id FROM conversation_sessions WHERE tool = 'claude-code')"
_GROUPS = {
    "time": QUARTER,
    "claude_time": f"CASE WHEN {_IS_CLAUDE} THEN {QUARTER} ELSE '{OTHER_TOOLS}' END",
    "session": "session_id",
    "tool": _OF_SESSION.format("tool"),
    "branch": _OF_SESSION.format("branch"),
    "none": None,
}
# With a time cut to its hour, this lets the index skip all that is earlier.
_FROM_HOUR = f"{QUARTER} >= substr(?, 1, 13)"


def of_messages(database: Database, rows: Sequence[int]) -> list[tuple[int, Tokens]]:
    sql = f"SELECT message, {_TOKENS} FROM responses WHERE message IN (SELECT value FROM json_each(?))"
    return [(message, Tokens(*tokens)) for message, *tokens in database.rows(sql, (json.dumps(rows),))]


def keys(database: Database) -> list[int]:
    return msgspec.json.decode(database.value("SELECT json_group_array(key) FROM responses"), type=list[int])


def outputs(database: Database, wanted: Collection[int]) -> list[tuple[int, int]]:
    sql = "SELECT key, output FROM responses WHERE key IN (SELECT value FROM json_each(?))"
    return database.rows(sql, (json.dumps(list(wanted)),))


def sums(
    database: Database,
    grouping: Grouping,
    thresholds: Callable[[str, str], Sequence[int]],
    *,
    start: str | None = None,
    stop: str | None = None,
    tool: str | None = None,
    without: Collection[int] = (),
) -> list[Sum]:
    """Add up tokens. `thresholds` gives the prompt sizes above which a model's price changes."""
    group = _GROUPS[grouping]
    filters = {
        _FROM_HOUR: start,
        "created_at >= ?": start,
        "created_at < ?": stop,
        "session_id IN (SELECT session_id FROM conversation_sessions WHERE tool = ?)": tool,
        "key NOT IN (SELECT value FROM json_each(?))": json.dumps(list(without)) if without else None,
    }
    given = {condition: value for condition, value in filters.items() if value is not None}
    conditions = " AND ".join(["model = ? AND variant = ?", *given])
    rows = []
    # One model at a time, because only the few that have tiers need sorting.
    for model in models(database):
        tier = " + ".join(f"({_PROMPT_SIZE} > {int(threshold)})" for threshold in thresholds(*model))
        keys = ", ".join(filter(None, (group, tier))) or "model"
        rows += database.rows(
            f"""SELECT {group or "''"}, count(*), max({_PROMPT_SIZE}), model, variant, {_SUMS}
            FROM responses WHERE {conditions} GROUP BY {keys}""",
            (*model, *given.values()),
        )
    # A count that is no number fails here, where it is known which database is damaged.
    return [Sum(row[0], row[1], int(row[2]), Tokens(*row[3:])) for row in rows]


def claude_hours(database: Database, start: str | None) -> list[tuple[str, str]]:
    """Return the times of Claude Code's first and last response to each model in each hour."""
    sql = f"""SELECT min(created_at), max(created_at) FROM responses
    WHERE model = ? AND variant = ? AND {_FROM_HOUR} AND {_IS_CLAUDE} GROUP BY substr(created_at, 1, 13)"""
    return [row for model in models(database) for row in database.rows(sql, (*model, start or "0"))]


def models(database: Database) -> list[tuple[str, str]]:
    """Return each model and variant. It leaps through the index, where DISTINCT would read all of it."""
    sql = """SELECT model, variant FROM responses
    WHERE model = ?1 AND variant > ?2 UNION ALL SELECT model, variant FROM responses WHERE model > ?1
    ORDER BY 1, 2 LIMIT 1"""
    found, pair = [], database.row("SELECT model, variant FROM responses ORDER BY 1, 2 LIMIT 1")
    while pair:
        found.append(pair)
        pair = database.row(sql, pair)
    return found


def clear_prices(database: Database) -> None:
    database.run("DELETE FROM prices")


def add_prices(database: Database, rows: Sequence[PriceRow]) -> None:
    database.run_many("INSERT OR IGNORE INTO prices VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
