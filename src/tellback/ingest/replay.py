"""Indexes kept copies: what a killed run had copied but not committed, and everything in a rebuild."""

from functools import partial

from tellback.archive import copies
from tellback.ingest.batch import Batch
from tellback.ingest.ingest import Ingest
from tellback.ingest.swap import settle
from tellback.readers.registry import reader_named
from tellback.store import logs
from tellback.store.logs import LogRow


def replay_unread_copies(batch: Batch) -> None:
    folder = batch.agent.conversations
    settle(folder, batch.database)
    known = logs.copy_sizes(batch.database)
    unread = [name for name, size in copies.list_copies(folder).items() if size > known.get(name, 0)]
    headers = {name: header for name in unread if (header := copies.read_header(folder / name))}
    for name in sorted(headers, key=lambda name: (headers[name].kept, name)):
        while not replay(batch, name, headers[name]):
            pass


def replay(batch: Batch, name: str, header: copies.Header) -> bool:
    """False if another process read on in this copy meanwhile, so that this one must start again."""
    folder, database = batch.agent.conversations, batch.database
    reader = reader_named(header.tool)
    if reader is None:
        batch.run.problem(str(folder / name), None, f"no reader for {header.tool} logs is installed")
        return True
    log = logs.log_of_copy(database, name) or _adopt(batch, name, header)
    ingest = Ingest(log, reader, partial(copies.read_side_file, folder, name), batch)
    try:
        for frame in copies.read_frames(folder / name, log.copy_size):
            if frame.data:
                ingest.feed(frame.data, frame.header.modified)
                batch.count(len(frame.data))
            else:
                ingest.lines.ids |= frame.header.ids
                log.is_exact &= frame.header.exact
                log.path = frame.header.path
            batch.run.advance(frame.end - log.copy_size)
            log.copy_size = frame.end
            if batch.is_due:
                ingest.save_state()
                logs.save_log(database, log)
                batch.renew()
                if logs.log_of_copy(database, name) != log:
                    return False
    except copies.DamagedCopy as error:
        batch.run.problem(str(folder / name), None, f"the kept copy is damaged ({error})")
        # Never appended to again: if the log still exists, it gets a new copy.
        log.is_current = False
    ingest.save_state()
    logs.save_log(database, log)
    return True


def _adopt(batch: Batch, name: str, header: copies.Header) -> LogRow:
    log = LogRow(path=header.path, part=header.part, tool=header.tool, copy=name, is_exact=header.exact)
    if header.part:
        log.first_line = logs.part_marker(header.part)
    logs.make_current(batch.database, log)
    batch.run.report.files += 1
    return log
