"""Turns a log's bytes into stored messages: reads, drops duplicates, masks, writes, and notes how far."""

import re
import time
import zlib
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import chain
from typing import Any, BinaryIO

import msgspec
from msgspec import structs

from tellback.archive.copies import Header, Namesake
from tellback.archive.lines import LineReader, ReadingState
from tellback.core.records import JOURNAL_TOOL, Message, ParseWarning, Record, Session, Title, Unknown, Usage
from tellback.core.text import COLOUR
from tellback.ingest.batch import Batch
from tellback.privacy.scrub import mask_escaped, masked_id
from tellback.privacy.tombstones import FORGOTTEN
from tellback.readers.base import Reader
from tellback.readers.journal import Activation, JournalMessage, JournalSession
from tellback.readers.recalled import without_recalled
from tellback.readers.streams import CHUNK_BYTES
from tellback.store import logs
from tellback.store.logs import LogRow
from tellback.store.writer import Origin, Stored, Writer

_OWN_COMMAND = re.compile(
    r"(?:^|[\s;&|(/])tellback(?:\.exe)? +(?:search|show|why|recall|rules|sessions|handover)\b"
)
_OWN_TOOL = re.compile(r"tellback|search_conversations$|read_conversation$", re.IGNORECASE)
_MOST_REMEMBERED = 50
# Nearly every id has one of these forms, and is not worth masking.
_PLAIN_ID = re.compile(r"[0-9a-f-]+|(?:toolu|call|msg)_[0-9A-Za-z]{1,32}")
_EDGE_BYTES = 4096
_LONGEST_TAIL = 64 << 10
# Up to here, checking every byte takes under a millisecond.
_CHECK_WHOLE_BYTES = 1 << 20


def load_state(log: LogRow) -> ReadingState:
    try:
        return msgspec.json.decode(log.state, type=ReadingState)
    except (msgspec.DecodeError, TypeError):
        return ReadingState()


def header_of(log: LogRow, file_time: str | None, namesake: Namesake | None) -> Header:
    return Header(
        tool=log.tool,
        path=log.path,
        part=log.part,
        kept=time.time_ns(),
        modified=file_time,
        exact=log.is_exact,
        namesake=namesake,
    )


