"""Checks what lies around the agents: settings, tombstones, the model, the sources, hooks and Graphiti."""

import os
import time
from collections.abc import Iterator
from functools import partial

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.bindings import Bindings
from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.agents.staging import staging
from tellback.core.errors import (
    AgentUnavailable,
    EmbeddingUnavailable,
    GraphUnavailable,
    InvalidInput,
    TellbackError,
)
from tellback.core.files import read_json_object
from tellback.core.run import Run
from tellback.embedding import embedder_id, load_embedder, model_files
from tellback.embedding.models import is_repository
from tellback.features.doctor import RUN_FIX, Issue
from tellback.features.forget import finish_forgetting
from tellback.features.hook_failures import last_failure
from tellback.ingest.indexer import survey_once
from tellback.ingest.plan import scan
from tellback.ingest.sources import HOW_TO_FOLLOW, IF_GONE, unfollowed_logs
from tellback.integrations.graphiti import check_ready
from tellback.integrations.graphiti.status import graph_status
from tellback.store import backlog, reading, tombstones

_HOOK_FAILURE_SHOWN_SECONDS = 7 * 24 * 3600


def check_settings(registry: Registry) -> Iterator[Issue]:
    yield from _check_state(registry.home)
    for folder in registry.home.settings().agent_folders:
        if not os.path.isdir(folder):
            advice = "Bring it back, or take it out of `agent_folders` in config.json."
            yield Issue("warning", f"The history folder {folder} is gone.", advice)
    for agent in registry.agents():
        try:
            read_json_object(agent.path / "config.json")
        except (InvalidInput, OSError) as error:
            yield Issue(
                "warning", str(error), "Mend it, so that new sessions find this project.", agent=agent.id
            )


def _check_state(home: Home) -> Iterator[Issue]:
    try:
        if not home.state.agrees_with_copy():
            problem = f"{home.state.path} and {tombstones.FILE} beside it differ on what was forgotten."
            yield Issue("warning", problem, RUN_FIX, partial(_repair_state, home, is_damaged=False))
    except AgentUnavailable as error:
        if error.status != "damaged":
            raise
        problem = f"{home.state.path}, which lists what was forgotten, is damaged."
        yield Issue("fault", problem, RUN_FIX, partial(_repair_state, home, is_damaged=True))


def _repair_state(home: Home, *, is_damaged: bool) -> str:
    with home.lock("forget"), staging(home.path) as scratch:
        had_whole_copy = home.state.repair(scratch)
    done = f"Built {home.state.path.name} and {tombstones.FILE} anew."
    if is_damaged and not had_whole_copy:
        return f"{done} Neither was whole, so a project that you have forgotten may be indexed again."
    return done


def check_projects(registry: Registry) -> Iterator[Issue]:
    """Name the merges that would make one agent of each project that is split."""
    survey_once(registry)
    for uuids in Bindings(registry.home.settings()).split_projects():
        pieces = [agent for agent in registry.agents() if agent.uuid in uuids]
        sizes = dict(ask_each(pieces, lambda _, database: reading.last_row(database)))
        if len(sizes) > 1:
            into, *others = sorted(sizes, key=lambda agent: -sizes[agent])
            commands = "; ".join(f"tellback merge {other.id} {into.id}" for other in others)
            problem = (
                f"Its history is split over {len(sizes)} projects, which share a repository or a folder."
            )
            yield Issue("warning", problem, f"Join them: `{commands}`.", agent=into.id)


def check_forgetting(registry: Registry) -> Iterator[Issue]:
    registry.home.tombstones()  # raises if they are damaged
    for agent in registry.agents():
        if agent.awaits_purge():
            problem = (
                "A `forget` was cut short, or a backup was put back, so its files may still hold the text."
            )
            yield Issue("fault", problem, RUN_FIX, partial(_finish_forgetting, registry, agent), agent.id)


def _finish_forgetting(registry: Registry, agent: LocalAgent) -> str:
    if fault := finish_forgetting(registry).get(agent):
        raise TellbackError(fault)
    return "Finished forgetting."


def check_model(registry: Registry) -> Iterator[Issue]:
    """Check that the model answers, without ever downloading it."""
    settings, models = registry.embedding(), registry.home.path / "models"
    if not settings.url and is_repository(settings.model) and not model_files(settings, models):
        problem = f"The embedding model {settings.model} is not on this machine, so search goes by keyword."
        yield Issue("warning", problem, "Run `tellback index` to download it.")
        return
    try:
        embedder = load_embedder(settings, models_folder=models)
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
            yield Issue("warning", f"The source {source.path} is gone.", IF_GONE)
            continue
        run = Run()
        closed = [file.path for file in scan(source.path, run) if not os.access(file.path, os.R_OK)]
        if closed := [*(problem.file for problem in run.report.problems), *closed]:
            more = f", nor {len(closed) - 1:,} more in that source" if len(closed) > 1 else ""
            yield Issue("fault", f"{closed[0]} cannot be read{more}.", "Check the permissions.")


def check_hooks(registry: Registry) -> Iterator[Issue]:
    failure = last_failure(registry.home.path)
    if failure and 0 <= time.time() - failure.time < _HOOK_FAILURE_SHOWN_SECONDS:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(failure.time))
        problem = f"`{failure.command}` last failed on {when}: {failure.reason.rstrip('.')}."
        advice = "The tool went on without it. If it recurs, run `tellback index` and `tellback setup`."
        yield Issue("warning", problem, advice)


def check_tracking(registry: Registry) -> Iterator[Issue]:
    log = registry.home.settings().conversation_tracking.log_path()
    if log and not os.path.exists(log):
        yield Issue("warning", f"The log {log} does not exist.", "Check conversation_tracking.jsonl_path.")


def check_graphiti(registry: Registry) -> Iterator[Issue]:
    settings = registry.home.settings().graphiti
    if settings is None:
        return
    try:
        check_ready(settings)
    except GraphUnavailable as error:
        yield Issue("warning", str(error), "Until then, episodes wait in the outbox.")
        return
    status, advice = graph_status(registry), "Run `tellback graphiti send`."
    if status.last_error:
        yield Issue("warning", status.last_error, advice)
    if status.to_remove:
        yield Issue("warning", "The graph still holds something that was forgotten.", advice)
