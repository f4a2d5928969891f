"""Where a repository keeps its worktrees and reflogs. Cheap enough to ask every second."""

import os
from pathlib import Path
from typing import NamedTuple

from tellback.core.errors import NotFound

Stamp = tuple[int, int, int]


class Checkout(NamedTuple):
    """One worktree."""

    name: str
    root: Path
    git_folder: Path

    @property
    def has_files(self) -> bool:
        """It is neither bare nor deleted."""
        return (self.root / ".git").exists() and self.git_folder.name != ".bare"

    @property
    def reflog(self) -> Path:
        return self.git_folder / "logs" / "HEAD"

    @property
    def reftable(self) -> Path:
        """Where refs are kept in that format, this file is replaced whenever one of them moves."""
        return self.git_folder / "reftable" / "tables.list"

    @property
    def is_rebasing(self) -> bool:
        return any((self.git_folder / name).exists() for name in ("rebase-merge", "rebase-apply"))


def checkouts_of(project: Path) -> list[Checkout]:
    """The main one first. Of a bare repository, that has the git folder for its root."""
    marker = project / ".git"
    common = project / _pointer(marker) if marker.is_file() else marker
    if not common.is_dir():
        common = next((each for each in (project / ".bare", project) if (each / "objects").is_dir()), common)
    if not (common / "HEAD").is_file():
        raise NotFound(
            f"{project} is gone or no longer a git repository; `tellback watch --remove` with its path"
            " stops waiting for it."
        )
    found = [Checkout("HEAD", project, common)]
    for pointer in sorted(common.glob("worktrees/*/gitdir")):
        root = Path(os.path.normpath(pointer.parent / _pointer(pointer))).parent
        found.append(Checkout(f"worktrees/{pointer.parent.name}", root, pointer.parent))
    return found


def stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _pointer(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()
