"""Reads what is new in logs, and in files that unpack into sessions, into their agents."""

import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from tellback.agents.agent import LocalAgent
from tellback.archive import copies
from tellback.archive.lines import read_beside
from tellback.core.run import Run
from tellback.ingest import log_indexer
from tellback.ingest.batch import BATCH_BYTES, Batch, batch_for, passing_over_faults
from tellback.ingest.log_indexer import LogIndexer, header_of
from tellback.ingest.namesakes import find_namesake, first_message
from tellback.ingest.plan import Found, Packed, Task
from tellback.ingest.replay import replay, replay_unread_copies
from tellback.ingest.routing import NewLog, Router, first_session
from tellback.ingest.seen import Seen
from tellback.readers.base import BadRecord, Part, Reader
from tellback.readers.registry import reader_named
from tellback.readers.streams import chunks, open_log
from tellback.store import logs
from tellback.store.logs import LogRow


class UnreadableLog(Exception):
    """The fault is the log's, so the agent's other logs can go on."""


class _Feed(Struct):
    """The news of one log."""

    file: Found
    reader: type[Reader]
    log: LogRow | None
    chunks: Iterable[bytes]
    stamp: str
    part: str = ""


def follow_file(batch: Batch, file: Found, reader: type[Reader]) -> None:
    finished = False
    while not finished:
        log, stream = _resume(batch, file)
        with stream:
            finished = _consume(batch, _Feed(file, reader, log, _guarded(chunks(stream)), file.stamp))


def follow_part(batch: Batch, file: Found, reader: type[Reader], part: Part) -> None:
    """Index the lines of a part that its copy lacks, since a part is rewritten whole as it grows."""
    stamp = f"{len(part.lines)}:{zlib.crc32(part.lines)}"
    finished = False
    while not finished:
        log = logs.log_of_part(batch.database, reader.tool, part.name)
        if log and log.stamp == stamp:
            return
        log = log and _with_whole_copy(batch, log)
        try:
            kept = _kept_lines(batch, log) if log else set()
        except copies.DamagedCopy:
            log, kept = None, set()
        lines = (line for line in part.lines.split(b"\n") if line and batch.tombstones.edit(line) not in kept)
        news = b"".join(line + b"\n" for line in lines)
        finished = _consume(batch, _Feed(file, reader, log, chunks(BytesIO(news)), stamp, part.name))


def _kept_lines(batch: Batch, log: LogRow) -> set[bytes]:
    frames = copies.read_frames(batch.agent.conversations / log.copy)
    return {line for frame in frames for line in frame.data.split(b"\n")}


def _consume(batch: Batch, feed: _Feed) -> bool:
    """Keep and index a log's news. False if another process read on meanwhile, so this one must restart."""
    log, indexer = feed.log, None
    try:
        for chunk in feed.chunks:
            log = log or _start(batch, feed)
            if indexer is None:
                side_file = partial(read_beside, feed.reader, Path(feed.file.path))
                indexer = LogIndexer(log, feed.reader, side_file, batch)
                batch.run.report.files += not feed.part
                is_new = not log.offset and not feed.part
                if is_new and (first := first_message(log, feed.reader, side_file, chunk)):
                    indexer.lines.state.namesake = find_namesake(batch, log, first, chunk)
                    log.is_exact &= not _has_lost_text(batch, log.path, first.session_id)
            indexer.keep(chunk, feed.file.modified)
            batch.run.advance(0 if feed.part else len(chunk))
            del chunk  # it may be one long line, whose text the commit still has to index
            if batch.is_due:
                _save(batch, log, indexer)
                batch.renew()
                if logs.log_of_copy(batch.database, log.copy) != log or _has_unread_frames(batch, log):
                    return False
    except UnreadableLog:
        if log:
            _save(batch, log, indexer)
        raise
    if log:
        log.stamp = feed.stamp
        _save(batch, log, indexer)
    return True


def _has_lost_text(batch: Batch, path: str, session_id: str) -> bool:
    """Tell whether text was forgotten in an earlier version of a log. A new title may have it again."""
    earlier = logs.logs_of_session(batch.database, session_id) if batch.tombstones else ()
    return any(log.path == path and not log.is_exact for log in earlier)


def _save(batch: Batch, log: LogRow, indexer: LogIndexer | None) -> None:
    if indexer:
        indexer.save()
    else:
        logs.save_log(batch.database, log)


