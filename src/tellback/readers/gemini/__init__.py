"""Gemini CLI's chats."""

from tellback.readers.gemini.reader import GeminiReader

__all__ = ["GeminiReader"]
