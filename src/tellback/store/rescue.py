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
        self._read_the_rest()
        by_log: dict[int | None, list[int]] = {None: []} if sessions else {}
        for row, _, number in messages:
            by_log.setdefault(number if number in self._headers else None, []).append(row)
        for number, rows in by_log.items():
            header = self._headers[number]
            entries = self._entries(rows, [] if number else [each.session_id for each in sessions])
            door = LineReader(JournalReader, header.path, lambda _: None, self._tombstones)
            name, size = copies.new_name(target.folder, "", copies.JOURNAL), 0
            while some := list(islice(entries, _ENTRIES_PER_FRAME)):
                lines = (door.read(line).data for line in journal_lines(some).split(b"\n"))
                if data := b"".join(line + b"\n" for line in lines if line):
                    size = target.append(name, size, data, None if size else header)
            if size:
                yield logs.row_of(header, name, size), rows

    def _read_the_rest(self) -> None:
        database = self._database
        self._sessions = {session.session_id: session for session in history.sessions(database)}
        self._titles, self._aliases = history.titles(database), history.aliases(database)
        self._usage: defaultdict[int | str, list[JournalUsage]] = defaultdict(list)
        for row, usage in history.responses(database):
            self._usage[row or usage.session_id].append(usage)
        # A journal takes its log's place in the order of reading, since a later log may go on with a session.
        blank = copies.Header(tool=JOURNAL_TOOL, path="", part=copies.JOURNAL, kept=0, closed=True)
        self._headers: dict[int | None, copies.Header] = {None: structs.replace(blank, kept=time.time_ns())}
        kept = 0
        for log in logs.all_logs(database):
            header = copies.size_of(self._folder, log.copy) > 0 and copies.read_header(
                self._folder / log.copy
            )
            kept = max(kept, header.kept if header else 0) + 1
            self._headers[log.id] = structs.replace(blank, path=log.path, kept=kept)

    def _entries(self, rows: list[int], session_ids: list[str]) -> Iterator[Entry]:
        edit = self._tombstones.edit_text
        begun: dict[str, JournalSession] = {}

        def begin(name: str) -> Iterator[Entry]:
            session = begun[name] = self._sessions.get(name) or JournalSession(session_id=name)
            cwd, branch = edit(session.cwd, "cwd"), edit(session.branch, branch_owner(name))
            yield JournalSession(
                session_id=name, tool=session.tool, cwd=cwd, branch=branch, continues=session.continues
            )
            if (title := self._titles.get(name)) and (text := edit(title.text, name)):
                # Another version of a title could hold text that was forgotten.
                is_safe = FORGOTTEN in text or not self._tombstones.has("place", name)
                yield from [structs.replace(title, text=text)] if is_safe else []
            yield from self._usage.pop(name, ())

        for row, message in history.messages(self._database, rows):
            if message.session_id not in begun:
                yield from begin(message.session_id)
            message.text, message.details = (
                edit(message.text, message.key) or "",
                edit(message.details, message.key),
            )
            message.cwd, message.tool_name = edit(message.cwd, "cwd"), edit(message.tool_name, "tool_name")
            message.other_keys = tuple(self._aliases.get(message.key, ()))
            yield message
            yield from self._usage.pop(row, ())
        for name in session_ids:
            if name not in begun:
                yield from begin(name)
        # Last, so that a chat's own times stand over those of its messages.
        active = history.active_sessions(self._database)
        for name, session in begun.items():
            if hostname := edit(session.hostname, "hostname"):
                yield structs.replace(session, hostname=hostname, cwd=None, branch=None)
                yield from [Activation(session_id=name, is_active=True)] if name in active else []
