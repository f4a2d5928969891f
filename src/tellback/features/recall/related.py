"""Finds the earlier sessions on a prompt's subject, if the project has had that subject at all.

A search always has a best hit, so its score cannot say when to keep silent. That is decided by whether the
project knows the prompt's words and identifiers, and by how close its best session comes.
`docs/internals/recall.md` says how the points were fitted.
"""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.prompts import has_substance, own_words, substance
from tellback.core.records import KINDS
from tellback.core.results import RecallItem
from tellback.core.times import to_seconds
from tellback.features.recall.checkout import is_inside
from tellback.features.recall.items import Scope
from tellback.features.recall.summary import Focus, path_words, summarise
from tellback.privacy.masking import mask
from tellback.search import Filters
from tellback.search.candidates import Candidates, Field, Flags, Floats, Integers, Request
from tellback.search.evidence import share_matched
from tellback.search.local import LocalBackend
from tellback.search.query import Query, Term, parse_query
from tellback.store import activity, changes

# The first session is the closest in subject. For the others, the files that they edited count too.
_SUBJECT = {"words": 2.2, "reply_words": 0.6, "meaning": 4.9}
_FOR_AGE = -0.36
_FILES = {"files": 1.2, "paths": 1.7}
# It speaks if the sum is above nothing.
_SPEAK = {
    "": -18.45,
    "meaning": 9.3,
    "known": 6.2,
    "known_names": 1.9,
    "new_names": -1.0,
    "topics": 0.8,
    "best_session": 1.5,
    "its_file": 2.0,
    "substance": 2.4,
}
_SPEAK_WITHOUT_VECTORS = {"": -8.7, "known": 9.0, "known_names": 2.3, "new_names": -1.0}
# Fresh work is a reason to speak, but old work is no reason for silence.
_FRESH_HOURS = 72
_WORDS_OF_A_FULL_REQUEST = 15
_ADDRESS = re.compile(r"https?://[!-~]+")
# A session this far behind the best is left out.
_MOST_BEHIND = 3.0
# For each session that is handed over.
_QUOTED_CHARACTERS = (620, 220, 220)
_WORDS_OF_A_FULL_REPLY = 50
_MOST_REPLIES = 6
_READ_CHARACTERS = 4000
# A prompt this long is a document that brings its own context, and its start does not tell its subject.
_LONGEST_PROMPT = 20_000
_EMBEDDED_CHARACTERS = 900
_MOST_TERMS = 160


def related(backend: LocalBackend, scope: Scope, prompt: str, caution: float = 0) -> Iterator[RecallItem]:
    """Yield up to three sessions, best first. `caution` raises the bar for speaking."""
    whole = own_words(prompt)
    if len(whole) > _LONGEST_PROMPT or not has_substance(whole):
        return
    # Masked, as the model may be at an endpoint.
    text = mask(whole)[0][:_READ_CHARACTERS]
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
        now = to_seconds(scope.stop) if scope.stop else time.time()
        sessions = _Sessions(query, retrieved.candidates, own, now)
        edited = changes.edited_paths(database, scope.stop)
        files = [list(filter(is_inside, edited.get(ids.get(number, ""), ()))) for number in sessions.numbers]
        if not files or sessions.reason_to_speak(files) <= caution:
            return
        items: list[RecallItem] = []
        for number in sessions.ranked(files)[: 2 * len(_QUOTED_CHARACTERS)]:
            if len(items) < len(_QUOTED_CHARACTERS) and ids[number] not in scope.told:
                replies = {retrieved.locate(True, row)[0][1]: each for row, each in sessions.replies(number)}
                focus = Focus(replies, sessions.weights(), path_words(text), _QUOTED_CHARACTERS[len(items)])
                items += filter(None, [summarise(database, scope, ids[number], focus)])
    yield from items


