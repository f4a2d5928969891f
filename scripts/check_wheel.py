"""Builds the wheel, installs it as a user would, and does the main job with it, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import venv
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# These would lead to the user's own logs or settings, or back into the checkout.
CLEARED = ("CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "OPENCODE_", "CURSOR_", "XDG_", "TELLBACK_", "PYTHON")


def install(scratch: Path) -> Path:
    """The `tellback` of a new environment, with no extras and the newest dependencies."""
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", scratch, REPOSITORY], check=True)
    (wheel,) = scratch.glob("*.whl")
    venv.create(scratch / "venv", symlinks=True)
    programs = scratch / "venv" / "bin"
    subprocess.run([*PIP, "--python", programs / "python", "install", "--no-compile", wheel], check=True)
    return programs / "tellback"


def move_home(home: Path) -> None:
    """Only the model cache stays the user's."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
    for name in list(os.environ):
        if name.startswith(CLEARED):
            del os.environ[name]
    home.mkdir()
    os.environ.update(HOME=str(home), TELLBACK_HOME=str(home / "library"))
    os.chdir(home)


def check_search(tellback: Path) -> None:
    shutil.copytree(REPOSITORY / "examples" / "history", "history")
    subprocess.run([tellback, "index", "history"], check=True)
    strict = os.environ | {"PYTHONWARNINGS": "error::FutureWarning"}  # a user would see it at every search
    for way in ("keyword", "semantic"):
        answer = subprocess.check_output(
            [tellback, "search", "--json", "--type", way, "why drop Redis?"], env=strict
        )
        hits = json.loads(answer)["results"]
        assert any("Redis" in hit["snippet"] for hit in hits), answer


def check_dashboard(tellback: Path) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(url: str) -> str:
        with direct.open(url, timeout=60) as response:
            return response.read().decode()

    with subprocess.Popen([tellback, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            assert address, "serve did not start"
            page = fetch(address[0])
            files = set(re.findall(r'"(/static/[^"]+)"', page))
            assert files, page
            assert all(fetch(address[0] + file) for file in files)
        finally:
            server.terminate()
    assert server.returncode == 0


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="tellback-wheel-") as folder:
        tellback = install(Path(folder))
        move_home(Path(folder) / "home")
        check_search(tellback)
        check_dashboard(tellback)
    print("The wheel installs, indexes, searches and serves.")


if __name__ == "__main__":
    main()
