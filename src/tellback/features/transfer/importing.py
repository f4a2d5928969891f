"""Imports an export: its logs are copied and indexed. Its database gives vectors, and is never adopted."""

import itertools
import shutil
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from tellback.agents.agent import (
    CONVERSATIONS,
    DATABASE,
    LocalAgent,
    ask_each,
    clean_id,
    create_agent,
    read_config,
    unique_id,
)
from tellback.agents.bindings import Bindings
from tellback.agents.identity import project_on_disk
from tellback.agents.projects import project_of
from tellback.agents.registry import Registry, find_agent
from tellback.agents.staging import deliver, staging
from tellback.archive import copies
from tellback.archive.lines import Line
from tellback.archive.rewrite import KeptCopy, Rules
from tellback.core.errors import AgentUnavailable, EmbeddingUnavailable, InvalidInput, NotFound, TellbackError
from tellback.core.files import make_private_folder
from tellback.core.records import JOURNAL_TOOL, Record
from tellback.core.results import ImportReport
from tellback.core.run import as_text
from tellback.embedding import embedder_id, model_files
from tellback.embedding.models import files_in, is_genuine
from tellback.embedding.worker import reuse_vectors
from tellback.features.transfer import Copied, Copier
from tellback.features.transfer.export_file import Manifest, Refused, unpack_archive
from tellback.ingest.replay import replay
from tellback.ingest.swap import Swap, swapping
from tellback.readers.journal import JournalMessage, JournalSession, JournalTitle, JournalUsage
from tellback.store import backlog, history, logs, reading, repair
from tellback.store.database import Database, explained
from tellback.store.logs import LogRow
from tellback.store.tombstones import FORMAT_1_FILE

RESUMABLE_TOOLS = ("claude-code", "codex")


def import_archive(registry: Registry, file: Path, name: str | None, workdir: Path | None) -> ImportReport:
    if workdir is not None and not workdir.is_dir():
        raise NotFound(f"There is no folder {str(workdir)!r} to tie the project to; check the path.")
    if name is not None and not name.strip():
        raise InvalidInput("The project's new name is empty; give one.")
    with staging(registry.home.path) as scratch:
        unpacked = scratch / "archive"
        make_private_folder(unpacked)
        manifest = unpack_archive(file, unpacked)
        try:
            with Database(unpacked / DATABASE) as source, explained(source.path):
                repair.check_quickly(source)
                history.check_values(source)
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
    home, unpacked, agents = registry.home, source.path.parent, registry.agents()
    identities = dict(ask_each(agents, lambda _, db: (db.meta("uuid"), db.meta("imported_uuid"))))
    same = [agent for agent, known in identities.items() if manifest.uuid in known]
    same += registry.with_any_uuid(agents, [manifest.uuid])
    existing = find_agent(agents, clean_id(name)) if name else next(iter(same), None)
    if existing and existing not in same:
        raise TellbackError(f"Another project is called {existing.id} already; choose another name.")

    # A second name for an agent that is here already makes a copy, which needs an identity of its own.
    identity = str(uuid.uuid4()) if same else manifest.uuid
    taken = [agent.id for agent in agents] + [path.name for path in home.agents_folder.glob("*")]
    agent = existing or create_agent(
        home, scratch / "agent", unique_id(name or manifest.agent, taken), identity
    )
    report = ImportReport(agent=agent.id, merged=existing is not None)
    if not existing:
        agent.adopt_tombstones()  # of an agent that was forgotten here
    with swapping(agent) as swap:
        if not existing:
            swap.batch.database.set_meta("imported_uuid", manifest.uuid)
        _Merge(swap).run(source, scratch, report)
    _add_own_files(unpacked, agent)
    if not existing:
        home.close()  # an open database is never renamed
        make_private_folder(home.agents_folder)
        agent.path.rename(home.agents_folder / agent.id)
    return registry.agent(agent.id), report


def _add_own_files(unpacked: Path, agent: LocalAgent) -> None:
    """Add the sender's settings and, from a raw export, their other files. Nothing is overwritten."""
    agent.update_config(**(read_config(unpacked) | agent.read_config()))
    for path in unpacked.iterdir() if agent.owns_folder else ():
        # Tombstones decide what the library indexes, which no archive may.
        is_ours = path.name.lower().startswith((DATABASE, FORMAT_1_FILE))
        if path.is_file() and not is_ours and not (agent.path / path.name).exists():
            deliver(path, agent.path / path.name)


