import itertools
import json
import shutil
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog
from support.codex_logs import CodexLog
from support.keeping import all_bytes, fork, identities, killed_at, long_output, record_chat, write_lines
from support.secrets import fake_key
from support.stored import contents, found, kept_copies, query

from tellback import Library
from tellback.core.errors import TellbackError

WORD = b"zorblax"


@pytest.fixture
def told(library, log, logs):
    log.prompt("the client is Zorblax Café")
    log.reply("otters sleep in holts")
    long_output(log, "start " + "filler " * 500 + "ZORBLAX\nCAFÉ")
    log.tool("Bash", {"command": "cat a"}, json.dumps({"name": "zorblax café"}))
    log.record({"type": "queue-operation", "operation": "enqueue", "content": "call zorblax café"}, uuid=None)
    log.record({"type": "custom-title", "customTitle": "Zorblax Café deal"}, uuid=None)
    library.index([logs], embed=False)
    assert WORD in all_bytes(library.home)
    return library


def forget(library, log, what):
    return (
        library.forget(session=log.session_id) if what == "session" else library.forget(text="zorblax café")
    )


@pytest.mark.parametrize("what", ["text", "session"])
def test_it_stays_forgotten(told, log, logs, what):
    forked = fork(log)
    forked.prompt("badgers dig setts")
    told.index(embed=False)
    (Path(told.agents()[0].path) / "agent.db.format-0.backup").write_bytes(WORD)
    if what == "session":  # a fork's own title and queue are not the first session's
        told.forget(session=forked.session_id)
    assert str(log.path) in forget(told, log, what).logs
    moved = log.path.with_name("moved.jsonl")
    for change in (
        lambda: None,
        lambda: log.prompt("more"),
        lambda: log.path.rename(moved),
        lambda: moved.write_text(moved.read_text().partition("\n")[2] + moved.read_text()),
        lambda: told.index(rebuild=True, embed=False),
        lambda: told.index([logs], agent="again", embed=False),
    ):
        change()
        told.index(embed=False)
        assert WORD not in all_bytes(told.home)
    assert bool(found(told, "otters")) == (what == "text")


def test_a_fork_made_afterwards_does_not_bring_the_text_back(library, log, logs):
    log.prompt("the client is Zorblax")
    library.index([logs], embed=False)
    library.forget(text="zorblax")
    fork(log).prompt("badgers dig setts")
    library.index(embed=False)
    assert WORD not in all_bytes(library.home)
    assert contents(library) == ["the client is [forgotten]", "badgers dig setts"]


def test_a_session_leaves_a_codex_fork_too(library, logs):
    parent = CodexLog(logs)
    parent.prompt("the client is Zorblax")
    parent.reply("Zorblax it is")
    child = CodexLog(logs, start="2026-02-01T10:00:00Z", forked_from_id=parent.session_id)
    child.replay(parent)
    child.prompt("badgers dig setts")
    child.usage()
    library.index([logs], embed=False)
    library.forget(session=parent.session_id)
    library.index([logs], agent="again", embed=False)
    assert WORD not in all_bytes(library.home)
    assert contents(library) == ["badgers dig setts"] * 2
    assert library.stats().totals.responses == 1


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ('{"zorblax": {"id": "zorblax"}}', "zorblax"),
        ('{"pin": 1234, "zorblax": 1}', '1234, "zorblax"'),
        ('printed: {"name": "zorblax\\ncaf\\u00e9", cut sh', "zorblax café"),
    ],
)
def test_text_is_found_in_any_part_of_json(library, log, logs, output, text):
    log.tool("Bash", {"command": "cat a"}, output)
    library.index([logs], embed=False)
    library.forget(text=text)
    assert WORD not in all_bytes(library.home)
    assert len(contents(library)) == 2


def test_a_key_is_removed_from_the_exact_copy(library, log, logs):
    log.prompt(f"use {fake_key()}")
    library.index([logs], embed=False)
    assert library.forget(text=fake_key(), dry_run=True).occurrences == 1
    assert fake_key().lower().encode() in all_bytes(library.home)
    library.forget(text=fake_key())
    assert fake_key().lower().encode() not in all_bytes(library.home)


