"""The interface that every log reader implements.

To the indexer every log is JSON Lines that grow at the end. It hands a reader one line at a time,
remembers where it stopped, and keeps a copy. A format of another shape (a database, a zip, one big
document) is first unpacked by its reader into such logs, one a session.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, ClassVar

from tellback.core.records import Record
from tellback.readers.locations import FOLDERS

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class BadRecord(ValueError):
    """A line or a file cannot be read. It is skipped and reported with this reason."""


@dataclass(frozen=True)
class Sample:
    """The start of a file, by which its format is recognised."""

    path: Path
    head: bytes
    """The first 64 KB: decompressed, in UTF-8, without a BOM."""
    records: list[dict[str, Any]]
    """Those of its first lines that are JSON objects."""
    unchanged_before: float | None = None
    """When the file was last read whole, in epoch seconds. `unpack` may leave out parts older than that."""


@dataclass(frozen=True)
class Part:
    """One session of a file that is not JSON Lines."""

    name: str
    """The same in every later version of the file, such as the session's id."""
    lines: bytes
    """All that the file holds about it, as JSON Lines, ordered so that what is new comes last."""


@dataclass
class Log:
    """The log being read. It may be a kept copy whose original is gone, so never open `path`."""

    path: PurePath
    state: dict[str, Any] = field(default_factory=dict)
    """Small JSON data that is saved with the offset, for whatever later lines need of earlier ones."""
    side_file: Callable[[str], bytes | None] = lambda name: None
    """Reads a file in the reader's `side_folder`, by its relative name, and has it kept too."""


class Reader:
    """One log format. An instance reads one log, from the start or from where another stopped."""

    tool: ClassVar[str]
    """The name that `--tool` takes."""
    repeating_fields: ClassVar[tuple[str, ...]] = ()
    """JSON fields in which the tool repeats earlier messages. They are emptied once text is forgotten."""

    is_repeat = False
    """Whether the last line only repeated a message near it. It is dropped along with a forgotten one."""

    def __init__(self, log: Log) -> None:
        self.log = log

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        """Return whether the file that starts like this is in the reader's format."""
        raise NotImplementedError

    def read(self, line: bytes) -> Iterator[Record]:
        """Yield the records of one line. Raises `BadRecord` for a line that makes no sense."""
        raise NotImplementedError

    @property
    def copy_of(self) -> str | None:
        """The session of another tool from which the last line was imported, if it was."""
        return None

    @classmethod
    def standard_folders(cls) -> list[Path]:
        """Return the folders where the tool keeps its logs on this machine. They need not exist."""
        return FOLDERS.get(cls.tool, list)()

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        """Return whether this is one of the tool's other files, to skip unopened and unreported."""
        return False

    @classmethod
    def side_folder(cls, path: Path) -> Path | None:
        """Return the one folder from which the log at `path` may read side files."""
        return None

    @classmethod
    def extract_side_file(cls, path: Path, name: str) -> bytes | None:
        """Make a side file for the log at `path`, out of files that hold more than may be kept."""
        return None

    @classmethod
    def unpack(cls, sample: Sample) -> Iterator[Part] | None:
        """Return the sessions of a file that is not JSON Lines, or None for one that is."""
        return None
