"""Checks what lies around the agents: settings, tombstones, the model and the sources."""

import os
from collections.abc import Iterator
from functools import partial

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.core.errors import EmbeddingUnavailable, InvalidInput, TellbackError
from tellback.core.files import read_json_object
from tellback.core.run import Run
from tellback.embedding import embedder_id, load_embedder, model_files
from tellback.embedding.models import is_repository
from tellback.features.doctor.issues import RUN_FIX, Issue
from tellback.features.forget.pending import finish_forgetting_if_begun
from tellback.ingest.scan import scan
from tellback.ingest.sources import HOW_TO_FOLLOW, unfollowed_logs
from tellback.privacy.tombstones import load_tombstones
from tellback.store import backlog


def check_settings(registry: Registry) -> Iterator[Issue]:
    for folder in registry.home.settings().agent_folders:
        if not os.path.isdir(folder):
            advice = "Bring it back, or take it out of `agent_folders` in config.json."
            yield Issue("warning", f"The agent folder {folder} is gone.", advice)
    for agent in registry.agents():
        try:
            read_json_object(agent.path / "config.json")
        except (InvalidInput, OSError) as error:
            yield Issue(
                "warning", str(error), "Mend it, so that new sessions find the agent.", agent=agent.id
            )


def check_forgetting(registry: Registry) -> Iterator[Issue]:
    load_tombstones(registry.home.path)  # raises if they are damaged
    for agent in registry.agents():
        if load_tombstones(agent.path).pending:
            problem = "A `forget` was cut short, so its files may still hold the text."
            yield Issue("fault", problem, RUN_FIX, partial(_finish_forgetting, registry, agent), agent.id)


def _finish_forgetting(registry: Registry, agent: LocalAgent) -> str:
    if fault := finish_forgetting_if_begun(registry).get(agent):
        raise TellbackError(fault)
    return "Finished forgetting."


def check_model(registry: Registry) -> Iterator[Issue]:
    """It never downloads."""
    settings, models = registry.home.settings().embedding, registry.home.path / "models"
    if not settings.url and is_repository(settings.model) and not model_files(settings, models):
        problem = f"The embedding model {settings.model} is not on this machine, so search goes by keyword."
        yield Issue("warning", problem, "Run `tellback index` to download it.")
        return
    try:
        embedder = load_embedder(settings, models_folder=models, download=False, notify=lambda text: None)
        try:
            embedder.embed(["ready"])
        finally:
            embedder.close()
    except EmbeddingUnavailable as error:
        yield Issue("fault", str(error), "Until then, search goes by keyword.")
        return
    for agent, model in ask_each(registry.agents(), lambda _, database: backlog.model(database)):
        if model not in (None, embedder_id(settings)):
            problem = f"Its vectors are of another model ({model}), so it is searched by keyword."
            yield Issue("warning", problem, "Run `tellback index`.", agent=agent.id)


def check_sources(registry: Registry) -> Iterator[Issue]:
    sources = registry.home.settings().sources
    if not sources and not registry.agents():
        yield Issue("note", "The library is empty.", "Run `tellback index`.")
    elif problem := unfollowed_logs(registry.home.settings()):
        yield Issue("warning", problem, HOW_TO_FOLLOW)
    for source in sources:
        if not os.path.lexists(source.path):
            advice = "What was read from it is kept. If it is gone for good, take it out of config.json."
            yield Issue("warning", f"The source {source.path} is gone.", advice)
            continue
        run = Run()
        closed = [file.path for file in scan(source.path, run) if not os.access(file.path, os.R_OK)]
        if closed := [*(problem.file for problem in run.report.problems), *closed]:
            more = f", nor {len(closed) - 1:,} more in that source" if len(closed) > 1 else ""
            yield Issue("fault", f"{closed[0]} cannot be read{more}.", "Check the permissions.")
