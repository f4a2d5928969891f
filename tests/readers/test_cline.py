import json

import pytest
from support import samples
from support.stored import query

from tellback.readers.cline_tools import usual_call
from tellback.readers.tool_calls import describe_call

TASK = "<task>\nCount the holts\n</task>"
DETAILS = "<environment_details>\n<model>gpt-5</model>\n# Current Workspace Directory (c:/work/shop) Files\n"
SAID = "SELECT kind, content FROM messages WHERE kind IN ('prompt', 'reply', 'summary') ORDER BY id"


def message(role, *blocks, **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "content": content, **fields}


def exchange(name, arguments, output):
    call_id = f"{name}-{len(output)}"
    return [
        message("assistant", {"type": "tool_use", "id": call_id, "name": name, "input": arguments}),
        message("user", {"type": "tool_result", "tool_use_id": call_id, "content": output}),
    ]


@pytest.fixture
def index(library, home):
    def run(files):
        samples.write(files, home / ".cline/data")
        assert not library.index(embed=False).problems

    return run


def task(history, name="1700000000000", **others):
    files = {"api_conversation_history": history, **others}
    return {f"tasks/{name}/{file}.json": content for file, content in files.items()}


def test_typed_text_is_taken_out_of_its_wrappers(library, index):
    mention = "<user_message>\nSee 'a.md' (see below for file content)\n</user_message>"
    denial = "The user denied this and provided the following feedback:\n<feedback>\nNot that\n</feedback>"
    history = [
        message("user", TASK, "# TODO LIST RECOMMENDED", DETAILS),
        *exchange("read_file", {"path": "a.md"}, "<task>\nNobody typed this\n</task>"),
        *exchange("execute_command", {"command": "rm a.md"}, denial),
        *exchange("ask_followup_question", {"question": "Which bank?"}, "<answer>\nThe north\n</answer>"),
        *exchange("attempt_completion", {"result": "Two."}, f"{mention}\n\n<file_content>\n</user_message>"),
        message("user", "[TASK RESUMPTION] New instructions:\n<user_message>\nGo on\n</user_message>"),
        message("assistant", "Holts were counted.", isSummary=True),
    ]
    index(task(history))
    assert query(library, SAID) == [
        *[("prompt", "Count the holts"), ("prompt", "Not that"), ("reply", "Which bank?")],
        *[("prompt", "The north"), ("reply", "Two."), ("prompt", "See @a.md"), ("prompt", "Go on")],
        ("summary", "Holts were counted."),
    ]
    assert query(library, "SELECT tool_name FROM messages WHERE is_error") == [("execute_command",)]
    assert query(library, "SELECT cwd FROM conversation_sessions") == [("C:\\work\\shop",)]


def test_a_task_has_the_times_and_usage_of_its_panel(library, index):
    index({name: file for name, file in samples.load("cline").items() if name.startswith("tasks")})
    assert query(library, "SELECT content, substr(created_at, 12) FROM messages WHERE kind = 'reply'") == [
        ("I will look.", "10:00:00.005Z"),
        ("It still flows.", "10:00:05.005Z"),
    ]
    usage = query(library, "SELECT input, output, cache_read FROM responses ORDER BY input")
    assert usage == [(10, 20, 300), (11, 20, 300)]
    paired = "SELECT count(*) FROM messages WHERE call_id IS NOT NULL GROUP BY call_id ORDER BY min(id)"
    assert query(library, paired) == [(2,), (1,)]


def test_roo_codes_condensed_history_adds_only_what_is_new(library, index):
    opening = message("user", TASK, DETAILS, ts=1700000000100)
    yes = [message("user", "<user_message>Yes</user_message>", ts=1700000001000 + n) for n in range(2)]
    counts = json.dumps({"apiProtocol": "openai", "tokensIn": 900, "cacheReads": 800, "tokensOut": 5})
    panel = [{"ts": 1700000000000, "type": "say", "say": "api_req_started", "text": counts}]
    index(task([opening, yes[0]], ui_messages=panel))
    index(task([opening, yes[1]], ui_messages=panel))
    assert [text for _, text in query(library, SAID)] == ["Count the holts", "Yes", "Yes"]
    assert query(library, "SELECT model, input, cache_read FROM responses") == [("gpt-5", 100, 800)]


def test_two_tasks_that_begin_alike_are_both_kept_and_a_subtask_is_a_thread(library, index):
    history = [message("user", TASK)]
    index(task(history, "a") | task(history, "b") | task(history, "c", history_item={"parentTaskId": "a"}))
    assert set(query(library, "SELECT session_id, thread, kind FROM messages")) == {
        ("a", None, "prompt"),
        ("b", None, "prompt"),
        ("a", "c", "injected"),
    }


