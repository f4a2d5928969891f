"""Tells a new log from an unrelated one that has the same record ids, or the same file name.

Records that share an id are taken for copies, as in a fork. A fork begins with the same words, though, so the
first message settles it. The log that came first keeps its ids, and the other's copy notes how it differs.
"""

import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import islice

from tellback.archive.copies import Namesake
from tellback.archive.lines import LineReader
from tellback.core.records import UNIQUE_ID_LENGTH, Message, Record, digest
from tellback.ingest.batch import Batch
from tellback.privacy.scrub import mask_escaped
from tellback.privacy.tombstones import Tombstone, TombstoneFilter
from tellback.readers.base import Reader
from tellback.store import history, logs
from tellback.store.database import Database
from tellback.store.logs import LogRow

_FIRST_LINES = 50
_COMPARED = 200
# Masking, forgetting and an export leave marks in square brackets. Only what precedes one is compared.
_PLAIN_START = re.compile(r"[^\[\x00\x1b]*")


def first_message(log: LogRow, reader: type[Reader], chunk: bytes) -> Message | None:
    """Return the first prompt or reply of a log that starts with this chunk."""
    lines = LineReader(reader, log.path, lambda _: None, TombstoneFilter())
    return _first_said(
        record for data in islice(BytesIO(chunk), _FIRST_LINES) for record in lines.read(data).records
    )


def _first_said(records: Iterable[Record]) -> Message | None:
    said = (each for each in records if isinstance(each, Message) and each.kind in ("prompt", "reply"))
    return next(said, None)


def find_namesake(batch: Batch, log: LogRow, first: Message, chunk: bytes) -> Namesake | None:
    """Return what sets apart a log that starts with this message and chunk, or None if nothing has to."""
    writer, session = batch.writer, first.session_id
    is_named = session.encode() in chunk
    scope = digest(session, first.key)[:8]
    is_named_after_file = not is_named and len(session) < UNIQUE_ID_LENGTH and not first.thread
    namesake = Namesake(scope, session if is_named_after_file else "")
    if writer.find(digest(scope + first.key)) or batch.tombstones.has("session", f"{session}-{scope}"):
        return namesake  # an earlier version of this log was set apart
    if stored := writer.find(digest(first.key)):
        may_be_other = first.uuid and (stored.session_id != session or is_named_after_file)
        return namesake if may_be_other and _differs(first, *writer.text_and_time(stored)) else None
    forgotten = batch.tombstones.keys("message", f"{digest(first.key)} ")
    if forgotten and first.timestamp and f"{digest(first.key)} {first.timestamp}" not in forgotten:
        return namesake
    if is_named_after_file and writer.has_session(session):
        writer.write_messages()
        paths = {other.path for other in logs.logs_of_session(batch.database, session)}
        return None if log.path in paths else namesake
    return None


def opening_tombstones(messages: Sequence[Message]) -> list[Tombstone]:
    """Note when a session with short ids began. With its words gone, only that tells a fork of it."""
    first = _first_said(messages)
    if first and first.uuid and first.timestamp and len(first.uuid) < UNIQUE_ID_LENGTH:
        return [Tombstone("message", f"{first.key} {first.timestamp}")]
    return []


def ids_of_namesakes(database: Database, messages: Sequence[Message]) -> set[str]:
    """Return the ids in those of an agent's sessions that share only ids with these stored messages."""
    by_uid = {message.key: message for message in messages if message.uuid}
    sessions: dict[str, list[Message]] = {}
    for _, theirs in history.messages(database, history.rows_of(database, by_uid)):
        sessions.setdefault(theirs.session_id, []).append(theirs)
    return {
        uid
        for session, shared in sessions.items()
        if (first := _first_said(shared)) and _differs(by_uid[first.key], first.text, first.timestamp)
        for uid in history.uids_of_session(database, session)
    }


def _differs(message: Message, text: str, time: str | None) -> bool:
    """Tell whether a message is another than the one that is stored under its id."""
    if len(message.uuid or "") < UNIQUE_ID_LENGTH and message.timestamp not in (time, None):
        return True
    own, other = (_PLAIN_START.findall(each)[0] for each in (mask_escaped(message.text)[0], text))
    # An earlier release may have stored the same words with a wrapper around them.
    return not (own[:_COMPARED] in other or other[:_COMPARED] in own or text.startswith("<"))
