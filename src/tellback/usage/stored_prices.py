"""Keeps each agent's `prices` table current. It is there for the SQL views alone."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.store import responses
from tellback.store.database import Database
from tellback.usage.prices import PriceTable, price_table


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
