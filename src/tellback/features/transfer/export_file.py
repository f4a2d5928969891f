"""The export file: a .tar.gz of one agent folder, whose first member lists all the others.

An archive is untrusted. Its members are only ever streamed to names that were checked against a pattern.
"""

import gzip
import hashlib
import os
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
from msgspec import Struct

from tellback.core import __version__
from tellback.core.errors import NotFound, TellbackError
from tellback.core.files import make_private_folder, replacing
from tellback.core.times import to_seconds
from tellback.readers.streams import LARGEST_RATIO, is_zstd_bomb
from tellback.store.schema import FORMAT

MANIFEST = "manifest.json"
LARGEST_ARCHIVE = 64 << 30
MOST_FILES = 500_000
# Its contents are compressed already or nearly so, and shrink by far less than this.
LARGEST_EXPANSION = 200
_SMALL_ENOUGH = 64 << 20
_LARGEST_MANIFEST = 128 << 20
_LARGEST_HEADER = 64 << 10
_GZIP = b"\x1f\x8b"

_LONGEST_NAME_BYTES = 255
_NAME = r"[\w%@+=,~ -][\w%@+=,~ .-]{0,240}(?<![. ])"
_MEMBER = re.compile(rf"\.?{_NAME}|conversations/{_NAME}(?:/\.?{_NAME})?|model/{_NAME}(?:/{_NAME})?")
_JOURNALS = ("agent.db-wal", "agent.db-shm", "agent.db-journal")


class Listed(Struct):
    size: Annotated[int, msgspec.Meta(ge=0)]
    sha256: str


class Manifest(Struct, kw_only=True):
    format: int = FORMAT
    tellback: str = __version__
    agent: str
    uuid: str
    created: str
    raw: bool = False
    model: str | None = None
    """The embedding model in `model/`."""
    files: dict[str, Listed] = {}


class _Version(Struct):
    format: int


class Refused(TellbackError):
    def __init__(self, file: Path, why: str, advice: str = "ask the sender to export it again") -> None:
        super().__init__(f"{file} was not imported, because {why}; {advice}.")


def is_allowed_name(name: str) -> bool:
    if not _MEMBER.fullmatch(name) or name.lower() in (MANIFEST, *_JOURNALS):
        return False
    return all(len(part.encode()) <= _LONGEST_NAME_BYTES for part in name.split("/"))


def write_archive(folder: Path, manifest: Manifest, target: Path) -> None:
    """Pack a folder with its manifest. The target appears whole or not at all."""
    files = {
        path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()
    }
    for name, path in files.items():
        with path.open("rb") as file:
            manifest.files[name] = Listed(
                path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()
            )
    listing = msgspec.json.format(msgspec.json.encode(manifest))
    # No name in the gzip header, and no owner in the tar's: both would tell of the sender.
    with (
        replacing(target) as output,
        gzip.GzipFile("", "wb", 4, output) as zipped,
        tarfile.open(fileobj=zipped, mode="w|") as tar,
    ):
        tar.addfile(_entry(manifest, MANIFEST, len(listing)), BytesIO(listing))
        for name, path in files.items():
            with path.open("rb") as file:
                tar.addfile(_entry(manifest, name, manifest.files[name].size), file)


def _entry(manifest: Manifest, name: str, size: int) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(f"{manifest.agent}/{name}")
    entry.size, entry.mode, entry.mtime = size, 0o600, int(to_seconds(manifest.created))
    return entry


def unpack_archive(file: Path, folder: Path) -> Manifest:
    """Verify the archive while writing its files into an empty folder."""
    if not file.is_file():
        raise NotFound(f"There is no file {str(file)!r}; check the path.")
    try:
        with _opened(file) as content:
            stream = _Metered(content)
            with tarfile.open(fileobj=stream, mode="r|") as tar:  # type: ignore[call-overload]
                manifest = _unpack(file, tar, stream, folder)
            stream.allow(_LARGEST_HEADER)
            while stream.read(_LARGEST_HEADER):  # gzip checks its own sum at the end
                pass
            return manifest
    except _TooMuch:
        raise Refused(file, "it holds more than its manifest lists") from None
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, UnicodeError, RecursionError):
        raise Refused(file, "it is cut short, damaged or no Tellback export") from None


