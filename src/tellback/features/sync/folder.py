"""The layout of a sync folder: for each machine, a folder of copies and a manifest that lists them."""

import hashlib
import os
import platform
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Struct

from tellback.agents.agent import clean_id
from tellback.agents.home import Home
from tellback.archive import copies
from tellback.archive.copies import Sent
from tellback.core.errors import InvalidInput, NotFound
from tellback.core.files import make_private_folder, write_atomically
from tellback.store.schema import FORMAT
from tellback.store.tombstones import StoredTombstone

_MANIFEST = "tellback-sync.json"
_STATE = "sync"
_FOLDERS = "sync_folders"
_REMEMBERED_TOKENS = 10_000

# A copy, or one of its side files. Nothing else can be named, as a manifest is only data.
FileName = Annotated[str, msgspec.Meta(pattern=r"^[\w-][\w.-]*(\.jsonl|\.files/[\w.%~-]+)\.zst\Z")]


class SharedLog(Struct):
    """One version of a log: its copy, and a journal of the messages that had to be left out of that."""

    sent: Sent
    made_from: str
    """Changes whenever the machine that lists it has to write it again."""
    sessions: list[str]
    files: dict[FileName, str]
    """The SHA-256 of each."""
    size: int = 0
    """Of all of them."""
    is_imported: bool = False


class SharedAgent(Struct):
    id: str
    uuids: Annotated[list[str], msgspec.Meta(min_length=1)]
    """Its own, and then those that it had before a merge or has on other machines."""
    folders: list[str]
    repositories: list[str]
    logs: list[SharedLog]


class Manifest(Struct, kw_only=True):
    format: int = FORMAT
    machine: str = ""
    token: str = ""
    """Random, so that a library can tell a manifest of its own from that of its clone."""
    agents: list[SharedAgent] = []
    tombstones: list[StoredTombstone] = []

    def lacks_tombstones_of(self, other: "Manifest") -> bool:
        known = {(each.kind, each.key) for each in self.tombstones}
        return any(each.everywhere and (each.kind, each.key) not in known for each in other.tombstones)


class _Version(Struct):
    format: int


class _Identity(Struct):
    machine: str
    tokens: list[str] = []


class SyncFolder:
    def __init__(self, home: Home, path: Path) -> None:
        _check_place(home, path)
        self.path = path
        self._faults: dict[str, str] = {}
        self._home = home
        names = sorted(manifest.parent.name for manifest in path.glob(f"*/{_MANIFEST}"))
        manifests = {name: self._read(name) for name in names}
        known = home.state.load(_STATE, _Identity)
        own = manifests.get(known.machine) if known else None
        # A library that was copied to a new laptop must not write over the files of the old one.
        if known is None or (own and own.token not in known.tokens):
            known, own = _Identity(f"{clean_id(platform.node())}-{os.urandom(4).hex()}"), None
            home.state.save(_STATE, known)
        self._identity, self.own, self.machine = known, own, known.machine
        self.machines = set(names)
        """Also those whose manifest has not arrived whole."""
        self.others = {name: each for name, each in manifests.items() if each and name != self.machine}
        self.own_folder = path / self.machine
        # This machine's own manifest is simply written again.
        self.notices = [fault for name, fault in self._faults.items() if name != self.machine]
        if str(path) not in (used := folders_used(home)):
            home.state.save(_FOLDERS, [*used, str(path)])

    def fetch(self, machine: str, log: SharedLog, target: Path) -> bool:
        """Copy a log's files out of the folder. False if one has not arrived whole."""
        for name, expected in log.files.items():
            file = self.path / machine / name
            make_private_folder((target / name).parent)
            if not file.is_file() or checksum(Path(shutil.copyfile(file, target / name))) != expected:
                return False
        return True

    def publish(self, manifest: Manifest) -> None:
        """Save this machine's manifest if it has changed, and delete the files that it does not list."""
        manifest.machine, manifest.token = self.machine, self.own.token if self.own else ""
        if manifest != self.own:
            manifest.token = os.urandom(8).hex()
            self._identity.tokens = [*self._identity.tokens[-_REMEMBERED_TOKENS:], manifest.token]
            self._home.state.save(_STATE, self._identity)
            make_private_folder(self.own_folder)
            write_atomically(self.own_folder / _MANIFEST, msgspec.json.encode(manifest))
        listed = {name for agent in manifest.agents for log in agent.logs for name in log.files}
        owners = {name.partition("/")[0] for name in listed} | {_MANIFEST}
        for path in (path for path in self.own_folder.iterdir() if path.name not in owners):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()

    def _read(self, machine: str) -> Manifest | None:
        try:
            data = (self.path / machine / _MANIFEST).read_bytes()
            if msgspec.json.decode(data, type=_Version).format > FORMAT:
                self._faults[machine] = f"{machine} has a newer Tellback; upgrade this one to sync with it."
                return None
            manifest = msgspec.json.decode(data, type=Manifest)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, OSError):
            self._faults[machine] = (
                f"The list of {machine}'s files has not arrived whole; it waits for the next run."
            )
            return None
        if manifest.machine != machine:  # as when a sync program saw a conflict
            self._faults[machine] = (
                f"{self.path / machine} is a stray copy of the files of {manifest.machine}. "
                "Delete it, as nothing that you forget is taken out of it."
            )
            return None
        return manifest


def folders_used(home: Home) -> list[str]:
    return home.state.load(_FOLDERS, list[str]) or []


def files_of(folder: Path, copy: str) -> dict[str, str]:
    """Return the checksums of a copy and its side files."""
    paths = [folder / copy, *sorted(copies.side_folder(folder, copy).glob("*.zst"))]
    return {path.relative_to(folder).as_posix(): checksum(path) for path in paths}


def size_of(folder: Path, names: Iterable[str]) -> int:
    return sum(path.stat().st_size for name in names if (path := folder / name).is_file())


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check_place(home: Home, path: Path) -> None:
    if not path.is_dir():
        raise NotFound(f"There is no folder {path}; make it, or plug in the disk that has it.")
    if (path / _MANIFEST).exists():
        raise InvalidInput(f"{path} is one machine's part of a sync folder; name {path.parent} instead.")
    if path.is_relative_to(home.path.resolve()):
        raise InvalidInput(
            f"{path} lies in the library itself; name a folder that another machine can reach."
        )
    for source in home.settings().followed():
        if path.is_relative_to(Path(source.path).resolve()):
            raise InvalidInput(
                f"{path} lies in {source.path}, where logs are read; name a folder outside it."
            )
