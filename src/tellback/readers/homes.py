"""Tells where a file lies in a tool's own folder. Each reader asks it of each new file, so it is quick."""

import os
from pathlib import Path, PurePath


def path_inside(path: PurePath, name: str, variable: str = "") -> str | None:
    """The path below the nearest folder of this name, or below the one that the variable names."""
    parts = path.parts
    depths = [depth + 1 for depth, part in enumerate(parts[:-1]) if part == name]
    if variable and (override := os.environ.get(variable)):
        home = Path(override).expanduser()
        if path.is_relative_to(home):
            depths.append(len(home.parts))
    return "/".join(parts[max(depths) :]) if depths else None