@pytest.mark.parametrize("what", ["text", "session"])
def test_a_kill_at_any_step_is_finished_later(told, log, tmp_path, monkeypatch, what):
    ClaudeLog(log.path.with_name("other.jsonl")).prompt("badgers dig setts")
    told.index(embed=False)
    told.close()
    for step in itertools.count():
        with Library(shutil.copytree(told.home, tmp_path / str(step))) as library:
            with killed_at(monkeypatch, step) as fired:
                forget(library, log, what)
            is_begun = library._registry.home.tombstones("").keys("message" if what == "session" else "spans")
            library.index(embed=False) if is_begun else forget(library, log, what)
            assert WORD not in all_bytes(library.home), step
            assert found(library, "badgers")
        if not fired:
            break
    assert step > 10


@pytest.mark.parametrize("options", [{"text": "zorblax"}, {"session": "chat-1"}])
def test_what_only_the_database_has_is_reached(library, log, logs, options):
    log.prompt("otters")
    library.index([logs], embed=False)
    record_chat(library, "call Zorblax")
    record_chat(library, "buy milk", "chat-2")
    library.forget(**options)
    assert WORD not in all_bytes(library.home)
    assert found(library, "milk")
    titles = query(library, "SELECT title FROM conversation_sessions WHERE session_id = 'chat-1'")
    assert titles == ([("About call [forgotten]",)] if "text" in options else [])


@pytest.mark.parametrize("options", [{"text": "zorblax"}, {"session": "one"}])
@pytest.mark.parametrize("is_dropped_in", [False, True])
def test_other_sessions_of_the_file_keep_their_vectors(library, log, logs, options, is_dropped_in):
    log.prompt("otters")
    library.index([logs], embed=False)
    folder = Path(library.agents()[0].path) / "conversations" if is_dropped_in else logs
    said = [("one", "call Zorblax"), ("two", "buy milk"), ("two", "and eggs")]
    write_lines(folder / "chat.jsonl", *({"session": s, "role": "user", "content": text} for s, text in said))
    library.index()
    library.forget(**options)
    assert library.index(rebuild=True).passages_embedded == ("text" in options)
    assert WORD not in all_bytes(library.home)
    assert contents(library).count("buy milk") == 1


@pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda data: bytes(8) + data[8:]])
def test_a_damaged_copy_does_not_keep_the_text(told, logs, damage):
    (copy,) = kept_copies(told)
    copy.write_bytes(damage(copy.read_bytes()))
    shutil.rmtree(logs)
    told.forget(text="zorblax")
    assert not copy.exists()
    assert WORD not in all_bytes(told.home)
    assert found(told, "otters")


def test_a_forgotten_agent_stays_away(told):
    assert told.forget(agent="shop").sessions == 1
    told.index(embed=False)
    assert told.agents() == []
    assert WORD not in all_bytes(told.home)


def test_forgetting_a_copy_of_an_agent_spares_the_original(told, tmp_path):
    before = identities(told)
    told.import_agent(told.export("shop", tmp_path / "a.tar.gz").file, name="trial")
    told.forget(agent="trial")
    told.index(rebuild=True, embed=False)
    assert identities(told) == before


def test_an_unreadable_agent_is_named_once_the_others_are_done(told):
    (told.home / "agents/broken").mkdir()
    (told.home / "agents/broken/agent.db").write_bytes(b"nonsense" * 100)
    with pytest.raises(TellbackError, match="broken"):
        told.forget(text="zorblax")
    assert WORD not in all_bytes(told.home / "agents/shop")


def test_an_unreadable_agent_is_named_when_no_other_has_the_text(told):
    (told.home / "agents/broken").mkdir()
    (told.home / "agents/broken/agent.db").write_bytes(b"nonsense" * 100)
    with pytest.raises(TellbackError, match="broken"):
        told.forget(text="herons", dry_run=True)


@pytest.mark.parametrize("said", ["call Zorblax", "buy milk"])
@pytest.mark.parametrize(
    ("file", "fields", "place"),
    [
        ("zorblax.jsonl", {"session": "one"}, "a log's path"),
        ("a.jsonl", {"session": "zorblax"}, "a session's id"),
        ("a.jsonl", {"cwd": "/work/zorblax"}, "the project's name"),
        ("a.jsonl", {"cwd": "/work/zorblax/site"}, "the project's folder"),
    ],
)
def test_text_that_stays_in_a_name_is_reported(library, logs, file, fields, place, said):
    path = write_lines(logs / file, {"role": "user", "content": said, **fields})
    library.index([logs], embed=False)
    path.rename(logs / "renamed.jsonl")
    library.index(embed=False)
    with pytest.raises(TellbackError, match=f"may remain here: {place}"):
        library.forget(text="zorblax")
    assert contents(library) == [said.replace("Zorblax", "[forgotten]")]


