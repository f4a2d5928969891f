"""The one door into an archive: runs a reader over a log's lines, and holds back whatever was forgotten.

Every line that is kept or indexed has passed through a `LineReader`.
"""

import codecs
import copy
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from tellback.archive.copies import LARGEST_SIDE_FILE, Namesake
from tellback.core.glued import pieces_of
from tellback.core.records import JOURNAL_TOOL, Message, ParseWarning, Record, Title, Unknown, Usage, digest
from tellback.privacy.rewording import empty_strings
from tellback.privacy.scrub import masked_id
from tellback.privacy.tombstones import FORGOTTEN, TombstoneFilter
from tellback.readers.base import BadRecord, Log, Reader
from tellback.readers.paths import pure_path
from tellback.readers.streams import LONGEST_LINE

_DIGEST = re.compile(r"[0-9a-f]{16}")


class ReadingState(Struct, omit_defaults=True):
    """What is saved with a log's offset."""

    reader: dict[str, Any] = {}
    own_calls: list[str] = []
    """Calls of Tellback itself whose results are still to come."""
    time: str | None = None
    """Of the last message that had one."""
    branch: str | None = None
    """One that the log has named since its last message."""
    in_long_line: bool = False
    in_forgotten_session: bool = False
    after_forgotten_message: bool = False
    unknown: dict[str, int] = {}
    namesake: Namesake | None = None


class Line(Struct, gc=False):
    data: bytes
    """What may be kept of it."""
    records: list[Record] = []
    side_files: dict[str, bytes] | None = None
    error: str | None = None
    is_changed: bool = False
    pieces: "list[Line] | None" = None
    """Of a line on which several records are glued."""

    @property
    def marks(self) -> int:
        """Return how many stretches were forgotten in it."""
        return sum(data.count(FORGOTTEN.encode()) for data in (self.data, *(self.side_files or {}).values()))


