"""Turns the rows that describe candidates into the arrays that the ranker takes."""

from itertools import pairwise
from typing import Any

import numpy as np

from tellback.core.records import KINDS, ROLES
from tellback.core.times import parse_timestamp, to_seconds
from tellback.search.candidates import Candidates, Documents, Field, Floats, Postings

_GAP_BETWEEN_THREADS = 16


def candidates_of(dialogue: list[Any], tool: list[Any], terms: int, vector: Floats | None) -> Candidates:
    sessions: dict[tuple[str, str], int] = {}
    for row in (*dialogue, *tool):
        sessions.setdefault((row.agent, row.session_id), len(sessions))
    topics = np.zeros(len(sessions), np.float32)
    for row in dialogue:
        topics[sessions[row.agent, row.session_id]] = max(row.topic or 0, 0)
    # The server gives cosines, and the ranker expects products with the query's shortened vector.
    length = 0 if vector is None else np.linalg.norm(vector)
    similarity = np.array([row.cosine for row in dialogue], np.float32) * length
    return Candidates(_field(dialogue, sessions, terms), _field(tool, sessions, terms), similarity, topics)


def _field(rows: list[Any], sessions: dict[tuple[str, str], int], terms: int) -> Field:
    def column(values: Any, dtype: type = np.int64) -> Any:
        return np.array(list(values), dtype)

    steps = [0] + [
        min((after.position or 0) - (row.position or 0), _GAP_BETWEEN_THREADS)
        if (row.agent, row.session_id, row.thread) == (after.agent, after.session_id, after.thread)
        else _GAP_BETWEEN_THREADS
        for row, after in pairwise(rows)
    ]
    times = (parse_timestamp(row.created_at) for row in rows)
    documents = Documents(
        session=column(sessions[row.agent, row.session_id] for row in rows),
        position=np.cumsum(steps)[: len(rows)],
        time=column(round(to_seconds(time) * 1000) if time else 0 for time in times),
        length=column(max(row.length, 1) for row in rows),
        text=column(row.checksum for row in rows),
        kind=column(KINDS.index(row.kind) for row in rows),
        role=column(ROLES.index(row.role) for row in rows),
        asks=column((row.asks for row in rows), bool),
    )
    *having, exact = (np.flatnonzero([row.matches[number] for row in rows]) for number in range(terms + 1))
    postings = [Postings(found, np.ones(len(found), np.int64)) for found in having]
    return Field(documents, column((row.allowed for row in rows), bool), postings, exact)
