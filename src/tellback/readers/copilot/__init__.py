"""Copilot CLI's event logs."""

from tellback.readers.copilot.reader import CopilotReader

__all__ = ["CopilotReader"]
