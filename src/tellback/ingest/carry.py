"""Carries history from one database into another, row by row. Rebuilds, exports and imports all do that."""

from collections.abc import Callable, Collection, Iterator
from itertools import groupby, islice

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from tellback.core.records import Session, Title, TitleRank, digest
from tellback.embedding.backlog import text_digest
from tellback.ingest.batch import Batch
from tellback.privacy.tombstone_filter import FORGOTTEN, branch_owner
from tellback.store import backlog, history, vectors
from tellback.store.database import Database
from tellback.store.history import Held, HeldSession
from tellback.store.writer import Origin

Span = tuple[int, int]
MoveSpans = Callable[[str, str, list[Span]], list[Span] | None]
"""From an old text, the new one and the old passages: the new passages, or None if they say otherwise."""

_PASSAGES_PER_WRITE = 4096


class Carrier:
    """Messages that the target has already stay as they are, and forgotten ones stay out."""

    def __init__(self, source: Database, batch: Batch, reword: Callable[[str], str] = str) -> None:
        self.source = source
        self.sessions = history.sessions(source)
        self._batch = batch
        self._reword = reword
        self._rows: dict[int, int] = {}
        self._carried_sessions: set[str] = set()

    def carry_messages(
        self,
        log_of: Callable[[int, str], int | None],
        wanted: Callable[[Held], bool] = lambda held: True,
        except_logs: Collection[int] = (),
    ) -> None:
        """`log_of` takes a message's log in the source and its id, and gives its log in the target."""
        batch, tombstones = self._batch, self._batch.sieve.tombstones
        for held in history.messages(self.source, except_logs=except_logs):
            message = held.message
            session = self.sessions.get(message.session_id)
            is_forgotten = message.session_id in tombstones.sessions or held.uid in tombstones.messages
            if session is None or is_forgotten or not wanted(held):
                continue
            if session.session_id not in self._carried_sessions:
                self._carried_sessions.add(session.session_id)
                self._carry_session(session)  # first, since edits are stored relative to its folder
            if stored := batch.writer.find(held.uid):
                self._rows[held.row] = stored.row
                continue
            message.text = self._text(message.text, held.uid) or ""
            message.details = self._text(message.details, held.uid)
            message.cwd = self._text(message.cwd, "cwd")
            message.tool_name = self._text(message.tool_name, "tool_name")
            log = None if held.log is None else log_of(held.log, held.uid)
            origin = Origin(session.tool, log, held.line)
            self._rows[held.row] = batch.writer.add_message(
                held.uid, message, origin, searchable=held.searchable
            )
            batch.run.report.messages += 1
            batch.count(len(message.text))
            batch.renew_if_due()

    def carry_the_rest(self, *, keep_active: bool = False) -> None:
        """The sessions, usage and aliases that belong to the messages carried."""
        batch, writer = self._batch, self._batch.writer
        forgotten = batch.sieve.tombstones.sessions
        sessions = [
            session
            for session in self.sessions.values()
            if session.session_id in self._carried_sessions
            or (keep_active and session.is_active and session.session_id not in forgotten)
        ]
        for session in sessions:
            self._carry_session(session)
        for key, message, is_own, usage in map(structs.astuple, history.responses(self.source)):
            is_carried = message in self._rows if message else usage.session_id in self._carried_sessions
            if is_carried and (holder := self.sessions.get(usage.session_id)):
                row = self._rows.get(message)
                writer.add_response(key, usage, row, is_own_message=is_own, tool=holder.tool)
        for alias, uid in history.aliases(self.source):
            if stored := writer.find(uid):
                writer.add_aliases(stored.uid, [alias])
        batch.flush()
        for session in sessions:
            if session.hostname:
                host = structs.replace(session, hostname=self._text(session.hostname, "hostname"))
                history.restore_host(batch.database, host, is_active=keep_active and session.is_active)

    def _carry_session(self, session: HeldSession) -> None:
        writer, name = self._batch.writer, session.session_id
        cwd, branch = self._text(session.cwd, "cwd"), self._text(session.branch, branch_owner(name))
        writer.add_session(Session(session_id=name, cwd=cwd, branch=branch), session.tool)
        # Another version of a title could hold text that was forgotten.
        title = self._text(session.title, name)
        if title and (FORGOTTEN in title or name not in self._batch.sieve.tombstones.cut_places):
            rank = TitleRank(min(max(session.title_rank, min(TitleRank)), max(TitleRank)))
            writer.add_title(Title(text=title, rank=rank, session_id=name), session.tool)
        if session.continues:
            writer.note_copy(name, session.continues, session.tool)

    def _text(self, text: str | None, owner: str) -> str | None:
        return text and self._reword(self._batch.sieve.edit_text(text, owner))


def same_spans(old: str, new: str, spans: list[Span]) -> list[Span] | None:
    return spans if old == new else None


def carry_vectors(source: Database, target: Database, move: MoveSpans = same_spans) -> int:
    """Give the target's waiting messages the vectors that they have in the source. Returns how many."""
    model = backlog.model(source)
    if model is None or backlog.model(target) not in (None, model):
        return 0
    if vectors.dimensions(target) not in (None, vectors.dimensions(source)):
        return 0
    backlog.use_model(target, model)
    carried, count = _carried_passages(source, target, move), 0
    while some := list(islice(carried, _PASSAGES_PER_WRITE)):
        passages = np.array([passage for passage, _ in some], vectors.PASSAGE)
        vectors.add_vectors(target, vectors.Vectors(passages, np.array([vector for _, vector in some])))
        count += len(some)
    return count


def _carried_passages(
    source: Database, target: Database, move: MoveSpans
) -> Iterator[tuple[tuple[int, int, int, int], NDArray[np.int8]]]:
    size = vectors.dimensions(source)
    stored = (
        pair
        for block in vectors.each_block(source)
        if block.data.shape[1] == size
        for pair in zip(block.passages.tolist(), block.data, strict=True)
    )
    waiting = history.waiting_by_text(target)
    # A message's passages are stored side by side.
    for row, group in groupby(stored, key=lambda pair: pair[0][0]):
        pairs = list(group)
        old = history.text_of(source, row)
        if old is None:
            continue
        new = history.find_text(target, old[0])
        # In some formats an id follows from the lines before it, so forgetting can change it.
        if new is None and (twins := waiting.get(digest(old[1]))):
            new = twins.pop(0), old[1]
        if new is None:
            continue
        spans = move(old[1], new[1], [passage[1:3] for passage, _ in pairs])
        if spans and backlog.take_off(target, backlog.Waiting(*new)):
            for (start, stop), (_, vector) in zip(spans, pairs, strict=True):
                yield (new[0], start, stop, text_digest(new[1][start:stop])), vector
