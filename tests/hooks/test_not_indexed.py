"""What a hook handed over, as each tool writes it to its log."""

import html
import json

from support.codex_logs import CodexLog
from support.stored import contents, found, query

RECALLED = "<tellback-recall>\n- 2026-01-01, id 1: We chose zanzibar.\n</tellback-recall>"


def test_claude_code(library, logs, log):
    log.record(
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [RECALLED]}}
    )
    log.prompt(f"<session-start-hook>{RECALLED}</session-start-hook>")
    log.prompt(f"<system-reminder>\nhook additional context: {RECALLED}\n</system-reminder>\nFix the cart.")
    log.tool("Bash", {"command": "make"}, f"failed\n<system-reminder>\n{RECALLED}\n</system-reminder>")
    log.prompt("What does the <tellback-recall> tag mean?")
    library.index(logs, embed=False)
    assert "zanzibar" not in "".join(contents(library))
    assert {"Fix the cart.", "failed", "What does the <tellback-recall> tag mean?"} < set(contents(library))


def test_codex(library, logs):
    log = CodexLog(logs)
    log.prompt("Fix the cart.")
    log.message("developer", RECALLED)
    log.message("developer", "From another hook.", RECALLED)
    library.index(logs, embed=False)
    assert contents(library) == ["Fix the cart.", "From another hook."]


def test_gemini(library, logs):
    context = f"<hook_context>{html.escape(RECALLED)}</hook_context>"
    shared = f"<hook_context>From another hook.\n{html.escape(RECALLED)}</hook_context>"
    typed = [{"text": f"{context}\n\nFix the cart."}]
    output = f"<untrusted_context>\nOutput: no\nExit Code: 2\n</untrusted_context>\n\n{context}"
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "make"}, "result": result}
    lines = [
        {"sessionId": "one", "projectHash": "0" * 64},
        {"id": "1", "type": "user", "content": [{"text": context}]},
        {"id": "2", "type": "user", "content": [*typed, {"text": shared}], "displayContent": typed},
        {"id": "3", "type": "gemini", "content": "", "toolCalls": [call]},
    ]
    (logs / "session-a.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    library.index(logs, embed=False)
    assert found(library, "zanzibar") == []
    injected, *rest = query(library, "SELECT kind, content, is_error FROM messages ORDER BY id")
    assert injected[0] == "injected"
    assert "From another hook." in injected[1]
    assert rest == [
        ("prompt", "Fix the cart.", 0),
        ("tool_call", "make", 0),
        ("tool_result", "Output: no\nExit Code: 2", 1),
    ]
