"""One agent as the team gets it: what an export would hold of its database, as rows."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tellback.agents.agent import LocalAgent
from tellback.agents.projects import working_folders
from tellback.core.records import DIALOGUE_KINDS, KINDS, digest
from tellback.core.results import Message
from tellback.core.text import TOKENIZER_VERSION
from tellback.integrations.team.schema import TeamSettings, tsvector
from tellback.privacy.masking import MASKER_VERSION
from tellback.privacy.scrub import Scrubber
from tellback.store import catalog, history, logs, reading, sharing, vectors
from tellback.store.database import Database
from tellback.store.tombstones import TombstoneTable

_ROWS_AT_ONCE = 500
# Part of every fingerprint, so that a newer masker or tokenizer sends everything again.
_MASKER = f"masker {MASKER_VERSION}, tokenizer {TOKENIZER_VERSION}"

DerivedRows = list[tuple[str, dict[str, object]]]
"""Rows of derived tables: the name of each one's table, and its columns."""


class SessionRow(NamedTuple):
    """The columns of `sessions` that the server does not count itself."""

    session_id: str
    fingerprint: str
    tool: str
    title: str | None
    cwd: str | None
    branch: str | None
    continues: str | None
    created_at: str | None
    last_activity: str | None


class MessageRow(NamedTuple):
    """The columns of `messages`, after the agent."""

    uid: str
    fingerprint: str
    session_id: str
    thread: str
    number: int
    position: int | None
    tool: str
    role: str
    kind: str
    created_at: str | None
    length: int
    checksum: int
    asks: bool
    is_embedded: bool
    uuid: str | None
    tool_name: str | None
    tool_action: str | None
    call_id: str | None
    is_error: bool
    line: int | None
    words: str
    content: str


class Batch(NamedTuple):
    """Some messages of a session: the ids of all, and the rows of those that the team lacks."""

    uids: list[str]
    messages: list[MessageRow]
    passages: list[tuple[Any, ...]]
    derived: list[tuple[Any, ...]]


class _Slot(NamedTuple):
    """A message's place in agent.db and in its thread."""

    row: int
    uid: str
    thread: str
    number: int
    position: int | None


