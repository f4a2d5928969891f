"""Scratch folders beside the agents. A killed run leaves history in them, so they are swept."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tellback.core.files import locked, make_private_folder, replacing

_TRANSFER = ".transfer-"


@contextmanager
def staging(home: Path) -> Iterator[Path]:
    """Lend the folder in which an agent is put together, to one process at a time."""
    import tempfile

    make_private_folder(home)
    sweep(home)
    root = home / "staging"
    with locked(_lock_of(root)):
        shutil.rmtree(root, ignore_errors=True)
        make_private_folder(root)
        try:
            yield Path(tempfile.mkdtemp(dir=root))
        finally:
            shutil.rmtree(root, ignore_errors=True)


@contextmanager
def transfer_folder(home: Path) -> Iterator[Path]:
    """Lend a folder for an export on its way in or out. A slow upload holds up nobody else."""
    make_private_folder(home)
    folder = home / f"{_TRANSFER}{os.urandom(8).hex()}"
    try:
        with locked(_lock_of(folder)):
            make_private_folder(folder)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    finally:
        with suppress(OSError):
            _lock_of(folder).unlink()


def deliver(file: Path, target: Path) -> None:
    """Move a finished file out of a scratch folder. It appears whole or not at all."""
    try:
        file.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        copy_whole(file, target)  # it is on another disk


def copy_whole(file: Path, target: Path) -> None:
    with replacing(target, target.with_name(f".{target.name}.part")) as copy, file.open("rb") as original:
        shutil.copyfileobj(original, copy)


def sweep(home: Path) -> None:
    """Remove the scratch folders that no living process holds."""
    for folder in (*home.glob("staging"), *home.glob(f"{_TRANSFER}*")):
        with suppress(OSError), locked(_lock_of(folder), wait=False) as is_abandoned:
            if is_abandoned:
                shutil.rmtree(folder, ignore_errors=True)


def _lock_of(folder: Path) -> Path:
    return folder.parent / "locks" / folder.name.lstrip(".")
