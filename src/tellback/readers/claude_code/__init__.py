"""Claude Code's transcripts."""

from tellback.readers.claude_code.reader import ClaudeCodeReader

__all__ = ["ClaudeCodeReader"]
