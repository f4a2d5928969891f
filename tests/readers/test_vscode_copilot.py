import json

import pytest
from support.stored import contents, query

from tellback.readers.editors import path_of

START = {"kind": 0, "v": {"version": 3, "sessionId": "5e1f0000-0000-4000-8000-000000000001", "requests": []}}


def request(text, *response, **fields):
    return {"requestId": text, "timestamp": 17e11, "message": {"text": text}, "response": response, **fields}


def push(*values, at=("requests",), **fields):
    return {"kind": 2, "k": at, "v": values, **fields}


def as_line(patch):
    return patch if isinstance(patch, str) else json.dumps(patch, separators=(",", ":")) + "\n"


@pytest.fixture
def index(library, tmp_path):
    def run(*patches):
        path = tmp_path / "0a1b/chatSessions/chat.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(map(as_line, (START, *patches))))
        return [problem.reason for problem in library.index(path.parent, embed=False).problems]

    return run


def test_a_response_that_is_read_as_it_comes_ends_up_whole(library, index):
    shown = {
        "kind": "toolInvocationSerialized",
        "toolCallId": "own id",
        "toolId": "copilot_multiReplaceString",
    }
    edits = [{"filePath": name, "oldString": "old", "newString": "new"} for name in "ab"]
    call = {
        "id": "c",
        "name": "multi_replace_string_in_file",
        "arguments": json.dumps({"replacements": edits}),
    }
    running = push(request("Rename it", {"value": "I will"}, modelState={"value": 0}))
    ended = [
        push({"value": "I will do so."}, shown, {"value": "Done."}, at=("requests", 0, "response"), i=0),
        {
            "kind": 1,
            "k": ["requests", 0, "result"],
            "v": {"metadata": {"toolCallRounds": [{"toolCalls": [call]}]}},
        },
        {"kind": 3, "k": ["requests", 0, "modelState"]},
    ]
    assert index(running) == index(running, *ended) == []
    patch = "*** Update File: a\n-old\n+new\n*** Update File: b\n-old\n+new"
    assert contents(library) == ["Rename it", "I will do so.", patch, "Done."]


def test_calls_of_which_only_the_panel_tells(library, index):
    terminal = {"commandLine": {"original": "pytest"}, "terminalCommandState": {"exitCode": 1}}
    edit = {"kind": "textEditGroup", "uri": {"path": "/work/a.py"}, "edits": [[{"text": "new"}]]}
    fence = {"value": "\n```\n"}
    index(
        push(
            request(
                "Go", {"kind": "toolInvocationSerialized", "toolSpecificData": terminal}, fence, edit, fence
            )
        )
    )
    assert query(library, "SELECT tool_action, is_error, content FROM messages")[1:] == [
        ("shell", 0, "pytest"),
        (None, 1, "Error"),
        ("edit", 0, "*** Update File: /work/a.py\n+new"),
    ]


def test_a_button_and_a_notice_are_no_prompts(library, index):
    index(
        push(
            request("Go"),
            request("@agent Go on", confirmation="Go on"),
            request("Ended", isSystemInitiated=True),
        )
    )
    assert query(library, "SELECT kind FROM messages ORDER BY id") == [
        ("prompt",),
        ("injected",),
        ("injected",),
    ]


def test_a_damaged_line_is_named_and_glued_ones_are_read(library, index):
    one, two, three, four = (as_line(push(request(text))) for text in ("one", "two", "three", "four"))
    assert index(one.strip(), two, three[:20] + "\n", four, four[:20]) == [
        "line 3 of the file is cut off or damaged"
    ]
    assert contents(library) == ["one", "two", "four"]


def test_the_workspace_names_the_project(library, index, tmp_path):
    (tmp_path / "0a1b").mkdir()
    (tmp_path / "0a1b/workspace.json").write_text('{"folder": "vscode-remote://ssh-remote%2Bbox/srv/shop"}')
    index(push(request("Go", {"value": "Done.", "baseUri": {"path": "/elsewhere/"}})))
    assert query(library, "SELECT cwd FROM conversation_sessions") == [("/srv/shop",)]


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///work/caf%C3%A9/", "/work/café"),
        ({"scheme": "file", "path": "/c:/work/shop/"}, "C:\\work\\shop"),
        ("file://server/share/shop", "\\\\server\\share\\shop"),
        ("d:/work/shop", "D:\\work\\shop"),
        (None, ""),
    ],
)
def test_paths_in_uris(uri, path):
    assert path_of(uri) == path


def test_a_whole_profile_gives_each_chat_once_and_no_problems(library, tmp_path):
    event = {"type": "user.message", "data": {"content": "Go"}}
    files = {
        "chatSessions/chat.jsonl": as_line(START) + as_line(push(request("Go"))),
        "GitHub.copilot-chat/transcripts/chat.jsonl": as_line(event),
        "chatEditingSessions/chat/state.json": "{}",
        "state.vscdb": "other things",
    }
    for name, text in files.items():
        path = tmp_path / "User/workspaceStorage/0a1b" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert not library.index(tmp_path / "User", embed=False).problems
    assert contents(library) == ["Go"]


def test_a_request_that_was_edited_away_is_rewound(library, index):
    asked = push(request("weigh it"), request("burn it", {"value": "I lit it"}))
    index(asked)
    index(asked, push(request("keep it"), i=1))
    marks = [library.search(word, type="keyword")[0].rewound for word in ("weigh", "burn", "lit", "keep")]
    assert marks == [False, True, True, False]
