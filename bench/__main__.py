"""Measures Tellback beside agentsview, ccusage and ripgrep, on real logs and on corpora grown from them."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from bench import library, measure, peers
from bench.corpus import Row, measure_corpus, measure_many
from bench.grow import gather, grow
from bench.many import PROJECTS, scatter
from tellback.readers.locations import VARIABLES

_SIZES = {"100MB": 10**8, "1GB": 10**9, "10GB": 10**10}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder of Claude Code logs, which is only read")
    parser.add_argument("--sizes", nargs="*", choices=_SIZES, default=["1GB"])
    parser.add_argument(
        "--folder", type=Path, default=Path(".bench"), help="where corpora and peers are kept"
    )
    parser.add_argument(
        "--queries", type=Path, help="JSON Lines of {query, messages, sessions} that label the logs"
    )
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-model", action="store_true", help="leave out what needs the logs embedded")
    parser.add_argument("--contained", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if arguments.contained:
        _measure(arguments, folder)
        return
    (folder / "peers").mkdir(parents=True, exist_ok=True)
    library.compile_package()
    library.fetch_model(folder)
    if not arguments.no_peers:
        peers.install(folder / "peers")
    # agentsview's server fetches prices and has no switch for that, so everything runs without a network.
    inside = [
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
        sys.executable,
        "-m",
        "bench",
        "--contained",
    ]
    sys.exit(subprocess.run(["unshare", "--map-root-user", "--net", *inside, *sys.argv[1:]]).returncode)


def _measure(arguments: argparse.Namespace, folder: Path) -> None:
    os.environ.setdefault(
        "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "huggingface")
    )
    for name in [name for name in os.environ if name in VARIABLES or name.startswith("XDG_")]:
        del os.environ[name]
    os.environ.update(peers.ENVIRONMENT, HOME=str(folder))
    programs = {} if arguments.no_peers else peers.programs(folder / "peers")
    real = folder / "real" / ".claude" / "projects"
    for size in ("real", *arguments.sizes):
        home = folder / size
        mark, source = home / "grown", str(arguments.logs.resolve())
        if not mark.exists() or mark.read_text() != source:
            shutil.rmtree(home, ignore_errors=True)
            if size == "real":
                gather(arguments.logs, real)
            else:
                grow(real, home / ".claude" / "projects", _SIZES[size])
            mark.write_text(source)
        _heading(f"{size}, {measure.megabytes((home / '.claude').rglob('*.jsonl')):,.0f} MB")
        for row in measure_corpus(home, programs):
            _print(row)
    many = folder / "many"
    shutil.rmtree(many, ignore_errors=True)
    scatter(library.sample_dialogue(folder / "real" / "tellback"), many / ".claude" / "projects")
    _heading(f"{PROJECTS:,} small projects")
    for row in measure_many(many, library.sample_queries(folder / "real" / "tellback")[0]):
        _print(row)
    if not arguments.no_model:
        os.environ["HOME"] = str(folder)
        _heading("The logs as they are")
        ours, bare = library.embedding_rates(real, folder / "embedded")
        _print(Row("Embedding", "passages/s", ours, "bare model", bare))
        if arguments.queries:
            for what, value in library.budget_figures(
                folder / "embedded", arguments.queries, arguments.logs
            ).items():
                _print(Row(f"A budget of 2,000: {what}", "", value))


def _heading(title: str) -> None:
    print(f"\n| {title} | Tellback | Peer | Peer / Tellback |\n|---|---|---|---|")


def _print(row: Row) -> None:
    def figure(value: float) -> str:
        return f"{value:,.0f} {row.unit}".strip() if value >= 100 else f"{value:.3g} {row.unit}".strip()

    peer = (
        ["", ""]
        if row.theirs is None
        else [f"{row.peer} {figure(row.theirs)}", f"{row.theirs / row.ours:.2f}"]
    )
    print("|", " | ".join([row.what, figure(row.ours), *peer]), "|", flush=True)


if __name__ == "__main__":
    main()
