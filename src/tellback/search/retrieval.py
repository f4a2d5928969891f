"""Retrieves candidates from local agents.

Each agent is read in one transaction. The arithmetic is then done for all agents at once.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tellback.agents.agent import LocalAgent, ask_each, ask_together
from tellback.core.errors import EmbeddingUnavailable
from tellback.core.records import KINDS, ROLES
from tellback.core.times import to_seconds
from tellback.embedding import EmbedderLoader
from tellback.search import Filters
from tellback.search.cache import NO_IDS, CachedMessages, CachedVectors, Corpus, SearchCache
from tellback.search.candidates import (
    Candidates,
    Documents,
    Field,
    FieldStatistics,
    Flags,
    Floats,
    Integers,
    Request,
    Retrieved,
    Statistics,
    without_background,
)
from tellback.search.query import Term, stems_one_typo_away
from tellback.search.snippets import Span
from tellback.store import keywords
from tellback.store.activity import session_numbers
from tellback.store.database import Database
from tellback.store.fixes import errors_with
from tellback.store.reading import search_state
from tellback.store.vectors import Vectors, quantize


class _Matches(NamedTuple):
    """The ids of the messages that have each term, each quoted phrase, and the whole query."""

    terms: list[Integers]
    required: list[Integers]
    whole: Integers


class _Part(NamedTuple):
    """What one agent has for a request."""

    messages: CachedMessages
    matches: dict[keywords.Field, _Matches]
    same_error: Integers
    sessions: list[int] | None
    """Those that pass the filters, unless all do."""
    model: str | None
    waiting: int
    vectors: CachedVectors | None


class Retriever:
    """Answers the requests of one search. A text is embedded once."""

    def __init__(
        self, agents: Sequence[LocalAgent], loader: EmbedderLoader, cache: SearchCache, notices: list[str]
    ) -> None:
        self._agents, self._loader, self._cache, self._notices = agents, loader, cache, notices
        self._similarity: _Similarity | None = None
        self._text = ""

    def retrieve(self, request: Request) -> Retrieved[tuple[LocalAgent, int]]:
        model = self._model_id(request)
        answers = ask_together(
            self._agents, lambda _, database: _read(database, self._cache, request, model), self._notices
        )
        agents, parts = list(answers), list(answers.values())
        corpus = self._cache.corpus({agent.database: part.messages for agent, part in answers.items()})
        dialogue, tool = (_field(corpus, name, parts, request.filters) for name in keywords.FIELDS)
        counts = zip(corpus.dialogue_counts, parts, strict=True)
        embedded = sum(max(count - part.waiting, 0) for count, part in counts if part.model == model)
        if request.use_meaning:
            if others := [agent.id for agent, part in answers.items() if part.model not in (None, model)]:
                self._notices.append(
                    f"Searched by keyword only, as another model made their vectors: {', '.join(others)}. "
                    "`tellback index` embeds them again."
                )
            elif len(dialogue.documents) and not embedded:
                self._notices.append("Nothing is embedded yet; `tellback index` adds search by meaning.")
        if (
            self._similarity is None
            or self._similarity.corpus is not corpus
            or self._text != request.query.text
        ):
            self._text = request.query.text
            self._similarity = _Similarity(corpus, parts, self._embed(request.query.subject, parts))
        similarity = self._similarity

        def locate(is_dialogue: bool, row: int) -> tuple[tuple[LocalAgent, int], dict[Span, float]]:
            number, id = corpus.locate("dialogue" if is_dialogue else "tool", row)
            return (agents[number], id), similarity.passages(number, id) if is_dialogue else {}

        statistics = Statistics(_statistics(dialogue), _statistics(tool))
        # Without any agent there are no counts at all.
        having = zip(
            request.terms, statistics.dialogue.frequencies + statistics.tool.frequencies, strict=False
        )
        # A query with a quoted phrase is taken as it was typed.
        unmatched = [term for term, count in having if not count and not request.query.required]
        same_error = corpus.postings("tool", [part.same_error for part in parts]).rows
        return Retrieved(
            Candidates(dialogue, tool, similarity.best, same_error), statistics, embedded, unmatched, locate
        )

    def guess_stem(self, term: Term) -> str | None:
        word = term.text.lower()

        # Scanning all terms would be slow, and a typo is rarely in the first letter.
        def ask(_: LocalAgent, database: Database) -> list[tuple[str, int]]:
            said = keywords.terms_starting(database, "dialogue", {word[0], word[1:3], word[1] + word[0]})
            return said + keywords.terms_starting(database, "tool", [word[:4]])

        wanted, near = stems_one_typo_away(word), Counter[str]()
        for _, found in ask_each(self._agents, ask):
            for stem, messages in found:
                if stem in wanted:
                    near[stem] += messages
        return max(sorted(near), key=near.__getitem__, default=None)

    def _model_id(self, request: Request) -> str:
        """Return the library's model. A search by keyword can do without one."""
        try:
            return self._loader.model_id()
        except EmbeddingUnavailable:
            if request.use_meaning:
                raise
            return ""

    def _embed(self, text: str, parts: Sequence[_Part]) -> Floats | None:
        has_vectors = any(part.vectors and len(part.vectors.vectors.data) for part in parts)
        return self._loader.embedder().embed([text], is_query=True)[0] if text and has_vectors else None


