import json
import shutil
from dataclasses import replace

import apsw
import pytest
from support.stored import query

from tellback.core.records import Message, Usage
from tellback.readers.opencode import OpenCodeReader
from tellback.readers.streams import take_sample


class Store:
    def __init__(self, path):
        path.parent.mkdir(parents=True)
        self.path, self.db = path, apsw.Connection(str(path))
        self.db.pragma("journal_mode", "wal")
        self.db.execute(
            """CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, time_updated);
            CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
            CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data)"""
        )

    def session(self, name, parent=None, updated=0):
        self.db.execute(
            "INSERT INTO session VALUES (?, ?, '/work/shop', 'Carts', ?)", (name, parent, updated)
        )

    def say(self, session, second, role, *parts, **fields):
        name = f"{session}-{second}"
        row = (name, session, 1_760_000_000_000 + second * 1000, json.dumps({"role": role, **fields}))
        self.db.execute("REPLACE INTO message VALUES (?, ?, ?, ?)", row)
        for number, part in enumerate(parts):
            data = json.dumps({"type": "text", "text": part} if isinstance(part, str) else part)
            self.db.execute(
                "REPLACE INTO part VALUES (?, ?, ?, ?)", (f"{name}-{number}", name, session, data)
            )


class Version2:
    """The tables that OpenCode 2 adds to a database."""

    def __init__(self, db):
        self.db = db
        db.execute(
            """CREATE TABLE session_v2 (id, parent_id, fork_session_id, directory, title, time_updated);
            CREATE TABLE session_message (id, session_id, type, seq, time_created, time_updated, data);
            CREATE TABLE session_part (message_id, session_id, ordinal, time_updated, data)"""
        )

    def session(self, name, origin=None, updated=0):
        row = (name, origin, updated)
        self.db.execute("INSERT INTO session_v2 VALUES (?, NULL, ?, '/work/shop', 'Carts', ?)", row)

    def say(self, session, second, kind, **data):
        row = (f"{session}-{second}", session, kind, second, 1_760_000_000_000 + second * 1000)
        self.db.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, 0, ?)", (*row, json.dumps(data)))


@pytest.fixture
def store(home):
    made = Store(home / ".local/share/opencode/opencode.db")
    made.session("s1")
    made.say("s1", 1, "user", "empty the basket")
    yield made
    made.db.close()


def test_calls_usage_and_subagents(store, tmp_path, read_log):
    tokens = {"input": 10, "output": 5, "reasoning": 2, "cache": {"read": 100, "write": 7}}
    state = {"status": "completed", "input": {"command": "ls"}, "output": "a.py"}
    parts = [{"type": "tool", "tool": "bash", "state": state}, {"type": "step-finish", "tokens": tokens}]
    store.session("s2", parent="s1", updated=9)
    store.say("s2", 2, "user", "look around")
    store.say("s2", 3, "assistant", *parts, modelID="m", tokens=tokens)
    newest, _ = OpenCodeReader.unpack(take_sample(store.path))
    (tmp_path / "part").write_bytes(newest.lines)
    records = read_log(OpenCodeReader, tmp_path / "part")
    assert [(r.session_id, r.thread, r.kind, r.text, r.cwd) for r in records if isinstance(r, Message)] == [
        ("s1", "s2", "injected", "look around", None),
        ("s1", "s2", "tool_call", "ls", "/work/shop"),
        ("s1", "s2", "tool_result", "a.py", None),
    ]
    (usage,) = (record for record in records if isinstance(record, Usage))
    assert (usage.input, usage.output, usage.cache_read, usage.cache_write_5m) == (10, 7, 100, 7)


