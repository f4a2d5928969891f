"""Measures every tool on one corpus."""

import json
import os
import shutil
import statistics
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench import library, measure
from bench.idle import idle_megabytes
from tellback.core.settings import SMALL_MODEL

TELLBACK = str(Path(sys.executable).with_name("tellback"))
_PORT = 18080
_RUNS = 12
_LONG_LOG = 75_000_000


class Row(NamedTuple):
    what: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float | None = None


def measure_corpus(home: Path, peers: dict[str, str]) -> Iterator[Row]:
    """`home` has the logs in `.claude/projects`. Without peers, only Tellback is measured."""
    logs, ours, theirs = home / ".claude" / "projects", home / "tellback", home / ".agentsview"
    os.environ.update(HOME=str(home), TELLBACK_HOME=str(ours))
    for folder in (ours, theirs, logs / "-work-long"):
        shutil.rmtree(folder, ignore_errors=True)

    def compare(what: str, commands: list[list[str]], peer: str, arguments: list[list[str]]) -> Row:
        if not peers:
            return Row(what, "s", measure.median_seconds(commands))
        own, other = measure.medians_in_turn(commands, [[peers[peer], *each] for each in arguments])
        return Row(what, "s", own, peer, other)

    # So that neither is the first to read the logs from the disk.
    measure.seconds(["sh", "-c", 'find "$0" -type f -exec cat {} +', logs])
    index = [TELLBACK, "index", "--no-embed"]
    elapsed, memory = measure.seconds_and_megabytes(index)
    sync = measure.seconds_and_megabytes([peers["agentsview"], "sync"]) if peers else (None, None)
    yield Row("Index until keyword search works", "s", elapsed, "agentsview", sync[0])
    yield Row("... peak memory, all processes", "MB", memory, "agentsview", sync[1])
    os.sync()  # or writing the databases out would slow what follows
    yield compare("Index with nothing new", [index] * _RUNS, "agentsview", [["sync"]] * _RUNS)

    yield Row("Passages", "", library.fill_vectors(ours))
    their_size = measure.megabytes(theirs.glob("sessions.db*")) if peers else None
    yield Row(
        "Databases, with vectors",
        "MB",
        measure.megabytes(ours.glob("agents/*/agent.db*")),
        "agentsview",
        their_size,
    )
    yield Row("Kept copies", "MB", measure.megabytes(ours.glob("agents/*/conversations/**/*")))

    short, questions = library.sample_queries(ours)
    yield from _over_http(short, questions, peers)
    keyword = [[TELLBACK, "search", "--json", "--type", "keyword", query] for query in short[:_RUNS]]
    grep = [["-ilF", query, str(logs)] for query in short[:_RUNS]]
    yield compare("Keyword search, fresh process", keyword, "rg", grep)
    hybrid = [[TELLBACK, "search", "--json", "--", question] for question in questions[:_RUNS]]
    yield Row("... the same for Python to import Click, msgspec, APSW and NumPy", "s", _floor())
    yield Row("Hybrid search, fresh process", "s", measure.median_seconds(hybrid))
    daily = ["claude", "daily", "--offline", "--json"]
    yield compare("stats", [[TELLBACK, "stats", "--json"]] * _RUNS, "ccusage", [daily] * _RUNS)

    yield Row("--version", "s", measure.median_seconds([[TELLBACK, "--version"]] * _RUNS))
    yield from _hooks(ours, questions)

    library.repository_of_an_edit(ours, home / "repository")
    yield Row(
        "why HEAD",
        "s",
        measure.median_seconds([[TELLBACK, "why", "--json", "HEAD"]] * _RUNS, home / "repository"),
    )
    yield from (Row(f"Five mcp processes, {what}", "MB", size) for what, size in idle_megabytes(ours).items())
    library.fill_vectors(ours, SMALL_MODEL)
    yield Row("Hybrid search, fresh process, small model", "s", measure.median_seconds(hybrid))
    yield Row("Index one more line of a 75 MB log", "s", _one_more_line(logs, index))


