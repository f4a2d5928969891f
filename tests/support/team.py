"""A team index in a database of its own, and the roles that use it."""

import os
from contextlib import contextmanager
from unittest import mock

from support.postgres import ADMIN

OWNER, MEMBERS, READER = "owner", ("ann", "bob"), "reader"
TABLES = ("agents", "sessions", "messages", "passages", "responses", "derived")


class Team:
    """`owner`, `ann`, `bob` and `reader` are addresses for TELLBACK_TEAM_URL."""

    def __init__(self, postgres, database):
        self.postgres, self.database = postgres, database
        self.owner, self.ann, self.bob, self.reader = (self.url(role) for role in (OWNER, *MEMBERS, READER))

    def url(self, role):
        return self.postgres.url(role, self.database)

    def sql(self, statement, values=None, *, role=ADMIN):
        return self.postgres.sql(statement, values, role=role, database=self.database)

    def contents(self):
        """Every row, less what differs between two pushes of the same: the time, and a sum's rounding."""
        row = "(to_jsonb(t) - 'pushed_at' - 'vector_sum')::text"
        return {table: self.sql(f"SELECT {row} FROM tellback.{table} t ORDER BY 1") for table in TABLES}

    def text(self):
        return "\n".join(row for rows in self.contents().values() for (row,) in rows)

    @contextmanager
    def library(self, role, home=None):
        """A `TeamLibrary` that connects as this role."""
        from tellback.team_library import TeamLibrary

        with mock.patch.dict(os.environ, TELLBACK_TEAM_URL=self.url(role)), TeamLibrary(home) as library:
            yield library
