"""What a run of the indexer has to read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tellback.agents.agent import LocalAgent
from tellback.core.settings import Source
from tellback.ingest.scan import Found
from tellback.readers.base import Part, Reader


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


@dataclass
class Plan:
    jobs: dict[LocalAgent, list[Task]] = field(default_factory=dict)
    packed: list[Packed] = field(default_factory=list)
    size: int = 0

    def add(self, agent: LocalAgent, task: Task, offset: int = 0) -> None:
        self.jobs.setdefault(agent, []).append(task)
        self.size += max(task.file.size - offset, 0)
