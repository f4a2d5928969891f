"""Times commands and requests."""

import http.client
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

Command = Sequence[str | Path]


def seconds(command: Command, cwd: Path | None = None, input: bytes = b"") -> float:
    started = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=cwd, input=input)
    # ripgrep exits with 1 where it finds nothing.
    if done.returncode > Path(command[0]).name.startswith("rg"):
        raise SystemExit(f"{command} failed: {done.stderr.decode()[-500:]}")
    return time.perf_counter() - started


def median_seconds(commands: Sequence[Command], cwd: Path | None = None) -> float:
    """After one run that fills the caches."""
    seconds(commands[0], cwd)
    return statistics.median(seconds(command, cwd) for command in commands)


def medians_in_turn(ours: Sequence[Command], theirs: Sequence[Command]) -> tuple[float, float]:
    """A shared machine's speed drifts, so the two take turns. The first turn only fills the caches."""
    turns = [(seconds(first), seconds(second)) for first, second in zip(ours, theirs, strict=True)][1:]
    return statistics.median(turn[0] for turn in turns), statistics.median(turn[1] for turn in turns)


def seconds_and_megabytes(command: Command) -> tuple[float, float]:
    """The memory is the peak of the process and all of its children together."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _resident(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
    if process.returncode:
        raise SystemExit(f"{command} failed.")
    return time.perf_counter() - started, peak / 1e6


def _resident(pid: int) -> int:
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        return own + sum(_resident(int(child)) for path in lists for child in path.read_text().split())
    except OSError:
        return 0


@contextmanager
def server(command: Command, port: int) -> Iterator[None]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not _is_listening(port):
                if process.poll() is not None:
                    raise SystemExit(f"{command} ended before it listened.")
                time.sleep(0.2)
            time.sleep(8)  # each first looks over its logs
            yield
        finally:
            process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def latencies(port: int, path: str, queries: Sequence[str], **parameters: object) -> tuple[float, float]:
    """Median and 95th percentile in milliseconds. The first few queries only warm up; none is repeated."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    times = []
    for query in queries:
        started = time.perf_counter()
        connection.request("GET", f"{path}?{urlencode({'q': query, **parameters})}")
        response = connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise SystemExit(f"{path} answered {response.status}: {body[:200]!r}")
        times.append((time.perf_counter() - started) * 1000)
    timed = sorted(times[len(times) // 10 :])
    return statistics.median(timed), timed[int(len(timed) * 0.95)]


def megabytes(paths: Iterator[Path]) -> float:
    return sum(path.stat().st_size for path in paths if path.is_file()) / 1e6
