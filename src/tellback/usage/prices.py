"""Prices tokens and messages by `prices.json`, with the user's own entries laid over it."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from tellback.core.records import SUMMED, digest
from tellback.core.results import Message
from tellback.core.settings import ModelPrice, Rates, Settings
from tellback.store import responses
from tellback.store.database import Database
from tellback.store.reading import read_messages
from tellback.store.responses import PriceRow, Tokens

# What clouds and gateways put around a model's name: `us.anthropic.`, `openai/`, `-20250929-v1:0`, `[1m]`.
_PREFIX = re.compile(r"^(?:.*/)?(?:(?:[a-z-]+\.)?anthropic\.)?")
_SUFFIX = re.compile(r"(?:[-@]20\d\d-?\d\d-?\d\d|-latest)?(?:-v\d:\d)?(?:\[\w+\])?$")


class _PriceFile(Struct):
    source: str
    date: str
    models: dict[str, ModelPrice]


class PriceTable:
    def __init__(self, overrides: dict[str, ModelPrice]) -> None:
        listed = _price_file()
        self.source, self.date = listed.source, listed.date
        self._models = listed.models | {name.lower(): price for name, price in overrides.items()}
        self.fingerprint = digest(msgspec.json.encode(self._models).decode())
        self.thresholds = sorted({tier.above for price in self._models.values() for tier in price.tiers})
        self._rows: dict[tuple[str, str], list[PriceRow]] = {}

    def rows(self, model: str, variant: str) -> list[PriceRow]:
        """Return a model's price for each tier, lowest first. A near name is never guessed."""
        if (model, variant) not in self._rows:
            self._rows[model, variant] = self._look_up(model, variant)
        return self._rows[model, variant]

    def thresholds_of(self, model: str, variant: str) -> list[int]:
        """Return the prompt sizes above which a model's price changes."""
        return [row.from_tokens - 1 for row in self.rows(model, variant)[1:]]

    def cost(self, tokens: Tokens, prompt_size: int | None = None) -> float | None:
        """Return the cost in dollars. For a sum of responses of one tier, give the prompt size of any."""
        if prompt_size is None:
            prompt_size = tokens.input + tokens.cache_read + tokens.cache_write_5m + tokens.cache_write_1h
        for row in reversed(self.rows(tokens.model, tokens.variant)):
            if prompt_size >= row.from_tokens:
                millionths = (
                    tokens.input * row.input
                    + tokens.output * row.output
                    + tokens.cache_read * row.cache_read
                    + tokens.cache_write_5m * row.cache_write_5m
                    + tokens.cache_write_1h * row.cache_write_1h
                )
                return millionths / 1e6
        return None

    def _look_up(self, model: str, variant: str) -> list[PriceRow]:
        bare = bare_name(model)
        # Copilot writes claude-sonnet-4.5 for claude-sonnet-4-5.
        names = (model.lower(), bare, bare.replace(".", "-"))
        price = next((self._models[name] for name in names if name in self._models), None)
        if price is None or (factor := {"": 1.0, SUMMED: 1.0, "fast": price.fast}.get(variant)) is None:
            return []
        tiers: list[tuple[int, Rates]] = [(0, price), *((tier.above + 1, tier) for tier in price.tiers)]
        if variant == SUMMED:
            del tiers[1:]
        rows = {start: PriceRow(model, variant, start, *_rates(rates, factor)) for start, rates in tiers}
        return sorted(rows.values())


def bare_name(model: str) -> str:
    return _SUFFIX.sub("", _PREFIX.sub("", model.lower()), count=1)


def _rates(rates: Rates, factor: float) -> tuple[float, float, float, float, float]:
    """Return the five rates. Cached tokens without a price of their own cost what input does."""
    read = rates.input if rates.cache_read is None else rates.cache_read
    write = rates.input if rates.cache_write_5m is None else rates.cache_write_5m
    long_write = write if rates.cache_write_1h is None else rates.cache_write_1h
    return rates.input * factor, rates.output * factor, read * factor, write * factor, long_write * factor


def price_table(settings: Settings) -> PriceTable:
    return _table(msgspec.json.encode(settings.prices))


@lru_cache(maxsize=4)
def _table(overrides: bytes) -> PriceTable:
    return PriceTable(msgspec.json.decode(overrides, type=dict[str, ModelPrice]))


@cache
def _price_file() -> _PriceFile:
    return msgspec.json.decode(Path(__file__).with_name("prices.json").read_bytes(), type=_PriceFile)


def messages_with_usage(
    database: Database, agent: str, rows: Sequence[int], prices: PriceTable
) -> dict[int, Message]:
    """Read messages by row, with the tokens and cost that are counted on them."""
    messages = read_messages(database, agent, rows)
    for row, tokens in responses.of_messages(database, list(messages)):
        add_usage(messages[row], tokens, prices)
    return messages


def add_usage(message: Message, tokens: responses.Tokens, prices: PriceTable) -> None:
    message.tokens_input = (message.tokens_input or 0) + tokens.input
    message.tokens_output = (message.tokens_output or 0) + tokens.output
    if (cost := prices.cost(tokens)) is not None:
        message.cost = round((message.cost or 0) + cost, 6)
