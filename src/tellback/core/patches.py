"""The one form in which edits are stored, whichever tool made them, and what a stored call did to files.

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

import posixpath
import re
import shlex
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import islice
from typing import Literal, NamedTuple

from tellback.core.records import Message

FileOperation = Literal["add", "update", "delete"]

_HEADERS: dict[FileOperation, str] = {
    "add": "*** Add File: ",
    "update": "*** Update File: ",
    "delete": "*** Delete File: ",
}
_MOVE = "*** Move to: "
# Matching lines can take cubic time. Above this many pairs, only the shared ends are context.
_MOST_LINE_PAIRS = 250_000
# The same for text that is little but repeats of one line, which is the slowest to match.
_MOST_EQUALS_A_LINE = 10

Operation = Literal["add", "update", "delete", "move", "commit", "delegate"]

_SHORTEST_LINE = 4
_LONGEST_COMMAND = 200_000
_LONGEST_QUOTED_STATEMENT = 10_000  # shlex takes quadratic time
_LONGEST_PATH = 1024
_MOST_PATHS = 200
_MOST_CHANGES = 10_000

_GIT = r"\bgit(?:\s+-[Cc]\s+\S+|\s+--[\w-]+(?:=\S+)?){0,20}\s+"
_MAKES_A_COMMIT = re.compile(_GIT + r"(?:commit|merge|revert|cherry-pick)(?![\w-])|\bgh pr merge\b")
_MAY_CHANGE_FILES = re.compile(r"\b(?:rm|mv|sed|unlink|apply_patch)\b|<<")
_HEREDOC = re.compile(r"""<<-?\s*\\?(['"]?)(\w+)\1""")
_WRITTEN_FILE = re.compile(r"""(?:(?<![\d&>])>>?|\btee\s++(?:-a\s++)?)\s*+(['"]?)([^\s'";|&<>]+)\1""")
_SEPARATORS = re.compile(r"&&|\|\||[;|\n]")
_DELEGATING_TOOLS = frozenset({"agent", "task", "spawn_agent", "wait_agent"})
_DRIVE = re.compile(r"[A-Za-z]:/")


@dataclass
class FileChange:
    """What a patch does to one file. Lines come without prefix or line ending."""

    path: str
    operation: FileOperation
    """`add` also stands for writing a whole file over an existing one."""
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    moved_to: str | None = None


def add_file(path: str, content: str) -> str:
    return "\n".join([_header("add", path), *_prefixed("+", _lines(content))])


def delete_file(path: str) -> str:
    return _header("delete", path)


def update_file(path: str, replacements: Iterable[tuple[str, str]]) -> str:
    """Return a patch with a hunk for each pair of old and new text."""
    hunks = ["\n".join(_hunk(_lines(old), _lines(new))) for old, new in replacements if old or new]
    return "\n".join(filter(None, [_header("update", path), "\n@@\n".join(hunks)]))


def from_apply_patch(text: str) -> str:
    """Return an `apply_patch` tool's input without envelope and anchors, or "" if it names no file."""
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
    """Return the changes in a stored patch. One that was cut short gives those before the cut."""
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


def _header(operation: FileOperation, path: str) -> str:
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


class Change(NamedTuple):
    """One thing that a tool call did. Lines are kept only as checksums."""

    operation: Operation
    path: str = ""
    """With forward slashes, and relative to the session's folder if it lies below that."""
    added: frozenset[int] = frozenset()
    removed: frozenset[int] = frozenset()


def line_checksum(line: str) -> int | None:
    """Return a line's checksum, or None for a trivial line.

    White space is left out, so that a formatter changes little.
    """
    packed = "".join(line.split())
    return zlib.crc32(packed.encode(errors="replace")) if len(packed) >= _SHORTEST_LINE else None


def _checksums(lines: Iterable[str]) -> frozenset[int]:
    return frozenset(filter(None, map(line_checksum, lines)))


def changes_of(call: Message, session_cwd: str | None) -> list[Change]:
    """Return what a tool call did to files, told from its stored text."""
    action, text, cwd = call.tool_action, call.text, call.cwd
    if action is None:
        # A subagent may commit, and its own log may be gone.
        return [Change("delegate")] if (call.tool_name or "").lower() in _DELEGATING_TOOLS else []
    root = _slashed(session_cwd or "")
    folder = _slashed(cwd or root)
    found = (
        _patch_changes(text, folder) if action == "edit" else _shell_changes(text[:_LONGEST_COMMAND], folder)
    )
    return [
        change._replace(path=change.path.removeprefix(f"{root}/")) if root else change
        for change in islice(found, _MOST_CHANGES)
    ]


def _patch_changes(text: str, folder: str) -> Iterator[Change]:
    for change in parse_patch(text):
        path = _joined(folder, change.moved_to or change.path)
        yield Change(change.operation, path, _checksums(change.added), _checksums(change.removed))
        if change.moved_to:
            yield Change("delete", _joined(folder, change.path))
            yield Change("move", path)


def _shell_changes(command: str, folder: str) -> Iterator[Change]:
    if ("git" in command or "gh pr" in command) and _MAKES_A_COMMIT.search(command):
        yield Change("commit")
    if not _MAY_CHANGE_FILES.search(command):
        return
    for line, document in _lines_and_documents(command):
        for statement in _SEPARATORS.split(line):
            words = _words(statement)
            if words[:1] == ["cd"] and len(words) == 2:
                folder = _joined(folder, words[1])
            yield from _statement_changes(words, folder)
        if document and "apply_patch" in line:
            yield from _patch_changes(from_apply_patch("\n".join(document)), folder)
        elif document and (written := _WRITTEN_FILE.search(line)) and re.search(r"\b(?:cat|tee)\b", line):
            yield Change("add", _joined(folder, written[2]), _checksums(document))


def _lines_and_documents(command: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each line of a script, with the here-document that it starts."""
    lines = iter(command.replace("\\\n", " ").split("\n"))
    for line in lines:
        if line.startswith("#"):
            continue
        document = []
        if opening := _HEREDOC.search(line):
            for inner in lines:
                if inner.strip() == opening[2]:
                    break
                document.append(inner)
        yield line, document


def _words(statement: str) -> list[str]:
    statement = statement.strip().lstrip("(")
    if not statement.startswith(("cd ", "rm ", "mv ", "sed ", "git ", "unlink ")):
        return []
    if not re.search(r"""['"\\#]""", statement):
        return statement.split()
    try:
        return shlex.split(statement[:_LONGEST_QUOTED_STATEMENT], comments=True)
    except ValueError:
        return []


def _statement_changes(words: list[str], folder: str) -> Iterator[Change]:
    if words[:2] == ["git", "-C"] and len(words) > 3:
        folder, words = _joined(folder, words[2]), ["git", *words[3:]]
    program, *arguments = (words[1:] if words[:1] == ["git"] else words) or [""]
    names = [
        word for word in arguments if word and not word.startswith("-") and not re.match(r"\d?[<>]", word)
    ]
    paths = [_joined(folder, name) for name in names[:_MOST_PATHS]]
    if program in ("rm", "unlink"):
        yield from (Change("delete", path) for path in paths)
    elif program == "mv" and len(paths) > 1:
        yield from (Change("delete", path) for path in paths[:-1])
        yield Change("move", paths[-1])
    elif program == "sed" and any(word.startswith(("-i", "--in-place")) for word in arguments):
        yield from (Change("update", path) for path in paths[1:])


def _slashed(path: str) -> str:
    return path.replace("\\", "/").rstrip("/")


def _joined(folder: str, path: str) -> str:
    path = path.replace("\\", "/")
    is_absolute = path.startswith(("/", "~", "[[")) or _DRIVE.match(path)
    return posixpath.normpath(path if is_absolute else posixpath.join(folder, path))[:_LONGEST_PATH]
