"""Records what comes from no log: chat, tracked messages and episodes.

Each is appended to the agent's journal and indexed from there like any log's line, under the write lock.
"""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from tellback.agents.agent import LocalAgent
from tellback.archive import copies
from tellback.core.errors import AgentUnavailable, InvalidInput
from tellback.core.records import JOURNAL_TOOL, Kind, Role, digest
from tellback.core.run import Run
from tellback.core.times import now
from tellback.ingest.batch import Batch, batch_for
from tellback.ingest.log_indexer import LogIndexer
from tellback.ingest.replay import replay_unread_copies
from tellback.privacy.scrub import mask_escaped
from tellback.readers.journal import (
    Entry,
    JournalMessage,
    JournalReader,
    JournalSession,
    JournalTitle,
    journal_lines,
)
from tellback.readers.streams import LONGEST_LINE
from tellback.store import episodes, logs, reading
from tellback.store.database import PATIENCE_SECONDS
from tellback.store.episodes import Details
from tellback.store.logs import LogRow

SPEAKERS: dict[str, tuple[Role, Kind]] = {
    "user": ("user", "prompt"),
    "assistant": ("assistant", "reply"),
    "system": ("system", "injected"),
}


class Recorder:
    """Writes inside one transaction, in which the caller may read and write more."""

    def __init__(self, batch: Batch) -> None:
        self.database = batch.database
        self.journal: LogRow | None = None
        self._batch = batch

    def append(self, *entries: Entry) -> None:
        """Add entries, whose text must be clean already. A kill leaves all of them or none."""
        data, batch = journal_lines(entries), self._batch
        if len(data) >= LONGEST_LINE:
            raise InvalidInput(f"A message can have at most {LONGEST_LINE >> 20} MB; shorten or split it.")
        self.journal = self.journal or self._open_journal()
        indexer = LogIndexer(self.journal, JournalReader, lambda _: None, batch)
        indexer.keep(data, None)
        indexer.save()
        batch.flush()

    def describe(self, session_id: str, *, title: str, cwd: str | None) -> None:
        """Give a session its title and its folder, unless it has them."""
        known = reading.read_session(self.database, "", session_id)
        if known is None:
            self.append(
                JournalSession(session_id=session_id, cwd=cwd),
                JournalTitle(session_id=session_id, text=clean(title)),
            )
        elif cwd and not known.cwd:
            self.append(JournalSession(session_id=session_id, cwd=cwd))

    def add_episode(
        self,
        *,
        key: str,
        session_id: str,
        name: str,
        source: str,
        body: str,
        group_id: str | None = None,
        timestamp: str | None = None,
        role: Role = "system",
    ) -> int | None:
        """Store an episode once for each key. Return its row, or None if it was forgotten."""
        uid, writer = digest(f"episode:{key}"), self._batch.writer
        if not (writer.find(uid) or self._batch.tombstones.has("message", uid)):
            details = Details(clean(name), clean(source), group_id and clean(group_id))
            self.append(
                JournalMessage(
                    key=uid,
                    session_id=session_id,
                    role=role,
                    kind="episode",
                    text=clean(f"{name}\n{body}"),  # so that its name is searchable too
                    timestamp=timestamp or now(),
                    details=msgspec.json.encode(details).decode(),
                )
            )
        episodes.add_to_outbox(self.database, uid, is_file_save=source == "filesystem_watch")
        return stored.row if (stored := writer.find(uid)) else None

    def lasting_session_id(self, prefix: str, name: str) -> str:
        """Return the same id for a name until that session is forgotten, and then another."""
        ids = (prefix + digest(self._batch.agent.key, name, str(number)) for number in itertools.count())
        return next(session_id for session_id in ids if not self._batch.tombstones.has("session", session_id))

    def _open_journal(self) -> LogRow:
        """Return the newest journal if it is whole, or else a new one: a rebuild reads them in that order."""
        folder = self._batch.agent.conversations
        # A chat database that two libraries share also lists the other's journals.
        here = (
            log
            for log in reversed(logs.journals(self.database))
            if not log.path and copies.size_of(folder, log.copy) > 0
        )
        newest = next(here, None)
        if newest and newest.is_current and copies.size_of(folder, newest.copy) >= newest.copy_size:
            return newest
        header = copies.Header(tool=JOURNAL_TOOL, path="", part=copies.JOURNAL, kept=time.time_ns())
        log = logs.row_of(header, copies.new_name(folder, "", copies.JOURNAL))
        logs.save_log(self.database, log)
        return log


@contextmanager
def recording(agent: LocalAgent) -> Iterator[Recorder]:
    """Lend a recorder. What it appended is on disk when the block ends, and is taken back if it raises."""
    recorder = None
    try:
        with batch_for(agent, Run(), patience=PATIENCE_SECONDS) as batch:
            if replay_unread_copies(batch, copies.JOURNAL):
                batch.renew()
            yield (recorder := Recorder(batch))
    except Exception:
        if recorder and recorder.journal:
            _take_back(agent, recorder.journal.copy)
        raise


def catch_up(agent: LocalAgent) -> None:
    """Make the journals and the database agree, if either has what the other lacks. Raises if it is unusable.

    The database may have been deleted or put back from a backup, or have come without its archive.
    """
    with agent.read() as database:
        sizes = copies.list_copies(agent.conversations, copies.JOURNAL)
        is_in_step = sizes == {log.copy: log.copy_size for log in logs.journals(database)}
        if (
            database.is_read_only
            or database.is_outdated
            or (is_in_step and not logs.has_loose_messages(database))
        ):
            return
    from tellback.store.rescue import rescue_messages

    with batch_for(agent, Run(), patience=PATIENCE_SECONDS) as batch:
        replay_unread_copies(batch, copies.JOURNAL)
        batch.flush()
        rescue_messages(batch.database, agent.conversations, batch.tombstones)


def _take_back(agent: LocalAgent, journal: str) -> None:
    """Cut off what was not committed, or a caller that tries again would store it twice."""
    with suppress(AgentUnavailable, OSError), agent.write(patience=0) as database:
        if committed := logs.log_of_copy(database, journal):
            copies.CopyWriter(agent.conversations).append(journal, committed.copy_size, b"")
        else:
            copies.CopyWriter(agent.conversations).remove(journal)


def new_id() -> str:
    """Return a random message id, as the same words said twice are two messages."""
    return os.urandom(8).hex()


def clean(text: str) -> str:
    """Return the text masked, and fit to be stored."""
    return mask_escaped(text.encode(errors="replace").decode().replace("\0", "\ufffd"))[0]
