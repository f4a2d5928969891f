"""Searches agents: gathers from each, and ranks them as one."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tellback.agents.agent import LocalAgent, ask_each, ask_together
from tellback.agents.registry import Registry
from tellback.core.errors import EmbeddingUnavailable
from tellback.core.results import SearchResults, SearchType
from tellback.embedding.loader import EmbedderLoader
from tellback.search import spelling
from tellback.search.cache import Held
from tellback.search.candidates import Candidates, Field, Floats, statistics_of
from tellback.search.corpus import Corpus
from tellback.search.filters import Filters
from tellback.search.gather import Gathered, Request, gather
from tellback.search.hits import Found, Winner, read_hits
from tellback.search.meaning import Closeness
from tellback.search.query import NO_SUCH_PHRASE, Query, Term, parse_query
from tellback.search.ranking import rank
from tellback.search.strength import WEAK_NOTICE, matches_well

_CORPORA_KEPT = 4


@dataclass
class Outcome:
    query: Query
    found: list[Found]
    results: SearchResults


@dataclass
class _Harvest:
    """What the agents that could be read have for a query."""

    agents: list[LocalAgent]
    parts: list[Gathered]
    corpus: Corpus
    dialogue: Field
    tool: Field


class Engine:
    def __init__(self, registry: Registry, loader: EmbedderLoader) -> None:
        self._registry = registry
        self._loader = loader
        self._held = Held()
        self._corpora: dict[tuple[LocalAgent, ...], tuple[list[str], Corpus]] = {}
        self._corpus_lock = threading.Lock()

    def search(
        self, text: str, type: SearchType, agents: Sequence[LocalAgent], filters: Filters, limit: int
    ) -> Outcome:
        notices: list[str] = []
        request = Request(
            parse_query(text), filters, type != "semantic", type != "keyword", self._model_id(type, notices)
        )
        harvest = self._harvest(agents, request, notices)
        if (query := self._reconsider(request, harvest, notices)) != request.query:
            harvest = self._harvest(agents, replace(request, query=query), notices)
        coverage = _coverage(request, harvest, notices)
        closeness = Closeness(harvest.corpus, harvest.parts, self._embed(query, harvest, type, notices))
        candidates = Candidates(harvest.dialogue, harvest.tool, closeness.similarity)
        statistics = statistics_of(candidates)

        winners = []
        # Twice as many, as some may turn out to be one message held by two agents.
        for hit in rank(query, candidates, statistics, 2 * limit):
            if hit.relevance >= filters.min_relevance:
                number, row = harvest.corpus.locate("dialogue" if hit.is_dialogue else "tool", hit.row)
                passage = closeness.best_passage(number, row) if hit.is_dialogue else None
                winners.append(Winner(harvest.agents[number], row, round(hit.relevance, 4), passage))
        found = read_hits(self._registry, query, winners, limit, notices)
        is_weak = bool(found) and not matches_well(query, candidates, statistics)
        # An agent that is asked twice may be left out twice.
        return outcome_of(query, type, found, coverage, is_weak, list(dict.fromkeys(notices)))

    def _model_id(self, type: SearchType, notices: list[str]) -> str:
        """Empty if the settings name no usable model."""
        try:
            return self._loader.model_id()
        except EmbeddingUnavailable as error:
            go_on_by_keyword(type, error, notices)
            return ""

    def _embed(self, query: Query, harvest: _Harvest, type: SearchType, notices: list[str]) -> Floats | None:
        if not query.text or not any(
            part.vectors and len(part.vectors.vectors.data) for part in harvest.parts
        ):
            return None
        try:
            vector: Floats = self._loader.embedder().embed([query.text])[0]
        except EmbeddingUnavailable as error:
            go_on_by_keyword(type, error, notices)
            return None
        return vector

    def _harvest(self, agents: Sequence[LocalAgent], request: Request, notices: list[str]) -> _Harvest:
        answers = ask_together(agents, lambda _, database: gather(database, self._held, request), notices)
        parts = list(answers.values())
        corpus = self._corpus(tuple(answers), parts)
        fields = (
            corpus.field("dialogue", parts, request.filters),
            corpus.field("tool", parts, request.filters),
        )
        return _Harvest(list(answers), parts, corpus, *fields)

    def _corpus(self, agents: tuple[LocalAgent, ...], parts: list[Gathered]) -> Corpus:
        revisions = [part.messages.revision for part in parts]
        with self._corpus_lock:
            kept = self._corpora.pop(agents, None)
            if kept is None:
                self._held.drop_removed()
            if kept is None or kept[0] != revisions:
                kept = revisions, Corpus([part.messages for part in parts])
            self._corpora[agents] = kept
            if len(self._corpora) > _CORPORA_KEPT:
                del self._corpora[next(iter(self._corpora))]
        return kept[1]

    def _reconsider(self, request: Request, harvest: _Harvest, notices: list[str]) -> Query:
        """The query, less a quoted phrase that nothing has, and with its mistyped words mended."""
        query, dialogue, tool = request.query, harvest.dialogue, harvest.tool
        if not harvest.parts:
            return query
        if query.required:
            if (
                not (request.use_words and request.use_meaning)
                or dialogue.allowed.any()
                or tool.allowed.any()
            ):
                return query
            notices.append(NO_SUCH_PHRASE)
            query = replace(query, required=[])
        absent = [
            term
            for term, said, used in zip(request.terms, dialogue.postings, tool.postings, strict=True)
            if not len(said.rows) and not len(used.rows)
        ]
        doubtful = spelling.doubtful_terms(absent)
        guesses = {term: stem for term in doubtful if (stem := self._guess(term, harvest.agents))}
        return spelling.corrected(query, guesses) if guesses else query

    def _guess(self, term: Term, agents: Sequence[LocalAgent]) -> str | None:
        near: Counter[str] = Counter()
        for _, stems in ask_each(agents, lambda _, database: spelling.near_stems(database, term)):
            near += stems
        return max(sorted(near), key=near.__getitem__, default=None)


def outcome_of(
    query: Query, type: SearchType, found: list[Found], coverage: float, is_weak: bool, notices: list[str]
) -> Outcome:
    results = SearchResults(
        query=query.text,
        type=type,
        count=len(found),
        results=[each.hit for each in found],
        semantic_coverage=coverage,
        weak=is_weak,
        notices=[*notices, WEAK_NOTICE] if is_weak else notices,
    )
    return Outcome(query, found, results)


def go_on_by_keyword(type: SearchType, error: EmbeddingUnavailable, notices: list[str]) -> None:
    if type == "semantic":
        raise error
    if type == "hybrid":
        notices.append(f"Searched by keyword only. {error}")


def _coverage(request: Request, harvest: _Harvest, notices: list[str]) -> float:
    """The share of the dialogue with vectors of the library's model. Rounded down, so that 1 means all."""
    counts = harvest.corpus.dialogue_counts
    pairs = zip(counts, harvest.parts, strict=True)
    embedded = sum(max(count - part.waiting, 0) for count, part in pairs if part.model == request.model_id)
    if request.use_meaning and request.model_id:
        owners = zip(harvest.agents, harvest.parts, strict=True)
        if others := [agent.id for agent, part in owners if part.model not in (None, request.model_id)]:
            notices.append(
                f"Searched by keyword only, as another model made their vectors: {', '.join(others)}. "
                "`tellback index` embeds them again."
            )
        elif sum(counts) and not embedded:
            notices.append("Nothing is embedded yet; `tellback index` adds search by meaning.")
    return embedded * 10_000 // sum(counts) / 10_000 if sum(counts) else 1.0
