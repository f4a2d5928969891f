"""Codex CLI's rollouts."""

from tellback.readers.codex.reader import CodexReader

__all__ = ["CodexReader"]
