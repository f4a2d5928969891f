"""Opens a log as UTF-8 bytes, however it was saved, and cuts it into runs of whole lines."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

import msgspec
import zstandard

from tellback.core.files import text_encoding
from tellback.core.glued import pieces_of
from tellback.readers.base import BadRecord, Sample
from tellback.readers.decoding import Object, decode, first_keys

CHUNK_BYTES = 1 << 20
LONGEST_LINE = 64 << 20
LARGEST_DOCUMENT = 256 << 20
SAMPLE_BYTES = 64 << 10
# Logs shrink about tenfold. Deflate can do a thousandfold, and zstd thirty times that.
LARGEST_RATIO = 300
HARMLESS_BYTES = 32 << 20
_SAMPLE_LINES = 30
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# The 16 kinds of skippable frame, with which a kept copy starts, differ only in their first byte.
_ZSTD_SKIPPABLE_MAGIC = b"\x2a\x4d\x18"


def open_log(path: Path) -> BinaryIO:
    """Open a plain, zstd or UTF-16 file as UTF-8 bytes. The stream is seekable only for plain UTF-8."""
    file = path.open("rb")
    head = file.peek(4)[:4]
    if head == _ZSTD_MAGIC or head[1:] == _ZSTD_SKIPPABLE_MAGIC:
        return cast(BinaryIO, io.BufferedReader(_Pieces(_decompressed_unless_bomb(file, path), file)))
    if text_encoding(head) == "utf-16":
        return cast(BinaryIO, io.BufferedReader(_Pieces(_transcoded(file), file)))
    return file


def take_sample(path: Path) -> Sample:
    """Read the start of a file, for readers to recognise it by."""
    with open_log(path) as stream:
        head = stream.read(SAMPLE_BYTES).removeprefix(codecs.BOM_UTF8)
    if b"\n" not in head and b"}\r{" in head and first_keys(head) & {b"type", b"role", b"sessionId", b"kind"}:
        raise BadRecord("its lines end in a lone CR; save it with LF or CRLF line ends")
    records = []
    for line in head.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES]:
        if line.strip(b"\0 \t").startswith(b"{") and line.strip().endswith(b"}"):
            try:
                records.append(decode(Object, line))
            except BadRecord:
                with suppress(BadRecord):
                    records += (decode(Object, piece) for piece, is_whole in pieces_of(line) if is_whole)
    return Sample(path, head, records)


def read_document(path: Path) -> bytes:
    """Return all of a file that is one JSON value."""
    data = bytearray()
    with open_log(path) as stream:
        while piece := stream.read(CHUNK_BYTES):
            data += piece
            if len(data) > LARGEST_DOCUMENT:
                raise BadRecord(f"{path.name} is larger than {LARGEST_DOCUMENT >> 20} MB")
    return bytes(data).removeprefix(codecs.BOM_UTF8)


def chunks(stream: BinaryIO, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """Yield runs of whole lines, of about this size.

    A half-written last line is left for later. A long line comes alone, and its line end with the next chunk,
    so that splitting the chunk does not copy it. A line over the limit comes in several chunks.
    """
    line_end = b""
    while chunk := line_end + stream.read(size):
        line_end = b""
        if not chunk.endswith(b"\n"):
            chunk += stream.readline(CHUNK_BYTES)
        start = chunk.rfind(b"\n") + 1
        if start == len(chunk):
            yield chunk
        elif len(chunk) - start < CHUNK_BYTES:
            if whole := chunk if _is_whole_record(chunk[start:]) else chunk[:start]:
                yield whole
            return
        else:
            if start:
                yield chunk[:start]
            line = io.BytesIO()
            line.write(chunk[start:])
            line_end = _read_on(stream, line)
            is_last = not line_end and line.tell() < LONGEST_LINE
            if not is_last or _is_whole_record(line.getvalue()):
                yield _taken(line)
            if is_last:
                return


def _read_on(stream: BinaryIO, line: io.BytesIO) -> bytes:
    """Add to a line until it ends or is over the limit. Return its line end, if that was reached."""
    while line.tell() < LONGEST_LINE and (piece := stream.readline(CHUNK_BYTES)):
        line.write(piece.removesuffix(b"\n"))
        if piece.endswith(b"\n"):
            return b"\n"
    return b""


def _taken(buffer: io.BytesIO) -> bytes:
    """Return a buffer's bytes and let go of them, so that they are freed when the caller is done."""
    with buffer:
        return buffer.getvalue()


def _is_whole_record(line: bytes) -> bool:
    if not line.rstrip().endswith(b"}"):  # the attempt to mend it would take several times its size
        return False
    try:
        decode(dict[str, msgspec.Raw], line)
    except BadRecord:
        # After a part that is cut off, what looks like a record may be a value in a line that goes on.
        pieces = pieces_of(line)
        return bool(pieces) and all(is_whole for _, is_whole in pieces)
    return True


def is_zstd_bomb(*paths: Path) -> bool:
    """Return whether the files together unpack to far more than logs do.

    Finding out is quick beside indexing.
    """
    room = max(HARMLESS_BYTES, sum(path.stat().st_size for path in paths) * LARGEST_RATIO)
    for path in paths:
        with path.open("rb") as file, suppress(BadRecord):  # damage is reported when the file is read
            for piece in _decompressed(file):
                room -= len(piece)
                if room < 0:
                    return True
    return False


def _decompressed_unless_bomb(file: BinaryIO, path: Path) -> Iterator[bytes]:
    for number, piece in enumerate(_decompressed(file)):
        # Not before the second piece, since the first is enough to tell that a file is no log.
        if number == 1 and is_zstd_bomb(path):
            raise BadRecord(
                f"refused as a zstd bomb: it unpacks to over {LARGEST_RATIO} times its size; "
                "if you trust it, unpack it and index that"
            )
        yield piece


def _decompressed(file: BinaryIO) -> Iterator[bytes]:
    reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    try:
        while piece := reader.read(CHUNK_BYTES):
            yield piece
    except zstandard.ZstdError as error:
        raise BadRecord(f"damaged zstd data ({error})") from None


def _transcoded(file: BinaryIO) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder("utf-16")(errors="replace")
    while piece := file.read(CHUNK_BYTES):
        yield decoder.decode(piece).encode()


class _Pieces(io.RawIOBase):
    """A readable stream over an iterator of bytes. Closing it closes the file that they come from."""

    def __init__(self, pieces: Iterator[bytes], file: BinaryIO) -> None:
        self._pieces = filter(None, pieces)
        self._file = file
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(self._left))
        buffer[:count], self._left = self._left[:count], self._left[count:]
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


def is_just_begun(sample: Sample) -> bool:
    """Return whether the log's first line is still being written."""
    is_partial = (
        sample.head.startswith(b"{") and not re.search(rb"[\r\n]", sample.head) and not sample.records
    )
    return is_partial and sample.path.suffix == ".jsonl" and len(sample.head) < SAMPLE_BYTES
