import gzip
import hashlib
import io
import itertools
import json
import tarfile

import apsw
import pytest
import zstandard
from support.claude_logs import ClaudeLog
from support.keeping import all_bytes, identities, long_output, record_chat, unpack, unzstd
from support.stored import contents, found, kept_copies, query

from tellback import Library
from tellback.core.errors import TellbackError


@pytest.fixture
def other(tmp_path):
    with Library(tmp_path / "receiver") as opened:
        yield opened


@pytest.fixture
def send(library, log, logs, tmp_path):
    log.prompt("otters sleep in holts")
    log.reply("Noted.")
    numbers = itertools.count()

    def run(**options):
        library.index([logs], embed=False)
        return library.export("shop", tmp_path / f"{next(numbers)}.tar.gz", **options).file

    return run


def repack(file, tmp_path, *, sql=None, manifest=None, after=None, extra=None, more=None):
    """The export with changes. Checksums are made to fit, except for what `after` does."""
    folder = unpack(file, tmp_path / "changed") / "shop"
    if sql:
        connection = apsw.Connection(str(folder / "agent.db"))
        connection.execute(sql).fetchall()
        connection.close()
    listing = json.loads((folder / "manifest.json").read_text())
    files = {name: (folder / name).read_bytes() for name in listing["files"]} | (more or {})
    files |= {extra.name.partition("/")[2]: b""} if extra else {}
    listing["files"] = {
        n: {"size": len(d), "sha256": hashlib.sha256(d).hexdigest()} for n, d in files.items()
    }
    files = {"manifest.json": json.dumps(listing | (manifest or {})).encode()} | files | (after or {})
    with tarfile.open(tmp_path / "changed.tar.gz", "w:gz") as tar:
        for name, data in files.items():
            entry = extra if extra and extra.name.endswith(f"/{name}") else tarfile.TarInfo(f"shop/{name}")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return tmp_path / "changed.tar.gz"


