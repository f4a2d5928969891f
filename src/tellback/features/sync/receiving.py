"""Mirrors the other machines' logs into the archives here. A newer version replaces the one before it."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.agents.staging import staging
from tellback.archive import copies
from tellback.archive.copies import Header, Sent
from tellback.archive.rewrite import KeptCopy, Rules, rewrite_copy
from tellback.core.errors import AgentUnavailable, TellbackError
from tellback.core.results import SyncReport
from tellback.features.sync.folder import SharedLog, SyncFolder
from tellback.features.sync.matching import Offer
from tellback.ingest.replay import rebuild, replay, replay_unread_copies
from tellback.ingest.swap import Swap, swapping
from tellback.store import logs, reading
from tellback.store.instructions import note_imports
from tellback.store.rescue import rescue_messages


class _Mirror(NamedTuple):
    """A copy here of another machine's log."""

    agent: LocalAgent
    name: str
    kept: int
    sent: Sent


class _Wanted(NamedTuple):
    machine: str
    """The one in whose folder it lies, which may only be passing it on."""
    log: SharedLog
    mirrors: list[_Mirror]


def receive_logs(registry: Registry, folder: SyncFolder, offers: Sequence[Offer], report: SyncReport) -> None:
    for agent, wanted in _plan(registry, folder, offers).items():
        try:
            with staging(registry.home.path) as scratch, swapping(agent) as swap:
                added = _Receiver(swap, folder, report).run(wanted, scratch)
        except AgentUnavailable as error:
            if error.status == "disk_full":
                raise
            report.notices.append(f"Left out the project {agent.id}: {error}")
        else:
            report.messages += added
            report.agents += [agent.id] if added else []


def _plan(registry: Registry, folder: SyncFolder, offers: Sequence[Offer]) -> dict[LocalAgent, list[_Wanted]]:
    """Return the newest version of each log that is not here yet, under the agent that it goes to."""
    mirrors: defaultdict[tuple[str, str], list[_Mirror]] = defaultdict(list)
    for mirror in (each for agent in registry.agents() for each in _mirrors(agent)):
        mirrors[mirror.sent.machine, mirror.sent.log].append(mirror)
    newest: dict[tuple[str, str], tuple[Offer, SharedLog]] = {}
    for offer in offers:
        for log in (log for log in offer.logs if log.sent.machine != folder.machine):
            key = log.sent.machine, log.sent.log
            rivals = [each.sent for each in mirrors[key]] + [
                each.sent for _, each in filter(None, [newest.get(key)])
            ]
            if all(log.sent.time > each.time for each in rivals):
                newest[key] = offer, log
    plan: defaultdict[LocalAgent, list[_Wanted]] = defaultdict(list)
    for key, (offer, log) in newest.items():
        agent = mirrors[key][0].agent if mirrors[key] else offer.agent
        plan[agent].append(
            _Wanted(offer.machine, log, [each for each in mirrors[key] if each.agent == agent])
        )
    return plan


def _mirrors(agent: LocalAgent) -> Iterator[_Mirror]:
    folder = agent.conversations
    if (folder / copies.SWAP).exists():  # a killed run's copies do not count
        with swapping(agent):
            pass
    for name, header in copies.in_order(folder, copies.list_copies(folder)):
        if header.sent:
            yield _Mirror(agent, name, header.kept, header.sent)


class _Receiver:
    """Adds logs to one agent, inside one transaction."""

    def __init__(self, swap: Swap, folder: SyncFolder, report: SyncReport) -> None:
        self._swap, self._batch = swap, swap.batch
        self._folder, self._report = folder, report
        self._begun = itertools.count(time.time_ns())

    def run(self, wanted: Sequence[_Wanted], scratch: Path) -> int:
        """Return how many messages are new."""
        swap, batch, database = self._swap, self._batch, self._batch.database
        replay_unread_copies(batch)
        batch.flush()
        before = reading.count_rows(database, "messages")
        taken = [
            (each, names)
            for number, each in enumerate(wanted)
            if (names := self._take(each, scratch / str(number))) is not None
        ]
        # Only a log that has merely grown can be read over its earlier version.
        has_changed = any(
            old.sent.edition != each.log.sent.edition for each, _ in taken for old in each.mirrors
        )
        if has_changed:
            rescue_messages(database, batch.agent.conversations, batch.tombstones, thorough=True)
        for old in (old for each, _ in taken for old in each.mirrors):
            swap.retire(old.name)
        if any(each.log.is_imported for each, _ in taken):
            note_imports(database)
        swap.move_in()
        for each, names in taken:
            self._replace(each.mirrors, names, reads=not has_changed)
        if has_changed:
            with batch.agent.read() as old_database:
                rebuild(batch, old_database, without=swap.retired)
        batch.flush()
        return max(reading.count_rows(database, "messages") - before, 0)

    def _take(self, wanted: _Wanted, scratch: Path) -> list[str] | None:
        """Write a log's copies through the tombstones, and return their names. None if it has to wait."""
        try:
            if not self._folder.fetch(wanted.machine, wanted.log, scratch):
                self._report.waiting += 1
                return None
            found = copies.in_order(scratch, copies.list_copies(scratch))
            opened = [KeptCopy(scratch, name, self._batch.tombstones, is_new=True) for name, _ in found]
        except TellbackError as error:
            self._report.notices.append(str(error))
            return None
        # After this machine's own logs, so that a message which both have keeps its exact copy.
        first = min((old.kept for old in wanted.mirrors), default=None)
        names = []
        for number, copy in enumerate(opened):
            kept = next(self._begun) if first is None else first + number
            copy.header = structs.replace(copy.header, kept=kept, sent=wanted.log.sent)
            name = copies.new_name(self._batch.agent.conversations, copy.header.path, copy.header.part)
            if rewrite_copy(copy, self._swap.ready, name, Rules(closes=True)).lines:
                names.append(name)
            else:
                self._swap.ready.remove(name)
        self._report.received += bool(names)
        return names

    def _replace(self, mirrors: list[_Mirror], names: list[str], *, reads: bool) -> None:
        batch, database = self._batch, self._batch.database
        headers: list[tuple[str, Header]] = copies.in_order(batch.agent.conversations, names) if reads else []
        for name, header in headers:
            replay(batch, name, header)
        new = logs.log_of_copy(database, headers[0][0]) if headers else None
        for old in filter(None, (logs.log_of_copy(database, each.name) for each in mirrors)):
            if new:
                logs.move_messages(database, logs.messages_of(database, old).values(), new)
            logs.delete_log(database, old)
