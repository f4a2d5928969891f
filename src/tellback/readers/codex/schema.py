"""The fields of a rollout line that are worth decoding. Any JSON type is taken for each."""

from typing import Any

import msgspec
from msgspec import Raw, Struct


class Line(Struct, gc=False):
    type: Any = None
    timestamp: Any = None
    payload: Raw = Raw(b"{}")


class Meta(Struct, gc=False):
    id: Any = None
    session_id: Any = None
    forked_from_id: Any = None
    parent_thread_id: Any = None
    source: Any = None
    cwd: Any = None
    git: Any = None


class Event(Struct, gc=False):
    """An `event_msg` or a `turn_context`."""

    type: Any = None
    turn_id: Any = None
    model: Any = None
    cwd: Any = None
    info: Any = None
    thread_name: Any = None
    thread_settings: Any = None


class Compacted(Struct, gc=False):
    message: Any = None


class Item(Struct, gc=False):
    type: Any = None
    id: Any = None
    role: Any = None
    phase: Any = None
    content: Any = None
    summary: Any = None
    name: Any = None
    call_id: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    internal_chat_message_metadata_passthrough: Any = None


class Speech(Struct, gc=False):
    """A `realtime_item`: one step of a voice call."""

    type: Any = None
    id: Any = None
    realtime_session_id: Any = None
    role: Any = None
    text: Any = None
    channels: Any = None


LINE = msgspec.json.Decoder(Line)
META = msgspec.json.Decoder(Meta)
EVENT = msgspec.json.Decoder(Event)
COMPACTED = msgspec.json.Decoder(Compacted)
ITEM = msgspec.json.Decoder(Item)
SPEECH = msgspec.json.Decoder(Speech)
