"""Indexes kept copies. Recovery from a kill, a rebuild, a repair, an export and an import all end here."""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec import structs

from tellback.agents.agent import LocalAgent
from tellback.archive import copies
from tellback.core.run import Run
from tellback.ingest.batch import Batch, batch_for, passing_over_faults
from tellback.ingest.log_indexer import LogIndexer
from tellback.ingest.swap import settle
from tellback.readers.registry import reader_named
from tellback.store import logs, reading, writer
from tellback.store.database import Database
from tellback.store.logs import LogRow


def replay_unread_copies(batch: Batch, prefix: str = "") -> bool:
    """Index whatever the archive has and the database lacks. Return whether there was any."""
    folder = batch.agent.conversations
    if not prefix or (folder / copies.SWAP).exists():
        settle(folder, batch.database)
    sizes = copies.list_copies(folder, prefix)
    known = logs.copy_sizes(batch.database, sizes)
    unread = copies.in_order(folder, (name for name, size in sizes.items() if size > known.get(name, 0)))
    for name, header in unread:
        while not replay(batch, name, header):
            pass
    return bool(unread)


def replay(batch: Batch, name: str, header: copies.Header) -> bool:
    """Index the rest of a copy. False if another process read on meanwhile, so that this one must restart."""
    folder, database = batch.agent.conversations, batch.database
    reader = reader_named(header.tool)
    if reader is None:
        batch.run.problem(str(folder / name), None, f"no reader for {header.tool} logs is installed")
        return True
    log = logs.log_of_copy(database, name) or _adopt(batch, name, header)
    indexer = LogIndexer(log, reader, partial(copies.read_side_file, folder, name), batch)
    indexer.lines.state.namesake = header.namesake
    try:
        for frame in copies.read_frames(folder / name, log.copy_size):
            if frame.data:
                batch.met_forgotten |= indexer.feed(frame.data, frame.header.modified) is not None
            else:
                indexer.lines.ids |= frame.header.ids
                log.is_exact &= frame.header.exact
                log.path = frame.header.path
            batch.run.advance(frame.end - log.copy_size)
            log.copy_size = frame.end
            if batch.is_due:
                indexer.save()
                batch.renew()
                if logs.log_of_copy(database, name) != log:
                    return False
    except copies.DamagedCopy as error:
        batch.run.problem(str(folder / name), None, f"the kept copy is damaged ({error})")
        # Never appended to again: if the log still exists, it gets a new copy.
        log.is_current = False
    if header.closed and not header.part:
        log.first_line = ""  # so that no file is taken for its continuation
    indexer.save()
    return True


def _adopt(batch: Batch, name: str, header: copies.Header) -> LogRow:
    log = logs.row_of(header, name)
    (logs.make_current if log.is_current and log.path else logs.save_log)(batch.database, log)
    batch.run.report.files += 1
    return log


def rebuild_agents(agents: Sequence[LocalAgent], run: Run) -> None:
    """Build each agent's index anew from its archive, in one transaction."""
    from tellback.store.rescue import rescue_messages

    run.total_bytes += sum(sum(copies.list_copies(agent.conversations).values()) for agent in agents)
    for agent in agents:
        with passing_over_faults(agent, run):
            with batch_for(agent, run) as batch:
                replay_unread_copies(batch)
            with batch_for(agent, run, atomic=True) as batch, agent.read() as old:
                for log in rescue_messages(
                    batch.database, agent.conversations, batch.tombstones, thorough=True
                ):
                    reason = "the kept copy cannot be read whole; its messages were saved in a journal"
                    run.problem(str(agent.conversations / log.copy), None, reason)
                may_hold_secrets = reading.has_older_masker(old)
                rebuild(batch, old)
            if may_hold_secrets:
                with agent.borrow() as database:
                    database.erase_deleted()


def rebuild(batch: Batch, old: Database, without: Collection[str] = ()) -> None:
    """Empty the database and read every copy again. `old` still sees what it held, and gives the vectors."""
    from tellback.embedding.worker import reuse_vectors

    database, folder = batch.database, batch.agent.conversations
    rows = {log.copy: log for log in logs.all_logs(database)}
    writer.clear(database)
    batch.writer = writer.Writer(database)
    batch.record_versions()
    for name, header in copies.in_order(folder, copies.list_copies(folder).keys() - set(without)):
        if name in rows and reader_named(header.tool):
            replay_at_position(batch, rows.pop(name), header)
        else:
            replay(batch, name, header)
    for log in rows.values():  # if such a log still exists, the next run keeps it anew
        logs.save_log(database, structs.replace(log, is_current=False, state=b"{}"))
    batch.flush()
    reuse_vectors(old, database)


def replay_at_position(batch: Batch, log: LogRow, header: copies.Header) -> None:
    """Index a whole copy, and keep what its row says of how far its log has been read."""
    log = structs.replace(log, tool=header.tool)  # the row may come from a damaged database
    # From the path at which it was first read, since some formats name a session after its file.
    fresh = structs.replace(logs.row_of(header, log.copy), id=log.id, is_exact=log.is_exact)
    logs.save_log(batch.database, fresh)
    replay(batch, log.copy, header)
    batch.run.report.files += 1
    read = logs.log_of_copy(batch.database, log.copy) or fresh
    is_whole = read.is_current == fresh.is_current and read.copy_size == log.copy_size
    # The position in the source stays, since an inexact copy cannot tell it.
    kept = structs.replace(log, state=read.state, bad_lines=read.bad_lines)
    logs.save_log(batch.database, kept if is_whole else structs.replace(read, is_current=False))
