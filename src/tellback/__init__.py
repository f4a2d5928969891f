"""Tellback remembers what you and your AI agents said, and finds it again."""

from tellback.version import __version__

__all__ = ["__version__"]