def member(name, type=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = type, "" if type == tarfile.REGTYPE else "../outside"
    return entry


def assert_refused(other, file):
    with pytest.raises(TellbackError) as refusal:
        other.import_agent(file)
    assert "\n" not in str(refusal.value)
    assert ". " not in str(refusal.value)
    assert [path for path in other.home.rglob("*") if "locks" not in path.parts] == []


@pytest.mark.parametrize(
    "changes",
    [
        {"after": {"README.txt": b"altered"}},
        {"after": {"unlisted.txt": b"more"}},
        {"extra": member("shop/../../../../outside")},
        {"extra": member("/outside")},
        {"extra": member("shop/..\\outside")},
        {"extra": member("shop/agent.db-wal")},
        {"extra": member("shop/link", tarfile.SYMTYPE)},
        {"extra": member("shop/link", tarfile.LNKTYPE)},
        {"manifest": {"files": {"agent.db": {"size": 1 << 40, "sha256": ""}}}},
        {"manifest": {"format": 99}},
        {"sql": "PRAGMA user_version = 99"},
        {"sql": "DROP TABLE aliases; CREATE VIEW aliases AS SELECT 1 AS alias, 2 AS uid"},
        {"sql": "UPDATE messages SET kind = 'odd'"},
        {"sql": "UPDATE messages SET content = CAST(x'ff' AS TEXT)"},
        {"sql": "UPDATE responses SET input = 'many'"},
        {"sql": "UPDATE vectors SET passages = x'00'"},
    ],
)
def test_a_bad_archive_is_refused(send, other, tmp_path, changes):
    assert_refused(other, repack(send(), tmp_path, **changes))
    assert not list(tmp_path.rglob("outside"))


def test_logs_that_unpack_too_far_are_refused(send, other, tmp_path):
    small = zstandard.compress(bytes(20 << 20))
    more = {f"conversations/{name}.jsonl.zst": small for name in "ab"}
    assert_refused(other, repack(send(), tmp_path, more=more))


def test_a_cut_or_flipped_archive_is_refused(send, other, tmp_path):
    with open(send(), "rb") as file:
        data = file.read()
    flipped = bytearray(gzip.decompress(data))
    flipped[20_000] ^= 1
    for bad in (b"", data[:50], data[: len(data) // 2], data[:-4], gzip.compress(flipped)):
        (tmp_path / "bad").write_bytes(bad)
        assert_refused(other, tmp_path / "bad")


@pytest.mark.parametrize("way", ["import", "tar"])
@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TRIGGER t AFTER INSERT ON meta BEGIN DELETE FROM logs; END",
        "DROP VIEW conversations; CREATE VIEW conversations AS SELECT load_extension('x')",
        "UPDATE logs SET copy = '../../../../victim.jsonl.zst', path = 'conversations/../../../../victim'",
        "UPDATE logs SET path = 'conversations/..', offset = 1, is_current = 1",
        "UPDATE messages SET created_at = x'00', log = 77, rest = x'00'",
    ],
)
def test_odd_rows_are_harmless(send, other, tmp_path, sql, way):
    victims = [tmp_path / "victim", tmp_path / "victim.jsonl.zst"]
    for path in victims:
        path.write_text("otters")
    file = repack(send(), tmp_path, sql=sql)
    other.import_agent(file) if way == "import" else unpack(file, other.home / "agents")
    other.index(rebuild=True, embed=False)
    other.forget(text="otters")
    assert found(other, "holts", type="hybrid")
    assert [path.read_text() for path in victims] == ["otters"] * 2


def test_vectors_of_a_wrong_size_do_not_break_search(send, other, tmp_path, logs):
    other.import_agent(repack(send(), tmp_path, sql="UPDATE vectors SET data = x'01020304'"))
    assert found(other, "holts", type="hybrid")
    record_chat(other, "buy milk")
    other.index()
    assert found(other, "milk", type="hybrid")


def test_a_later_export_brings_only_the_news(send, library, other, log):
    first = send()
    record_chat(library, "buy milk")
    log.reply("badgers dig setts")
    second = send()
    assert [other.import_agent(file).messages for file in (first, second, second, first)] == [2, 2, 0, 0]
    assert len(kept_copies(other)) == 1
    assert other.index(rebuild=True).passages_embedded == 0
    assert identities(other) == identities(library)
    assert query(other, "SELECT is_active FROM conversation_sessions WHERE hostname = 'chat-1'") == [(0,)]


def test_an_exact_copy_is_never_replaced(send, other, log):
    log.prompt("see /work/shop/a.py")
    other.import_agent(send(raw=True))
    exact = log.path.read_bytes()
    log.prompt("news")
    other.import_agent(send())
    other.index(rebuild=True, embed=False)
    assert exact in map(unzstd, kept_copies(other))
    assert contents(other)[2:] == ["see /work/shop/a.py", "news"]


@pytest.mark.parametrize("what", ["text", "session", "agent"])
def test_an_import_revives_nothing(send, other, log, what):
    log.prompt("call Zorblax in /work/shop")
    long_output(log, "start Zorblax in /work/shop")
    log.record({"type": "custom-title", "customTitle": "Zorblax"}, uuid=None)
    other.import_agent(send())
    other.forget(**{what: {"text": "zorblax", "session": log.session_id, "agent": "shop"}[what]})
    log.prompt("news")
    for options in ({}, {"raw": True}):
        log.prompt("more news")
        other.import_agent(send(**options))
        assert b"zorblax" not in all_bytes(other.home)
    other.index(rebuild=True, embed=False)
    assert b"zorblax" not in all_bytes(other.home)
    assert bool(found(other, "news")) == (what == "text")


def test_it_can_be_renamed_and_tied_to_a_folder(send, other, tmp_path):
    (tmp_path / "checkout").mkdir()
    file = send()
    assert other.import_agent(file, name="theirs", workdir=tmp_path / "checkout").agent == "theirs"
    log = ClaudeLog(tmp_path / "own" / "a.jsonl", cwd=tmp_path / "checkout")
    log.prompt("my turn")
    other.index([log.path], embed=False)
    assert other.import_agent(file).merged
    assert [(agent.id, agent.sessions) for agent in other.agents()] == [("theirs", 2)]


def test_another_agent_of_the_name_is_left_alone(send, other, tmp_path):
    log = ClaudeLog(tmp_path / "own" / "a.jsonl")
    log.prompt("my own shop")
    other.index([log.path], embed=False)
    with pytest.raises(TellbackError, match="another name"):
        other.import_agent(send(), name="shop")
    assert other.import_agent(send()).agent == "shop-2"
