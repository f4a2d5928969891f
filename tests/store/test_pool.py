import os
from contextlib import ExitStack, closing

import pytest

from tellback.store import pool as module
from tellback.store.database import create_database
from tellback.store.pool import Pool


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(module, "MOST_IDLE", 4)
    monkeypatch.setattr(module, "_UNUSED_SECONDS", 1e9)
    with closing(Pool()) as made:
        yield made


@pytest.fixture
def paths(tmp_path):
    made = [tmp_path / f"{number}.db" for number in range(8)]
    for path in made:
        create_database(path, path.stem)
    return made


def go_round(pool, paths):
    used = []
    for path in paths:
        with pool.borrow(path) as database:
            assert database.meta("uuid") == path.stem
            used.append(database)
    return set(used)


def test_lent_connections_count_against_the_budget(pool, paths):
    go_round(pool, paths[:4])
    full = len(os.listdir("/dev/fd"))
    with ExitStack() as stack:
        for path in paths[4:]:
            stack.enter_context(pool.borrow(path))
        assert len(os.listdir("/dev/fd")) <= full


def test_going_round_more_agents_than_fit_still_finds_some_open(pool, paths):
    assert len(go_round(pool, paths) & go_round(pool, paths)) >= 3


def test_unused_connections_make_room_for_those_now_wanted(pool, paths, monkeypatch):
    go_round(pool, paths[:4])
    monkeypatch.setattr(module, "_UNUSED_SECONDS", -1)
    assert go_round(pool, paths[4:]) == go_round(pool, paths[4:])