def test_a_live_database_is_followed_and_a_fork_adds_only_its_news(store, library):
    store.say("s1", 2, "assistant", "The basket")
    assert library.index(embed=False).messages == 2
    store.say("s1", 2, "assistant", "The basket is emptied nightly")
    store.session("fork")
    store.say("fork", 1, "user", "empty the basket")
    store.say("fork", 5, "user", "keep the basket")
    assert library.refresh(30)
    found = sorted(hit.content for hit in library.search("basket", type="keyword"))
    assert found == ["The basket is emptied nightly", "empty the basket", "keep the basket"]


@pytest.mark.parametrize("journals", [(), ("-wal",), ("-wal", "-shm")])
def test_no_file_beside_the_database_is_made_or_changed(store, library, tmp_path, journals):
    if not journals:
        store.db.close()
    folder = tmp_path / "copy #1?"
    folder.mkdir()
    for suffix in ("", *journals):
        shutil.copy(f"{store.path}{suffix}", folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    report = library.index(folder, embed=False)
    assert (report.messages, report.problems) == (1, [])
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_damaged_database_is_explained(store, library):
    store.db.close()
    store.path.write_bytes(store.path.read_bytes()[:5000])
    assert "damaged" in library.index(store.path, embed=False).problems[0].reason


def test_overrides(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert tmp_path / "opencode/opencode.db" in OpenCodeReader.standard_folders()
    assert OpenCodeReader.is_side_file(tmp_path / "opencode/auth.json")
    monkeypatch.setenv("OPENCODE_DB", str(tmp_path / "mine.db"))
    assert OpenCodeReader.standard_folders() == [tmp_path / "mine.db"]


@pytest.mark.parametrize("table", ["session", "message", "part"])
def test_only_sessions_with_recent_changes_are_unpacked(store, table):
    def names():
        sample = replace(take_sample(store.path), unchanged_before=1_770_000_000)
        return [part.name for part in OpenCodeReader.unpack(sample)]

    assert names() == ["s1"]  # these tables cannot tell yet
    for name in ("message", "part"):
        store.db.execute(f"ALTER TABLE {name} ADD time_updated DEFAULT 1760000000000")
    assert names() == []
    store.db.execute(f"UPDATE {table} SET time_updated = 1769999990000")
    assert names() == ["s1"]


def test_version_2_alone(store, tmp_path, read_log):
    store.db.execute("DROP TABLE session; DROP TABLE message; DROP TABLE part")
    new = Version2(store.db)
    ran = {"status": "completed", "input": {"command": "make"}, "metadata": {"exit": 2}}
    failed = {"status": "error", "input": {"path": "a.py"}, "error": {"message": "No file"}}
    content = [
        {"type": "reasoning", "text": "Hm"},
        {"type": "tool", "name": "shell", "state": ran | {"content": [{"type": "text", "text": "No rule"}]}},
        {"type": "tool", "name": "read", "state": failed},
        {"type": "tool", "name": "write", "state": {"status": "streaming", "input": "{"}},
    ]
    tokens = {"input": 10, "output": 5, "reasoning": 2, "cache": {"read": 100, "write": 7}}
    new.session("s")
    new.say("s", 1, "user", text="Build it")
    new.say("s", 2, "assistant", content=content, tokens=tokens, model={"id": "m"})
    new.say("s", 3, "assistant", content=[])
    store.db.execute(
        """INSERT INTO session_part VALUES ('s-3', 's', 0, 0, '{"type":"text","text":"Stuck"}')"""
    )
    new.say("s", 4, "shell", command="ls", status="exited", exit=0, output={"output": "b.py"})
    new.say("s", 5, "synthetic", text="Go on")
    new.say("s", 6, "compaction", summary="So far")
    new.say("s", 7, "idle")
    new.say("s", 8, "dream")
    sample = take_sample(store.path)
    assert OpenCodeReader.recognises(sample)
    (part,) = OpenCodeReader.unpack(sample)
    (tmp_path / "part").write_bytes(part.lines)
    *records, odd = read_log(OpenCodeReader, tmp_path / "part")
    assert [(r.kind, r.text, r.is_error) for r in records if isinstance(r, Message)] == [
        ("prompt", "Build it", False),
        ("thinking", "Hm", False),
        ("tool_call", "make", False),
        ("tool_result", "No rule", True),
        ("tool_call", "path: a.py", False),
        ("tool_result", "No file", True),
        ("reply", "Stuck", False),
        ("tool_call", "ls", False),
        ("tool_result", "b.py", False),
        ("injected", "Go on", False),
        ("summary", "So far", False),
    ]
    (usage,) = (record for record in records if isinstance(record, Usage))
    assert (usage.model, usage.input, usage.output, usage.cache_read, odd.type) == (
        "m",
        10,
        7,
        100,
        "part:dream",
    )


def test_what_an_upgrade_or_a_fork_copied_is_stored_once_and_where_it_was_said(store, library):
    library.index(embed=False)
    new = Version2(store.db)
    new.session("s1")
    new.session("fork", origin="s1", updated=9)
    for session in ("s1", "fork"):
        new.say(session, 1, "user", text="empty the basket")
        new.say(session, 2, "user", text="fill the basket")
    new.say("fork", 3, "user", text="keep the basket")
    library.index(embed=False)
    assert query(library, "SELECT session_id, content FROM messages ORDER BY created_at") == [
        ("s1", "empty the basket"),
        ("s1", "fill the basket"),
        ("fork", "keep the basket"),
    ]


def test_only_changed_sessions_of_version_2_are_unpacked(store):
    store.db.execute("DROP TABLE session; DROP TABLE message; DROP TABLE part")
    new = Version2(store.db)
    for session in ("old", "new"):
        new.session(session)
        new.say(session, 1, "user", text="Hello")
    store.db.execute("UPDATE session_message SET time_updated = 1769999990000 WHERE session_id = 'new'")
    sample = replace(take_sample(store.path), unchanged_before=1_770_000_000)
    assert [part.name for part in OpenCodeReader.unpack(sample)] == ["v2-new"]


def rewound(library):
    return [hit.content for hit in library.search("basket", type="keyword") if hit.rewound]


@pytest.mark.parametrize("is_version_2", [False, True])
def test_a_reverted_turn_is_marked_once_another_takes_its_place(store, library, is_version_2):
    new = Version2(store.db)
    new.session("s1")

    def prompt(second, text):
        if is_version_2:
            new.say("s1", second, "user", text=text)
        else:
            store.say("s1", second, "user", text, "and a second part")

    prompt(2, "weigh the basket")
    prompt(3, "burn the basket")
    library.index(embed=False)
    assert rewound(library) == []
    store.db.execute(
        """DELETE FROM message WHERE id = 's1-3'; DELETE FROM part WHERE message_id = 's1-3';
        DELETE FROM session_message WHERE id = 's1-3'"""
    )
    store.say("s1", 4, "user", {"type": "text", "text": "a command was run", "synthetic": True})
    prompt(5, "keep the basket")
    for rebuild in (False, True):
        library.index(rebuild=rebuild, embed=False)
        assert rewound(library) == ["burn the basket"]


def test_deleting_an_earlier_message_rewinds_nothing(store, library):
    store.say("s1", 2, "user", "weigh the basket")
    store.say("s1", 3, "user", "burn the basket")
    library.index(embed=False)
    store.db.execute("DELETE FROM message WHERE id = 's1-2'")
    store.say("s1", 4, "user", "keep the basket")
    assert library.index(embed=False).messages == 1
    assert rewound(library) == []


def test_a_later_fork_does_not_bring_a_forgotten_text_back(store, library):
    library.index(embed=False)
    library.forget(text="basket")
    store.session("fork")
    store.say("fork", 1, "user", "empty the basket")
    store.say("fork", 5, "user", "news")
    library.index(embed=False)
    assert query(library, "SELECT content FROM messages") == [("empty the [forgotten]",), ("news",)]
