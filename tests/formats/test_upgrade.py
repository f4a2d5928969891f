"""A library that the first release wrote gives the same answers, whatever happens to its databases."""

import itertools
import json
import shutil
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from faults.children import survives
from faults.mounts import mount_small_disk, only_room_for, with_own_mounts, without_privileges
from support.keeping import all_bytes
from support.stored import found, query

from scripts.format_sample import FORGOTTEN_TEXT, REPOSITORY, answers, chats
from tellback import Library, LocalConversationStore, TellbackError
from tellback.store import migrations, schema

HERE = Path(__file__).parent
LOGS = REPOSITORY / "examples" / "history" / "projects" / "-home-dev-shop"
DATABASES = ("agents/shop/agent.db", "talk/talk.db")


@pytest.fixture(params=range(1, schema.FORMAT + 1), ids="format {}".format)
def released(request, library):
    shutil.copytree(HERE / str(request.param) / "eventful", library.home)
    return json.loads((HERE / str(request.param) / "eventful.json").read_text())


@pytest.fixture
def first(library):
    shutil.copytree(HERE / "1" / "eventful", library.home)
    return json.loads((HERE / "1" / "eventful.json").read_text())


def assert_same(library, expected):
    with Library(library.home) as reopened:
        given = answers(reopened)
    for name, rows in given.items():
        fields = [field for field in expected[name][0] if field != "score"]  # the ranker may improve
        known, released = ([{f: row[f] for f in fields} for row in each] for each in (rows, expected[name]))
        if name == "hits":  # format 1 noted only the first ten
            known = [hit for hit in known if hit in released]
        in_order = list if name in ("history", "messages") else lambda rows: sorted(rows, key=str)
        assert in_order(known) == in_order(released), name


def format_of(path):
    with closing(apsw.Connection(str(path))) as connection:
        return connection.pragma("user_version")


def test_the_answers_outlast_the_upgrade_a_rebuild_and_the_loss_of_every_database(library, released):
    assert_same(library, released)
    assert library.index().passages_embedded == 0
    report = library.index(rebuild=True)
    assert (report.passages_embedded, report.problems) == (0, [])
    assert_same(library, released)

    library.close()
    for name in DATABASES:
        (library.home / name).unlink()
    library.index(embed=False)
    assert_same(library, released)
    assert library.doctor().ok


@pytest.mark.parametrize("lost", ["nothing", "agent.db", "state.db"])
def test_what_was_forgotten_stays_so_with_either_list_of_it(library, released, lost):
    library.index(embed=False)
    library.close()
    for path in library.home.rglob(lost):
        path.unlink()
    library.index(LOGS, embed=False)
    assert FORGOTTEN_TEXT.lower().encode() not in all_bytes(library.home / "agents")
    assert len(library.sessions().items) == len(released["sessions"])


def test_the_old_files_are_taken_over_and_the_database_is_backed_up(library, first):
    assert not any("deletes its logs" in each for each in library.index(embed=False).notices)  # said already
    library.close()
    assert [path.name for path in library.home.rglob("*.json")] == ["config.json"] * 3
    for name in DATABASES:
        backup = library.home / f"{name}.format-1.backup"
        assert (format_of(library.home / name), format_of(backup)) == (schema.FORMAT, 1)
        assert backup.stat().st_mode & 0o077 == 0
    with closing(apsw.Connection(str(library.home / "agents/shop/agent.db.format-1.backup"))) as backup:
        assert backup.execute("SELECT count(*) FROM messages").get == len(
            [message for message in first["messages"] if message["agent"] == "shop"]
        )


