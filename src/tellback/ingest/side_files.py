"""Reads the files that a log refers to."""

from pathlib import Path

from tellback.archive.copies import LARGEST_SIDE_FILE
from tellback.readers.base import Reader


def read_beside(reader: type[Reader], log: Path, name: str) -> bytes | None:
    """The name comes from a log, so nothing outside the side folder is read, through links neither."""
    folder = reader.side_folder(log)
    if folder is None:
        return None
    try:
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.parent.resolve() / folder.name) or not path.is_file():
            return None
        with path.open("rb") as file:
            return file.read(LARGEST_SIDE_FILE)
    except (OSError, ValueError, RuntimeError):
        return None
