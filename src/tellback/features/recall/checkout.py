"""Holds what a session did against the files as they are now."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from tellback.core.errors import TellbackError
from tellback.core.git import Repository
from tellback.core.patches import line_checksum

_LARGEST_FILE = 1 << 20
_INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md", "GEMINI.md")
# The shares of a file's lines above which it is as it was, and of a session's below which its work is gone.
_UNCHANGED = 0.7
_GONE = 0.1


class Checkout:
    def __init__(self, folder: Path) -> None:
        above = [folder, *folder.parents]
        root = next((place for place, each in enumerate(above) if (each / ".git").exists()), 0)
        self._folders = above[: root + 1]

    def branch(self) -> str | None:
        with suppress(TellbackError):
            return Repository(self._folders[0]).run("symbolic-ref", "--short", "HEAD").strip()
        return None

    def instructions(self) -> str:
        """Return what the project's files already tell an agent."""
        return "\n".join(
            _read(folder / name) or "" for folder in self._folders for name in _INSTRUCTION_FILES
        )

    def holds(self, path: str) -> bool:
        return (self._folders[0] / path).resolve().is_relative_to(self._folders[-1].resolve())

    def lines(self, path: str) -> list[str]:
        """Return the lines of a file that the running session names."""
        return (_read(self._folders[0] / path) or "").split("\n")

    def check(self, written: Mapping[str, Collection[int]], cwd: str | None) -> dict[str, str] | None:
        """Return a remark for each file that has gone or lost these lines, or None if little is left.

        The paths start at `cwd`, the folder of the session that wrote them.
        """
        remarks, left = {}, 0
        for path, lines in written.items():
            text = self._text(path, cwd)
            kept = len(set(map(line_checksum, text.split("\n"))).intersection(lines)) if text else 0
            left += kept
            if text is None or kept < _UNCHANGED * len(lines):
                remarks[path] = "gone" if text is None else "since changed"
        is_gone = len(remarks) == len(written) > 0 and left <= _GONE * sum(map(len, written.values()))
        return None if is_gone else remarks

    def _text(self, path: str, cwd: str | None) -> str | None:
        # The session may have run in a subfolder of this or another clone.
        parts = PureWindowsPath(cwd or "").parts[1:][-3:]
        below = (
            self._folders[-1].joinpath(*parts[start:]) for start in range(len(parts)) if ".." not in parts
        )
        texts = (_read(folder / path) for folder in (*below, *self._folders))
        return next((text for text in texts if text is not None), None)


def is_inside(path: str) -> bool:
    """Tell whether a stored path lies in its project. A log may come from anyone, so no other is opened."""
    windows = PureWindowsPath(path)
    return bool(path) and not (
        windows.anchor or ".." in windows.parts or path[0] in "~[" or "*" in path or "$" in path
    )


def _read(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_LARGEST_FILE)
    return None
