"""Which part of a history goes into the prompt.

A server reads again whatever follows the first changed token. So the history starts at the same message
for as long as it fits, and then gives up a large part at once.
"""

from collections.abc import Sequence

from tellback.store.chat import ChatMessage

TEMPLATE_TOKENS = 5
"""What a chat template puts around each message."""
_KEPT_SHARE = 0.6


def cost(messages: Sequence[ChatMessage]) -> int:
    return sum(message.tokens + TEMPLATE_TOKENS for message in messages)


def fit(
    newest: list[ChatMessage], *, is_whole: bool, first: str | None, budget: int, room: int
) -> list[ChatMessage]:
    """The messages from `first` on, or else fewer. `budget` limits their text, `room` all that they cost."""
    start = next((n for n, message in enumerate(newest) if message.id == first), 0 if is_whole else None)
    if start is not None and _fits(newest[start:], budget, room):
        return newest[start:]
    kept = _last(newest, int(budget * _KEPT_SHARE), int(room * _KEPT_SHARE))
    return kept or _last(newest, budget, room)


def _fits(messages: Sequence[ChatMessage], budget: int, room: int) -> bool:
    return cost(messages) <= room and sum(message.tokens for message in messages) <= budget


def _last(messages: list[ChatMessage], budget: int, room: int) -> list[ChatMessage]:
    """It starts with a question, as some chat templates demand."""
    start = len(messages)
    for position in reversed(range(len(messages))):
        budget -= messages[position].tokens
        room -= messages[position].tokens + TEMPLATE_TOKENS
        if budget < 0 or room < 0:
            break
        if messages[position].role == "user":
            start = position
    return messages[start:]
