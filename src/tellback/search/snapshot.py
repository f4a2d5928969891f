"""An agent's catalog and vectors as arrays, kept in memory until the agent changes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellback.records import DIALOGUE_KINDS, KINDS
from tellback.search.candidates import Documents, Integers
from tellback.store import catalog, vectors
from tellback.store.database import Database, damaged
from tellback.store.keywords import Field
from tellback.store.reading import session_count

_IS_DIALOGUE = np.zeros(256, bool)
_IS_DIALOGUE[[KINDS.index(kind) for kind in DIALOGUE_KINDS]] = True
# Wider than any neighbourhood that the ranker looks at.
_GAP_BETWEEN_THREADS = 16


@dataclass(frozen=True)
class Table:
    documents: Documents
    messages: Integers
    """The id in `messages` of each document."""
    row_of: Integers
    """By message id, the document, or -1. Its last item is -1 too, for ids that are out of range."""

    def rows(self, messages: Integers) -> Integers:
        return self.row_of[np.clip(messages, 0, len(self.row_of) - 1)]


@dataclass(frozen=True)
class Snapshot:
    tables: dict[Field, Table]
    sessions: int


class Snapshots:
    def __init__(self) -> None:
        self._catalogs: dict[Path, tuple[str, Snapshot]] = {}
        self._vectors: dict[Path, tuple[str, vectors.Vectors, Integers]] = {}

    def catalog(self, database: Database) -> Snapshot:
        revision = database.revision("messages")
        held = self._catalogs.get(database.path)
        if held is None or held[0] != revision:
            held = self._catalogs[database.path] = (revision, _load(database))
        return held[1]

    def vectors(self, database: Database) -> tuple[vectors.Vectors, Integers]:
        """With their sum."""
        revision = database.revision("vectors")
        held = self._vectors.get(database.path)
        if held is None or held[0] != revision:
            stored = vectors.read_vectors(database)
            held = self._vectors[database.path] = (revision, stored, stored.data.sum(axis=0, dtype=np.int32))
        return held[1:]


def _load(database: Database) -> Snapshot:
    entries = np.frombuffer(catalog.read_entries(database), catalog.FIELDS)
    sessions = session_count(database)
    if len(entries) and (entries["session"].max() > sessions or entries["kind"].max() >= len(KINDS)):
        raise damaged(database.path, "its catalog does not match its sessions")
    searchable, is_dialogue = entries["length"] > 0, _IS_DIALOGUE[entries["kind"]]
    dialogue, tool = np.flatnonzero(searchable & is_dialogue), np.flatnonzero(searchable & ~is_dialogue)
    threads = entries["session"][dialogue].astype(np.int64) << 32 | entries["thread"][dialogue]
    order = np.argsort(threads, kind="stable")
    starts_thread = np.diff(threads[order], prepend=-1) != 0
    position = np.cumsum(1 + _GAP_BETWEEN_THREADS * starts_thread)
    return Snapshot(
        tables={"dialogue": _table(entries, dialogue[order], position), "tool": _table(entries, tool, tool)},
        sessions=sessions + 1,
    )


def _table(entries: NDArray[Any], messages: Integers, position: Integers) -> Table:
    row_of = np.full(len(entries) + 1, -1, np.int32)
    row_of[messages] = np.arange(len(messages))
    columns = {name: entries[name][messages] for name in ("time", "length", "text", "kind", "role", "asks")}
    session = entries["session"][messages].astype(np.int64)
    return Table(Documents(session=session, position=position, **columns), messages, row_of)
