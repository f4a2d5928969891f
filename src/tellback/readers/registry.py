"""The readers that are installed: Tellback's own, and those that other packages add."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path, PurePath

from tellback.readers.base import Reader, Sample
from tellback.readers.claude_code.layout import projects_folders

# By tool, so that following a known log imports one reader only.
_BUILT_IN = {
    "claude-code": ("claude_code.reader", "ClaudeCodeReader"),
    "codex": ("codex", "CodexReader"),
    "gemini": ("gemini", "GeminiReader"),
    "copilot": ("copilot", "CopilotReader"),
    "cursor": ("cursor", "CursorReader"),
    "opencode": ("opencode", "OpenCodeReader"),
    "chatgpt": ("chatgpt", "ChatGptReader"),
    "claude-ai": ("claude_ai", "ClaudeAiReader"),
    "plain": ("plain", "PlainReader"),
}


def all_readers() -> Iterator[type[Reader]]:
    """In the order in which they are asked. Plain chat comes last, as many formats look like it."""
    yield from (_built_in(tool) for tool in _BUILT_IN if tool != "plain")
    yield from _plug_ins()
    yield _built_in("plain")


def reader_named(tool: str) -> type[Reader] | None:
    if tool in _BUILT_IN:
        return _built_in(tool)
    return next((reader for reader in _plug_ins() if reader.tool == tool), None)


def reader_for(sample: Sample) -> type[Reader] | None:
    for reader in all_readers():
        try:
            if reader.recognises(sample):
                return reader
        except Exception:  # a reader that trips over a stranger's file has not recognised it
            continue
    return None


def is_side_file(path: PurePath) -> bool:
    return any(reader.is_side_file(path) for reader in all_readers())


def standard_folders() -> list[Path]:
    return [folder for reader in all_readers() for folder in reader.standard_folders()]


def agent_drop_folders() -> list[Path]:
    """Claude Code's `projects/`, where people unpack agents and `--in-place` keeps them."""
    return projects_folders()


@cache
def _built_in(tool: str) -> type[Reader]:
    module, name = _BUILT_IN[tool]
    reader: type[Reader] = getattr(import_module(f"tellback.readers.{module}"), name)
    return reader


@cache
def _plug_ins() -> list[type[Reader]]:
    from tellback.readers.plug_ins import load_plug_ins

    return load_plug_ins(taken=_BUILT_IN)
