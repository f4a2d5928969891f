"""Each tool's events, in the form in which the tool sends them."""

import json
import subprocess
import sys

import pytest
from support.cli import run
from support.recallable import ERROR, LINE, PROMPT, SIGNS

EDIT = {"file_path": "billing.py", "old_string": LINE, "new_string": "    return total"}
PATCH = f"*** Begin Patch\n*** Update File: billing.py\n@@\n-{LINE}\n+    return total\n*** End Patch\n"
GEMINI_OUTPUT = f"<untrusted_context>\nOutput: {ERROR}\nExit Code: 1\n</untrusted_context>"


def answer(tool, folder, name, fields, **options):
    event = {"session_id": "now", "cwd": str(folder), "hook_event_name": name, **fields}
    done = run("hook", tool, input=json.dumps(event).encode(), **options)
    assert not done.stderr
    return json.loads(done.stdout) if done.stdout else None


@pytest.mark.parametrize(
    ("tool", "name", "fields", "moment"),
    [
        ("claude-code", "SessionStart", {"source": "clear"}, "start"),
        ("claude-code", "UserPromptSubmit", {"prompt": f"{PROMPT} \ud83d"}, "prompt"),
        ("claude-code", "PreToolUse", {"tool_name": "Edit", "tool_input": EDIT}, "edit"),
        ("claude-code", "PostToolUse", {"tool_name": "Bash", "tool_response": {"stderr": ERROR}}, "failure"),
        (
            "claude-code",
            "PostToolUseFailure",
            {"tool_name": "Bash", "error": ERROR, "agent_id": "a"},
            "failure",
        ),
        (
            "codex",
            "UserPromptSubmit",
            {"prompt": f"# Context from my IDE setup\n## My request:{PROMPT}"},
            "prompt",
        ),
        ("codex", "PreToolUse", {"tool_name": "apply_patch", "tool_input": {"command": PATCH}}, "edit"),
        ("codex", "PostToolUse", {"tool_name": "Bash", "tool_response": ERROR}, "failure"),
        (
            "codex",
            "PostToolUse",
            {"tool_name": "Bash", "tool_response": f"\x1b[31m{ERROR}\x1b[0m"},
            "failure",
        ),
        (
            "gemini",
            "BeforeAgent",
            {"prompt": f"<hook_context>{'zq ' * 2000}</hook_context>\n\n{PROMPT}"},
            "prompt",
        ),
        ("gemini", "AfterTool", {"tool_name": "replace", "tool_input": EDIT}, "edit"),
        (
            "gemini",
            "AfterTool",
            {"tool_name": "run_shell_command", "tool_response": {"llmContent": GEMINI_OUTPUT}},
            "failure",
        ),
    ],
)
def test_an_answer_has_context_and_no_decision(shop, tool, name, fields, moment):
    given = answer(tool, shop, name, fields)
    assert SIGNS[moment] in given["hookSpecificOutput"].pop("additionalContext")
    assert given == {"hookSpecificOutput": {"hookEventName": name}}


@pytest.mark.parametrize(
    ("tool", "name", "fields"),
    [
        ("claude-code", "SessionStart", {"source": "resume"}),
        ("claude-code", "SessionStart", {"source": "startup", "agent_id": "a"}),
        (
            "claude-code",
            "UserPromptSubmit",
            {"prompt": f"<task-notification>\n{PROMPT}\n</task-notification>"},
        ),
        ("claude-code", "PostToolUseFailure", {"tool_name": "Bash", "error": ERROR, "is_interrupt": True}),
        ("claude-code", "PostToolUseFailure", {"tool_name": "Read", "error": ERROR}),
        ("claude-code", "PreToolUse", {"tool_name": "Edit", "tool_input": 7}),
        ("claude-code", "Stop", {}),
        ("codex", "SessionStart", {"source": "fork"}),
        ("codex", "UserPromptSubmit", {"prompt": PROMPT, "agent_id": "a"}),
        ("codex", "PostCompact", {}),
        ("gemini", "SessionStart", {"source": "resume"}),
        (
            "gemini",
            "AfterTool",
            {"tool_name": "replace", "tool_input": EDIT, "tool_response": {"error": {"message": "No match"}}},
        ),
    ],
)
def test_an_event_without_a_moment_gets_silence(shop, home, tool, name, fields):
    assert answer(tool, shop, name, fields) is None
    assert not (home / "tellback" / "hook-failure.json").exists()


def test_a_change_of_folder_does_not_change_the_project(shop, home):
    (home / "blog").mkdir()
    fields = {"tool_name": "Bash", "error": ERROR}
    env = {"CLAUDE_PROJECT_DIR": str(home / "blog")}
    assert answer("claude-code", shop, "PostToolUseFailure", fields, env=env) is None


@pytest.mark.parametrize(
    ("tool", "name", "fields"),
    [
        ("claude-code", "UserPromptSubmit", {"prompt": "commit this"}),
        ("codex", "PostToolUse", {"tool_name": "Bash", "tool_response": "3 passed"}),
    ],
)
def test_silence_imports_nothing_heavy(shop, tool, name, fields):
    event = {"session_id": "now", "cwd": str(shop), "hook_event_name": name, **fields}
    # A hook discards stderr, where Python would list its imports.
    probe = (
        "import os, sys; from tellback.ui.cli import main; leave = os._exit; out = os.dup(1);"
        "os._exit = lambda code: (os.write(out, ' '.join(sys.modules).encode()), leave(code)); main()"
    )
    command = [sys.executable, "-c", probe, "hook", tool]
    imported = set(subprocess.check_output(command, input=json.dumps(event), text=True).split())
    assert "tellback.features.recall.hooks" in imported
    assert not imported & {"click", "apsw", "msgspec", "numpy"}
