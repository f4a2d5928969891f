"""Has PostgreSQL pick candidates for the ranker: by rare words, by words together, and by meaning."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from psycopg import Connection
from psycopg.rows import namedtuple_row

from tellback.core.records import KINDS, ROLES
from tellback.integrations.team.described import candidates_of
from tellback.integrations.team.lexemes import tsquery
from tellback.search.candidates import Candidates, FieldStatistics, Floats, Statistics
from tellback.search.filters import Filters
from tellback.search.query import Query, Term
from tellback.search.ranking import term_shares
from tellback.search.snippets import Span
from tellback.store import keywords

Key = tuple[str, str]
"""An agent and a message's id."""

# A word in more messages than this is common: it is counted in a sample, and looked for only with others.
_MOST_POSTINGS = 500
_MOST_TOGETHER = 100
_COMMON_WORDS_PAIRED = 4
_MOST_TERMS = 16
_SAMPLE = 1500
_SHORTLIST = 100
# Comparing this many passages takes about 40 ms. HNSW takes longer to come upon so few among many.
_MOST_COMPARED = 20_000
_IS_IN = {"dialogue": "position IS NOT NULL", "tool": "position IS NULL"}


class Totals(NamedTuple):
    """Of all agents searched."""

    messages: int
    dialogue: int
    dialogue_length: int


@dataclass
class Picked:
    candidates: Candidates
    statistics: Statistics
    keys: dict[keywords.Field, list[Key]]
    passages: dict[Key, Span]
    unmet: list[Term]
    """Terms that no allowed message has."""


