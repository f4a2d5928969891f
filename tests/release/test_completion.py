import os
import re
import shutil
import subprocess
import sysconfig

import pytest
from support.claude_logs import ClaudeLog
from support.needs import REPOSITORY, missing

# Does what Bash does on Tab: calls the function that is registered for the command.
PRESS_TAB = """
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
registered=$(complete -p tellback) function=${registered#*-F }
${function%% *} tellback
printf '%s\n' "${COMPREPLY[@]}"
"""


def offers(typed):
    if not shutil.which("bash") or subprocess.run(["bash", "-c", "((BASH_VERSINFO > 3))"]).returncode:
        missing("needs Bash 4.4 or later")
    page = (REPOSITORY / "docs" / "reference/commands.md").read_text(encoding="utf-8")
    line = re.search(r"`([^`]*bash_source[^`]*)`", page)[1]
    done = subprocess.run(
        ["bash", "-c", line + PRESS_TAB, "bash", "tellback", *typed.split()],
        env=os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]},
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    return done.stdout.split()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("se", ["setup", "serve", "search", "sessions"]),
        ("team pu", ["push"]),
        ("search --bu", ["--budget"]),
        ("search redis --kind tool", ["tool_call", "tool_result"]),
        ("stats --tool cla", ["claude-ai", "claude-code"]),
        ("setup ge", ["gemini"]),
        ("export s", []),
    ],
)
def test_the_documented_line_makes_bash_complete(typed, offered, home):
    assert offers(typed) == offered
    assert not list(home.iterdir())


def test_agents_are_offered(library, log, logs):
    log.prompt("Hello.")
    ClaudeLog(logs / "other.jsonl", cwd="/work/blog").prompt("Hello.")
    library.index(logs, embed=False)
    assert offers("search redis --agent s") == ["shop"]
