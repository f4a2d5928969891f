"""An index that an earlier release wrote goes on working, and its owner can migrate it."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.team import Team

from tellback.core.errors import TeamUnavailable
from tellback.integrations.team.schema import FORMAT

SAMPLE = Path(__file__).parents[1] / "formats" / "1"
KILLED_MIGRATION = """
import os
from tellback import TeamLibrary
from tellback.integrations.team.schema import FORMAT
from tellback.integrations.team.schema import MIGRATIONS

step = MIGRATIONS[FORMAT]
MIGRATIONS[FORMAT] = lambda connection: (step(connection), os._exit(9))
TeamLibrary().init()
"""
LAYOUT = """
SELECT relname::text, relowner::regrole::text, relrowsecurity,
       ARRAY(SELECT unnest(relacl)::text ORDER BY 1),
       ARRAY(SELECT concat(polname, polcmd, pg_get_expr(polqual, c.oid), pg_get_expr(polwithcheck, c.oid))
             FROM pg_policy WHERE polrelid = c.oid ORDER BY 1),
       ARRAY(SELECT concat(attname, format_type(atttypid, atttypmod), attnotnull)
             FROM pg_attribute WHERE attrelid = c.oid ORDER BY attnum)
FROM pg_class c WHERE relnamespace = 'tellback'::regnamespace ORDER BY 1
"""


@pytest.fixture
def old(postgres):
    postgres.sql("CREATE DATABASE old_team OWNER owner")
    team = Team(postgres, "old_team")
    team.sql((SAMPLE / "team.sql").read_text(encoding="utf-8"))
    yield team
    postgres.sql("DROP DATABASE old_team WITH (FORCE)")


@pytest.fixture
def anns_home(tmp_path):
    """The library that the old index was pushed from."""
    return shutil.copytree(SAMPLE / "library", tmp_path / "ann")


def init(team, role="owner"):
    told = []
    with team.library(role) as library:
        assert library.init(progress=told.append) is False
    return [each.text for each in told]


def format_of(team):
    return team.sql("SELECT format FROM tellback.settings")[0][0]


def hits_of(team):
    """The ranker may improve, but what the release put first is still first."""
    found = []
    with team.library("reader") as reader:
        for case in json.loads((SAMPLE / "team.json").read_text()):
            hits = reader.search(case["query"], type=case["type"], limit=5)
            assert not any("keyword only" in notice for notice in hits.notices)
            assert case["hits"][0][0] == hits[0].id
            found.append([(hit.id, hit.relevance_score) for hit in hits])
    return found


def test_it_gives_the_same_hits_before_and_after_its_migration(old):
    before = hits_of(old)
    [told] = init(old)
    assert f"from format 1 to {FORMAT}" in told
    assert format_of(old) == FORMAT
    assert hits_of(old) == before
    assert init(old) == []


@pytest.mark.parametrize("role", ["owner", "postgres"])
def test_a_migrated_index_has_the_tables_rights_and_policies_of_a_new_one(old, team, role):
    init(old, role)
    assert old.sql(LAYOUT) == team.sql(LAYOUT)


@pytest.mark.parametrize("is_migrated", [True, False])
def test_the_next_push_removes_the_episodes_and_sends_the_rest_masked_anew(old, anns_home, is_migrated):
    episodes = "SELECT count(*) FROM tellback.messages WHERE kind = 'episode'"
    assert old.sql(episodes) == [(1,)]
    if is_migrated:
        init(old)
    told = []
    with old.library("ann", anns_home) as ann:
        [pushed] = ann.push(["shop"], progress=told.append).pushed
        assert [agent.is_current for agent in ann.status().agents] == [True]
        assert ann.push(["shop"]).pushed[0].messages == 0
    assert (pushed.team_id, pushed.messages, pushed.removed) == ("shop@ann", 54, 1)
    assert old.sql(episodes) == [(0,)]
    assert old.sql("SELECT count(*) FROM tellback.passages WHERE kind = 'episode'") == [(0,)]
    advice = [each for each in told if "ask its owner, owner, to run `tellback team init`" in each.text]
    assert len(advice) == (0 if is_migrated else 1)


def test_a_member_removes_an_agent_from_an_old_index(old, tmp_path):
    with old.library("ann") as ann:
        assert ann.remove("shop@ann") == ["shop@ann"]
    assert old.sql("SELECT count(*) FROM tellback.messages") == [(0,)]


@pytest.mark.parametrize("role", ["ann", "reader"])
def test_only_the_owner_migrates(old, role):
    with pytest.raises(TeamUnavailable, match=r"format 1.*ask its owner, owner, to run `tellback team init`"):
        init(old, role)
    assert format_of(old) == 1


def test_a_killed_migration_leaves_the_old_format_whole(old):
    before = old.sql(LAYOUT)
    env = os.environ | {"TELLBACK_TEAM_URL": old.owner}
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION], env=env).returncode == 9
    assert (format_of(old), old.sql(LAYOUT)) == (1, before)
    init(old)
    assert format_of(old) == FORMAT


def test_of_several_migrations_at_once_one_does_the_work(old):
    told = []
    with old.library("owner") as owner, ThreadPoolExecutor() as pool:
        assert not any(pool.map(lambda _: owner.init(progress=told.append), range(4)))
    assert len(told) == 1


@pytest.mark.parametrize("call", ["init", "push", "status", "agents", "sessions"])
def test_a_newer_format_is_refused_naming_both(team, call):
    team.sql("UPDATE tellback.settings SET format = format + 1")
    both = rf"format {FORMAT + 1}, .* up to {FORMAT}; upgrade"
    with team.library("owner") as owner, pytest.raises(TeamUnavailable, match=both):
        getattr(owner, call)()
