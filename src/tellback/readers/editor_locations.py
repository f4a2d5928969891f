"""Where VS Code, the editors built on it, and their extensions keep their chats on this machine."""

from collections.abc import Callable
from pathlib import Path

FOLDERS: dict[str, Callable[[], list[Path]]] = {}
VARIABLES: tuple[str, ...] = ()
