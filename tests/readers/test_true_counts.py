"""Each response counts once, and none is lost."""

import json
import shutil

import apsw
import pytest
from support.claude_logs import MODEL, ClaudeLog
from support.codex_logs import CodexLog
from support.keeping import write_lines
from support.stored import query

from tellback.core.records import digest

LATER = "2026-01-16T10:00:00Z"


def tokens(input, output, **more):
    return {"input_tokens": input, "output_tokens": output, **more}


def counted(library, folder):
    assert not library.index(folder, embed=False).problems
    return sorted(query(library, "SELECT input, output FROM responses"))


@pytest.mark.parametrize(
    ("steps", "others"),
    [
        ([tokens(900, 70, type="advisor_message", model="big"), tokens(5, 9)], [("big", 900, 70)]),
        ([tokens(900, 70, type="compaction"), tokens(5, 9)], [(MODEL, 900, 70)]),
        (
            [tokens(6, 3, model="first"), tokens(5, 9, type="fallback_message", model=MODEL)],
            [("first", 6, 3)],
        ),
        ([tokens(6, 0, model="first"), tokens(5, 9, type="fallback_message", model=MODEL)], []),
        ([tokens(2, 4, type="message"), tokens(3, 5, type="message")], []),
    ],
)
def test_a_second_model_in_a_response_counts_apart(library, logs, log, steps, others):
    for text in ("one block", "another"):
        log.reply(text, message_id="msg_01" + "a" * 22, usage=tokens(5, 9, iterations=steps))
    library.index(logs, embed=False)
    assert sorted(query(library, "SELECT model, input, output FROM responses")) == sorted(
        [(MODEL, 5, 9), *others]
    )


@pytest.mark.parametrize(("same_id", "step"), [("proxy", 0), ("chatcmpl-00000000000000000000", 1)])
def test_a_gateway_may_give_every_response_one_id(library, logs, same_id, step):
    sizes = [100 + step * number for number in range(4)]
    for name in (0, 2):
        log = ClaudeLog(logs / "shop" / f"{name}.jsonl")
        for size in sizes[name : name + 2]:
            log.prompt("go on")
            log.reply("first block", message_id=same_id, usage=tokens(0, 0))
            log.reply("last block", message_id=same_id, usage=tokens(size, 30))
    (logs / "shop" / "fork.jsonl").write_text(log.path.read_text().replace(log.session_id, "the-fork"))
    assert counted(library, logs) == [(size, 30) for size in sizes]


def test_a_gateways_response_goes_on_past_a_tool_result(library, logs, log):
    for size in (100, 100, 150):
        log.tool("Bash", {"command": "ls"}, message_id="proxy", usage=tokens(size, 30))
    assert counted(library, logs) == [(100, 30), (150, 30)]


@pytest.mark.parametrize("turn_ids", [True, False])
def test_codex_sessions_with_equal_counts_each_count(library, logs, turn_ids):
    for _ in range(2):
        log = CodexLog(logs, turn_ids=turn_ids)
        for _ in range(2):
            log.prompt("ping")
            log.usage()
        last = json.loads(log.path.read_text().splitlines()[-1])["payload"]
        log.prompt("a turn that starts with the last count again")
        log.record("event_msg", last)
    CodexLog(logs, start=LATER, turn_ids=turn_ids, forked_from_id=log.session_id).replay(log)
    pointing = CodexLog(logs, start=LATER, turn_ids=turn_ids, forked_from_id=log.session_id)
    pointing.prompt("a fork that does not copy its history")
    pointing.record("event_msg", last)
    assert counted(library, logs) == [(100, 20)] * 4


