"""Searches agents: gathers candidates from each, and ranks them as one."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.embedding.shelf import Shelf
from tellback.models import SearchResults, SearchType
from tellback.search import spelling
from tellback.search.candidates import Candidates, join_fields, statistics_of
from tellback.search.filters import Filters
from tellback.search.gather import Gathered, Request, gather
from tellback.search.hits import Found, Winner, read_hits
from tellback.search.meaning import prepare_meaning
from tellback.search.query import Query, Term, parse_query
from tellback.search.ranking import Ranked, rank
from tellback.search.snapshot import Snapshots
from tellback.search.verdict import WEAK_NOTICE, matches_well

Parts = list[tuple[AgentFolder, Gathered]]


@dataclass
class Outcome:
    query: Query
    found: list[Found]
    results: SearchResults


class Engine:
    def __init__(self, registry: Registry, shelf: Shelf) -> None:
        self._registry = registry
        self._shelf = shelf
        self._snapshots = Snapshots()

    def search(
        self, text: str, type: SearchType, agents: Sequence[AgentFolder], filters: Filters, limit: int
    ) -> Outcome:
        query = parse_query(text)
        notices: list[str] = []
        meaning = prepare_meaning(
            self._registry, self._snapshots, self._shelf, agents, query.text, type, notices
        )
        request = Request(query, filters, type != "semantic", meaning.model_id, meaning.vector)
        parts = self._gather(agents, request, notices)
        if (query := self._reconsider(request, parts, type, notices)) != request.query:
            parts = self._gather(agents, replace(request, query=query), [])

        found, is_weak = list[Found](), False
        if parts:
            candidates = join_candidates([part for _, part in parts])
            statistics = statistics_of(candidates)
            # Twice as many, as some may turn out to be one message held by two agents.
            ranked = rank(query, candidates, statistics, 2 * limit)
            winners = _locate([hit for hit in ranked if hit.relevance >= filters.min_relevance], parts)
            found = read_hits(self._registry, query, winners, limit)
            is_weak = bool(found) and not matches_well(query, candidates, statistics)
        results = SearchResults(
            query=query.text,
            type=type,
            count=len(found),
            results=[each.hit for each in found],
            semantic_coverage=meaning.coverage,
            weak=is_weak,
            notices=[*notices, WEAK_NOTICE] if is_weak else notices,
        )
        return Outcome(query, found, results)

    def _gather(self, agents: Sequence[AgentFolder], request: Request, notices: list[str]) -> Parts:
        return list(
            self._registry.ask_each(
                agents, lambda _, database: gather(database, self._snapshots, request), notices
            )
        )

    def _reconsider(self, request: Request, parts: Parts, type: SearchType, notices: list[str]) -> Query:
        """The query, less a quoted phrase that nothing has, and with its mistyped words mended."""
        query = request.query
        fields = [field for _, part in parts for field in (part.dialogue, part.tool)]
        if query.required:
            if type != "hybrid" or any(field.allowed.any() for field in fields):
                return query
            notices.append("No message has the quoted words in that order; any hits are the nearest.")
            query = replace(query, required=[])
        absent = [
            term
            for number, term in enumerate(query.terms if request.use_words else ())
            if not any(len(field.postings[number].rows) for field in fields)
        ]
        agents = [agent for agent, _ in parts]
        guesses = {
            term: stem for term in spelling.doubtful_terms(absent) if (stem := self._guess(term, agents))
        }
        return spelling.corrected(query, guesses) if guesses else query

    def _guess(self, term: Term, agents: Sequence[AgentFolder]) -> str | None:
        near: Counter[str] = Counter()
        for _, stems in self._registry.ask_each(
            agents, lambda _, database: spelling.near_stems(database, term)
        ):
            near += stems
        return max(sorted(near), key=near.__getitem__, default=None)


def join_candidates(parts: Sequence[Gathered]) -> Candidates:
    session_offsets = [0, *accumulate(part.snapshot.sessions for part in parts[:-1])]
    return Candidates(
        dialogue=join_fields([part.dialogue for part in parts], session_offsets),
        tool=join_fields([part.tool for part in parts], session_offsets),
        similarity=np.concatenate([part.similarity for part in parts]),
    )


def _locate(ranked: list[Ranked], parts: Parts) -> list[Winner]:
    """From rows of the joined candidates back to agents and their messages."""
    dialogue_starts = [0, *accumulate(len(part.dialogue.documents) for _, part in parts)]
    tool_starts = [0, *accumulate(len(part.tool.documents) for _, part in parts)]
    winners = []
    for hit in ranked:
        starts = dialogue_starts if hit.is_dialogue else tool_starts
        number = bisect_right(starts, hit.row) - 1
        agent, part = parts[number]
        table = part.snapshot.tables["dialogue" if hit.is_dialogue else "tool"]
        row = int(table.messages[hit.row - starts[number]])
        passage = part.best_passage(row) if hit.is_dialogue else None
        winners.append(Winner(agent, row, round(hit.relevance, 4), passage))
    return winners
