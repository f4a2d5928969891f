"""Times how long Chromium takes to open a session of 10,000 messages at a linked message.

    python -m bench.dashboard [--messages 10000]

It works in a scratch home, and exits with 1 if any link takes more than a second.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from playwright.sync_api import BrowserContext, sync_playwright

from tellback import Library
from tellback.readers.locations import VARIABLES

_MOST_SECONDS = 1.0
_LINKS = 11
_SESSION = "0b5f6c1e-3d1a-4c7e-9a52-6f0e8d2b4a17"
_CODE = "def total(cart):\n    return sum(item.price * item.count for item in cart)\n" * 6
_REPLY = "The **total** left out `count`. " * 12 + f"\n\n- One cart\n- Many carts\n\n```python\n{_CODE}```"
# Resolves, with the time since the navigation began, once the message has the focus and has been painted.
_WATCH = """window.shown = new Promise((resolve) => addEventListener("focusin", ({ target }) => {
  requestAnimationFrame(() => setTimeout(() => {
    const { top, bottom } = target.getBoundingClientRect();
    const isOnScreen = bottom > 0 && top < innerHeight;
    resolve({ id: target.id, isOnScreen, seconds: performance.now() / 1000 });
  }));
}))"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.dashboard", description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    count = parser.parse_args().messages
    program = shutil.which("chromium") or sys.exit("Install Chromium, so that `chromium` is on the PATH.")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        _move_home(Path(folder))
        log = Path(folder, "logs", f"{_SESSION}.jsonl")
        _write_log(log, count)
        with Library() as library:
            library.index(log, embed=False)
            ids = [message.id for message in library.show(_SESSION).messages]
        linked = [ids[(len(ids) - 1) * number // (_LINKS - 1)] for number in range(_LINKS)]
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        with _server() as url:
            window = browser.new_context()
            window.new_page().goto(f"{url}/?q=cart+total", wait_until="networkidle")  # where links come from
            times = [_seconds_to_show(window, url, id) for id in linked]
    print(f"{len(ids):,} messages, {len(times)} links from the first to the last, each in a new tab")
    print(f"Median {statistics.median(times):.2f} s, slowest {max(times):.2f} s, limit {_MOST_SECONDS:.2f} s")
    sys.exit(max(times) > _MOST_SECONDS)


def _move_home(folder: Path) -> None:
    """Keep away from the user's logs, and from the model: embedding would compete for the processor."""
    for name in [name for name in os.environ if name in VARIABLES or name.startswith("XDG_")]:
        del os.environ[name]
    os.environ.update(
        HOME=str(folder), TELLBACK_HOME=str(folder / "tellback"), HF_HOME=str(folder), HF_HUB_OFFLINE="1"
    )


def _turn(number: int) -> list[tuple[str, Any]]:
    """Return the roles and contents of four messages: a prompt, a call, its result and a reply."""
    call = {
        "type": "tool_use",
        "id": f"call{number}",
        "name": "Bash",
        "input": {"command": "pytest -q | tail"},
    }
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": "test_cart.py passed\n" * 100}
    return [
        ("user", f"Why is the total of cart {number} wrong?"),
        ("assistant", [call]),
        ("user", [result]),
        ("assistant", [{"type": "text", "text": _REPLY}]),
    ]


def _write_log(path: Path, messages: int) -> None:
    lines, parent, start = [], None, datetime(2026, 1, 15, tzinfo=UTC)
    for number in range(messages):
        role, content = _turn(number // 4)[number % 4]
        id = str(uuid.uuid4())
        record = {
            "type": role,
            "uuid": id,
            "parentUuid": parent,
            "sessionId": _SESSION,
            "cwd": "/work/shop",
            "timestamp": (start + timedelta(seconds=10 * number)).isoformat(),
            "message": {"role": role, "content": content},
        }
        lines.append(json.dumps(record) + "\n")
        parent = id
    path.parent.mkdir()
    path.write_text("".join(lines))


@contextmanager
def _server() -> Iterator[str]:
    command = [sys.executable, "-m", "tellback", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            address = re.search(r"http://\S+", process.stdout.readline() if process.stdout else "")
            yield address[0] if address else sys.exit("`tellback serve` did not start; run it to see why.")
        finally:
            process.terminate()


def _seconds_to_show(window: BrowserContext, url: str, id: str) -> float:
    with window.new_page() as page:
        page.add_init_script(_WATCH)
        page.goto(f"{url}/sessions/{_SESSION}?message={id}&q=cart+total")
        page.locator(".focus:focus").wait_for()
        shown = page.evaluate("shown")
    if shown["id"] != f"m-{id}" or not shown["isOnScreen"]:
        sys.exit(f"The link to {id} did not show that message.")
    return float(shown["seconds"])


if __name__ == "__main__":
    main()
