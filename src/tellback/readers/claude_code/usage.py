"""The tokens of a response. Each of its lines repeats them, under the same message id."""

from collections.abc import Iterator

from msgspec.structs import asdict

from tellback.core.records import ParseWarning, Usage
from tellback.readers.claude_code.blocks import Turn
from tellback.readers.claude_code.schema import Body, CacheWrites, Tokens, string
from tellback.readers.fields import as_count, check_counts


def read_usage(turn: Turn, body: Body, tokens: Tokens, message_key: str | None) -> Usage:
    split = tokens.cache_creation if isinstance(tokens.cache_creation, CacheWrites) else CacheWrites()
    one_hour = as_count(split.ephemeral_1h_input_tokens)
    other_writes = as_count(tokens.cache_creation_input_tokens) - one_hour
    return Usage(
        key=f"claude:{string(body.id) or turn.name}",
        session_id=turn.session_id,
        model=string(body.model) or "unknown",
        timestamp=turn.timestamp,
        input=as_count(tokens.input_tokens),
        output=as_count(tokens.output_tokens),
        cache_read=as_count(tokens.cache_read_input_tokens),
        cache_write_5m=max(other_writes, as_count(split.ephemeral_5m_input_tokens)),
        cache_write_1h=one_hour,
        variant="fast" if tokens.speed == "fast" else "",
        message_key=message_key,
    )


def check_tokens(tokens: Tokens) -> Iterator[ParseWarning]:
    return check_counts(asdict(tokens))