def _offer_model(registry: Registry, manifest: Manifest, folder: Path, report: ImportReport) -> None:
    """Install a bundled model, if it is the one that this library is set to use and lacks."""
    settings, models = registry.embedding(), registry.home.path / "models"
    if manifest.model is None or settings.url or model_files(settings, models):
        return
    files = files_in(folder, settings.model)
    if files and is_genuine(settings.model, files) and manifest.model == settings.model:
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
    """Make a project's new sessions join the agent, and return what to tell the user."""
    project = as_text(project_of(str(workdir.resolve())))
    before = registry.agent_of_folder(workdir)
    with registry.home.changing_settings() as settings:
        Bindings(settings).bind(str(agent.uuid), project_on_disk(project), takes_over=True)
    agent.update_config(working_directories=[project])
    earlier = f" Those so far stay in {before.id}." if before and before.uuid != agent.uuid else ""
    return f"New sessions in {project} join {agent.id}.{earlier}"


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


class _Merge:
    """Adds the logs of an unpacked export to an agent's archive and indexes them, inside one transaction."""

    def __init__(self, swap: Swap) -> None:
        self._swap, self._batch = swap, swap.batch
        self._begun = itertools.count(time.time_ns())
        self._earlier: defaultdict[str, list[tuple[LogRow, copies.Header]]] = defaultdict(list)
        folder = self._batch.agent.conversations
        for log in logs.all_logs(self._batch.database):
            is_log = log.tool != JOURNAL_TOOL and copies.size_of(folder, log.copy) > 0
            if is_log and (header := copies.read_header(folder / log.copy)):
                self._earlier[header.origin or log.copy].append((log, header))

    def run(self, source: Database, scratch: Path, report: ImportReport) -> None:
        swap, batch, theirs = self._swap, self._batch, source.path.parent / CONVERSATIONS
        copier = Copier(
            source,
            theirs,
            swap.ready,
            batch.tombstones,
            Rules(self._is_wanted, closes=True),
            self._name,
            is_import=True,
        )
        outdated: dict[str, list[LogRow]] = {}
        for copied in copier.copy(copies.list_copies(theirs), scratch / "journals"):
            if report.merged and not self._has_news(copied):
                swap.ready.remove(copied.name)
            else:
                outdated[copied.name] = self._superseded(copied)
        swap.move_in()
        for name, header in copies.in_order(batch.agent.conversations, outdated):
            replay(batch, name, header)
            for old in outdated[name]:
                new = logs.log_of_copy(batch.database, name) or old
                logs.move_messages(batch.database, logs.messages_of(batch.database, old).values(), new)
                logs.delete_log(batch.database, old)
        batch.flush()
        report.passages = reuse_vectors(source, batch.database)
        report.messages, report.sessions = batch.run.report.messages, batch.run.report.sessions
        if refused := sum(batch.tombstones.has("session", each) for each in reading.session_ids(source)):
            report.notices.append(f"Left out {refused} of its sessions, which were forgotten here.")

    def _name(self, copy: KeptCopy) -> str:
        """Name a new copy, and place it after those that are here, or else beside its earlier version."""
        places = [header.kept + 1 for _, header in self._earlier[copy.origin]]
        copy.header = structs.replace(copy.header, kept=max(places, default=next(self._begun)), sent=None)
        return copies.new_name(self._batch.agent.conversations, copy.header.path, copy.header.part)

    def _is_wanted(self, line: Line, uids: list[str], place: str) -> bool:
        """Refuse a journal's old lines, and any that had a cut: this version could still hold the text."""
        return not (
            self._batch.tombstones.has("place", place, *uids) or any(map(self._is_known, line.records))
        )

    def _is_known(self, record: Record) -> bool:
        """Tell whether a journal's entry is here. Only news are added, as a chat may go on here too."""
        if isinstance(record, JournalMessage | JournalUsage):
            uid = record.key if isinstance(record, JournalMessage) else record.message_key
            return bool(uid and self._batch.writer.find(uid))
        if isinstance(record, JournalSession | JournalTitle):
            known = reading.read_session(self._batch.database, "", record.session_id or "")
            return known is not None and bool(known.cwd or not getattr(record, "cwd", None))
        return False

    def _has_news(self, copied: Copied) -> bool:
        written = copied.written
        if copied.original.header.tool == JOURNAL_TOOL or not all(map(self._batch.writer.find, written.uids)):
            return True
        earlier = self._earlier[copied.original.origin]  # or else it may be a log that holds only titles
        return all(log.lines < written.length for log, _ in earlier) if earlier else not written.uids

    def _superseded(self, copied: Copied) -> list[LogRow]:
        """Retire earlier imports of a log that this one has all of. An exact copy never gives way."""
        superseded = [
            log
            for log, _ in self._earlier.pop(copied.original.origin, [])
            if not (
                log.is_exact
                or log.is_current
                or copied.written.has_dropped_lines
                or copied.written.is_damaged
            )
            and log.lines <= copied.written.length
            and logs.messages_of(self._batch.database, log).keys() <= copied.written.uids
        ]
        for log in superseded:
            self._swap.retire(log.copy)
        return superseded
