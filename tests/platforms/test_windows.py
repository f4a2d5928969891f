"""What Windows does otherwise, played on this system. scripts/wine tries a real Windows Python."""

import errno
import json
import mimetypes
import os
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from starlette.testclient import TestClient
from support.claude_logs import ClaudeLog
from support.stored import found, kept_copies
from support.waiting import wait_until

from tellback import Library
from tellback.core.errors import TellbackError
from tellback.features.background.on_demand import OnDemand
from tellback.features.forget import purge
from tellback.store import pool
from tellback.ui.web.access import Access
from tellback.ui.web.app import create_app

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="open files are read from /proc")

# Only the modules that ask are told so, since the standard library would load its Windows parts.
AS_ON_WINDOWS = """
import os, sys, click.core
from tellback.ui.cli import main, options, output

class Pretending:
    def __init__(self, module, **lies):
        vars(self).update(vars(module) | lies)

sys.stdout.reconfigure(encoding="cp1252")
click.core.os = Pretending(os, name="nt")
options.sys = output.sys = Pretending(sys, platform="win32")
main()
"""


def on_windows(*arguments, cwd, **variables):
    env = os.environ | {"PYTHONIOENCODING": ""} | variables
    command = [sys.executable, "-c", AS_ON_WINDOWS, *arguments]
    return subprocess.run(command, cwd=cwd, env=env, stdout=subprocess.PIPE, check=True).stdout


def test_queries_and_texts_to_forget_are_not_expanded(library, logs, log, home):
    log.prompt("Keep notes.txt, and drop the pattern notes.* for good.")
    library.index(logs, embed=False)
    (home / "notes.txt").touch()
    words = ["notes.*", "~", "$HOME"]
    assert json.loads(on_windows("search", "--json", "--type", "keyword", *words, cwd=home))[
        "query"
    ] == " ".join(words)
    on_windows("forget", "--text", "notes.*", "--yes", cwd=home)
    (left,) = found(library, "keep")
    assert "notes.txt" in left
    assert "notes.*" not in left


def test_paths_are_expanded_unless_they_exist_as_typed(library, home):
    read = ["one/a1.jsonl", "one/a2.jsonl", "two/b.jsonl", "[c].jsonl", "%OLD%.jsonl"]
    for name in (*read, "c.jsonl", "two.jsonl"):
        ClaudeLog(home / name).prompt(f"from {name}")
    on_windows("index", "--no-embed", "~/one/a*.jsonl", "%OLD%/b.jsonl", *read[3:], cwd=home, OLD="two")
    assert set(found(library, "from")) == {f"from {name}" for name in read}


def test_a_pipe_gets_utf8_text_and_ascii_json(library, logs, log, home):
    log.prompt("café in 東京")
    library.index(logs, embed=False)
    assert "café in 東京".encode() in on_windows("show", log.session_id, cwd=home)
    assert b"caf\xe9 in ??" in on_windows("show", log.session_id, cwd=home, PYTHONIOENCODING="cp1252")
    assert rb"caf\u00e9" in on_windows("show", log.session_id, "--json", cwd=home)


def test_the_registry_does_not_choose_the_type_of_a_script(library):
    wanted = {"app.js": "text/javascript", "base.css": "text/css", "icon.svg": "image/svg+xml"}
    for name in wanted:
        mimetypes.add_type("text/plain", Path(name).suffix)
    client = TestClient(create_app(library, Access()), base_url="http://127.0.0.1")
    served = {name: client.get(f"/static/{name}").headers["content-type"].split(";")[0] for name in wanted}
    assert served == wanted


def test_a_log_is_read_though_its_folder_lists_an_old_size(library, logs, log, monkeypatch):
    log.prompt("before")
    library.index(logs, embed=False)
    listed = list(os.scandir(log.path.parent))
    for entry in listed:
        entry.stat()  # an entry keeps its first answer, as Windows does while the file is open
    log.reply("afterwards")
    scandir = os.scandir

    @contextmanager
    def old_listing():
        yield listed

    monkeypatch.setattr(
        os, "scandir", lambda at: old_listing() if at == str(log.path.parent) else scandir(at)
    )
    library.index(logs, embed=False)
    assert found(library, "afterwards")


def is_open(path):
    """Whether this process has the file open, or one in the folder."""
    targets = (os.path.realpath(f"/proc/self/fd/{each}") for each in os.listdir("/proc/self/fd"))
    return any(Path(target).is_relative_to(os.path.realpath(path)) for target in targets)


@pytest.fixture
def open_files_stay(monkeypatch):
    def refusing(act):
        def refuse_if_open(path, *others, **options):
            if not options and is_open(path):
                error = PermissionError(errno.EACCES, "It is being used by another process", str(path))
                error.winerror = 5 if os.path.isdir(path) else 32
                raise error
            return act(path, *others, **options)

        return refuse_if_open

    for name in ("rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    monkeypatch.setattr(pool, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(pool, "LET_GO_SECONDS", 0.2)


@pytest.mark.usefixtures("open_files_stay")
@pytest.mark.parametrize("in_place", [False, True])
def test_an_open_agent_is_left_whole_and_is_forgotten_once_closed(library, logs, log, monkeypatch, in_place):
    monkeypatch.setattr(purge, "LET_GO_SECONDS", 0)
    log.prompt("kept")
    library.index(logs, embed=False, in_place=in_place)
    (agent,), copies = library.agents(), kept_copies(library)
    with open(agent.db_path, "rb"), pytest.raises(TellbackError, match=r"not removed.*in use"):
        library.forget(agent="shop")
    assert kept_copies(library) == copies != []
    library.index(rebuild=True, embed=False)  # which would apply any tombstone
    assert found(library, "kept")
    library.forget(agent="shop")
    assert not Path(agent.db_path).exists()


@pytest.mark.usefixtures("open_files_stay")
def test_an_agent_with_an_open_copy_is_left_whole(library, logs, log):
    log.prompt("kept")
    library.index(logs, embed=False)
    (copy,) = kept_copies(library)
    with copy.open("rb"), pytest.raises(TellbackError, match=r"not removed.*in use"):
        library.forget(agent="shop")
    assert kept_copies(library) == [copy]


@pytest.mark.usefixtures("open_files_stay")
def test_an_idle_server_lets_go_of_an_agent(library, logs, log):
    log.prompt("kept")
    library.index(logs, embed=False)
    with Library() as server:
        assert found(server, "kept")
        library.forget(agent="shop")
        assert not server.agents()


# Loading NumPy hangs while standard input is a pipe on which another thread waits.
WORKER = """
import os
from tellback.features.background import run_as_child
run_as_child(lambda: print(os.readlink("/proc/self/fd/0"), flush=True))
"""
ANSWERING = """
import os
from tellback.features.background.on_demand import answer_calls
answer_calls(lambda: os.readlink("/proc/self/fd/0"))
"""


def test_the_worker_does_not_wait_on_standard_input():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WORKER], text=True, **pipes) as worker:
        assert worker.stdout.readline().strip() == os.devnull
    assert worker.returncode == 0


def test_the_child_of_the_tools_does_not_wait_on_standard_input(tmp_path, monkeypatch):
    (tmp_path / "answering.py").write_text(ANSWERING)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with closing(OnDemand("answering")) as child:
        assert child.call() == os.devnull


def test_the_mcp_server_does_not_wait_on_standard_input():
    with subprocess.Popen([sys.executable, "-m", "tellback", "mcp"], stdin=subprocess.PIPE) as server:
        wait_until(lambda: os.readlink(f"/proc/{server.pid}/fd/0") == os.devnull, "the SDK to move its pipe")
