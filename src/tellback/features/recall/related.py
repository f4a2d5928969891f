"""Finds the earlier sessions on a prompt's subject, if the project has had that subject at all.

A search always has a best hit, so its score cannot say when to keep silent. That is decided by whether the
project knows the prompt's words and identifiers. `docs/internals/recall.md` says how the points were fitted.
"""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.prompts import has_substance, own_words
from tellback.core.results import RecallItem
from tellback.core.times import to_seconds
from tellback.features.recall.checkout import is_inside
from tellback.features.recall.items import Scope
from tellback.features.recall.summary import path_words, summarise
from tellback.search import Filters
from tellback.search.candidates import Candidates, Field, Flags, Floats, Integers, Request
from tellback.search.evidence import share_matched
from tellback.search.local import LocalBackend
from tellback.search.query import Query, Term, parse_query
from tellback.store import activity, changes

_RANK = {"words": 2.3, "meaning": 5.0, "age": -0.27, "files": 0.8, "paths": 1.7}
# It speaks if the sum is above nothing.
_SPEAK = {"": -10.0, "meaning": 9.3, "known": 6.2, "known_names": 1.9, "new_names": -1.0, "topics": 0.8}
_SPEAK_WITHOUT_VECTORS = {"": -8.7, "known": 9.0, "known_names": 2.3, "new_names": -1.0}
# A session this far behind the best is left out.
_MOST_BEHIND = 2.5
_MOST_SESSIONS = 3
_SHORTEST_CONCLUSION = 30
_MOST_CONCLUSIONS = 6
_READ_CHARACTERS = 4000
_EMBEDDED_CHARACTERS = 900
_MOST_TERMS = 160


def related(backend: LocalBackend, scope: Scope, prompt: str, caution: float = 0) -> Iterator[RecallItem]:
    """Yield up to three sessions, best first. `caution` raises the bar for speaking."""
    text = own_words(prompt)[:_READ_CHARACTERS]
    if not has_substance(text):
        return
    query = parse_query(text, _MOST_TERMS)
    terms = [each for each in query.terms if not each.is_root]
    query = replace(query, terms=terms, required=[], whole=None, subject=text[:_EMBEDDED_CHARACTERS])
    request = Request(query, Filters(stop=scope.stop), limit=1, use_words=True, use_meaning=True)
    try:
        retrieved = backend.retrieve(request)
    except EmbeddingUnavailable:
        retrieved = backend.retrieve(replace(request, use_meaning=False))
    with scope.agent.read() as database:
        ids = {
            number: id for id, number in activity.session_numbers(database, None, None, None, None).items()
        }
        own = [number for number, id in ids.items() if id == scope.session_id]
        sessions = _Sessions(query, retrieved.candidates, own)
        if not len(sessions.numbers) or sessions.reason_to_speak() <= caution:
            return
        edited = changes.edited_paths(database, scope.stop)
        files = [list(filter(is_inside, edited.get(ids.get(number, ""), ()))) for number in sessions.numbers]
        scores = sessions.scores(files, to_seconds(scope.stop) if scope.stop else time.time())
        items: list[RecallItem] = []
        for place in np.argsort(-scores)[: 2 * _MOST_SESSIONS]:
            session_id = ids[number := sessions.numbers[place]]
            if (
                len(items) < _MOST_SESSIONS
                and scores[place] > scores.max() - _MOST_BEHIND
                and session_id not in scope.told
            ):
                worth = {
                    retrieved.locate(True, row)[0][1]: each for row, each in sessions.conclusions(number)
                }
                items += filter(None, [summarise(database, scope, session_id, worth, path_words(text))])
    yield from items


