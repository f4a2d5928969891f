"""Where VS Code, the editors built on it, and their extensions keep their chats on this machine.

Only what holds chats is named, since an editor's whole profile is slow to scan. There are many editors, so
the places of those that are not installed are left out.
"""

import os
from collections.abc import Callable
from pathlib import Path

_CURSORS = ("Cursor", "Cursor Nightly")
_EDITORS = (
    *("Code", "Code - Insiders", "Code - Exploration", "Code - OSS", "VSCodium", "VSCodium - Insiders"),
    *("Windsurf", "Windsurf - Next", "Antigravity", "Kiro", "Trae", "Positron", *_CURSORS),
)
_SERVERS = ("vscode-server", "vscode-server-insiders", "vscode-remote", "vscodium-server", "cursor-server")
_FLATPAKS = ("com.visualstudio.code/config/Code", "com.vscodium.codium/config/VSCodium")
_CLINE_EXTENSIONS = (
    *("saoudrizwan.claude-dev", "saoudrizwan.cline-nightly", "kilocode.kilo-code"),
    *("rooveterinaryinc.roo-cline", "rooveterinaryinc.roo-code-nightly"),
)


def _from_environment(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _data_home() -> Path:
    return _from_environment("XDG_DATA_HOME", Path.home() / ".local" / "share")


def _desktop_folders(editors: tuple[str, ...]) -> list[str]:
    """Return these editors' data folders on Linux, macOS and Windows."""
    home = Path.home()
    bases = (
        _from_environment("XDG_CONFIG_HOME", home / ".config"),
        home / "Library" / "Application Support",
        _from_environment("APPDATA", home / "AppData" / "Roaming"),
    )
    return [os.path.join(base, editor) for base in bases if base.is_dir() for editor in editors]


def _user_folders() -> list[Path]:
    """Return the `User` folder of each installed editor, and of each that connects from another machine."""
    home, portable = str(Path.home()), os.environ.get("VSCODE_PORTABLE")
    folders = [
        *_desktop_folders(_EDITORS),
        *(f"{home}/.{server}/data" for server in (*_SERVERS, "windsurf-server")),
        *(f"{home}/.var/app/{flatpak}" for flatpak in _FLATPAKS),
        f"{_data_home()}/code-server",
        *([f"{portable}/user-data"] if portable else []),
    ]
    return [Path(folder, "User") for folder in folders if os.path.isdir(f"{folder}/User")]


def _in_each(parent: Path, name: str) -> list[Path]:
    """Return the folders of this name in the parent's subfolders. `Path.glob` takes several times as long."""
    children = sorted(os.listdir(parent)) if os.access(parent, os.R_OK) and parent.is_dir() else []
    return [Path(path) for child in children if os.path.isdir(path := f"{parent}/{child}/{name}")]


def _global_storage(user: Path) -> list[Path]:
    return [user / "globalStorage", *_in_each(user / "profiles", "globalStorage")]


def _cursor_editor() -> list[Path]:
    databases = (f"{folder}/User/globalStorage/state.vscdb" for folder in _desktop_folders(_CURSORS))
    return [Path(database) for database in databases if os.path.isfile(database)]


def _vscode_copilot() -> list[Path]:
    folders: list[Path] = []
    for user in _user_folders():
        folders += _in_each(user / "workspaceStorage", "chatSessions")
        folders += filter(Path.is_dir, (each / "emptyWindowChatSessions" for each in _global_storage(user)))
    return folders


def _cline_data() -> Path:
    return _from_environment(
        "CLINE_DATA_DIR", _from_environment("CLINE_DIR", Path.home() / ".cline") / "data"
    )


def cline_task_folders() -> list[Path]:
    """Return the `tasks` folders of the three extensions and of their command-line versions."""
    storages = [storage for user in _user_folders() for storage in _global_storage(user)]
    homes: list[str | Path] = [
        *(f"{storage}/{extension}" for storage in storages for extension in _CLINE_EXTENSIONS),
        _cline_data(),
        Path.home() / ".kilocode" / "cli" / "global",
        Path.home() / ".vscode-mock" / "global-storage",  # Roo Code's
    ]
    return [Path(home, "tasks") for home in homes if os.path.isdir(f"{home}/tasks")]


def _cline() -> list[Path]:
    # From version 7, Kilo Code is built on OpenCode, whose reader recognises its database.
    kilo = _data_home() / "kilo" / (os.environ.get("KILO_DB") or "kilo.db")
    sessions = _from_environment("CLINE_SESSION_DATA_DIR", _cline_data() / "sessions")
    return [sessions, *cline_task_folders(), *filter(Path.is_file, [kilo])]


FOLDERS: dict[str, Callable[[], list[Path]]] = {
    "cursor-editor": _cursor_editor,
    "vscode-copilot": _vscode_copilot,
    "cline": _cline,
}
VARIABLES = ("VSCODE_PORTABLE", "CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR", "KILO_DB")
