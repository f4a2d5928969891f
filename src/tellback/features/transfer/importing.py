"""Imports an export. Its database is never adopted: rows are copied into one that Tellback made."""

import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tellback.agents.agent import (
    DATABASE,
    LocalAgent,
    ask_each,
    clean_id,
    create_agent,
    read_config,
    unique_id,
)
from tellback.agents.discovery import find_agent
from tellback.agents.projects import project_of
from tellback.agents.registry import Registry, bound_agent
from tellback.agents.staging import deliver, staging
from tellback.core.errors import AgentUnavailable, EmbeddingUnavailable, InvalidInput, NotFound, TellbackError
from tellback.core.files import make_private_folder
from tellback.core.results import ImportReport
from tellback.core.run import Run, as_text
from tellback.core.settings import DEFAULT_MODEL
from tellback.embedding import embedder_id, model_files
from tellback.embedding.models import files_in, is_default_model
from tellback.features.transfer.export_file import Manifest, Refused, unpack_archive
from tellback.features.transfer.merge import merge
from tellback.ingest.batch import Batch
from tellback.ingest.swap import Swap, settle, swapping
from tellback.privacy.tombstones import FILE as TOMBSTONES
from tellback.store import backlog, history, reading
from tellback.store.database import Database, explained

RESUMABLE_TOOLS = ("claude-code", "codex")


def import_archive(registry: Registry, file: Path, name: str | None, workdir: Path | None) -> ImportReport:
    if workdir is not None and not workdir.is_dir():
        raise NotFound(f"There is no folder {str(workdir)!r} to tie the agent to; check the path.")
    if name is not None and not name.strip():
        raise InvalidInput("The agent's new name is empty; give one.")
    with staging(registry.home.path) as scratch:
        unpacked = scratch / "archive"
        make_private_folder(unpacked)
        manifest = unpack_archive(file, unpacked)
        try:
            with Database(unpacked / DATABASE) as source, explained(source.path):
                history.check_quickly(source)
                agent, report = _import(registry, manifest, source, name, scratch)
        except AgentUnavailable as error:
            if str(unpacked) not in str(error) or error.status == "disk_full":
                raise
            if error.status == "too_new":
                raise TellbackError(str(error).replace(str(unpacked / DATABASE), str(file))) from None
            raise Refused(file, "its database is damaged or not Tellback's") from None
        _offer_model(registry, manifest, unpacked / "model", report)
    if workdir is not None:
        report.notices.append(_bind(registry, agent, workdir))
    _describe(agent, report)
    return report


def _import(
    registry: Registry, manifest: Manifest, source: Database, name: str | None, scratch: Path
) -> tuple[LocalAgent, ImportReport]:
    unpacked, agents = source.path.parent, registry.agents()
    identities = dict(ask_each(agents, lambda _, db: (db.meta("uuid"), db.meta("imported_uuid"))))
    same = [agent for agent, known in identities.items() if manifest.uuid in known]
    existing = find_agent(agents, clean_id(name)) if name else next(iter(same), None)
    if existing and existing not in same:
        raise TellbackError(f"Another agent is called {existing.id} already; choose another name.")

    def fill(swap: Swap) -> ImportReport:
        report = ImportReport(agent=swap.batch.agent.id, merged=existing is not None)
        merge(source, unpacked, swap, report, registry.home.path)
        return report

    if existing:
        with swapping(existing) as swap:
            report = fill(swap)
        _add_own_files(unpacked, existing)
        return existing, report
    # A second name for an agent that is here already makes a copy, which needs an identity of its own.
    identity = str(uuid.uuid4()) if same or any(a.uuid == manifest.uuid for a in agents) else manifest.uuid
    taken = [agent.id for agent in agents] + [path.name for path in (registry.home.agents_folder).glob("*")]
    agent_id = unique_id(name or manifest.agent, taken)
    return _add_agent(
        registry, create_agent(registry.home, scratch / "agent", agent_id, identity), manifest, unpacked, fill
    )


def _add_agent(
    registry: Registry,
    staged: LocalAgent,
    manifest: Manifest,
    unpacked: Path,
    fill: Callable[[Swap], ImportReport],
) -> tuple[LocalAgent, ImportReport]:
    _add_own_files(unpacked, staged)
    with Database(staged.database) as database, explained(staged.database):
        batch = Batch(staged, database, Run(), atomic=True)
        database.set_meta("imported_uuid", manifest.uuid)
        report = fill(Swap(batch))
        batch.commit()
        settle(staged.conversations, database)
    make_private_folder(registry.home.agents_folder)
    staged.path.rename(registry.home.agents_folder / staged.id)
    return registry.agent(staged.id), report


def _add_own_files(unpacked: Path, agent: LocalAgent) -> None:
    """The sender's settings and, from a raw export, their other files. Nothing here is overwritten."""
    agent.update_config(**(read_config(unpacked) | agent.read_config()))
    for path in unpacked.iterdir() if agent.owns_folder else ():
        # Tombstones decide what the library indexes, which no archive may.
        is_ours = path.name.lower().startswith((DATABASE, TOMBSTONES))
        if path.is_file() and not is_ours and not (agent.path / path.name).exists():
            deliver(path, agent.path / path.name)


def _offer_model(registry: Registry, manifest: Manifest, folder: Path, report: ImportReport) -> None:
    """A bundled model is taken only if it is the one that this library is set to use, and lacks."""
    settings, models = registry.home.settings().embedding, registry.home.path / "models"
    if manifest.model is None or settings.url or model_files(settings, models):
        return
    files = files_in(folder)
    is_genuine = files and (settings.model != DEFAULT_MODEL or is_default_model(files))
    if is_genuine and manifest.model == settings.model:
        make_private_folder(models)
        target = models / settings.model.replace("/", "--")
        shutil.rmtree(target, ignore_errors=True)
        folder.rename(target)
        report.notices.append(f"Installed the bundled embedding model {settings.model}.")
    else:
        report.notices.append(
            f"The bundled model was not installed, as it is not this library's {settings.model}."
        )


def _bind(registry: Registry, agent: LocalAgent, workdir: Path) -> str:
    """Returns what to tell the user."""
    project = project_of(str(workdir.resolve()))
    before = bound_agent(registry.agents(), registry.home.settings(), project)
    with registry.home.changing_settings() as settings:
        settings.projects[project] = str(agent.uuid)
    agent.update_config(working_directories=[project])
    earlier = f" Those so far stay in {before.id}." if before and before.uuid != agent.uuid else ""
    return f"New sessions in {as_text(project)} join {agent.id}.{earlier}"


def _describe(agent: LocalAgent, report: ImportReport) -> None:
    with agent.read() as database:
        sessions = reading.recent_sessions(database, agent.id, 100)
        model, waiting = backlog.model(database), backlog.count(database)
    report.latest_session = next((each.session_id for each in sessions if each.tool in RESUMABLE_TOOLS), None)
    settings = agent.home.settings().embedding
    with suppress(EmbeddingUnavailable):
        if waiting or model not in (None, embedder_id(settings)):
            report.notices.append(
                "Some of it has no vectors of this library's model; `tellback index` adds them."
            )
        elif not settings.url and not model_files(settings, agent.home.path / "models"):
            report.notices.append("Search goes by keyword until `tellback index` has downloaded the model.")
