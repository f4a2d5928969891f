"""Gives messages their vectors: reuses those of the same text, and embeds the rest, as `order` says."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from tellback.agents.agent import LocalAgent
from tellback.agents.home import Home
from tellback.core.errors import AgentUnavailable, EmbeddingRefused, EmbeddingUnavailable
from tellback.core.records import digest
from tellback.core.results import Progress
from tellback.core.run import Run
from tellback.core.settings import MODEL_NAMES, EmbeddingSettings
from tellback.core.text import counted
from tellback.embedding import Embedder, EmbedderLoader, load_embedder, order
from tellback.embedding.models import is_repository
from tellback.embedding.passages import cut_passages
from tellback.store import backlog, vectors
from tellback.store.backlog import Waiting
from tellback.store.database import Database

_MESSAGES_PER_STEP = 96
# How soon dialogue that has just arrived gets ahead of a long backlog.
_REPLAN_SECONDS = 20.0
_REMEMBERED_VECTORS = 20_000
_PASSAGES_PER_WRITE = 4096
# What any model that works will embed.
_PROBE = ["ready"]

Known = Mapping[int, NDArray[np.int8]]
Spans = list[tuple[int, int]]
Reword = Callable[[str, Spans], tuple[str, Spans]]
"""Takes a text and its passages, and gives what they have become without changing their meaning."""


def text_digest(passage: str) -> int:
    return int(digest(passage), 16)


def passage_texts(messages: Sequence[Waiting]) -> dict[int, str]:
    passages = (text[start:stop] for _, text in messages for start, stop in cut_passages(text))
    return {text_digest(passage): passage for passage in passages}


def attach_vectors(database: Database, messages: Sequence[Waiting], known: Known) -> None:
    """Take off the backlog each message whose passages all have a vector in `known`."""
    passages: list[tuple[int, int, int, int]] = []
    for message in messages:
        row, text = message
        own = [(row, start, stop, text_digest(text[start:stop])) for start, stop in cut_passages(text)]
        if all(passage[3] in known for passage in own) and backlog.take_off(database, message):
            passages += own
    data = np.array([known[passage[3]] for passage in passages], np.int8)
    vectors.add_vectors(database, vectors.Vectors(np.array(passages, vectors.PASSAGE), data))


def reuse_vectors(source: Database, target: Database, reword: Reword | None = None) -> int:
    """Give the target's waiting messages the vectors that their texts have in the source. Return how many."""
    model, size = backlog.model(source), vectors.dimensions(source)
    if (
        model is None
        or backlog.model(target) not in (None, model)
        or vectors.dimensions(target) not in (None, size)
    ):
        return 0
    backlog.use_model(target, model)
    blocks = (block for block in vectors.each_block(source) if block.data.shape[1] == size)
    stored = (pair for block in blocks for pair in zip(block.passages.tolist(), block.data, strict=True))
    waiting = backlog.by_text(target)

    def reused() -> Iterator[tuple[tuple[int, int, int, int], NDArray[np.int8]]]:
        for row, group in groupby(stored, key=lambda pair: pair[0][0]):  # a message's passages lie together
            passages, data = zip(*group, strict=True)
            text, spans = backlog.text_of(source, row), [passage[1:3] for passage in passages]
            text, spans = reword(text, spans) if reword else (text, spans)
            for twin in waiting.pop(digest(text), ()):
                if backlog.take_off(target, Waiting(twin, text)):
                    for (start, stop), vector in zip(spans, data, strict=True):
                        yield (twin, start, stop, text_digest(text[start:stop])), vector

    found, count = reused(), 0
    while some := list(islice(found, _PASSAGES_PER_WRITE)):
        passages = np.array([passage for passage, _ in some], vectors.PASSAGE)
        vectors.add_vectors(target, vectors.Vectors(passages, np.array([vector for _, vector in some])))
        count += len(some)
    return count


