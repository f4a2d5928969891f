"""Makes the vector that a query's meaning is searched with, and says why where there can be none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.embedding.shelf import Shelf
from tellback.errors import EmbeddingUnavailable
from tellback.models import SearchType
from tellback.search.candidates import Floats, Integers
from tellback.search.snapshot import Snapshots
from tellback.store import backlog
from tellback.store.database import Database

# The mean of a few passages is their very subject, not their background.
_PASSAGES_FOR_HALF_TRUST = 100


@dataclass
class Meaning:
    model_id: str = ""
    vector: Floats | None = None
    coverage: float = 0.0


@dataclass
class _Survey:
    messages: int = 0
    embedded: int = 0
    passages: int = 0
    total: Integers | None = None
    """The sum of all vectors."""


def prepare_meaning(
    registry: Registry,
    snapshots: Snapshots,
    shelf: Shelf,
    agents: Sequence[AgentFolder],
    text: str,
    type: SearchType,
    notices: list[str],
) -> Meaning:
    meaning, is_wanted = Meaning(), type != "keyword"
    try:
        meaning.model_id = shelf.model_id()
        survey, others = _survey(registry, snapshots, agents, meaning.model_id, with_vectors=is_wanted)
        # Rounded down, so that 1 means all.
        meaning.coverage = survey.embedded * 10_000 // survey.messages / 10_000 if survey.messages else 1.0
        if is_wanted and others:
            notices.append(
                f"Searched by keyword only, as another model made their vectors: {', '.join(others)}. "
                "`tellback index` embeds them again."
            )
        elif is_wanted and survey.messages and not survey.embedded:
            notices.append("Nothing is embedded yet; `tellback index` adds search by meaning.")
        if survey.total is not None and text:
            meaning.vector = _without_background(
                shelf.embedder().embed([text])[0], survey.total, survey.passages
            )
    except EmbeddingUnavailable as error:
        if type == "semantic":
            raise
        if type == "hybrid":
            notices.append(f"Searched by keyword only. {error}")
    return meaning


def _survey(
    registry: Registry,
    snapshots: Snapshots,
    agents: Sequence[AgentFolder],
    model_id: str,
    *,
    with_vectors: bool,
) -> tuple[_Survey, list[str]]:
    """With the agents whose vectors are another model's."""
    survey, others = _Survey(), []

    def add(agent: AgentFolder, database: Database) -> None:
        messages, model = (
            len(snapshots.catalog(database).tables["dialogue"].documents),
            backlog.model(database),
        )
        survey.messages += messages
        if model != model_id:
            others.extend([agent.id] if model else [])
            return
        survey.embedded += max(messages - backlog.count(database), 0)
        if with_vectors:
            stored, total = snapshots.vectors(database)
            if len(stored.passages) and (survey.total is None or survey.total.shape == total.shape):
                survey.passages += len(stored.passages)
                survey.total = total.astype(np.int64) + (0 if survey.total is None else survey.total)

    list(registry.ask_each(agents, add))
    return survey, others


def _without_background(vector: Floats, total: Integers, passages: int) -> Floats:
    """Take out what the query shares with everything, so that bland messages are not near to every query."""
    length = np.linalg.norm(total)
    if total.shape != vector.shape or not length:
        return vector
    background = total / length
    trust = passages / (passages + _PASSAGES_FOR_HALF_TRUST)
    distinctive: Floats = vector - trust * (vector @ background) * background
    return distinctive.astype(np.float32)