def test_a_whole_message_takes_no_other_of_its_length_along(library, log, logs):
    log.prompt("call zorblax")
    library.index([logs], embed=False)
    record_chat(library, "call zorblax", session="chat-1")
    record_chat(library, "otters sleep", session="chat-2")
    library.forget(text="call zorblax")
    assert sorted(contents(library)) == ["[forgotten]", "[forgotten]", "otters sleep"]
    assert "About otters sleep" in [session.title for session in library.sessions().items]


def write_prompts(logs, tool, *texts):
    """In the formats whose lines have no id or time."""
    if tool == "plain":
        return write_lines(logs / "talk.jsonl", *({"role": "user", "content": text} for text in texts))
    records = ({"role": "user", "message": {"content": [{"type": "text", "text": text}]}} for text in texts)
    return write_lines(logs / "shop" / "agent-transcripts" / "talk.jsonl", *records)


@pytest.mark.parametrize("tool", ["plain", "cursor"])
def test_a_line_without_an_id_is_not_taken_for_another_of_its_length(library, logs, tool):
    write_prompts(logs, tool, "zorblax", "badgers")
    library.index([logs], embed=False)
    library.forget(text="zorblax")
    write_prompts(logs, tool, "weasels")
    library.index(embed=False)
    assert contents(library) == ["[forgotten]", "badgers", "weasels"]


@pytest.mark.parametrize("tool", ["plain", "cursor"])
def test_ids_that_follow_from_the_text_stay_as_they_were(library, logs, tmp_path, tool):
    path = write_prompts(logs, tool, "otters", "call zorblax", "badgers")
    library.index([logs], agent="shop", embed=False)
    before, earlier = identities(library), library.export("shop", tmp_path / "shop.tar.gz").file
    library.forget(text="zorblax")
    library.forget(text="badger")
    for change in (
        lambda: library.import_agent(earlier),
        lambda: path.write_text(path.read_text() + "\n"),
        lambda: library.index(rebuild=True, embed=False),
    ):
        change()
        library.index(embed=False)
        assert identities(library) == before
    assert contents(library) == ["otters", "call [forgotten]", "[forgotten]s"]


def test_a_cut_response_counts_once_when_its_log_is_read_again(library, logs):
    said = {"role": "ai", "session": "one", "timestamp": "2026-01-15T10:00:00Z", "usage": {"input_tokens": 3}}
    path = write_lines(logs / "talk.jsonl", said | {"content": "call zorblax"})
    library.index([logs], embed=False)
    before = identities(library)
    library.forget(text="zorblax")
    shutil.copy(path, logs / "copy.jsonl")
    library.index(embed=False)
    assert identities(library) == before


def test_text_is_cut_out_from_between_colour_codes(library, log, logs):
    log.tool("Bash", {"command": "grep a"}, "call \x1b[31mzor\x1b[mblax \x1b[1mcafé now")
    library.index([logs], embed=False)
    library.forget(text="zorblax café")
    assert b"blax" not in all_bytes(library.home)
    assert contents(library)[-1] == "call [forgotten] now"


def test_a_text_past_the_size_limit_is_refused(library):
    with pytest.raises(TellbackError, match="at most 10,000 characters"):
        library.forget(text="otter " * 2000)


@pytest.mark.parametrize("what", ["text", "session"])
def test_a_folder_put_back_from_a_backup_is_cleaned_before_it_answers(told, log, tmp_path, what):
    folder = Path(told.agents()[0].path)
    told.close()
    backup = shutil.copytree(folder, tmp_path / "backup")
    with Library() as library:
        forget(library, log, what)
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)
    with Library() as library:
        assert not found(library, "zorblax")
        assert WORD not in all_bytes(library.home)


def test_a_later_record_of_the_last_prompt_does_not_bring_the_text_back(told, log):
    forget(told, log, "text")
    log.record({"type": "last-prompt", "lastPrompt": "the client is Zorblax Café"}, uuid=None)
    log.prompt("badgers dig setts")
    told.index(embed=False)
    assert found(told, "badgers")
    assert WORD not in all_bytes(told.home)


