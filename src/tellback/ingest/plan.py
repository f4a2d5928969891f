"""Lists the files of a source, and holds what a run of the indexer has to read of them."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, field

from tellback.agents.agent import DATABASE, LocalAgent
from tellback.core.run import Run, as_text
from tellback.core.settings import Source
from tellback.core.times import parse_timestamp
from tellback.readers.base import Part, Reader

_NEVER_LOGS = frozenset({".git", ".venv", "node_modules", "__pycache__", "__MACOSX"})


class Found(Struct, gc=False):
    path: str
    label: str
    """The path as it is stored."""
    size: int
    modified_ns: int

    @property
    def folder(self) -> str:
        return self.path.rpartition(os.sep)[0]

    @property
    def stamp(self) -> str:
        return f"{self.size}:{self.modified_ns}"

    @property
    def modified(self) -> str | None:
        return parse_timestamp(self.modified_ns / 1e9)


def found_file(path: str, status: os.stat_result) -> Found:
    return Found(path, as_text(path), status.st_size, status.st_mtime_ns)


def scan(path: str, run: Run) -> Iterator[Found]:
    """Yield every file with something in it.

    Agents' folders are passed over, and so is a source that is gone.
    """
    try:
        status = os.stat(path)
    except OSError:
        return
    if stat.S_ISDIR(status.st_mode):
        yield from _scan_folder(path, run, {path})
    elif stat.S_ISREG(status.st_mode) and status.st_size:
        yield found_file(path, status)


def _scan_folder(folder: str, run: Run, visited: set[str]) -> Iterator[Found]:
    run.check_time()
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        run.problem(folder, None, f"the folder cannot be read: {error.strerror}")
        return
    if any(entry.name == DATABASE for entry in entries):
        return
    for entry in entries:
        try:
            if entry.is_file():
                status = os.stat(entry)  # on Windows, the listing's size is stale while a file is open
                if status.st_size and not entry.name.startswith("."):
                    yield found_file(entry.path, status)
            elif entry.is_dir() and entry.name not in _NEVER_LOGS:
                # Links are followed, each target once, so that a loop of them ends.
                target = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                if target not in visited:
                    visited.add(target)
                    yield from _scan_folder(target, run, visited)
        except OSError:
            continue  # deleted since the listing


class Task(NamedTuple):
    file: Found
    tool: str


class Packed(NamedTuple):
    """A file whose sessions may belong to several agents."""

    source: Source
    file: Found
    reader: type[Reader]
    parts: Iterator[Part]
    stamp: str
    earlier_databases: frozenset[str]
    """Those that its unchanged sessions went into."""


class Plan(Struct):
    jobs: dict[LocalAgent, list[Task]] = field(default_factory=dict)
    packed: list[Packed] = field(default_factory=list)
    title_files: list[Found] = field(default_factory=list)
    size: int = 0

    def add(self, agent: LocalAgent, task: Task, offset: int = 0) -> None:
        self.jobs.setdefault(agent, []).append(task)
        self.size += max(task.file.size - offset, 0)
