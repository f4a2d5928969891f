"""Where each tool keeps its logs on this machine. The folders need not exist.

They are kept apart from the readers, so that looking for new logs imports none of those.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from tellback.readers import editor_locations

COWORK_FOLDER = "local-agent-mode-sessions"


def _from_environment(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def claude_homes() -> list[Path]:
    if override := os.environ.get("CLAUDE_CONFIG_DIR"):
        return [Path(override).expanduser()]
    return [Path.home() / ".claude", _from_environment("XDG_CONFIG_HOME", Path.home() / ".config") / "claude"]


def claude_projects() -> list[Path]:
    """Return the `projects/` folders, where people also unpack agents and `--in-place` keeps them."""
    return [folder / "projects" for folder in claude_homes()]


def _cowork() -> list[Path]:
    home = Path.home()
    bases = {
        "darwin": [home / "Library" / "Application Support"],
        "win32": [_from_environment("APPDATA", home / "AppData" / "Roaming")],
    }.get(sys.platform, [_from_environment("XDG_CONFIG_HOME", home / ".config")])
    # Windows gives a packaged app a roaming folder of its own.
    packages = _from_environment("LOCALAPPDATA", home / "AppData" / "Local") / "Packages"
    bases += sorted(packages.glob("Claude_*/LocalCache/Roaming"))
    return [base / "Claude" / COWORK_FOLDER for base in bases]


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


def _pi() -> list[Path]:
    own = _from_environment("PI_CODING_AGENT_DIR", Path.home() / ".pi" / "agent") / "sessions"
    home = _from_environment("OPENCLAW_HOME", Path.home())
    # OpenClaw was first called Clawdbot, then Moltbot.
    states = [
        _from_environment("OPENCLAW_STATE_DIR", home / ".openclaw"),
        home / ".clawdbot",
        home / ".moltbot",
    ]
    return [
        *dict.fromkeys([own, _from_environment("PI_CODING_AGENT_SESSION_DIR", own)]),
        *(folder for state in states for folder in sorted(state.glob("agents/*/sessions"))),
    ]


def _antigravity() -> list[Path]:
    return [
        Path.home() / ".gemini" / app / "brain"
        for app in ("antigravity", "antigravity-cli", "antigravity-ide")
    ]


FOLDERS: dict[str, Callable[[], list[Path]]] = {
    "claude-code": claude_projects,
    "cowork": _cowork,
    "codex": lambda: [codex_home() / "sessions", codex_home() / "archived_sessions"],
    "gemini": _gemini,
    "copilot": _copilot,
    "cursor": lambda: [_from_environment("CURSOR_DATA_DIR", Path.home() / ".cursor") / "projects"],
    "opencode": _opencode,
    "pi": _pi,
    "antigravity": _antigravity,
    "kiro": lambda: [_from_environment("KIRO_HOME", Path.home() / ".kiro") / "sessions" / "cli"],
    **editor_locations.FOLDERS,
}
"""By the name of the tool's reader. Cowork's logs are read as Claude Code's."""

VARIABLES = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "CURSOR_DATA_DIR", "OPENCODE_DB"),
    *("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "OPENCLAW_HOME", "OPENCLAW_STATE_DIR"),
    "KIRO_HOME",
    *editor_locations.VARIABLES,
)
"""The environment variables that move these folders, besides the home folder and the XDG ones."""
