"""Mends mistyped query words from the team's vocabulary."""

from typing import Any

from psycopg import Connection

from tellback.integrations.team.lexemes import tsquery
from tellback.search import spelling
from tellback.search.query import Query, Term

# The subquery hides the stems from the planner, which would take hundreds of them to match most messages
# and read the whole table.
_HAVING = """(
    SELECT words FROM messages WHERE position {} AND words @@ (SELECT %(any)s::tsquery)
      AND (%(agent)s::uuid IS NULL OR agent = %(agent)s) LIMIT 20
)"""
_COMMONEST = f"""
SELECT stem FROM ({_HAVING.format("IS NOT NULL")} UNION ALL {_HAVING.format("IS NULL")}) m,
unnest(tsvector_to_array(words)) stem WHERE stem = ANY(%(stems)s)
GROUP BY stem ORDER BY count(*) DESC, stem LIMIT 1
"""


def corrected(connection: Connection[Any], agent: str | None, query: Query, unmet: list[Term]) -> Query:
    """`unmet` are terms that a search did not find, perhaps only because of its filters."""
    guesses = {}
    for term in spelling.doubtful_terms(unmet):
        if not _commonest(connection, agent, term.stems) and (
            stem := _commonest(connection, agent, tuple(spelling.stems_one_slip_away(term.text.lower())))
        ):
            guesses[term] = stem
    return spelling.corrected(query, guesses) if guesses else query


def _commonest(connection: Connection[Any], agent: str | None, stems: tuple[str, ...]) -> str | None:
    any_stem = " | ".join(tsquery([Term(stem, (stem,))]) for stem in stems)
    connection.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off")
    found = connection.execute(_COMMONEST, {"any": any_stem, "stems": list(stems), "agent": agent}).fetchone()
    connection.execute("SET LOCAL enable_indexscan = on")
    return found[0] if found else None