class LogIndexer:
    """Reads one log onwards from its row's offset."""

    def __init__(
        self, log: LogRow, reader: type[Reader], side_file: Callable[[str], bytes | None], batch: Batch
    ) -> None:
        self.log = log
        self._used_file_time = False
        self._state = load_state(log)
        self.lines = LineReader(reader, log.path, side_file, batch.tombstones, self._state)
        self._batch = batch
        self._run = batch.run
        self._file_time: str | None = None

    def keep(self, chunk: bytes, file_time: str | None) -> None:
        """Index a chunk of whole lines, and append what may be kept of it to the log's copy."""
        log, target = self.log, self._batch.copies
        self.lines.is_new, self.lines.has_lost_text = log.tool != JOURNAL_TOOL, not log.is_exact
        kept = self.feed(chunk, file_time, partial(target.keep_side_file, log.copy))
        needs_header = self._used_file_time or kept is not None or not log.copy_size
        header = header_of(log, file_time, self._state.namesake) if needs_header else None
        log.copy_size = target.append(log.copy, log.copy_size, chunk if kept is None else kept, header)

    def feed(
        self,
        chunk: bytes,
        file_time: str | None,
        keep_side_file: Callable[[str, bytes], None] = lambda name, data: None,
    ) -> bytes | None:
        """Index a chunk of whole lines. Return what is left of it if it had something forgotten.

        `file_time` dates the messages that have no time of their own.
        """
        log = self.log
        self._file_time, self._used_file_time = file_time, False
        pieces, is_changed = chunk.split(b"\n"), False
        records: list[tuple[Record, Origin]] = []
        side_bytes = 0
        for position, piece in enumerate(pieces):
            line = self.lines.read(piece, is_last_of_chunk=position == len(pieces) - 1)
            origin = Origin(log.tool, log.id, log.lines + 1 + position)
            if line.error:
                records.append((ParseWarning(line.error), origin))
            for record in line.records:
                records.append((record, origin))
            if line.is_changed:
                pieces[position], is_changed = line.data, True
            while line.side_files:
                side_bytes += self._keep_side_file(keep_side_file, *line.side_files.popitem())
            if side_bytes >= CHUNK_BYTES:  # one chunk can name hundreds of large ones
                self._store_all(records)
                side_bytes = 0
        self._store_all(records)
        self._batch.count(len(chunk))
        advance(log, chunk)
        log.lines += len(pieces) - 1
        log.is_exact &= not is_changed
        return b"\n".join(pieces) if is_changed else None

    def save(self) -> None:
        """Store how far the log has been read, with what its reader remembers."""
        state = structs.replace(self._state, reader=_masked(self._state.reader))
        self.log.state = msgspec.json.encode(state)
        logs.save_log(self._batch.database, self.log)

    def _keep_side_file(self, keep: Callable[[str, bytes], None], name: str, data: bytes) -> int:
        keep(name, data)
        self._batch.count(len(data))
        return len(data)

    def _store_all(self, records: list[tuple[Record, Origin]]) -> None:
        """Store these records and empty the list."""
        writer = self._batch.writer
        if writer.is_full:
            writer.flush()
        uids = [self.lines.uids(record) if isinstance(record, Message) else [] for record, _ in records]
        writer.look_up(chain.from_iterable(uids))
        for (record, origin), own_uids in zip(records, uids, strict=True):
            self._store(record, own_uids, origin, writer)
        writer.write_messages()
        records.clear()

    def _skip(self, line: int | None, reason: str) -> None:
        self.log.bad_lines += 1
        self._run.problem(self.log.path, line, mask_escaped(reason)[0][:200])

    def _store(self, record: Record, uids: list[str], origin: Origin, writer: Writer) -> None:
        if isinstance(record, JournalMessage):
            origin = Origin(origin.tool, origin.log, record.line)
            self._store_message(record, uids, origin, writer, searchable=record.searchable)
        elif isinstance(record, Message):
            self._state.time = record.timestamp or self._state.time
            if record.kind == "injected" and record.text:
                record.text = without_recalled(record.text)
                if not record.text:
                    return
            record.branch, self._state.branch = self._state.branch, None
            self._store_message(record, uids, origin, writer, searchable=not self._is_own_output(record))
        elif isinstance(record, Usage):
            own = writer.find(self.lines.uid(record.message_key)) if record.message_key else None
            record.timestamp = record.timestamp or self._time_of_undated()
            # Usage that is named after its message keeps that one's id when the text is cut.
            uid = own.uid if own and record.key == record.message_key else self.lines.uid(record.key)
            record.model = _masked_label(record.model) or ""
            writer.add_usage(uid, record, own.row if own else None, origin.tool)
        elif isinstance(record, Activation):
            writer.set_active(record.session_id, record.is_active)
        elif isinstance(record, Session):
            if isinstance(record, JournalSession):
                writer.add_journal_session(record)
            record.cwd, record.branch = _masked_label(record.cwd), _masked_label(record.branch)
            self._state.branch = record.branch
            writer.add_session(record, origin.tool)
        elif isinstance(record, Title):
            if record.text != FORGOTTEN:  # an earlier title is better than one that was emptied
                record.text = mask_escaped(_without_colours(record.text).replace("\0", "\ufffd"))[0]
                writer.add_title(record, origin.tool)
        elif isinstance(record, ParseWarning):
            self._skip(origin.line, record.reason)
        elif isinstance(record, Unknown):
            unknown, name = self._state.unknown, masked_id(record.type)
            if name in unknown or len(unknown) < _MOST_REMEMBERED:
                unknown[name] = unknown.get(name, 0) + 1

    def _store_message(
        self, message: Message, uids: list[str], origin: Origin, writer: Writer, *, searchable: bool
    ) -> None:
        stored = writer.find(*uids)
        if len(uids) > 1:
            writer.add_aliases(stored.uid if stored else uids[0], uids)
        if stored and not (message.replaces and self._may_revise(stored)):
            writer.note_copy(message.session_id, stored.session_id, origin.tool)
            return
        if message.copy_of and writer.has_session(message.copy_of, as_far_as=message.said_at):
            writer.note_copy(message.session_id, message.copy_of, origin.tool)
            return
        # What was recorded comes back as it was given, colour codes too.
        text = message.text if isinstance(message, JournalMessage) else _without_colours(message.text)
        text = text.replace("\0", "\ufffd")  # SQL's text functions stop at a NUL
        message.text, secrets = mask_escaped(text, is_script=message.kind == "tool_call")
        message.tool_name, message.cwd = _masked_label(message.tool_name), _masked_label(message.cwd)
        for name in ("thread", "uuid", "call_id"):
            if (value := getattr(message, name)) and not _PLAIN_ID.fullmatch(value):
                setattr(message, name, masked_id(value))
        message.timestamp = message.timestamp or self._time_of_undated()
        if stored:
            writer.replace_message(stored, message, origin, searchable=searchable)
        else:
            writer.add_message(uids[0], message, origin, searchable=searchable)
            self._run.report.messages += 1
            self._run.report.secrets_masked += secrets

    def _may_revise(self, stored: Stored) -> bool:
        """Tell whether this log may replace a message. An imported one leaves this machine's own alone."""
        database = self._batch.database
        return self.log.is_current or stored.log == self.log.id or not logs.is_current(database, stored.log)

    def _time_of_undated(self) -> str | None:
        self._used_file_time |= self._state.time is None
        return self._state.time or self._file_time

    def _is_own_output(self, message: Message) -> bool:
        """Tell whether this is Tellback's own call or result, which must not compete with what it quotes."""
        calls, call = self._state.own_calls, message.call_id or ""
        if message.kind == "tool_result" and call in calls:
            calls.remove(call)
            return True
        if message.kind not in ("tool_call", "tool_result"):
            return False
        is_own = bool(_OWN_TOOL.search(message.tool_name or ""))
        if message.kind == "tool_call":
            if message.tool_action == "shell" and "tellback" in message.text:
                is_own = bool(_OWN_COMMAND.search(message.text))
            if is_own:
                calls[:] = [*calls[-_MOST_REMEMBERED:], call]
        return is_own


