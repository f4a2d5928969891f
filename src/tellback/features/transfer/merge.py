"""Adds what is new in an unpacked export to an agent, inside one transaction."""

from pathlib import Path

from msgspec import structs

from tellback.agents.agent import CONVERSATIONS
from tellback.archive import copies
from tellback.archive.lines import Line
from tellback.archive.rewrite import Rules, open_copy, rewrite_copy
from tellback.core.errors import TellbackError
from tellback.core.results import ImportReport
from tellback.ingest.batch import Batch
from tellback.ingest.carry import Carrier, carry_vectors
from tellback.ingest.rebuild import LOST
from tellback.ingest.swap import Swap
from tellback.privacy import tombstones
from tellback.privacy.masking import mask
from tellback.store import history, logs
from tellback.store.database import Database
from tellback.store.history import Held
from tellback.store.logs import LogRow


def merge(source: Database, unpacked: Path, swap: Swap, report: ImportReport, home: Path) -> None:
    batch = swap.batch
    forgotten = batch.sieve.tombstones
    theirs = {log.id or 0: log for log in logs.all_logs(source)}
    rows: dict[int, LogRow] = {}

    def row_for(number: int) -> int | None:
        """Only logs that bring a new message get a row, and with it a copy."""
        if number in theirs and number not in rows:
            rows[number] = _add_row(batch, theirs[number])
        return rows[number].id if number in rows else None

    def is_wanted(held: Held) -> bool:
        return held.uid not in forgotten.cut_places

    if not report.merged:
        for number in theirs:
            row_for(number)
    carrier = Carrier(source, batch, lambda text: mask(text)[0])
    carrier.carry_messages(lambda number, _: row_for(number), is_wanted)
    carrier.carry_the_rest()
    report.passages = carry_vectors(source, batch.database)
    report.messages, report.sessions = batch.run.report.messages, batch.run.report.sessions
    if refused := forgotten.sessions.intersection(carrier.sessions):
        report.notices.append(
            f"Left out {len(refused)} of its sessions, which were forgotten here ({home / tombstones.FILE})."
        )

    mover = _CopyMover(source, unpacked, swap)
    for number, row in rows.items():
        mover.prepare(theirs[number], row)
    swap.move_in()


def _add_row(batch: Batch, theirs: LogRow) -> LogRow:
    """Until its copy is in, the row stands for messages that only the database has."""
    name = copies.new_name(batch.agent.conversations, theirs.path, theirs.part)
    row = LogRow(
        path=theirs.path, part=theirs.part, tool=theirs.tool, copy=name + LOST, copy_size=1, is_current=False
    )
    logs.save_log(batch.database, row)
    return row


class _CopyMover:
    def __init__(self, source: Database, unpacked: Path, swap: Swap) -> None:
        self._source, self._swap, self._batch = source, swap, swap.batch
        self._folder = unpacked / CONVERSATIONS
        self._earlier: dict[str, list[LogRow]] = {}
        ours = self._batch.agent.conversations
        for log in logs.all_logs(self._batch.database):
            if copies.size_of(ours, log.copy) > 0 and (header := copies.read_header(ours / log.copy)):
                self._earlier.setdefault(header.origin or log.copy, []).append(log)

    def prepare(self, theirs: LogRow, row: LogRow) -> None:
        batch, name = self._batch, row.copy.removesuffix(LOST)
        try:
            copy = open_copy(self._folder, theirs.copy, batch.sieve)
        except TellbackError:  # its reader is not installed here
            copy = None
        if copy is None:
            return
        written = rewrite_copy(copy, self._swap.ready, name, Rules(batch.sieve, self._is_wanted))
        if written.is_damaged or not written.lines:
            self._swap.ready.remove(name)
            if not history.uids_of_log(batch.database, row.id):
                logs.delete_log(batch.database, row)
            return
        is_exact = bool(theirs.is_exact) and not written.is_changed
        row = structs.replace(
            row, tool=copy.header.tool, copy=name, copy_size=written.size, is_exact=is_exact
        )
        logs.save_log(batch.database, row)
        if not written.has_dropped_lines:
            self._supersede(copy.origin, theirs, row)

    def _is_wanted(self, line: Line, uids: list[str], place: str) -> bool:
        """Where text was forgotten, another version of that line could still hold it."""
        return self._batch.sieve.tombstones.cut_places.isdisjoint([place, *uids])

    def _supersede(self, origin: str, theirs: LogRow, row: LogRow) -> None:
        """An earlier import of the same log gives way to one that has all of it. An exact copy never does."""
        database, incoming = self._batch.database, history.uids_of_log(self._source, theirs.id)
        for earlier in self._earlier.pop(origin, []):
            if (
                not (earlier.is_exact or earlier.is_current)
                and history.uids_of_log(database, earlier.id) <= incoming
            ):
                logs.move_messages(database, earlier, row)
                logs.delete_log(database, earlier)
                self._swap.retire(earlier.copy)