class _Sessions:
    """How each earlier session meets a prompt. Nothing later, and nothing of its own session, is counted."""

    def __init__(self, query: Query, candidates: Candidates, own: list[int]) -> None:
        self._query, self._dialogue = query, candidates.dialogue
        documents = candidates.dialogue.documents
        self._allowed = candidates.dialogue.allowed & ~np.isin(documents.session, own)
        self.numbers: Integers = np.unique(documents.session[self._allowed])
        self._said, self._used = self._counts(candidates.dialogue), self._counts(candidates.tool)
        self._similarity = candidates.similarity
        self._meaning = self._highest(candidates.similarity)
        spread = (self._said > 0).sum(axis=1)
        rarity = np.log(1 + (len(self.numbers) - spread + 0.5) / (spread + 0.5)) * (spread > 0)
        rarity *= [term.weight for term in query.terms]
        self._shares: Floats = rarity / max(rarity.sum(), 1e-9)

    def reason_to_speak(self) -> float:
        terms, spread = self._query.terms, (self._said + self._used > 0).sum(axis=1)
        is_word = np.array([term.is_word or not term.text.isascii() for term in terms], bool)
        is_name = np.array(list(map(_is_name, terms)), bool)
        is_topic = is_word & (self._said.max(axis=1) >= 3) & (spread <= max(0.3 * len(self.numbers), 1))
        has_vectors = np.isfinite(self._meaning).mean() >= 0.5
        evidence = {
            "": 1.0,
            "meaning": np.nanmax(self._meaning) if has_vectors else 0.0,
            "known": (is_word & self._said.any(axis=1)).sum() / max(is_word.sum(), 1),
            "known_names": math.log1p((is_name & (spread > 0)).sum()),
            "new_names": math.log1p((is_name & (spread == 0)).sum()),
            "topics": math.log1p(is_topic.sum()),
        }
        points = _SPEAK if has_vectors else _SPEAK_WITHOUT_VECTORS
        return float(sum(points[name] * evidence[name] for name in points))

    def scores(self, files: list[list[str]], now: float) -> Floats:
        documents = self._dialogue.documents
        sizes = np.bincount(documents.session[self._allowed])[self.numbers]
        words = self._shares @ (self._said / (self._said + 0.3 + 0.9 * sizes / sizes.mean()))
        # The newest sessions may have no vectors yet. They are taken to rank in meaning as they do in words.
        known = self._meaning[np.isfinite(self._meaning)]
        guess = np.quantile(known, words.argsort().argsort() / len(words)) if len(known) else words / 2
        named = path_words(self._query.text)
        parts = [path_words(" ".join(paths)) & named for paths in files]
        spread = Counter(word for each in parts for word in each)
        evidence = {
            "words": words,
            "meaning": np.where(np.isfinite(self._meaning), self._meaning, guess),
            "age": np.log1p(np.fmax(now - self._highest(documents.time) / 1000, 0) / 3600),
            "files": np.log1p([len(paths) for paths in files]),
            "paths": np.log1p([sum(1 / spread[word] for word in each) for each in parts]),
        }
        return np.sum([_RANK[name] * values for name, values in evidence.items()], axis=0)  # type: ignore[no-any-return]

    def conclusions(self, number: int) -> list[tuple[int, float]]:
        """Return the conclusions of the session's turns that are closest to the prompt, and how close."""
        documents = self._dialogue.documents
        closeness = np.nan_to_num(self._similarity) + 0.3 * share_matched(self._dialogue, self._shares)
        is_fit: Flags = (
            self._allowed & (documents.session == number) & documents.concludes & ~documents.rewound
        )
        rows = np.flatnonzero(is_fit & (documents.length >= _SHORTEST_CONCLUSION))
        # A longer one says more.
        worth = (
            closeness[rows]
            + closeness[documents.opener[rows]] / 2
            + 0.06 * documents.log_length[rows].clip(max=5)
        )
        return [(int(rows[place]), float(worth[place])) for place in np.argsort(-worth)[:_MOST_CONCLUSIONS]]

    def _counts(self, field: Field) -> Floats:
        """Return for each term and session how many messages have it."""
        counts = np.zeros((len(field.postings), len(self.numbers)))
        for number, (rows, _) in enumerate(field.postings):
            sessions = field.documents.session[rows[field.allowed[rows]]]
            counts[number] = np.bincount(sessions, minlength=self.numbers.max(initial=0) + 1)[self.numbers]
        return counts

    def _highest(self, values: Floats | Integers) -> Floats:
        """Return each session's highest value, or NaN."""
        session = self._dialogue.documents.session
        best = np.full(session.max(initial=0) + 1, np.nan)
        np.fmax.at(best, session[self._allowed], values[self._allowed])
        return best[self.numbers]


def _is_name(term: Term) -> bool:
    """Tell an identifier or a path from a word."""
    return (
        term.text.isascii()
        if len(term.stems) > 1
        else term.is_word and bool(re.search("[a-z][A-Z]", term.text))
    )
