"""Writes a kept copy again with less in it. A line left out stays as an empty one, so numbers hold."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec import structs

from tellback.archive import copies
from tellback.archive.copies import CopyWriter, Frame
from tellback.archive.lines import Line, LineReader
from tellback.core.errors import TellbackError
from tellback.core.records import Message, Session, digest
from tellback.privacy.scrub import Scrubber
from tellback.privacy.tombstones import TombstoneFilter
from tellback.readers.journal import Activation
from tellback.readers.registry import reader_named


@dataclass
class Rules:
    """What else changes in a copy, once the tombstones that it was opened with have been applied."""

    wanted: Callable[[Line, list[str], str], bool] = lambda line, uids, place: True
    """Takes a line, the ids of its messages, and its place as tombstones name it."""
    reword: Callable[[bytes, bool, list[str]], bytes] | None = None
    """Takes data, whether it is a record rather than a side file, and the texts of its line's messages."""
    leaks: Callable[[str], bool] = lambda text: False
    """Tells of a reworded line's message that the line cannot go after all."""
    reword_path: Callable[[str], str] = str
    closes: bool = False
    """The copy goes to another library."""


@dataclass
class Rewritten:
    size: int = 0
    size_read: int = 0
    length: int = 0
    """In lines."""
    lines: int = 0
    """How many have any records."""
    uids: set[str] = field(default_factory=set)
    """The messages that the new copy holds."""
    sessions: set[str] = field(default_factory=set)
    """The sessions of those messages."""
    placed_sessions: set[str] = field(default_factory=set)
    """The sessions whose folder the new copy names."""
    is_changed: bool = False
    has_dropped_lines: bool = False
    is_damaged: bool = False


class KeptCopy:
    """A kept copy, read line by line through tombstones."""

    def __init__(self, folder: Path, name: str, tombstones: TombstoneFilter, *, is_new: bool = False) -> None:
        """`is_new` says that it comes from elsewhere, and was not here when something was forgotten."""
        header = copies.read_header(folder / name)
        if header is None:
            raise copies.DamagedCopy("it has no header")
        reader = reader_named(header.tool)
        if reader is None:
            raise TellbackError(
                f"No reader for {header.tool} logs is installed, and {name} needs it; install its package."
            )
        self.header, self.format = header, reader
        self.name = name
        self.origin = header.origin or name
        side_file = partial(copies.read_side_file, folder, name)
        self.reader = LineReader(reader, header.path, side_file, tombstones)
        self.reader.is_new, self.reader.state.namesake = is_new, header.namesake
        self._tombstones = tombstones
        self._cut_places = tombstones.places_with_outcomes(f"{self.origin}:")
        self._uncut: LineReader | None = None
        if tombstones.keys("spans", limit=1):
            self._uncut = LineReader(reader, header.path, side_file, TombstoneFilter())
            self._uncut.ids, self._uncut.state.namesake = self.reader.ids, header.namesake
        self.paths: set[str] = set()
        """Where the log has lain, as far as the copy has been read."""
        self._path = folder / name

    def frames(self, size: int | None = None) -> Iterator[tuple[Frame, Iterator[tuple[str, Line]]]]:
        """Yield each frame within the first `size` bytes, with its lines and their places."""
        number = 1
        for frame in copies.read_frames(self._path):
            if size is not None and frame.end > size:
                return
            self.reader.ids |= frame.header.ids
            self.paths.add(frame.header.path)
            if frame.data:
                yield frame, self._lines(frame.data, number)
                number += frame.data.count(b"\n")

    def lines(self) -> Iterator[tuple[str, Line]]:
        """Yield every line with its place, as far as the copy can be read."""
        with suppress(copies.DamagedCopy):
            for _, lines in self.frames():
                yield from lines

    def uids(self, line: Line) -> list[str]:
        return [self.reader.uids(message)[0] for message in _messages(line)]

    def all_uids(self, line: Line) -> list[str]:
        """Return the ids of a line's messages, with their aliases."""
        return [uid for message in _messages(line) for uid in self.reader.uids(message)]

    def _lines(self, data: bytes, first: int) -> Iterator[tuple[str, Line]]:
        pieces = data.split(b"\n")
        for position, piece in enumerate(pieces):
            place, is_last = f"{self.origin}:{first + position}", position == len(pieces) - 1
            had_cut = place in self._cut_places
            line = self.reader.read(
                self._as_cut(place, piece) if had_cut else piece, is_last_of_chunk=is_last
            )
            if self._uncut:
                self._keep_ids(self._uncut.read(piece, is_last_of_chunk=is_last), line)
            if had_cut and line.data and self._tombstones.lacks_a_cut(place, line.marks):
                line = Line(b"", is_changed=True)
            yield place, line

    def _as_cut(self, place: str, piece: bytes) -> bytes:
        """Return the version of a line that its cut fits. Another machine had it with its secrets masked."""
        edit = self._tombstones.edit
        if edit(piece) != piece or not self._tombstones.lacks_a_cut(place, Line(piece).marks):
            return piece
        masked = Scrubber(None).data(piece)
        return masked if edit(masked) != masked else piece

    def _keep_ids(self, uncut: Line, line: Line) -> None:
        """Note the ids that a cut has changed: in some formats they follow from the text so far."""
        for before, after in zip(_messages(uncut), _messages(line), strict=False):
            if before.key != after.key:
                self.reader.ids[digest(after.key)] = self.reader.uids(before)[0]


