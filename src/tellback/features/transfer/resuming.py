"""What Claude Code and Codex need to resume a session: where they look for its logs, and the logs as written.

Ids and paths come from logs, which may be anyone's, so only plain names are made of them.
"""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath

from tellback.agents.agent import LocalAgent
from tellback.archive import copies
from tellback.archive.lines import Line, LineReader
from tellback.archive.rewrite import KeptCopy
from tellback.core.errors import TellbackError
from tellback.core.records import Message
from tellback.privacy.rewording import reword
from tellback.privacy.scrub import PLACEHOLDER
from tellback.privacy.tombstones import TombstoneFilter
from tellback.readers import claude_code_layout as claude_layout
from tellback.readers.locations import claude_projects, codex_home
from tellback.store.logs import LogRow

_PLAIN_NAME = re.compile(r"\w[\w.-]{0,200}(?<!\.)", re.ASCII)
_ROLLOUT = re.compile(r"rollout-(\d{4})-(\d\d)-(\d\d)T\d\d-\d\d-\d\d-[\w-]{1,200}", re.ASCII)
_LONGEST_FOLDER = 200


def is_plain(*names: str) -> bool:
    return bool(names) and all(map(_PLAIN_NAME.fullmatch, names))


class ClaudeCode:
    def __init__(self, session_id: str, cwd: Path, started: str) -> None:
        self.session_id = session_id
        self.command = ["claude", "--resume", session_id]
        self.folder = _project_folder(cwd)

    def thread(self, original: PurePath, state: dict[str, object]) -> str | None:
        """Return the subagent whose log this is."""
        return claude_layout.stem(original) if original.name.startswith("agent-") else None

    def path(self, original: PurePath, thread: str | None) -> Path | None:
        if thread is None:
            return self.folder / f"{self.session_id}.jsonl"
        parent = claude_layout.parent_session_folder(original)
        folders = [self.session_id, *original.parent.relative_to(parent).parts] if parent else []
        return self.folder.joinpath(*folders, f"{thread}.jsonl") if is_plain(*folders, thread) else None

    def side_path(self, name: str) -> Path | None:
        parts = name.split("/")
        return self.folder.joinpath(self.session_id, *parts) if is_plain(*parts) else None

    def existing(self, thread: str | None, path: Path) -> Path | None:
        return path if os.path.lexists(path) else None


class Codex:
    def __init__(self, session_id: str, cwd: Path, started: str) -> None:
        self.session_id = session_id
        self.command = ["codex", "resume", session_id]
        self.folder = codex_home().absolute() / "sessions"
        self._started = started[:19].replace(":", "-")

    def thread(self, original: PurePath, state: dict[str, object]) -> str | None:
        own = str(state.get("own", self.session_id))
        return None if own == self.session_id else own

    def path(self, original: PurePath, thread: str | None) -> Path | None:
        own = thread or self.session_id
        for name in (original.name.partition(".")[0], f"rollout-{self._started}-{own}"):
            if own in name and (match := _ROLLOUT.fullmatch(name)):
                return self.folder.joinpath(*match.groups(), f"{name}.jsonl")
        return None

    def side_path(self, name: str) -> Path | None:
        return None

    def existing(self, thread: str | None, path: Path | None = None) -> Path | None:
        """Return a thread's log if Codex has one: under any date, compressed or archived."""
        folders = (self.folder, self.folder.with_name("archived_sessions"))
        pattern = f"rollout-*[-_]{thread or self.session_id}*.jsonl*"
        return next((found for folder in folders for found in folder.rglob(pattern)), None)


Tool = ClaudeCode | Codex
TOOLS: dict[str, type[Tool]] = {"claude-code": ClaudeCode, "codex": Codex}


def folder_name(path: Path) -> str:
    """Return Claude Code's name for a folder. It works on UTF-16, in which an emoji is two characters."""
    data = unicodedata.normalize("NFC", str(path)).encode("utf-16-le", "surrogatepass")
    units = [int.from_bytes(data[start : start + 2], "little") for start in range(0, len(data), 2)]
    name = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    return name if len(name) <= _LONGEST_FOLDER else f"{name[:_LONGEST_FOLDER]}-{_short_hash(units)}"


def _short_hash(units: list[int]) -> str:
    value = 0
    for unit in units:
        value = (value * 31 + unit) % (1 << 32)
    value, digits = min(value, (1 << 32) - value), ""
    while value:
        value, digit = divmod(value, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits or "0"


def _project_folder(cwd: Path) -> Path:
    roots = [folder.absolute() for folder in claude_projects()]
    root = next(filter(Path.is_dir, roots), roots[0])
    if chosen := os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME"):
        if not is_plain(chosen.lstrip("-")):
            raise TellbackError("CLAUDE_CODE_PROJECT_DIR_NAME is no plain folder name; correct or unset it.")
        return root / chosen
    name = folder_name(cwd)
    if len(name) > _LONGEST_FOLDER and not (root / name).exists():
        # The hash differs between Claude Code's runtimes, so a folder that it made itself is surer.
        made = list(root.glob(f"{name[:_LONGEST_FOLDER]}-*"))
        return made[0] if len(made) == 1 else root / name
    return root / name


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


def read_version(
    agent: LocalAgent, log: LogRow, tombstones: TombstoneFilter, session_id: str
) -> Version | None:
    folder = agent.conversations
    if copies.size_of(folder, log.copy) <= 0 or not copies.read_header(folder / log.copy):
        return None
    version, end = Version(agent, log, KeptCopy(folder, log.copy, tombstones), log.is_exact), 0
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
    read_back = LineReader(version.copy.format, str(path), side_files.get, TombstoneFilter())
    ids: dict[str, str] = {}
    lines = []
    for data, uids in (line for frame in version.frames for line in frame if line[0].strip()):
        lines.append(expand(data))
        now = [
            read_back.uids(each)[0] for each in read_back.read(lines[-1]).records if isinstance(each, Message)
        ]
        ids.update((new, old) for new, old in zip(now, uids, strict=False) if new != old)
    return Restored(version.agent, path, b"\n".join([*lines, b""]), side_files, is_exact=False, ids=ids)


def _expand(data: bytes, cwd: Path) -> bytes:
    """Replace placeholders. Numbered projects are checkouts of the same work, so they all become `cwd`."""

    def place(match: re.Match[str]) -> str:
        folder = Path.home() if match[1] == "home" else cwd
        return str(folder) if match[2] == "dir" else folder_name(folder)

    return reword(data, lambda text, _: PLACEHOLDER.sub(place, text)) if b"[[" in data else data