def test_a_later_compaction_by_codex_does_not_bring_the_text_back(library, logs):
    log = CodexLog(logs)
    log.prompt("the client is Zorblax Café")
    library.index([logs], embed=False)
    library.forget(text="zorblax café")
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "is Zorblax Café"}]}
    log.record("compacted", {"message": "", "replacement_history": [said]})
    log.prompt("badgers dig setts")
    library.index(embed=False)
    assert found(library, "badgers")
    assert WORD not in all_bytes(library.home)


def test_text_that_stays_in_a_records_id_is_reported(library, log, logs):
    log.prompt("the client is Zorblax", uuid="zorblax-0001")
    library.index([logs], embed=False)
    with pytest.raises(TellbackError, match=r"a record's uuid, zorblax-0001.*the tool's own log"):
        library.forget(text="zorblax")
    assert contents(library) == ["the client is [forgotten]"]


def test_a_tag_that_tells_injected_text_from_a_prompt_is_spared(library, logs, tmp_path):
    log = CodexLog(logs)
    log.event("task_started", turn_id="019c1860-0000-7000-8000-000000000001")
    log.message("user", "<environment_context>an environment of otters</environment_context>")
    log.message("user", "Please fix the login")
    library.index([logs], embed=False)
    library.export("shop", tmp_path / "shop.tar.gz", redact=["environment"])
    with pytest.raises(TellbackError, match="the words that mark codex records"):
        library.forget(text="environment")
    assert contents(library) == [
        "<environment_context>an [forgotten] of otters</[forgotten]_context>",
        "Please fix the login",
    ]
    with Library(tmp_path / "other") as other:
        other.import_agent(tmp_path / "shop.tar.gz")
        assert found(other, "login", kind="prompt") == ["Please fix the login"]


def test_a_record_that_cut_the_text_short_loses_it_too(library, log, logs):
    text = "the client is Zorblax Café,\nand " + "otters sleep in holts " * 12
    log.prompt(text)
    log.record({"type": "last-prompt", "lastPrompt": " ".join(text.split())[:200] + "…"}, uuid=None)
    library.index([logs], embed=False)
    library.forget(text=text)
    assert WORD not in all_bytes(library.home)


def test_a_title_written_since_a_backup_does_not_bring_the_text_back(told, log, tmp_path):
    folder = Path(told.agents()[0].path)
    told.close()
    backup = shutil.copytree(folder, tmp_path / "backup")
    with Library() as library:
        forget(library, log, "text")
    log.record({"type": "custom-title", "customTitle": "The Zorblax Café merger"}, uuid=None)
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)
    with Library() as library:
        library.refresh(60)
        assert WORD not in all_bytes(library.home)


def test_the_events_of_a_later_codex_fork_do_not_bring_the_text_back(library, logs):
    parent = CodexLog(logs)
    parent.prompt("Zorblax")
    parent.reply("Zorblax!")
    library.index([logs], embed=False)
    library.forget(text="zorblax")
    child = CodexLog(logs, start="2026-01-16T10:00:00Z", forked_from_id=parent.session_id)
    child.replay(parent)
    child.prompt("Badgers")
    library.index(embed=False)
    assert found(library, "badgers")
    assert WORD not in all_bytes(library.home)


def test_digits_within_a_time_stay(library, logs):
    write_lines(
        logs / "chat.jsonl", {"role": "user", "content": "my PIN is 1000", "timestamp": 1767261000123}
    )
    library.index([logs], embed=False)
    before = query(library, "SELECT created_at FROM messages")
    library.forget(text="1000")
    assert contents(library) == ["my PIN is [forgotten]"]
    assert query(library, "SELECT created_at FROM messages") == before


def test_the_events_of_a_later_codex_fork_do_not_bring_a_session_back(library, logs):
    parent = CodexLog(logs)
    parent.prompt(f"ask {WORD.decode()}")
    parent.reply(f"asked {WORD.decode()}")
    library.index(logs, embed=False)
    library.forget(session=parent.session_id)
    fork = CodexLog(logs, start="2026-03-01T09:00:00Z", forked_from_id=parent.session_id)
    fork.replay(parent)
    fork.prompt("news")
    library.index(logs, embed=False)
    assert contents(library) == ["news"]
    assert WORD not in all_bytes(library.home)
    assert b'"user_message", "message": "news"' in all_bytes(library.home)
