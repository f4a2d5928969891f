"""Measures the memory of five idle `tellback mcp` processes, with all that they start. Linux only."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from bench.load import children_of

SERVERS = 5
_SETTLING_SECONDS = 8
# Longer than the child that runs the tools waits for another call.
_IDLE_SECONDS = 40
_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}
_SEARCH = {"name": "search_conversations", "arguments": {"query": "why did the tests fail", "agent": "*"}}


def idle_megabytes(home: Path) -> dict[str, float]:
    """Return RSS and PSS of them all, after the handshake, after a hybrid search each, and when idle again.

    RSS counts a shared page once for each process, and PSS once in all. The library should have its vectors,
    or the background worker will be embedding. It takes about a minute.
    """
    command, environment = (
        [sys.executable, "-m", "tellback", "mcp"],
        os.environ | {"TELLBACK_HOME": str(home)},
    )
    with ExitStack() as stack:
        servers = [
            stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
            )
            for _ in range(SERVERS)
        ]
        for server in servers:
            _ask(server, "initialize", _HELLO)
            _send(server, method="notifications/initialized")
            _ask(server, "tools/list", {})
        time.sleep(_SETTLING_SECONDS)
        figures = _memory(servers, "after the handshake")
        for server in servers:
            if "keyword only" in (answer := _ask(server, "tools/call", _SEARCH)):
                raise SystemExit(f"The search was not hybrid: {answer[-500:]}")
        figures |= _memory(servers, "right after a search")
        time.sleep(_IDLE_SECONDS)
        return figures | _memory(servers, "idle after a search")


def _send(server: subprocess.Popen[bytes], **message: object) -> None:
    assert server.stdin
    server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    server.stdin.flush()


def _ask(server: subprocess.Popen[bytes], method: str, parameters: object) -> str:
    assert server.stdout
    _send(server, id=method, method=method, params=parameters)
    line = server.stdout.readline().decode()
    result = json.loads(line or "{}").get("result")
    if result is None or result.get("isError"):
        raise SystemExit(f"{method} failed: {line[:500]}")
    return line


def _memory(servers: list[subprocess.Popen[bytes]], when: str) -> dict[str, float]:
    kibibytes = {"Rss:": 0, "Pss:": 0}
    pids = [server.pid for server in servers]
    while pids:
        pid = pids.pop()
        try:
            lines, children = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines(), children_of(pid)
        except (FileNotFoundError, ProcessLookupError):  # it has just ended
            continue
        pids += children
        for name, size, *_ in map(str.split, lines):
            if name in kibibytes:
                kibibytes[name] += int(size)
    return {f"{name[:3].upper()} {when}": size * 1024 / 1e6 for name, size in kibibytes.items()}
