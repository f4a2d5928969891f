"""What the ChatGPT and Claude.ai exports share: the zip, the files beside it, and branching conversations.

A conversation is unpacked into a header line, `{"conversation": id, "header": {...}}`, and one line a
message, `{"conversation": id, "id": ..., "thread": ..., "entry": {...}}`.
"""

import io
import json
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO, Any, ClassVar

from tellback.core.files import text_encoding
from tellback.core.records import Message, Record, Session, Title, digest
from tellback.readers.base import UUID, BadRecord, Part, Reader, Sample
from tellback.readers.decoding import Object, as_id, as_object, decode, first_keys, text_at, write_line
from tellback.readers.streams import HARMLESS_BYTES, LARGEST_RATIO, SAMPLE_BYTES, open_log
from tellback.readers.timestamps import read_time

_ZIP_MAGIC = b"PK\x03\x04"
_MEMBER = re.compile(r"(?:.*[/\\])?conversations(?:-\d+)?\.json")
_SIDE_FILE = re.compile(
    rf"""chat\.html | file[-_][A-Za-z0-9]{{8,}}[^/]*(?<!\.jsonl)
    | (?: users? | user_settings | message_feedback | model_comparisons | shared_conversations | projects
        | memories | group_chats | shopping | sora | export_manifest )\.json
    | (?: dalle-generations | textdocs | user-[A-Za-z0-9]{{8,}} | {UUID.pattern}/(?:audio|image|video) )/.+
    | projects/{UUID.pattern}\.json""",
    re.VERBOSE,
)

LARGEST_ITEM = 64 << 20
_PIECE = 1 << 20
# Each costs a pass over all that is held.
_MOST_DAMAGED = 100
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_GAP = re.compile(r"[\s,]*")
_STRUCTURE = re.compile(r'\\.?|["{}]', re.DOTALL)


class ExportReader(Reader):
    """The base of the two export readers, which say how messages are listed and read."""

    messages_field: ClassVar[str]
    """The field of a conversation that holds its messages, and tells the two exports apart."""
    id_fields: ClassVar[tuple[str, ...]]
    start_field: ClassVar[str]

    @classmethod
    def entries(cls, conversation: Object) -> Iterator[tuple[str, str | None, Any]]:
        """Yield the id, thread and content of each message, the current branch first."""
        raise NotImplementedError

    def read_entry(self, entry: Object, blank: Message) -> Iterator[Record]:
        """Yield the records of one message. `blank` has the key, session and thread filled in."""
        raise NotImplementedError

    @classmethod
    def starts_with_empty(cls, sample: Sample, keys: set[bytes]) -> bool:
        """Tell whether this is such an export, though its first conversation has no field for messages."""
        is_export = is_zip(sample) or _MEMBER.fullmatch(sample.path.name)
        is_array = sample.head.lstrip().startswith(b"[")
        has_field = is_array and f'"{cls.messages_field}"'.encode() in sample.head
        is_titled = not keys.isdisjoint({b"title", b"name", b"uuid", b"conversation_id"})
        is_empty = keys.isdisjoint({b"mapping", b"chat_messages", b"messages", b"content"})
        return bool(is_export or has_field) and is_titled and is_empty and cls.start_field.encode() in keys

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        return any(
            _SIDE_FILE.fullmatch("/".join(path.parts[-depth:])) and _is_export_folder(folder)
            for depth, folder in enumerate(path.parents[:3], 1)
        )

    @classmethod
    def unpack(cls, sample: Sample) -> Iterator[Part]:
        faults: Counter[str] = Counter()
        for conversation in _zipped(sample.path) if is_zip(sample) else _unzipped(sample.path):
            if cls._is_empty(conversation):
                continue
            try:
                yield cls._part(conversation)
            except BadRecord as error:
                faults[str(error)] += 1
        if faults:
            raise BadRecord("; ".join(f"{count} item(s) are {fault}" for fault, count in faults.items()))

    @classmethod
    def _is_empty(cls, conversation: Object) -> bool:
        """Tell whether this is a conversation in which nothing was said. It may lack the field for that."""
        has_messages = conversation.get("mapping") or conversation.get("chat_messages")
        return not has_messages and not conversation.keys().isdisjoint({cls.messages_field, cls.start_field})

    @classmethod
    def _part(cls, conversation: Object) -> Part:
        if not isinstance(conversation.get(cls.messages_field), dict | list):
            raise BadRecord("not ChatGPT or Claude.ai conversations")
        header = {name: value for name, value in conversation.items() if name != cls.messages_field}
        entries = list(cls.entries(conversation))
        name = next(filter(None, (as_id(header.get(field)) for field in cls.id_fields)), None)
        if name is None:
            began = header.get("create_time") or header.get("created_at") or header.get("title")
            name = digest(str(began), *(entry_id for entry_id, _, _ in entries[:2]))
        lines = [write_line({"conversation": name, "header": header})]
        for entry_id, thread, entry in entries:
            lines.append(write_line({"conversation": name, "id": entry_id, "thread": thread, "entry": entry}))
        return Part(name, b"".join(lines))

    def read(self, line: bytes) -> Iterator[Record]:
        record = decode(Object, line)
        session_id, entry_id = as_id(record.get("conversation")), as_id(record.get("id"))
        if not session_id:
            raise BadRecord("the record names no conversation")
        if header := as_object(record.get("header")):
            self.log.state["time"] = read_time(header.get("create_time") or None)
            yield Session(session_id=session_id, project=self.tool)
            if title := text_at(header.get("name") or header.get("title")):
                yield Title(text=title, session_id=session_id)
            return
        # A conversation that was branched into a new one repeats its messages under their ids.
        scope = "" if UUID.fullmatch(entry_id) else session_id
        blank = Message(
            key=f"{self.tool}:{scope}:{entry_id}",
            session_id=session_id,
            role="user",
            kind="prompt",
            text="",
            uuid=entry_id,
            replaces=True,
            thread=text_at(record, "thread") or None,
        )
        yield from self.read_entry(as_object(record.get("entry")), blank)


