"""Puts one scratch library under load from every side, and exits with 1 on a fault. Linux only.

Logs grow, two indexers loop, the watcher records commits, a chat writes and many clients ask the server.
"""

import argparse
import http.client
import itertools
import json
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from bench.library import fetch_model
from tellback import Library, LocalConversationStore
from tellback.base_library import MOST_HITS

TELLBACK = [sys.executable, "-m", "tellback"]
# Beyond these, new sessions join old projects: memory cannot level off while agents keep coming.
PROJECTS = 6
# One search must hold all the marks of a batch.
BATCH = MOST_HITS // 2
OPEN_FILES = 256  # macOS's default
# SQLite starts a journal anew at 8 MB, if its readers let it.
LARGEST_JOURNAL_MB = 32
# By how much the last quarter of the run may lie above the second.
GROWTH_ALLOWED = {"MB": 25, "open files": 16}
_VOCABULARY = """build test error cache database commit branch server request timeout config install deploy
memory function module import schema query index token login refactor rename delete migration docker script"""
WORDS = _VOCABULARY.split()
TROUBLE = re.compile(r".*(?:Traceback|another process|Left out|cannot be used|open files).*")


class Load:
    def __init__(self, folder: Path, clients: int, rest: float) -> None:
        self.clients, self.rest = clients, rest
        self.home, self.logs, self.repository = folder / "tellback", folder / "logs", folder / "shop"
        self.stop, self.stop_writing = threading.Event(), threading.Event()
        self.faults: list[str] = []
        self.written: defaultdict[str, list[str]] = defaultdict(list)
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)
        self.samples: defaultdict[tuple[str, str], list[float]] = defaultdict(list)

    def prepare(self, logs: Path) -> None:
        self.logs.mkdir()
        self.repository.mkdir()
        self.git("init")
        self.git("commit", "--allow-empty", "-m", "Start")
        self.tellback("index", logs, self.logs)

    def run(self, seconds: int, writing: int) -> None:
        with (
            self.service("watch", self.repository, ready="Following the logs") as (watcher, _),
            self.service("serve", "--port", "0", ready=r"http://127\.0\.0\.1:(\d+)") as (server, address),
        ):
            tasks: list[Callable[[], None]] = [
                self.append_to_logs,
                self.commit,
                self.chat,
                partial(self.index, "--no-embed"),
                self.index,
                partial(self.sample, server, watcher),
                *(partial(self.ask, int(address[1]), seed) for seed in range(self.clients)),
            ]
            threads = [threading.Thread(target=self.guarded, args=(task,), daemon=True) for task in tasks]
            for thread in threads:
                thread.start()
            time.sleep(writing)
            self.stop_writing.set()
            time.sleep(seconds - writing)
            self.stop.set()
            for thread in threads:
                thread.join()
            # No further `index`: the watcher must catch up by itself.
            deadline = time.monotonic() + 120
            while (wrong := self.not_found_once()) and time.monotonic() < deadline:
                time.sleep(2)
            self.faults += wrong
        self.faults += [f"{path} was left behind." for path in self.journals()]
        self.guarded(partial(self.tellback, "doctor"))
        self.faults += self.growth()

    # The writers and the readers

    def append_to_logs(self) -> None:
        """Four sessions at a time. New ones keep coming, and the first ones bring new projects."""
        for number in self.every(0.1, self.stop_writing):
            session = number // 100 * 4 + number % 4
            session_id, text = str(uuid.UUID(int=session)), marked("logmark", number)
            record = {
                "type": "user",
                "uuid": str(uuid.uuid4()),
                "sessionId": session_id,
                "cwd": f"/load/project-{session // 2 % PROJECTS}" if session % 2 else str(self.repository),
                "timestamp": datetime.now(UTC).isoformat(),
                "message": {"role": "user", "content": f"{text} {' '.join(random.sample(WORDS, 12))}"},
            }
            line = json.dumps(record).encode() + b"\n"
            with (self.logs / f"{session_id}.jsonl").open("ab", buffering=0) as log:
                log.write(line[:100])
                time.sleep(0.01)  # so that indexers meet half a line
                log.write(line[100:])
            self.written["logmark"].append(text)

    def commit(self) -> None:
        for number in self.every(3, self.stop_writing):
            (self.repository / f"file{number}.py").write_text(f"number = {number}\n")
            self.git("add", ".")
            self.git("commit", "-m", marked("commitmark", number))
            self.written["commitmark"].append(marked("commitmark", number))

    def chat(self) -> None:
        with LocalConversationStore(hostname="load-chat") as store:
            for number in self.every(0.1, self.stop_writing):
                with self.timed("chat"):
                    store.add_message(
                        "user", f"{marked('chatmark', number)} {' '.join(random.sample(WORDS, 12))}"
                    )
                self.written["chatmark"].append(marked("chatmark", number))

    def index(self, *options: str) -> None:
        for _ in self.every(10 * self.rest):
            with self.timed("index"):
                report = json.loads(self.tellback("index", "--json", *options))
            # The logs given may have problems of their own.
            own = [each for each in report["problems"] if Path(each["file"]).is_relative_to(self.home.parent)]
            self.faults += [f"index: {each}" for each in (*own, *filter(TROUBLE.match, report["notices"]))]

    def ask(self, port: int, seed: int) -> None:
        chance = random.Random(seed)
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        for _ in self.every(self.rest):
            [kind] = chance.choices(["keyword", "hybrid", "sessions", "stats"], [9, 9, 1, 1])
            query = urlencode({"q": " ".join(chance.sample(WORDS, 3)), "type": kind})
            with self.timed(kind):
                connection.request(
                    "GET", f"/api/search?{query}" if kind in ("keyword", "hybrid") else f"/api/{kind}"
                )
                response = connection.getresponse()
                body = response.read()
            if self.rest:
                connection.close()  # or the server may close it as idle, just as the next request goes out
            if response.status != 200:
                self.faults.append(f"{kind}: {response.status} {body[:200]!r}")
            else:
                notices = json.loads(body).get("notices", [])
                self.faults += [f"{kind}: {each}" for each in filter(TROUBLE.match, notices)]

    # The checks

    def sample(self, server: int, watcher: int) -> None:
        for _ in self.every(1):
            processes = {"serve": server, "watch": watcher, "chat and clients": os.getpid()}
            for child in (*children_of(server), *children_of(watcher)):
                processes["background worker"] = child
            for name, pid in processes.items():
                pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
                self.samples[name, "MB"].append(pages * resource.getpagesize() / 1e6)
                self.samples[name, "open files"].append(len(os.listdir(f"/proc/{pid}/fd")))
            self.samples["largest journal", "MB"].append(max(self.journals().values(), default=0) / 1e6)

    def journals(self) -> dict[Path, int]:
        sizes = {}
        for path in self.home.glob("agents/*/agent.db-wal"):
            with suppress(FileNotFoundError):
                sizes[path] = path.stat().st_size
        return sizes

    def growth(self) -> Iterator[str]:
        for (name, unit), values in self.samples.items():
            _, early, _, late = medians(values, 4)
            if late > early + GROWTH_ALLOWED[unit]:
                yield f"{name} grew from {early:.0f} to {late:.0f} {unit}."
        if (peak := max(self.samples["largest journal", "MB"])) > LARGEST_JOURNAL_MB:
            yield f"A journal reached {peak:.0f} MB."

    def not_found_once(self) -> list[str]:
        # Other episodes may quote the dialogue and the commits.
        filters = {"logmark": {"kind": "prompt"}, "chatmark": {"kind": "prompt"}}
        filters["commitmark"] = {"kind": "episode", "role": "system"}
        faults = []
        with Library() as library:
            for mark, only in filters.items():
                found = Counter[str]()
                for batch in {text.rpartition(" ")[0] for text in self.written[mark]}:
                    for hit in library.search(f'"{batch}"', type="keyword", limit=MOST_HITS, **only):
                        found.update(set(re.findall(rf"{batch} \d+", hit.content)))
                if wrong := {text: found[text] for text in self.written[mark] if found[text] != 1}:
                    faults.append(f"{len(wrong)} not found exactly once, as {next(iter(wrong.items()))}.")
        return faults

    def report(self) -> None:
        print("Written:", ", ".join(f"{len(texts):,} {mark}s" for mark, texts in self.written.items()))
        for name, times in sorted(self.seconds.items()):
            median = statistics.median(times)
            print(f"{name}: {len(times):,} times, median {median:.3f} s, most {max(times):.2f} s")
        for (name, unit), values in self.samples.items():
            by_quarter = ", ".join(f"{value:.0f}" for value in medians(values, 4))
            print(f"{name}, {unit}: {by_quarter} by quarter, most {max(values):.0f}")
        print(*levelling(self.samples["serve", "MB"]), sep="\n")
        for fault, count in Counter(self.faults).most_common(20):
            print(f"FAULT ({count} times): {fault}")

    # The means

    def every(self, seconds: float, until: threading.Event | None = None) -> Iterator[int]:
        return itertools.takewhile(lambda _: not (until or self.stop).wait(seconds), itertools.count())

    def guarded(self, task: Callable[[], object]) -> None:
        try:
            task()
        except Exception as error:
            self.faults.append(repr(error))

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[name].append(time.perf_counter() - started)

    def git(self, *arguments: str) -> None:
        command = ["git", "-c", "user.name=Load", "-c", "user.email=load@example.com", *arguments]
        subprocess.run(command, cwd=self.repository, check=True, capture_output=True)

    def tellback(self, *arguments: str | Path) -> str:
        done = subprocess.run([*TELLBACK, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{arguments[0]} exited with {done.returncode}: {done.stderr or done.stdout}")
        return done.stdout

    @contextmanager
    def service(self, name: str, *arguments: str | Path, ready: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Its process id, and what it printed when it was ready."""
        output = self.home.with_name(f"{name}.txt")
        with output.open("w") as file:
            process = subprocess.Popen([*TELLBACK, name, *arguments], stdout=file, stderr=file)
        try:
            while not (match := re.search(ready, output.read_text())):
                if process.poll() is not None:
                    raise SystemExit(f"{name} did not start: {output.read_text()}")
                time.sleep(0.2)
            yield process.pid, match
        finally:
            process.terminate()
            if process.wait():
                self.faults.append(f"{name} exited with {process.returncode}.")
        if trouble := TROUBLE.search(printed := output.read_text()):
            self.faults.append(f"{name} printed: {printed[trouble.start() :][:10_000]}")


def children_of(pid: int) -> list[int]:
    found = []
    for thread in os.listdir(f"/proc/{pid}/task"):
        with suppress(OSError):  # the thread has ended
            found += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    return found


def marked(mark: str, number: int) -> str:
    return f"batch{number // BATCH} {mark} {number}"


def medians(values: list[float], parts: int) -> list[float]:
    """The median of each of so many equal parts."""
    size = len(values) / parts
    return [statistics.median(values[int(size * n) : int(size * (n + 1)) + 1]) for n in range(parts)]


def levelling(megabytes: list[float]) -> Iterator[str]:
    """Describe the course of the server's memory."""
    yield f"serve, MB: {', '.join(f'{value:.0f}' for value in medians(megabytes, 10))} by tenth"
    half = megabytes[len(megabytes) // 2 :]
    rise = statistics.linear_regression(range(len(half)), half).slope * len(half)
    yield f"serve, MB: {rise:+.1f} over the second half, by its trend"


def isolate(folder: Path) -> None:
    """Keeps only the model's cache, so that nothing finds the user's own logs or library."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
    fetch_model(folder)
    kept = {name: value for name, value in os.environ.items() if name.startswith(("PATH", "PYTHON", "HF_"))}
    os.environ.clear()
    os.environ.update(kept, HOME=str(folder), TELLBACK_HOME=str(folder / "tellback"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.load", description=__doc__)
    parser.add_argument("logs", type=Path, help="any folder of logs, which is only read")
    parser.add_argument("--seconds", type=int, default=120, help="at least 10 (default 120)")
    parser.add_argument(
        "--writing",
        type=int,
        help="stop writing after so many seconds, to tell a leak from a growing library",
    )
    parser.add_argument("--clients", type=int, default=32, help="how many ask at once (default 32)")
    parser.add_argument(
        "--rest",
        type=float,
        default=0,
        help="seconds that a client rests after a request; indexers rest ten times as long",
    )
    arguments = parser.parse_args()
    if arguments.seconds < 10 or arguments.clients < 1 or arguments.rest < 0:
        parser.error("--seconds must be at least 10, --clients at least 1, and --rest at least 0")
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    with tempfile.TemporaryDirectory(prefix="tellback-load-") as scratch:
        folder = Path(scratch).resolve()
        isolate(folder)
        load = Load(folder, arguments.clients, arguments.rest)
        load.prepare(arguments.logs.resolve())
        load.run(arguments.seconds, min(arguments.writing or arguments.seconds, arguments.seconds))
    load.report()
    sys.exit(1 if load.faults else 0)


if __name__ == "__main__":
    main()
