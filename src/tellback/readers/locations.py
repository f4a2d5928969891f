"""Where each tool keeps its logs on this machine. The folders need not exist.

They are kept apart from the readers, so that looking for new logs imports none of those.
"""

import os
from collections.abc import Callable
from pathlib import Path

from tellback.readers import editor_locations


def _from_environment(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def claude_homes() -> list[Path]:
    if override := os.environ.get("CLAUDE_CONFIG_DIR"):
        return [Path(override).expanduser()]
    return [Path.home() / ".claude", _from_environment("XDG_CONFIG_HOME", Path.home() / ".config") / "claude"]


def claude_projects() -> list[Path]:
    """Return the `projects/` folders, where people also unpack agents and `--in-place` keeps them."""
    return [folder / "projects" for folder in claude_homes()]


def codex_home() -> Path:
    return _from_environment("CODEX_HOME", Path.home() / ".codex")


def gemini_home() -> Path:
    return _from_environment("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _gemini() -> list[Path]:
    # Under macOS's sandbox it may not write to its own folder, and takes the second.
    return [gemini_home() / "tmp", gemini_home().parent / ".cache" / ".gemini" / "tmp"]


def _copilot() -> list[Path]:
    if override := os.environ.get("COPILOT_HOME"):
        return [Path(override).expanduser() / "session-state"]
    # Earlier versions followed these two.
    bases = filter(None, (os.environ.get(name) for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME")))
    return [base / ".copilot" / "session-state" for base in (Path.home(), *map(Path, bases))]


def opencode_home() -> Path:
    """Return OpenCode's data folder. It follows the XDG convention on macOS and Windows too."""
    return _from_environment("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"


def _opencode() -> list[Path]:
    folder, override = opencode_home(), os.environ.get("OPENCODE_DB")
    if override and override != ":memory:":
        return [folder / override]
    return [folder / "opencode.db", *sorted(folder.glob("opencode-*.db")), folder / "storage" / "session"]


FOLDERS: dict[str, Callable[[], list[Path]]] = {
    "claude-code": claude_projects,
    "codex": lambda: [codex_home() / "sessions", codex_home() / "archived_sessions"],
    "gemini": _gemini,
    "copilot": _copilot,
    "cursor": lambda: [_from_environment("CURSOR_DATA_DIR", Path.home() / ".cursor") / "projects"],
    "opencode": _opencode,
    **editor_locations.FOLDERS,
}
"""By the name of the tool's reader."""

VARIABLES = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "CURSOR_DATA_DIR", "OPENCODE_DB"),
    *editor_locations.VARIABLES,
)
"""The environment variables that move these folders, besides the home folder and the XDG ones."""
