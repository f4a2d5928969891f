"""Indexes one agent's share of a plan."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tellback.agents.agent import LocalAgent
from tellback.core.run import Run
from tellback.ingest.batch import BATCH_BYTES, batch_for, passing_over_faults
from tellback.ingest.follow import UnreadableLog, follow_file, follow_part
from tellback.ingest.plan import Packed, Task
from tellback.ingest.replay import replay_unread_copies
from tellback.ingest.routing import Router, first_session
from tellback.ingest.seen import Seen
from tellback.readers.base import BadRecord, Part
from tellback.readers.registry import reader_named


def index_agent(agent: LocalAgent, tasks: Sequence[Task], run: Run) -> None:
    with passing_over_faults(agent, run), batch_for(agent, run) as batch:
        replay_unread_copies(batch)
        for file, tool in tasks:
            batch.renew_if_due()
            try:
                if (reader := reader_named(tool)) is None:
                    raise UnreadableLog(f"no reader for {tool} logs is installed")
                follow_file(batch, file, reader)
            except UnreadableLog as error:
                run.problem(file.path, None, f"cannot be read: {error}")


def index_packed(router: Router, packed: Packed, seen: Seen, run: Run) -> None:
    path = Path(packed.file.path)
    waiting: dict[LocalAgent, list[Part]] = {}
    databases: set[str] = set()
    size, before = 0, run.report.messages
    for part in _guarded_parts(packed, run):
        session = first_session(packed.reader, path, [part.lines], router.forgotten)
        if session and (agent := router.route(packed.source, path, session)):
            waiting.setdefault(agent, []).append(part)
            databases.add(str(agent.database))
            size += len(part.lines)
        if size >= BATCH_BYTES or run.is_out_of_time:
            _index_parts(packed, waiting, run)
            run.check_time()
            run.advance(size)
            size = 0
    _index_parts(packed, waiting, run)
    run.advance(size)
    run.report.files += run.report.messages > before
    if run.is_complete:
        seen.remember(packed.file, packed.stamp, databases | packed.earlier_databases)


def _guarded_parts(packed: Packed, run: Run) -> Iterator[Part]:
    try:
        yield from packed.parts
    except (BadRecord, OSError) as error:
        run.problem(packed.file.path, None, str(error))


def _index_parts(packed: Packed, waiting: dict[LocalAgent, list[Part]], run: Run) -> None:
    for agent, parts in waiting.items():
        with passing_over_faults(agent, run), batch_for(agent, run) as batch:
            replay_unread_copies(batch)
            for part in parts:
                follow_part(batch, packed.file, packed.reader, part)
    waiting.clear()