def branches(parents: dict[str, str], leaf: str) -> Iterator[tuple[str, str | None]]:
    """Return each id with its thread: None on the way to `leaf`, and a name for each edit or retry."""
    threads: dict[str, str | None] = {}
    for end in (leaf, *reversed(parents)):
        chain: dict[str, None] = {}
        node = end
        while node in parents and node not in threads and node not in chain:
            chain[node] = None
            node = parents[node]
        thread = f"branch-{digest(next(reversed(chain)))[:8]}" if chain and threads else None
        threads.update(dict.fromkeys(reversed(chain), thread))
    return iter(threads.items())


def is_zip(sample: Sample) -> bool:
    return sample.head.startswith(_ZIP_MAGIC)


def conversation_keys(sample: Sample) -> set[bytes] | None:
    """Return the keys of the first conversation, or None for a zip that is no export."""
    if not is_zip(sample):
        return first_keys(sample.head)
    try:
        archive = zipfile.ZipFile(sample.path)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return set() if re.search(rb"conversations(?:-\d+)?\.json", sample.head) else None
    with archive:
        if not (members := _members(archive)):
            return None
        try:
            _refuse_bomb(members, sample.path)
            with archive.open(members[0]) as stream:
                head = stream.read(SAMPLE_BYTES)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
            return set()
    return first_keys(head.decode(text_encoding(head), errors="replace").encode())


def _is_export_folder(folder: PurePath) -> bool:
    return any(os.path.isfile(folder / name) for name in ("conversations.json", "conversations-000.json"))


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    found = (member for member in archive.infolist() if _MEMBER.fullmatch(member.filename))
    return sorted(found, key=lambda member: member.filename)


