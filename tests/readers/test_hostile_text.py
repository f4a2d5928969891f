"""Text made to stall the patterns that read a log. Each of these once took minutes, or all memory."""

import json
import subprocess
import sys

from support.claude_logs import ClaudeLog
from support.codex_logs import CodexLog
from support.stored import found

from tellback.readers.codex_scripts import calls_in


def test_indexing_gets_through(library, logs, log):
    answers = "User has answered your questions:"
    log.tool("AskUserQuestion", {}, answers + '"="\n' * 20_000 + '", "' * 20_000 + "x")
    log.tool("Bash", {}, "<persisted-output>" + " " * 300_000 + "x")
    for command in ("git -C " * 28_000, "<<E tee" + " " * 190_000 + ";\nx\nE", "rm x;" + "cd aaaa;" * 24_000):
        log.tool("Bash", {"command": command})
    codex = CodexLog(logs)
    codex.reply("<proposed_plan>\n" * 30_000)
    for script in ('"' + '\\"' * 100_000, "const a=[" * 10_000):
        codex.tool("exec", script)
    (logs / "conversations.json").write_text('[{"chat_messages": []},' + "{x}," * 250_000)
    call = {"type": "tool_use", "name": "Read", "input": {"path": "/a" * 2000}}
    cursor = logs / "shop" / "agent-transcripts" / "s.jsonl"
    cursor.parent.mkdir(parents=True)
    cursor.write_text((json.dumps({"role": "assistant", "message": {"content": [call]}}) + "\n") * 100)
    ClaudeLog(logs / "last.jsonl").prompt("otters")
    # A process can be stopped, unlike a regular expression.
    command = [sys.executable, "-m", "tellback", "index", "--no-embed", "--agent", "all", logs]
    subprocess.run(command, timeout=60, check=True, capture_output=True)
    assert found(library, "otters") == ["otters"]


def test_a_script_whose_constants_double_is_kept_as_it_is():
    for step in ("const a = a + a;", "const a = [a, a];"):
        script = f'const a = "x"; {step * 18} tools.shell({{command: a}})'
        assert calls_in(script) == [("exec", script)]
