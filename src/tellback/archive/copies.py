"""Kept copies: the logs themselves, in `conversations/`.

A copy is a run of zstd frames, one for each stretch that was appended to the log, so `zstd -dc` gives the
log back. Between them stand skippable frames with a JSON header, which says where the log came from.
A copy thus needs no database, and the database can be rebuilt from copies.
"""

import io
import os
import re
import shutil
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, NamedTuple
from urllib.parse import quote, unquote

import msgspec
import zstandard
from msgspec import Struct

from tellback.core.files import make_private_folder, replacing
from tellback.core.records import digest
from tellback.readers.streams import CHUNK_BYTES, LONGEST_LINE

SUFFIX = ".jsonl.zst"
JOURNAL = "journal"
"""The `part` of a journal, and the start of its name. A journal is kept like a log, but has no original."""
SWAP = ".swap"
"""The folder in which copies wait for their transaction."""
LARGEST_SIDE_FILE = 64 << 20
_UNFINISHED = ".copy.tmp"
_HEADER_MAGIC = struct.pack("<I", 0x184D2A5B)
_LARGEST_HEADER = 64 << 20
_LARGEST_FRAME = 2 * LONGEST_LINE + CHUNK_BYTES
# A small read bounds what one step of decompression can produce.
_READ_BYTES = 8 << 10
_COPY_NAME = re.compile(r"[\w-][\w.-]*\.jsonl\.zst", re.ASCII)
_SIDE_NAME = re.compile(r"([\w-]*-[0-9a-f]{8})\.files", re.ASCII)


class Sent(Struct, frozen=True):
    """Which version of which machine's log a copy mirrors."""

    machine: str
    log: str
    edition: str
    """Stays the same for as long as the log only grows."""
    time: int = 0
    """In nanoseconds. A later version has a later one."""


class Namesake(Struct, frozen=True):
    """Sets a log apart from an unrelated one that came first and has the same record ids or file name."""

    scope: str
    """Goes before the keys of its records."""
    session: str = ""
    """The session id that both take from the file's name. The scope goes after it."""


class Header(Struct, kw_only=True, omit_defaults=True):
    """Holds for the frames after it, until the next header."""

    tool: str
    path: str
    part: str = ""
    kept: int
    """When the copy was begun, in nanoseconds. A rebuild reads copies in this order."""
    modified: str | None = None
    """The log's time of change, which dates messages that have no time of their own."""
    exact: bool = True
    closed: bool = False
    """Nothing is ever appended, as to a copy that came from another library."""
    origin: str = ""
    """The name of the copy that this one was made from, by forgetting or by an export."""
    ids: dict[str, str] = {}
    """Ids of messages and sessions that follow from text which was since changed, and what they were."""
    sent: Sent | None = None
    """Of a copy that came through `sync`."""
    namesake: Namesake | None = None


class Frame(NamedTuple):
    header: Header
    data: bytes
    end: int
    """The offset in the copy at which the next frame starts."""


class DamagedCopy(Exception):
    """What comes after the frames already read is unreadable. A frame that merely stops short is not."""


def new_name(folder: Path, path: str, part: str) -> str:
    stem = part or PureWindowsPath(path).name.partition(".")[0]
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", stem)[:80]
    while True:
        name = f"{stem}-{digest(path, os.urandom(8).hex())[:8]}{SUFFIX}"
        if not os.path.lexists(folder / name):
            return name


def is_copy_name(name: str) -> bool:
    return bool(_COPY_NAME.fullmatch(name))


def size_of(folder: Path, name: str) -> int:
    """Return a copy's size, or -1 unless it is a plain file here: the name may be anyone's."""
    path = folder / name
    if not _COPY_NAME.fullmatch(name) or folder.is_symlink() or path.is_symlink() or not path.is_file():
        return -1
    return path.stat().st_size


def list_copies(folder: Path, prefix: str = "") -> dict[str, int]:
    """Return the names and sizes of the files that may be copies."""
    if folder.is_symlink() or not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        return {
            entry.name: entry.stat().st_size
            for entry in entries
            if entry.name.startswith(prefix)
            and _COPY_NAME.fullmatch(entry.name)
            and entry.is_file(follow_symlinks=False)
        }


def in_order(folder: Path, names: Iterable[str]) -> list[tuple[str, Header]]:
    """Return the copies among these files with their headers, in the order in which they were begun."""
    found = [(name, header) for name in names if (header := read_header(folder / name))]
    return sorted(found, key=lambda copy: (copy[1].kept, not copy[1].exact, copy[0]))


def fault(folder: Path, name: str, size: int) -> str | None:
    """Say what is wrong with a copy that should have `size` bytes or more, if anything is."""
    if size_of(folder, name) < 0:
        return "is missing"
    try:
        end = max((frame.end for frame in read_frames(folder / name)), default=0)
    except DamagedCopy as error:
        return f"is damaged ({error})"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return "is cut short" if end < size else None


def read_header(path: Path) -> Header | None:
    """Return a copy's first header, or None for a file that Tellback did not write."""
    with path.open("rb") as file:
        try:
            return _read_header(file) if file.read(4) == _HEADER_MAGIC else None
        except DamagedCopy:
            return None