class LineReader:
    def __init__(
        self,
        reader: type[Reader],
        path: str,
        read_side_file: Callable[[str], bytes | None],
        tombstones: TombstoneFilter,
        state: ReadingState | None = None,
    ) -> None:
        self.state = state or ReadingState()
        self.ids: dict[str, str] = {}
        """Ids that masking changed in an exported copy, and what they were."""
        self.is_new = False
        """The lines were not in the archive when something was forgotten, so no cut was planned for them."""
        self.has_lost_text = False
        """Something was forgotten earlier in this log."""
        self._reader = reader(Log(pure_path(path), self.state.reader, self._side_file))
        self._read_side_file = read_side_file
        self._tombstones = tombstones or None
        self._id_of: Callable[[str], str] = str if reader.tool == JOURNAL_TOOL else digest
        self._side_files: dict[str, bytes] | None = None
        self._side_file_was_cut = False
        self._too_large: list[str] = []

    def uids(self, message: Message) -> list[str]:
        """Return the message's id, and any others that it goes by."""
        uids = [self._id_of(key) for key in (message.key, *message.other_keys)]
        return [self.ids[uids[0]], *uids] if uids[0] in self.ids else uids

    def uid(self, key: str) -> str:
        uid = self._id_of(key)
        original = self.ids.get(uid, uid)
        return original if original is uid or _DIGEST.fullmatch(original) else uid

    def read(self, data: bytes, *, is_last_of_chunk: bool = False) -> Line:
        if self.state.in_long_line or len(data) >= LONGEST_LINE:
            is_new = not self.state.in_long_line
            self.state.in_long_line = is_last_of_chunk
            return Line(data, error=f"the line is longer than {LONGEST_LINE >> 20} MB" if is_new else None)
        if not data.removeprefix(codecs.BOM_UTF8).lstrip():
            return Line(data)
        return self._filter(data, self._tombstones) if self._tombstones is not None else self._parse(data)

    def _parse(self, data: bytes) -> Line:
        self._side_files = None
        line = self._parse_record(data)
        if line.error and (pieces := pieces_of(data)):
            cut_off = "a record was cut off; the whole ones on its line were read"
            return self._joined(
                [self._parse_record(p) if whole else Line(p, error=cut_off) for p, whole in pieces]
            )
        return line

    def _joined(self, pieces: list[Line]) -> Line:
        records = [record for piece in pieces for record in piece.records]
        error = next((piece.error for piece in pieces if piece.error), None)
        return Line(b"".join(piece.data for piece in pieces), records, self._side_files, error, pieces=pieces)

    def _parse_record(self, data: bytes) -> Line:
        try:
            records = list(self._reader.read(data.removeprefix(codecs.BOM_UTF8)))
        except BadRecord as error:
            return Line(data, error=str(error))
        except RecursionError:  # just shallow enough to decode
            return Line(data, error="JSON nested too deeply")
        except Exception as error:  # a record of a shape that no one foresaw must not stop the rest
            return Line(data, error=f"unexpected record ({type(error).__name__}: {error})")
        while self._too_large:
            name, limit = self._too_large.pop(), LARGEST_SIDE_FILE >> 20
            records.append(
                ParseWarning(f"only the first {limit} MB of {name} are kept; save the file yourself")
            )
        if self.state.namesake:
            _set_apart(records, self.state.namesake)
        for record in records:
            if not isinstance(record, Unknown | ParseWarning) and record.session_id:
                record.session_id = self.ids.get(record.session_id) or masked_id(record.session_id)
        return Line(data, records, self._side_files)

    def _filter(self, data: bytes, tombstones: TombstoneFilter) -> Line:
        edited, state = tombstones.edit(data), self.state
        is_unplanned = self.is_new and edited == data
        if is_unplanned and self.has_lost_text:
            edited = tombstones.edit_repeats(data)
        is_suspect = state.in_forgotten_session or tombstones.names_forgotten_session(edited)
        before = copy.deepcopy(state.reader) if is_suspect else {}
        self._side_file_was_cut = False
        line = self._parse(edited)
        if is_unplanned and not line.records:  # as when a fork repeats its parent's events
            line.data = tombstones.edit_repeats(edited)
        line.is_changed = line.data != data or self._side_file_was_cut

        sessions = {
            record.session_id for record in line.records if not isinstance(record, Unknown | ParseWarning)
        } - {None}
        if sessions:
            state.in_forgotten_session = is_forgotten = tombstones.has("session", *map(str, sessions))
        elif is_forgotten := is_suspect:
            # The reader may have put the line's text aside, as it does with a queued prompt.
            state.reader.clear()
            state.reader.update(before)
        elif original := self._reader.copy_of:  # an import's bookkeeping repeats its messages
            is_forgotten = tombstones.has("session", original)
        is_forgotten |= any(self._is_of_forgotten_message(each, tombstones) for each in line.records)
        if any(isinstance(each, Message) for each in line.records):
            state.after_forgotten_message = is_forgotten
        elif is_unplanned and self._reader.is_repeat:  # as when a fork replays a forgotten session
            is_forgotten |= state.after_forgotten_message
        if line.pieces and (is_forgotten or is_suspect):
            line = self._joined([piece for piece in line.pieces if self._stays(piece, tombstones)])
            line.is_changed, is_forgotten = line.data != data, not line.data
        if is_forgotten or self._has_forgotten_text_again(line, tombstones):
            line = Line(b"", is_changed=True)
        elif is_unplanned:
            self._empty_repeats(line, tombstones)
        self.has_lost_text |= line.is_changed
        return line

    def _stays(self, piece: Line, tombstones: TombstoneFilter) -> bool:
        """Tell whether a glued record is known to be of a session that was not forgotten."""
        named = [record for record in piece.records if not isinstance(record, Unknown | ParseWarning)]
        return bool(named) and not any(
            tombstones.has("session", record.session_id or "")
            or self._is_of_forgotten_message(record, tombstones)
            for record in named
        )

    def _empty_repeats(self, line: Line, tombstones: TombstoneFilter) -> None:
        """Empty a new line's titles and repeating fields, if its session has lost text.

        A tombstone holds no text, so there is no telling whether they have it.
        """
        titles = [each for each in line.records if isinstance(each, Title) and FORGOTTEN not in each.text]
        if not (self.has_lost_text or tombstones.has("place", *(title.session_id or "" for title in titles))):
            return
        fields, texts = self._reader.repeating_fields, {title.text.strip() for title in titles}
        if texts or any(f'"{field}"'.encode() in line.data for field in fields):
            data = empty_strings(line.data, fields, texts, FORGOTTEN)
            line.data, line.is_changed = data, line.is_changed or data != line.data
            line.records = [record for record in line.records if record not in titles]
        if texts and line.side_files:  # one that holds the title is not kept, so an earlier version stays
            files = line.side_files.items()
            line.side_files = {
                name: data for name, data in files if empty_strings(data, (), texts, "") == data
            }

    def _has_forgotten_text_again(self, line: Line, tombstones: TombstoneFilter) -> bool:
        """Tell whether a message that lost text to `forget` has come back with it.

        A cut fits one spelling of a line, and a later fork or rewrite has the same message in another.
        """
        messages = [
            each
            for each in line.records
            if isinstance(each, Message) and tombstones.has("place", *self.uids(each))
        ]
        if messages and not (line.marks or any(FORGOTTEN in message.text for message in messages)):
            return True
        return any(
            tombstones.lacks_a_cut(uid, message.text.count(FORGOTTEN))
            for message in messages
            for uid in self.uids(message)
        )

    def _is_of_forgotten_message(self, record: Record, tombstones: TombstoneFilter) -> bool:
        if isinstance(record, Message):
            is_copy = record.copy_of is not None and tombstones.has("session", record.copy_of)
            return is_copy or tombstones.has("message", *self.uids(record))
        return isinstance(record, Title) and tombstones.has("message", self.uid(record.message_key or ""))

    def _side_file(self, name: str) -> bytes | None:
        data = self._read_side_file(name)
        if data is not None:
            if len(data) >= LARGEST_SIDE_FILE:
                self._too_large.append(name)
            if self._tombstones is not None and (edited := self._tombstones.edit(data)) != data:
                data, self._side_file_was_cut = edited, True
            self._side_files = (self._side_files or {}) | {name: data}
        return data


