"""Whatever goes wrong, a hook exits with 0 in time, prints nothing, and leaves word for `doctor`."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import apsw
import pytest
from support.cli import COMMAND, ask, on_terminal, run
from support.recallable import PROMPT
from support.waiting import wait_until

# Far above the deadline, for a busy machine, and far below what the hook is kept waiting for.
IN_TIME = 15


def event(folder, name="UserPromptSubmit"):
    fields = {"session_id": "now", "cwd": str(folder), "hook_event_name": name, "prompt": PROMPT}
    return json.dumps(fields).encode()


def is_silent(*arguments, **options):
    done = run("hook", *arguments, timeout=IN_TIME, **options)
    return not (done.stdout or done.stderr)


def reported():
    done = subprocess.run([*COMMAND, "doctor", "--json"], capture_output=True)
    return [each["problem"] for each in json.loads(done.stdout)["findings"] if each["check"] == "hooks"]


def guarded(work):
    program = f"from tellback.ui.hooks.guard import run_guarded; run_guarded(lambda: {work}, 'a hook')"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=IN_TIME, check=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize("arguments", [[], ["emacs"], ["codex", "--json"], ["--bad", "--help"]])
def test_wrong_arguments(shop, arguments):
    assert is_silent(*arguments, input=event(shop))
    assert "one of claude-code, codex, gemini" in reported()[0]


@pytest.mark.parametrize("data", [b"", b"\xff\0", b"[]", b'{"cwd": 7}', b"[" * 100_000], ids=range(5))
def test_bad_input(home, data):
    (home / "tellback").mkdir()
    assert is_silent("gemini", input=data)
    assert "its input" in (home / "tellback" / "hook-failure.json").read_text()


def test_it_makes_no_library(home):
    assert is_silent("codex", input=event(home, "SessionStart"))
    assert is_silent("codex", input=b"bad")
    assert not (home / "tellback").exists()


def test_input_that_never_ends(shop, monkeypatch):
    monkeypatch.setenv("TELLBACK_HOOK_SECONDS", "soon")
    with subprocess.Popen([*COMMAND, "hook", "codex"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        assert (hook.wait(IN_TIME), hook.stdout.read()) == (0, b"")
    assert "gave up after 2 seconds" in reported()[0]


def test_a_locked_library(shop):
    connection = apsw.Connection(ask("agents")["agents"][0]["dbPath"])
    connection.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
    assert is_silent("claude-code", input=event(shop), env={"TELLBACK_HOOK_SECONDS": "2"})
    connection.close()
    assert reported()


def test_a_damaged_library(shop):
    path = Path(ask("agents")["agents"][0]["dbPath"])
    path.write_bytes(b"damaged " * 1000)
    assert is_silent("claude-code", input=event(shop))
    assert reported()


def test_a_missing_model_is_not_fetched(shop, tmp_path):
    env = {"HF_HOME": str(tmp_path / "models"), "HF_ENDPOINT": "http://127.0.0.1:9"}
    assert "Halvorsen" in run("hook", "codex", input=event(shop), env=env).stdout
    assert not (tmp_path / "models").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc")
def test_a_git_that_hangs_is_not_left_behind(shop, tmp_path):
    (tmp_path / "git").write_text(f"#!/bin/sh\necho $$ >> {tmp_path}/started\nexec sleep 60\n")
    (tmp_path / "git").chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "TELLBACK_HOOK_SECONDS": "4"}
    assert is_silent("codex", input=event(shop, "SessionStart"), env=env)

    def is_running(pid):
        try:
            return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
        except OSError:
            return False

    wait_until(lambda: not any(map(is_running, (tmp_path / "started").read_text().split())))


def test_a_search_that_holds_the_interpreter():
    assert guarded("__import__('re').match('(a+)+b', 'a' * 99)") == b""


def test_stray_output_is_not_passed_on():
    assert guarded("print('noise', flush=True) or '{}'") == b"{}\n"


def test_a_failure_quotes_no_conversation_and_is_shown_for_a_week(shop, home):
    assert guarded("int('the private words')") == b""
    path = home / "tellback" / "hook-failure.json"
    assert "private" not in path.read_text()
    assert "ValueError" in reported()[0]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"time": time.time() - 8 * 24 * 3600}))
    assert not reported()


def test_a_person_is_told_what_it_is_for():
    assert "not a person" in on_terminal("hook", "codex")
    assert "Usage:" in run("hook", "--help").stdout
