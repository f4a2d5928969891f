"""Reads token usage."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tellback.store.database import Database


class Tokens(NamedTuple):
    model: str
    variant: str
    input: int
    output: int
    cache_read: int
    cache_write_5m: int
    cache_write_1h: int


_TOKENS = ", ".join(Tokens._fields)


def of_messages(database: Database, rows: Sequence[int]) -> list[tuple[int, Tokens]]:
    sql = f"SELECT message, {_TOKENS} FROM responses WHERE message IN (SELECT value FROM json_each(?))"
    return [(message, Tokens(*tokens)) for message, *tokens in database.rows(sql, (json.dumps(rows),))]


def input_and_output(database: Database) -> int:
    return int(database.value("SELECT total(input + output) FROM responses"))
