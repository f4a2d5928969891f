"""What was forgotten, so that no log, rebuild or import brings it back. Only ids and spans are held.

Each agent has its own, which travel with it and bind no other agent.
The library has them all, and outlives a forgotten agent.
"""

from pathlib import Path

import msgspec
from msgspec import Struct

from tellback.core.errors import AgentUnavailable, InvalidInput
from tellback.core.files import read_json_object, write_atomically

FILE = "forgotten.json"


class Cut(Struct, frozen=True, array_like=True):
    """Text to take out of one line.

    The line is known by its length and by a digest of what is left, and of its owner where it has one.
    """

    length: int
    spans: tuple[tuple[int, int, int], ...]
    """The number of a string in the line, and a start and an end in it."""
    result: str


class Tombstones(Struct, omit_defaults=True):
    sessions: set[str] = set()
    messages: set[str] = set()
    """Those of forgotten sessions, since a fork's log repeats them under another session."""
    cuts: set[Cut] = set()
    cut_places: set[str] = set()
    """The messages, lines and side files that had a cut. An import leaves out other versions of them."""
    pending: bool = False
    """The agent's files may still hold some of it."""

    def __bool__(self) -> bool:
        return bool(self.sessions or self.messages or self.cuts or self.cut_places)

    def __or__(self, other: "Tombstones") -> "Tombstones":
        return Tombstones(
            self.sessions | other.sessions,
            self.messages | other.messages,
            self.cuts | other.cuts,
            self.cut_places | other.cut_places,
            self.pending or other.pending,
        )


def load_tombstones(*folders: Path) -> Tombstones:
    tombstones = Tombstones()
    for path in (folder / FILE for folder in folders):
        try:
            if path.exists() and not path.is_file():
                raise InvalidInput("it is not a plain file")
            tombstones |= msgspec.convert(read_json_object(path), Tombstones)
        except (ValueError, msgspec.ValidationError, OSError):
            message = f"{path}, the list of what was forgotten, cannot be read; mend or remove it."
            raise AgentUnavailable(message, "damaged") from None
    return tombstones


def save_tombstones(folder: Path, tombstones: Tombstones) -> None:
    write_atomically(folder / FILE, msgspec.json.format(msgspec.json.encode(tombstones), indent=1))
