"""Has PostgreSQL pick candidates for the ranker: by rare words, by words together, and by meaning."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from psycopg import Connection
from psycopg.rows import namedtuple_row

from tellback.core.errors import EmbeddingUnavailable, InvalidInput
from tellback.core.records import KINDS, ROLES
from tellback.core.settings import MODEL_NAMES
from tellback.core.times import parse_timestamp, to_seconds
from tellback.embedding import EmbedderLoader
from tellback.integrations.team.schema import MOST_INDEXED_DIMENSIONS, indexed_vector, tsquery
from tellback.search import Filters
from tellback.search.candidates import (
    GAP_BETWEEN_THREADS,
    Candidates,
    Documents,
    Field,
    FieldStatistics,
    Floats,
    Postings,
    Request,
    Retrieved,
    Statistics,
    without_background,
)
from tellback.search.evidence import term_shares
from tellback.search.query import Term, stems_one_typo_away
from tellback.search.snippets import Span
from tellback.store import keywords

Key = tuple[str, str]
"""An agent and a message's id."""

# A word in more messages than this is common: it is counted in a sample, and looked for only with others.
_MOST_POSTINGS = 500
_MOST_TOGETHER = 100
_COMMON_WORDS_PAIRED = 4
# Each term costs the server two index scans.
_MOST_TERMS = 16
_SAMPLE = 1500
_SHORTLIST = 100
# Comparing this many passages takes about 40 ms. HNSW takes longer to come upon so few among many.
_MOST_COMPARED = 20_000
_IS_IN = {"dialogue": "position IS NOT NULL", "tool": "position IS NULL"}
_TOTALS = """
SELECT coalesce(sum(messages), 0)::bigint, coalesce(sum(dialogue), 0)::bigint,
       coalesce(sum(dialogue_length), 0)::bigint, coalesce(sum(embedded), 0)::bigint,
       coalesce(sum(passages), 0)::bigint, sum(vector_sum)::text
FROM agents WHERE %(agent)s::uuid[] IS NULL OR agent = ANY(%(agent)s)
"""
# The subquery hides the stems from the planner, which would take hundreds of them to match most messages
# and read the whole table.
_HAVING = """(
    SELECT words FROM messages WHERE position {} AND words @@ (SELECT %(any)s::tsquery)
      AND (%(agent)s::uuid[] IS NULL OR agent = ANY(%(agent)s)) LIMIT 20
)"""
_COMMONEST = f"""
SELECT stem FROM ({_HAVING.format("IS NOT NULL")} UNION ALL {_HAVING.format("IS NULL")}) m,
unnest(tsvector_to_array(words)) stem WHERE stem = ANY(%(stems)s)
GROUP BY stem ORDER BY count(*) DESC, stem LIMIT 1
"""


class _Totals(NamedTuple):
    """The counts of all agents searched."""

    messages: int
    dialogue: int
    dialogue_length: int
    embedded: int
    passages: int
    vector_sum: str | None


class Retriever:
    """Answers the requests of one search. A text is embedded once."""

    def __init__(
        self,
        connection: Connection[Any],
        agents: list[str] | None,
        loader: EmbedderLoader,
        notices: list[str],
    ) -> None:
        self._connection, self._agents, self._loader, self._notices = connection, agents, loader, notices
        self._totals = _Totals(*connection.execute(_TOTALS, {"agent": agents}).fetchall()[0])
        self._vectors: dict[str, Floats] = {}

    def retrieve(self, request: Request, model: str) -> Retrieved[Key]:
        totals, text = self._totals, request.query.subject
        if (
            text not in self._vectors
            and request.use_meaning
            and text
            and totals.passages
            and totals.vector_sum
        ):
            # The server may pick one of the built-in models, but has no other downloaded.
            built_in = model if model in MODEL_NAMES.values() and self._loader.model_id() != model else ""
            if not built_in and self._loader.model_id() != model:
                raise EmbeddingUnavailable(
                    f"The team's vectors are {model}'s; set that as embedding.model in config.json."
                )
            # A member who only searches has never indexed, and so never fetched the model.
            [vector] = self._loader.embedder(self._notices.append, built_in).embed([text], is_query=True)
            self._vectors[text] = without_background(
                vector, np.array(json.loads(totals.vector_sum)), totals.passages
            )
        return _Picker(self._connection, self._agents, totals, request).pick(self._vectors.get(text))

    def guess_stem(self, term: Term) -> str | None:
        if self._commonest(term.stems):
            return None  # only the filters kept it from matching
        return self._commonest(tuple(stems_one_typo_away(term.text.lower())))

    def _commonest(self, stems: tuple[str, ...]) -> str | None:
        any_stem = " | ".join(tsquery([Term(stem, (stem,))]) for stem in stems)
        values = {"any": any_stem, "stems": list(stems), "agent": self._agents}
        self._connection.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off")
        found = self._connection.execute(_COMMONEST, values).fetchone()
        self._connection.execute("SET LOCAL enable_indexscan = on")
        return found[0] if found else None


