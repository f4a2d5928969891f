import pytest
from support.claude_logs import ClaudeLog

from tellback.core.records import Message
from tellback.readers.claude_code import ClaudeCodeReader

TEXT = "Keep the old endpoint too"
ENQUEUED = "2026-01-15T09:59:00.000Z"
QUEUE = {"type": "queue-operation", "uuid": None, "cwd": None}
COMMAND = {"type": "queued_command", "prompt": TEXT, "commandMode": "prompt"}
LINES = {
    "enqueue": {**QUEUE, "operation": "enqueue", "content": TEXT, "timestamp": ENQUEUED},
    "enqueue-later": {**QUEUE, "operation": "enqueue", "content": TEXT},
    "notice": {**QUEUE, "operation": "enqueue", "content": "<task-notification>done</task-notification>"},
    "absorb": {**QUEUE, "operation": "remove", "reason": "absorbed_mid_turn"},
    "absorb-text": {**QUEUE, "operation": "remove", "reason": "absorbed_mid_turn", "content": TEXT},
    "remove": {**QUEUE, "operation": "remove"},
    "dequeue": {**QUEUE, "operation": "dequeue"},
    "pop": {**QUEUE, "operation": "popAll", "content": TEXT},
    "attach": {"type": "attachment", "uuid": "u1", "attachment": COMMAND},
    "attach-timed": {"type": "attachment", "uuid": "u1", "attachment": {**COMMAND, "timestamp": ENQUEUED}},
    "turn": {"type": "user", "message": {"role": "user", "content": TEXT}},
}


@pytest.fixture
def prompts(tmp_path, read_log):
    """The prompts of some sessions, less those whose key is stored already."""

    def found(*sessions):
        kept = {}
        for number, steps in enumerate(sessions):
            log = ClaudeLog(tmp_path / f"{number}.jsonl")
            for step in steps.split():
                log.record(LINES[step])
            for record in read_log(ClaudeCodeReader, log.path):
                if isinstance(record, Message) and not kept.keys() & {record.key, *record.other_keys}:
                    kept[record.key] = record
        return [(message.kind, message.text) for message in kept.values()]

    return found


@pytest.mark.parametrize(
    "steps",
    [
        "attach",
        "enqueue remove attach",
        "enqueue absorb",
        "notice enqueue absorb",
        "enqueue absorb-text",
        "enqueue absorb attach",
        "enqueue attach absorb",
        "enqueue attach-timed absorb-text",
        "absorb-text attach",
        "attach absorb-text",
    ],
)
def test_found_once_even_in_a_copied_session(prompts, steps):
    assert prompts(steps, steps) == [("prompt", TEXT)]


def test_a_copy_without_the_queue_lines_adds_nothing(prompts):
    assert prompts("enqueue absorb attach-timed", "attach-timed") == [("prompt", TEXT)]


def test_a_dequeued_prompt_is_its_own_turn(prompts):
    assert prompts("notice enqueue dequeue turn absorb") == [("prompt", TEXT)]


def test_the_same_words_typed_twice_are_two_prompts(prompts):
    assert prompts("enqueue attach absorb enqueue-later absorb") == [("prompt", TEXT)] * 2


@pytest.mark.parametrize("steps", ["enqueue", "enqueue pop", "enqueue remove", "enqueue pop notice absorb"])
def test_a_withdrawn_prompt_is_not_found(prompts, steps):
    assert prompts(steps) == []
