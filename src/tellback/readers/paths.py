"""Paths that a log names, and paths in a tool's own folder.

Those in a log may come from another system, and need not be paths at all.
"""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

_LONGEST = 4096
# No project lies deeper than this, and each level costs a pass over the path.
_DEEPEST_PROJECT = 32


def pure_path(path: str) -> PurePath:
    """Parse a path as POSIX if it starts with a slash, and otherwise as Windows."""
    return PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)


def as_folder(value: object) -> str | None:
    """Return the value as a working directory, or None if no system would take it as one."""
    return value if isinstance(value, str) and 0 < len(value) <= _LONGEST and "\0" not in value else None


def possible_projects(path: str) -> Iterator[PurePath]:
    """Yield the folders on the way to an absolute path, and the path itself, outermost first."""
    whole = pure_path(path[:_LONGEST])
    place = type(whole)()
    for part in whole.parts[:_DEEPEST_PROJECT] if whole.is_absolute() else ():
        place /= part
        yield place


def path_inside(path: PurePath, name: str, variable: str = "") -> str:
    """Return the path below the nearest folder of this name, or below the one that the variable names.

    Elsewhere it is "". Each reader asks this of each new file, so it has to be quick.
    """
    parts = path.parts
    depths = [depth + 1 for depth, part in enumerate(parts[:-1]) if part == name]
    if variable and (override := os.environ.get(variable)):
        home = Path(override).expanduser()
        if path.is_relative_to(home):
            depths.append(len(home.parts))
    return "/".join(parts[max(depths) :]) if depths else ""
