"""One thing that `setup` would do."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tellback.core.errors import TellbackError


class SetupFailed(TellbackError):
    """A file or a service manager cannot be used."""


@dataclass(frozen=True, kw_only=True)
class Change:
    summary: str
    path: Path
    before: str
    after: str
    """The part of the file that changes. The rest may hold other programs' keys, and is never shown."""
    commands: list[list[str]] = field(default_factory=list)
    apply: Callable[[], None]
    next_step: str = ""

    def difference(self) -> list[str]:
        """Lines that start with `+`, `-` or a space."""
        lines = difflib.ndiff(self.before.splitlines(), self.after.splitlines())
        return [line for line in lines if not line.startswith("?")]
