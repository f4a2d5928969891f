"""What it takes to undo a registration. It is no copy of the file, which may hold other programs' keys."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec

from tellback.core.files import make_private_folder, write_atomically


class Receipt(msgspec.Struct, kw_only=True):
    entry: dict[str, Any] | None
    """The user's own entry of the same name, if there was one."""
    had_section: bool
    digest: str
    """Of the file as `setup` left it."""
    start: int
    end: int
    replaced: str | None
    """What stood between `start` and `end`. None if there was no file."""

    def is_of(self, text: str) -> bool:
        return self.digest == _digest(text)

    def original(self, text: str) -> str | None:
        return None if self.replaced is None else text[: self.start] + self.replaced + text[self.end :]


def make_receipt(before: str | None, after: str, entry: dict[str, Any] | None, had_section: bool) -> Receipt:
    old = before or ""
    start = _shared_start(old, after)
    tail = _shared_start(old[start:][::-1], after[start:][::-1])
    return Receipt(
        entry=entry,
        had_section=had_section,
        digest=_digest(after),
        start=start,
        end=len(after) - tail,
        replaced=None if before is None else old[start : len(old) - tail],
    )


def load_receipt(home: Path, file: Path) -> Receipt | None:
    try:
        return msgspec.json.decode(_path(home, file).read_bytes(), type=Receipt)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def save_receipt(home: Path, file: Path, receipt: Receipt | None) -> None:
    if receipt is None:
        _path(home, file).unlink(missing_ok=True)
        return
    make_private_folder(home)
    make_private_folder(home / "setup")
    write_atomically(_path(home, file), msgspec.json.encode(receipt))


def _shared_start(one: str, other: str) -> int:
    differences = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _path(home: Path, file: Path) -> Path:
    return home / "setup" / f"{_digest(str(file))[:16]}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
