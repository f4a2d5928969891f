"""Tellback's own journal: chat, tracked messages, episodes, and messages whose log is lost.

A line is one of the structs here, as JSON. Unlike in any other log, a record's key is its id already.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated

import msgspec
from msgspec import field

from tellback.core.records import JOURNAL_TOOL, Kind, Message, Record, Session, Title, Usage
from tellback.core.times import parse_timestamp
from tellback.readers.base import Reader, Sample
from tellback.readers.decoding import decode

# Fields are renamed to those that forgetting and masking know to leave alone (`privacy.rewording`).


class JournalMessage(Message, tag="message", kw_only=True, omit_defaults=True):
    key: str = field(name="id")
    kind: Kind = field(name="message_kind")
    other_keys: tuple[str, ...] = field(default=(), name="alias_ids")
    searchable: bool = True
    line: Annotated[int, msgspec.Meta(ge=0, le=1 << 62)] | None = None
    """Its line in the lost log that the journal stands in for."""


class JournalUsage(Usage, tag="usage", kw_only=True, omit_defaults=True):
    key: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")] = field(name="id")
    variant: str = field(default="", name="model_variant")
    message_key: str | None = field(default=None, name="message_id")


class JournalTitle(Title, tag="title", kw_only=True, omit_defaults=True):
    pass


class JournalSession(Session, tag="session", kw_only=True, omit_defaults=True):
    """Facts about a session. What is left out stays as it was."""

    tool: str = field(default=JOURNAL_TOOL, name="session_tool")
    continues: str | None = None
    hostname: str | None = None
    """Of a chat, whose times are its own rather than those of its messages."""
    created_at: str | None = None
    last_activity: str | None = None


class Activation(Session, tag="activation", kw_only=True, omit_defaults=True):
    """A chat becomes its host's active one, or stops being it. This never goes to another library."""

    is_active: bool


Entry = JournalMessage | JournalUsage | JournalTitle | JournalSession | Activation

_ENCODER = msgspec.json.Encoder()


def journal_lines(entries: Iterable[Entry]) -> bytes:
    return _ENCODER.encode_lines(entries)


class JournalReader(Reader):
    tool = JOURNAL_TOOL

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        """Never among the sources, where it could claim any message's id: a journal lives in an archive."""
        return False

    def read(self, line: bytes) -> Iterator[Record]:
        entry: Entry = decode(Entry, line)  # type: ignore[arg-type]
        # An imported journal may be anyone's.
        if isinstance(entry, Message | Usage):
            entry.timestamp = parse_timestamp(entry.timestamp)
        elif isinstance(entry, JournalSession):
            entry.created_at = parse_timestamp(entry.created_at)
            entry.last_activity = parse_timestamp(entry.last_activity)
        yield entry