def _opened(file: Path) -> IO[bytes] | gzip.GzipFile:
    """Open the tar in a file. Safari, for one, takes the gzip off what it downloads."""
    with file.open("rb") as start:
        is_zipped = start.read(len(_GZIP)) == _GZIP
    return gzip.open(file) if is_zipped else file.open("rb")


def _unpack(file: Path, tar: tarfile.TarFile, stream: "_Metered", folder: Path) -> Manifest:
    members = _members(file, tar, stream)
    name, size, content = next(members, ("", 0, BytesIO()))
    if name != MANIFEST or size > _LARGEST_MANIFEST:
        raise Refused(file, "it does not start with a Tellback manifest")
    manifest = _read_manifest(file, content.read(), folder)
    waiting = dict(manifest.files)
    for name, size, content in members:
        listed = waiting.pop(name, None)
        if listed is None or listed.size != size:
            raise Refused(file, f"{name!r} in it is not as its manifest lists")
        if _save(content, folder / name) != listed.sha256:
            raise Refused(file, f"{name!r} in it was altered")
    if waiting or "agent.db" not in manifest.files:
        raise Refused(file, f"{next(iter(waiting), 'agent.db')!r} is missing from it")
    if is_zstd_bomb(*(folder / name for name in manifest.files if name.endswith(".zst"))):
        advice = "if you trust it, unpack it with `tar` into the library's `agents` folder"
        raise Refused(file, f"its logs would unpack to over {LARGEST_RATIO} times their size", advice)
    return manifest


def _members(file: Path, tar: tarfile.TarFile, stream: "_Metered") -> Iterator[tuple[str, int, IO[bytes]]]:
    while member := tar.next():
        top, _, name = member.name.partition("/")
        content = tar.extractfile(member) if member.isreg() and not member.issparse() else None
        if content is None or top in ("", ".", "..") or not (name == MANIFEST or is_allowed_name(name)):
            raise Refused(file, f"{member.name!r} in it is a link or no file of a project's history")
        stream.allow(member.size + _LARGEST_HEADER)
        yield name, member.size, content


def _read_manifest(file: Path, data: bytes, folder: Path) -> Manifest:
    try:
        if (found := msgspec.json.decode(data, type=_Version).format) > FORMAT:
            why = f"it has format {found} and Tellback {__version__} reads up to format {FORMAT}"
            raise Refused(file, why, "upgrade Tellback")
        manifest = msgspec.json.decode(data, type=Manifest)
    except msgspec.DecodeError:
        raise Refused(file, "its manifest is unreadable") from None
    size = sum(listed.size for listed in manifest.files.values())
    largest = min(LARGEST_ARCHIVE, max(_SMALL_ENOUGH, file.stat().st_size * LARGEST_EXPANSION))
    if size > largest or len(manifest.files) > MOST_FILES:
        raise Refused(
            file, f"it would unpack to {size >> 20:,} MB in {len(manifest.files):,} files, over the limit"
        )
    # Once unpacked, and once more as the agent.
    if 2 * size > shutil.disk_usage(folder).free:
        raise Refused(file, f"it needs {(2 * size >> 20) + 1:,} MB of free disk", "free some space")
    return manifest


def _save(content: IO[bytes], path: Path) -> str | None:
    checksum = hashlib.sha256()
    try:
        make_private_folder(path.parent)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as output:
            while piece := content.read(1 << 20):
                checksum.update(piece)
                output.write(piece)
    except (FileExistsError, NotADirectoryError):
        return None  # two members claim one name
    return checksum.hexdigest()


class _TooMuch(Exception):
    pass


class _Metered:
    """Stops `tarfile` from reading a header of any size into memory."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._left = _LARGEST_HEADER

    def allow(self, size: int) -> None:
        self._left = size

    def read(self, size: int) -> bytes:
        data: bytes = self._stream.read(size)
        self._left -= len(data)
        if self._left < 0:
            raise _TooMuch
        return data
