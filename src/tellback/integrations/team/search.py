"""Searches the team index, with the ranker of local search."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from psycopg import Connection

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.results import Message, SearchType
from tellback.embedding.loader import EmbedderLoader
from tellback.integrations.team import browse, schema, spelling
from tellback.integrations.team.candidates import Key, Picked, Picker, Totals, searchable_part
from tellback.integrations.team.server import Server
from tellback.search.candidates import Floats
from tellback.search.engine import Outcome, go_on_by_keyword, outcome_of
from tellback.search.filters import Filters
from tellback.search.hits import Found, make_hit
from tellback.search.meaning import without_background
from tellback.search.query import NO_SUCH_PHRASE, Query, parse_query
from tellback.search.ranking import rank
from tellback.search.snippets import Highlighter
from tellback.search.strength import matches_well
from tellback.usage.prices import PriceTable

_TOTALS = """
SELECT coalesce(sum(messages), 0)::bigint, coalesce(sum(dialogue), 0)::bigint,
       coalesce(sum(dialogue_length), 0)::bigint, coalesce(sum(embedded), 0)::bigint,
       coalesce(sum(passages), 0)::bigint, sum(vector_sum)::text
FROM agents WHERE %(agent)s::uuid IS NULL OR agent = %(agent)s
"""


class TeamSearch:
    def __init__(self, server: Server, loader: EmbedderLoader, prices: PriceTable) -> None:
        self._server, self._loader, self._prices = server, loader, prices

    def search(self, text: str, type: SearchType, agent: str | None, filters: Filters, limit: int) -> Outcome:
        query, notices = searchable_part(parse_query(text), use_words=type != "semantic"), list[str]()
        with self._server.reading() as connection:
            model, key = schema.read_settings(connection).model, browse.agent_key(connection, agent)
            if filters.session is not None:
                _, session_id, _ = browse.resolve(connection, key, filters.session, session=True)
                filters = replace(filters, session=session_id)
            (row,) = connection.execute(_TOTALS, {"agent": key})
            *counts, embedded, passages, vector_sum = row
            totals, vector = Totals(*counts), None
            if type != "keyword" and passages and vector_sum and query.text:
                vector = self._embed(query, model, type, notices)
            if vector is not None:
                vector = without_background(vector, np.array(json.loads(vector_sum)), passages)
            picked = Picker(connection, query, filters, key, totals, limit).pick(vector)
            has_any = picked.candidates.dialogue.allowed.any() or picked.candidates.tool.allowed.any()
            if query.required and type == "hybrid" and not has_any:
                notices.append(NO_SUCH_PHRASE)
                query = replace(query, required=[])
                picked = Picker(connection, query, filters, key, totals, limit).pick(vector)
            if (mended := spelling.corrected(connection, key, query, picked.unmet)) != query:
                query = mended
                picked = Picker(connection, query, filters, key, totals, limit).pick(vector)
            found = self._hits(connection, query, picked, filters.min_relevance, limit)
        is_weak = bool(found) and not matches_well(query, picked.candidates, picked.statistics)
        coverage = embedded * 10_000 // totals.dialogue / 10_000 if totals.dialogue else 1.0
        return outcome_of(query, type, found, coverage, is_weak, notices)

    def _embed(self, query: Query, model: str, type: SearchType, notices: list[str]) -> Floats | None:
        try:
            if self._loader.model_id() != model:
                raise EmbeddingUnavailable(
                    f"The team's vectors are {model}'s; set that as embedding.model in config.json."
                )
            # A member who only searches has never indexed, and so never fetched the model.
            vector: Floats = self._loader.embedder(on_download=notices.append).embed([query.text])[0]
        except EmbeddingUnavailable as error:
            go_on_by_keyword(type, error, notices)
            return None
        return vector

    def _hits(
        self, connection: Connection[Any], query: Query, picked: Picked, least: float, limit: int
    ) -> list[Found]:
        winners: dict[str, tuple[Key, float]] = {}
        # Several members may have pushed the same message.
        for ranked in rank(query, picked.candidates, picked.statistics, 3 * limit):
            key = picked.keys["dialogue" if ranked.is_dialogue else "tool"][ranked.row]
            if ranked.relevance >= least and len(winners) < limit:
                winners.setdefault(key[1], (key, round(ranked.relevance, 4)))
        messages = browse.read_messages(connection, [key for key, _ in winners.values()], self._prices)
        # Someone may have deleted an agent's row by hand, and left its messages.
        messages = {key: message for key, message in messages.items() if message.agent is not None}
        places = {(key[0], message.session_id) for key, message in messages.items()}
        sessions = {place: browse.read_session(connection, *place) for place in places}
        highlighter, found = Highlighter(query), []
        for key, relevance in winners.values():
            if key not in messages:
                continue
            message, passage = messages[key], picked.passages.get(key)
            hit = make_hit(message, sessions[key[0], message.session_id], highlighter, passage, relevance)
            found.append(Found(hit, message.content, passage, partial(self._counterpart, key)))
        return found

    def _counterpart(self, key: Key) -> Message | None:
        with self._server.reading() as connection:
            other = browse.counterpart(connection, key)
            return browse.read_messages(connection, [other], self._prices).get(other) if other else None
