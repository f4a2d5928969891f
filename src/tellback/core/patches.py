"""The one form in which edits are stored, whichever tool made them.

    *** Update File: src/cart.py
    *** Move to: src/basket.py
     a shared line
    -a removed line
    +an added line
    @@
    +the next hunk

`*** Add File:` and `*** Delete File:` start the other two operations. Every line of a file has a
prefix, so none can pass for a header.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Literal

Operation = Literal["add", "update", "delete"]

_HEADERS: dict[Operation, str] = {
    "add": "*** Add File: ",
    "update": "*** Update File: ",
    "delete": "*** Delete File: ",
}
_MOVE = "*** Move to: "
# Matching lines can take cubic time. Above this many pairs, only the shared ends are context.
_MOST_LINE_PAIRS = 250_000
# The same for text that is little but repeats of one line, which is the slowest to match.
_MOST_EQUALS_A_LINE = 10


@dataclass
class FileChange:
    """What a patch does to one file. Lines come without prefix or line ending."""

    path: str
    operation: Operation
    """`add` also stands for writing a whole file over an existing one."""
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    moved_to: str | None = None


def add_file(path: str, content: str) -> str:
    return "\n".join([_header("add", path), *_prefixed("+", _lines(content))])


def delete_file(path: str) -> str:
    return _header("delete", path)


def update_file(path: str, replacements: Iterable[tuple[str, str]]) -> str:
    """A hunk for each pair of old and new text."""
    hunks = ["\n".join(_hunk(_lines(old), _lines(new))) for old, new in replacements if old or new]
    return "\n".join(filter(None, [_header("update", path), "\n@@\n".join(hunks)]))


def from_apply_patch(text: str) -> str:
    """The input of an `apply_patch` tool without its envelope and anchors. Empty if it names no file."""
    kept: list[str] = []
    for line in _lines(text):
        if line.startswith((*_HEADERS.values(), _MOVE)):
            kept.append(line.rstrip())
        elif line.strip() == "*** End Patch" and not line.startswith(" "):
            break
        elif kept and line.startswith("@@"):
            if not kept[-1].startswith(("*** ", "@@")):
                kept.append("@@")
        elif kept and not line.startswith("*** "):
            kept.append(line if line.startswith(("+", "-", " ")) else f" {line}")
    return "\n".join(kept)


def parse_patch(text: str) -> list[FileChange]:
    """The changes in a stored patch. One that was cut short gives those before the cut."""
    changes: list[FileChange] = []
    for line in _lines(text):
        if line.startswith("*** "):
            for operation, header in _HEADERS.items():
                if line.startswith(header):
                    changes.append(FileChange(line.removeprefix(header), operation))
            if changes and line.startswith(_MOVE):
                changes[-1].moved_to = line.removeprefix(_MOVE)
        elif changes and line.startswith("+"):
            changes[-1].added.append(line[1:])
        elif changes and line.startswith("-"):
            changes[-1].removed.append(line[1:])
    return changes


def _header(operation: Operation, path: str) -> str:
    return _HEADERS[operation] + path.replace("\n", " ")


def _lines(text: str) -> list[str]:
    # Not splitlines(): git does not end a line at a form feed or U+2028.
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _prefixed(prefix: str, lines: list[str]) -> list[str]:
    return [prefix + line for line in lines]


def _hunk(old: list[str], new: list[str]) -> list[str]:
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    changed = _difference(old[start : len(old) - end], new[start : len(new) - end])
    return _prefixed(" ", old[:start]) + changed + _prefixed(" ", old[len(old) - end :])


def _shared_start(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def _difference(old: list[str], new: list[str]) -> list[str]:
    counts = Counter(new)
    equal_pairs = sum(counts[line] for line in old)
    is_worth_matching = 0 < equal_pairs <= _MOST_EQUALS_A_LINE * (len(old) + len(new))
    if len(old) * len(new) > _MOST_LINE_PAIRS or not is_worth_matching:
        return _prefixed("-", old) + _prefixed("+", new)
    lines: list[str] = []
    for tag, old_start, old_stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            lines += _prefixed(" ", old[old_start:old_stop])
        else:
            lines += _prefixed("-", old[old_start:old_stop]) + _prefixed("+", new[new_start:new_stop])
    return lines
