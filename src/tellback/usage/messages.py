"""Messages with the usage that is counted on them."""

from collections.abc import Sequence

from tellback.core.results import Message
from tellback.store import responses
from tellback.store.database import Database
from tellback.store.reading import read_messages
from tellback.usage.prices import PriceTable


def messages_with_usage(
    database: Database, agent: str, rows: Sequence[int], prices: PriceTable
) -> dict[int, Message]:
    messages = read_messages(database, agent, rows)
    for row, tokens in responses.of_messages(database, list(messages)):
        add_usage(messages[row], tokens, prices)
    return messages


def add_usage(message: Message, tokens: responses.Tokens, prices: PriceTable) -> None:
    message.tokens_input = (message.tokens_input or 0) + tokens.input
    message.tokens_output = (message.tokens_output or 0) + tokens.output
    if (cost := prices.cost(tokens)) is not None:
        message.cost = round((message.cost or 0) + cost, 6)
