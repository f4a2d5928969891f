"""Tellback remembers what you and your AI agents said, and finds it again.

The names here and in `tellback.readers` are the public API. Every other module may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tellback.core import __version__
from tellback.core.errors import InvalidInput, NotFound, TellbackError

if TYPE_CHECKING:
    from tellback.assistant.chat.store import LocalConversationStore
    from tellback.library import Library
    from tellback.team_library import TeamLibrary

__all__ = [
    "InvalidInput",
    "Library",
    "LocalConversationStore",
    "NotFound",
    "TeamLibrary",
    "TellbackError",
    "__version__",
]

# Imported on first use, so that `tellback --help` does not pay for them.
_HOMES = {
    "Library": "tellback.library",
    "LocalConversationStore": "tellback.assistant.chat.store",
    "TeamLibrary": "tellback.team_library",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'tellback' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
