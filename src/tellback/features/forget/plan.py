"""Finds what to forget, and saves its tombstones. They stay pending until the files are purged."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.archive import copies
from tellback.archive.duplicate_lines import cut_echoes
from tellback.archive.lines import Line
from tellback.archive.rewrite import open_copy
from tellback.core.errors import AgentUnavailable, TellbackError
from tellback.core.records import UNIQUE_ID_LENGTH, Message
from tellback.core.results import ForgetReport
from tellback.features.forget.pending import finish_forgetting_if_begun
from tellback.features.forget.purge import remove_agent
from tellback.privacy.scrub import literal_pattern, working_folders
from tellback.privacy.tombstone_filter import Sieve, Spans, branch_owner, own_name, plan_cut
from tellback.privacy.tombstones import Tombstones, load_tombstones, save_tombstones
from tellback.store import episodes, history, logs, reading
from tellback.store.database import Database
from tellback.store.logs import LogRow


@dataclass
class Verdict:
    """What to forget, found without changing anything."""

    report: ForgetReport = field(default_factory=ForgetReport)
    tombstones: dict[LocalAgent, Tombstones] = field(default_factory=dict)
    whole_agents: bool = False
    unread: list[str] = field(default_factory=list)
    """Agents that could not be searched, and why."""
    in_names: list[str] = field(default_factory=list)
    """Where the text is part of a name, which cannot change: logs and sessions are known by theirs."""

    def add(self, agent: LocalAgent, tombstones: Tombstones, sources: list[LogRow]) -> None:
        self.tombstones[agent] = tombstones
        self.report.agents.append(agent.id)
        paths = dict.fromkeys(log.path for log in sources if os.path.isabs(log.path))
        self.report.logs += [path for path in paths if os.path.exists(path) and path not in self.report.logs]


def find_session(registry: Registry, session_id: str) -> Verdict:
    verdict = Verdict()

    def ask(agent: LocalAgent, database: Database) -> None:
        if session := reading.read_session(database, agent.id, session_id):
            numbers = history.logs_of_session(database, session_id)
            tombstones = Tombstones({session_id}, history.uids_of_session(database, session_id))
            sieve = Sieve(load_tombstones(agent.path, registry.home.path) | tombstones)
            messages = (held.message for held in history.messages(database))
            texts = (message.text for message in messages if message.session_id == session_id)
            tombstones.cuts = cut_echoes(agent.conversations, sieve, texts)
            verdict.add(agent, tombstones, [log for log in logs.all_logs(database) if log.id in numbers])
            verdict.report.sessions = 1
            verdict.report.messages += session.messages
        if quotes := episodes.quoting(database, session_id):
            if agent not in verdict.tombstones:
                verdict.add(agent, Tombstones(), [])
            verdict.tombstones[agent].messages |= quotes
            verdict.report.messages += len(quotes)

    faults: list[str] = []
    list(ask_each(registry.agents(), ask, faults))
    if not verdict.tombstones:
        verdict.unread = faults
    return verdict


def find_agent(registry: Registry, agent: LocalAgent) -> Verdict:
    verdict = Verdict(whole_agents=True)
    try:
        with agent.read() as database:
            summary = reading.summarise(database)
            verdict.add(agent, Tombstones(set(reading.session_ids(database))), logs.all_logs(database))
            verdict.report.sessions, verdict.report.messages = summary.sessions, summary.messages
    except AgentUnavailable:
        verdict.add(agent, Tombstones(_sessions_in_copies(agent)), [])
    # A tombstone would take a shared session out of the other agent too, at its next rebuild.
    others = [other for other in registry.agents() if other != agent]
    for _, sessions in ask_each(others, lambda _, database: reading.session_ids(database)):
        verdict.tombstones[agent].sessions.difference_update(sessions)
    return verdict


def _sessions_in_copies(agent: LocalAgent) -> set[str]:
    sessions: set[str] = set()
    for name in copies.list_copies(agent.conversations):
        copy = open_copy(agent.conversations, name, Sieve(Tombstones()))
        for _, line in copy.lines() if copy else ():
            sessions.update(filter(None, (getattr(record, "session_id", None) for record in line.records)))
    return sessions


def find_text(registry: Registry, text: str) -> Verdict:
    verdict, pattern = Verdict(), literal_pattern([text])

    def ask(agent: LocalAgent, database: Database) -> None:
        finder = _TextFinder(agent, pattern, Sieve(load_tombstones(agent.path, registry.home.path)))
        sources = finder.search(database)
        if name := finder.name_with_it():
            verdict.in_names.append(
                f"{name}. Only `tellback forget --agent {agent.id}` takes that out of the agent's folder."
            )
        if finder.found or finder.found.pending:
            verdict.add(agent, finder.found, sources)
            verdict.report.occurrences += finder.occurrences
            verdict.report.messages += finder.messages
            verdict.report.sessions += len(finder.sessions)

    list(ask_each(registry.agents(), ask, verdict.unread))
    # With nothing to remove, no later step would say that "nowhere" is not the whole truth.
    if not verdict.tombstones and (places := verdict.unread + verdict.in_names):
        raise TellbackError(f"No message that could be read has it, but it may remain here: {places[0]}")
    return verdict


class _TextFinder:
    def __init__(self, agent: LocalAgent, pattern: re.Pattern[str], sieve: Sieve) -> None:
        self.found = Tombstones()
        self.occurrences = self.messages = 0
        self.sessions: set[str] = set()
        self._agent, self._pattern, self._sieve = agent, pattern, sieve
        self._names = {agent.id: "the agent's name"}
        for folder in working_folders(agent.read_config(), ()):
            self._names[folder] = "the project's folder"

    def name_with_it(self) -> str | None:
        """After `search`."""
        named = (f"{what}, {name}" for name, what in self._names.items() if self._pattern.search(name))
        return next(named, None)

    def search(self, database: Database) -> list[LogRow]:
        names = {name for name in copies.list_copies(self._agent.conversations) if self._search_copy(name)}
        # No copy leads to these, so they cannot be searched. A purge removes them.
        self.found.pending |= bool(copies.leftovers(self._agent.conversations, logs.copy_sizes(database)))
        in_copies, self.occurrences = self.occurrences, 0
        # A message gets its own tombstone too, in case the database holds its only copy.
        for held in history.messages(database):
            message = held.message
            self._cut_texts([message.cwd], "cwd")
            self._cut_texts([message.tool_name], "tool_name")
            if self._cut_texts([message.text, message.details], held.uid, [held.uid]):
                self.messages += 1
                self.sessions.add(message.session_id)
        for session in history.sessions(database).values():
            self._cut_texts([session.cwd], "cwd")
            self._cut_texts([session.hostname], "hostname")
            self._cut_texts([session.branch], branch_owner(session.session_id))
            self._cut_texts([session.title], session.session_id, [session.session_id])
            self._names[session.session_id] = "a session's id"
        self.occurrences = max(self.occurrences, in_copies)
        rows = logs.all_logs(database)
        self._note_paths(log.path for log in rows)
        return [log for log in rows if log.copy in names]

    def _note_paths(self, paths: Iterable[str]) -> None:
        self._names.update(dict.fromkeys(paths, "a log's path"))

    def _search_copy(self, name: str) -> bool:
        before = self.occurrences
        copy = open_copy(self._agent.conversations, name, self._sieve)
        if copy is None:
            return False  # a purge drops whatever cannot be read
        for place, line in copy.lines():
            # An earlier forget was killed before it reached this agent.
            self.found.pending |= line.is_changed
            owner = own_name(line.data) if _is_anonymous(line) else ""
            self._cut(line.data, [place, *copy.uids(line)], owner, is_record=True)
            for data in (line.side_files or {}).values():
                self._cut(data, [place, *copy.uids(line)])
        self._note_paths(copy.paths)
        return self.occurrences > before

    def _cut_texts(self, texts: list[str | None], owner: str, places: Sequence[str] = ()) -> bool:
        before = self.occurrences
        for text in filter(None, texts):
            self._cut(text.encode(), places, owner)
        return self.occurrences > before

    def _cut(self, data: bytes, places: Sequence[str], owner: str = "", *, is_record: bool = False) -> None:
        if cut := plan_cut(data, self._matches, is_record=is_record, owner=owner):
            self.found.cuts.add(cut)
            self.found.cut_places.update(places)
            self.occurrences += len(cut.spans)

    def _matches(self, text: str, field: str | None) -> Spans:
        return [match.span() for match in self._pattern.finditer(text)]


def _is_anonymous(line: Line) -> bool:
    """Whether only its words set it apart. Its messages' ids are digests of those, so one more is no leak."""
    return any(
        not record.uuid and (not record.timestamp or record.timestamp.endswith("T00:00:00.000Z"))
        for record in line.records
        if isinstance(record, Message)
    )


def carry_out(registry: Registry, verdict: Verdict) -> None:
    """Does all that it can, and only then raises for the agents that may still hold the text."""
    with registry.home.lock("forget"):
        remembered = load_tombstones(registry.home.path)
        for tombstones in verdict.tombstones.values():
            # Another program may yet call a session "1". The tombstones of its messages hold everywhere.
            unique = {id for id in tombstones.sessions if verdict.whole_agents or len(id) >= UNIQUE_ID_LENGTH}
            remembered |= structs.replace(tombstones, sessions=unique)
        save_tombstones(registry.home.path, structs.replace(remembered, pending=False))
        for agent, tombstones in verdict.tombstones.items():
            if verdict.whole_agents:
                remove_agent(registry, agent)
            else:
                own = load_tombstones(agent.path) | tombstones
                save_tombstones(agent.path, structs.replace(own, pending=True))
    unfinished = finish_forgetting_if_begun(registry)
    unpurged = [why for agent, why in unfinished.items() if agent in verdict.tombstones]
    if faults := verdict.unread + unpurged + verdict.in_names:
        raise TellbackError(f"It is forgotten everywhere else, but may remain here: {faults[0]}")
    verdict.report.done = True
