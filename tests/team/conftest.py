import itertools
from pathlib import Path

import pytest
from support.postgres import Postgres
from support.team import MEMBERS, OWNER, READER, Team

_numbers = itertools.count()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs the whole folder, so that one server serves it."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.xdist_group("team"))


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        for role in (OWNER, *MEMBERS, READER):
            server.add_role(role)
        # Only a superuser may add pgvector. Every new database starts as a copy of this one.
        server.sql("CREATE EXTENSION vector", database="template1")
        yield server


@pytest.fixture(scope="session")
def new_team(postgres, tmp_path_factory):
    """Makes an empty team index; also for fixtures of a wider scope."""
    postgres.sql(f"CREATE DATABASE empty_team OWNER {OWNER}")
    with Team(postgres, "empty_team").library(OWNER, tmp_path_factory.mktemp("owner")) as library:
        library.init(members=MEMBERS, readers=[READER])

    def make():
        name = f"team_{next(_numbers)}"
        postgres.sql(f"CREATE DATABASE {name} OWNER {OWNER} TEMPLATE empty_team")
        return Team(postgres, name)

    return make


@pytest.fixture
def team(new_team):
    made = new_team()
    yield made
    made.postgres.sql(f"DROP DATABASE {made.database} WITH (FORCE)")
