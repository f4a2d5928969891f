"""Finds what to forget, and saves its tombstones in the library."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.projects import working_folders
from tellback.agents.registry import Registry
from tellback.archive import copies
from tellback.archive.duplicate_lines import cut_duplicates
from tellback.archive.lines import Line
from tellback.archive.rewrite import open_copy
from tellback.core.errors import AgentUnavailable, TellbackError
from tellback.core.records import UNIQUE_ID_LENGTH, Message
from tellback.core.results import ForgetReport
from tellback.core.run import Run
from tellback.features.forget import finish_forgetting
from tellback.features.forget.purge import remove_agent
from tellback.ingest.follow import index_agent
from tellback.privacy.scrub import literal_pattern
from tellback.privacy.tombstones import (
    Spans,
    Tombstone,
    TombstoneFilter,
    TombstoneSet,
    branch_owner,
    own_name,
    plan_cut,
)
from tellback.store import episodes, history, logs, reading
from tellback.store.database import Database
from tellback.store.logs import LogRow
from tellback.store.tombstones import add_tombstones, new_request


@dataclass
class ForgetPlan:
    """What to forget, found without changing anything."""

    report: ForgetReport = field(default_factory=ForgetReport)
    tombstones: dict[LocalAgent, set[Tombstone]] = field(default_factory=dict)
    whole_agents: bool = False
    unread: list[str] = field(default_factory=list)
    """Agents that could not be searched, and why."""
    in_names: list[str] = field(default_factory=list)
    """Where the text is part of a name, which cannot change: logs and sessions are known by theirs."""

    def add(self, agent: LocalAgent, tombstones: Iterable[Tombstone], sources: list[LogRow]) -> None:
        if agent not in self.tombstones:
            self.report.agents.append(agent.id)
        self.tombstones.setdefault(agent, set()).update(tombstones)
        paths = (log.path for log in sources if os.path.isabs(log.path) and os.path.exists(log.path))
        self.report.logs = list(dict.fromkeys([*self.report.logs, *paths]))


def reach_every_archive(registry: Registry) -> None:
    """Build the databases that are missing, since an agent without one is not searched."""
    if registry.lost_chat_databases() or registry.without_database():
        before = registry.agents()
        registry.restore_chat_databases()
        registry.restore_databases()
        for agent in set(registry.agents()).difference(before):
            index_agent(agent, [], Run())


def find_session(registry: Registry, session_id: str) -> ForgetPlan:
    plan = ForgetPlan()

    def ask(agent: LocalAgent, database: Database) -> None:
        if session := reading.read_session(database, agent.id, session_id):
            # Its messages too, since a fork's log repeats them under another session.
            found = {Tombstone("message", uid) for uid in history.uids_of_session(database, session_id)}
            found.add(Tombstone("session", session_id))
            rows = [place.row for place in reading.outline(database, session_id)]
            texts = (message.text for _, message in history.messages(database, rows))
            tombstones = agent.tombstones(database).plus(TombstoneSet(found))
            found |= cut_duplicates(agent.conversations, tombstones, texts)
            plan.add(agent, found, logs.logs_of_session(database, session_id))
            plan.report.sessions = 1
            plan.report.messages += session.messages
        if quotes := episodes.quoting(database, session_id):
            plan.add(agent, (Tombstone("message", uid) for uid in quotes), [])
            plan.report.messages += len(quotes)

    faults: list[str] = []
    list(ask_each(registry.agents(), ask, faults))
    if not plan.tombstones:
        plan.unread = faults
    return plan


def find_agent(registry: Registry, agent: LocalAgent) -> ForgetPlan:
    plan = ForgetPlan(whole_agents=True)
    try:
        with agent.read() as database:
            summary = reading.summarise(database)
            sessions, sources = set(reading.session_ids(database)), logs.all_logs(database)
            plan.report.sessions, plan.report.messages = summary.sessions, summary.messages
    except AgentUnavailable:
        sessions, sources = _sessions_in_copies(agent), []
    # A tombstone would take a shared session out of the other agent too, at its next rebuild.
    others = [other for other in registry.agents() if other != agent]
    for _, theirs in ask_each(others, lambda _, database: reading.session_ids(database)):
        sessions.difference_update(theirs)
    plan.add(agent, (Tombstone("session", session_id) for session_id in sessions), sources)
    return plan


def _sessions_in_copies(agent: LocalAgent) -> set[str]:
    sessions: set[str] = set()
    for name in copies.list_copies(agent.conversations):
        copy = open_copy(agent.conversations, name, TombstoneFilter())
        for _, line in copy.lines() if copy else ():
            sessions.update(filter(None, (getattr(record, "session_id", None) for record in line.records)))
    return sessions


def find_text(registry: Registry, text: str) -> ForgetPlan:
    plan, pattern = ForgetPlan(), literal_pattern([text])

    def ask(agent: LocalAgent, database: Database) -> None:
        finder = _TextFinder(agent, pattern, agent.tombstones(database))
        sources = finder.search(database)
        if name := finder.name_with_it():
            plan.in_names.append(
                f"{name}. Only `tellback forget --agent {agent.id}` takes that out of the agent's folder."
            )
        if finder.found or finder.needs_purge:
            plan.add(agent, finder.found, sources)
            plan.report.occurrences += finder.occurrences
            plan.report.messages += finder.messages
            plan.report.sessions += len(finder.sessions)

    list(ask_each(registry.agents(), ask, plan.unread))
    plan.unread += [
        f"{agent.path}, whose database {agent.database} is out of reach."
        for agent in registry.lost_chat_databases()
    ]
    # With nothing to remove, no later step would say that "nowhere" is not the whole truth.
    if not plan.tombstones and (places := plan.unread + plan.in_names):
        raise TellbackError(f"No message that could be read has it, but it may remain here: {places[0]}")
    return plan


class _TextFinder:
    def __init__(self, agent: LocalAgent, pattern: re.Pattern[str], tombstones: TombstoneFilter) -> None:
        self.found: set[Tombstone] = set()
        self.needs_purge = False
        self.occurrences = self.messages = 0
        self.sessions: set[str] = set()
        self._agent, self._pattern, self._tombstones = agent, pattern, tombstones
        self._names = {agent.id: "the agent's name"}
        for folder in working_folders(agent.read_config(), ()):
            self._names[folder] = "the project's folder"

    def name_with_it(self) -> str | None:
        """Describe a name that `search` met and that has the text in it."""
        named = (f"{what}, {name}" for name, what in self._names.items() if self._pattern.search(name))
        return next(named, None)

    def search(self, database: Database) -> list[LogRow]:
        """Plan the cuts in the archive and the database, and return the logs that have the text."""
        folder, rows = self._agent.conversations, logs.all_logs(database)
        names = {name for name in copies.list_copies(folder) if self._search_copy(name)}
        # No copy leads to these, so they cannot be searched. A purge removes them.
        self.needs_purge |= bool(copies.leftovers(folder, [log.copy for log in rows]))
        self.needs_purge |= self._agent.awaits_purge(database)
        in_copies, self.occurrences = self.occurrences, 0
        # A message gets its own tombstone too, in case it has to be rescued from a database.
        for _, message in history.messages(database):
            self._cut_texts([message.cwd], "cwd")
            self._cut_texts([message.tool_name], "tool_name")
            if self._cut_texts([message.text, message.details], message.key, [message.key]):
                self.messages += 1
                self.sessions.add(message.session_id)
        for session in history.sessions(database):
            self._cut_texts([session.cwd], "cwd")
            self._cut_texts([session.hostname], "hostname")
            self._cut_texts([session.branch], branch_owner(session.session_id))
            self._names[session.session_id] = "a session's id"
        for session_id, title in history.titles(database).items():
            self._cut_texts([title.text], session_id, [session_id])
        self.occurrences = max(self.occurrences, in_copies)
        self._note_paths(log.path for log in rows)
        return [log for log in rows if log.copy in names]

    def _note_paths(self, paths: Iterable[str]) -> None:
        self._names.update(dict.fromkeys(paths, "a log's path"))

    def _search_copy(self, name: str) -> bool:
        before = self.occurrences
        copy = open_copy(self._agent.conversations, name, self._tombstones)
        if copy is None:
            return False  # a purge drops whatever cannot be read
        for place, line in copy.lines():
            self.needs_purge |= line.is_changed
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
            self.found.update(cut.tombstones(), (Tombstone("place", place) for place in places))
            self.occurrences += len(cut.spans)

    def _matches(self, text: str, field: str | None) -> Spans:
        return [match.span() for match in self._pattern.finditer(text)]


def _is_anonymous(line: Line) -> bool:
    """Tell whether only its words set a line apart. Its ids are digests of those, so one more is no leak."""
    return any(
        not record.uuid and (not record.timestamp or record.timestamp.endswith("T00:00:00.000Z"))
        for record in line.records
        if isinstance(record, Message)
    )


def carry_out(registry: Registry, plan: ForgetPlan) -> None:
    """Forget all that can be, and only then raise for the agents that may still hold the text."""
    with registry.home.lock("forget"):
        with registry.home.state.writing() as state:
            for agent, found in plan.tombstones.items():
                # Another program may yet call a session "1". The tombstones of its messages hold everywhere.
                short = (
                    each for each in found if each.kind == "session" and len(each.key) < UNIQUE_ID_LENGTH
                )
                local = {new_request(), *(() if plan.whole_agents else short)}
                add_tombstones(state, found - local, agent.key)
                add_tombstones(state, local, agent.key, everywhere=False)
        for agent in plan.tombstones if plan.whole_agents else ():
            remove_agent(agent)
    unpurged = [why for agent, why in finish_forgetting(registry).items() if agent in plan.tombstones]
    if faults := plan.unread + unpurged + plan.in_names:
        raise TellbackError(f"It is forgotten everywhere else, but may remain here: {faults[0]}")
    plan.report.done = True