class Picker:
    def __init__(
        self,
        connection: Connection[Any],
        query: Query,
        filters: Filters,
        agent: str | None,
        totals: Totals,
        limit: int,
    ) -> None:
        self._connection, self._query, self._totals = connection, query, totals
        self._size = _SHORTLIST + limit // 2
        wanted = {
            "agent": agent,
            "session_id": filters.session,
            "role": filters.role,
            "kind": filters.kind,
            "tool": filters.tool,
        }
        tests = [f"{name} = %({name})s" for name, value in wanted.items() if value is not None]
        edges = {"created_at >= %(start)s": filters.start, "created_at < %(stop)s": filters.stop}
        period = [test for test, edge in edges.items() if edge]
        self._period = " AND ".join(period)
        self._filter = " AND ".join(tests + period) or "true"
        self._allowed = self._filter
        if query.required:
            self._allowed += " AND words @@ %(required)s::tsquery"
        self._values = wanted | {
            "start": filters.start,
            "stop": filters.stop,
            "required": tsquery(query.required),
        }

    def pick(self, vector: Floats | None) -> Picked:
        # With LIMIT the planner would bet on meeting a rare word early in a scan of the whole table.
        self._connection.execute(
            "SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0"
        )
        terms, totals = self._query.terms, self._totals
        lists = {
            field: self._probe(field, [[term] for term in terms], _MOST_POSTINGS) for field in keywords.FIELDS
        }
        common = self._common_shares(terms, lists)
        statistics = Statistics(
            _statistics(
                totals.dialogue, totals.dialogue_length / max(totals.dialogue, 1), lists["dialogue"], common
            ),
            _statistics(totals.messages - totals.dialogue, 1.0, lists["tool"], common),
        )
        by_words = self._by_words("dialogue", lists["dialogue"], statistics.dialogue)
        dialogue_rows = self._describe_dialogue(by_words | self._by_meaning(vector), vector)
        tool_rows = self._describe_tool_text(self._by_words("tool", lists["tool"], statistics.tool))
        found = zip(terms, lists["dialogue"], lists["tool"], strict=True)
        unmet = [term for term, said, used in found if not said and not used]
        return Picked(
            candidates_of(dialogue_rows, tool_rows, len(terms), vector),
            statistics,
            {"dialogue": [_key(row) for row in dialogue_rows], "tool": [_key(row) for row in tool_rows]},
            {_key(row): (row.start, row.stop) for row in dialogue_rows if row.cosine is not None},
            unmet,
        )

    def _probe(self, field: keywords.Field, groups: Sequence[Sequence[Term]], limit: int) -> list[list[Key]]:
        """For each group, messages that have all of its terms."""
        if not groups:
            return []
        found: list[list[Key]] = [[] for _ in groups]
        probes = [
            f"""(SELECT {number}, agent::text, uid FROM messages
            WHERE {_IS_IN[field]} AND words @@ %(q{number})s::tsquery AND {self._allowed} LIMIT {limit})"""
            for number in range(len(groups))
        ]
        values = self._values | {f"q{number}": tsquery(group) for number, group in enumerate(groups)}
        for number, agent, uid in self._connection.execute(" UNION ALL ".join(probes), values):
            found[number].append((agent, uid))
        return found

    def _common_shares(self, terms: list[Term], lists: dict[keywords.Field, list[list[Key]]]) -> list[float]:
        """The share of dialogue that has each term, where counting stopped short or was filtered."""
        is_short = any(len(keys) == _MOST_POSTINGS for found in lists.values() for keys in found)
        if not terms or not (is_short or self._allowed != "true"):
            return [0.0] * len(terms)
        values = {f"q{number}": tsquery([term]) for number, term in enumerate(terms)}
        shares = ", ".join(f"coalesce(avg((words @@ %({name})s::tsquery)::int), 0)::float" for name in values)
        if self._values["agent"]:
            # A sample of the table would hold next to nothing of one agent.
            sample = f"WHERE agent = %(agent)s AND position IS NOT NULL LIMIT {_SAMPLE}"
        else:
            percent = min(100 * _SAMPLE / max(self._totals.dialogue, 1), 100)
            sample = f"TABLESAMPLE SYSTEM ({percent}) REPEATABLE (0) WHERE position IS NOT NULL"
        sql = f"SELECT {shares} FROM (SELECT words FROM messages {sample}) m"
        (row,) = self._connection.execute(sql, self._values | values)
        return list(row)

    def _by_words(
        self, field: keywords.Field, lists: list[list[Key]], statistics: FieldStatistics
    ) -> set[Key]:
        query, terms = self._query, self._query.terms
        shares = term_shares(query, statistics).tolist()
        has: defaultdict[Key, set[int]] = defaultdict(set)
        for number, keys in enumerate(lists):
            for key in keys:
                has[key].add(number)
        common = sorted(
            (n for n, keys in enumerate(lists) if len(keys) == _MOST_POSTINGS), key=lambda n: -shares[n]
        )
        groups: list[Sequence[int]] = [range(len(terms))] if common and len(terms) > 1 else []
        if field == "dialogue":
            groups += combinations(common[:_COMMON_WORDS_PAIRED], 2)
        probes = [[terms[number] for number in group] for group in groups]
        whole = [[query.whole]] if query.whole and terms and all(lists) else []
        found = self._probe(field, [*probes, *whole], _MOST_TOGETHER)
        for group, keys in zip(groups, found, strict=False):
            for key in keys:
                has[key].update(group)
        best = sorted(has, key=lambda key: -sum(shares[number] for number in has[key]))[: self._size]
        return {*best, *(found[-1] if whole else ())}

    def _by_meaning(self, vector: Floats | None) -> set[Key]:
        if vector is None:
            return set()
        # Without an iterative scan, a filter that keeps 1% of the rows leaves the page empty.
        self._connection.execute(
            "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 60"
        )
        distance = "embedding <=> %(vector)s::halfvec"
        if self._is_period_narrow():
            distance = f"({distance}) + 0"  # an order that the HNSW index does not give
        sql = f"""SELECT agent::text, uid FROM passages WHERE {self._filter}
        ORDER BY {distance} LIMIT {self._size}"""
        return set(self._connection.execute(sql, self._values | {"vector": str(vector.tolist())}))

    def _is_period_narrow(self) -> bool:
        if not self._period:
            return False
        sql = f"SELECT 1 FROM passages WHERE {self._period} OFFSET {_MOST_COMPARED} LIMIT 1"
        return self._connection.execute(sql, self._values).fetchone() is None

    def _columns(self) -> tuple[str, dict[str, Any]]:
        """What the ranker must know of a message. The last of its matches is that of the whole query."""
        terms = self._query.terms
        whole = [self._query.whole] if self._query.whole else []
        if not whole and sum(term.weight == 1 or term.is_guess for term in terms) == 1:
            whole = terms[:1]
        tests = [f"words @@ %(q{number})s::tsquery" for number in range(len(terms))]
        tests.append("words @@ %(whole)s::tsquery" if terms and whole else "false")
        values = {f"q{number}": tsquery([term]) for number, term in enumerate(terms)}
        values["whole"] = tsquery(whole)
        columns = f"""agent, uid, session_id, thread, position, created_at, length, checksum, kind, role,
        asks, coalesce({self._allowed}, false) AS allowed, ARRAY[{", ".join(tests)}] AS matches"""
        return columns, self._values | values

    def _describe_tool_text(self, keys: set[Key]) -> list[Any]:
        columns, values = self._columns()
        sql = f"""SELECT m.* FROM unnest(%(agents)s::uuid[], %(uids)s::text[]) k (a, u),
        LATERAL (SELECT {columns} FROM messages WHERE agent = k.a AND uid = k.u OFFSET 0) m"""
        return self._rows(sql, values | _arrays(keys))

    def _describe_dialogue(self, keys: set[Key], vector: Floats | None) -> list[Any]:
        """With the two messages on either side of each, in conversation order."""
        columns, values = self._columns()
        sql = f"""
        WITH near AS (
            SELECT DISTINCT k.a, m.session_id AS s, m.thread AS t, m.position + step AS p
            FROM unnest(%(agents)s::uuid[], %(uids)s::text[]) k (a, u),
            LATERAL (SELECT * FROM messages WHERE agent = k.a AND uid = k.u OFFSET 0) m,
            generate_series(-2, 2) step
        )
        SELECT m.*, best.*, (
            SELECT -(vector_sum <#> %(vector)s::vector) / passages FROM sessions
            WHERE agent = near.a AND session_id = near.s AND passages > 0
        ) AS topic
        FROM near, LATERAL (
            SELECT {columns} FROM messages
            WHERE agent = near.a AND session_id = near.s AND thread = near.t AND position = near.p OFFSET 0
        ) m LEFT JOIN LATERAL (
            SELECT 1 - (embedding <=> %(vector)s::halfvec) AS cosine, start, stop FROM passages
            WHERE agent = m.agent AND uid = m.uid AND %(vector)s::text IS NOT NULL ORDER BY 1 DESC LIMIT 1
        ) best ON true
        ORDER BY near.a, near.s, near.t, near.p"""
        return self._rows(
            sql, values | _arrays(keys) | {"vector": None if vector is None else str(vector.tolist())}
        )

    def _rows(self, sql: str, values: dict[str, Any]) -> list[Any]:
        """Other members wrote these, perhaps with a later release."""
        rows: Iterable[Any] = self._connection.cursor(row_factory=namedtuple_row).execute(sql, values)
        return [row for row in rows if row.kind in KINDS and row.role in ROLES]


def searchable_part(query: Query, *, use_words: bool) -> Query:
    """Each term costs the server two index scans."""
    return replace(query, terms=query.terms[:_MOST_TERMS] if use_words else [])


def _key(row: Any) -> Key:
    return str(row.agent), row.uid


def _arrays(keys: set[Key]) -> dict[str, list[str]]:
    return {"agents": [agent for agent, _ in keys], "uids": [uid for _, uid in keys]}


def _statistics(
    count: int, mean_length: float, lists: list[list[Key]], common: list[float]
) -> FieldStatistics:
    pairs = zip(lists, common, strict=True)
    frequencies = [min(max(len(keys), round(share * count)), count) for keys, share in pairs]
    return FieldStatistics(count, max(mean_length, 1), np.array(frequencies, np.int64))