def test_an_upgrade_can_be_killed_anywhere(library, first, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    for point in itertools.count():
        home = shutil.copytree(library.home, tmp_path / str(point))

        def upgrade(home=home):
            with Library(home) as upgraded:
                upgraded.index(embed=False)

        if survives(upgrade, point):
            break
        with Library(home) as after:
            after.index(embed=False)
            after.close()
            for name in DATABASES:  # so that the archive alone has to give everything
                (home / name).unlink()
            after.index(embed=False)
            assert_same(after, first)
            after.index(LOGS, embed=False)
            assert not found(after, FORGOTTEN_TEXT)
            assert len(query(after, "SELECT 1 FROM messages")) == len(first["messages"])
    assert point > 10


def test_a_read_only_library_is_searched_as_it_is(library, first):
    for path in (library.home, *library.home.rglob("*")):
        path.chmod(0o500 if path.is_dir() else 0o400)

    def read():
        library.refresh()
        assert "Order basil" in found(library, "basil")[0]
        assert found(library, "looking after vegetables", type="semantic")
        assert library.episodes().total == len(first["episodes"])

    without_privileges(read)
    assert format_of(library.home / DATABASES[0]) == 1


def test_a_full_disk_puts_the_upgrade_off(library, first, tmp_path):
    def squeeze():
        (tmp_path / "small").mkdir()
        mount_small_disk(tmp_path / "small")
        home = shutil.copytree(library.home, tmp_path / "small" / "library")
        with only_room_for(150 << 10, tmp_path / "small"), Library(home) as squeezed:
            assert "Order basil" in found(squeezed, "basil")[0]
            with pytest.raises(TellbackError, match="free some space"):
                squeezed.add_memory("Late", "No room.", group_id="shop")
        with Library(home) as roomy:
            assert_same(roomy, first)

    with_own_mounts(squeeze)


def test_a_chat_database_that_came_alone_gets_an_archive(library, first, tmp_path):
    home = tmp_path / "other"
    shutil.copytree(library.home / "talk", home / "talk")
    shutil.copytree(library.home / "agents" / "shop", home / "agents" / "shop")
    for _ in range(2):
        for store in chats(home):
            with store:
                history = [message._asdict() for message in store.history()]
        assert history == first["history"][-len(history) :] != []
        (home / "talk" / "talk.db").unlink()


def test_the_backup_goes_along_with_a_chat_database_that_is_moved(library, first):
    library.index(embed=False)
    library.close()
    moved = (library.home / DATABASES[1]).rename(library.home / "moved.db")
    LocalConversationStore(moved, hostname="garden", home=library.home).close()
    library.forget(text="basil")
    assert b"basil" not in all_bytes(library.home)


def test_a_forget_that_was_cut_short_is_finished(library, first):
    (session,) = {message["session_id"] for message in first["messages"] if "Parcels" in message["content"]}
    file = library.home / "agents/shop/forgotten.json"
    old = json.loads(file.read_text())
    file.write_text(json.dumps(old | {"sessions": [*old["sessions"], session], "pending": True}))
    library.index(embed=False)
    assert b"parcels go out" not in all_bytes(library.home)
    assert found(library, "basil")


@pytest.fixture
def next_format(library, log, logs, monkeypatch):
    """A later release, which adds a column and fills it in Python."""
    log.prompt("otters sleep")
    library.index(logs, embed=False)
    library.close()

    def step(upgrade):
        upgrade.database.run("ALTER TABLE responses ADD COLUMN mood TEXT DEFAULT 'calm'")
        upgrade.database.set_meta("words", str(len(upgrade.database.value("SELECT content FROM messages"))))

    table = schema.TABLES["responses"]
    sql = table.sql.removesuffix("\n)") + ",\n    mood TEXT DEFAULT 'calm'\n)"
    monkeypatch.setitem(schema.TABLES, "responses", table._replace(sql=sql))
    monkeypatch.setitem(migrations.STEPS, schema.FORMAT, step)
    monkeypatch.setattr(schema, "FORMAT", schema.FORMAT + 1)
    return library.home / DATABASES[0]


def test_a_step_can_add_a_column(library, next_format):
    assert found(library, "otters")
    assert query(library, "SELECT value FROM meta WHERE name = 'words'") == [("12",)]
    assert format_of(next_format) == schema.FORMAT


def test_a_column_that_cannot_be_added_reads_as_its_default(library, next_format):
    next_format.chmod(0o400)

    def read():
        with library._registry.agent("shop").read() as database:
            assert database.rows("SELECT mood FROM responses") == []
        assert found(library, "otters")

    without_privileges(read)


def test_a_step_that_fails_leaves_the_old_format_whole(library, next_format, monkeypatch):
    monkeypatch.setitem(
        migrations.STEPS, schema.FORMAT - 1, lambda upgrade: upgrade.database.run("DELETE FROM messages")
    )
    assert found(library, "otters")
    assert not library.doctor().ok
    assert format_of(next_format) == schema.FORMAT - 1


def test_an_archive_that_is_a_link_is_named_with_the_cure(library, first, tmp_path):
    folder = library.home / "agents/shop/conversations"
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    fault = next(each for each in library.doctor().findings if each.severity == "fault")
    assert f"{folder} is a link, which Tellback does not follow; move the folder" in fault.problem
    folder.unlink()
    (tmp_path / "elsewhere").rename(folder)
    assert_same(library, first)
    assert format_of(library.home / DATABASES[0]) == schema.FORMAT