class _Picker:
    """Picks the candidates for one request, and reads what the ranker must know of them."""

    def __init__(
        self, connection: Connection[Any], agents: list[str] | None, totals: _Totals, request: Request
    ) -> None:
        query, filters = replace(request.query, terms=request.terms[:_MOST_TERMS]), request.filters
        self._connection, self._query, self._totals = connection, query, totals
        is_one_word = replace(request, query=query).is_one_word
        self._whole = [query.whole] if query.whole else query.terms[:1] if is_one_word else []
        self._size = _SHORTLIST + request.limit // 2
        self._filter, values = filter_sql(agents, filters)
        self._allowed = self._filter
        if query.required:
            self._allowed += " AND words @@ %(required)s::tsquery"
        self._values = values | {"required": tsquery(query.required)}

    def pick(self, vector: Floats | None) -> Retrieved[Key]:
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
        unmatched = [term for term, said, used in found if not said and not used]

        def locate(is_dialogue: bool, number: int) -> tuple[Key, dict[Span, float]]:
            row = (dialogue_rows if is_dialogue else tool_rows)[number]
            has_passage = is_dialogue and row.cosine is not None
            return (str(row.agent), row.uid), {(row.start, row.stop): row.cosine} if has_passage else {}

        candidates = _candidates(dialogue_rows, tool_rows, len(terms), vector)
        return Retrieved(candidates, statistics, totals.embedded, unmatched, locate)

    def _probe(self, field: keywords.Field, groups: Sequence[Sequence[Term]], limit: int) -> list[list[Key]]:
        """Return for each group some messages that have all of its terms."""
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
        """Estimate the share of dialogue that has each term, where counting stopped short or was filtered."""
        is_short = any(len(keys) == _MOST_POSTINGS for found in lists.values() for keys in found)
        if not terms or not (is_short or self._allowed != "true"):
            return [0.0] * len(terms)
        values = {f"q{number}": tsquery([term]) for number, term in enumerate(terms)}
        shares = ", ".join(f"coalesce(avg((words @@ %({name})s::tsquery)::int), 0)::float" for name in values)
        if self._values["agent"]:
            # A sample of the table would hold next to nothing of one agent.
            sample = f"WHERE agent = ANY(%(agent)s::uuid[]) AND position IS NOT NULL LIMIT {_SAMPLE}"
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
        if not self._is_filter_narrow():
            # Without an iterative scan, a filter that keeps 1% of the rows leaves the page empty.
            self._connection.execute(
                "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 60"
            )
            distance = f"{indexed_vector(len(vector))} <=> %(vector)s::halfvec"
            found = self._nearest(distance, vector[:MOST_INDEXED_DIMENSIONS])
            # Even that scan gives up after hnsw.max_scan_tuples rows, and does not say so.
            if len(found) == self._size:
                return set(found)
        # Adding 0 makes it an order that the HNSW index does not give, so all passages are compared.
        return set(self._nearest("(embedding <=> %(vector)s::halfvec) + 0", vector))

    def _nearest(self, distance: str, vector: Floats) -> list[Key]:
        sql = f"""SELECT agent::text, uid FROM passages WHERE {self._filter}
        ORDER BY {distance} LIMIT {self._size}"""
        return self._connection.execute(sql, self._values | {"vector": str(vector.tolist())}).fetchall()

    def _is_filter_narrow(self) -> bool:
        if self._filter == "true":
            return False
        sql = f"SELECT 1 FROM passages WHERE {self._filter} OFFSET {_MOST_COMPARED} LIMIT 1"
        return self._connection.execute(sql, self._values).fetchone() is None

    def _columns(self) -> tuple[str, dict[str, Any]]:
        """Return the SQL and values for what the ranker must know. The last match is the whole query's."""
        terms, whole = self._query.terms, self._whole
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
        """Return the rows of these messages and of two on either side of each, in conversation order."""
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
        """Return the rows of known kinds and roles, since others may have pushed with a later release."""
        rows: Iterable[Any] = self._connection.cursor(row_factory=namedtuple_row).execute(sql, values)
        return [row for row in rows if row.kind in KINDS and row.role in ROLES]