def read_frames(path: Path, start: int = 0) -> Iterator[Frame]:
    """Yield a copy's frames from an offset on. A header comes as a frame without data."""
    header = read_header(path)
    if header is None:
        raise DamagedCopy("it has no header")
    with path.open("rb") as file:
        file.seek(start)
        while len(magic := file.read(4)) == 4:
            if magic == _HEADER_MAGIC:
                if (header := _read_header(file)) is None:
                    return
                yield Frame(header, b"", file.tell())
            elif (data := _read_data(file, magic)) is not None:
                yield Frame(header, data, file.tell())


def _read_header(file: BinaryIO) -> Header | None:
    size = int.from_bytes(file.read(4), "little")
    if size > _LARGEST_HEADER:
        raise DamagedCopy("a header is too large")
    if not size or len(data := file.read(size)) < size:
        return None
    try:
        return msgspec.json.decode(data, type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise DamagedCopy("a header is unreadable") from None


def _read_data(file: BinaryIO, piece: bytes) -> bytes | None:
    decompressor = zstandard.ZstdDecompressor().decompressobj()
    data = io.BytesIO()  # which gives its bytes without a copy
    while piece:
        try:
            data.write(decompressor.decompress(piece))
        except zstandard.ZstdError as error:
            raise DamagedCopy(str(error)) from None
        if data.tell() > _LARGEST_FRAME:
            raise DamagedCopy("a frame is too large")
        if decompressor.eof:
            file.seek(-len(decompressor.unused_data), os.SEEK_CUR)
            return data.getvalue()
        piece = file.read(_READ_BYTES)
    return None


def pack_header(header: Header) -> bytes:
    data = msgspec.json.encode(header)
    return _HEADER_MAGIC + struct.pack("<I", len(data)) + data


class CopyWriter:
    """Appends to the copies in one folder, one writer at a time. Only `sync` makes sure they are on disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Level 3 takes nearly twice as long on logs, and saves 3%.
        self._compressor = zstandard.ZstdCompressor(level=2, write_checksum=True)
        self._unsynced: set[str] = set()
        self._has_new_names = False

    def append(self, name: str, size: int, data: bytes, header: Header | None = None) -> int:
        """Write after the first `size` bytes, over any frame that a kill cut short. Returns the new size."""
        path = self.folder / name
        with open(path, "r+b") if size else self._creating(path, sync=False) as file:
            file.seek(size)
            if header:
                file.write(pack_header(header))
            if data:
                self._write_frame(file, data)
            end = file.truncate() if size else file.tell()
        self._unsynced.add(name)
        return end

    def keep_side_file(self, copy: str, name: str, data: bytes) -> None:
        with self._creating(side_folder(self.folder, copy) / _side_file_name(name), sync=True) as file:
            self._write_frame(file, data)

    def remove(self, name: str) -> None:
        self._unsynced.discard(name)
        remove_side_files(self.folder, name)
        (self.folder / name).unlink(missing_ok=True)

    def sync(self) -> None:
        while self._unsynced:
            with open(self.folder / self._unsynced.pop(), "rb+") as file:
                os.fsync(file.fileno())
        if self._has_new_names and os.name == "posix":
            descriptor = os.open(self.folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        self._has_new_names = False

    def _write_frame(self, file: BinaryIO, data: bytes) -> None:
        """Compress straight into the file, since the frame of a long line may be nearly as long."""
        with self._compressor.stream_writer(file, size=len(data), closefd=False) as frame:
            frame.write(data)

    @contextmanager
    def _creating(self, path: Path, *, sync: bool) -> Iterator[BinaryIO]:
        make_folder(self.folder)
        make_folder(path.parent)
        with replacing(path, self.folder / _UNFINISHED, sync=sync) as file:
            yield file
        self._has_new_names = True


def make_folder(folder: Path) -> None:
    if folder.is_symlink():
        raise PermissionError(
            f"{folder} is a link, which Tellback does not follow; move the folder itself there"
        )
    make_private_folder(folder)


def remove_side_files(folder: Path, copy: str) -> None:
    if _COPY_NAME.fullmatch(copy) and not folder.is_symlink():
        shutil.rmtree(side_folder(folder, copy), ignore_errors=True)


def side_folder(folder: Path, copy: str) -> Path:
    return folder / (copy.removesuffix(SUFFIX) + ".files")


def leftovers(folder: Path, known: Collection[str]) -> list[Path]:
    """Return what a kill can leave and nothing reads. Side files come before their copy, and go after it."""
    if folder.is_symlink() or not folder.is_dir():
        return []
    names = os.listdir(folder)
    owners = {copy.partition(SUFFIX)[0] for copy in (*names, *known) if SUFFIX in copy}
    orphans = [name for name in names if (side := _SIDE_NAME.fullmatch(name)) and side[1] not in owners]
    return [folder / name for name in (*orphans, *filter(is_unfinished, names))]


def is_unfinished(name: str) -> bool:
    return name in (SWAP, _UNFINISHED)


def side_file_names(folder: Path, copy: str) -> list[str]:
    """Return the names of a copy's side files, as its reader asked for them."""
    side = side_folder(folder, copy)
    if side.is_symlink():
        return []
    return sorted(unquote(path.stem) for path in side.glob("*.zst"))


def read_side_file(folder: Path, copy: str, name: str) -> bytes | None:
    path = side_folder(folder, copy) / _side_file_name(name)
    try:
        if path.is_symlink() or path.parent.is_symlink() or not path.is_file():
            return None
        with path.open("rb") as file:
            return _read_data(file, file.read(4))
    except (OSError, DamagedCopy):
        return None


def _side_file_name(name: str) -> str:
    return quote(name, safe="", errors="replace") + ".zst"
