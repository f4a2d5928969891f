import os
import signal
import subprocess
import sys

import pytest
from support.cli import COMMAND, on_terminal, run
from support.git import git


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["serach", "redis"], 2, "did you mean 'search'?"),
        (["help"], 2, "try `tellback --help`."),
        (["stats", "model"], 2, "(model). See"),
        (["search"], 2, "QUERY"),
        (["search", "redis", "--since", "soon"], 2, "'soon' is not a date"),
        (["search", "redis", "--agent", "nobody"], 1, "nobody"),
        (["show", "ffffffffffff"], 1, "ffffffffffff"),
        (["show", "abc", "--json", "--markdown"], 2, "Choose one"),
        (["index", "no-such-folder"], 1, "no-such-folder"),
    ],
)
def test_a_mistake_gets_one_line_and_its_exit_code(indexed, arguments, code, words):
    done = run(*arguments, code=code)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert words in line


def test_a_home_that_cannot_be_made_is_named(log):
    done = run("index", log.path, code=1, env={"TELLBACK_HOME": str(log.path / "inside")})
    (line,) = done.stderr.splitlines()
    assert str(log.path) in line


def test_a_closed_pipe_ends_it_quietly(indexed):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "show", indexed.session_id], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_ctrl_c_during_indexing_says_that_it_resumes(log):
    script = (
        "import signal, tellback.ui.cli, tellback.ui.cli.library as library\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"library.ProgressReporter.__call__ = lambda *_: signal.raise_signal({signal.SIGINT.value})\n"
        "tellback.ui.cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "index", log.path], capture_output=True, text=True)
    assert done.returncode == 130
    (line,) = done.stderr.splitlines()
    assert "`tellback index` resumes" in line
    run("index", "--no-embed")
    assert "Pushed." in run("show", log.session_id, "--no-refresh").stdout


def test_mcp_tells_a_person_that_it_is_for_agents():
    assert "`tellback setup`" in on_terminal("mcp", code=2)


def test_a_question_to_why_is_sent_to_search(indexed, tmp_path):
    git(tmp_path, "init")
    git(tmp_path, "commit", "--allow-empty", "-m", "Start")
    assert "tellback search" in run("why", "did", "we", "drop", "redis", code=1, cwd=tmp_path).stderr


def test_a_quoted_command_is_not_broken_across_rows():
    assert "\n`tellback serve --open`" in on_terminal("dashboard", code=2, columns=50)
