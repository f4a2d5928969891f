"""Paths that a log names. They may come from another system, and need not be paths at all."""

from collections.abc import Iterator
from pathlib import PurePath, PurePosixPath, PureWindowsPath

_LONGEST = 4096
# No project lies deeper than this, and each level costs a pass over the path.
_DEEPEST_PROJECT = 32


def pure_path(path: str) -> PurePath:
    return PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)


def as_folder(value: object) -> str | None:
    """A working directory, or None for what no system would take as one."""
    return value if isinstance(value, str) and 0 < len(value) <= _LONGEST and "\0" not in value else None


def possible_projects(path: str) -> Iterator[PurePath]:
    """The folders on the way to an absolute path, and itself, outermost first."""
    whole = pure_path(path[:_LONGEST])
    place = type(whole)()
    for part in whole.parts[:_DEEPEST_PROJECT] if whole.is_absolute() else ():
        place /= part
        yield place
