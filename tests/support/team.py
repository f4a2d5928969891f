"""A team index in a database of its own, and the roles that use it."""

import os
from contextlib import contextmanager
from unittest import mock

from support.postgres import ADMIN

OWNER, MEMBERS, READER = "owner", ("ann", "bob"), "reader"


class Team:
    """`owner`, `ann`, `bob` and `reader` are addresses for TELLBACK_TEAM_URL."""

    def __init__(self, postgres, database):
        self.postgres, self.database = postgres, database
        self.owner, self.ann, self.bob, self.reader = (self.url(role) for role in (OWNER, *MEMBERS, READER))

    def url(self, role):
        return self.postgres.url(role, self.database)

    def sql(self, statement, values=None, *, role=ADMIN):
        return self.postgres.sql(statement, values, role=role, database=self.database)

    @contextmanager
    def library(self, role, home=None):
        """A `TeamLibrary` that connects as this role."""
        from tellback.team_library import TeamLibrary

        with mock.patch.dict(os.environ, TELLBACK_TEAM_URL=self.url(role)), TeamLibrary(home) as library:
            yield library
