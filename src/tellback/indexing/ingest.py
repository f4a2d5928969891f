"""Turns a log's bytes into stored messages: reads, drops copies of what is known, masks, writes."""

import codecs
import re
from collections.abc import Callable
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any

import msgspec
from msgspec import Struct, structs

from tellback.indexing import position
from tellback.indexing.run import Run
from tellback.masking import mask
from tellback.readers.base import BadRecord, Log, Reader
from tellback.readers.streams import LONGEST_LINE
from tellback.records import Message, Record, Session, Title, Usage, digest
from tellback.store.logs import LogRow
from tellback.store.writer import Origin, Writer

_OWN_COMMAND = re.compile(r"(?:^|[\s;&|(/])tellback(?:\.exe)? +(?:search|show|why)\b")
_OWN_TOOL = re.compile(r"tellback|search_conversations$|read_conversation$", re.IGNORECASE)
_MOST_REMEMBERED = 50


class State(Struct, omit_defaults=True):
    """What is saved with the offset."""

    reader: dict[str, Any] = {}
    own_calls: list[str] = []
    """Calls of Tellback itself whose results are still to come."""
    time: str | None = None
    """Of the last message that had one."""
    in_long_line: bool = False
    unknown: dict[str, int] = {}


def load_state(log: LogRow) -> State:
    try:
        return msgspec.json.decode(log.state, type=State)
    except (msgspec.DecodeError, TypeError):
        return State()


def pure_path(path: str) -> PurePath:
    """A kept copy may come from another system."""
    return PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)


class Ingest:
    """Reads one log onwards from its row's offset."""

    def __init__(
        self, log: LogRow, reader: type[Reader], side_file: Callable[[str], bytes | None], run: Run
    ) -> None:
        self.log = log
        self.used_file_time = False
        self._state = load_state(log)
        self._reader = reader(Log(pure_path(log.path), self._state.reader, side_file))
        self._run = run
        self._file_time: str | None = None

    def feed(self, chunk: bytes, writer: Writer, file_time: str | None) -> None:
        log = self.log
        self._file_time, self.used_file_time = file_time, False
        lines = (chunk if log.offset else chunk.removeprefix(codecs.BOM_UTF8)).split(b"\n")
        if self._state.in_long_line:
            self._state.in_long_line, lines[0] = len(lines) == 1, b""
        for number, line in enumerate(lines, log.lines + 1):
            if len(line) >= LONGEST_LINE:
                self._state.in_long_line = line is lines[-1]
                self._skip(number, f"the line is longer than {LONGEST_LINE >> 20} MB")
            elif line and not line.isspace():
                self._read_line(line, Origin(log.tool, log.id, number), writer)
        position.advance(log, chunk)

    def save_state(self) -> None:
        state = structs.replace(self._state, reader=_masked(self._reader.log.state))
        self.log.state = msgspec.json.encode(state)

    def _read_line(self, line: bytes, origin: Origin, writer: Writer) -> None:
        try:
            records = list(self._reader.read(line))
        except BadRecord as error:
            self._skip(origin.line, str(error))
        except Exception as error:  # a record of a shape that no one foresaw must not stop the rest
            self._skip(origin.line, f"unexpected record ({type(error).__name__}: {error})")
        else:
            for record in records:
                self._store(record, origin, writer)

    def _skip(self, line: int | None, reason: str) -> None:
        self.log.bad_lines += 1
        self._run.problem(self.log.path, line, mask(reason)[0][:200])

    def _store(self, record: Record, origin: Origin, writer: Writer) -> None:
        if isinstance(record, Message):
            self._store_message(record, origin, writer)
        elif isinstance(record, Usage):
            own = writer.find(digest(record.message_key)) if record.message_key else None
            record.timestamp = record.timestamp or self._time_of_undated()
            writer.add_usage(record, own.row if own else None, origin.tool)
        elif isinstance(record, Session):
            writer.add_session(record, origin.tool)
        elif isinstance(record, Title):
            writer.add_title(structs.replace(record, text=_clean(mask(record.text)[0])), origin.tool)
        elif record.type in self._state.unknown or len(self._state.unknown) < _MOST_REMEMBERED:
            self._state.unknown[record.type] = self._state.unknown.get(record.type, 0) + 1

    def _store_message(self, message: Message, origin: Origin, writer: Writer) -> None:
        self._state.time = message.timestamp or self._state.time
        searchable = not self._is_own_output(message)
        uids = [digest(key) for key in (message.key, *message.other_keys)]
        stored = writer.find(*uids)
        if len(uids) > 1:
            writer.add_aliases(stored.uid if stored else uids[0], uids)
        if stored and not message.replaces:
            writer.note_copy(message.session_id, stored, origin.tool)
            return
        text, secrets = mask(message.text)
        message.text = _clean(text)
        message.timestamp = message.timestamp or self._time_of_undated()
        if stored:
            writer.replace_message(stored, message, origin, searchable=searchable)
        else:
            writer.add_message(uids[0], message, origin, searchable=searchable)
            self._run.report.messages += 1
            self._run.report.secrets_masked += secrets

    def _time_of_undated(self) -> str | None:
        self.used_file_time |= self._state.time is None
        return self._state.time or self._file_time

    def _is_own_output(self, message: Message) -> bool:
        """Tellback's earlier results are stored, but must not compete with what they quote."""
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


def _clean(text: str) -> str:
    """SQL's text functions stop at a NUL."""
    return text.replace("\0", "\ufffd")


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return mask(value)[0]
    if isinstance(value, list | tuple):
        return [_masked(item) for item in value]
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    return value
