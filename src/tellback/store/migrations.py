"""Brings an agent.db of an earlier format up to date.

A backup comes first. All steps then run in one transaction with the new version number, so a kill leaves
either format whole. A step may write files too, if a second run of it finds them and does no harm.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tellback.privacy.tombstones import TombstoneFilter
from tellback.store import history, schema
from tellback.store.database import Database, UncheckedDatabase, check_format
from tellback.store.derived import DERIVED, DerivedTable
from tellback.store.rescue import rescue_messages


class Upgrade(NamedTuple):
    """What a step works on."""

    database: Database
    conversations: Path
    tombstones: TombstoneFilter


def _to_format_2(upgrade: Upgrade) -> None:
    """Add tombstones, and write the messages that only the database had into a journal."""
    database = upgrade.database
    database.run(schema.TABLES["tombstones"].sql)
    database.run(schema.EPISODES_INDEX)
    rescue_messages(database, upgrade.conversations, upgrade.tombstones)


STEPS: dict[int, Callable[[Upgrade], None]] = {1: _to_format_2}
"""Each takes a database from the format of its key to the next one."""


def migrate(path: Path, conversations: Path, tombstones: TombstoneFilter) -> None:
    with closing(UncheckedDatabase(path)) as database, database.writing():
        start = check_format(database)  # under the lock, since another process may have been quicker
        if start < schema.FORMAT:
            database.back_up(path.with_name(f"{path.name}.format-{start}.backup"))
        for number in range(start, schema.FORMAT):
            STEPS[number](Upgrade(database, conversations, tombstones))
        for name, sql in schema.VIEWS.items():
            database.run(f"DROP VIEW IF EXISTS {name}; {sql}")
        differing = database.differing_tables()
        for table in DERIVED:
            if table.name in differing:
                _derive_again(database, table)
        database.run(f"PRAGMA user_version = {schema.FORMAT}")
        database.require_tables()


def _derive_again(database: Database, table: DerivedTable) -> None:
    database.run("; ".join([f"DROP TABLE IF EXISTS {table.name}", table.sql, *table.indexes]))
    folders = {session.session_id: session.cwd for session in history.sessions(database)}
    for row, message in history.messages(database):
        derived = table.derive(message, folders.get(message.session_id))
        database.run_many(table.insert, ((row, *values) for values in derived))
    database.mark_changed("messages")
