"""Feeds damaged logs, queries and archives to Tellback, and keeps each input that it fails on.

A fault is a crash, an error that was not written for people, or an input that takes seconds.
"""

import argparse
import gzip
import hashlib
import io
import json
import os
import shutil
import sqlite3
import tarfile
import tempfile
import time
import traceback
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from typing import Any

import zstandard

from tellback import Library, TellbackError
from tellback.readers.registry import reader_for
from tellback.readers.streams import take_sample

_SLOW_SECONDS = 5
_LINES = 25
_ODD_VALUES: list[Any] = [
    *(None, True, 0, -1, 0.5, 2**63, 10**30, 1e308, float("nan"), float("inf"), [], {}, [[]], [None]),
    *("", " ", "\0", "\ud83d", "²", "..", "/", "~", "C:\\", "../../x", "a/" * 3000, "é" * 300, "{", "12"),
    *("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "01/02/2026", "user", "text", "tool_result"),
]
_QUERY_PIECES = [
    *"\"“”'*^:-+(){}\\%_ \n\0\ud83d\u0301\u200d数ﬁİ²٣😀",
    *(
        "AND ",
        "NOT ",
        "NEAR(",
        "redis",
        "getUserById",
        "a" * 300,
        "yesterday",
        "in may ",
        "31 ",
        "2026-02-30",
    ),
]


def damaged_bytes(data: bytes, random: Random) -> bytes:
    start = random.randrange(len(data) + 1)
    stop = random.choice([start, start + 1, start + random.randrange(200), len(data)])
    filler = random.choice(
        [b"", random.randbytes(stop - start), b"\n", b'"', b"\xff", b"[" * 2000, data[:50]]
    )
    return data[:start] + filler + data[stop:]


def damaged_json(data: bytes, random: Random) -> bytes:
    """Drops a few values, or puts in their place odd ones, deep ones or others of the document."""
    try:
        root = [json.loads(data)]
    except (ValueError, RecursionError):
        return damaged_bytes(data, random)
    places: list[tuple[Any, Any]] = [(root, 0)]
    for holder, key in places:
        if isinstance(value := holder[key], dict | list):
            places += [(value, inner) for inner in (value if isinstance(value, dict) else range(len(value)))]
    others = [json.loads(json.dumps(holder[key])) for holder, key in random.choices(places, k=10)]
    for holder, key in random.choices(places, k=random.randint(1, 3 + len(places) // 50)):
        if isinstance(holder, dict) and random.random() < 0.2:
            holder.pop(key, None)
        else:
            holder[key] = random.choice([*_ODD_VALUES, *others, "DEEP", "DEEP"])
    depth = random.choice([300, random.randrange(940, 1000), 50_000])
    return json.dumps(root[0]).encode().replace(b'"DEEP"', b'{"a":' * depth + b"1" + b"}" * depth)


def damage_database(path: Path, random: Random) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        for (table,) in random.choices(tables, k=8):
            with suppress(sqlite3.Error, UnicodeError, OverflowError, IndexError):
                cursor = database.execute(f'SELECT * FROM "{table}"')
                column, old = random.choice([*zip(cursor.description, random.choice([*cursor]), strict=True)])
                new = random.choice([*_ODD_VALUES, b"\xff"])
                if isinstance(old, bytes):
                    new = damaged_bytes(old, random)
                elif isinstance(old, str) and old.startswith("{"):
                    new = damaged_json(old.encode(), random).decode()
                sql = f'UPDATE OR IGNORE "{table}" SET "{column[0]}" = ? WHERE "{column[0]}" IS ?'
                database.execute(sql, (new, old))


def write_damaged_log(seed: Path, folder: Path, random: Random) -> None:
    """Readers look at the folders above a log, so those come along."""
    path = folder.joinpath(*seed.parts[-4:])
    path.parent.mkdir(parents=True, exist_ok=True)
    if seed.suffix == ".db":
        damage_database(shutil.copyfile(seed, path), random)
        return
    if seed.parts[-4:-2] == ("storage", "session"):  # OpenCode's session is many files
        shutil.copytree(seed.parents[2], path.parents[2], dirs_exist_ok=True, copy_function=shutil.copyfile)
        for file in random.choices(sorted(path.parents[2].rglob("*.json")), k=4):
            file.write_bytes(damaged_json(file.read_bytes(), random))
        return
    lines = seed.read_bytes().splitlines() if seed.suffix == ".jsonl" else [seed.read_bytes()]
    lines = lines[:1] + lines[random.randint(1, max(1, len(lines) - _LINES)) :][:_LINES]
    chance = max(0.4, 1 / len(lines))
    data = b"".join(
        (damaged_json(each, random) if random.random() < chance else each) + b"\n" for each in lines
    )
    pack = random.choice([bytes] * 5 + [zstandard.compress, _as_utf16, _as_zip])
    path.write_bytes(damaged_bytes(pack(data), random) if random.random() < 0.2 else pack(data))


def _as_utf16(data: bytes) -> bytes:
    return data.decode(errors="replace").encode("utf-16")


def _as_zip(data: bytes) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", data)
    return buffer.getvalue()


def damaged_archive(export: Path, scratch: Path, random: Random) -> bytes:
    """Checksums are made to fit, so that the damage gets past them."""
    with tarfile.open(export) as tar:
        files = {member.name.partition("/")[2]: tar.extractfile(member).read() for member in tar}
    manifest = json.loads(files.pop("manifest.json"))
    target = random.choice(["manifest", "tar", "tar", "gzip", "name", "rows", "rows", "file", "file"])
    name = random.choice(list(files))
    if target == "rows":
        scratch.write_bytes(files["agent.db"])
        damage_database(scratch, random)
        files["agent.db"] = scratch.read_bytes()
    elif target == "file":
        files[name] = damaged_json(files[name], random)
    elif target == "name":
        files[random.choice(["", "conversations/", "model/"]) + str(random.choice(_ODD_VALUES))] = files[name]
    manifest["files"] = {
        n: {"size": len(d), "sha256": hashlib.sha256(d).hexdigest()} for n, d in files.items()
    }
    listing = json.dumps(manifest).encode()
    files = {"manifest.json": damaged_json(listing, random) if target == "manifest" else listing} | files
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo("all/" + name.encode(errors="replace").decode())
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    data = buffer.getvalue()
    packed = gzip.compress(_with_damaged_header(data, random) if target == "tar" else data, 1)
    return damaged_bytes(packed, random) if target == "gzip" else packed


def _with_damaged_header(tar: bytes, random: Random) -> bytes:
    start = random.choice([at for at in range(0, len(tar), 512) if tar.startswith(b"ustar", at + 257)])
    header = bytearray(tar[start : start + 512])
    # The name, the size, the type, or anywhere.
    for at in random.choices([0, 124, 130, 156, 156, random.randrange(512)], k=2):
        header[at] = random.choice(b"\x00\x80\xff-/0157xgLKS")
    header[148:156] = b" " * 8
    header[148:155] = b"%06o\0" % sum(header)
    return tar[:start] + header + tar[start + 512 :]


class Fuzzer:
    """Each target tries a round of inputs in an empty folder."""

    def __init__(self, logs: list[Path], scratch: Path) -> None:
        self.inputs: Counter[str] = Counter()
        self._seeds: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(path for folder in logs for path in folder.rglob("*") if path.is_file()):
            if path.stat().st_size < 1 << 20 and (reader := reader_for(take_sample(path))):
                self._seeds[reader.tool + path.suffix].append(path.absolute())
        self._library = Library(scratch / "clean")
        smallest = [min(paths, key=os.path.getsize) for paths in self._seeds.values()]
        self._library.index(smallest, agent="all")
        self._export = Path(self._library.export("all", scratch / "all.tar.gz").file)

    def logs(self, folder: Path, random: Random) -> None:
        for kind, paths in self._seeds.items():
            write_damaged_log(random.choice(paths), folder / "logs" / kind, random)
            self.inputs[kind] += 1
        with Library(folder / "home") as library:
            report = library.index(folder / "logs", embed=False, agent=random.choice(["all", "all", None]))
            for problem in report.problems:
                assert "unexpected record (" not in problem.reason, problem.reason
                assert not problem.file.endswith("agent.db"), problem.reason
            _use(library)

    def queries(self, folder: Path, random: Random) -> None:
        pieces = [*_QUERY_PIECES, *(chr(random.randrange(0x11000)) for _ in range(10))]
        query = "".join(random.choices(pieces, k=random.choice([1, 3, 10, 100])))[:10_000]
        (folder / "query.json").write_text(json.dumps(query))
        self.inputs["query"] += 1
        self._library.search(query, type=random.choice(["keyword", "keyword", "hybrid"]))

    def archives(self, folder: Path, random: Random) -> None:
        (folder / "a.tar.gz").write_bytes(damaged_archive(self._export, folder / "scratch.db", random))
        self.inputs["archive"] += 1
        with Library(folder / "home") as library:
            try:
                library.import_agent(folder / "a.tar.gz")
            except TellbackError:
                return
            self.inputs["archive, imported"] += 1
            _use(library)


def _use(library: Library) -> None:
    library.stats()
    library.search("the file", type="keyword")
    for agent in library.agents():
        for session in library.sessions(agent=agent.id).items:
            library.show(session.session_id, agent=agent.id)


def fault_of(target: Callable[[Path, Random], None], folder: Path, random: Random) -> str | None:
    began = time.process_time()
    try:
        target(folder, random)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{Path(place.filename).name}:{place.lineno} {type(error).__name__}: {str(error)[:70]!a}"
    return "slow" if time.process_time() - began > _SLOW_SECONDS else None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fuzz", description=__doc__)
    parser.add_argument(
        "logs", type=Path, nargs="+", help="folders of logs to start from, which are only read"
    )
    parser.add_argument("--targets", nargs="+", default=["logs", "queries", "archives"])
    parser.add_argument("--seconds", type=float, default=60, help="of CPU, for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path(".bench/faults"), help="where failed inputs go")
    arguments = parser.parse_args()
    faults: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CLAUDE_CONFIG_DIR"] = scratch  # or a library would find the agents kept there
        fuzzer = Fuzzer(arguments.logs, Path(scratch))
        for target in arguments.targets:
            deadline, number = time.process_time() + arguments.seconds, 0
            while time.process_time() < deadline:
                name = f"{target}-{arguments.seed}-{(number := number + 1)}"
                with tempfile.TemporaryDirectory(dir=scratch) as folder:
                    if fault := fault_of(getattr(fuzzer, target), Path(folder), Random(name)):
                        faults[fault] += 1
                        if faults[fault] == 1:
                            shutil.copytree(folder, arguments.keep / name, dirs_exist_ok=True)
                            print(name, fault, flush=True)
    print(f"Inputs: {dict(fuzzer.inputs)}\nFaults: {faults.total()}, of {len(faults)} kinds")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
