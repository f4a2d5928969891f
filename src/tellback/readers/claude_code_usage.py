"""The tokens in a Claude Code line: those of its response, and of other models that worked on it."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from tellback.core.records import UNIQUE_ID_LENGTH, ParseWarning, Usage, digest
from tellback.readers.claude_code_messages import Body, CacheWrites, Tokens, Turn, string
from tellback.readers.decoding import as_count, check_counts

# Anthropic's own ids are unique. A gateway may give every response the same one.
_UNIQUE_ID = re.compile(r"msg_(?:bdrk_|vrtx_)?[0-9A-Za-z]{24}")
# The steps that a response's own figures leave out.
_SIDE_STEPS = ("advisor_message", "compaction")
_MOST_OPEN = 8


def read_usage(
    state: dict[str, Any], turn: Turn, body: Body, message_key: str | None
) -> Iterator[Usage | ParseWarning]:
    """Yield the tokens of a response. Each of its lines repeats them, under the same message id."""
    if not isinstance(tokens := body.usage, Tokens):
        yield from check_counts(tokens)
        return
    given_id, model = string(body.id), string(body.model) or "unknown"
    usage = _usage(f"claude:{given_id or turn.name}", turn, model, tokens, message_key)
    if given_id and not _UNIQUE_ID.fullmatch(given_id):
        usage.former_key = usage.key
        usage.key += ":" + _response_name(state, turn, given_id, usage)
    yield usage
    yield from check_counts(asdict(tokens))
    if isinstance(tokens.iterations, list) and len(tokens.iterations) > 1:
        for index, step in _side_steps([step for step in tokens.iterations if isinstance(step, Tokens)]):
            yield _usage(f"{usage.key}:{index}", turn, string(step.model) or model, step, message_key)
            yield from check_counts(asdict(step))


def end_responses(state: dict[str, Any]) -> None:
    """Note that a prompt has come, so that no earlier response goes on."""
    state.pop("responses", None)


def _side_steps(steps: list[Tokens]) -> Iterator[tuple[int, Tokens]]:
    """Yield an advisor's steps, a compaction's, and those of a model that another one took over from.

    A model that declines before it has written anything is not paid for.
    """
    successor = next((step.model for step in steps if step.type == "fallback_message"), None)
    for index, step in enumerate(steps):
        gave_up = successor and step.model not in (successor, None) and as_count(step.output_tokens)
        if gave_up or step.type in _SIDE_STEPS:
            yield index, step


def _response_name(state: dict[str, Any], turn: Turn, given_id: str, usage: Usage) -> str:
    """Return what tells a response from others with its id, and is the same in a copy of the session.

    A line belongs to the last response with that id if it follows on from it, or answers as long a prompt.
    """
    size = usage.input + usage.cache_read + usage.cache_write_5m + usage.cache_write_1h
    responses, label = state.setdefault("responses", {}), digest(given_id, turn.thread or "")
    name, last_size, last_line = responses.pop(label, (None, None, None))
    if size != last_size and digest(turn.parent or "") != last_line:
        # A subagent's progress lines may lack a response's first line, and a fork may rename it.
        goes_by_size = size and (turn.thread or len(given_id) >= UNIQUE_ID_LENGTH)
        name = digest(label, str(size)) if goes_by_size else digest(turn.name, turn.timestamp or "")
    responses[label] = [name, size, digest(turn.uuid or turn.name)]
    if len(responses) > _MOST_OPEN:
        del responses[next(iter(responses))]
    return str(name)


def _usage(key: str, turn: Turn, model: str, tokens: Tokens, message_key: str | None) -> Usage:
    split = tokens.cache_creation if isinstance(tokens.cache_creation, CacheWrites) else CacheWrites()
    one_hour = as_count(split.ephemeral_1h_input_tokens)
    other_writes = as_count(tokens.cache_creation_input_tokens) - one_hour
    return Usage(
        key=key,
        session_id=turn.session_id,
        model=model,
        timestamp=turn.timestamp,
        input=as_count(tokens.input_tokens),
        output=as_count(tokens.output_tokens),
        cache_read=as_count(tokens.cache_read_input_tokens),
        cache_write_5m=max(other_writes, as_count(split.ephemeral_5m_input_tokens)),
        cache_write_1h=one_hour,
        variant="fast" if tokens.speed == "fast" else "",
        message_key=message_key,
    )
