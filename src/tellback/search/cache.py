"""What is kept in memory of each agent between searches, until the agent changes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tellback.core.records import KINDS
from tellback.search.candidates import Integers
from tellback.store import catalog, keywords, vectors
from tellback.store.database import Database, damaged
from tellback.store.reading import session_count

# Common words come again in query after query, and are the dear ones to read.
_MOST_POSTING_BYTES = 128 << 20
_MOST_SESSIONS = 1 << 24

NO_IDS = np.zeros(0, np.uint32)


@dataclass
class HeldMessages:
    revision: str
    entries: bytes
    sessions: int
    postings: dict[keywords.Lookup, Integers] = field(default_factory=dict)


@dataclass
class HeldVectors:
    revision: str
    vectors: vectors.Vectors
    total: Integers
    """Their sum."""


class Held:
    def __init__(self) -> None:
        self._messages: dict[Path, HeldMessages] = {}
        self._vectors: dict[Path, HeldVectors] = {}
        self._posting_bytes = 0

    def messages(self, database: Database, revision: str) -> HeldMessages:
        held = self._messages.get(database.path)
        if held is None or held.revision != revision:
            held = self._messages[database.path] = _load(database, revision)
        return held

    def vectors(self, database: Database, revision: str) -> HeldVectors:
        held = self._vectors.get(database.path)
        if held is None or held.revision != revision:
            stored = vectors.read_vectors(database)
            held = HeldVectors(revision, stored, stored.data.sum(axis=0, dtype=np.int32))
            self._vectors[database.path] = held
        return held

    def drop_removed(self) -> None:
        """Free what is held of agents that are gone."""
        for held in (self._messages, self._vectors):
            for path in [path for path in list(held) if not os.path.exists(path)]:
                held.pop(path, None)

    def postings(
        self, database: Database, held: HeldMessages, wanted: Sequence[keywords.Lookup]
    ) -> dict[keywords.Lookup, Integers]:
        known = held.postings
        if missing := [lookup for lookup in dict.fromkeys(wanted) if lookup not in known]:
            for lookup, text in zip(missing, keywords.look_up(database, missing), strict=True):
                known[lookup] = _parse(text) if text else NO_IDS
            self._count(sum(known[lookup].nbytes + 300 for lookup in missing))
        return {lookup: known[lookup] for lookup in wanted}

    def _count(self, size: int) -> None:
        self._posting_bytes += size
        if self._posting_bytes > _MOST_POSTING_BYTES:
            self._posting_bytes = 0
            for each in list(self._messages.values()):
                each.postings = {}  # not cleared, as a search may be using it


def _parse(text: str) -> Integers:
    """Most agents' ids fit in two bytes, so that four times as many words can be held."""
    ids = np.fromstring(text, np.int64, sep=",")
    return ids.astype(np.uint16 if ids[-1] < 1 << 16 else np.uint32)


def _load(database: Database, revision: str) -> HeldMessages:
    held = HeldMessages(revision, catalog.read_entries(database), session_count(database))
    entries = np.frombuffer(held.entries, catalog.FIELDS)
    is_sound = not len(entries) or (
        entries["session"].max() <= held.sessions and entries["kind"].max() < len(KINDS)
    )
    if not is_sound or not 0 <= held.sessions <= _MOST_SESSIONS:
        raise damaged(database.path, "its catalog does not match its sessions")
    return held
