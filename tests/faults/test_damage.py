"""A damaged agent.db beside a sound one."""

import random
import shutil
from contextlib import closing

import apsw
import pytest
from faults.children import leave_in_journal
from support.claude_logs import ClaudeLog
from support.stored import found, query

from tellback.store.database import explained

PAGE = 8192
FROM_LOGS = "SELECT uid, content FROM messages WHERE log IS NOT NULL ORDER BY uid"


def cut_short(path, chance):
    with path.open("rb+") as file:
        file.truncate(chance.randrange(path.stat().st_size))


def overwrite(path, offset, data):
    with path.open("rb+") as file:
        file.seek(offset)
        file.write(data)


def pages(path):
    return range(0, path.stat().st_size, PAGE)


def garble_pages(path, chance):
    for offset in chance.sample(pages(path), 3):
        overwrite(path, offset, chance.randbytes(PAGE))


def zero_pages(path, chance):
    for offset in chance.sample(pages(path), 3):
        overwrite(path, offset, bytes(PAGE))


def misplace_page(path, chance):
    """The keyword index's settings are overwritten with a sound page of another table."""
    with closing(apsw.Connection(str(path))) as connection:
        roots = dict(connection.execute("SELECT name, (rootpage - 1) * ? FROM sqlite_schema", (PAGE,)))
    overwrite(path, roots["dialogue_words_config"], path.read_bytes()[roots["meta"] :][:PAGE])


def bad_page_size(path, chance):
    overwrite(path, 17, b"6")


def empty(path, chance):
    path.write_bytes(b"")


def stale_journal(path, chance):
    """As when a backup of agent.db is put back, and the journal of a later one stays."""
    shutil.copy(path.parents[3] / "older.db", path)
    shutil.copy(path.parents[3] / "later.db-wal", f"{path}-wal")


@pytest.fixture
def database(library, log, logs):
    ClaudeLog(logs / "sound.jsonl", cwd="/work/zoo").reply("otters are sound")
    path = library.home / "agents/shop/agent.db"
    log.prompt("otters first")
    library.index(logs)
    library.close()
    shutil.copy(path, path.parents[3] / "older.db")
    for number in range(20):
        log.reply(f"otters {number}: " + f"they only hold hands {number}. " * 40)
        log.tool("Bash", {"command": f"ls {number}"}, f"otters row {number}\n" * 300)
    library.index(embed=False)
    library.close()
    leave_in_journal(library.home)
    shutil.copy(f"{path}-wal", path.parents[3] / "later.db-wal")
    library.agents()
    library.close()
    return path


@pytest.mark.parametrize(
    ("damage", "repair"),
    [
        *((damage, "doctor") for damage in (garble_pages, misplace_page, bad_page_size, stale_journal)),
        *((damage, "rebuild") for damage in (cut_short, zero_pages, empty, stale_journal)),
    ],
)
def test_the_rest_is_still_read_and_a_repair_brings_all_back(library, database, damage, repair):
    before = query(library, FROM_LOGS)
    library.close()
    damage(database, random.Random(1))

    assert "otters are sound" in found(library, "otters", limit=200)
    assert library.stats().totals.responses
    assert len(library.agents()) == 2
    if repair == "doctor":
        assert library.doctor(fix=True).ok
    else:
        assert not library.index(rebuild=True, embed=False).problems

    assert query(library, FROM_LOGS) == before
    assert len(found(library, "hands", limit=200)) == 20
    assert library.doctor().ok


def test_a_mistake_in_the_code_is_not_called_damage(database):
    with pytest.raises(KeyError), explained(database):
        raise KeyError


def test_a_database_with_another_page_size_is_repaired(library, database):
    """As an adopted one has."""
    before = query(library, FROM_LOGS)
    library.close()
    with closing(apsw.Connection(str(database))) as connection:
        resize = "PRAGMA journal_mode = DELETE; PRAGMA page_size = 4096; VACUUM; PRAGMA journal_mode = WAL"
        connection.execute(f"{resize}; DROP TABLE aliases").fetchall()
    assert library.doctor(fix=True).ok
    assert query(library, FROM_LOGS) == before