def _read(database: Database, cache: SearchCache, request: Request, model: str) -> _Part:
    state, filters = search_state(database), request.filters
    messages = cache.messages(database, state.messages_revision)
    sessions = None
    if filters.picks_sessions:
        numbers = session_numbers(database, filters.session, filters.tool, filters.branch, filters.file)
        # A session newer than the cached catalog has no message, and its number would be the next agent's.
        sessions = [number for number in numbers.values() if 0 <= number <= messages.sessions]
    has_vectors = request.use_meaning and state.model == model
    return _Part(
        messages=messages,
        matches=_matches(database, cache, messages, request),
        same_error=np.array(
            errors_with(database, request.query.signature) if request.use_words else [], np.intp
        ),
        sessions=sessions,
        model=state.model,
        waiting=state.waiting,
        vectors=cache.vectors(database, state.vectors_revision) if has_vectors else None,
    )


def _matches(
    database: Database, cache: SearchCache, messages: CachedMessages, request: Request
) -> dict[keywords.Field, _Matches]:
    query = request.query
    wanted = [_lookup(field, term) for field in keywords.FIELDS for term in (*request.terms, *query.required)]
    found = cache.postings(database, messages, wanted)
    matches = {}
    for field in keywords.FIELDS:
        terms = [found[_lookup(field, term)] for term in request.terms]
        whole: Integers = NO_IDS
        if query.whole and request.use_words and _stand_together(request.terms, terms):
            [whole] = cache.postings(database, messages, [_lookup(field, query.whole)]).values()
        elif request.is_one_word:
            whole = terms[0]
        matches[field] = _Matches(terms, [found[_lookup(field, term)] for term in query.required], whole)
    return matches


def _stand_together(terms: list[Term], postings: list[Integers]) -> bool:
    """Tell whether one message has every typed word. If none has, the dear phrase search is spared."""
    typed = sorted((ids for term, ids in zip(terms, postings, strict=True) if term.weight == 1), key=len)
    common = typed[0] if typed else NO_IDS
    for ids in typed[1:]:
        if not len(common):
            break
        common = common[ids.take(ids.searchsorted(common), mode="clip") == common]
    return not typed or len(common) > 0


def _lookup(field: keywords.Field, term: Term) -> keywords.Lookup:
    # Counting each occurrence pays for dialogue. For tool text, ten times as much, presence will do.
    if field == "dialogue" and len(term.stems) == 1 and not term.is_root:
        return "instances", term.stems[0]
    return field, term.expression