def test_a_panel_without_its_history(library, tmp_path):
    shown = [
        {"say": "text", "text": "Count the holts"},
        {"ask": "command", "text": "lsREQ_APP"},
        {"say": "command_output", "text": "a.md"},
        {"say": "completion_result", "text": "Two."},
        {"say": "user_feedback", "text": "Thanks"},
    ]
    (tmp_path / "x").write_text(json.dumps([{"ts": 1700000000000, "type": "say"} | each for each in shown]))
    assert not library.index(tmp_path / "x", embed=False).problems
    assert query(library, "SELECT kind, content FROM messages") == [
        *[("prompt", "Count the holts"), ("tool_call", "ls"), ("tool_result", "a.md")],
        *[("reply", "Two."), ("prompt", "Thanks")],
    ]


def test_a_session_with_its_manifest_a_subagent_and_an_older_task(library, index):
    name = "1700000000000"
    usage = {"modelInfo": {"id": "anthropic/claude-opus-4.8-fast"}, "metrics": {"outputTokens": 5}}
    messages = [
        message("user", TASK),
        message("user", "Warning: this is a legacy conversation, which means tool names may have changed."),
        message("user", '<mode_notice>Now acting.</mode_notice><user_input mode="act">Go on</user_input>'),
        message("user", "[ERROR] The build failed"),
        message("user", "You seem stuck.", metadata={"kind": "loop_detection_notice"}),
        message("assistant", "Two.", **usage),
    ]
    session = {
        f"{name}.messages.json": {"sessionId": name, "messages": messages},
        f"{name}.json": {"session_id": name, "cwd": "/work/shop", "metadata": {"title": "Holts"}},
        f"{name}.compaction.json": {"messages": []},
        "helper.messages.json": {"sessionId": f"{name}__helper", "messages": [message("user", "Look north")]},
    }
    old = task([message("user", TASK)], history_item={"workspace": "/work/shop"})
    index(old | {f"sessions/{name}/{file}": content for file, content in session.items()})
    assert sorted(query(library, SAID)) == [
        ("prompt", "Count the holts"),
        ("prompt", "Go on"),
        ("prompt", "[ERROR] The build failed"),
        ("reply", "Two."),
    ]
    assert query(library, "SELECT title, cwd FROM conversation_sessions") == [("Holts", "/work/shop")]
    assert query(library, "SELECT model, variant FROM responses") == [("claude-opus-4-8", "fast")]


def session(*messages):
    return {"sessions/s/s.messages.json": {"sessionId": "s", "messages": list(messages)}}


def test_a_result_whose_id_grows_with_each_turn_is_stored_once(library, index):
    def result(call, turns):
        block = {"type": "tool_result", "tool_use_id": call, "content": f"output {call}"}
        return message("user", block, id="m" + f"_tool_{call}" * turns, ts=1700000000000)

    for turns in (1, 2):
        index(session(result("a", turns), result("b", turns)))
    assert query(library, "SELECT content FROM messages") == [("output a",), ("output b",)]


def test_news_of_a_teammate_is_no_prompt(library, index):
    news = '<user_input mode="act">System-delivered teammate async run updates:\n- run 1 done</user_input>'
    index(session(message("user", "Count the holts"), message("user", news)))
    assert query(library, "SELECT kind FROM messages ORDER BY id") == [("prompt",), ("injected",)]


def test_sessions_that_share_only_a_file_name_are_both_kept(library, tmp_path):
    for name in ("north", "south"):
        samples.write({f"{name}/chat.messages.json": {"messages": [message("user", name)]}}, tmp_path / "in")
    library.index(tmp_path / "in", embed=False)
    assert sorted(query(library, SAID)) == [("prompt", "north"), ("prompt", "south")]
    assert len(library.sessions().items) == 2


def test_the_tokens_of_subagents_count(library, index):
    panel = [
        {"ts": 1700000000000 + n, "type": "say", "say": kind, "text": json.dumps({"tokensIn": count})}
        for n, (kind, count) in enumerate([("api_req_started", 10), ("subagent_usage", 300_000)])
    ]
    index(task([message("user", TASK, DETAILS)], ui_messages=panel))
    assert sorted(query(library, "SELECT input, variant FROM responses")) == [(10, ""), (300_000, "summed")]


ROO_DIFF = "<<<<<<< SEARCH\n:start_line:3\n-------\nold\n=======\nnew\n>>>>>>> REPLACE"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("replace_in_file", {"path": "a", "diff": "------- SEARCH\nold\n=======\nnew\n+++++++ REPLACE"}),
        ("apply_diff", {"path": "a", "diff": ROO_DIFF}),
        ("apply_diff", {"args": f"<file><path>a</path><diff><content><![CDATA[\n{ROO_DIFF}\n]]></content>"}),
        ("apply_diff", {"path": "a", "diff": "--- a\n+++ a\n@@ -1 +1 @@\n-old\n+new"}),
        ("search_and_replace", {"path": "a", "operations": [{"search": "old", "replace": "new"}]}),
        ("editor", {"path": "a", "old_text": "old", "new_text": "new"}),
    ],
)
def test_each_way_of_writing_an_edit(name, arguments):
    assert describe_call(*usual_call(name, arguments)) == ("*** Update File: a\n-old\n+new", "edit")
