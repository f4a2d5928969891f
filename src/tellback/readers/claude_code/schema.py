"""The fields of a line that are worth decoding. The rest, most of a log, is only scanned.

Every field takes any JSON type, so that an odd one costs that field and not the whole line.
"""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct

Scalar = str | float | bool | None


class Block(Struct, gc=False):
    type: Any = None
    text: Any = None
    thinking: Any = None
    id: Any = None
    name: Any = None
    input: Any = None
    tool_use_id: Any = None
    tool_name: Any = None
    title: Any = None
    url: Any = None
    is_error: Any = None
    content: Content = None


Content = list[Block | list[Any] | Scalar] | Block | Scalar


class CacheWrites(Struct, gc=False):
    ephemeral_5m_input_tokens: Any = None
    ephemeral_1h_input_tokens: Any = None


class Tokens(Struct, gc=False):
    input_tokens: Any = None
    output_tokens: Any = None
    cache_read_input_tokens: Any = None
    cache_creation_input_tokens: Any = None
    cache_creation: CacheWrites | list[Any] | Scalar = None
    speed: Any = None


class Body(Struct, gc=False):
    id: Any = None
    model: Any = None
    content: Content = None
    usage: Tokens | list[Any] | Scalar = None


class Attachment(Struct, rename="camel", gc=False):
    type: Any = None
    prompt: Content = None
    command_mode: Any = None
    is_meta: Any = None
    origin: Any = None
    timestamp: Any = None


class Progress(Struct, rename="camel", gc=False):
    type: Any = None
    agent_id: Any = None
    message: Line | list[Any] | Scalar = None


class Line(Struct, rename="camel", gc=False):
    type: Any = None
    subtype: Any = None
    uuid: Any = None
    parent_uuid: Any = None
    forked_from: Any = None
    session_id: Any = None
    timestamp: Any = None
    cwd: Any = None
    git_branch: Any = None
    agent_id: Any = None
    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    origin: Any = None
    message: Body | list[Any] | Scalar = None
    content: Content = None
    model: Any = None
    usage: Tokens | list[Any] | Scalar = None
    attachment: Attachment | list[Any] | Scalar = None
    data: Progress | list[Any] | Scalar = None
    operation: Any = None
    reason: Any = None
    summary: Any = None
    leaf_uuid: Any = None
    ai_title: Any = None
    custom_title: Any = None
    agent_name: Any = None


LINE = msgspec.json.Decoder(Line)


def string(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def body_of(line: Line) -> Body:
    """A line's message, also where its fields stand at the top level."""
    if not isinstance(line.message, Body):
        return Body(model=line.model, content=line.content or string(line.message), usage=line.usage)
    if line.message.content is None:
        line.message.content = line.content
    return line.message


def blocks_of(content: Content) -> list[Block]:
    """Content of any shape as blocks, each at its own position."""
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, Block) else Block(type="text", text=item) for item in items]


def texts_of(content: Content) -> list[str]:
    """The words in some content: text, the names of loaded tools, the pages that a search found."""
    if isinstance(content, str):
        return [content]
    fields = (value for b in blocks_of(content) for value in (b.text, b.tool_name, b.title, b.url))
    return [value for value in fields if string(value)]


def fingerprint(content: Content) -> list[str]:
    """What tells one content from another. Message ids rest on it, so it must never change."""
    fields = (
        (b.text, b.thinking, b.id, b.tool_use_id, b.input, *texts_of(b.content)) for b in blocks_of(content)
    )
    return [str(value) for values in fields for value in values if value]
