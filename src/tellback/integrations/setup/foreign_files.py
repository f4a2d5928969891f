"""Reads and writes files that belong to other programs, keeping their links, owner and permissions."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from tellback.integrations.setup.change import SetupFailed


def read_text(path: Path) -> str | None:
    """With its line endings as they are. None if there is no such file."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise SetupFailed(f"{path} is not UTF-8 text; save it as UTF-8 and try again.") from None


def check_writable(path: Path) -> None:
    """Replacing a file would succeed even where its owner has made it read-only."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
        raise SetupFailed(f"{path} is read-only; make it writable and try again.")


def write_text(path: Path, text: str | None) -> None:
    """Atomically, and through a symbolic link. None removes the file."""
    target = Path(os.path.realpath(path))
    if text is None:
        target.unlink(missing_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.", suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):  # a new file stays private
            status = target.stat()
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(partial, status.st_uid, status.st_gid)
            os.chmod(partial, stat.S_IMODE(status.st_mode))
        os.replace(partial, target)
    finally:
        Path(partial).unlink(missing_ok=True)
