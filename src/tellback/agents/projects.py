"""Which project a working directory belongs to. All worktrees of a repository are one project."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from tellback.core.records import Session

# Where tools and people put worktrees. Used only when the folder itself is no longer on disk.
_WORKTREE_SUFFIX = re.compile(
    r"(?:(?:[/\\]\.claude[/\\]|[/\\]\.git[/\\]|[/\\]\.|[-.])worktrees|[/\\]\.conductor)[/\\].+$"
)
_HOME = re.compile(r"/root|(?:/Users|/home|[A-Za-z]:[/\\]Users)[/\\][^/\\]+", re.IGNORECASE)
# Codex, Cursor and Conductor make a worktree for each task, in a folder of their own.
_TASK_WORKTREE = re.compile(
    r"(.*\.codex[/\\]worktrees)[/\\][^/\\]+([/\\][^/\\]+).*"
    r"|(.*(?:\.cursor[/\\]worktrees|[/\\]conductor[/\\]workspaces)[/\\][^/\\]+).*"
)
_TASK_WORKTREES = re.compile(
    r".*(?:\.(codex|cursor)[/\\]worktrees|[/\\]conductor[/\\]workspaces)[/\\][^/\\]+"
)
# Codex Desktop gives each chat without a project a dated folder.
_LOOSE_CHAT = re.compile(r"(.*[/\\]Documents[/\\]Codex)(?:[/\\]\d{4}-\d\d-\d\d.*)?")
# Claude Cowork gives each session a folder of its own, in its virtual machine or on the host.
_COWORK_SANDBOX = re.compile(
    r"/sessions/[a-z]+(?:-[a-z0-9]+){2,3}(?:/.*)?|.*[/\\]local-agent-mode-sessions[/\\].+"
)
_COWORK = "cowork"
_MOUNT_POINT = re.compile(r"/[^/]+")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[/\\]|\\\\")
_LONG_PATH_PREFIX = re.compile(r"^[\\/]{2}[?.][\\/](UNC[\\/])?")
_MOUNTED_DRIVE = re.compile(r"^(?:/mnt/|/cygdrive/|/(?=[c-f]))([a-z])(?:/|$)")
_WSL_SHARE = re.compile(r"^[\\/]{2}wsl(?:\$|\.localhost)[\\/][^\\/]+", re.IGNORECASE)


def project_of(cwd: str) -> str:
    """Return the main checkout of the repository around `cwd`, or else `cwd` without a worktree's part."""
    cwd = _without_long_path_prefix(cwd)
    if chats := _LOOSE_CHAT.fullmatch(cwd):
        return _normal(chats[1])
    if _COWORK_SANDBOX.fullmatch(cwd):
        return _COWORK
    if os.path.isabs(cwd) and os.path.isdir(cwd) and (root := repository_root(Path(cwd))):
        return _normal(str(root))
    plain = without_worktree(cwd)
    root = repository_root(Path(plain)) if os.path.isabs(plain) else None
    return _normal(str(root) if root else plain)


@lru_cache(maxsize=1 << 14)
def folder_key(project: str) -> str:
    """Return what all spellings of a project's folder share, as from Windows, WSL and Git Bash."""
    path = _without_long_path_prefix(project)
    if _WSL_SHARE.match(path):
        path = _WSL_SHARE.sub("", path).replace("\\", "/")
    path = _normal(_MOUNTED_DRIVE.sub(r"\1:/", path))
    return path.casefold() if _WINDOWS_PATH.match(path) else path


def holds_worktrees(project: str) -> bool:
    """Tell whether this is where a tool keeps the worktrees of a project that lies elsewhere."""
    return bool(_TASK_WORKTREES.fullmatch(project))


def holds_many_projects(project: str) -> bool:
    """Tell whether different repositories come to lie here, so that the path alone proves little.

    That is so of a container's mount point, and of worktrees that a tool files under a bare name.
    """
    match = _TASK_WORKTREES.fullmatch(project)
    return bool(match and match[1]) or bool(_MOUNT_POINT.fullmatch(project))


def is_no_project(project: str) -> bool:
    """Tell whether this is a folder for any odd job, which no repository stands for."""
    return bool(_HOME.fullmatch(project) or _LOOSE_CHAT.fullmatch(project)) or project in (
        "/",
        "/tmp",
        _COWORK,
    )


def is_same_user(first: str, second: str) -> bool:
    """Tell whether two paths may be one person's: they do not lie in different homes."""
    homes = {home[0] for path in (first, second) if (home := _HOME.match(folder_key(path)))}
    return len(homes) < 2


def _without_long_path_prefix(path: str) -> str:
    return _LONG_PATH_PREFIX.sub(lambda prefix: "\\\\" if prefix[1] else "", path)


@lru_cache(maxsize=1 << 14)
def without_worktree(cwd: str) -> str:
    """Take a worktree's part off a path.

    A folder of worktrees in a home holds those of many projects, so it tells nothing.
    """
    if task := _TASK_WORKTREE.fullmatch(cwd):
        return "".join(filter(None, task.groups()))
    plain = _WORKTREE_SUFFIX.sub("", cwd)
    return cwd if not plain or _HOME.fullmatch(plain) or Path(plain) == Path.home() else plain


def working_folders(config: dict[str, Any], sessions: Iterable[Session]) -> list[str]:
    """Return the folders that an agent's config lists or its sessions ran in, each after its project."""
    listed = config.get("working_directories")
    folders = [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []
    cwds = dict.fromkeys(
        folder.rstrip("/\\") for folder in (*folders, *(each.cwd or "" for each in sessions))
    )
    return list(dict.fromkeys(path for cwd in cwds if cwd for path in (project_of(cwd), cwd)))


@lru_cache(maxsize=1 << 14)
def project_name(project: str) -> str:
    # PureWindowsPath takes both kinds of separator.
    return PureWindowsPath(project).name or "root"


def repository_root(folder: Path) -> Path | None:
    try:
        folder, home = folder.resolve(), Path.home().resolve()
        for candidate in (folder, *folder.parents):
            # A home folder kept in git, for its dotfiles, must not swallow every project below it.
            if candidate == home != folder:
                return None
            marker = candidate / ".git"
            if marker.is_dir():
                return candidate
            if marker.is_file():
                return _main_checkout(marker)
    except (OSError, ValueError, RuntimeError):
        pass
    return None


def _main_checkout(marker: Path) -> Path:
    git_folder = marker.parent / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
    pointer = git_folder / "commondir"
    if not pointer.is_file():
        return marker.parent  # a submodule is a project of its own
    common = (git_folder / os.fsdecode(pointer.read_bytes()).strip()).resolve()
    return common.parent if common.name.startswith(".") else common


def _normal(path: str) -> str:
    path = unicodedata.normalize("NFC", path)
    if _WINDOWS_PATH.match(path):
        return str(PureWindowsPath(path[0].upper() + path[1:]))
    return path.rstrip("/") or "/"
