import itertools
import json
import shutil
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog
from support.keeping import identities, killed_at, long_output, record_chat, unzstd, write_lines
from support.needs import real_logs
from support.stored import contents, everything, found, kept_copies, query

from tellback import Library
from tellback.ingest import batch


@pytest.fixture
def kept(library, log, logs):
    for text in ("otters sleep in holts", "badgers dig setts"):
        log.prompt(text)
        log.reply("Noted.")
        library.index([logs], embed=False)
    return library


def test_real_logs_are_rebuilt_after_their_deletion(library, logs):
    smallest = sorted(real_logs("claude-code").rglob("*.jsonl"), key=lambda path: (path.stat().st_size, path))
    for number, path in enumerate(smallest[20:40]):
        shutil.copy(path, logs / f"{path.stem}-{number}.jsonl")
    library.index([logs], embed=False)
    before = everything(library), library.stats(), library.search("the file", type="keyword")
    shutil.rmtree(logs)
    library.index(rebuild=True, embed=False)
    assert before[2].count
    assert (everything(library), library.stats(), library.search("the file", type="keyword")) == before


def test_a_rebuild_keeps_chat_side_files_and_vectors(kept, log, logs):
    long_output(log, "start of the herons")
    record_chat(kept, "remember the milk")
    kept.index()
    before = identities(kept)
    shutil.rmtree(logs)
    assert kept.index(rebuild=True).passages_embedded == 0
    assert identities(kept) == before
    assert found(kept, "herons")
    assert query(kept, "SELECT hostname, title FROM conversation_sessions WHERE is_active") == [
        ("chat-1", "About remember the milk")
    ]


def test_a_rebuild_killed_at_any_step_loses_nothing(kept, logs, monkeypatch):
    record_chat(kept, "remember the milk")
    before = everything(kept)
    shutil.rmtree(logs)
    monkeypatch.setattr(batch, "BATCH_BYTES", 1)
    for step in itertools.count():
        with killed_at(monkeypatch, step) as fired:
            kept.index(rebuild=True, embed=False)
        assert everything(kept) == before
        if not fired:
            break
    assert step > 1


DAMAGE = {
    "missing": lambda path, data: path.unlink(),
    "empty": lambda path, data: path.write_bytes(b""),
    "truncated": lambda path, data: path.write_bytes(data[:-20]),
    "altered": lambda path, data: path.write_bytes(data[:-30] + bytes(30)),
    "headless": lambda path, data: path.write_bytes(bytes(8) + data[8:]),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("log_exists", [False, True])
def test_a_bad_copy_loses_no_message_however_often_it_is_rebuilt(kept, log, damage, log_exists):
    before, (copy,) = identities(kept), kept_copies(kept)
    DAMAGE[damage](copy, copy.read_bytes())
    if not log_exists:
        log.path.unlink()
    assert kept.index(rebuild=True, embed=False).problems
    kept.index(rebuild=True, embed=False)
    assert identities(kept) == before
    assert found(kept, "badgers")
    if log_exists:
        assert [unzstd(path) for path in kept_copies(kept) if path != copy] == [log.path.read_bytes()]


def test_a_log_put_in_conversations_is_indexed(kept):
    folder = Path(kept.agents()[0].path) / "conversations"
    write_lines(folder / "notes.jsonl", {"role": "user", "content": "voles eat roots"})
    for rebuild in (False, True):
        kept.index(rebuild=rebuild, embed=False)
        assert found(kept, "voles") == ["voles eat roots"]


def test_keeping_costs_what_was_appended(kept, log):
    for number in range(300):
        log.prompt(f"filler {number}")
    kept.index(embed=False)
    (copy,) = kept_copies(kept)
    before = copy.read_bytes()
    log.prompt("one more")
    kept.index(embed=False)
    assert copy.read_bytes().startswith(before)
    assert copy.stat().st_size - len(before) < 500
    assert unzstd(copy) == log.path.read_bytes()


def test_the_versions_that_built_the_index_change_only_with_a_rebuild(kept, log, monkeypatch):
    sql = "SELECT value FROM meta WHERE name IN ('masker', 'tokenizer') ORDER BY name"
    first = [(str(batch.MASKER_VERSION),), (str(batch.TOKENIZER_VERSION),)]
    monkeypatch.setattr(batch, "MASKER_VERSION", 98)
    monkeypatch.setattr(batch, "TOKENIZER_VERSION", 99)
    log.prompt("more")
    kept.index(embed=False)
    assert query(kept, sql) == first
    kept.index(rebuild=True, embed=False)
    assert query(kept, sql) == [("98",), ("99",)]


def test_an_excluded_project_is_not_indexed(kept, log, logs):
    path = kept.home / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"exclude": ["/work/shop", "/private/*"]}))
    before = contents(kept)
    log.prompt("later")
    ClaudeLog(logs / "a" / "a.jsonl", cwd="/private/diary/2026").prompt("dear diary")
    ClaudeLog(logs / "b" / "b.jsonl", cwd="/work/shopping").prompt("a list")
    kept.index(embed=False)
    assert contents(kept) == [*before, "a list"]


@pytest.mark.parametrize("name", ["forgotten.json", "config.json"])
@pytest.mark.parametrize("text", ["{", "[]", '{"sessions": 3}', '{"pending": true, "self": 1}', None])
def test_a_broken_file_in_a_copied_folder_stops_no_other_agent(kept, logs, tmp_path, name, text):
    kept.close()
    folder = shutil.copytree(kept.agents()[0].path, tmp_path / "other" / "agents" / "copied")
    (folder / name).unlink(missing_ok=True)
    (folder / name).mkdir() if text is None else (folder / name).write_text(text)
    new = ClaudeLog(tmp_path / "new" / "new.jsonl", cwd="/work/blog")
    new.prompt("herons wade")
    with Library(tmp_path / "other") as other:
        other.index([new.path], rebuild=True)
        other.refresh()
        assert found(other, "herons")
        assert other.forget(session=new.session_id).done


def test_a_copied_folder_cannot_forget_for_other_agents(kept, logs):
    new = ClaudeLog(logs / "new" / "new.jsonl", cwd="/work/blog")
    new.prompt("herons wade")
    (Path(kept.agents()[0].path) / "forgotten.json").write_text(json.dumps({"sessions": [new.session_id]}))
    kept.index(embed=False)
    assert found(kept, "herons")


@pytest.mark.parametrize(
    "record",
    [
        {"role": "user", "content": "otters"},
        {"role": "user", "message": {"content": [{"type": "text", "text": "otters"}]}},
    ],
    ids=["plain", "cursor"],
)
def test_a_renamed_log_keeps_its_ids_in_a_rebuild(library, logs, record):
    path = write_lines(logs / "talk.jsonl", record)
    library.index([logs], embed=False)
    before = identities(library)
    path.rename(logs / "renamed.jsonl")
    library.index(embed=False)
    library.index(rebuild=True, embed=False)
    assert identities(library) == before


def test_a_dated_plain_log_stays_with_its_agent_when_its_folder_moves(library, logs):
    write_lines(logs / "a" / "log.jsonl", {"role": "user", "content": "hi", "time": "2026-01-15T10:00:00Z"})
    library.index([logs], embed=False)
    (logs / "a").rename(logs / "b")
    library.index(embed=False)
    assert [agent.id for agent in library.agents()] == ["a"]
