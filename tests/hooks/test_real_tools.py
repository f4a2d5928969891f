"""After `setup`, what a hook recalls reaches the model, and is not indexed from the tool's own log."""

import json
import shlex
import sys

import pytest
from support import coding_tools
from support.cli import run
from support.coding_tools import claude, codex, gemini, stand_in
from support.keeping import all_bytes
from support.needs import REPOSITORY
from support.network import has_run_in_own_network
from support.recallable import INSTRUCTION, LINE, PROMPT, SIGNS
from support.stored import contents, query

from tellback import Library
from tellback.features.hook_failures import last_failure

pytestmark = pytest.mark.xdist_group("coding tools")

NEW_LINE = "    return round(total, 2)"
TYPED = f"{PROMPT} {INSTRUCTION}"


def prepared(request, program):
    """The repository, or None if the test has run where there is no network."""
    coding_tools.require(program)
    return None if has_run_in_own_network(request) else request.getfixturevalue("shop")


def follow(folder):
    """Have the library follow a tool's logs, as it would if the tool had been used before."""
    folder.mkdir(parents=True)
    with Library() as library:
        library.index(folder, embed=False)


def moments_in(model):
    return {moment for moment, sign in SIGNS.items() if sign in "".join(model.requests)}


def check_afterwards(shop):
    assert NEW_LINE in (shop / "billing.py").read_text()
    with Library() as library:
        library.index(embed=False)
        assert (TYPED,) in query(library, "SELECT content FROM messages WHERE kind = 'prompt'")
        assert not [text for text in contents(library) if "Quoted history" in text]
        assert len(library.search(SIGNS["start"], exact=True)) == 1
        assert last_failure(library.home) is None
        library.forget(text=SIGNS["start"])
        assert SIGNS["start"].encode() not in all_bytes(library.home)


def edit(shop):
    return {"file_path": str(shop / "billing.py"), "old_string": LINE, "new_string": NEW_LINE}


def test_claude_code(request, home):
    if not (shop := prepared(request, "claude")):
        return
    follow(home / ".claude" / "projects")
    run("setup", "claude-code", "--yes")
    with stand_in() as model:
        model.calls += [
            ("Bash", {"command": "sh check.sh"}),
            ("Read", {"file_path": str(shop / "billing.py")}),
            ("Edit", edit(shop)),
        ]
        claude(model, shop, "-p", TYPED, "--permission-mode", "default", "--allowedTools", "Bash,Edit")
        assert moments_in(model) == SIGNS.keys() - {"compaction"}
        assert "earlier agent sessions" in model.requests[0]
        claude(model, shop, "-p", "/compact", "--continue")
        model.requests.clear()
        claude(model, shop, "-p", "go on", "--continue")
        assert moments_in(model) == {"compaction"}
    check_afterwards(shop)


def test_the_plugin_recalls_and_does_not_approve_an_edit(request, home):
    if not (shop := prepared(request, "claude")):
        return
    program = home / "bin" / "tellback"
    program.parent.mkdir()
    library = shlex.quote(str(home / "tellback"))
    program.write_text(f'#!/bin/sh\nTELLBACK_HOME={library} exec {sys.executable} -m tellback "$@"\n')
    program.chmod(0o755)
    with stand_in() as model:
        model.calls += [("Read", {"file_path": str(shop / "billing.py")}), ("Edit", edit(shop))]
        claude(model, shop, "-p", TYPED, "--permission-mode", "default", "--plugin-dir", REPOSITORY)
        assert moments_in(model) == {"start", "prompt", "edit"}
        assert "earlier agent sessions" in model.requests[0]
        assert "tellback__search_conversations" in model.requests[-1]
    assert LINE in (shop / "billing.py").read_text()


def test_codex(request, home):
    if not (shop := prepared(request, "codex")):
        return
    follow(home / ".codex" / "sessions")
    run("setup", "codex", "--yes")
    patch = f"*** Begin Patch\n*** Update File: billing.py\n@@\n-{LINE}\n+{NEW_LINE}\n*** End Patch\n"
    # In place of the person who would trust the hooks.
    options = ["--dangerously-bypass-hook-trust", "-c", 'sandbox_mode="workspace-write"', "-m", "gpt-5.5"]
    with stand_in() as model:
        model.calls += [("exec_command", {"cmd": "sh check.sh"}), ("apply_patch", patch)]
        codex(model, shop, "exec", *options, TYPED)
        assert moments_in(model) == SIGNS.keys() - {"compaction"}
        assert "tellback/SKILL.md" in model.requests[0]
        codex(
            model, shop, "exec", *options, "-c", "model_auto_compact_token_limit=9", "resume", "--last", "go"
        )
        del model.requests[:-1]
        assert moments_in(model) == {"compaction"}
    check_afterwards(shop)


def test_gemini(request, home):
    if not (shop := prepared(request, "gemini")):
        return
    (home / ".gemini").mkdir()
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    (home / ".gemini" / "settings.json").write_text(json.dumps(settings))
    run("setup", "gemini", "--yes")
    with stand_in() as model:
        model.calls += [
            ("run_shell_command", {"command": "sh check.sh"}),
            ("replace", edit(shop) | {"instruction": "Round it."}),
        ]
        gemini(model, shop, "--skip-trust", "--yolo", "-m", "gemini-2.5-pro", "-p", TYPED)
        assert moments_in(model) == SIGNS.keys() - {"compaction"}
        assert "earlier agent sessions" in model.requests[0]
    check_afterwards(shop)
