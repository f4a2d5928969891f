import json
import subprocess
import sys

import pytest
from support.claude_logs import ClaudeLog
from support.cli import run
from support.needs import REPOSITORY

from tellback.integrations.setup import plan_setup, plan_undo, skill
from tellback.integrations.setup.formats import JSON
from tellback.integrations.setup.hook_events import EVENTS, hook_groups

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
THEIRS = '{"hooks": [{"type": "command", "command": "notify --key private"}]}'
SETTINGS = [
    "{}",
    '{"theme":"dark","limit":1.50}',
    '{"hooks": {}}',
    '{"hooks": {"SessionStart": [], "disabled": ["x"], "enabled": true}}',
    f'{{\n  "hooks": {{\n    "SessionStart": [\n      {THEIRS}\n    ],\n    "Stop": [{THEIRS}]\n  }}\n}}\n',
    f'\ufeff{{\r\n\t"hooks": {{"PostToolUse": [{THEIRS} // mine ]\r\n], "SessionStart": [{THEIRS}]}}\r\n}}',
]


def write(home, tool, text):
    path = home / FILES[tool]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def parsed(path):
    return JSON.load(path.read_bytes().decode())


def carry_out(planner, home, **options):
    changes = planner(home / "tellback", [], [], **options).changes
    for change in changes:
        change.apply()
    return [change.summary for change in changes]


@pytest.mark.parametrize("tool", FILES)
@pytest.mark.parametrize("text", SETTINGS)
def test_hooks_go_after_the_users_own_and_are_undone_exactly(home, tool, text, monkeypatch):
    path = write(home, tool, text)
    theirs = parsed(path).get("hooks", {})
    assert len(carry_out(plan_setup, home)) == 3
    assert carry_out(plan_setup, home) == []
    remaining = iter(path.read_bytes())
    assert all(byte in remaining for byte in text.encode())
    assert not any(b"private" in receipt.read_bytes() for receipt in (home / "tellback" / "setup").iterdir())

    monkeypatch.setattr(sys, "executable", "/moved/python")
    carry_out(plan_setup, home)
    for event in EVENTS[tool].matchers:
        *others, own = parsed(path)["hooks"][event]
        assert others == theirs.get(event, [])
        assert f"/moved/python -P -m tellback hook {tool}" in own["hooks"][0]["command"]

    assert len(carry_out(plan_undo, home)) == 3
    assert path.read_bytes() == text.encode()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("text", SETTINGS)
def test_undo_keeps_what_was_changed_since(home, text):
    path = write(home, "claude-code", text)
    before = parsed(path)
    carry_out(plan_setup, home)
    path.write_bytes(path.read_bytes() + b"\n// added later\n")
    carry_out(plan_undo, home)
    assert parsed(path) == before
    assert "// added later" in path.read_text()
    assert ("// mine" in path.read_text()) == ("// mine" in text)


def test_undo_keeps_a_hook_that_the_user_put_beside_ours(home):
    path = write(home, "codex", "{}")
    carry_out(plan_setup, home)
    settings = parsed(path)
    settings["hooks"]["PostToolUse"][0]["hooks"].append({"command": "notify"})
    path.write_text(json.dumps(settings))
    assert carry_out(plan_setup, home) == []
    carry_out(plan_undo, home)
    assert parsed(path) == {"hooks": {"PostToolUse": [{"matcher": "Bash", "hooks": [{"command": "notify"}]}]}}


def test_it_shows_only_its_own_hooks_and_says_to_trust_them(home):
    path = write(home, "codex", SETTINGS[4])
    shown = run("setup", "--dry-run").stdout
    assert all(part in shown for part in (str(path), "hook codex", "--no-hooks", "SKILL.md"))
    assert "private" not in shown
    assert path.read_text() == SETTINGS[4]
    assert "/hooks" in run("setup", "--yes").stdout.rpartition("Add the hooks")[2]


def test_it_says_that_hooks_need_an_index(home):
    ClaudeLog(home / ".claude" / "projects" / "-work-shop" / "a.jsonl").prompt("Rename the basket.")
    assert "tellback index" in run("setup", "--dry-run").stderr


def test_no_hooks_leaves_them_out_or_takes_them_out(home):
    path = write(home, "claude-code", "{}")
    run("setup", "--no-hooks", "--yes")
    assert path.read_text() == "{}"
    carry_out(plan_setup, home)
    assert carry_out(plan_setup, home, hooks=False) == ["Remove the hooks from Claude Code"]
    assert path.read_text() == "{}"
    assert plan_setup(home / "tellback", [], [], mcp=False).changes == []


@pytest.mark.parametrize(
    "text",
    [
        '{"a": ',
        '{"hooks": []}',
        '{"hooks": {"SessionStart": {}}}',
        '{"enabledPlugins": {"tellback@tellback": true}}',
        '{"hooks": {"SessionStart": [{"hooks": [{"command": "tellback hook claude-code"}]}]}}',
        "",
    ],
)
def test_settings_that_cannot_take_hooks_do_not_stop_the_rest(home, text):
    path = write(home, "claude-code", text)
    path.chmod(0o600 if text else 0o400)
    assert "Claude Code gets no hooks" in run("setup", "--yes").stderr
    assert path.read_text() == text
    assert "tellback" in parsed(home / ".claude.json")["mcpServers"]
    run("setup", "--undo", "--yes")
    assert not (home / ".claude.json").exists()


def test_the_command_is_quoted_and_cannot_block(home, monkeypatch):
    python = home / "it's a $place" / "python"
    python.parent.mkdir()
    python.write_text('#!/bin/sh\necho "$TELLBACK_HOME $*"\nexit 2\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    path = write(home, "codex", "{}")
    carry_out(plan_setup, home)
    command = parsed(path)["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    printed = subprocess.check_output(command, shell=True, env={}, text=True)
    assert printed == f"{home / 'tellback'} -P -m tellback hook codex\n"


def test_a_skill_is_updated_unless_the_user_has_edited_it(home, monkeypatch):
    path = write(home, "gemini", "{}").parent / "skills" / "tellback" / "SKILL.md"
    with monkeypatch.context() as patch:
        patch.setattr(skill, "_text", lambda: "An earlier release's.")
        carry_out(plan_setup, home)
    assert carry_out(plan_setup, home) == ["Add the skill to Gemini CLI"]
    path.write_text("Mine.")
    assert "is your own" in run("setup", "--yes").stderr
    carry_out(plan_undo, home)
    assert path.read_text() == "Mine."


def test_the_plugin_has_the_same_hooks_and_skill():
    plugin = parsed(REPOSITORY / ".claude-plugin" / "plugin.json")
    assert plugin["hooks"] == hook_groups("claude-code", "tellback hook claude-code; exit 0")
    assert (REPOSITORY / plugin["skills"] / "tellback" / "SKILL.md").is_file()
