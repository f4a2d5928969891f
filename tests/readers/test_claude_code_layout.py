import json
from pathlib import PurePosixPath

import pytest
from support.claude_logs import ClaudeLog

from tellback.readers.claude_code import ClaudeCodeReader

SESSION = "0b9c6a52-7d1e-4f3a-9c55-2f6f0e1d8a41"


@pytest.mark.parametrize(
    ("record", "claimed"),
    [
        ({"type": "summary", "summary": "Cart", "leafUuid": "u1"}, True),
        ({"type": "file-history-snapshot", "messageId": "u1", "snapshot": {}}, True),
        ({"type": "user", "content": "hi", "timestamp": "2026-01-15T10:00:00Z"}, True),
        ({"role": "user", "content": "hi", "session_id": "s"}, False),
        ({"type": "user", "role": "user", "content": "hi"}, False),
        ({"role": "user", "message": {"content": []}}, False),
        ({"id": "m1", "type": "user", "content": "hi"}, False),
        ({"type": "user.message", "data": {"content": "hi"}}, False),
        ({"type": "session_meta", "payload": {}}, False),
        ({"type": []}, False),
    ],
)
def test_recognises_only_its_own_records(sample_of, record, claimed):
    assert ClaudeCodeReader.recognises(sample_of(b"// note\n" + json.dumps(record).encode())) is claimed


def test_recognises_a_first_line_that_is_cut_off(sample_of, tmp_path):
    log = ClaudeLog(tmp_path / "s.jsonl")
    log.prompt("long " * 20_000)
    assert ClaudeCodeReader.recognises(sample_of(log.path.read_bytes()))
    other = json.dumps({"role": "user", "content": log.path.read_text()})
    assert not ClaudeCodeReader.recognises(sample_of(other.encode()))


@pytest.mark.parametrize(
    ("path", "is_side"),
    [
        ("/h/.claude/history.jsonl", True),
        ("/h/.claude/todos/list.json", True),
        ("/h/.claude/plugins/cache/a/data.jsonl", True),
        ("/h/.claude/sessions/4242.json", True),
        ("/copy/projects/-work-shop/memory/MEMORY.md", True),
        ("/copy/projects/-work-shop/sessions-index.json", True),
        (f"/copy/{SESSION}/tool-results/big.txt", True),
        (f"/copy/{SESSION}/subagents/agent-a1.meta.json", True),
        (f"/copy/{SESSION}/subagents/workflows/w1/journal.jsonl", True),
        (f"/copy/projects/-work-shop/{SESSION}/subagents/workflows/w1/agent-a1.jsonl", False),
        ("/h/.claude/projects/-work-shop/sessions/one.jsonl", False),
        ("/h/.claude/worktrees/cart/history.jsonl", False),
        ("/h/.codex/history.jsonl", False),
        ("/h/chats/journal.jsonl", False),
        ("/h/projects/bot/memory/chat.jsonl", False),
        ("/h/todos/chat.jsonl", False),
    ],
)
def test_side_files(path, is_side):
    assert ClaudeCodeReader.is_side_file(PurePosixPath(path)) is is_side


def test_standard_folders_follow_the_environment(home, monkeypatch):
    assert ClaudeCodeReader.standard_folders() == [
        home / ".claude/projects",
        home / ".config/claude/projects",
    ]
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "xdg"))
    assert home / "xdg/claude/projects" in ClaudeCodeReader.standard_folders()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    assert ClaudeCodeReader.standard_folders() == [home / "work/projects"]
    assert ClaudeCodeReader.is_side_file(home / "work/history.jsonl")