class _Sessions:
    """How each earlier session meets a prompt. Nothing later, and nothing of its own session, is counted."""

    def __init__(self, query: Query, candidates: Candidates, own: list[int], now: float) -> None:
        self._query, self._dialogue, self._similarity = query, candidates.dialogue, candidates.similarity
        documents = candidates.dialogue.documents
        self._allowed = candidates.dialogue.allowed & ~np.isin(documents.session, own)
        self.numbers: Integers = np.unique(documents.session[self._allowed])
        self._said, self._used = self._counts(candidates.dialogue), self._counts(candidates.tool)
        self._age = np.log1p(np.fmax(now - self._highest(documents.time) / 1000, 0) / 3600)
        # A compaction's summary touches on everything, and is left out.
        self._is_quotable: Flags = (
            self._allowed
            & np.isin(documents.kind, [KINDS.index("reply"), KINDS.index("plan")])
            & ~documents.rewound
        )
        # "Let me run the tests" is close to many a prompt, and tells nothing.
        fullness = (documents.length / _WORDS_OF_A_FULL_REPLY).clip(max=1) * self._is_quotable
        self._fullness: Floats = np.where(documents.is_narration, 0.8 * fullness, np.sqrt(fullness))
        self._term_weights = np.array([term.weight for term in query.terms])
        rarity = np.log((self._allowed.sum() + 2) / (self._said.sum(axis=1) + 1)) * self._term_weights
        self._rarity: Floats = rarity / max(np.linalg.norm(rarity), 1e-9)
        # A long message has many words by chance.
        bulk = np.sqrt(0.6 + documents.length.clip(min=60) / 375)
        self._matched: Floats = share_matched(candidates.dialogue, self._rarity) / bulk

    def weights(self) -> dict[str, float]:
        """Return how rare each of the prompt's stems is."""
        pairs = zip(self._query.terms, self._rarity.tolist(), strict=True)
        return {term.stems[0]: rarity for term, rarity in pairs if len(term.stems) == 1}

    def reason_to_speak(self, files: list[list[str]]) -> float:
        """Return the points for speaking. `files` has the paths that each session edited."""
        terms, spread = self._query.terms, (self._said + self._used > 0).sum(axis=1)
        is_word = np.array([term.is_word or not term.text.isascii() for term in terms], bool)
        is_name = np.array(list(map(_is_name, terms)), bool)
        is_topic = is_word & (self._said.max(axis=1) >= 3) & (spread <= max(0.3 * len(self.numbers), 1))
        meaning = self._highest(self._similarity)
        has_vectors = np.isfinite(meaning).mean() >= 0.5
        best = (self._subject + _FOR_AGE * self._age).argmax()
        evidence = {
            "": 1.0,
            "meaning": np.nanmax(meaning) if has_vectors else 0.0,
            "known": (is_word & self._said.any(axis=1)).sum() / max(is_word.sum(), 1),
            "known_names": math.log1p((is_name & (spread > 0)).sum()),
            "new_names": math.log1p((is_name & (spread == 0)).sum()),
            "topics": math.log1p(is_topic.sum()),
            "best_session": self._subject[best] + _FOR_AGE * min(self._age[best], math.log1p(_FRESH_HOURS)),
            "its_file": any("/" in path and path in self._query.text for path in files[best]),
            # "Review this" with a link does not say what it is about.
            "substance": math.log1p(substance(_ADDRESS.sub(" ", self._query.text), _WORDS_OF_A_FULL_REQUEST)),
        }
        points = _SPEAK if has_vectors else _SPEAK_WITHOUT_VECTORS
        return float(sum(points[name] * evidence[name] for name in points))

    def ranked(self, files: list[list[str]]) -> list[int]:
        """Return the numbers of the best sessions."""
        named = path_words(self._query.text)
        parts = [path_words(" ".join(paths)) & named for paths in files]
        spread = Counter(word for each in parts for word in each)
        evidence = {
            "files": np.log1p([len(paths) for paths in files]),
            "paths": np.log1p([sum(1 / spread[word] for word in each) for each in parts]),
        }
        subject = self._subject + _FOR_AGE * self._age
        scores = subject + sum(_FILES[name] * evidence[name] for name in _FILES)
        others = np.argsort(-scores)[: (scores > scores.max() - _MOST_BEHIND).sum()]
        return list(dict.fromkeys(self.numbers[[subject.argmax(), *others]].tolist()))

    def replies(self, number: int) -> list[tuple[int, float]]:
        """Return the session's replies and plans that are closest to the prompt, and how close."""
        documents = self._dialogue.documents
        closeness = np.nan_to_num(self._similarity) + 0.15 * self._matched
        rows = np.flatnonzero(self._is_quotable & (documents.session == number))
        # A longer one says more. A proposal or an early answer may not have stood.
        worth = (
            (closeness[rows] + closeness[documents.opener[rows]] / 2) * self._fullness[rows]
            + 0.08 * documents.log_length[rows].clip(max=5)
            - 0.04 * documents.asks[rows]
            + 0.05 * np.linspace(0, 1, len(rows))
        )
        return [(int(rows[place]), float(worth[place])) for place in np.argsort(-worth)[:_MOST_REPLIES]]

    @cached_property
    def _subject(self) -> Floats:
        """How close each session is to the prompt: as a whole, and in its closest replies."""
        documents = self._dialogue.documents
        spread = (self._said > 0).sum(axis=1)
        rarity = np.log(1 + (len(self.numbers) - spread + 0.5) / (spread + 0.5)) * (spread > 0)
        rarity *= self._term_weights
        sizes = np.bincount(documents.session[self._allowed])[self.numbers]
        words = (
            rarity / max(rarity.sum(), 1e-9) @ (self._said / (self._said + 0.3 + 0.9 * sizes / sizes.mean()))
        )
        with_request = (2 * self._similarity + np.nan_to_num(self._similarity[documents.opener])) / 3
        meaning = self._highest(with_request * self._fullness)
        # The newest sessions may have no vectors yet. They are taken to rank in meaning as they do in words.
        known = meaning[np.isfinite(meaning)]
        guess = np.quantile(known, words.argsort().argsort() / len(words)) if len(known) else words / 2
        evidence = {
            "words": words,
            "reply_words": self._highest(self._matched * self._fullness),
            "meaning": np.where(np.isfinite(meaning), meaning, guess),
        }
        return np.sum([_SUBJECT[name] * evidence[name] for name in _SUBJECT], axis=0)  # type: ignore[no-any-return]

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