def _set_apart(records: list[Record], namesake: Namesake) -> None:
    scope = namesake.scope
    for record in records:
        if isinstance(record, Message):
            record.key, record.other_keys = (
                scope + record.key,
                tuple(scope + key for key in record.other_keys),
            )
        elif isinstance(record, Usage):
            record.key, record.former_key = scope + record.key, None
        if isinstance(record, Usage | Title) and record.message_key:
            record.message_key = scope + record.message_key
        if not isinstance(record, Unknown | ParseWarning) and record.session_id == namesake.session:
            record.session_id = f"{namesake.session}-{scope}"


def records_of(reader: Reader, line: bytes) -> list[Record]:
    """Return a line's records for a first look at a log. Faults are reported when it is indexed."""
    try:
        return list(reader.read(line))
    except Exception:
        return [
            record for piece, is_whole in pieces_of(line) if is_whole for record in records_of(reader, piece)
        ]


def read_beside(reader: type[Reader], log: Path, name: str) -> bytes | None:
    """Read a log's side file. The name comes from the log, so nothing outside its side folder is read."""
    if extracted := reader.extract_side_file(log, name):
        return extracted
    folder = reader.side_folder(log)
    if folder is None:
        return None
    try:
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.parent.resolve() / folder.name) or not path.is_file():
            return None
        with path.open("rb") as file:
            # A read allocates all that it is asked for.
            return file.read(min(path.stat().st_size, LARGEST_SIDE_FILE))
    except (OSError, ValueError, RuntimeError):
        return None