@lru_cache(maxsize=1 << 10)
def _masked_label(text: str | None) -> str | None:
    return text and mask_escaped(text)[0]


def _without_colours(text: str) -> str:
    """Drop colour codes, which would stick to the word after them."""
    return COLOUR.sub("", text) if "\x1b" in text else text


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return mask_escaped(value)[0]
    if isinstance(value, list | tuple):
        return [_masked(item) for item in value]
    if isinstance(value, dict):
        return {_masked(key): _masked(item) for key, item in value.items()}
    return value


def first_line_checksum(head: bytes) -> str:
    line = head[:_EDGE_BYTES].partition(b"\n")[0].rstrip()
    return f"{zlib.crc32(line):08x}"


def read_first_line_checksum(stream: BinaryIO) -> str:
    return first_line_checksum(stream.read(_EDGE_BYTES))


def advance(log: LogRow, chunk: bytes) -> None:
    if not log.offset and not log.part:
        log.first_line = first_line_checksum(chunk)
    if len(chunk) >= _EDGE_BYTES or log.offset - log.anchor > _LONGEST_TAIL:
        before_tail = memoryview(chunk)[:-_EDGE_BYTES]
        log.anchor = log.offset + len(before_tail)
        log.anchor_checksum = zlib.crc32(before_tail, log.checksum)
        log.checksum = zlib.crc32(chunk[-_EDGE_BYTES:], log.anchor_checksum)
    else:
        log.checksum = zlib.crc32(chunk, log.checksum)
    log.offset += len(chunk)


def skip_known_part(stream: BinaryIO, log: LogRow, size: int) -> bool:
    """Move a fresh stream to the log's offset. False if the bytes before it are no longer the same.

    Of a large file that has grown, only the first line and the last stretch read are checked,
    so that the work follows what was appended.
    """
    if stream.seekable() and size > log.offset > _CHECK_WHOLE_BYTES and 0 <= log.anchor < log.offset:
        if read_first_line_checksum(stream) != log.first_line:
            return False
        stream.seek(log.anchor)
        return _checksum(stream, log.offset - log.anchor, log.anchor_checksum) == log.checksum
    return _checksum(stream, log.offset, 0) == log.checksum


def _checksum(stream: BinaryIO, length: int, checksum: int) -> int | None:
    while length > 0:
        piece = stream.read(min(length, CHUNK_BYTES))
        if not piece:
            return None
        checksum = zlib.crc32(piece, checksum)
        length -= len(piece)
    return checksum