def _refuse_bomb(members: list[zipfile.ZipInfo], path: Path) -> None:
    """Raise `BadRecord` if the members would unpack to far more than logs do.

    zipfile never gives more than the declared size, but only deflate is unpacked in small steps.
    """
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise BadRecord("the zip uses an unusual compression; unpack it and index the folder")
    size = sum(member.file_size for member in members)
    packed = min(sum(member.compress_size for member in members), path.stat().st_size)
    if size > max(HARMLESS_BYTES, packed * LARGEST_RATIO):
        raise BadRecord(
            f"refused as a zip bomb: it unpacks to {size >> 20:,} MB, over {LARGEST_RATIO} times its size; "
            "if you trust it, unpack it and index the folder"
        )


def _unzipped(path: Path) -> Iterator[Object]:
    with open_log(path) as stream:
        yield from conversations_in(stream)


def _zipped(path: Path) -> Iterator[Object]:
    faults = []
    try:
        with zipfile.ZipFile(path) as archive:
            members = _members(archive)
            _refuse_bomb(members, path)
            for member in members:
                with archive.open(member) as start:
                    encoding = text_encoding(start.read(4))
                try:
                    with archive.open(member) as stream:
                        yield from conversations_in(stream, encoding)
                except BadRecord as error:
                    faults.append(f"{member.filename}: {error}")
    except BadRecord:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        faults.append("the zip is cut off, damaged or encrypted; download the export again")
    if faults:
        raise BadRecord("; ".join(faults))


class _ArrayReader:
    """Reads the objects of a huge JSON array one at a time.

    Strict streaming parsers stop at half an emoji, which real exports hold, so this uses the standard
    decoder.
    """

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """Return the next character that is neither space nor comma, or "" at the end."""
        while True:
            if gap := _GAP.match(self._text, self._at):
                self._at = gap.end()
            if self._at < len(self._text) or not self._fill(_PIECE):
                return self._text[self._at : self._at + 1]

    def accept(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def take(self) -> Object | None:
        """Return the next object, or None after skipping one that is damaged or too large."""
        while True:
            try:
                item, self._at = _DECODER.raw_decode(self._text, self._at)
                return as_object(item)
            except (ValueError, RecursionError):
                held = len(self._text) - self._at
            if held >= LARGEST_ITEM or not self._fill(min(max(held, _PIECE), LARGEST_ITEM - held)):
                self._skip()
                return None

    def _skip(self) -> None:
        depth, in_string = 0, False
        while True:
            resume = len(self._text)
            for token in _STRUCTURE.finditer(self._text, self._at):
                if token[0] == "\\":  # its other half is in the next piece
                    resume = token.start()
                elif token[0] == '"':
                    in_string = not in_string
                elif token[0] in "{}" and not in_string:
                    depth += 1 if token[0] == "{" else -1
                    if depth == 0:
                        self._at = token.end()
                        return
            self._at = resume
            if not self._fill(_PIECE):
                raise EOFError

    def _fill(self, size: int) -> bool:
        piece = self._stream.read(size)
        self._text, self._at = self._text[self._at :] + piece, 0
        return bool(piece)


def conversations_in(stream: IO[bytes], encoding: str = "utf-8-sig") -> Iterator[Object]:
    """Yield the objects of an array, or objects that stand alone.

    Faults are raised after all that is whole.
    """
    items = _ArrayReader(io.TextIOWrapper(stream, encoding, errors="replace", newline=""))
    in_array = items.accept("[")
    whole = skipped = 0
    try:
        while items.peek() == "{" and skipped <= _MOST_DAMAGED:
            if (item := items.take()) is None:
                skipped += 1
            else:
                whole += 1
                yield item
        is_complete = (not in_array or items.accept("]")) and not items.peek()
    except EOFError:
        is_complete = False
    if not is_complete:
        raise BadRecord(f"cut off or damaged after {whole} whole conversation(s); download the export again")
    if skipped:
        raise BadRecord(
            f"{skipped} conversation(s) damaged, nested too deeply or larger than {LARGEST_ITEM >> 20} MB "
            f"were left out; the other {whole} were read"
        )
