"""Measures the team index: push rate, quality beside local search, and search at a million passages.

TELLBACK_TEAM_URL must name an empty database, which this fills.
"""

import argparse
import json
import math
import os
import time
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import psycopg

from tellback import Library, TeamLibrary
from tellback.integrations.team.server import URL_VARIABLE

_TABLES = ("agents", "sessions", "messages", "passages", "responses")
_NOISES = 4096
# A copy's vector has a cosine of about 0.8 with its original, as a related passage would.
_NOISE_LENGTH = 0.75
# Tool text has no passages, and with it in every copy the growing would take hours.
_TOOL_TEXT_IN_EVERY = 25

_UID = "left(md5(uid || {copy}), 16)"
_CHANGED = {
    "agent": "md5((SELECT owner || ':' || origin FROM agents WHERE agent = t.agent) || {copy})::uuid",
    "id": "name || '-copy' || {copy} || '@' || owner",
    "name": "name || '-copy' || {copy}",
    "origin": "origin || {copy}",
    "uid": _UID,
    "session_id": "session_id || '-' || {copy}",
    "created_at": "(left(created_at, 10)::date - {copy} % 365) || substr(created_at, 11)",
    "checksum": "checksum # {copy}",
    "embedding": "l2_normalize(l2_normalize(embedding) + (SELECT v FROM noise WHERE n = "
    f"hashtext({_UID} || start) & {_NOISES - 1}))",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.team", description=__doc__)
    parser.add_argument("home", type=Path, help="a scratch library that is indexed and embedded")
    parser.add_argument("queries", type=Path, help="JSON Lines of {query, messages} that label its logs")
    parser.add_argument("--passages", type=int, default=1_000_000)
    arguments = parser.parse_args()
    queries = [json.loads(line) for line in arguments.queries.read_text().splitlines()]
    with (
        Library(arguments.home) as local,
        TeamLibrary(arguments.home) as team,
        psycopg.connect(os.environ[URL_VARIABLE], autocommit=True) as connection,
    ):
        connection.execute("SET search_path = tellback, public")
        if not team.init():
            parser.error("this database already has a team index; name an empty one")
        _push(team, [agent.id for agent in local.agents()])
        connection.execute("VACUUM ANALYZE")
        _print_sizes(connection)
        print(f"hit@10: local {hit_rate(local, queries):.3f}, team {hit_rate(team, queries):.3f}", flush=True)
        grow(connection, arguments.passages)
        _print_sizes(connection)
        print_latencies(team, [query["query"] for query in queries], _middle_day(connection))


def _push(team: TeamLibrary, agents: list[str]) -> None:
    started = time.perf_counter()
    pushed = team.push(agents).pushed
    seconds = time.perf_counter() - started
    messages, passages = sum(each.messages for each in pushed), sum(each.passages for each in pushed)
    print(f"push: {len(agents)} agents, {messages} messages and {passages} passages in {seconds:.1f} s")
    started = time.perf_counter()
    team.push()
    print(f"push with nothing new: {time.perf_counter() - started:.2f} s", flush=True)


def hit_rate(library: Library, queries: list[dict[str, Any]]) -> float:
    found = [
        any(hit.uuid in query["messages"] for hit in library.search(query["query"], limit=10))
        for query in queries
    ]
    return sum(found) / len(found)


def grow(connection: psycopg.Connection[Any], wanted: int) -> None:
    """Copy every agent inside the server, with new ids, dates and vectors, and then build the indexes."""
    started = time.perf_counter()
    indexes = connection.execute(
        """SELECT indexname, indexdef FROM pg_indexes
        WHERE schemaname = 'tellback' AND tablename = ANY(%s) AND indexdef NOT LIKE '%%UNIQUE%%'""",
        (list(_TABLES),),
    ).fetchall()
    for name, _ in indexes:
        connection.execute(f"DROP INDEX {name}")
    _make_noise(connection)
    (passages,) = connection.execute("SELECT count(*) FROM passages").fetchall()[0]
    copies = math.ceil(wanted / passages) - 1
    # Agents last, since the others look up their originals there.
    for table in reversed(_TABLES):
        _copy(connection, table, copies)
    connection.execute(
        """UPDATE agents a SET messages = m.count
        FROM (SELECT agent, count(*) FROM messages GROUP BY agent) m WHERE m.agent = a.agent"""
    )
    connection.execute("SET maintenance_work_mem = '1GB'")
    for _, definition in indexes:
        connection.execute(definition.replace(" ON ONLY ", " ON "))
    connection.execute("VACUUM ANALYZE")
    print(f"grown in {time.perf_counter() - started:.0f} s", flush=True)


def _make_noise(connection: psycopg.Connection[Any]) -> None:
    (dimensions,) = connection.execute("SELECT dimensions FROM settings").fetchall()[0]
    noise = np.random.default_rng(0).standard_normal((_NOISES, dimensions))
    noise *= _NOISE_LENGTH / math.sqrt(dimensions)
    connection.execute("CREATE TEMP TABLE noise (n int PRIMARY KEY, v halfvec)")
    with connection.cursor().copy("COPY noise FROM STDIN") as copy:
        for number, vector in enumerate(noise):
            copy.write_row((number, str(vector.tolist())))


def _copy(connection: psycopg.Connection[Any], table: str, copies: int) -> None:
    columns = [column.name for column in connection.execute(f"SELECT * FROM {table} LIMIT 0").description]
    values = ", ".join(_CHANGED.get(name, f"t.{name}").format(copy="c") for name in columns)
    wanted = f"position IS NOT NULL OR c % {_TOOL_TEXT_IN_EVERY} = 0" if table == "messages" else "true"
    connection.execute(
        f"""WITH original AS MATERIALIZED (SELECT * FROM {table})
        INSERT INTO {table} SELECT {values}
        FROM generate_series(1, {copies}) c, LATERAL (SELECT * FROM original WHERE {wanted} OFFSET 0) t"""
    )


def _print_sizes(connection: psycopg.Connection[Any]) -> None:
    for table in _TABLES:
        rows, size = connection.execute(
            f"""SELECT (SELECT count(*) FROM {table}), sum(pg_total_relation_size(oid)) FROM pg_class
            WHERE relkind = 'r' AND relname ~ '^{table}(_[0-9]+)?$'"""
        ).fetchall()[0]
        print(f"{table}: {rows:,} rows, {size / 10**6:,.0f} MB", flush=True)


def _middle_day(connection: psycopg.Connection[Any]) -> date:
    sql = "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY created_at) FROM passages"
    return date.fromisoformat(connection.execute(sql).fetchall()[0][0][:10])


def print_latencies(team: TeamLibrary, queries: list[str], day: date) -> None:
    one = team.status().agents[0].id
    team.search("warm up")
    for what, options in {
        "hybrid": {},
        "keyword": {"type": "keyword"},
        "hybrid, one agent": {"agent": one},
        "hybrid, prompts only": {"role": "user"},
        "hybrid, three days": {"since": str(day - timedelta(days=2)), "until": str(day)},
    }.items():
        times = []
        for query in queries:
            started = time.perf_counter()
            team.search(query, **options)
            times.append(1000 * (time.perf_counter() - started))
        median, slow = np.percentile(times, [50, 95])
        print(f"{what}: median {median:.0f} ms, p95 {slow:.0f} ms", flush=True)


if __name__ == "__main__":
    main()
