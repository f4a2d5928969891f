"""Keeps this machine's part of a sync folder up to date: a masked copy of each log, and the tombstones."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.bindings import Bindings
from tellback.agents.registry import Registry
from tellback.agents.staging import staging
from tellback.archive import copies
from tellback.archive.copies import CopyWriter, Sent
from tellback.archive.rewrite import KeptCopy, Rules, open_copy
from tellback.core.records import Session, digest
from tellback.core.results import SyncReport
from tellback.features.sync.folder import Manifest, SharedAgent, SharedLog, SyncFolder, files_of, size_of
from tellback.features.sync.matching import is_excluded
from tellback.features.transfer import Copier
from tellback.ingest.routing import Router
from tellback.privacy.masking import MASKER_VERSION
from tellback.privacy.scrub import Scrubber, masked_id
from tellback.privacy.tombstones import TombstoneFilter
from tellback.store import history, logs, tombstones
from tellback.store.database import Database
from tellback.store.instructions import holds_imports
from tellback.store.logs import LogRow


def send_logs(registry: Registry, folder: SyncFolder, report: SyncReport) -> Manifest:
    """Write what has changed. The files of an agent that cannot be read or purged are withdrawn."""
    home = registry.home
    # Nothing can be forgotten between the reading of a log and the saving of the tombstones.
    with home.lock("forget"), staging(home.path) as scratch:
        bindings, sender = Bindings(home.settings()), _Sender(registry, folder, report, scratch)
        agents = registry.agents()
        report.excluded = [
            each.id for each in agents if is_excluded(registry, bindings.folders_of(each.uuid))
        ]
        agents = [each for each in agents if each.id not in report.excluded]
        manifest = Manifest(
            tombstones=[each for each in tombstones.all_stored(home.state.rows) if each.kind != "request"]
        )
        for agent, shared in ask_each(agents, sender.logs_of, report.notices):
            uuids = registry.uuids_of(agent)
            folders = list(map(masked_id, bindings.folders_of(agent.uuid)))
            repositories = list(map(masked_id, bindings.repositories_of(agent.uuid)))
            manifest.agents.append(SharedAgent(masked_id(agent.id), uuids, folders, repositories, shared))
        # Another machine makes one agent of a split project, and the first piece names it on both.
        manifest.agents.sort(key=lambda agent: -sum(log.size for log in agent.logs))
        sender.target.sync()
        folder.publish(manifest)
    return manifest


class _Sender:
    def __init__(self, registry: Registry, folder: SyncFolder, report: SyncReport, scratch: Path) -> None:
        self.target = CopyWriter(folder.own_folder)
        self._folder, self._report, self._scratch = folder, report, scratch
        self._router = Router(registry, []) if registry.home.settings().exclude else None
        scrubber = Scrubber(None)
        self._rules = Rules(
            reword=scrubber.data, leaks=scrubber.finds_any, reword_path=scrubber.text, closes=True
        )
        agents = folder.own.agents if folder.own else []
        self._earlier = {(log.sent.machine, log.sent.log): log for agent in agents for log in agent.logs}

    def logs_of(self, agent: LocalAgent, database: Database) -> list[SharedLog]:
        if agent.awaits_purge(database):
            return []
        purges = len(tombstones.TombstoneTable(database.rows).keys("request", "", -1))
        shared = []
        for sent, rows in self._logs_to_send(agent, database):
            earlier = self._earlier.get((sent.machine, sent.log))
            if any(self._is_excluded(agent, database, row) for row in rows):
                self._report.excluded += [] if agent.id in self._report.excluded else [agent.id]
            elif (
                earlier and earlier.made_from == _made_from(rows, earlier, purges) and self._is_there(earlier)
            ):
                shared.append(earlier)
            elif (log := self._write(agent, database, rows, sent, earlier, purges)).files:
                shared.append(log)
                self._report.sent += 1
        return shared

    def _logs_to_send(self, agent: LocalAgent, database: Database) -> Iterator[tuple[Sent, list[LogRow]]]:
        """Yield this machine's own logs, and those that it has from machines that do not use this folder."""
        rows = logs.all_logs(database)
        present = (log.copy for log in rows if copies.size_of(agent.conversations, log.copy) > 0)
        headers = dict(copies.in_order(agent.conversations, present))
        passed_on: defaultdict[Sent, list[LogRow]] = defaultdict(list)
        for log in rows:
            header = headers.get(log.copy)
            if not (header and header.sent):
                # Two copies can have one origin, as after an import of a later export.
                name = digest(header.origin or log.copy, str(header.kept)) if header else digest(log.copy)
                yield Sent(self._folder.machine, name, digest(log.copy, str(MASKER_VERSION))), [log]
            elif header.sent.machine not in self._folder.machines:
                passed_on[header.sent].append(log)
        yield from passed_on.items()

    def _is_excluded(self, agent: LocalAgent, database: Database, log: LogRow) -> bool:
        """Judge a log as indexing would, since an agent can hold more than its project's folders."""
        if self._router is None:
            return False
        cwds: Sequence[str | None] = logs.cwds_of(database, log) or [_first_cwd(agent, log)]
        return any(self._router.is_excluded(Path(log.path), cwd) for cwd in cwds)

    def _is_there(self, log: SharedLog) -> bool:
        """Go by sizes, as reading would make a cloud folder download every file."""
        return size_of(self._folder.own_folder, log.files) == log.size

    def _write(
        self,
        agent: LocalAgent,
        database: Database,
        rows: list[LogRow],
        sent: Sent,
        earlier: SharedLog | None,
        purges: int,
    ) -> SharedLog:
        folder, scratch = agent.conversations, self._scratch / "journals"
        copier = Copier(
            database,
            folder,
            self.target,
            agent.tombstones(database),
            self._rules,
            partial(_name, self.target.folder),
        )
        messages = [each for log in rows for each in history.origins_in(database, log.id)]
        copied = copier.copy({log.copy: log.copy_size for log in rows}, scratch, messages)
        shutil.rmtree(scratch, ignore_errors=True)
        files = {
            name: checksum
            for each in copied
            for name, checksum in files_of(self.target.folder, each.name).items()
        }
        log = SharedLog(sent, "", sorted(set().union(*(each.written.sessions for each in copied))), files)
        log.size = size_of(self.target.folder, files)
        log.made_from = _made_from(rows, log, purges)
        log.is_imported = holds_imports(database) and not all(row.is_current for row in rows)
        if sent.machine == self._folder.machine:
            after = earlier.sent.time + 1 if earlier else 0  # a clock may have been put back
            edition = digest(sent.edition, str(purges if _has_journal(log) else 0))
            log.sent = structs.replace(sent, edition=edition, time=max(time.time_ns(), after))
        return log


def _first_cwd(agent: LocalAgent, log: LogRow) -> str | None:
    """Ask the copy itself, as the database does not know the sessions of a log that only repeats another."""
    copy = open_copy(agent.conversations, log.copy, TombstoneFilter())
    records = (record for _, line in (copy.lines() if copy else ()) for record in line.records)
    return next((each.cwd for each in records if isinstance(each, Session) and each.cwd), None)


def _name(folder: Path, copy: KeptCopy) -> str:
    """Return a name that tells nothing, and that no earlier version had: it may still be on its way."""
    return copies.new_name(folder, "", copies.JOURNAL if copy.header.part == copies.JOURNAL else "log")


def _made_from(rows: list[LogRow], log: SharedLog, purges: int) -> str:
    copied = (f"{row.copy} {row.lines}" for row in rows)
    return digest(*copied, str(MASKER_VERSION), str(purges if _has_journal(log) else 0))


def _has_journal(log: SharedLog) -> bool:
    """Tell whether it may have text from the database, which a purge can change while the log stays."""
    return any(name.startswith(copies.JOURNAL) for name in log.files)
