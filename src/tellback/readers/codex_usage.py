"""Counts each of Codex's responses once.

A `token_count` event has no id. It gives the tokens of the last response and the running total, and is
repeated in later turns and in forks. Newer versions also write a `token_usage_record` for each response,
which is the only trace of one that compacted the history.
"""

from typing import Any

from tellback.core.records import digest
from tellback.readers.decoding import as_count, as_object

_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens", "total_tokens")


class ResponseNames:
    """Names a response by its running total and its own tokens, which an event and a record both lead to."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state

    def of_event(self, total: object, last: object) -> str | None:
        """Return the name of an event's response, or None if the log has already told of it."""
        state, own = self._state, _counts(last)
        state["total"] = _counts(total)
        if not any(own):
            return None
        counts = state["total"] + own
        is_told = counts == state.get("event") or state.get("unpaired") == ["record", own]
        if counts != state.get("event"):
            state["event"], state["unpaired"] = counts, None if is_told else ["event", own]
        return None if is_told else _name(counts)

    def of_record(self, response_id: str, usage: object) -> str | None:
        """Do the same for a record, which may come before its event, after it, or alone."""
        state, own = self._state, _counts(usage)
        if response_id and state.get("record") == (mark := digest(response_id, _name(own))):
            return None
        state["record"] = mark if response_id else None
        if state.pop("unpaired", None) == ["event", own]:
            return None
        state["unpaired"] = ["record", own]
        state["total"] = [a + b for a, b in zip(state.get("total") or _counts(None), own, strict=True)]
        return _name(state["total"] + own)


def _counts(usage: object) -> list[int]:
    return list(map(as_count, map(as_object(usage).get, _COUNTS)))


def _name(counts: list[int]) -> str:
    return ":".join(map(str, counts))