def _messages(line: Line) -> list[Message]:
    return [record for record in line.records if isinstance(record, Message)]


def open_copy(folder: Path, name: str, tombstones: TombstoneFilter) -> KeptCopy | None:
    """Open a copy, or return None if it is missing or unreadable from its start."""
    is_readable = copies.size_of(folder, name) > 0 and copies.read_header(folder / name)
    return KeptCopy(folder, name, tombstones) if is_readable else None


def rewrite_copy(
    copy: KeptCopy, target: CopyWriter, name: str, rules: Rules, size: int | None = None
) -> Rewritten:
    """Write a copy again under a new name. Of a damaged one, the part before the damage is written."""
    rewriter = _Rewriter(copy, target, name, rules)
    try:
        for frame, lines in copy.frames(size):
            rewriter.write(frame, lines)
    except copies.DamagedCopy:
        rewriter.result.is_damaged = True
    return rewriter.result


class _Rewriter:
    def __init__(self, copy: KeptCopy, target: CopyWriter, name: str, rules: Rules) -> None:
        self.result = Rewritten()
        self._copy, self._target, self._name, self._rules = copy, target, name, rules
        self._ids: dict[str, str] = {}
        self._blank = b""
        self._header: copies.Header | None = None
        # Reads the new lines too, to learn which ids follow from text that has changed.
        self._side_files: dict[str, bytes] = {}
        path = rules.reword_path(copy.header.path)
        self._read_back = LineReader(
            copy.format, path, lambda name: self._side_files.get(name), TombstoneFilter()
        )
        self._read_back.state.namesake = copy.header.namesake

    def write(self, frame: Frame, lines: Iterator[tuple[str, Line]]) -> None:
        self._ids = dict(frame.header.ids)
        data = b"\n".join(self._line(place, line) for place, line in lines)
        header = structs.replace(
            frame.header,
            path=self._rules.reword_path(frame.header.path),
            part=self._rules.reword_path(frame.header.part),
            exact=frame.header.exact and not self.result.is_changed,
            kept=self._copy.header.kept,
            sent=self._copy.header.sent,
            closed=frame.header.closed or self._rules.closes,
            origin=self._copy.origin,
            ids=self._ids,
        )
        self.result.size_read = frame.end
        self.result.length += data.count(b"\n")
        data, self._blank = self._blank + data, b""
        if self.result.is_changed and not data.strip():  # lines left out need no frame of their own
            self._blank = data
            return
        news = None if header == self._header else header  # a chat has a frame for each message
        self.result.size = self._target.append(self._name, self.result.size, data, news)
        self._header = header

    def _line(self, place: str, line: Line) -> bytes:
        result, rules = self.result, self._rules
        uids = self._copy.uids(line)
        if rules.closes and any(isinstance(record, Activation) for record in line.records):
            return b""
        is_dropped = bool(line.data.strip()) and not rules.wanted(line, uids, place)
        result.has_dropped_lines |= is_dropped or (line.is_changed and not line.data)
        result.is_changed |= line.is_changed or is_dropped
        if is_dropped:
            return b""
        self._side_files = {
            name: self._reworded(content, line, is_record=False)
            for name, content in (line.side_files or {}).items()
            if not (rules.reword and name.endswith("projects.json"))  # Gemini CLI's tells of other projects
        }
        data = self._reworded(line.data, line, is_record=True)
        read_back = self._read_back.read(data)
        # A reader can put together what no search of the line finds, as from a script's constants.
        leaks = any(rules.leaks(message.text) for message in _messages(read_back))
        # It can also take a line for something else, once the tag that it goes by is redacted.
        if leaks or {each.kind for each in _messages(read_back)} - {each.kind for each in _messages(line)}:
            result.has_dropped_lines = result.is_changed = True
            return b""
        for name, content in self._side_files.items():
            self._target.keep_side_file(self._name, name, content)
        result.lines += bool(line.records)
        if len(_messages(read_back)) >= len(_messages(line)):
            result.uids.update(self._copy.all_uids(line))
        self._note_changed_ids(line, read_back)
        result.sessions.update(message.session_id for message in _messages(line))
        facts = (record for record in read_back.records if isinstance(record, Session) and record.cwd)
        result.placed_sessions.update(self._ids.get(each.session_id, each.session_id) for each in facts)
        return data

    def _reworded(self, data: bytes, line: Line, *, is_record: bool) -> bytes:
        said = [message.text for message in _messages(line)]
        changed = self._rules.reword(data, is_record, said) if self._rules.reword else data
        self.result.is_changed |= changed != data
        return changed

    def _note_changed_ids(self, before: Line, after: Line) -> None:
        for first, second in zip(_messages(before), _messages(after), strict=False):
            uids = self._copy.reader.uids(first)[0], self._read_back.uids(second)[0]
            for original, changed in (uids, (first.session_id, second.session_id)):
                if original != changed:
                    self._ids[changed] = original
