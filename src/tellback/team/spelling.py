"""Mends mistyped query words from the team's vocabulary."""

from typing import Any

from psycopg import Connection

from tellback.search import spelling
from tellback.search.query import Query, Term
from tellback.team.lexemes import tsquery

# Each half can use one of the two indexes of words.
_HAVING = """
SELECT words FROM messages
WHERE ((position IS NOT NULL AND words @@ %(any)s::tsquery)
       OR (position IS NULL AND words @@ %(any)s::tsquery))
  AND (%(agent)s::uuid IS NULL OR agent = %(agent)s)
LIMIT 20
"""
_COMMONEST = f"""
SELECT stem FROM ({_HAVING}) m, unnest(tsvector_to_array(words)) stem WHERE stem = ANY(%(stems)s)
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
    found = connection.execute(_COMMONEST, {"any": any_stem, "stems": list(stems), "agent": agent}).fetchone()
    return found[0] if found else None
