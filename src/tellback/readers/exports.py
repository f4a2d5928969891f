"""What the ChatGPT and Claude.ai exports share: the zip, the files beside it, and branching conversations.

A conversation is unpacked into a header line, `{"conversation": id, "header": {...}}`, and one line a
message, `{"conversation": id, "id": ..., "thread": ..., "entry": {...}}`.
"""

import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, ClassVar

from tellback.core.files import text_encoding
from tellback.core.records import Message, Record, Session, Title, digest
from tellback.readers.base import BadRecord, Part, Reader, Sample
from tellback.readers.json_items import conversations_in
from tellback.readers.loose_json import Object, as_id, as_object, as_text, first_keys, read_object, write_line
from tellback.readers.streams import HARMLESS_BYTES, LARGEST_RATIO, SAMPLE_BYTES, open_log
from tellback.readers.written_times import read_time

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

_ZIP_MAGIC = b"PK\x03\x04"
_MEMBER = re.compile(r"(?:.*[/\\])?conversations(?:-\d+)?\.json")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SIDE_FILE = re.compile(
    rf"""chat\.html | file[-_][A-Za-z0-9]{{8,}}[^/]*(?<!\.jsonl)
    | (?: users? | user_settings | message_feedback | model_comparisons | shared_conversations | projects
        | memories | group_chats | shopping | sora | export_manifest )\.json
    | (?: dalle-generations | textdocs | user-[A-Za-z0-9]{{8,}} | {_UUID.pattern}/(?:audio|image|video) )/.+
    | projects/{_UUID.pattern}\.json""",
    re.VERBOSE,
)


class ExportReader(Reader):
    messages_field: ClassVar[str]
    """The field of a conversation that holds its messages, and tells the two exports apart."""
    id_fields: ClassVar[tuple[str, ...]]

    @classmethod
    def entries(cls, conversation: Object) -> Iterator[tuple[str, str | None, Any]]:
        """The id, thread and content of each message, the current branch first."""
        raise NotImplementedError

    def read_entry(self, entry: Object, blank: Message) -> Iterator[Record]:
        """`blank` has the key, session and thread filled in."""
        raise NotImplementedError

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
            try:
                yield cls._part(conversation)
            except BadRecord as error:
                faults[str(error)] += 1
        if faults:
            raise BadRecord("; ".join(f"{count} item(s) are {fault}" for fault, count in faults.items()))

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
        record = read_object(line)
        session_id, entry_id = as_id(record.get("conversation")), as_id(record.get("id"))
        if not session_id:
            raise BadRecord("the record names no conversation")
        if header := as_object(record.get("header")):
            self.log.state["time"] = read_time(header.get("create_time") or None)
            yield Session(session_id=session_id, project=self.tool)
            if title := as_text(header.get("name") or header.get("title")):
                yield Title(text=title, session_id=session_id)
            return
        # A conversation that was branched into a new one repeats its messages under their ids.
        scope = "" if _UUID.fullmatch(entry_id) else session_id
        blank = Message(
            key=f"{self.tool}:{scope}:{entry_id}",
            session_id=session_id,
            role="user",
            kind="prompt",
            text="",
            uuid=entry_id,
            replaces=True,
            thread=as_text(record.get("thread")) or None,
        )
        yield from self.read_entry(as_object(record.get("entry")), blank)


def branches(parents: dict[str, str], leaf: str) -> Iterator[tuple[str, str | None]]:
    """Each id with its thread: None on the way to `leaf`, and a name for each edit or retry beside it."""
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
    """The keys of the first conversation. None for a zip that has nothing to do with exports."""
    if not is_zip(sample):
        return first_keys(sample.head)
    import zipfile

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


def _members(archive: "ZipFile") -> list["ZipInfo"]:
    found = (member for member in archive.infolist() if _MEMBER.fullmatch(member.filename))
    return sorted(found, key=lambda member: member.filename)


def _refuse_bomb(members: list["ZipInfo"], path: Path) -> None:
    """zipfile never gives more than the declared size, but only deflate is unpacked in small steps."""
    import zipfile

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
    import zipfile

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
