"""Keeps what it takes to undo a change. A receipt is no copy of the file, which may hold others' keys."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from tellback.core.files import make_private_folder, write_atomically

T = TypeVar("T")


class Splice(NamedTuple):
    """The stretch of a changed text that differs, and what stood there before."""

    start: int
    end: int
    replaced: str

    @classmethod
    def between(cls, before: str, after: str) -> "Splice":
        start = _shared_start(before, after)
        tail = _shared_start(before[start:][::-1], after[start:][::-1])
        return cls(start, len(after) - tail, before[start : len(before) - tail])

    def undo(self, text: str) -> str:
        return text[: self.start] + self.replaced + text[self.end :]


def _shared_start(*texts: str) -> int:
    return len(os.path.commonprefix(texts))  # noqa: RUF071 - these are texts, not paths


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def save_receipt(home: Path, subject: str, receipt: object) -> None:
    make_private_folder(home)
    make_private_folder(home / "setup")
    write_atomically(_path(home, subject), msgspec.json.encode(receipt))


def load_receipt(home: Path, subject: str, shape: type[T]) -> T | None:
    try:
        return msgspec.json.decode(_path(home, subject).read_bytes(), type=shape)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def drop_receipt(home: Path, subject: str) -> None:
    _path(home, subject).unlink(missing_ok=True)


def _path(home: Path, subject: str) -> Path:
    return home / "setup" / f"{digest(subject)[:16]}.json"