class Outgoing:
    """Makes the team's rows of one agent. Use it within one read of the database."""

    def __init__(self, agent: LocalAgent, database: Database, team: TeamSettings) -> None:
        self._agent, self._database, self.team = agent, database, team
        self.waiting_for_vectors = reading.search_state(database).waiting
        self._derived = derived_rows(database, team)
        self._entries = np.frombuffer(catalog.read_entries(database), catalog.FIELDS)
        self._vectors = vectors.read_vectors(database)
        self._passages_of: defaultdict[int, list[int]] = defaultdict(list)
        for number, row in enumerate(self._vectors.passages["message"].tolist()):
            self._passages_of[row].append(number)
        # The catalog has no checksum of unsearchable text, so after a cut every session is looked at.
        self._cuts = (
            f"{len(TombstoneTable(database.rows).keys('remainder', '', -1))} {agent.awaits_purge(database)}"
        )

    @cached_property
    def scrubber(self) -> Scrubber:
        folders = working_folders(self._agent.read_config(), history.sessions(self._database))
        return Scrubber(folders, (), [log.path for log in logs.all_logs(self._database)])

    def revision(self) -> str:
        return revision(self._database, self._derived)

    def session_fingerprints(self) -> dict[str, str]:
        """Return the sessions' fingerprints, newest first. One that the team has need not be looked at."""
        sessions = self._entries["session"]
        texts = np.bincount(sessions, self._entries["text"]).tolist()
        embedded = Counter(sessions[list(self._passages_of)].tolist())
        derived: defaultdict[int, list[str]] = defaultdict(list)
        for row, rows in self._derived.items():
            derived[int(sessions[row])].append(repr(rows))
        return {
            session_id: digest(
                repr((facts, texts[number : number + 1], embedded[number])),
                _MASKER,
                self._cuts,
                *derived[number],
            )
            for number, session_id, *facts in sharing.session_facts(self._database)
        }

    def session_row(self, session_id: str, fingerprint: str) -> SessionRow:
        session = reading.read_session(self._database, self._agent.id, session_id)
        assert session is not None  # it is one of the same read
        return SessionRow(
            session_id=session_id,
            fingerprint=fingerprint,
            tool=session.tool,
            title=self._scrubbed(session.title),
            cwd=self._scrubbed(session.cwd),
            branch=self._scrubbed(session.branch),
            continues=session.continues,
            created_at=session.created_at,
            last_activity=session.last_activity,
        )

    def batches(self, session: SessionRow, held: Container[tuple[str, str]]) -> Iterator[Batch]:
        """Yield a session's messages. `held` has the id and the fingerprint of each that the team has."""
        for some in self._read(session.session_id):
            batch = Batch([slot.uid for slot, _ in some], [], [], [])
            for slot, message in some:
                is_embedded, derived = slot.row in self._passages_of, self._derived.get(slot.row)
                fingerprint = _fingerprint(session, slot, message, is_embedded, derived)
                if (slot.uid, fingerprint) not in held:
                    self._add(batch, session, slot, message, fingerprint)
            yield batch

    def unchanged(self, session: SessionRow) -> set[tuple[str, str]]:
        """Return each message's id and fingerprints: with its vectors and derived rows, or still without."""
        return {
            (slot.uid, _fingerprint(session, slot, message, is_embedded, derived))
            for some in self._read(session.session_id)
            for slot, message in some
            for is_embedded in (True, False)
            for derived in (self._derived.get(slot.row), None)
        }

    def response_rows(self, session_id: str, tool: str) -> list[tuple[Any, ...]]:
        return [(*row[:3], tool, *row[3:]) for row in self._responses.get(session_id, ())]

    @cached_property
    def _responses(self) -> dict[str, list[Any]]:
        return sharing.responses_by_session(self._database)

    def _read(self, session_id: str) -> Iterator[list[tuple[_Slot, Message]]]:
        slots = self._slots(session_id)
        for start in range(0, len(slots), _ROWS_AT_ONCE):
            some = slots[start : start + _ROWS_AT_ONCE]
            messages = reading.read_messages(self._database, self._agent.id, [slot.row for slot in some])
            yield [(slot, messages[slot.row]) for slot in some]

    def _slots(self, session_id: str) -> list[_Slot]:
        numbers: Counter[str] = Counter()
        positions: Counter[str] = Counter()
        slots = []
        for row, uid, thread in sharing.session_rows(self._database, session_id):
            entry = self._entries[row]
            is_dialogue = bool(entry["length"]) and KINDS[entry["kind"]] in DIALOGUE_KINDS
            slots.append(_Slot(row, uid, thread, numbers[thread], positions[thread] if is_dialogue else None))
            numbers[thread] += 1
            positions[thread] += is_dialogue
        return slots

    def _add(
        self, batch: Batch, session: SessionRow, slot: _Slot, message: Message, fingerprint: str
    ) -> None:
        entry, text = self._entries[slot.row], self.scrubber.text(message.content)
        passages = self._passages(slot.row, message.content, text)
        filters = (session.session_id, session.tool, message.role, message.kind, message.timestamp)
        batch.passages.extend((slot.uid, start, stop, *filters, vector) for start, stop, vector in passages)
        for name, columns in self._derived.get(slot.row, ()):
            batch.derived.append((session.session_id, slot.uid, name, self._scrubbed_json(columns)))
        batch.messages.append(
            MessageRow(
                uid=slot.uid,
                fingerprint=fingerprint,
                session_id=session.session_id,
                thread=slot.thread,
                number=slot.number,
                position=slot.position,
                tool=session.tool,
                role=message.role,
                kind=message.kind,
                created_at=message.timestamp,
                length=int(entry["length"]),
                checksum=int(entry["text"]),
                asks=bool(entry["asks"]),
                is_embedded=bool(passages),
                uuid=message.uuid,
                tool_name=self._scrubbed(message.tool_use),
                tool_action=message.tool_action,
                call_id=message.call_id,
                is_error=message.is_error,
                line=message.jsonl_line,
                words=tsvector(f"{text}\n{_title_on(slot, session)}") if entry["length"] else "",
                content=text,
            )
        )

    def _scrubbed(self, text: str | None) -> str | None:
        return text and self.scrubber.text(text)

    def _scrubbed_json(self, columns: dict[str, object]) -> str:
        """Return a derived row as jsonb takes it, without NUL. Blobs cannot be scrubbed, so stay home."""
        scrubbed = {
            name: self.scrubber.text(value).replace("\0", "\ufffd") if isinstance(value, str) else value
            for name, value in columns.items()
            if not isinstance(value, bytes)
        }
        return msgspec.json.encode(scrubbed).decode()

    def _passages(self, row: int, old: str, new: str) -> list[tuple[int, int, str]]:
        numbers = self._passages_of.get(row, [])
        spans = [passage[1:3] for passage in self._vectors.passages[numbers].tolist()]
        if spans and old != new:
            spans = self.scrubber.move_spans(old, new, spans) or []
        # No span is left if more than paths changed, as the vector would tell of what was taken out.
        return [
            (start, stop, str(self._vectors.data[number].tolist()))
            for (start, stop), number in zip(spans, numbers, strict=False)
            if self._vectors.data[number].any()  # a refused passage has zeros, and no cosine
        ]


def derived_rows(database: Database, team: TeamSettings) -> dict[int, DerivedRows]:
    """Return the shared rows of the derived tables by message, if the team index has a place for them."""
    found: dict[int, DerivedRows] = {}
    if team.has_derived:
        for row, name, columns in sharing.shared_rows(database, list(range(reading.last_row(database) + 1))):
            found.setdefault(row, []).append((name, columns))
    return found


def revision(database: Database, derived: dict[int, DerivedRows]) -> str:
    """Return a value that changes whenever the agent has news for the team."""
    # A new title, late usage or a new derived table changes neither messages nor vectors.
    facts = repr(sharing.session_facts(database))
    return digest(*reading.search_state(database)[:2], _MASKER, facts, *map(repr, derived.items()))


def _fingerprint(
    session: SessionRow, slot: _Slot, message: Message, is_embedded: bool, derived: DerivedRows | None
) -> str:
    """Return a message's digest, made without scrubbing or stemming, which take most of a push's time."""
    place = (session.session_id, slot.thread, slot.number, slot.position, message.timestamp)
    labels = (message.kind, message.tool_use, message.is_error, is_embedded, _MASKER)
    return digest(repr((place, labels)), _title_on(slot, session), message.content, *map(repr, derived or ()))


def _title_on(slot: _Slot, session: SessionRow) -> str:
    """Return the title for a session's first message, where a search for the title is to land."""
    return (session.title or "") if not slot.thread and slot.position == 0 else ""
