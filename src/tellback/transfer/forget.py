"""Finds what to forget, and saves its tombstones. They stay pending until the files are purged."""

import os
import re
from dataclasses import dataclass, field

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.errors import AgentUnavailable
from tellback.files import locked
from tellback.indexing import copies
from tellback.indexing.sieve import Sieve, plan_cut
from tellback.indexing.tombstones import Tombstones, load_tombstones, save_tombstones
from tellback.models import ForgetReport
from tellback.store import history, logs, reading
from tellback.store.database import Database
from tellback.store.logs import LogRow
from tellback.transfer.pending import finish_forgetting_if_begun
from tellback.transfer.purge import remove_agent
from tellback.transfer.rewrite import KeptCopy
from tellback.transfer.scrub import literal_pattern


@dataclass
class Verdict:
    """What to forget, found without changing anything."""

    report: ForgetReport = field(default_factory=ForgetReport)
    tombstones: dict[AgentFolder, Tombstones] = field(default_factory=dict)
    whole_agents: bool = False

    def add(self, agent: AgentFolder, tombstones: Tombstones, sources: list[LogRow]) -> None:
        self.tombstones[agent] = tombstones
        self.report.agents.append(agent.id)
        paths = dict.fromkeys(log.path for log in sources if os.path.isabs(log.path))
        self.report.logs += [path for path in paths if os.path.exists(path) and path not in self.report.logs]


def find_session(registry: Registry, session_id: str) -> Verdict:
    verdict = Verdict()

    def ask(agent: AgentFolder, database: Database) -> None:
        if session := reading.read_session(database, agent.id, session_id):
            numbers = history.logs_of_session(database, session_id)
            tombstones = Tombstones({session_id}, history.uids_of_session(database, session_id))
            verdict.add(agent, tombstones, [log for log in logs.all_logs(database) if log.id in numbers])
            verdict.report.sessions = 1
            verdict.report.messages += session.messages

    list(registry.ask_each(registry.agents(), ask))
    return verdict


def find_agent(registry: Registry, agent: AgentFolder) -> Verdict:
    verdict = Verdict(whole_agents=True)
    try:
        with registry.read(agent) as database:
            summary = reading.summarise(database)
            verdict.add(agent, Tombstones(set(reading.session_ids(database))), logs.all_logs(database))
            verdict.report.sessions, verdict.report.messages = summary.sessions, summary.messages
    except AgentUnavailable:
        verdict.add(agent, Tombstones(_sessions_in_copies(agent)), [])
    return verdict


def _sessions_in_copies(agent: AgentFolder) -> set[str]:
    sessions: set[str] = set()
    for name in copies.list_copies(agent.conversations):
        try:
            for _, lines in KeptCopy(agent.conversations, name, Sieve(Tombstones())).frames():
                records = (record for _, line in lines for record in line.records)
                sessions.update(filter(None, (getattr(record, "session_id", None) for record in records)))
        except copies.DamagedCopy:
            continue
    return sessions


def find_text(registry: Registry, text: str) -> Verdict:
    """An agent that cannot be read stops this, since the text might stay in it unnoticed."""
    verdict, pattern = Verdict(), literal_pattern([text])
    for agent in registry.agents():
        finder = _TextFinder(agent, pattern, Sieve(load_tombstones(agent.path, registry.home)))
        with registry.read(agent) as database:
            sources = finder.search(database)
        if finder.found:
            verdict.add(agent, finder.found, sources)
            verdict.report.occurrences += finder.occurrences
            verdict.report.messages += finder.messages
            verdict.report.sessions += len(finder.sessions)
    return verdict


class _TextFinder:
    def __init__(self, agent: AgentFolder, pattern: re.Pattern[str], sieve: Sieve) -> None:
        self.found = Tombstones()
        self.occurrences = self.messages = 0
        self.sessions: set[str] = set()
        self._agent, self._pattern, self._sieve = agent, pattern, sieve

    def search(self, database: Database) -> list[LogRow]:
        names = {name for name in copies.list_copies(self._agent.conversations) if self._search_copy(name)}
        in_copies, self.occurrences = self.occurrences, 0
        # A message gets its own tombstone too, in case the database holds its only copy.
        for held in history.messages(database):
            message = held.message
            texts = (message.text, message.cwd, message.details, message.tool_name)
            if [text for text in texts if text and self._cut(text.encode(), held.uid)]:
                self.messages += 1
                self.sessions.add(message.session_id)
        for session in history.sessions(database).values():
            for text in filter(None, (session.title, session.cwd, session.branch)):
                self._cut(text.encode(), session.session_id)
        self.occurrences = max(self.occurrences, in_copies)
        return [log for log in logs.all_logs(database) if log.copy in names]

    def _search_copy(self, name: str) -> bool:
        before = self.occurrences
        try:
            copy = KeptCopy(self._agent.conversations, name, self._sieve)
            for _, lines in copy.frames():
                for place, line in lines:
                    for data in (line.data, *(line.side_files or {}).values()):
                        self._cut(data, place, *copy.uids(line))
        except copies.DamagedCopy:
            pass  # the purge drops whatever cannot be read
        return self.occurrences > before

    def _cut(self, data: bytes, *places: str) -> bool:
        if cut := plan_cut(data, self._pattern):
            self.found.cuts.add(cut)
            self.found.cut_places.update(places)
            self.occurrences += len(cut.spans)
        return cut is not None


def carry_out(registry: Registry, verdict: Verdict) -> None:
    with locked(registry.home / "locks" / "forget"):
        remembered = load_tombstones(registry.home)
        for agent, tombstones in verdict.tombstones.items():
            remembered |= tombstones
            if not verdict.whole_agents:
                save_tombstones(
                    agent.path, load_tombstones(agent.path) | tombstones | Tombstones(pending=True)
                )
        save_tombstones(registry.home, remembered)
        if verdict.whole_agents:
            for agent in verdict.tombstones:
                remove_agent(registry, agent)
    finish_forgetting_if_begun(registry)
    verdict.report.done = True
