"""Writes what only a database holds into journals, so that the archive has everything again.

Such rows come from format 1, which had no journal, from a chat database that was adopted or moved, and from
a kept copy that was lost or damaged. Once they are in a journal, nothing else has to know of them.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from msgspec import structs

from tellback.archive import copies
from tellback.archive.copies import CopyWriter
from tellback.archive.lines import LineReader
from tellback.archive.rewrite import open_copy
from tellback.core.records import JOURNAL_TOOL
from tellback.privacy.tombstones import FORGOTTEN, TombstoneFilter, branch_owner
from tellback.readers.journal import (
    Activation,
    Entry,
    JournalReader,
    JournalSession,
    JournalUsage,
    journal_lines,
)
from tellback.readers.registry import reader_named
from tellback.store import history, logs
from tellback.store.database import Database
from tellback.store.logs import LogRow

_ENTRIES_PER_FRAME = 500


def rescue_messages(
    database: Database, folder: Path, tombstones: TombstoneFilter, *, thorough: bool = False
) -> list[LogRow]:
    """Make an archive complete, inside a transaction of its database. Return the logs that it lacked.

    A `thorough` look reads every copy to its end, where another goes by their sizes.
    """
    known = logs.all_logs(database)
    broken = {log.id: log for log in known if not _is_whole(folder, log, thorough)}
    suspects = history.origins(database, [log.id or 0 for log in known if log.id not in broken])
    if not (suspects or (broken and thorough) or database.format < 2):
        return []
    # Most of them may still be in the part before the damage, or in a later copy of the same log.
    paths = {"", *(log.path for log in broken.values())}
    unrelated = {log.copy for log in known if log.path not in paths}
    kept = _ids_in(folder, [name for name in copies.list_copies(folder) if name not in unrelated])
    lost = [origin for origin in suspects if origin[1] not in kept]
    chats = [each for each in history.sessions(database) if each.hostname and each.session_id not in kept]
    target = CopyWriter(folder)
    for journal, rows in Dump(database, folder, tombstones).write(target, lost, chats):
        logs.save_log(database, journal)
        logs.move_messages(database, rows, journal)
    target.sync()
    for log in broken.values():
        if not copies.is_copy_name(log.copy):  # format 1 stood in for lost logs with such rows
            logs.delete_log(database, log)
    return [broken[number] for number in dict.fromkeys(log for _, _, log in lost) if number in broken]


def _is_whole(folder: Path, log: LogRow, thorough: bool) -> bool:
    if not 0 < log.copy_size <= copies.size_of(folder, log.copy):
        return False
    return not thorough or (
        reader_named(log.tool) is not None and not copies.fault(folder, log.copy, log.copy_size)
    )


def _ids_in(folder: Path, names: list[str]) -> set[str]:
    """Return the ids of the messages, and of the chats, that these copies hold."""
    found: set[str] = set()
    for name in names:
        header = copies.read_header(folder / name)
        if header and reader_named(header.tool) and (copy := open_copy(folder, name, TombstoneFilter())):
            for _, line in copy.lines():
                found.update(copy.all_uids(line))
                chats = (each for each in line.records if isinstance(each, JournalSession) and each.hostname)
                found.update(chat.session_id for chat in chats)
    return found


class Dump:
    """Writes rows of a database as journals, less whatever was forgotten."""

    def __init__(self, database: Database, folder: Path, tombstones: TombstoneFilter) -> None:
        """`folder` is the database's own archive."""
        self._database, self._folder, self._tombstones = database, folder, tombstones

    def write(
        self,
        target: CopyWriter,
        messages: Collection[tuple[int, str, int | None]],
        sessions: Collection[JournalSession] = (),
    ) -> Iterator[tuple[LogRow, list[int]]]:
        """Write one journal for each log that the messages came from, and yield it with their rows.

        The messages are given as `history.origins` gives them. `sessions` go along even without any.
        """
        if not (messages or sessions):
            return
        database, headers = self._database, self._headers()
        self._sessions = {session.session_id: session for session in history.sessions(database)}
        self._titles, self._aliases = history.titles(database), history.aliases(database)
        self._usage: defaultdict[int | str, list[JournalUsage]] = defaultdict(list)
        for row, usage in history.responses(database):
            self._usage[row or usage.session_id].append(usage)
        self._chats = {session.session_id for session in sessions}
        by_log: defaultdict[int | None, list[int]] = defaultdict(list)
        for row, _, number in messages:
            by_log[number if number in headers else None].append(row)
        if None in by_log:  # a chat goes whole, since only the database knows the order of its pieces
            by_log[None] = history.with_rest_of_sessions(database, by_log[None])
        for number, rows in by_log.items():
            yield from self._journal(target, headers[number], self._entries(rows), rows)
        # A chat's own times, and whether it is active, must stand over all that earlier journals say.
        last = structs.replace(headers[None], kept=time.time_ns())
        yield from self._journal(target, last, self._states(), [])

    def _journal(
        self, target: CopyWriter, header: copies.Header, entries: Iterator[Entry], rows: list[int]
    ) -> Iterator[tuple[LogRow, list[int]]]:
        door = LineReader(JournalReader, header.path, lambda _: None, self._tombstones)
        name, size = copies.new_name(target.folder, "", copies.JOURNAL), 0
        while some := list(islice(entries, _ENTRIES_PER_FRAME)):
            lines = (door.read(line).data for line in journal_lines(some).split(b"\n"))
            if data := b"".join(line + b"\n" for line in lines if line):
                size = target.append(name, size, data, None if size else header)
        if size:
            yield logs.row_of(header, name, size), rows

    def _headers(self) -> dict[int | None, copies.Header]:
        """Return the header for each log's journal, which takes that log's place in the order of reading.

        Under None is the one for recorded messages, which is read before the other journals.
        """
        blank = copies.Header(tool=JOURNAL_TOOL, path="", part=copies.JOURNAL, kept=0, closed=True)
        begun = dict(copies.in_order(self._folder, copies.list_copies(self._folder)))
        first = min((header.kept for header in begun.values() if not header.path), default=time.time_ns())
        headers: dict[int | None, copies.Header] = {None: structs.replace(blank, kept=first - 1)}
        kept = 0
        for log in (log for log in logs.all_logs(self._database) if log.path):
            kept = max(kept, begun.get(log.copy, blank).kept) + 1
            headers[log.id] = structs.replace(blank, path=log.path, kept=kept)
        return headers

    def _entries(self, rows: list[int]) -> Iterator[Entry]:
        edit, begun = self._tombstones.edit_text, set()
        for row, message in history.messages(self._database, rows):
            if message.session_id not in begun:
                begun.add(message.session_id)
                yield from self._facts(message.session_id)
            message.text = edit(message.text, message.key) or ""
            message.details = edit(message.details, message.key)
            message.cwd, message.tool_name = edit(message.cwd, "cwd"), edit(message.tool_name, "tool_name")
            message.other_keys = tuple(self._aliases.get(message.key, ()))
            yield message
            yield from self._usage.pop(row, ())
        self._chats.update(name for name in begun & self._sessions.keys() if self._sessions[name].hostname)

    def _facts(self, name: str) -> Iterator[Entry]:
        edit, session = (
            self._tombstones.edit_text,
            self._sessions.get(name) or JournalSession(session_id=name),
        )
        cwd, branch = edit(session.cwd, "cwd"), edit(session.branch, branch_owner(name))
        yield structs.replace(session, cwd=cwd, branch=branch, hostname=None)
        title = self._titles.get(name)
        text = edit(title.text, name) if title else None
        # Another version of a title could hold text that was forgotten.
        if title and text and (FORGOTTEN in text or not self._tombstones.has("place", name)):
            yield structs.replace(title, text=text)
        yield from self._usage.pop(name, ())

    def _states(self) -> Iterator[Entry]:
        active = history.active_sessions(self._database)
        for name in sorted(self._chats):
            yield from self._facts(name)
            if hostname := self._tombstones.edit_text(self._sessions[name].hostname, "hostname"):
                yield structs.replace(self._sessions[name], hostname=hostname, cwd=None, branch=None)
                yield Activation(session_id=name, is_active=name in active)