class BacklogWorker:
    def __init__(self, model_id: str, load: Callable[[], Embedder], run: Run) -> None:
        """The model is loaded only if there is something to embed."""
        self._model_id = model_id
        self._load = load
        self._run = run
        self.has_vectors = False
        self._agents: set[LocalAgent] = set()
        """Those that are being worked on."""
        # Agents share boilerplate, and a short answer such as "yes" is in every one.
        self._recent: dict[int, NDArray[np.int8]] = {}

    def work_off(self, agents: Sequence[LocalAgent], should_stop: Callable[[], bool] = lambda: False) -> None:
        backlogs = {agent: found for agent in agents if (found := self._prepare(agent)) and found.messages}
        recent = order.start_of_recent(max((found.newest for found in backlogs.values()), default=""))
        done, total = 0, sum(found.characters for found in backlogs.values())
        self._agents = set(backlogs)
        for agent, rows in self._steps(recent):
            if should_stop():
                return
            self._run.tell(Progress("embedding", min(done, total), total))
            try:
                done += self._step(agent, rows)
            except AgentUnavailable as error:
                self._pass_over(agent, error)
        if total:
            self._run.tell(Progress("embedding", total, total))

    def _steps(self, recent: str) -> Iterator[tuple[LocalAgent, list[int]]]:
        """Yield the messages to embed next, of any agent, until none wait."""
        while plan := self._plan(recent):
            deadline = time.monotonic() + _REPLAN_SECONDS
            for step, agent in plan:
                if agent in self._agents:
                    yield agent, step.rows
                if time.monotonic() > deadline:
                    break

    def _plan(self, recent: str) -> list[tuple[order.Step, LocalAgent]]:
        plan: list[tuple[order.Step, LocalAgent]] = []
        for agent in list(self._agents):
            try:
                with agent.read() as database:
                    steps = order.steps(backlog.entries(database), recent, _MESSAGES_PER_STEP)
                    plan += ((step, agent) for step in steps)
            except AgentUnavailable as error:
                self._pass_over(agent, error)
        return sorted(plan, key=lambda each: each[0], reverse=True)

    def _prepare(self, agent: LocalAgent) -> backlog.Backlog | None:
        try:
            with agent.borrow() as database:
                if database.is_read_only and not backlog.count(database):
                    return None
                database.check_writable()
                if backlog.model(database) != self._model_id and _has_dialogue(database):
                    # Old vectors are dropped only once the new model is known to answer.
                    self._load().embed(_PROBE)
                    with database.writing():
                        backlog.use_model(database, self._model_id)
                    agent.update_config(embedding_model=self._model_id)
                self.has_vectors |= backlog.model(database) is not None
                return backlog.measure(database)
        except AgentUnavailable as error:
            self._pass_over(agent, error)
            return None

    def _step(self, agent: LocalAgent, rows: list[int]) -> int:
        """Embed these messages, and return how many characters they have."""
        with agent.read() as database:
            messages = backlog.read(database, rows)
            texts = passage_texts(messages)
            known = vectors.find_vectors(database, texts)
            stored_size = vectors.dimensions(database)
        recent = {key: self._recent[key] for key in texts if key in self._recent}
        known.update((key, vector) for key, vector in recent.items() if stored_size in (None, len(vector)))
        # No lock is held while the model works.
        if missing := [key for key in texts if key not in known]:
            made = vectors.quantize(self._embed([texts[key] for key in missing]))
            known.update(zip(missing, made, strict=True))
            self._run.report.passages_embedded += int(made.any(axis=1).sum())
            if stored_size not in (None, made.shape[1]):
                with agent.write() as database:
                    backlog.start_over(database)  # its vectors bear this model's name, but cannot be its work
                return 0
        if len(self._recent) > _REMEMBERED_VECTORS:
            self._recent.clear()
        self._recent.update((key, known[key]) for key in missing)
        with agent.write() as database:
            if backlog.model(database) != self._model_id:
                self._agents.discard(agent)  # another process has switched the model
                return 0
            attach_vectors(database, messages, known)
        return sum(len(message.text) for message in messages)

    def _embed(self, texts: list[str]) -> NDArray[np.float32]:
        """Return a vector for each text: zeros, which match nothing, for one that the endpoint refuses."""
        embedder = self._load()
        with suppress(EmbeddingRefused):
            return embedder.embed(texts)
        # A wrong key or model looks like a refusal too, but then the probe fails, and that ends the work.
        made = np.zeros((len(texts), embedder.embed(_PROBE).shape[1]), np.float32)
        refusals = []
        for row, text in enumerate(texts):
            try:
                [made[row]] = embedder.embed([text])
            except EmbeddingRefused as error:
                embedder.embed(_PROBE)
                refusals.append(error)
        if refusals:
            self._run.notice(
                f"Only keywords will find {counted(len(refusals), 'passage')} that the model refused. "
                f"{refusals[-1]}"
            )
        return made

    def _pass_over(self, agent: LocalAgent, error: AgentUnavailable) -> None:
        if error.status == "disk_full":
            raise error
        self._agents.discard(agent)
        self._run.notice(f"Left out the project {agent.id}: {error}")


def _has_dialogue(database: Database) -> bool:
    return backlog.model(database) is not None or backlog.count(database) > 0


def embed_backlog(
    loader: EmbedderLoader,
    agents: Sequence[LocalAgent],
    run: Run,
    should_stop: Callable[[], bool] = lambda: False,
) -> bool:
    """Embed what waits in these agents. False if there is no model; the run's notices then say why."""

    def load() -> Embedder:
        return loader.embedder(on_download=lambda text: run.tell(Progress("notice", text=text)))

    try:
        worker = BacklogWorker(loader.model_id(), load, run)
        worker.work_off(agents, should_stop)
        if worker.has_vectors and loader.must_download():
            load()  # an imported agent brings vectors, but queries need the model too
    except EmbeddingUnavailable as error:
        run.notice(f"Search goes on by keyword. {error}")
        return False
    return True


def switch_model(home: Home, name: str, run: Run) -> None:
    """Make a local model the library's, once it is known to answer."""
    model = MODEL_NAMES.get(name, name)
    chosen = EmbeddingSettings(model if is_repository(model) else os.path.abspath(os.path.expanduser(model)))
    embedder = load_embedder(
        chosen, home.path / "models", lambda text: run.tell(Progress("notice", text=text))
    )
    embedder.embed(_PROBE)
    with home.changing_settings() as settings:
        if (settings.embedding.model, settings.embedding.url) != (chosen.model, None):
            settings.embedding = chosen
