"""Kills real `tellback` processes at random moments, runs them again, and compares with a clean run.

    python -m bench.kills FOLDER [--kills 200] [--seed 1]

It works on copies of some of the logs, in a scratch home, and exits with 1 if any result differs.
"""

import argparse
import hashlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import apsw

from tellback import Library
from tellback.archive import copies

FEW_LOGS = 3 << 20
MANY_LOGS = 26 << 20  # enough for `index` to start children
WORD = "function"
QUESTIONS = [f"question {number}" for number in range(40)]
TABLES = (
    "SELECT uid, session_id, thread, role, kind, created_at, line, content, rest FROM messages",
    "SELECT session_id, title, cwd, message_count FROM conversation_sessions",
    "SELECT key, session_id, model, input, output, cache_read FROM responses",
    "SELECT * FROM dialogue_terms",
    "SELECT * FROM tool_terms",
    "PRAGMA integrity_check",
)


class Model(BaseHTTPRequestHandler):
    """Answers at once. A chat stores a question before it asks, so each one heard is acknowledged."""

    heard = 0

    def do_POST(self) -> None:
        with suppress(OSError, ValueError):  # the chat was killed
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            # A question whose answer was cut off comes joined to the next one.
            question = messages[-1]["content"].rpartition("\n\n")[2]
            Model.heard += 1
            choice = {"delta": {"content": f"answer to {question}"}, "finish_reason": "stop"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def log_message(self, *arguments: object) -> None:
        pass


@dataclass
class Job:
    name: str
    share: float
    """Of all kills."""
    start: Path
    """The library before it."""
    arguments: list[Any]
    victim: str = "all"


class Bench:
    def __init__(self, scratch: Path, chance: random.Random) -> None:
        self.scratch, self.chance, self.home = scratch, chance, scratch / "library"
        # Nothing else is passed on, so that no setting leads to anyone's real history.
        os.environ.clear()
        os.environ.update(
            HOME=str(scratch), TELLBACK_HOME=str(self.home), PATH=os.defpath, HF_HUB_OFFLINE="1"
        )

    def start(self, *arguments: Any, questions: list[str] = QUESTIONS) -> "subprocess.Popen[bytes]":
        (self.scratch / "input").write_text("\n".join(questions))
        with (self.scratch / "input").open() as lines, (self.scratch / "output").open("w") as output:
            command = [sys.executable, "-m", "tellback", *map(str, arguments)]
            streams: dict[str, Any] = {"stdin": lines, "stdout": output, "stderr": output}
            return subprocess.Popen(command, cwd=self.scratch, start_new_session=True, **streams)

    def run(self, *arguments: Any, questions: list[str] = QUESTIONS) -> float:
        """The seconds that it took."""
        began = time.monotonic()
        if self.start(*arguments, questions=questions).wait():
            raise RuntimeError((self.scratch / "output").read_text())
        return time.monotonic() - began

    def reset(self, start: Path) -> None:
        shutil.rmtree(self.home, ignore_errors=True)
        shutil.copytree(start, self.home)
        Model.heard = 0

    def library_after(self, name: str, start: Path, *arguments: Any) -> Path:
        self.reset(start)
        self.run(*arguments)
        return shutil.copytree(self.home, self.scratch / name)

    def try_job(self, job: Job, kills: int) -> Counter[str]:
        self.reset(job.start)
        # Until Python has started, nothing can be harmed.
        earliest, latest = self.run("--version"), self.run(*job.arguments)
        expected, counts = self.outcome(job), Counter[str]()
        while counts["kills"] < kills and counts["missed"] < 10 * kills:
            self.reset(job.start)
            moment = self.chance.uniform(earliest, latest)
            process = self.start(*job.arguments)
            with suppress(subprocess.TimeoutExpired):
                process.wait(moment)
                latest = max(moment, latest * 0.8)  # it has ended, so the clean run was a slow one
            if not kill(process, job.victim):
                counts["missed"] += 1
                continue
            counts["kills"] += 1
            try:
                self.run_again(job)
                wrong = [name for name, value in self.outcome(job).items() if value != expected[name]]
            except RuntimeError as error:
                wrong = [str(error)]
            counts["different" if wrong else "equal"] += 1
            if wrong:
                print(f"{job.name}, killed after {moment:.3f} s: {', '.join(wrong)}")
        return counts

    def run_again(self, job: Job) -> None:
        if job.name != "chat":
            self.run(*job.arguments)
            return
        acknowledged, stored = 2 * Model.heard - 1, len(self.dialogue())
        if stored < acknowledged:
            raise RuntimeError(f"{acknowledged - stored} acknowledged messages are lost")
        self.run(*job.arguments, questions=QUESTIONS[stored // 2 :])

    def dialogue(self) -> list[str]:
        return [text for (text,) in self.rows("SELECT content FROM messages ORDER BY id")]

    def rows(self, sql: str) -> list[Any]:
        found = []
        for path in sorted(self.home.glob("agents/*/agent.db")):
            with closing(apsw.Connection(str(path))) as connection:
                connection.set_busy_timeout(60_000)  # a killed run's children may still be at work
                found += connection.execute(sql)
        return found

    def outcome(self, job: Job) -> dict[str, object]:
        if job.name == "chat":  # a question whose answer was cut off is asked again
            sessions = self.rows("SELECT count(*) FROM conversation_sessions")
            return {"dialogue": list(dict.fromkeys(self.dialogue())), "sessions": sessions}
        with Library(self.home) as library:
            hits = library.search("why did the test fail", type="keyword", limit=20)
        kept = self.home.glob(f"agents/*/conversations/*{copies.SUFFIX}")
        return {
            **{sql: Counter(self.rows(sql)) for sql in TABLES},
            "hits": [(hit.agent, hit.id) for hit in hits],
            "kept copies": sorted(map(checksum, kept)),
            "number of kept files": len(list(self.home.glob("agents/*/conversations/**/*"))),
        }


def kill(process: "subprocess.Popen[bytes]", victim: str) -> bool:
    """Kills all its processes, only the parent, or only one child. False if there was none to kill."""
    if process.poll() is not None:
        return False
    try:
        if victim == "child":
            children = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True).stdout.split()
            os.kill(int(children[0]), signal.SIGKILL)
        else:
            (os.killpg if victim == "all" else os.kill)(process.pid, signal.SIGKILL)
    except (ProcessLookupError, IndexError):
        process.wait()
        return False
    return process.wait() != 0


def checksum(copy: Path) -> str:
    return hashlib.sha256(b"".join(frame.data for frame in copies.read_frames(copy))).hexdigest()


def copy_some(source: Path, target: Path, size: int, chance: random.Random) -> Path:
    files = sorted(path for path in source.rglob("*") if path.is_file())
    for file in chance.sample(files, len(files)):
        if file.stat().st_size <= size:
            size -= file.stat().st_size
            (target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, target / file.relative_to(source))
    return target


def make_jobs(bench: Bench, source: Path, model_port: int) -> list[Job]:
    scratch, empty = bench.scratch, bench.scratch / "empty"
    empty.mkdir()
    few = copy_some(source, scratch / "few", FEW_LOGS, bench.chance)
    many = copy_some(source, scratch / "many", MANY_LOGS, bench.chance)
    index = ["index", "--no-embed"]
    indexed = bench.library_after("indexed", empty, *index, few, "--agent", "all")
    times = sorted(bench.rows("SELECT created_at FROM messages WHERE created_at IS NOT NULL"))
    bench.run("export", "all", "-o", "early.tar.gz", "--until", times[len(times) // 2][0])
    bench.run("export", "all", "-o", "all.tar.gz")
    early = bench.library_after("early", empty, "import", "early.tar.gz")
    llm = {"url": f"http://127.0.0.1:{model_port}/v1", "api": "openai", "model": "echo"}
    (scratch / "chat.json").write_text(json.dumps({"llm": llm, "session": {"recall_tokens": 0}}))
    return [
        Job("index", 0.2, empty, [*index, few]),
        *(Job(f"big index, {who}", 0.04, empty, [*index, many], who) for who in ("all", "parent", "child")),
        Job("rebuild", 0.15, indexed, [*index, "--rebuild"]),
        Job("import", 0.1, empty, ["import", "all.tar.gz"]),
        Job("import, merging", 0.13, early, ["import", "all.tar.gz"]),
        Job("forget", 0.15, indexed, ["forget", "--text", WORD, "--yes"]),
        Job("chat", 0.15, empty, ["chat", "--config", "chat.json"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="any folder of logs; it is only read")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not any(path.is_file() for path in options.folder.rglob("*")):
        parser.error(f"{options.folder} is no folder of logs")
    total = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch, ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        bench = Bench(Path(scratch).resolve(), random.Random(options.seed))
        for job in make_jobs(bench, options.folder.resolve(), model.server_port):
            total += (counts := bench.try_job(job, round(options.kills * job.share)))
            report(job.name, counts)
    report("in all", total)
    sys.exit(1 if total["different"] else 0)


def report(name: str, counts: Counter[str]) -> None:
    figures = ", ".join(f"{counts[what]:3} {what}" for what in ("kills", "equal", "different", "missed"))
    print(f"{name:18} {figures}", flush=True)


if __name__ == "__main__":
    main()
