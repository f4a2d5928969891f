"""Counts once a chat that the Cursor editor keeps both in its database and as a transcript.

The database says more: times, results and usage. So such a transcript is passed over, and where one was
indexed before, the database's prompts and replies go by its keys too.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from tellback.core.records import Message
from tellback.readers.base import UUID, BadRecord, Log
from tellback.readers.cursor import CursorReader
from tellback.readers.cursor_database import has_chat
from tellback.readers.entries import Entry
from tellback.readers.locations import FOLDERS
from tellback.readers.streams import read_document


def is_in_editor(path: PurePath) -> bool:
    """Tell whether this is one of this machine's transcripts, of a chat that its editor holds."""
    if "agent-transcripts" not in path.parts or not (name := UUID.match(path.name)):
        return False
    is_own = any(path.is_relative_to(os.path.realpath(folder)) for folder in FOLDERS["cursor"]())
    return is_own and any(has_chat(database, name[0]) for database in FOLDERS["cursor-editor"]())


def with_transcript_keys(chat_id: str, entries: Iterable[Entry]) -> Iterator[Entry]:
    keys: dict[tuple[str, str], list[str]] = {}
    for message in _transcript(chat_id):
        if message.kind in ("prompt", "reply"):
            keys.setdefault((message.kind, message.text), []).append(message.key)
    for entry in entries:
        if same := keys.get((entry.type, entry.text.strip())):
            entry.alias_ids = (same.pop(0),)
        yield entry


def _transcript(chat_id: str) -> Iterator[Message]:
    names = (f"{chat_id}/{chat_id}.jsonl", f"{chat_id}.jsonl") if UUID.fullmatch(chat_id) else ()
    with suppress(OSError, BadRecord):
        projects = [each.path for folder in FOLDERS["cursor"]() for each in os.scandir(folder)]
        paths = (f"{project}/agent-transcripts/{name}" for project in projects for name in names)
        if path := next(filter(os.path.isfile, paths), None):
            reader = CursorReader(Log(Path(path)))
            for line in filter(bytes.strip, read_document(Path(path)).split(b"\n")):
                yield from (record for record in reader.read(line) if isinstance(record, Message))
