"""What a tool call did to files, told from its stored text. Lines are kept only as checksums."""

import posixpath
import re
import shlex
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from tellback.core.patches import from_apply_patch, parse_patch
from tellback.core.records import Message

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


class Change(NamedTuple):
    operation: Operation
    path: str = ""
    """With forward slashes, and relative to the session's folder if it lies below that."""
    added: frozenset[int] = frozenset()
    removed: frozenset[int] = frozenset()


def line_checksum(line: str) -> int | None:
    """White space is left out, so that a formatter changes little. None for a trivial line."""
    packed = "".join(line.split())
    return zlib.crc32(packed.encode(errors="replace")) if len(packed) >= _SHORTEST_LINE else None


def _checksums(lines: Iterable[str]) -> frozenset[int]:
    return frozenset(filter(None, map(line_checksum, lines)))


def changes_of(call: Message, session_cwd: str | None) -> list[Change]:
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
    """Each line of a script, with the here-document that it starts."""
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
