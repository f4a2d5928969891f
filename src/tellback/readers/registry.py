"""The readers that are installed."""

from functools import cache
from pathlib import Path, PurePath

from tellback.readers.base import Reader, Sample


@cache
def all_readers() -> tuple[type[Reader], ...]:
    from tellback.readers.claude_code import ClaudeCodeReader

    return (ClaudeCodeReader,)


def reader_named(tool: str) -> type[Reader] | None:
    return next((reader for reader in all_readers() if reader.tool == tool), None)


def reader_for(sample: Sample) -> type[Reader] | None:
    return next((reader for reader in all_readers() if reader.recognises(sample)), None)


def is_side_file(path: PurePath) -> bool:
    return any(reader.is_side_file(path) for reader in all_readers())


def standard_folders() -> list[Path]:
    return [folder for reader in all_readers() for folder in reader.standard_folders()]


def agent_drop_folders() -> list[Path]:
    """Claude Code's `projects/`, where people unpack agents and `--in-place` keeps them."""
    from tellback.readers.claude_code import ClaudeCodeReader

    return ClaudeCodeReader.standard_folders()
