import json
import uuid

import pytest
from support.needs import real_logs
from support.stored import query

from tellback.core.records import Unknown, Usage
from tellback.readers.copilot import CopilotReader

START = ("session.start", {"sessionId": "one", "selectedModel": "gpt-5", "context": {"cwd": "/work/shop"}})
RESUME = ("session.resume", {})


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path / "elsewhere"))
    path = CopilotReader.standard_folders()[0] / "one" / "events.jsonl"
    path.parent.mkdir(parents=True)

    def write(*events):
        lines = ({"type": type, "data": data, "id": str(uuid.uuid4())} for type, data in (START, *events))
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    return write


def reply(output, **fields):
    return "assistant.message", {"content": "Done", "outputTokens": output, **fields}


def shutdown(input, cached, output):
    usage = {"inputTokens": input, "cacheReadTokens": cached, "outputTokens": output}
    return "session.shutdown", {"modelMetrics": {"gpt-5": {"usage": usage}}}


def test_kinds_and_calls(write, read_log):
    arguments = {"command": "make"}
    path = write(
        ("user.message", {"content": "Build it", "transformedContent": "<now/> Build it"}),
        ("user.message", {"content": "Skill body", "source": "skill-pdf"}),
        (
            "assistant.message",
            {"toolRequests": [{"toolCallId": "c", "name": "bash", "arguments": arguments}]},
        ),
        ("tool.execution_start", {"toolCallId": "c", "toolName": "bash", "arguments": arguments}),
        ("tool.execution_complete", {"toolCallId": "c", "result": {"content": "<exited with exit code 2>"}}),
        ("assistant.message", {"content": "Found it", "parentToolCallId": "task"}),
        ("session.compaction_complete", {"summaryContent": "So far"}),
        ("hook.start", {}),
        ("dream", {}),
    )
    _, prompt, skill, call, result, helper, summary, odd = read_log(CopilotReader, path)
    assert (prompt.text, prompt.kind, skill.kind, summary.kind) == (
        "Build it",
        "prompt",
        "injected",
        "summary",
    )
    assert (call.text, call.tool_action, call.cwd) == ("make", "shell", "/work/shop")
    assert (result.tool_name, result.call_id, result.is_error) == ("bash", "c", True)
    assert (helper.session_id, helper.thread, odd) == ("one", "task", Unknown("dream"))


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([reply(10)], (0, 0, 10)),
        ([reply(10), shutdown(100, 60, 14)], (40, 60, 14)),
        ([reply(10, model="other"), shutdown(100, 60, 10)], (40, 60, 10)),
        ([reply(10), shutdown(100, 60, 10), RESUME, reply(20), shutdown(300, 200, 20)], (140, 260, 30)),
        ([reply(10), shutdown(100, 60, 10), RESUME, reply(20), shutdown(400, 260, 30)], (140, 260, 30)),
        ([reply(10), RESUME, reply(20), shutdown(300, 200, 25)], (100, 200, 35)),
    ],
    ids=["running", "ended", "model differs", "totals restart", "totals carry on", "crashed"],
)
def test_tokens_count_once(write, read_log, events, expected):
    usage = [record for record in read_log(CopilotReader, write(*events)) if isinstance(record, Usage)]
    assert (
        tuple(sum(getattr(u, name) for u in usage) for name in ("input", "cache_read", "output")) == expected
    )


def test_a_whole_home_has_no_problems(write, library):
    path = write(reply(10))
    for side in (path.with_name("workspace.yaml"), path.parents[2] / "config.json"):
        side.write_text("{}\n")
    report = library.index([path.parents[2]], embed=False)
    assert (report.messages, list(report.problems)) == (1, [])


def test_published_samples(library):
    problems = library.index([real_logs("copilot")], embed=False).problems
    assert [each.reason.split()[0] for each in problems] == ['"timestamp"'] * 16  # a placeholder stands there
    assert query(library, "SELECT kind FROM messages WHERE content = 'List the files'") == [("prompt",)] * 2


def test_autopilot_is_no_person_and_an_exit_code_is_a_failure(write, read_log):
    ended = {"success": True, "result": {"content": "No rule"}, "shellExecution": {"exitCode": 2}}
    path = write(
        ("user.message", {"content": "Keep going", "isAutopilotContinuation": True}),
        ("session.binary_asset", {}),
        ("session.schedule_rearmed", {}),
        ("tool.execution_complete", ended),
    )
    _, nudge, result = read_log(CopilotReader, path)
    assert (nudge.kind, result.is_error) == ("injected", True)
