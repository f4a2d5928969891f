"""Tells a new log from an unrelated one that has the same record ids, or the same file name.

Records that share an id are taken for copies, as in a fork. A fork begins with the same words, though, so the
first message settles it. The log that came first keeps its ids, and the other's copy notes how it differs.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from itertools import islice
from typing import NamedTuple

from tellback.archive.copies import Namesake
from tellback.archive.lines import LineReader
from tellback.core.records import UNIQUE_ID_LENGTH, Message, Record, digest
from tellback.ingest.batch import Batch
from tellback.privacy.scrub import mask_escaped
from tellback.privacy.tombstones import Tombstone, TombstoneFilter
from tellback.readers.base import UUID, Reader
from tellback.store import history, logs
from tellback.store.database import Database
from tellback.store.logs import LogRow

_FIRST_LINES = 50
_COMPARED = 200
# Masking, forgetting and an export leave marks in square brackets. Only what precedes one is compared.
_PLAIN_START = re.compile(r"[^\[\x00\x1b]*")


class _Opening(NamedTuple):
    """What a tombstone keeps of a session's first message, in place of its words. Any may be unknown."""

    time: str = ""
    length: str = ""
    conversation: str = ""


def first_message(
    log: LogRow, reader: type[Reader], side_file: Callable[[str], bytes | None], chunk: bytes
) -> Message | None:
    """Return the first prompt or reply of a log that starts with this chunk."""
    lines = LineReader(reader, log.path, side_file, TombstoneFilter())
    return _first_said(
        record for data in islice(BytesIO(chunk), _FIRST_LINES) for record in lines.read(data).records
    )


def _first_said(records: Iterable[Record]) -> Message | None:
    said = (each for each in records if isinstance(each, Message) and each.kind in ("prompt", "reply"))
    return next(said, None)


def find_namesake(batch: Batch, log: LogRow, first: Message, chunk: bytes) -> Namesake | None:
    """Return what sets apart a log that starts with this message and chunk, or None if nothing has to."""
    writer, session, scope = batch.writer, first.session_id, _scope(first)
    is_named = session.encode() in chunk
    is_named_after_file = not is_named and len(session) < UNIQUE_ID_LENGTH and not first.thread
    namesake = Namesake(scope, session if is_named_after_file else "")
    uid_apart = digest(scope + first.key)
    if (
        writer.find(uid_apart)
        or batch.tombstones.has("message", uid_apart)
        or batch.tombstones.has("session", f"{session}-{scope}")
    ):
        return namesake  # an earlier version of this log was set apart, or the one that it was forked from
    if stored := writer.find(digest(first.key)):
        may_be_other = first.uuid and (stored.session_id != session or is_named_after_file)
        writer.write_messages()
        ((_, other),) = history.messages(batch.database, [stored.row])
        return namesake if may_be_other and _differs(first, other) else None
    if _differs_from_forgotten(first, chunk, batch.tombstones):
        return namesake
    if is_named_after_file and writer.has_session(session):
        writer.write_messages()
        paths = {other.path for other in logs.logs_of_session(batch.database, session)}
        return None if log.path in paths else namesake
    return None


def opening_tombstones(messages: Sequence[Message]) -> list[Tombstone]:
    """Note how a session began. With its words gone, only that tells a fork of it from an unrelated log."""
    first = _first_said(messages)
    return [Tombstone("message", " ".join((first.key, *_opening(first))))] if first and first.uuid else []


def ids_of_namesakes(database: Database, messages: Sequence[Message]) -> set[str]:
    """Return the ids in those of an agent's sessions that share only ids with these stored messages."""
    by_uid = {message.key: message for message in messages if message.uuid}
    sessions: dict[str, list[Message]] = {}
    for _, theirs in history.messages(database, history.rows_of(database, by_uid)):
        sessions.setdefault(theirs.session_id, []).append(theirs)
    return {
        uid
        for session, shared in sessions.items()
        if (first := _first_said(shared)) and _differs(by_uid[first.key], first)
        for uid in history.uids_of_session(database, session)
    }


def _differs(message: Message, stored: Message) -> bool:
    """Tell whether a message is another than the one that is stored under its id."""
    if _are_unlike(_conversation(message), _conversation(stored)):
        return True
    if _has_short_id(message) and message.timestamp not in (stored.timestamp, None):
        return True
    own, other = (_PLAIN_START.findall(each)[0] for each in (mask_escaped(message.text)[0], stored.text))
    # An earlier release may have stored the same words with a wrapper around them.
    return not (own[:_COMPARED] in other or other[:_COMPARED] in own or stored.text.startswith("<"))


def _differs_from_forgotten(first: Message, chunk: bytes, tombstones: TombstoneFilter) -> bool:
    """Tell whether a log has the first id of forgotten sessions, and is surely no fork of one."""
    keys = tombstones.keys("message", f"{digest(first.key)} ")
    # A fork's header may name its parent.
    if not keys or tombstones.has("session", *UUID.findall(BytesIO(chunk).readline().decode("latin-1"))):
        return False
    own = _opening(first)

    def differs(other: _Opening) -> bool:
        # A long id is seldom used twice, while a fork may be stamped anew. So the time is not enough.
        goes_by_time = _has_short_id(first) or _are_unlike(own.length, other.length)
        return _are_unlike(own.conversation, other.conversation) or (
            goes_by_time and _are_unlike(own.time, other.time)
        )

    return all(differs(_Opening(*key.split(" ")[1:4])) for key in keys)


def _opening(message: Message) -> _Opening:
    text = mask_escaped(message.text)[0]
    is_as_said = _PLAIN_START.fullmatch(text) and not text.startswith("<")
    return _Opening(message.timestamp or "", str(len(text)) if is_as_said else "", _conversation(message))


def _scope(first: Message) -> str:
    """Return a name for all that `_differs` compares, so that a log's forks are set apart along with it."""
    time = (first.timestamp or "") if _has_short_id(first) else ""
    return digest(first.key, _conversation(first), time, first.text[:_COMPARED])[:8]


def _conversation(message: Message) -> str:
    name = (message.uuid or "").rpartition("#")[0]
    return name if UUID.fullmatch(name) else ""


def _has_short_id(message: Message) -> bool:
    return 0 < len(message.uuid or "") < UNIQUE_ID_LENGTH


def _are_unlike(first: str, second: str) -> bool:
    """Tell whether two values are both known, and differ."""
    return bool(first and second) and first != second
