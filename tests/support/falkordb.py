"""A real FalkorDB server on a loopback port. `.ci/falkordb` installs it."""

import os
import socket
import subprocess
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from support.needs import missing
from support.waiting import wait_until

# Beside the real home, which is read here before any test moves it.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
FOLDER = Path(os.environ.get("TELLBACK_TEST_FALKORDB") or _CACHE / "tellback-ci" / "falkordb")


@contextmanager
def running_falkordb(folder):
    """Yields the port."""
    if not (FOLDER / "falkordb.so").exists() or not find_spec("graphiti_core"):
        missing("needs the graphiti extra and FalkorDB; run `make test`")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log = folder / "falkordb.log"
    command = [FOLDER / "redis/bin/redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    module = (FOLDER / "falkordb.so").resolve()  # its libraries lie beside the real file
    with log.open("wb") as output:
        server = subprocess.Popen([*command, "--loadmodule", module], cwd=folder, stdout=output)
    try:
        wait_until(lambda: server.poll() is not None or "Ready to accept" in log.read_text(), "FalkorDB")
        assert server.poll() is None, log.read_text()
        yield port
    finally:
        server.kill()
        server.wait()
