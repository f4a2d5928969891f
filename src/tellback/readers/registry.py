"""The readers that are installed: Tellback's own, and those that other packages add."""

import warnings
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path, PurePath

import msgspec

from tellback.core.records import Message, Record, Usage
from tellback.core.times import parse_timestamp
from tellback.readers.base import BadRecord, Reader, Sample
from tellback.readers.locations import FOLDERS

# By tool, so that following a known log imports one reader only.
_BUILT_IN = {
    "claude-code": ("claude_code", "ClaudeCodeReader"),
    "codex": ("codex", "CodexReader"),
    "gemini": ("gemini", "GeminiReader"),
    "copilot": ("copilot", "CopilotReader"),
    "cursor": ("cursor", "CursorReader"),
    "cursor-editor": ("cursor_editor", "CursorEditorReader"),
    "vscode-copilot": ("vscode_copilot", "VsCodeCopilotReader"),
    "cline": ("cline", "ClineReader"),
    "pi": ("pi", "PiReader"),
    "antigravity": ("antigravity", "AntigravityReader"),
    "kiro": ("kiro", "KiroReader"),
    "opencode": ("opencode", "OpenCodeReader"),
    "chatgpt": ("chatgpt", "ChatGptReader"),
    "claude-ai": ("claude_ai", "ClaudeAiReader"),
    "tellback": ("journal", "JournalReader"),
    "plain": ("plain", "PlainReader"),
}

ENTRY_POINT_GROUP = "tellback.readers"


def all_readers() -> Iterator[type[Reader]]:
    """Yield the readers in the order in which they are tried.

    Plain chat comes last, as many formats look like it.
    """
    yield from (_built_in(tool) for tool in _BUILT_IN if tool != "plain")
    yield from plug_ins()
    yield _built_in("plain")


def reader_named(tool: str) -> type[Reader] | None:
    if tool in _BUILT_IN:
        return _built_in(tool)
    return next((reader for reader in plug_ins() if reader.tool == tool), None)


def reader_for(sample: Sample) -> type[Reader] | None:
    """Return the first reader that recognises the file."""
    for reader in all_readers():
        try:
            if reader.recognises(sample):
                return reader
        except Exception:  # a reader that trips over a stranger's file has not recognised it
            continue
    return None


def is_side_file(path: PurePath) -> bool:
    return any(reader.is_side_file(path) for reader in all_readers())


def standard_folders(*, with_plug_ins: bool = True) -> list[Path]:
    finders = [
        *FOLDERS.values(),
        *(reader.standard_folders for reader in (plug_ins() if with_plug_ins else ())),
    ]
    return [folder for find in finders for folder in find()]


@cache
def _built_in(tool: str) -> type[Reader]:
    module, name = _BUILT_IN[tool]
    reader: type[Reader] = getattr(import_module(f"tellback.readers.{module}"), name)
    return reader


@cache
def plug_ins() -> list[type[Reader]]:
    """Load the readers that other packages register as entry points."""
    from importlib.metadata import entry_points  # slow to import, and a known log needs no plug-in

    readers = []
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            reader = entry.load()
            if not issubclass(reader, Reader) or reader.tool in _BUILT_IN:
                raise TypeError("it is not a Reader with a `tool` name of its own")
            readers.append(_with_checks(reader))
        except Exception as error:  # one broken package must not stop all indexing
            warnings.warn(f"The log reader {entry.value} was left out: {error}", stacklevel=1)
    return readers


def _with_checks(reader: type[Reader]) -> type[Reader]:
    """Wrap a plug-in so that the types in its records are checked.

    A value of the wrong type then costs its own line. Further on, it would stop the whole run.
    """

    def read(self: Reader, line: bytes) -> Iterator[Record]:
        return map(_checked, reader.read(self, line))

    return type(reader.__name__, (reader,), {"read": read})


def _checked(record: object) -> Record:
    if not isinstance(record, Record):
        raise BadRecord(f"its reader gave a {type(record).__name__}, which is no record")
    try:
        checked: Record = msgspec.json.decode(msgspec.json.encode(record), type=type(record))
    except (msgspec.ValidationError, TypeError, UnicodeError) as error:
        raise BadRecord(f"its reader gave a wrong {type(record).__name__}: {error}") from None
    if isinstance(checked, Message | Usage):
        checked.timestamp = parse_timestamp(checked.timestamp)
    return checked
