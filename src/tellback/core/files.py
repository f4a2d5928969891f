"""Careful file handling: private folders, atomic writes, locks, and JSON as people save it."""

import codecs
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from tellback.core.errors import InvalidInput

_PARTIAL = re.compile(r"\..+\.[0-9a-f]{8}\.tmp")
_ABANDONED_SECONDS = 3600
_DEEPEST_SETTING = 100
_SHARING_VIOLATION = 32  # Windows' code for a file that is open
_JSON_ADVICE = "JSON takes straight double quotes, commas only between items, and no comments"
BACKSLASH_ADVICE = "in a Windows path, write each backslash twice"


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def inode_of(path: str | Path) -> int:
    """Return a number that changes when a file is replaced, or 0 if there is no file."""
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


def wait_until_removable(path: Path, seconds: float) -> bool:
    """Wait while Windows refuses to move or delete a file because it is open. False if it still does."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            os.rename(path, path)  # changes nothing, and is refused as deleting would be
        except OSError as error:
            if getattr(error, "winerror", None) == _SHARING_VIOLATION:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.1)
                continue
        return True


@contextmanager
def replacing(path: Path, partial: Path | None = None, *, sync: bool = True) -> Iterator[BinaryIO]:
    """Lend a private file that takes the place of `path` when the block ends, so that it appears whole.

    Name a `partial` file where only one writer can be at work: its next try then removes what a kill left.
    """
    partial = partial or path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    partial.unlink(missing_ok=True)
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Write a private file so that readers see the old one or the new, even after a power cut."""
    with replacing(path) as file:
        file.write(data)


def remove_abandoned_writes(folder: Path) -> None:
    """Delete the temporary files of atomic writes that were killed.

    They take no lock, so only age tells that nobody is at them.
    """
    with suppress(OSError):
        for name in filter(_PARTIAL.fullmatch, os.listdir(folder)):
            if time.time() - (folder / name).stat().st_mtime > _ABANDONED_SECONDS:
                (folder / name).unlink()


def write_json(path: Path, value: object) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    # A file name that is not UTF-8 holds lone surrogates, which become JSON escapes.
    write_atomically(path, text.encode(errors="backslashreplace"))


def text_encoding(head: bytes) -> str:
    """Return UTF-16 for a file with its BOM, as Windows PowerShell writes it, and otherwise UTF-8."""
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def read_json_object(path: Path) -> dict[str, Any]:
    """Read a settings file in UTF-8 or UTF-16. One that is missing or blank is empty."""
    try:
        data = path.read_bytes()
        text = data.decode(text_encoding(data))
        value = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
        _check_depth(value)
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        advice = BACKSLASH_ADVICE if "escape" in error.msg else _JSON_ADVICE
        raise InvalidInput(f"{path} is not valid JSON: line {error.lineno}: {error.msg}; {advice}.") from None
    except RecursionError:
        raise InvalidInput(
            f"{path} is nested more than {_DEEPEST_SETTING} levels deep; flatten it."
        ) from None
    except ValueError as error:
        raise InvalidInput(f"{path} cannot be used: {error}.") from None
    if not isinstance(value, dict):
        raise InvalidInput(f"{path} must hold one JSON object, in braces.")
    return value


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return the members as a dict, refusing a repeated name.

    The later of two would win in silence, and the next save would drop the other.
    """
    found = {}
    for name, value in members:
        if name in found:
            raise ValueError(f"{name!r} is there twice; keep one")
        found[name] = value
    return found


def _check_depth(value: object, depth: int = 1) -> None:
    if depth > _DEEPEST_SETTING:
        raise RecursionError
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if isinstance(item, dict | list):
            _check_depth(item, depth + 1)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock across processes. Without `wait`, yields False if another process has it."""
    import filelock  # slow to import, and most searches take no lock

    make_private_folder(path.parent)
    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=wait)
    except filelock.Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
