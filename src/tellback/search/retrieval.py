"""Retrieves candidates from local agents: reads their `shards`, and does the arithmetic for all at once."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.combined import combined_index
from tellback.core.errors import EmbeddingUnavailable
from tellback.core.records import KINDS, ROLES
from tellback.core.times import to_seconds
from tellback.embedding import EmbedderLoader
from tellback.search import Filters
from tellback.search.cache import NO_IDS, Corpus, SearchCache
from tellback.search.candidates import (
    Candidates,
    Documents,
    Field,
    FieldStatistics,
    Flags,
    Floats,
    Request,
    Retrieved,
    Statistics,
    without_background,
)
from tellback.search.query import Term, stems_one_typo_away
from tellback.search.shards import Shard, read_shards
from tellback.search.snippets import Span
from tellback.store import combined, keywords
from tellback.store.database import Database
from tellback.store.vectors import Vectors, quantize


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
        shards = read_shards(self._agents, self._cache, request, model, self._notices)
        corpus = self._cache.corpus({shard.path: shard.messages for shard in shards})
        dialogue, tool = (_field(corpus, name, shards, request.filters) for name in keywords.FIELDS)
        counts = zip(corpus.dialogue_counts, shards, strict=True)
        embedded = sum(max(count - shard.waiting, 0) for count, shard in counts if shard.model == model)
        if request.use_meaning:
            if others := [shard.owner(0)[0].id for shard in shards if shard.model not in (None, model)]:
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
            self._similarity = _Similarity(corpus, shards, self._embed(request.query.subject, shards))
        similarity = self._similarity

        def locate(is_dialogue: bool, row: int) -> tuple[tuple[LocalAgent, int], dict[Span, float]]:
            number, id = corpus.locate("dialogue" if is_dialogue else "tool", row)
            return shards[number].owner(id), similarity.passages(number, id) if is_dialogue else {}

        statistics = Statistics(_statistics(dialogue), _statistics(tool))
        # Without any agent there are no counts at all.
        having = zip(
            request.terms, statistics.dialogue.frequencies + statistics.tool.frequencies, strict=False
        )
        # A query with a quoted phrase is taken as it was typed.
        unmatched = [term for term, count in having if not count and not request.query.required]
        same_error = corpus.postings("tool", [shard.same_error for shard in shards]).rows
        return Retrieved(
            Candidates(dialogue, tool, similarity.best, same_error), statistics, embedded, unmatched, locate
        )

    def guess_stem(self, term: Term) -> str | None:
        word = term.text.lower()

        # Scanning all terms would be slow, and a typo is rarely in the first letter.
        def near_stems(database: Database) -> list[tuple[keywords.Field, str, int]]:
            starts = {"dialogue": {word[0], word[1:3], word[1] + word[0]}, "tool": {word[:4]}}
            return [
                (field, stem, messages)
                for field in keywords.FIELDS
                for stem, messages in keywords.terms_starting(database, field, starts[field])
                if stem in wanted
            ]

        wanted, near, agents = stems_one_typo_away(word), Counter[str](), self._agents
        with combined_index(agents) as index:
            if index:
                members, counts = list(index.members.values()), Counter[str]()
                for field, stem, _ in near_stems(index.database):
                    counts[stem] += combined.count_having(index.database, members, field, stem)
                near, agents = +counts, [each for each in agents if each not in index.members]
        for _, found in ask_each(agents, lambda _, database: near_stems(database)):
            for _, stem, messages in found:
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

    def _embed(self, text: str, shards: Sequence[Shard]) -> Floats | None:
        has_vectors = any(shard.vectors and len(shard.vectors.vectors.data) for shard in shards)
        return self._loader.embedder().embed([text], is_query=True)[0] if text and has_vectors else None


def _field(corpus: Corpus, name: keywords.Field, shards: Sequence[Shard], filters: Filters) -> Field:
    matches, documents = [shard.matches[name] for shard in shards], corpus.tables[name].documents
    allowed = _allowed(corpus, documents, shards, filters)
    for ids in zip(*(each.required for each in matches), strict=True):
        allowed &= np.bincount(corpus.postings(name, ids).rows, minlength=len(allowed)) > 0
    postings = [corpus.postings(name, ids) for ids in zip(*(each.terms for each in matches), strict=True)]
    return Field(documents, allowed, postings, corpus.postings(name, [each.whole for each in matches]).rows)


def _allowed(corpus: Corpus, documents: Documents, shards: Sequence[Shard], filters: Filters) -> Flags:
    allowed = np.ones(len(documents), bool)
    if filters.picks_sessions:
        pairs = zip(corpus.first_sessions, shards, strict=True)
        allowed &= np.isin(
            documents.session, [first + each for first, shard in pairs for each in shard.sessions or ()]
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

    def __init__(self, corpus: Corpus, shards: Sequence[Shard], vector: Floats | None) -> None:
        self.corpus = corpus
        self.best = np.full(len(corpus.tables["dialogue"].documents), np.nan, np.float32)
        """For each dialogue message, the cosine of its closest passage."""
        self._cosines: dict[int, tuple[Vectors, Floats]] = {}
        usable = {
            number: shard.vectors
            for number, shard in enumerate(shards)
            if shard.vectors and vector is not None and shard.vectors.total.shape == vector.shape
        }
        if vector is None or not usable:
            return
        total = np.array([each.total for each in usable.values()], np.int64).sum(axis=0)
        vector = without_background(vector, total, sum(len(each.vectors.data) for each in usable.values()))
        self._cosines = _compare(vector, {number: each.vectors for number, each in usable.items()})
        ids = {number: each.vectors.passages["message"] for number, each in usable.items()}
        rows = corpus.rows("dialogue", [ids.get(number, NO_IDS) for number in range(len(shards))])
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
