"""Which project a working directory belongs to. All worktrees of a repository are one project."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

from tellback.core.records import Session

# Where tools and people put worktrees. Used only when the folder itself is no longer on disk.
_WORKTREE_SUFFIX = re.compile(r"(?:[/\\]\.claude[/\\]|[/\\]\.git[/\\]|[/\\]\.|[-.])worktrees[/\\].+$")
_HOME = re.compile(r"/root|(?:/Users|/home|[A-Za-z]:[/\\]Users)[/\\][^/\\]+")
# Codex and Cursor make a worktree for each task, in a folder of their own.
_TASK_WORKTREE = re.compile(
    r"(.*\.codex[/\\]worktrees)[/\\][^/\\]+([/\\][^/\\]+).*|(.*\.cursor[/\\]worktrees[/\\][^/\\]+).*"
)
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[/\\]|\\\\")


def project_of(cwd: str) -> str:
    """Return the main checkout of the repository around `cwd`, or else `cwd` without a worktree suffix."""
    if os.path.isabs(cwd) and os.path.isdir(cwd) and (root := repository_root(Path(cwd))):
        return _normal(str(root))
    plain = _without_worktree_suffix(cwd)
    root = repository_root(Path(plain)) if os.path.isabs(plain) else None
    return _normal(str(root) if root else plain)


def _without_worktree_suffix(cwd: str) -> str:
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