def _field(corpus: Corpus, name: keywords.Field, parts: Sequence[_Part], filters: Filters) -> Field:
    matches, documents = [part.matches[name] for part in parts], corpus.tables[name].documents
    allowed = _allowed(corpus, documents, parts, filters)
    for ids in zip(*(each.required for each in matches), strict=True):
        allowed &= np.bincount(corpus.postings(name, ids).rows, minlength=len(allowed)) > 0
    postings = [corpus.postings(name, ids) for ids in zip(*(each.terms for each in matches), strict=True)]
    return Field(documents, allowed, postings, corpus.postings(name, [each.whole for each in matches]).rows)


def _allowed(corpus: Corpus, documents: Documents, parts: Sequence[_Part], filters: Filters) -> Flags:
    allowed = np.ones(len(documents), bool)
    if filters.picks_sessions:
        pairs = zip(corpus.first_sessions, parts, strict=True)
        allowed &= np.isin(
            documents.session, [first + each for first, part in pairs for each in part.sessions or ()]
        )
    if filters.role:
        allowed &= documents.role == ROLES.index(filters.role)
    if filters.kinds:
        allowed &= np.isin(documents.kind, [KINDS.index(kind) for kind in filters.kinds])
    if filters.start:
        allowed &= documents.time >= round(to_seconds(filters.start) * 1000)
    if filters.stop:
        allowed &= documents.time < round(to_seconds(filters.stop) * 1000)
    return allowed


def _statistics(field: Field) -> FieldStatistics:
    frequencies = np.array([len(postings.rows) for postings in field.postings], np.int64)
    return FieldStatistics(len(field.documents), field.documents.mean_length, frequencies)


class _Similarity:
    """How close in meaning the agents' passages are to a query."""

    def __init__(self, corpus: Corpus, parts: Sequence[_Part], vector: Floats | None) -> None:
        self.corpus = corpus
        self.best = np.full(len(corpus.tables["dialogue"].documents), np.nan, np.float32)
        """For each dialogue message, the cosine of its closest passage."""
        self._cosines: dict[int, tuple[Vectors, Floats]] = {}
        usable = {
            number: part.vectors
            for number, part in enumerate(parts)
            if part.vectors and vector is not None and part.vectors.total.shape == vector.shape
        }
        if vector is None or not usable:
            return
        total = np.array([each.total for each in usable.values()], np.int64).sum(axis=0)
        vector = without_background(vector, total, sum(len(each.vectors.data) for each in usable.values()))
        self._cosines = _compare(vector, {number: each.vectors for number, each in usable.items()})
        ids = {number: each.vectors.passages["message"] for number, each in usable.items()}
        rows = corpus.rows("dialogue", [ids.get(number, NO_IDS) for number in range(len(parts))])
        cosines = np.concatenate([found for _, found in self._cosines.values()])
        best = np.full(len(self.best) + 1, -np.inf, np.float32)
        np.maximum.at(best, rows, cosines)
        self.best = np.where(np.isinf(best), np.float32("nan"), best)[:-1]

    def passages(self, agent: int, message: int) -> dict[Span, float]:
        if agent not in self._cosines:
            return {}
        (passages, _), cosines = self._cosines[agent]
        own = np.flatnonzero(passages["message"] == message)
        return dict(zip(passages[own][["start", "stop"]].tolist(), cosines[own].tolist(), strict=True))


def _compare(vector: Floats, stored: dict[int, Vectors]) -> dict[int, tuple[Vectors, Floats]]:
    """Return each agent's cosines, times the length of `vector`."""
    import simsimd

    query, length = quantize(vector)[None, :], np.linalg.norm(vector)
    return {
        number: (
            each,
            length * (1 - np.asarray(simsimd.cdist(query, each.data, "cosine", out_dtype="float32"))[0]),
        )
        for number, each in stored.items()
    }
