"""The combined index of many small agents changes no answer, and keeps nothing that was forgotten."""

import math
import shutil

import pytest
from support.claude_logs import ClaudeLog

from tellback import Library
from tellback.agents import combined
from tellback.store import pool

NAMES = ["ash", "beech", "cedar", "elm", "fir", "hazel"]
ERROR = "TypeError: cannot read the property of an otter"
QUERIES = ["otters swim", '"swim upstream"', "userById", "beech title", "upstraem", ERROR, "nothing alike"]


@pytest.fixture
def written(library, logs, monkeypatch):
    monkeypatch.setattr(combined, "FEWEST_AGENTS", 3)
    made = {}
    for number, name in enumerate(NAMES):
        log = made[name] = ClaudeLog(logs / f"{name}.jsonl", cwd=f"/work/{name}")
        log.prompt(f"otters in {name} swim upstream {'fast ' * number}")
        log.tool("Bash", {"command": "npm test"}, f"{ERROR}\n{'filler ' * (400 + number)} getUserById")
        log.reply(f"The {name}{name[::-1]}badger word {'lives there ' * number}")
    library.index(logs)
    return made


@pytest.fixture
def index_file(library, written):
    library.index()  # an agent written in the clock's last tick has to wait for this one
    path = library.home / combined.FILE
    assert path.exists()
    return path


def answers(home, **options):
    with Library(home) as library:
        return [
            library.search(query, type=type, **options) for query in QUERIES for type in ("keyword", "hybrid")
        ]


@pytest.mark.parametrize("options", [{}, {"agent": NAMES[1:5]}, {"kind": "reply"}, {"tool": "claude-code"}])
def test_it_changes_no_answer(library, written, index_file, options):
    written["cedar"].prompt("more otters swim here")
    library.refresh()
    with_it = answers(library.home, **options)
    index_file.unlink()
    assert with_it == answers(library.home, **options)
    assert any(each.results for each in with_it)


def test_only_the_agents_of_the_hits_are_opened(library, index_file, monkeypatch):
    opened, open_database = [], pool.Database
    monkeypatch.setattr(pool, "Database", lambda path: opened.append(path.parent.name) or open_database(path))
    with Library(library.home) as fresh:
        fresh.refresh()
        assert [hit.agent for hit in fresh.search("elmmlebadger", type="keyword")] == ["elm"]
    assert "elm" in opened
    assert len(set(opened)) < combined.FEWEST_AGENTS


def test_a_running_library_sees_what_a_member_gains(library, written, index_file):
    assert not library.search("walrus", type="keyword").results
    written["ash"].prompt("a walrus arrives")
    with Library(library.home) as other:
        other.refresh()
        assert [hit.agent for hit in library.search("walrus", type="keyword")] == ["ash"]
    assert [hit.agent for hit in library.search("walrus", type="keyword")] == ["ash"]


@pytest.mark.parametrize("what", [{"text": "ashhsabadger"}, {"agent": "ash"}, None])
def test_it_keeps_no_word_that_was_forgotten_or_deleted(library, logs, index_file, what):
    assert b"hsabadg" in index_file.read_bytes()
    if what:
        library.forget(**what)
        assert not index_file.exists()
    else:
        library.close()
        (logs / "ash.jsonl").unlink()
        shutil.rmtree(library.home / "agents" / "ash")
    library.index()
    assert b"hsabadg" not in index_file.read_bytes()


@pytest.mark.parametrize(
    "spoil", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[::-1]]
)
def test_a_damaged_one_is_dropped_and_built_again(library, index_file, spoil):
    before = answers(library.home)
    index_file.write_bytes(spoil(index_file.read_bytes()))
    assert answers(library.home) == before
    assert not index_file.exists()
    library.index()
    assert index_file.exists()


def test_damage_that_sqlite_misses_is_found_by_the_next_index(library, index_file):
    index_file.write_bytes(index_file.read_bytes().replace(b"hsabadg", b"hsabadh"))
    library.index()
    assert [hit.agent for hit in library.search('"ashhsabadger"', type="keyword")] == ["ash"]


@pytest.mark.parametrize(
    "act",
    [
        lambda library: library.forget(text="never said"),
        lambda library: library.doctor(fix=True),
    ],
)
def test_it_is_discarded_with_what_a_killed_build_left(library, index_file, act):
    shutil.copy(index_file, library.home / ".combined.db.tmp")
    act(library)
    assert not list(library.home.glob("*combined.db*"))


def test_a_dry_run_leaves_it(library, index_file):
    before = index_file.read_bytes()
    assert library.refresh(math.inf)
    assert library.forget(text="ashhsabadger", dry_run=True).agents == ["ash"]
    assert index_file.read_bytes() == before


def test_catching_up_in_full_discards_the_words_of_a_deleted_agent(library, logs, index_file):
    library.close()
    (logs / "ash.jsonl").unlink()
    shutil.rmtree(library.home / "agents" / "ash")
    assert library.refresh(math.inf)
    assert not index_file.exists()


def test_a_typo_is_corrected_only_to_words_of_the_agents_asked(library, written):
    for name, word in (("ash", "marmolade"), ("fir", "marmelade"), ("hazel", "marmelade")):
        written[name].prompt(f"about {word}")
    library.index()
    (library.home / combined.FILE).unlink()
    library.index()
    assert [hit.agent for hit in library.search("marmulade", type="keyword", agent=NAMES[:4])] == ["ash"]
