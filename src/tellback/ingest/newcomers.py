"""Adds the files that no agent has yet to a plan: finds the format and the agent of each."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tellback.agents.agent import LocalAgent
from tellback.core.run import Run
from tellback.core.settings import Source
from tellback.ingest.plan import Found, Packed, Plan, Task
from tellback.ingest.routing import NewLog, Router, first_session
from tellback.ingest.seen import Seen, full_stamp
from tellback.readers.base import BadRecord, Reader
from tellback.readers.registry import is_side_file, reader_for
from tellback.readers.streams import SAMPLE_BYTES, chunks, is_just_begun, open_log, take_sample

# A session that was opened and never used leaves a few lines. More than this without a message is odd.
_LARGEST_PREAMBLE = 64 << 10


class Newcomers:
    def __init__(
        self, plan: Plan, router: Router, run: Run, seen: Seen, agent_of_folder: dict[str, LocalAgent]
    ) -> None:
        self._plan = plan
        self._router = router
        self._run = run
        self._seen = seen
        self._agent_of_folder = agent_of_folder
        self._sessionless: list[Task] = []
        self._logs: list[tuple[Task, NewLog]] = []

    def place(self, files: Sequence[tuple[Found, Source]], *, thorough: bool) -> None:
        for file, source in sorted(files, key=lambda item: _reading_order(item[0])):
            self._run.check_time()
            self._add_new(file, source, thorough)
        agents = self._router.route([log for _, log in self._logs], self._run.check_time)
        for (task, _), agent in zip(self._logs, agents, strict=True):
            if agent:
                self._agent_of_folder.setdefault(task.file.folder, agent)
                self._plan.add(agent, task)
            else:
                self._seen.remember(task.file, full_stamp(task.file))
        for task in self._sessionless:
            self._add_sessionless(task)

    def _add_new(self, file: Found, source: Source, thorough: bool) -> None:
        path, stamp = Path(file.path), full_stamp(file)
        if file.path != source.path and is_side_file(path):
            self._seen.remember(file, stamp)
            return
        try:
            read_at, databases = (None, frozenset()) if thorough else self._seen.last_read(file)
            sample = replace(take_sample(path), unchanged_before=read_at)
            reader = reader_for(sample)
            if reader is None:
                self._seen.remember(file, stamp)
                if not is_just_begun(sample):
                    self._run.problem(file.path, None, "not a log in any known format")
            elif (parts := reader.unpack(sample)) is not None:
                self._plan.packed.append(Packed(source, file, reader, parts, stamp, databases))
                self._plan.size += file.size
            else:
                self._add_log(Task(file, reader.tool), reader, source)
        except BadRecord as error:
            self._run.problem(file.path, None, str(error))
        except OSError as error:
            if error.filename != file.path:
                raise
            self._run.problem(file.path, None, f"cannot be read: {error.strerror}")

    def _add_log(self, task: Task, reader: type[Reader], source: Source) -> None:
        path = Path(task.file.path)
        with open_log(path) as stream:
            session = first_session(reader, path, chunks(stream, SAMPLE_BYTES), self._router.forgotten)
        if session is None:
            self._sessionless.append(task)
        else:
            self._logs.append((task, NewLog(source, path, reader, session)))

    def _add_sessionless(self, task: Task) -> None:
        """Give a log without sessions to its folder's agent, as it may hold the titles of those beside it."""
        if agent := self._agent_of_folder.get(task.file.folder):
            self._plan.add(agent, task)
        else:
            self._seen.remember(task.file, full_stamp(task.file))
            if task.file.size > _LARGEST_PREAMBLE:
                self._run.problem(task.file.path, None, f"looks like a {task.tool} log but holds no messages")


def _reading_order(file: Found) -> tuple[bool, str, int]:
    """Sort sessions before their subagents, and originals before the forks that repeat them."""
    name = os.path.basename(file.path)
    # Codex puts the time at which a session began in its name, which says more than the last change.
    return name.startswith("agent-"), name if name.startswith("rollout-") else "", file.modified_ns
