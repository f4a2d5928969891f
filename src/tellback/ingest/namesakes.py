"""Tells a new log from an unrelated one that has the same record ids, or the same file name.

Records that share an id are taken for copies, as in a fork. A fork begins with the same words, though, so the
first message settles it. The log that came first keeps its ids, and the other's copy notes how it differs.
"""

import re
from io import BytesIO
from itertools import islice

from tellback.archive.copies import Namesake
from tellback.archive.lines import LineReader
from tellback.core.records import UNIQUE_ID_LENGTH, Message, digest
from tellback.ingest.batch import Batch
from tellback.privacy.scrub import mask_escaped
from tellback.privacy.tombstones import TombstoneFilter
from tellback.readers.base import Reader
from tellback.store import logs
from tellback.store.logs import LogRow

_FIRST_LINES = 50
_COMPARED = 200
# Masking, forgetting and an export leave marks in square brackets. Only what precedes one is compared.
_PLAIN_START = re.compile(r"[^\[\x00\x1b]*")


def find_namesake(batch: Batch, log: LogRow, reader: type[Reader], chunk: bytes) -> Namesake | None:
    """Return what sets apart a log that starts with this chunk, or None if nothing has to."""
    lines = LineReader(reader, log.path, lambda _: None, TombstoneFilter())
    for data in islice(BytesIO(chunk), _FIRST_LINES):
        for record in lines.read(data).records:
            if isinstance(record, Message) and record.kind in ("prompt", "reply"):
                return _namesake(batch, log, record, is_named=record.session_id.encode() in chunk)
    return None


def _namesake(batch: Batch, log: LogRow, first: Message, *, is_named: bool) -> Namesake | None:
    writer, session = batch.writer, first.session_id
    scope = digest(session, first.key)[:8]
    is_named_after_file = not is_named and len(session) < UNIQUE_ID_LENGTH and not first.thread
    namesake = Namesake(scope, session if is_named_after_file else "")
    if writer.find(digest(scope + first.key)) or batch.tombstones.has("session", f"{session}-{scope}"):
        return namesake  # an earlier version of this log was set apart
    if stored := writer.find(digest(first.key)):
        may_be_other = first.uuid and (stored.session_id != session or is_named_after_file)
        return namesake if may_be_other and _differs(first, *writer.text_and_time(stored)) else None
    if is_named_after_file and writer.has_session(session):
        writer.write_messages()
        paths = {other.path for other in logs.logs_of_session(batch.database, session)}
        return None if log.path in paths else namesake
    return None


def _differs(message: Message, text: str, time: str | None) -> bool:
    """Tell whether a message is another than the one that is stored under its id."""
    if len(message.uuid or "") < UNIQUE_ID_LENGTH and message.timestamp not in (time, None):
        return True
    own, other = (_PLAIN_START.findall(each)[0] for each in (mask_escaped(message.text)[0], text))
    # An earlier release may have stored the same words with a wrapper around them.
    return not (own[:_COMPARED] in other or other[:_COMPARED] in own or text.startswith("<"))
