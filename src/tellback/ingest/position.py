"""Whether a file still begins with what was read of it, so that reading can go on at the offset."""

import zlib
from typing import BinaryIO

from tellback.readers.streams import CHUNK_BYTES
from tellback.store.logs import LogRow

_EDGE_BYTES = 4096
_LONGEST_TAIL = 64 << 10
# Up to here, checking every byte takes under a millisecond.
_CHECK_WHOLE_BYTES = 1 << 20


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
    log.lines += chunk.count(b"\n")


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
