"""A change to another program's file: how it is shown and written, and how it names this Tellback."""

import difflib
import os
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tellback.core.errors import TellbackError
from tellback.readers import locations

# Where the model and the tools' logs are. Services and Codex do not pass on the shell's environment.
# OPENCODE_DB is left out, as it is relative to another folder than the current one.
_FOLDER_VARIABLES = ("HF_HOME", *(name for name in locations.VARIABLES if name != "OPENCODE_DB"))
# -P keeps the working directory, which may be any project, off the import path.
PYTHON_ARGUMENTS = ("-P", "-m", "tellback")


class SetupFailed(TellbackError):
    """A file or a service manager cannot be used."""


@dataclass(frozen=True, kw_only=True)
class Change:
    summary: str
    path: Path
    before: str
    after: str
    """The part of the file that changes. The rest may hold other programs' keys, and is never shown."""
    commands: list[list[str]] = field(default_factory=list)
    apply: Callable[[], None]
    next_step: str = ""

    def difference(self) -> list[str]:
        """Return the change as lines that start with `+`, `-` or a space."""
        lines = difflib.ndiff(self.before.splitlines(), self.after.splitlines())
        return [line for line in lines if not line.startswith("?")]


def launch(home: Path, command: str) -> tuple[list[str], dict[str, str]]:
    """Return the words and the variables that run a command, whatever the caller's PATH and folder are."""
    environment = {
        name: str(Path(value).expanduser().absolute())
        for name in _FOLDER_VARIABLES
        if (value := os.environ.get(name))
    }
    if os.environ.get("TELLBACK_HOME") or os.environ.get("XDG_DATA_HOME"):
        environment["TELLBACK_HOME"] = str(home)
    # Links are not resolved: a virtual environment's Python is one.
    return [os.path.abspath(sys.executable), *PYTHON_ARGUMENTS, command], environment


def read_text(path: Path) -> str | None:
    """Return the text with its line endings as they are, or None if there is no such file."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise SetupFailed(f"{path} is not UTF-8 text; save it as UTF-8 and try again.") from None


def check_writable(path: Path) -> None:
    """Refuse a file that its owner has made read-only. Replacing it would succeed even so."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
        raise SetupFailed(f"{path} is read-only; make it writable and try again.")


def write_text(path: Path, text: str | None) -> None:
    """Replace the file atomically, keeping its links, owner and permissions. None removes it."""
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
