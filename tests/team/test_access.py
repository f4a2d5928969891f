"""Who may do what in the team index, and where the password does not go."""

import os
import socket
import sys
import tarfile
import traceback
from pathlib import Path

import pytest
from psycopg.errors import CheckViolation, InsufficientPrivilege
from support.team import TABLES, Team

from tellback.core.errors import TeamUnavailable
from tellback.team_library import TeamLibrary


@pytest.fixture
def shop(library, logs, log):
    log.prompt("Why are the invoices late?")
    log.reply("They wait for the printer.")
    library.index(logs)


@pytest.fixture
def pushed(team, shop):
    for role in ("ann", "bob"):
        with team.library(role) as library:
            library.push(["shop"])
    # No table that is shared derives a row from this dialogue.
    team.sql("INSERT INTO tellback.derived SELECT agent, session_id, uid, 'toy', '{}' FROM tellback.messages")


def failure_of(url, monkeypatch):
    """The error as a traceback would print it, with all that it is chained to."""
    monkeypatch.setenv("TELLBACK_TEAM_URL", url)
    with TeamLibrary() as library, pytest.raises(TeamUnavailable) as caught:
        library.status()
    return "".join(traceback.format_exception(caught.value))


def test_a_member_cannot_alter_the_rows_of_another(team, pushed):
    before = team.contents()
    [(ann,)] = team.sql("SELECT agent FROM tellback.agents WHERE owner = 'ann'")
    for name in TABLES:
        table, of_ann = f"tellback.{name}", f"WHERE agent = '{ann}'"
        assert team.sql(f"SELECT 1 FROM {table} {of_ann}", role="bob")
        assert team.sql(f"DELETE FROM {table} {of_ann}", role="bob") == 0
        assert team.sql(f"UPDATE {table} SET agent = agent {of_ann}", role="bob") == 0
        for statement in (
            f"INSERT INTO {table} SELECT * FROM {table} {of_ann}",
            f"TRUNCATE {table}",
            f"ALTER TABLE {table} DISABLE ROW LEVEL SECURITY",
            f"UPDATE {table} SET " + ("owner = 'ann'" if name == "agents" else f"agent = '{ann}'"),
        ):
            with pytest.raises(InsufficientPrivilege):
                team.sql(statement, role="bob")
    with pytest.raises(InsufficientPrivilege):
        team.sql("UPDATE tellback.settings SET model = 'other'", role="bob")
    for column, value in (("agent", ann), ("id", "notes@ann")):
        with pytest.raises(CheckViolation):
            team.sql(f"UPDATE tellback.agents SET {column} = %s", (value,), role="bob")
    assert team.contents() == before


def test_partitions_are_closed_to_members(team):
    partitions = team.sql(
        """SELECT oid::regclass::text, has_table_privilege('bob', oid, 'INSERT, UPDATE, DELETE, TRUNCATE')
        FROM pg_class WHERE relispartition AND relkind = 'r'"""
    )
    assert {is_open for _, is_open in partitions} == {False}
    with pytest.raises(InsufficientPrivilege):
        team.sql(f"DELETE FROM {partitions[0][0]}", role="bob")


def test_a_reader_cannot_write(team, shop):
    with team.library("reader") as library, pytest.raises(TeamUnavailable, match="--member reader"):
        library.push(["shop"])
    with team.library("ann") as library:
        assert library.push().pushed == [], "a refused push shares nothing"
    for table in TABLES:
        for statement in (
            "DELETE FROM {}",
            "UPDATE {} SET agent = agent",
            "INSERT INTO {0} SELECT * FROM {0}",
        ):
            with pytest.raises(InsufficientPrivilege):
                team.sql(statement.format(f"tellback.{table}"), role="reader")


def test_only_the_owner_lets_a_role_in(team, pushed):
    team.postgres.add_role("newcomer")
    with team.library("bob") as bob, pytest.raises(TeamUnavailable, match="ask owner"):
        bob.init(members=["newcomer"])
    with team.library("newcomer") as newcomer, pytest.raises(TeamUnavailable, match="team init --member"):
        newcomer.status()
    with team.library("owner") as owner:
        with pytest.raises(TeamUnavailable, match='role "nobody; --" does not exist'):
            owner.init(members=["nobody; --"])
        assert owner.init(members=["newcomer"]) is False
    with team.library("newcomer") as newcomer:
        assert [agent.id for agent in newcomer.status().agents] == ["shop@ann", "shop@bob"]


def test_init_says_who_can_add_pgvector(postgres):
    postgres.sql("CREATE DATABASE bare OWNER owner TEMPLATE template0")
    bare = Team(postgres, "bare")
    with bare.library("owner") as owner, pytest.raises(TeamUnavailable, match=r"superuser.*CREATE EXTENSION"):
        owner.init()
    with bare.library("postgres") as superuser:
        assert superuser.init() is True


def test_the_password_is_in_no_file_and_no_export(team, pushed, library, tmp_path, monkeypatch):
    monkeypatch.setenv("TELLBACK_TEAM_URL", team.ann)
    library.export("shop", tmp_path / "shop.tar.gz")
    with tarfile.open(tmp_path / "shop.tar.gz") as archive:
        exported = [archive.extractfile(member).read() for member in archive if member.isfile()]
    kept = [path.read_bytes() for path in Path(os.environ["TELLBACK_HOME"]).rglob("*") if path.is_file()]
    assert exported
    assert kept
    assert not any(team.postgres.password.encode() in data for data in (*exported, *kept))


@pytest.mark.parametrize(
    ("url", "told"),
    [
        ("postgresql://ann:{secret}@{server}/postgres", "password authentication failed"),
        ("postgresql://ann@{server}/postgres?password={secret}", "password authentication failed"),
        ("host=127.0.0.1 port={port} user=ann password={secret}", "password authentication failed"),
        ("postgresql://ann:a@{secret}@{server}/postgres", "%40"),
        ("postgresql://ann:{secret}/a@{server}/postgres", "%40"),
        ("postgresql://ann:{secret}%zz@{server}/postgres", "%40"),
        ("postgresql://ann:{secret}%ff@{server}/postgres", "%40"),
        ("mysql://ann:{secret}@{server}/postgres", "is not an address like"),
        ("", "is not set"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(url, told, postgres, monkeypatch):
    secret = postgres.password[::-1] + "x"
    url = url.format(secret=secret, server=f"127.0.0.1:{postgres.port}", port=postgres.port)
    failure = failure_of(url, monkeypatch)
    assert told in failure.splitlines()[-1]
    assert secret not in failure


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(TeamUnavailable, match=r"pip install '\.\[team\]'"):
        TeamLibrary()


def test_an_unreachable_server_is_explained(postgres, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = postgres.url("ann").replace(f":{postgres.port}/", f":{deaf.getsockname()[1]}/")
        failure = failure_of(url, monkeypatch)
    assert "cannot be used" in failure.splitlines()[-1]
    assert "check TELLBACK_TEAM_URL" in failure
    assert postgres.password not in failure


def test_a_member_let_in_again_as_a_reader_can_no_longer_write(team):
    may_write = "SELECT has_table_privilege('bob', 'tellback.messages', 'INSERT')"
    assert team.sql(may_write) == [(True,)]
    with team.library("owner") as library:
        library.init(readers=["bob"])
    assert team.sql(may_write) == [(False,)]


def test_pgvector_may_live_in_a_schema_of_its_own(team, shop):
    move = "CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO PUBLIC"
    team.sql(f"{move}; ALTER EXTENSION vector SET SCHEMA extensions")
    with team.library("ann") as library:
        library.push(["shop"])
        assert library.search("why are the invoices late")
