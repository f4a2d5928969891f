"""Grows a corpus of any size from a folder of Claude Code logs.

Each copy gets fresh ids, other dates and partly other words, so that no tool gains from de-duplicating.
"""

import hashlib
import random
import re
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

from tellback.readers.streams import open_log

PROJECTS = 32
_CHANGED_WORDS = 0.15
_SYLLABLES = [f"{consonant}{vowel}".encode() for consonant in "bdklmnprstvz" for vowel in "aiou"]
# A word counts only between spaces, which no key or type name of JSON has.
_SLOT = re.compile(
    rb"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:msg|toolu|req)_[A-Za-z0-9]{16,}"
    rb'|(?<="timestamp":")\d{4}-\d\d-\d\d|"cwd":"[^"]*"|github\.com[:/][\w-]+|(?<= )[a-z]{5,}(?= ))'
)


def gather(source: Path, target: Path) -> None:
    """Fill `target`, laid out like Claude Code's `projects/`, with that tool's logs from any folder."""
    for path in sorted(each for each in source.rglob("*.jsonl*") if each.suffix in (".jsonl", ".zst")):
        with open_log(path) as stream:
            data = stream.read()
        if b'"parentUuid"' in data[:100_000]:
            file = target.joinpath(*_place(path.relative_to(source)))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.with_name(file.name.removesuffix(".zst")).write_bytes(data)


def grow(source: Path, target: Path, size: int) -> None:
    """Fill `target`, laid out like Claude Code's `projects/`, with about `size` bytes."""
    paths = [path for path in sorted(source.rglob("*.jsonl")) if path.stat().st_size]
    templates = {path: _SLOT.split(path.read_bytes()) for path in paths}
    slots = {slot for pieces in templates.values() for slot in pieces[1::2]}
    if not slots:
        raise SystemExit(f"{source} holds no Claude Code logs.")
    written = copy = 0
    while written < size:
        change = _changer(copy)
        values = {slot: change(slot) for slot in sorted(slots)}
        for path, template in templates.items():
            project, *inside = _place(path.relative_to(source))
            number = (int(_hash(project.encode(), 0), 16) + copy) % PROJECTS
            pieces = template.copy()
            pieces[1::2] = [values[slot] or _of_project(slot, number) for slot in template[1::2]]
            name = _SLOT.sub(lambda match: change(match[0]), "/".join(inside).encode()).decode()  # noqa: B023
            file = target / f"-work-project-{number}" / re.sub(r"agent-(\w+)", rf"agent-\g<1>{copy:x}", name)
            file.parent.mkdir(parents=True, exist_ok=True)
            written += file.write_bytes(b"".join(pieces))
            if written >= size:
                break
        copy += 1


def _of_project(slot: bytes, number: int) -> bytes:
    """A project's own folder or remote. Copies that shared a remote would be indexed as one project."""
    if slot.startswith(b'"cwd"'):
        return b'"cwd":"/work/project-%d"' % number
    return b"%s-%d" % (slot, number)


def _place(path: Path) -> tuple[str, ...]:
    """The project's folder, and the path inside it."""
    parts = path.parts[path.parts.index("projects") + 1 :] if "projects" in path.parts else path.parts[-2:]
    return parts if len(parts) > 1 else ("logs", *parts)


def _hash(value: bytes, copy: int) -> str:
    return hashlib.sha256(b"%d:%s" % (copy, value)).hexdigest()


def _changer(copy: int) -> Callable[[bytes], bytes]:
    chance = random.Random(copy)

    def change(slot: bytes) -> bytes:
        if slot.startswith((b'"cwd"', b"github.")):
            return b""
        if slot.isalpha():
            is_changed = copy and chance.random() < _CHANGED_WORDS
            return slot + b"".join(chance.choices(_SYLLABLES, k=2)) if is_changed else slot
        if len(slot) == len("2026-01-31"):
            return (date.fromisoformat(slot.decode()) - timedelta(days=copy)).isoformat().encode()
        new = _hash(slot, copy)
        if b"_" in slot:
            return slot.partition(b"_")[0] + b"_" + new[:24].encode()
        return "-".join([new[:8], new[8:12], f"4{new[13:16]}", f"a{new[17:20]}", new[20:32]]).encode()

    return change