def _start(batch: Batch, feed: _Feed) -> LogRow:
    name = copies.new_name(batch.agent.conversations, feed.file.label, feed.part)
    log = LogRow(path=feed.file.label, part=feed.part, tool=feed.reader.tool, copy=name)
    if feed.part:
        log.first_line = logs.part_marker(feed.part)
    logs.make_current(batch.database, log)
    return log


def _resume(batch: Batch, file: Found) -> tuple[LogRow | None, BinaryIO]:
    """Return the log that this file continues, if any, and the file open at the place where that one ends."""
    for candidate in _candidates(batch, file):
        if not (log := _with_whole_copy(batch, candidate)):
            continue
        stream = _open(file)
        try:
            continues = log_indexer.skip_known_part(stream, log, file.size)
        except (OSError, BadRecord):
            continues = False
        if continues:
            if log.path != file.label:
                log.path = file.label
                header = header_of(log, file.modified, log_indexer.load_state(log).namesake)
                log.copy_size = batch.copies.append(log.copy, log.copy_size, b"", header)
            logs.make_current(batch.database, log)
            return log, stream
        stream.close()
    return None, _open(file)


def _candidates(batch: Batch, file: Found) -> Iterable[LogRow]:
    """Yield the log last seen at this path; then its earlier versions, and logs that may have moved here."""
    if current := logs.current_log(batch.database, file.label):
        yield current
    with _open(file) as stream:
        first_line = log_indexer.first_line_checksum(next(iter(_guarded(chunks(stream, 4096))), b""))
    for log in reversed(logs.logs_starting_with(batch.database, first_line)):
        has_moved = not log.is_current or not os.path.exists(batch.agent.path / log.path)
        if log != current and (has_moved or log.path == file.label):
            yield log


def _with_whole_copy(batch: Batch, log: LogRow) -> LogRow | None:
    """Return the log once all of its copy is indexed. None if the copy cannot be appended to."""
    folder = batch.agent.conversations
    if copies.size_of(folder, log.copy) < log.copy_size:
        return None
    header = copies.read_header(folder / log.copy) if log.copy_size > 0 else None
    if header is None:
        return None
    if not _has_unread_frames(batch, log):
        return log
    while not replay(batch, log.copy, header):
        pass
    replayed = logs.log_of_copy(batch.database, log.copy)
    return replayed if replayed and replayed.is_current else None


def _has_unread_frames(batch: Batch, log: LogRow) -> bool:
    return copies.size_of(batch.agent.conversations, log.copy) > log.copy_size


def _open(file: Found) -> BinaryIO:
    try:
        return open_log(Path(file.path))
    except OSError as error:
        raise UnreadableLog(error.strerror) from None


def _guarded(pieces: Iterable[bytes]) -> Iterable[bytes]:
    try:
        yield from pieces
    except (OSError, BadRecord) as error:
        raise UnreadableLog(str(error)) from None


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
    waiting: list[tuple[Part, NewLog]] = []
    databases: set[str] = set()
    size, before = 0, run.report.messages
    for part in _guarded_parts(packed, run):
        if session := first_session(packed.reader, path, [part.lines], router.forgotten):
            waiting.append((part, NewLog(packed.source, path, packed.reader, session, part.lines)))
            size += len(part.lines)
        if size >= BATCH_BYTES or run.is_out_of_time:
            databases |= _index_parts(router, packed, waiting, run)
            run.check_time()
            run.advance(size)
            size = 0
    databases |= _index_parts(router, packed, waiting, run)
    run.advance(size)
    run.report.files += run.report.messages > before
    if run.is_complete:
        seen.remember(packed.file, packed.stamp, databases | packed.earlier_databases)


def _guarded_parts(packed: Packed, run: Run) -> Iterator[Part]:
    try:
        yield from packed.parts
    except (BadRecord, OSError) as error:
        run.problem(packed.file.path, None, str(error))


def _index_parts(router: Router, packed: Packed, waiting: list[tuple[Part, NewLog]], run: Run) -> set[str]:
    """Index these parts and empty the list. Return the databases that they went into."""
    agents = router.route([log for _, log in waiting])
    by_agent: dict[LocalAgent, list[Part]] = {}
    for (part, _), agent in zip(waiting, agents, strict=True):
        if agent:
            by_agent.setdefault(agent, []).append(part)
    for agent, parts in by_agent.items():
        with passing_over_faults(agent, run), batch_for(agent, run) as batch:
            replay_unread_copies(batch)
            for part in parts:
                follow_part(batch, packed.file, packed.reader, part)
    waiting.clear()
    return {str(agent.database) for agent in by_agent}
