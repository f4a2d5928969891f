"""Each message states its output tokens. A shutdown states all tokens by model, those included.

After a resume, some versions start their totals again and others carry them on.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tellback.core.records import digest
from tellback.readers.fields import count_at

_FIELDS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


class Tokens(NamedTuple):
    sent: int = 0
    """With cache reads and writes."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Ledger:
    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state

    def add_output(self, key: str, model: str, output: int) -> None:
        """A response that comes in several messages counts with its largest figure."""
        last_key, last_output = self._state.get("response", ("", 0))
        before = last_output if last_key == digest(key) else 0
        counted = self._state.setdefault("counted", {})
        counted[model] = counted.get(model, 0) + max(output - before, 0)
        self._state["response"] = [digest(key), max(output, before)]

    def resume(self) -> None:
        """A run that ended without a shutdown is in no later total."""
        self._state["counted"] = {}

    def settle(self, metrics: object) -> Iterator[tuple[str, Tokens]]:
        """By model, the tokens that no message or earlier shutdown has stated."""
        models = metrics.items() if isinstance(metrics, dict) else ()
        totals = {model: Tokens(*(count_at(m, "usage", name) for name in _FIELDS)) for model, m in models}
        if not any(map(any, totals.values())):
            return
        counted: dict[str, int] = self._state.pop("counted", {})
        earlier = {model: Tokens(*tokens) for model, tokens in self._state.get("totals", {}).items()}
        self._state["totals"] = {model: list(tokens) for model, tokens in totals.items()}
        growth = {model: _minus(totals.get(model), earlier.get(model)) for model in earlier | totals}
        is_carried_on = all(min(tokens) >= 0 for tokens in growth.values()) and (
            _output(growth) >= sum(counted.values())
        )
        news = growth if is_carried_on else totals
        # Bounded over all models, as a message may not name its own.
        spare = max(_output(news) - sum(counted.values()), 0)
        for model, tokens in news.items():
            output = min(max(tokens.output - counted.get(model, 0), 0), spare)
            spare -= output
            if any(rest := tokens._replace(output=output)):
                yield model, rest


def _minus(later: Tokens | None, earlier: Tokens | None) -> Tokens:
    return Tokens(*(a - b for a, b in zip(later or Tokens(), earlier or Tokens(), strict=True)))


def _output(models: dict[str, Tokens]) -> int:
    return sum(tokens.output for tokens in models.values())