def measure_many(home: Path, queries: list[str]) -> Iterator[Row]:
    """`home` has the logs of very many small projects."""
    ours = home / "tellback"
    os.environ.update(HOME=str(home), TELLBACK_HOME=str(ours))
    shutil.rmtree(ours, ignore_errors=True)
    index = [TELLBACK, "index", "--no-embed"]
    yield Row("Index until keyword search works", "s", measure.seconds(index))
    library.fill_vectors(ours)
    measure.seconds(index)
    with measure.server([TELLBACK, "serve", "--port", str(_PORT)], _PORT):
        for type in ("keyword", "hybrid"):
            median, _ = measure.latencies(_PORT, "/api/search", queries, type=type, limit=10)
            yield Row(f"{type.title()} search over HTTP, median", "ms", median)
    keyword = [[TELLBACK, "search", "--json", "--type", "keyword", query] for query in queries[:_RUNS]]
    yield Row("Keyword search, fresh process", "s", measure.median_seconds(keyword))
    yield Row("stats", "s", measure.median_seconds([[TELLBACK, "stats", "--json"]] * 3))


def _floor() -> float:
    program = "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'; import click, msgspec, apsw, numpy"
    return measure.median_seconds([[sys.executable, "-c", program]] * _RUNS)


def _hooks(home: Path, questions: list[str]) -> Iterator[Row]:
    folder = library.largest_project(home)

    def timed(events: list[dict[str, object]]) -> float:
        whole = (json.dumps(each | {"cwd": folder, "session_id": str(uuid.uuid4())}) for each in events)
        command = [TELLBACK, "hook", "claude-code"]
        return statistics.median(measure.seconds(command, input=each.encode()) for each in whole)

    def prompts(texts: list[str]) -> list[dict[str, object]]:
        return [{"hook_event_name": "UserPromptSubmit", "prompt": text} for text in texts]

    passed = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": {"stdout": "3 passed"}}
    yield Row("Hook, a chore", "s", timed(prompts(["commit this"] * _RUNS)))
    yield Row("Hook, a command that went well", "s", timed([passed] * _RUNS))
    yield Row("Hook, a prompt that is searched", "s", timed(prompts(questions[:_RUNS])))
    yield Row(
        "Hook, a session's start",
        "s",
        timed([{"hook_event_name": "SessionStart", "source": "startup"}] * _RUNS),
    )


def _over_http(short: list[str], questions: list[str], peers: dict[str, str]) -> Iterator[Row]:
    with measure.server([TELLBACK, "serve", "--port", str(_PORT)], _PORT):
        keyword = measure.latencies(_PORT, "/api/search", short, type="keyword", limit=10)
        hybrid = measure.latencies(_PORT, "/api/search", questions, limit=10)
    theirs: tuple[float | None, float | None] = (None, None)
    if peers:
        command = [
            peers["agentsview"],
            "serve",
            "--no-browser",
            "--no-update-check",
            "--port",
            str(_PORT + 1),
        ]
        with measure.server(command, _PORT + 1):
            theirs = measure.latencies(_PORT + 1, "/api/v1/search", short, limit=10)
    yield Row("Keyword search over HTTP, median", "ms", keyword[0], "agentsview", theirs[0])
    yield Row("... 95th percentile", "ms", keyword[1], "agentsview", theirs[1])
    yield Row("Hybrid search over HTTP, median", "ms", hybrid[0])
    yield Row("... 95th percentile", "ms", hybrid[1])


def _one_more_line(logs: Path, index: list[str]) -> float:
    def line(text: str) -> str:
        record = {"type": "user", "uuid": str(uuid.uuid4()), "sessionId": session, "cwd": "/work/project-0"}
        return (
            json.dumps(record | {"timestamp": "2026-01-01T00:00:00.000Z", "message": {"content": text}})
            + "\n"
        )

    session, times = str(uuid.uuid4()), []
    path = logs / "-work-long" / f"{session}.jsonl"
    path.parent.mkdir()
    with path.open("w") as file:
        while file.tell() < _LONG_LOG:
            file.write(line(f"<local-command-stdout>{uuid.uuid4()} {'some long output ' * 600}"))
    measure.seconds(index)
    for number in range(_RUNS):
        with path.open("a") as file:
            file.write(line(f"one more line, number {number}"))
        times.append(measure.seconds(index))
    shutil.rmtree(path.parent)
    return sorted(times)[_RUNS // 2]
