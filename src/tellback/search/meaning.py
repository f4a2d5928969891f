"""Compares a query's meaning with the passages of the agents searched."""

from collections.abc import Sequence

import numpy as np

from tellback.search.cache import NO_IDS
from tellback.search.candidates import Floats, Integers
from tellback.search.corpus import Corpus
from tellback.search.gather import Gathered
from tellback.search.snippets import Span
from tellback.store.vectors import Vectors, quantize

# The mean of a few passages is their very subject, not their background.
_PASSAGES_FOR_HALF_TRUST = 100


class Closeness:
    def __init__(self, corpus: Corpus, parts: Sequence[Gathered], vector: Floats | None) -> None:
        self.similarity = np.full(len(corpus.tables["dialogue"].documents), np.nan, np.float32)
        """Of each dialogue message, that of its closest passage."""
        self._cosines: dict[int, tuple[Vectors, Floats]] = {}
        held = {
            number: part.vectors
            for number, part in enumerate(parts)
            if part.vectors and vector is not None and part.vectors.total.shape == vector.shape
        }
        if vector is None or not held:
            return
        total = np.array([each.total for each in held.values()], np.int64).sum(axis=0)
        vector = without_background(vector, total, sum(len(each.vectors.data) for each in held.values()))
        self._cosines = _compare(vector, {number: each.vectors for number, each in held.items()})
        ids = {number: each.vectors.passages["message"] for number, each in held.items()}
        rows = corpus.rows("dialogue", [ids.get(number, NO_IDS) for number in range(len(parts))])
        cosines = np.concatenate([found for _, found in self._cosines.values()])
        best = np.full(len(self.similarity) + 1, -np.inf, np.float32)
        np.maximum.at(best, rows, cosines)
        self.similarity = np.where(np.isinf(best), np.float32("nan"), best)[:-1]

    def best_passage(self, agent: int, message: int) -> Span | None:
        if agent not in self._cosines:
            return None
        (passages, _), cosines = self._cosines[agent]
        own = np.flatnonzero(passages["message"] == message)
        if not len(own):
            return None
        best = passages[own[cosines[own].argmax()]]
        return int(best["start"]), int(best["stop"])


def without_background(vector: Floats, total: Integers | Floats, passages: int) -> Floats:
    """Take out what the query shares with everything, so that bland messages are not near to every query."""
    if not (length := np.linalg.norm(total)):
        return vector
    background = total / length
    trust = passages / (passages + _PASSAGES_FOR_HALF_TRUST)
    distinctive: Floats = vector - trust * (vector @ background) * background
    return distinctive.astype(np.float32)


def _compare(vector: Floats, stored: dict[int, Vectors]) -> dict[int, tuple[Vectors, Floats]]:
    """Cosines, times the length of `vector`."""
    import simsimd

    query, length = quantize(vector)[None, :], np.linalg.norm(vector)
    return {
        number: (
            each,
            length * (1 - np.asarray(simsimd.cdist(query, each.data, "cosine", out_dtype="float32"))[0]),
        )
        for number, each in stored.items()
    }
