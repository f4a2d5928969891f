import json
import time
from contextlib import closing
from dataclasses import replace

import apsw
import pytest
from privacy.every_byte import texts_under
from support.stored import contents, query

from tellback.readers.cursor_editor import CursorEditorReader
from tellback.readers.streams import take_sample

CHAT = "5e1f0000-0000-4000-8000-000000000001"
ASKED = {"type": 1, "text": "Count the holts"}


class Editor:
    def __init__(self, path):
        path.parent.mkdir(parents=True)
        self.path, self.connection = path, apsw.Connection(str(path))
        self.connection.pragma("journal_mode", "wal")
        self.connection.pragma("synchronous", "off")
        for table in ("ItemTable", "cursorDiskKV"):
            self.connection.execute(f"CREATE TABLE {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")

    def put(self, key, value, table="cursorDiskKV"):
        text = json.dumps(value) if isinstance(value, dict) else value
        self.connection.execute(f"INSERT INTO {table} VALUES (?, ?)", (key, text))

    def chat(self, *bubbles, name=CHAT, **fields):
        for number, bubble in enumerate(bubbles):
            self.put(f"bubbleId:{name}:{number}", bubble)
        headers = [{"bubbleId": str(number)} for number in range(len(bubbles))]
        self.put(
            f"composerData:{name}", {"fullConversationHeadersOnly": headers, "createdAt": 17e11, **fields}
        )


@pytest.fixture
def editor(home):
    made = Editor(home / ".config/Cursor/User/globalStorage/state.vscdb")
    with closing(made.connection):
        yield made


def tool(name, arguments, result):
    data = {
        "name": name,
        "status": "completed",
        "params": json.dumps(arguments),
        "result": json.dumps(result),
    }
    return {"type": 2, "toolFormerData": data}


def test_the_live_database_is_only_read_and_only_its_chats_are_kept(library, editor):
    token = "marmot" + "whistle"
    editor.put("cursorAuth/accessToken", token, "ItemTable")
    editor.put("agentKv:blob:1", token)
    edit = tool("edit_file_v2", {"relativeWorkspacePath": "a.py"}, {"afterContentId": "agentKv:blob:1"})
    search = tool("codebase_search", {"query": "holts", "repositoryInfo": {"repoOwner": token}}, {})
    editor.chat(ASKED | {"requestToken": token}, edit, search, blobEncryptionKey=token, text=token)
    # Not the -shm file, which this process has mapped for writing.
    before = {path: path.read_bytes() for path in (editor.path, editor.path.with_suffix(".vscdb-wal"))}
    assert not library.index(embed=False).problems
    kept = "".join(texts_under(library.home).values())
    assert ("count the holts" in kept, token in kept) == (True, False)
    assert {path: path.read_bytes() for path in before} == before


def test_a_catch_up_stops_among_the_old_chats(editor):
    editor.put("composerData:oldest", "damaged, which reading it would report")
    for number in range(60):
        editor.chat(ASKED, name=f"old-{number}")
    editor.chat(ASKED, name="old-3", lastUpdatedAt=time.time() * 1000)
    editor.chat(ASKED, name="old-5")  # only looked at
    editor.put("bubbleId:old-7:0", ASKED)  # at work
    sample = replace(take_sample(editor.path), unchanged_before=time.time())
    assert [part.name for part in CursorEditorReader.unpack(sample)] == ["old-7", "old-3"]


def test_a_reply_that_grew_replaces_its_start(library, editor):
    for text in ("There are", "There are two."):
        editor.chat(ASKED, {"type": 2, "text": text})
        library.index(embed=False)
    assert contents(library) == ["Count the holts", "There are two."]


