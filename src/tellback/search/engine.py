"""Searches agents: gathers from each, ranks them as one, and reads the winners."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.embedding.shelf import Shelf
from tellback.errors import EmbeddingUnavailable
from tellback.models import Hit, Message, SearchResults, SearchType, Session
from tellback.records import DIALOGUE_KINDS
from tellback.search.candidates import Candidates, join_fields, statistics_of
from tellback.search.filters import Filters
from tellback.search.gather import Gathered, Request, gather
from tellback.search.query import Query, parse_query
from tellback.search.ranking import Ranked, rank
from tellback.search.snapshot import Snapshots
from tellback.search.snippets import Highlighter, Span, snippet
from tellback.store import backlog
from tellback.store.database import Database
from tellback.store.reading import read_session
from tellback.store.text import PLAIN_CHARACTERS
from tellback.store.vectors import quantize
from tellback.usage.messages import messages_with_usage
from tellback.usage.prices import price_table

# Room for hits that turn out to be one message held by two agents.
_SPARE_HITS = 10


class Found(NamedTuple):
    """A hit, with what is needed to quote more of it."""

    hit: Hit
    agent: AgentFolder
    row: int
    text: str
    passage: Span | None


@dataclass
class Outcome:
    query: Query
    found: list[Found]
    results: SearchResults


class _Winner(NamedTuple):
    agent: AgentFolder
    row: int
    relevance: float
    passage: Span | None


class Engine:
    def __init__(self, registry: Registry, shelf: Shelf) -> None:
        self._registry = registry
        self._shelf = shelf
        self._snapshots = Snapshots()

    def search(
        self,
        text: str,
        type: SearchType,
        agents: Sequence[AgentFolder],
        filters: Filters,
        limit: int,
    ) -> Outcome:
        query = parse_query(text)
        notices: list[str] = []
        model_id = self._model_id(type, notices)
        embedded, coverage = self._coverage(
            agents, model_id, notices if model_id and type != "keyword" else []
        )
        vector = self._embed(query, type, notices) if type != "keyword" and embedded and query.text else None
        request = Request(query, filters, type != "semantic", model_id, vector)
        winners = self._rank(agents, request, limit + _SPARE_HITS, notices)
        if not winners and query.required and type == "hybrid":
            winners = self._rank(agents, replace(request, query=replace(query, required=[])), limit, [])
            notices += ["No message has the quoted words in that order; these are the nearest."] * bool(
                winners
            )
        found = self._read(query, [winner for winner in winners if winner.relevance >= filters.min_relevance])
        hits = [each.hit for each in found[:limit]]
        results = SearchResults(
            query=query.text,
            type=type,
            count=len(hits),
            results=hits,
            semantic_coverage=coverage,
            notices=notices,
        )
        return Outcome(query, found[:limit], results)

    def _model_id(self, type: SearchType, notices: list[str]) -> str:
        """Empty if the settings name no usable model."""
        try:
            return self._shelf.model_id()
        except EmbeddingUnavailable as error:
            _go_on_by_keyword(type, error, notices)
            return ""

    def _coverage(
        self, agents: Sequence[AgentFolder], model_id: str, notices: list[str]
    ) -> tuple[int, float]:
        """How many dialogue messages have vectors of this model, and their share of all."""

        def ask(_: AgentFolder, database: Database) -> tuple[int, int, str | None]:
            dialogue = len(self._snapshots.catalog(database).tables["dialogue"].documents)
            return dialogue, backlog.count(database), backlog.model(database)

        embedded = total = 0
        other_model = []
        for agent, (dialogue, waiting, model) in self._registry.ask_each(agents, ask):
            total += dialogue
            embedded += max(dialogue - waiting, 0) if model == model_id else 0
            other_model += [agent.id] * (model not in (model_id, None))
        if other_model:
            notices.append(
                f"Searched by keyword only, as another model made their vectors: {', '.join(other_model)}. "
                "`tellback index` embeds them again."
            )
        elif total and not embedded:
            notices.append("Nothing is embedded yet, so only keywords count; `tellback index` adds meaning.")
        return embedded, (embedded * 10_000 // total / 10_000 if total else 1.0)

    def _embed(self, query: Query, type: SearchType, notices: list[str]) -> NDArray[np.int8] | None:
        try:
            vector: NDArray[np.int8] = quantize(self._shelf.embedder().embed([query.text]))[0]
        except EmbeddingUnavailable as error:
            _go_on_by_keyword(type, error, notices)
            return None
        return vector

    def _rank(
        self, agents: Sequence[AgentFolder], request: Request, limit: int, notices: list[str]
    ) -> list[_Winner]:
        def ask(_: AgentFolder, database: Database) -> Gathered:
            return gather(database, self._snapshots, request)

        gathered = list(self._registry.ask_each(agents, ask, notices))
        if not gathered:
            return []
        parts = [part for _, part in gathered]
        candidates = join_candidates(parts)
        ranked = rank(request.query, candidates, statistics_of(candidates), limit)
        starts = {
            True: [0, *accumulate(len(part.dialogue.documents) for part in parts)],
            False: [0, *accumulate(len(part.tool.documents) for part in parts)],
        }

        def locate(hit: Ranked) -> _Winner:
            number = bisect_right(starts[hit.is_dialogue], hit.row) - 1
            agent, part = gathered[number]
            table = part.snapshot.tables["dialogue" if hit.is_dialogue else "tool"]
            row = int(table.messages[hit.row - starts[hit.is_dialogue][number]])
            return _Winner(
                agent, row, round(hit.relevance, 4), part.best_passage(row) if hit.is_dialogue else None
            )

        return [locate(hit) for hit in ranked]

    def _read(self, query: Query, winners: list[_Winner]) -> list[Found]:
        prices = price_table(self._registry.settings())
        rows: defaultdict[AgentFolder, list[int]] = defaultdict(list)
        for winner in winners:
            rows[winner.agent].append(winner.row)

        def ask(agent: AgentFolder, database: Database) -> dict[int, tuple[Message, Session | None]]:
            messages = messages_with_usage(database, agent.id, rows[agent], prices)
            ids = {message.session_id for message in messages.values()}
            sessions = {session_id: read_session(database, agent.id, session_id) for session_id in ids}
            return {row: (message, sessions[message.session_id]) for row, message in messages.items()}

        stored = dict(self._registry.ask_each(list(rows), ask))
        highlighter = Highlighter(query)
        found: dict[str, Found] = {}
        for winner in winners:
            message, session = stored.get(winner.agent, {}).get(winner.row, (None, None))
            if message and message.id not in found:
                hit = _hit(message, session, winner, highlighter)
                found[message.id] = Found(hit, winner.agent, winner.row, message.content, winner.passage)
        return list(found.values())


def _go_on_by_keyword(type: SearchType, error: EmbeddingUnavailable, notices: list[str]) -> None:
    if type == "semantic":
        raise error
    if type == "hybrid":
        notices.append(f"Searched by keyword only. {error}")


def join_candidates(parts: Sequence[Gathered]) -> Candidates:
    session_offsets = [0, *accumulate(part.snapshot.sessions for part in parts[:-1])]
    return Candidates(
        dialogue=join_fields([part.dialogue for part in parts], session_offsets),
        tool=join_fields([part.tool for part in parts], session_offsets),
        similarity=np.concatenate([part.similarity for part in parts]),
    )


def _hit(message: Message, session: Session | None, winner: _Winner, highlighter: Highlighter) -> Hit:
    line, highlights = snippet(message.content, highlighter, winner.passage)
    fields = structs.asdict(message)
    if message.kind not in DIALOGUE_KINDS:
        fields["content"] = message.content[:PLAIN_CHARACTERS]
    return Hit(
        **fields,
        snippet=line,
        highlights=highlights,
        relevance_score=winner.relevance,
        session_title=session.title if session else None,
        tool=session.tool if session else None,
    )
