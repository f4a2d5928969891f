"""Indexes one agent's share of a plan."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tellback.agents.agent import LocalAgent
from tellback.core.errors import AgentUnavailable
from tellback.core.run import Run
from tellback.ingest.batch import batch_for
from tellback.ingest.follow import UnreadableLog, follow_file
from tellback.ingest.plan import Task
from tellback.ingest.replay import replay_unread_copies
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


@contextmanager
def passing_over_faults(agent: LocalAgent, run: Run) -> Iterator[None]:
    """One agent that cannot be written does not stop the others. A full disk stops everything."""
    try:
        yield
    except AgentUnavailable as error:
        if error.status == "disk_full":
            raise
        run.is_complete = False
        run.problem(str(agent.database), None, str(error))
