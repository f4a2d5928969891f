"""Careful file handling: private folders, atomic writes, locks, and JSON as people save it."""

import codecs
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tellback.errors import InvalidInput

_PARTIAL = re.compile(r"\..+\.[0-9a-f]{8}\.tmp")
_ABANDONED_SECONDS = 3600


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, even after a power cut."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def remove_abandoned_writes(folder: Path) -> None:
    """What a kill left of atomic writes. They take no lock, so only age tells that nobody is at them."""
    with suppress(OSError):
        for name in filter(_PARTIAL.fullmatch, os.listdir(folder)):
            if time.time() - (folder / name).stat().st_mtime > _ABANDONED_SECONDS:
                (folder / name).unlink()


def write_json(path: Path, value: object) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    # A file name that is not UTF-8 holds lone surrogates, which become JSON escapes.
    write_atomically(path, text.encode(errors="backslashreplace"))


def text_encoding(head: bytes) -> str:
    """UTF-16 is what Windows PowerShell writes; everything else is taken as UTF-8."""
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def read_json_object(path: Path) -> dict[str, Any]:
    """A settings file. One that is missing or blank is empty."""
    try:
        data = path.read_bytes()
        text = data.decode(text_encoding(data))
        value = json.loads(text) if text.strip() else {}
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{path} is not valid JSON: line {error.lineno}: {error.msg}.") from None
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deeply to be a settings file.") from None
    if not isinstance(value, dict):
        raise InvalidInput(f"{path} must hold one JSON object, in braces.")
    return value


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
