"""Where Gemini CLI keeps its files, and which folder a chat is about."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import TypeVar

from tellback.readers.base import Log
from tellback.readers.fields import at
from tellback.readers.homes import path_inside
from tellback.readers.written_paths import possible_projects

AnyPath = TypeVar("AnyPath", bound=PurePath)

_HASH = re.compile(r"[0-9a-f]{64}")
_IN_PROJECT = (
    r"(?:\.project_root|logs\.json|shell_history|checkpoint-[^/]*\.json"
    r"|(?:[^/]+/)?(?:checkpoints|tool[-_]outputs?|plans|tasks|tracker|memory|logs|images|otel)/.+)"
)
_SIDE_FILE = re.compile(
    rf"""(?:settings|projects|state|oauth_creds|google_accounts|trustedFolders|trusted_hooks|keybindings
        |mcp-oauth-tokens[^/]*|gemini-credentials)\.json(?:\.\w+)? | GEMINI\.md | installation_id | user_id
    | \.env | (?:history|extensions|commands|skills|agents|policies|antigravity[^/]*|tmp/bin)/.+
    | tmp/[^/]+/{_IN_PROJECT}""",
    re.VERBOSE,
)
_COPIED_SIDE_FILE = re.compile(rf"/tmp/{_HASH.pattern}/{_IN_PROJECT}$")
_STATED_FOLDER = re.compile(
    r"(?:currently working in the directory: |Workspace Directories:\*\*\s+- )([^\n]+)"
)


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).expanduser() / ".gemini"


def sandbox_home() -> Path:
    """Under macOS's sandbox it may not write to its own."""
    return home().parent / ".cache" / ".gemini"


def is_side_file(path: PurePath) -> bool:
    inside = path_inside(path, ".gemini")
    if inside is None:
        return _COPIED_SIDE_FILE.search(path.as_posix()) is not None
    return _SIDE_FILE.fullmatch(inside) is not None


def parent_session(path: PurePath) -> str | None:
    """Subagents are at `chats/<parent>/<id>.jsonl`."""
    return path.parent.name if path.parent.parent.name == "chats" else None


def side_folder(path: AnyPath) -> AnyPath | None:
    project = _project_folder(path)
    return project.parent.parent if project and project.parent.name == "tmp" else project


def registered_root(log: Log, project_hash: str) -> str | None:
    project, side = _project_folder(log.path), side_folder(log.path)
    if not project or not side:
        return None
    marker = log.side_file((project / ".project_root").relative_to(side).as_posix()) or b""
    if root := marker.decode("utf-8-sig", errors="replace").strip():
        return root
    try:
        names = at(json.loads(log.side_file("projects.json") or b"{}"), "projects")
    except (ValueError, RecursionError):
        return None
    pairs = names.items() if isinstance(names, dict) else ()
    return next((root for root, name in pairs if name == project.name or _hash(root) == project_hash), None)


def stated_root(injected: str) -> str | None:
    match = _STATED_FOLDER.search(injected)
    return match[1].strip() if match else None


def hashed_root(paths: Iterable[str], project_hash: str) -> str | None:
    """The project's hash is that of its root, which is above the files that were worked on."""
    folders = (str(folder) for path in paths for folder in possible_projects(path))
    return next((folder for folder in folders if _hash(folder) == project_hash), None)


def project_name(path: PurePath, project_hash: str) -> str:
    project = _project_folder(path)
    if project and project.name and not _HASH.fullmatch(project.name):
        return project.name
    return f"gemini-{project_hash[:8]}".rstrip("-")


def _project_folder(path: AnyPath) -> AnyPath | None:
    return next((folder.parent for folder in path.parents[:2] if folder.name == "chats"), None)


def _hash(root: str) -> str:
    return hashlib.sha256(root.encode(errors="replace")).hexdigest()
