"""Builds an agent's index anew from its kept copies, in one transaction.

A second connection goes on seeing the old contents until the commit. From there come the vectors, and
whatever no copy holds: chat, episodes, and the messages of a copy that is missing or damaged.
"""

from collections.abc import Sequence
from functools import cache

from msgspec import structs

from tellback.agents.agent import LocalAgent
from tellback.archive import copies
from tellback.core.run import Run
from tellback.ingest.batch import Batch, batch_for
from tellback.ingest.carry import Carrier, carry_vectors
from tellback.ingest.jobs import passing_over_faults
from tellback.ingest.replay import replay, replay_unread_copies
from tellback.privacy.masking import mask
from tellback.readers.registry import reader_named
from tellback.store import history, logs
from tellback.store.database import Database
from tellback.store.logs import LogRow
from tellback.store.writer import Writer

LOST = ".lost"
"""Ends the `copy` of a row that stands for messages whose copy is gone."""


def rebuild_agents(agents: Sequence[LocalAgent], run: Run) -> None:
    run.total_bytes += sum(sum(copies.list_copies(agent.conversations).values()) for agent in agents)
    for agent in agents:
        with passing_over_faults(agent, run):
            with batch_for(agent, run) as batch:
                replay_unread_copies(batch)
            with batch_for(agent, run, atomic=True) as batch, agent.read() as old:
                rebuild(batch, old)


def rebuild(batch: Batch, old: Database) -> None:
    """`old` sees the database as it was before the batch began."""
    database = batch.database
    rows = {log.id or 0: log for log in logs.all_logs(database)}
    headers = {number: header for number, log in rows.items() if (header := _header(batch, log))}
    history.clear(database)
    batch.writer = Writer(database)
    batch.record_versions()
    whole = [number for number in sorted(headers) if _replay_whole(batch, rows[number], headers[number])]
    batch.run.report.files += len(headers)
    # Rows that the caller removed are accounted for, like those that were read whole.
    removed = [log.id or 0 for log in logs.all_logs(old) if log.id not in rows]

    @cache
    def stand_in(number: int) -> int | None:
        return _stand_in(batch, rows[number], was_read=number in headers) if number in rows else None

    carrier = Carrier(old, batch, lambda text: mask(text)[0])
    carrier.carry_messages(lambda number, _: stand_in(number), except_logs=[*whole, *removed])
    carrier.carry_the_rest(keep_active=True)
    carry_vectors(old, database)


def _header(batch: Batch, log: LogRow) -> copies.Header | None:
    folder = batch.agent.conversations
    header = copies.read_header(folder / log.copy) if copies.size_of(folder, log.copy) > 0 else None
    return header if header and reader_named(header.tool) else None


def _replay_whole(batch: Batch, log: LogRow, header: copies.Header) -> bool:
    log = structs.replace(log, tool=header.tool)  # the row may come from a damaged database
    # From the path at which it was first read, since some formats name a session after its file.
    fresh = LogRow(
        id=log.id, path=header.path, part=log.part, tool=log.tool, copy=log.copy, is_exact=log.is_exact
    )
    logs.save_log(batch.database, fresh)
    replay(batch, log.copy, header)
    read = logs.log_of_copy(batch.database, log.copy) or fresh
    is_whole = read.is_current and read.copy_size == log.copy_size
    # The position in the source stays, since an inexact copy cannot tell it.
    kept = structs.replace(log, state=read.state, bad_lines=read.bad_lines)
    logs.save_log(batch.database, kept if is_whole else structs.replace(read, is_current=False))
    return is_whole


def _stand_in(batch: Batch, log: LogRow, *, was_read: bool) -> int | None:
    """The row for messages that only the database has. Later rebuilds then know to carry them too."""
    if not log.copy.endswith(LOST):
        place = str(batch.agent.conversations / log.copy)
        batch.run.problem(place, None, "the kept copy cannot be read whole; its messages were carried over")
    if not was_read:
        # If the log still exists, the next run keeps it anew.
        logs.save_log(batch.database, structs.replace(log, is_current=False, state=b"{}"))
        return log.id
    return lost_row(batch.database, log, log.copy + LOST)


def lost_row(database: Database, log: LogRow, name: str) -> int | None:
    """The row of this name, made if need be, for messages of `log` that no copy holds."""
    lost = logs.log_of_copy(database, name) or LogRow(
        path=log.path, tool=log.tool, copy=name, copy_size=1, is_current=False, is_exact=False
    )
    logs.save_log(database, lost)
    return lost.id