def filter_sql(agents: list[str] | None, filters: Filters) -> tuple[str, dict[str, Any]]:
    """Return the condition that keeps the wanted messages or passages, and its values."""
    if filters.branch or filters.file:
        raise InvalidInput(
            "The team index does not know which branches a session was on or which files it edited; "
            "leave out branch and file."
        )
    one = {"session_id": filters.session, "role": filters.role, "tool": filters.tool}
    several = {"agent": agents, "kind": list(filters.kinds)}
    tests = [f"{name} = %({name})s" for name, value in one.items() if value is not None]
    tests += [f"{name} = ANY(%({name})s)" for name, values in several.items() if values]
    condition = " AND ".join(tests + _period_tests(filters)) or "true"
    return condition, {**one, **several, "start": filters.start, "stop": filters.stop}


def _period_tests(filters: Filters) -> list[str]:
    edges = {"created_at >= %(start)s": filters.start, "created_at < %(stop)s": filters.stop}
    return [test for test, edge in edges.items() if edge]


def _arrays(keys: set[Key]) -> dict[str, list[str]]:
    return {"agents": [agent for agent, _ in keys], "uids": [uid for _, uid in keys]}


def _statistics(
    count: int, mean_length: float, lists: list[list[Key]], common: list[float]
) -> FieldStatistics:
    pairs = zip(lists, common, strict=True)
    frequencies = [min(max(len(keys), round(share * count)), count) for keys, share in pairs]
    return FieldStatistics(count, max(mean_length, 1), np.array(frequencies, np.int64))


def _candidates(dialogue: list[Any], tool: list[Any], terms: int, vector: Floats | None) -> Candidates:
    """Turn the rows that describe candidates into the arrays that the ranker takes."""
    sessions: dict[tuple[str, str], int] = {}
    for row in (*dialogue, *tool):
        sessions.setdefault((row.agent, row.session_id), len(sessions))
    topics = np.zeros(len(sessions), np.float32)
    for row in dialogue:
        topics[sessions[row.agent, row.session_id]] = max(row.topic or 0, 0)
    # The server gives cosines, and the ranker expects products with the query's shortened vector.
    length = 0 if vector is None else np.linalg.norm(vector)
    similarity = np.array([row.cosine for row in dialogue], np.float32) * length
    said, used = _field(dialogue, sessions, terms), _field(tool, sessions, terms)
    return Candidates(said, used, similarity, np.zeros(0, np.intp), topics)


def _field(rows: list[Any], sessions: dict[tuple[str, str], int], terms: int) -> Field:
    def column(values: Any, dtype: type = np.int64) -> Any:
        return np.array(list(values), dtype)

    steps = [0] + [
        min((after.position or 0) - (row.position or 0), GAP_BETWEEN_THREADS)
        if (row.agent, row.session_id, row.thread) == (after.agent, after.session_id, after.thread)
        else GAP_BETWEEN_THREADS
        for row, after in pairwise(rows)
    ]
    times = (parse_timestamp(row.created_at) for row in rows)
    documents = Documents(
        session=column(sessions[row.agent, row.session_id] for row in rows),
        position=np.cumsum(steps)[: len(rows)],
        time=column(round(to_seconds(time) * 1000) if time else 0 for time in times),
        length=column(max(row.length, 1) for row in rows),
        text=column(row.checksum for row in rows),
        kind=column(KINDS.index(row.kind) for row in rows),
        role=column(ROLES.index(row.role) for row in rows),
        asks=column((row.asks for row in rows), bool),
        rewound=np.zeros(len(rows), bool),
    )
    *having, exact = (np.flatnonzero([row.matches[number] for row in rows]) for number in range(terms + 1))
    postings = [Postings(found, np.ones(len(found), np.int64)) for found in having]
    return Field(documents, column((row.allowed for row in rows), bool), postings, exact)
