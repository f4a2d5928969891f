"""Tries the main commands of the installed Tellback in a scratch home, for systems that CI does not run on.

Run it with that installation's Python. It goes on after a step that fails.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
import urllib.request
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tellback.readers.locations import VARIABLES

HISTORY = Path(__file__).resolve().parents[1] / "examples" / "history"
TELLBACK = [sys.executable, "-m", "tellback"]
SESSION = str(uuid.uuid4())
SOURCE = "def round_invoice_total(total):\n    return total.quantize(CENT, rounding=ROUND_HALF_EVEN)\n"


class Skipped(Exception):
    pass


def run(*arguments: str, **options: Any) -> str:
    done = subprocess.run([*TELLBACK, *arguments], capture_output=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode()


@contextmanager
def running(*arguments: str) -> Iterator[Any]:
    with subprocess.Popen([*TELLBACK, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def log_line(role: str, content: object) -> bytes:
    record = {
        "type": role,
        "uuid": str(uuid.uuid4()),
        "sessionId": SESSION,
        "cwd": str(Path.home() / "billing"),
        "timestamp": datetime.now(UTC).isoformat(),
        "message": {"role": role, "content": content},
    }
    return json.dumps(record).encode() + b"\n"


def index() -> None:
    shutil.copytree(HISTORY, "history", copy_function=shutil.copyfile)  # Wine 8 lacks the default's call
    project = Path.home() / "billing"
    project.mkdir()
    (project / "totals.py").write_text(SOURCE)
    write = {"file_path": str(project / "totals.py"), "content": SOURCE}
    Path("history", "billing.jsonl").write_bytes(
        log_line("user", "The invoice totals of the café in 東京 are off by a cent.")
        + log_line("assistant", [{"type": "tool_use", "id": "w", "name": "Write", "input": write}])
        + log_line("user", [{"type": "tool_result", "tool_use_id": "w", "content": "Written."}])
        + log_line("assistant", [{"type": "text", "text": "I round once, as the auditors expect."}])
    )
    assert "Embedded" in run("index", "~/histor*" if os.name == "nt" else "history")


def search() -> None:
    for way in ("keyword", "semantic"):
        assert "Redis" in run("search", "--type", way, "why drop Redis?")
    assert "café in 東京" in run("search", "--type", "keyword", "invoice", "cent")
    assert json.loads(run("search", "--json", "histor*", "%USERPROFILE%"))["query"] == "histor* %USERPROFILE%"


def stats() -> None:
    assert "$" in run("stats", "--by", "model")


def why() -> None:
    if not shutil.which("git"):
        raise Skipped("there is no git")
    for command in ("init -q", "add .", "-c user.name=Dev -c user.email=dev@example.com commit -qm Round"):
        subprocess.run(["git", *command.split()], cwd="billing", check=True)
    assert "off by a cent" in run("why", "totals.py:2", cwd="billing")


def hook() -> None:
    cwd = str(Path.home() / "billing")
    event = {"session_id": "new", "cwd": cwd, "hook_event_name": "SessionStart", "source": "startup"}
    answer = json.loads(run("hook", "claude-code", input=json.dumps(event).encode()))
    assert "auditors" in answer["hookSpecificOutput"]["additionalContext"]


def mcp() -> None:
    with running("mcp") as server:

        def send(**message: object) -> None:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()

        client = {"name": "trial", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        send(id=1, method="initialize", params=hello)
        assert b"serverInfo" in server.stdout.readline()
        send(method="notifications/initialized")
        arguments = {"query": "why drop Redis?", "agent": "shop"}
        send(id=2, method="tools/call", params={"name": "search_conversations", "arguments": arguments})
        assert b"Postgres" in server.stdout.readline()
        server.stdin.close()
        assert server.wait(60) == 0


def export_and_import() -> None:
    run("export", "infra", "--output", "~/infra.tar.gz")
    elsewhere = os.environ | {"TELLBACK_HOME": str(Path.home() / "second")}
    assert "Imported infra" in run("import", "infra.tar.gz", env=elsewhere)


def forget_text() -> None:
    run("forget", "--text", "auditors", "--yes")
    assert not json.loads(run("search", "--json", "--type", "keyword", "auditors"))["results"]


def serve_follow_and_forget_an_open_agent() -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with running("serve", "--port", "0") as server, open("history/billing.jsonl", "ab", 0) as log:
        (address,) = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline().decode())
        with direct.open(f"{address}/static/app.js", timeout=60) as script:
            assert script.headers.get_content_type() == "text/javascript"
        log.write(log_line("user", "Now the pelican report."))
        deadline = time.monotonic() + 60
        while b"pelican report" not in direct.open(f"{address}/api/search?q=pelican", timeout=60).read():
            assert time.monotonic() < deadline, "the new line was not found"
            time.sleep(0.5)
        run("forget", "--agent", "shop", "--yes")
    assert not Path(os.environ["TELLBACK_HOME"], "agents", "shop").exists()


def doctor() -> None:
    assert "No faults" in run("doctor")


STEPS = (
    *(index, search, stats, hook, why, mcp, export_and_import, forget_text),
    *(serve_follow_and_forget_an_open_agent, doctor),
)


def move_home(home: str) -> None:
    """Only the model cache stays the user's."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    for name in list(os.environ):
        if name in VARIABLES or name.startswith(("XDG_", "TELLBACK_", "CLAUDE_", "PYTHON")):
            del os.environ[name]
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), home))
    os.environ.update(TELLBACK_HOME=os.path.join(home, "library"), TELLBACK_HOOK_SECONDS="60")
    os.chdir(home)


def main() -> int:
    print(f"Python {platform.python_version()} on {sys.platform}", flush=True)
    failures = 0
    with tempfile.TemporaryDirectory(prefix="tellback-trial-", ignore_cleanup_errors=True) as home:
        move_home(os.path.realpath(home))
        for step in STEPS:
            try:
                step()
                print(f"passed  {step.__name__}", flush=True)
            except Skipped as reason:
                print(f"skipped {step.__name__}: {reason}", flush=True)
            except Exception:
                failures += 1
                print(f"FAILED  {step.__name__}\n{traceback.format_exc()}", flush=True)
        os.chdir(HISTORY)  # Windows does not remove the current folder
    return failures


if __name__ == "__main__":
    sys.exit(main())
