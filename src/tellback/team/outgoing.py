"""One agent as the team gets it: what an export would hold of its database, as rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tellback.agents.folder import AgentFolder
from tellback.indexing.tombstones import Tombstones
from tellback.records import DIALOGUE_KINDS, KINDS, digest
from tellback.store import catalog, history, logs, reading, sharing, vectors
from tellback.store.database import Database
from tellback.team.lexemes import tsvector
from tellback.transfer.scrub import Scrubber, working_folders

_ROWS_AT_ONCE = 200


class Slot(NamedTuple):
    """A message's place in its session, and a digest of all that is sent of it."""

    row: int
    uid: str
    number: int
    position: int | None
    fingerprint: str


class Outgoing:
    """Use it within one read of the database."""

    def __init__(self, agent: AgentFolder, database: Database, forgotten: Tombstones) -> None:
        self._agent, self._database = agent, database
        self._entries = np.frombuffer(catalog.read_entries(database), catalog.FIELDS)
        self._vectors = vectors.read_vectors(database)
        self._passages_of: defaultdict[int, list[int]] = defaultdict(list)
        for number, row in enumerate(self._vectors.passages["message"].tolist()):
            self._passages_of[row].append(number)
        self._cut_places = forgotten.cut_places
        self._cuts = str(len(forgotten.cuts))

    @cached_property
    def scrubber(self) -> Scrubber:
        folders = working_folders(self._agent.read_config(), history.sessions(self._database).values())
        return Scrubber(folders, (), [log.path for log in logs.all_logs(self._database)])

    def session_fingerprints(self) -> dict[str, str]:
        """Newest first. A session whose fingerprint the team has need not be looked at."""
        sessions = self._entries["session"]
        texts = np.bincount(sessions, self._entries["text"]).tolist()
        embedded = Counter(sessions[list(self._passages_of)].tolist())
        return {
            session_id: digest(repr((facts, texts[number : number + 1], embedded[number])), self._cuts)
            for number, session_id, *facts in sharing.session_facts(self._database)
        }

    def session_row(self, session_id: str) -> tuple[Any, ...]:
        session = reading.read_session(self._database, self._agent.id, session_id)
        assert session is not None  # it is one of the same read
        texts = (session.title, session.cwd, session.branch)
        scrubbed = [text and self.scrubber.text(text) for text in texts]
        return session.tool, *scrubbed, session.continues, session.created_at, session.last_activity

    def slots(self, session_id: str, title: str | None) -> list[Slot]:
        numbers: Counter[str] = Counter()
        positions: Counter[str] = Counter()
        slots = []
        for row, uid, thread in sharing.session_rows(self._database, session_id):
            entry = self._entries[row]
            is_dialogue = bool(entry["length"]) and KINDS[entry["kind"]] in DIALOGUE_KINDS
            number, position = numbers[thread], positions[thread] if is_dialogue else None
            numbers[thread] += 1
            positions[thread] += is_dialogue
            facts = (session_id, thread, number, position, int(entry["text"]), row in self._passages_of)
            # The catalog knows nothing of an unsearchable message's text, but a tombstone tells of a cut.
            more = (
                self._cuts if uid in self._cut_places else "",
                title if _bears_title(thread, position) else "",
            )
            slots.append(Slot(row, uid, number, position, digest(repr((facts, more)))))
        return slots

    def rows(
        self, slots: list[Slot], tool: str, title: str | None
    ) -> Iterator[tuple[tuple[Any, ...], list[tuple[Any, ...]]]]:
        """For each, its row of `messages` and its rows of `passages`, without the agent."""
        for start in range(0, len(slots), _ROWS_AT_ONCE):
            some = slots[start : start + _ROWS_AT_ONCE]
            messages = reading.read_messages(self._database, self._agent.id, [slot.row for slot in some])
            for slot in some:
                message, entry = messages[slot.row], self._entries[slot.row]
                text, thread = self.scrubber.text(message.content), message.thread or ""
                indexed = f"{text}\n{title}" if title and _bears_title(thread, slot.position) else text
                labels = (tool, message.role, message.kind, message.timestamp)
                passages = [
                    (slot.uid, start, stop, message.session_id, *labels, vector)
                    for start, stop, vector in self._passages(slot.row, message.content, text)
                ]
                row = (
                    *(
                        slot.uid,
                        slot.fingerprint,
                        message.session_id,
                        thread,
                        slot.number,
                        slot.position,
                        *labels,
                    ),
                    *(
                        int(entry["length"]),
                        int(entry["text"]),
                        bool(entry["asks"]),
                        bool(passages),
                        message.uuid,
                    ),
                    message.tool_use and self.scrubber.text(message.tool_use),
                    *(message.tool_action, message.call_id, message.is_error, message.jsonl_line),
                    *(tsvector(indexed) if entry["length"] else "", text),
                )
                yield row, passages

    def response_rows(self, session_id: str, tool: str) -> list[tuple[Any, ...]]:
        return [(*row[:3], tool, *row[3:]) for row in self._responses.get(session_id, ())]

    @cached_property
    def _responses(self) -> dict[str, list[Any]]:
        return sharing.responses_by_session(self._database)

    def _passages(self, row: int, old: str, new: str) -> list[tuple[int, int, str]]:
        numbers = self._passages_of.get(row, [])
        spans = [passage[1:3] for passage in self._vectors.passages[numbers].tolist()]
        moved = spans if old == new or not spans else self.scrubber.move_spans(old, new, spans) or []
        data = self._vectors.data
        return [(*span, str(data[number].tolist())) for span, number in zip(moved, numbers, strict=False)]


def _bears_title(thread: str, position: int | None) -> bool:
    """A search for a session's title lands on its start."""
    return not thread and position == 0