def test_edits_and_commands_of_each_version(library, editor):
    editor.put("composer.content.1", "kept\nold\n")
    editor.put("composer.content.2", "kept\nnew\n")
    path, versions = {"relativeWorkspacePath": "a.py"}, ("composer.content.1", "composer.content.2")
    editor.chat(
        tool("edit_file_v2", path, dict(zip(("beforeContentId", "afterContentId"), versions, strict=True))),
        tool("edit_file_v2", path | {"streamingContent": "@@\n-old\n+new"}, {}),
        tool("edit_file", path, {"diff": {"chunks": [{"diffString": "- old\n+ new"}]}}),
        tool("edit_file", {"target_file": "a.py", "code_edit": "# ... existing code ...\nnew"}, {}),
        tool("run_terminal_command_v2", {"command": "pytest"}, {"output": "1 failed", "exitCode": 1}),
    )
    library.index(embed=False)
    assert query(library, "SELECT tool_action, content FROM messages WHERE kind = 'tool_call'") == [
        *[("edit", "*** Update File: a.py\n-old\n+new")] * 3,
        ("edit", "*** Update File: a.py\n+new"),
        ("shell", "pytest"),
    ]
    assert query(library, "SELECT content FROM messages WHERE is_error") == [("1 failed",)]


def test_nobody_typed_a_notice_or_a_subagents_task(library, editor):
    editor.chat(ASKED, {"type": 1, "text": "A task has finished", "isSimulatedMsg": True})
    editor.chat(
        {"type": 1, "text": "Look by the weir"}, name="helper", subagentInfo={"parentComposerId": CHAT}
    )
    library.index(embed=False)
    assert set(query(library, "SELECT session_id, thread, kind FROM messages")) == {
        (CHAT, None, "prompt"),
        (CHAT, None, "injected"),
        (CHAT, "helper", "injected"),
    }


def test_a_notice_without_a_flag_is_no_prompt(library, editor):
    editor.chat(ASKED, {"type": 1, "text": "<system_notification>A task has finished</system_notification>"})
    library.index(embed=False)
    assert query(library, "SELECT kind FROM messages ORDER BY id") == [("prompt",), ("injected",)]


def test_an_old_chat_is_found_in_its_workspace(library, editor):
    editor.put(f"composerData:{CHAT}", {"conversation": [ASKED], "createdAt": 17e11, "name": "Holts"})
    workspace = Editor(editor.path.parents[1] / "workspaceStorage/0a1b/state.vscdb")
    workspace.put("composer.composerData", {"allComposers": [{"composerId": CHAT}]}, "ItemTable")
    workspace.connection.close()
    workspace.path.with_name("workspace.json").write_text('{"folder": "file:///c%3A/My%20work/shop"}')
    library.index(embed=False)
    assert query(library, "SELECT title, cwd FROM conversation_sessions") == [("Holts", "C:\\My work\\shop")]


def test_damage_is_named_and_costs_only_its_row(library, editor):
    editor.chat(ASKED, '{"type": 2, "te', None)
    editor.put("composerData:broken", "{")
    editor.put("composerData:deleted", None)
    assert ["damaged" in problem.reason for problem in library.index(embed=False).problems] == [True, True]
    assert contents(library) == ["Count the holts"]


@pytest.mark.parametrize("was_indexed", [False, True])
def test_a_chat_that_also_has_a_transcript_counts_once(library, editor, home, was_indexed):
    transcript = home / f".cursor/projects/work-shop/agent-transcripts/{CHAT}/{CHAT}.jsonl"
    transcript.parent.mkdir(parents=True)
    said = {"user": "<user_query>\nCount the holts\n</user_query>", "assistant": "There are two."}
    lines = ({"role": role, "message": {"content": [{"type": "text", "text": said[role]}]}} for role in said)
    transcript.write_text("".join(json.dumps(line) + "\n" for line in lines))
    if was_indexed:
        library.index(embed=False)
    editor.chat(ASKED, {"type": 2, "text": "There are two."})
    library.index(embed=False)
    assert contents(library) == ["Count the holts", "There are two."]
    assert [each.tool for each in library.sessions().items] == ["cursor" if was_indexed else "cursor-editor"]


def test_a_prompt_that_was_edited_away_is_rewound(library, editor):
    for created, text in ((17e11 + 1, "burn it"), (17e11 + 2, "keep it")):
        editor.chat(ASKED, {"type": 1, "text": text, "createdAt": created})
        library.index(embed=False)
    marks = [library.search(word, type="keyword")[0].rewound for word in ("holts", "burn", "keep")]
    assert marks == [False, True, False]