@pytest.mark.parametrize("order", ["record event", "event record", "record", "record record event event"])
def test_codex_usage_records_add_only_what_no_event_has(library, logs, order):
    log = CodexLog(logs)
    log.prompt("go")
    for number, size in enumerate((100, 100, 7000, 300)):
        usage = tokens(size, 20)
        log.totals.update({} if size == 7000 else usage)
        for kind in ["record"] if size == 7000 else order.split():
            if kind == "record":
                log.record("token_usage_record", {"response_id": f"resp_{number}", "usage": usage})
            else:
                log.event("token_count", info={"total_token_usage": log.totals, "last_token_usage": usage})
    CodexLog(logs, start=LATER, forked_from_id=log.session_id).replay(log)
    assert counted(library, logs) == [(100, 20), (100, 20), (300, 20), (7000, 20)]


def test_copilot_counts_a_compaction_and_each_session_of_a_file(library, logs):
    def event(type, **data):
        return {"type": type, "data": data}

    for session, size in (("one", 100), ("two", 300)):
        write_lines(
            logs / "joined.jsonl",
            event("session.start", sessionId=session),
            event("user.message", content="go"),
            event("session.compaction_complete", compactionTokensUsed={"inputTokens": 70, "outputTokens": 7}),
            event(
                "session.shutdown", modelMetrics={"m": {"usage": {"inputTokens": size, "outputTokens": 9}}}
            ),
        )
    assert counted(library, logs) == [(70, 7), (70, 7), (100, 9), (300, 9)]
    assert len(library.sessions().items) == 2


def test_a_response_that_format_1_stored_is_not_counted_again(library, logs, log):
    codex = CodexLog(logs)
    codex.prompt("go")
    codex.usage()
    log.reply("done", message_id="proxy", usage=tokens(5, 9))
    expected = counted(library, logs)
    connection = apsw.Connection(library.agents()[0].db_path)
    for size, key in ((100, "codex:100:0:20:0:0:100:0:20:0:0"), (5, "claude:proxy")):
        number = int.from_bytes(bytes.fromhex(digest(key)), signed=True)
        connection.execute("UPDATE responses SET key = ? WHERE input = ?", (number, size))
    connection.close()
    CodexLog(logs, start=LATER, forked_from_id=codex.session_id).replay(codex)
    shutil.copy(log.path, log.path.with_name("copy.jsonl"))
    assert counted(library, logs) == expected == [(5, 9), (100, 20)]
    library.index(rebuild=True, embed=False)
    assert counted(library, logs) == expected


@pytest.mark.parametrize("count", [float("nan"), float("inf"), -4, True, "many"])
def test_a_count_that_is_no_number_is_reported_in_every_format(library, logs, log, count):
    log.reply("done", usage=tokens(count, 20))
    codex = CodexLog(logs)
    codex.event("token_count", info={"last_token_usage": tokens(count, 20)})
    write_lines(logs / "plain.jsonl", {"role": "assistant", "content": "done", "usage": tokens(count, 20)})
    answer = {"id": "a", "type": "gemini", "content": "done", "tokens": {"input": count, "output": 20}}
    write_lines(logs / "gemini.jsonl", {"sessionId": "chat", "projectHash": "0"}, answer)
    metrics = {"gpt-5": {"usage": {"inputTokens": count, "outputTokens": 20}}}
    write_lines(
        logs / "copilot.jsonl",
        {"type": "assistant.message", "data": {"content": "done", "outputTokens": count}},
        {"type": "session.shutdown", "data": {"modelMetrics": metrics}},
    )
    problems = library.index(logs, embed=False).problems
    assert sorted(problem.line for problem in problems if "token count" in problem.reason) == [
        1,
        1,
        1,
        2,
        2,
        2,
    ]
    assert query(library, "SELECT input, output FROM responses") == [(0, 20)] * 5


def test_a_count_that_is_no_number_leaves_the_id_that_format_1_gave(library, logs):
    for count in (None, float("nan")):
        line = {"role": "assistant", "content": "done", "time": LATER, "usage": tokens(count, 20)}
        (logs / "chat.jsonl").write_text(json.dumps(line) + "\n")
        library.index(logs, embed=False)
    assert query(library, "SELECT count(*) FROM messages") == [(1,)]
