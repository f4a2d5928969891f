"""What ranking and filtering need to know of every message, packed for NumPy.

Reading the same from `messages` takes a microsecond a row; these blocks load as fast as they can be copied.
Entry n describes the message whose `id` is n. An entry of zeros stands for no searchable message.
"""

import struct
import zlib
from collections import defaultdict

from tellback.core.records import DIALOGUE_KINDS, KINDS, ROLES, Message
from tellback.core.text import space_out
from tellback.core.times import to_seconds
from tellback.store.database import Database, damaged

ENTRIES_PER_BLOCK = 256
FIELDS = [
    ("time", "<i8"),
    ("session", "<u4"),
    ("thread", "<u4"),
    ("length", "<u4"),
    ("text", "<u4"),
    ("kind", "u1"),
    ("role", "u1"),
    ("asks", "?"),
]
_ENTRY = struct.Struct("<qIIIIBB?")
_BLOCK_SIZE = ENTRIES_PER_BLOCK * _ENTRY.size
NO_ENTRY = bytes(_ENTRY.size)


def entry(message: Message, data: bytes, session: int) -> bytes:
    """Return the entry of a searchable message, whose text in UTF-8 is `data`."""
    return _ENTRY.pack(
        round(to_seconds(message.timestamp) * 1000) if message.timestamp else 0,
        session,
        zlib.crc32(message.thread.encode()) if message.thread else 0,
        _length(message, data),
        zlib.crc32(data),
        KINDS.index(message.kind),
        ROLES.index(message.role),
        message.text[-20:].rstrip().endswith(("?", "？")),
    )


def _length(message: Message, data: bytes) -> int:
    """Count a text's words, so that a long path or URL weighs no more than a short one."""
    if message.kind not in DIALOGUE_KINDS:
        return data.count(b" ") + data.count(b"\n") + 1
    return len(space_out(message.text).split()) or 1


def write_entries(database: Database, entries: dict[int, bytes]) -> None:
    by_block: defaultdict[int, list[int]] = defaultdict(list)
    for message in entries:
        by_block[message // ENTRIES_PER_BLOCK].append(message)
    for block, messages in by_block.items():
        stored = database.value("SELECT entries FROM catalog WHERE block = ?", (block,))
        data = bytearray(stored or _BLOCK_SIZE)
        for message in messages:
            start = message % ENTRIES_PER_BLOCK * _ENTRY.size
            data[start : start + _ENTRY.size] = entries[message]
        database.run("INSERT OR REPLACE INTO catalog VALUES (?, ?)", (block, bytes(data)))
    database.mark_changed("messages")


def read_entries(database: Database) -> bytes:
    blocks = database.rows("SELECT block, entries FROM catalog ORDER BY block")
    for position, (block, entries) in enumerate(blocks):
        if block != position or not isinstance(entries, bytes) or len(entries) != _BLOCK_SIZE:
            raise damaged(database.path, "its catalog has a gap")
    return b"".join(entries for _, entries in blocks)
