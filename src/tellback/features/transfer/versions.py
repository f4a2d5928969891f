"""Reads a kept copy back as the log that its tool wrote, for `restore`."""

import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tellback.agents.agent import LocalAgent
from tellback.archive import copies
from tellback.archive.lines import Line, LineReader
from tellback.archive.rewrite import KeptCopy
from tellback.core.records import Message
from tellback.features.transfer.resuming import folder_name
from tellback.privacy.placeholders import PLACEHOLDER
from tellback.privacy.rewording import reword
from tellback.privacy.tombstone_filter import Sieve
from tellback.privacy.tombstones import Tombstones
from tellback.store.logs import LogRow


@dataclass
class Version:
    """One kept copy of one of the session's logs."""

    agent: LocalAgent
    log: LogRow
    copy: KeptCopy
    is_exact: bool
    is_damaged: bool = False
    frames: list[list[tuple[bytes, list[str]]]] = field(default_factory=list)
    """Each line, with the ids of its messages."""
    side_files: dict[str, bytes] = field(default_factory=dict)
    own_messages: set[str] = field(default_factory=set)

    @property
    def fullness(self) -> tuple[int, bool, int]:
        return len(self.own_messages), self.is_exact, self.log.id or 0


@dataclass
class Restored:
    agent: LocalAgent
    path: Path
    data: bytes
    side_files: dict[str, bytes]
    is_exact: bool
    ids: dict[str, str] = field(default_factory=dict)
    """Ids that follow from text which has changed, and what they were."""


def read_version(agent: LocalAgent, log: LogRow, sieve: Sieve, session_id: str) -> Version | None:
    folder = agent.conversations
    if copies.size_of(folder, log.copy) <= 0 or not copies.read_header(folder / log.copy):
        return None
    version, end = Version(agent, log, KeptCopy(folder, log.copy, sieve), log.is_exact), 0
    try:
        for frame, lines in version.copy.frames():
            version.is_exact &= frame.header.exact
            version.frames.append([_take(version, line, session_id) for _, line in lines])
            end = frame.end
    except copies.DamagedCopy:
        version.is_damaged = True
    version.is_damaged |= max(end, copies.size_of(folder, log.copy)) < log.copy_size
    version.is_exact &= not version.is_damaged
    return version


def _take(version: Version, line: Line, session_id: str) -> tuple[bytes, list[str]]:
    uids = version.copy.uids(line)
    version.is_exact &= not line.is_changed
    version.side_files |= line.side_files or {}
    if any(isinstance(record, Message) and record.session_id == session_id for record in line.records):
        version.own_messages.update(uids)
    return line.data, uids


def to_restore(version: Version, path: Path, cwd: Path) -> Restored:
    return _as_kept(version, path) if version.is_exact else _expanded(version, path, cwd)


def _as_kept(version: Version, path: Path) -> Restored:
    data = b"".join(b"\n".join(line for line, _ in frame) for frame in version.frames)
    return Restored(version.agent, path, data, version.side_files, is_exact=True)


def _expanded(version: Version, path: Path, cwd: Path) -> Restored:
    expand = partial(_expand, cwd=cwd)
    side_files = {name: expand(data) for name, data in version.side_files.items()}
    # Reads the new lines as indexing will, to learn which messages would come out under a new id.
    echo = LineReader(version.copy.format, str(path), side_files.get, Sieve(Tombstones()))
    ids: dict[str, str] = {}
    lines = []
    for data, uids in (line for frame in version.frames for line in frame if line[0].strip()):
        lines.append(expand(data))
        now = [echo.uids(each)[0] for each in echo.read(lines[-1]).records if isinstance(each, Message)]
        ids.update((new, old) for new, old in zip(now, uids, strict=False) if new != old)
    return Restored(version.agent, path, b"\n".join([*lines, b""]), side_files, is_exact=False, ids=ids)


def _expand(data: bytes, cwd: Path) -> bytes:
    """An agent's numbered projects are checkouts of the same work, so they all become `cwd`."""

    def place(match: re.Match[str]) -> str:
        folder = Path.home() if match[1] == "home" else cwd
        return str(folder) if match[2] == "dir" else folder_name(folder)

    return reword(data, lambda text, _: PLACEHOLDER.sub(place, text)) if b"[[" in data else data
