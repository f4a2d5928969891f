"""The measurements that reach into Tellback."""

import compileall
import json
import os
import random
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import tellback
from tellback import Library
from tellback.agents.agent import ask_each
from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.core.machine import usable_cores
from tellback.core.patches import parse_patch
from tellback.core.run import Run
from tellback.core.settings import DEFAULT_MODEL, SMALL_MODEL, EmbeddingSettings
from tellback.core.text import estimate_tokens
from tellback.embedding import load_embedder, model_files
from tellback.embedding.local import MOST_TOKENS, load_parts
from tellback.embedding.worker import BacklogWorker, passage_texts
from tellback.store import backlog

_QUERIES = 110


def compile_package() -> None:
    """As pip does for an installed one. With PYTHONDONTWRITEBYTECODE, every run would compile it again."""
    compileall.compile_dir(Path(tellback.__file__).parent, quiet=1)


def fetch_model(folder: Path) -> None:
    for model in (DEFAULT_MODEL, SMALL_MODEL):
        load_embedder(EmbeddingSettings(model), models_folder=folder, on_download=print).close()


class _RandomEmbedder:
    """Searching costs the same whatever the vectors hold, and the model would take hours for 10 GB."""

    id = DEFAULT_MODEL
    _chance = np.random.default_rng(0)

    def embed(self, texts: Sequence[str]) -> Any:
        return self._chance.standard_normal((len(texts), 384), np.float32)

    def close(self) -> None:
        pass


def fill_vectors(home: Path, model: str = DEFAULT_MODEL) -> int:
    registry, run = Registry(Home(home), list), Run()
    with registry.home.changing_settings() as settings:
        settings.embedding = EmbeddingSettings(model)
    BacklogWorker(model, _RandomEmbedder, run).work_off(registry.agents())
    registry.home.close()
    return run.report.passages_embedded


def largest_project(home: Path) -> str:
    """The folder of the project that has most messages."""
    with Library(home) as library:
        agent = max(library.agents(), key=lambda each: each.total_conversations)
        return library.sessions(agent=agent.id, limit=1).items[0].cwd or ""


def embedding_rates(logs: Path, home: Path) -> tuple[float, float]:
    """Passages a second: of `index`, and of the bare model with one thread on each core."""
    shutil.rmtree(home, ignore_errors=True)
    with Library(home) as library:
        library.index(logs, embed=False)
        registry = Registry(Home(home), list)
        waiting = ask_each(
            registry.agents(), lambda _, db: backlog.read(db, [each.row for each in backlog.entries(db)])
        )
        texts = list(passage_texts([message for _, messages in waiting for message in messages]).values())
        registry.home.close()
        started = time.perf_counter()
        rate = library.index(logs).passages_embedded / (time.perf_counter() - started)
    return rate, _bare_rate(texts, home)


def _bare_rate(texts: list[str], home: Path) -> float:
    tokenize, session = load_parts(model_files(EmbeddingSettings(DEFAULT_MODEL), home / "models") or {})
    inputs = [np.array([tokenize(text)[:MOST_TOKENS]]) for text in texts]

    def run(ids: Any) -> None:
        session.run(None, {"input_ids": ids})

    started = time.perf_counter()
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(run, inputs))
    return len(texts) / (time.perf_counter() - started)


def sample_queries(home: Path) -> tuple[list[str], list[str]]:
    """Runs of two to four words from replies, and whole prompts."""
    chance, registry = random.Random(0), Registry(Home(home), list)
    sql = """SELECT content FROM messages
    WHERE kind = ? AND length(content) BETWEEN ? AND ? ORDER BY uid LIMIT 40"""

    def texts(*values: object) -> list[str]:
        answers = ask_each(registry.agents(), lambda _, database: database.rows(sql, values))
        return sorted({text for _, rows in answers for (text,) in rows})

    runs = [re.findall(r"[A-Za-z]{4,}(?: [A-Za-z]{4,}){1,3}", text) for text in texts("reply", 100, 3000)]
    short = sorted({chance.choice(found) for found in runs if found})
    questions = [" ".join(text.split()) for text in texts("prompt", 40, 160)]
    registry.home.close()
    short, questions = (chance.sample(some, min(_QUERIES, len(some))) for some in (short, questions))
    return short, questions


def sample_dialogue(home: Path) -> list[str]:
    registry = Registry(Home(home), list)
    sql = "SELECT content FROM messages WHERE kind IN ('prompt', 'reply') AND length(content) < 3000"
    answers = list(ask_each(registry.agents(), lambda _, database: database.rows(sql)))
    registry.home.close()
    return [text for _, rows in answers for (text,) in rows]


def repository_of_an_edit(home: Path, folder: Path) -> None:
    """Commit a file that some session wrote, a minute after it did."""
    registry = Registry(Home(home), list)
    sql = """SELECT content, created_at FROM messages
    WHERE tool_action = 'edit' ORDER BY length(content) DESC, uid"""
    text, written = next(row for _, row in ask_each(registry.agents(), lambda _, db: db.row(sql)) if row)
    registry.home.close()
    change = parse_patch(text)[0]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / Path(change.path).name).write_text("\n".join(change.added))
    when = f"{written[:17]}59Z"
    environment = os.environ | {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
    git = ["git", "-C", str(folder), "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add a file"]):
        subprocess.run([*git, *arguments], check=True, env=environment)


def budget_figures(home: Path, labels: Path, logs: Path) -> dict[str, float]:
    """How often 2,000 tokens hold a labelled answer, and what reading its session or all logs would take."""
    queries = [json.loads(line) for line in labels.read_text().splitlines()]
    sizes = {path.stem: path.stat().st_size for path in logs.rglob("*.jsonl")}
    with Library(home) as library:
        contexts = [library.context(query["query"], budget=2000) for query in queries]
    found = [
        any(hit.uuid in query["messages"] for hit in context)
        for query, context in zip(queries, contexts, strict=True)
    ]
    return {
        "most tokens": max(estimate_tokens(context.text) for context in contexts),
        "share with the answer": sum(found) / len(found),
        "tokens of the right session's log": float(
            np.median([sizes.get(q["sessions"][0], 0) for q in queries])
        )
        / 4,
        "tokens of all logs": sum(sizes.values()) / 4,
    }
