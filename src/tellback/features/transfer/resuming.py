"""Where Claude Code and Codex look for a session's logs, and the commands that resume one.

Ids and paths come from logs, which may be anyone's, so only plain names are made of them.
"""

import os
import re
import unicodedata
from pathlib import Path, PurePath

from tellback.core.errors import TellbackError
from tellback.readers import claude_code_layout as claude_layout
from tellback.readers import codex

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
        """The subagent whose log this is."""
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
        self.folder = codex.home().absolute() / "sessions"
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
        """Codex finds a thread by its id, under any date, compressed or archived."""
        folders = (self.folder, self.folder.with_name("archived_sessions"))
        pattern = f"rollout-*[-_]{thread or self.session_id}*.jsonl*"
        return next((found for folder in folders for found in folder.rglob(pattern)), None)


Tool = ClaudeCode | Codex
TOOLS: dict[str, type[Tool]] = {"claude-code": ClaudeCode, "codex": Codex}


def folder_name(path: Path) -> str:
    """Claude Code's name for a folder. It works on UTF-16, in which an emoji is two characters."""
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
    roots = [folder.absolute() / "projects" for folder in claude_layout.config_folders()]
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
