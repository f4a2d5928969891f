"""Finds what to forget, and saves its tombstones in the library."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.combined import without_combined_index
from tellback.agents.registry import Registry
from tellback.archive import copies
from tellback.archive.duplicate_lines import cut_duplicates
from tellback.archive.rewrite import open_copy
from tellback.core.errors import AgentUnavailable, InvalidInput, TellbackError
from tellback.core.records import UNIQUE_ID_LENGTH, Message, digest
from tellback.core.results import ForgetReport
from tellback.core.run import Run
from tellback.features.forget import finish_forgetting
from tellback.features.forget.purge import remove_agent, require_closed
from tellback.features.forget.text import TextFinder
from tellback.ingest import pending_problems
from tellback.ingest.follow import index_agent
from tellback.ingest.namesakes import ids_of_namesakes, opening_tombstones
from tellback.privacy.scrub import literal_search
from tellback.privacy.tombstones import (
    FORGOTTEN,
    Outcome,
    Tombstone,
    TombstoneFilter,
    TombstoneSet,
)
from tellback.store import episodes, history, imports, logs, reading
from tellback.store.database import Database
from tellback.store.logs import LogRow
from tellback.store.tombstones import add_tombstones, new_request

_MOST_PLACES_NAMED = 5
_MOST_WORDS_NAMED = 8


@dataclass
class ForgetPlan:
    """What to forget, found without changing anything."""

    report: ForgetReport = field(default_factory=ForgetReport)
    tombstones: dict[LocalAgent, set[Tombstone]] = field(default_factory=dict)
    whole_agents: bool = False
    local: set[Tombstone] = field(default_factory=set)
    """Those that bind only their own agent, as an unrelated session of another has the same ids."""
    subjects: set[str] = field(default_factory=set)
    """The ids of the sessions that go, or the keys of the messages that lose a text."""
    is_in_names: bool = False

    def fingerprint(self) -> str:
        """Return what a later plan must match. A session that merely grows is still the same one."""
        return digest(*sorted(agent.key for agent in self.tombstones), "", *sorted(self.subjects))

    def add(self, agent: LocalAgent, tombstones: Iterable[Tombstone], sources: list[LogRow]) -> None:
        if agent not in self.tombstones:
            self.report.agents.append(agent.id)
            if agent.is_read_only():
                self.report.remains.append(
                    f"{agent.path}, until you make it writable and run `tellback index`"
                )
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


def find_session(registry: Registry, owner: LocalAgent, session_id: str) -> ForgetPlan:
    """Plan to forget a session of `owner`, in every agent that has that same session."""
    plan = ForgetPlan(subjects={session_id})
    forgotten: list[Message] = []

    def ask(agent: LocalAgent, database: Database) -> None:
        session = reading.read_session(database, agent.id, session_id)
        if session and agent != owner and len(session_id) < UNIQUE_ID_LENGTH:  # it only has the same name
            plan.local.update(
                Tombstone("message", uid) for uid in history.uids_of_session(database, session_id)
            )
            return
        if session:
            # Its messages too, since a fork's log repeats them under another session.
            found = {Tombstone("message", uid) for uid in history.uids_of_session(database, session_id)}
            found.add(Tombstone("session", session_id))
            rows = [place.row for place in reading.outline(database, session_id)]
            messages = [message for _, message in history.messages(database, rows)]
            forgotten.extend(messages)
            found.update(opening_tombstones(messages))
            tombstones = agent.tombstones(database).plus(TombstoneSet(found))
            found |= cut_duplicates(agent.conversations, tombstones, (each.text for each in messages))
            plan.add(agent, found, logs.logs_of_session(database, session_id))
            plan.report.sessions = 1
            plan.report.messages += session.messages
        if copied := imports.copies_of(database, session_id):
            plan.add(
                agent, [Tombstone("session", session_id), *(Tombstone("message", uid) for uid in copied)], []
            )
            plan.report.messages += len(copied)
        if quotes := episodes.quoting(database, session_id):
            plan.add(agent, (Tombstone("message", uid) for uid in quotes), [])
            plan.report.messages += len(quotes)

    faults: list[str] = []
    list(ask_each(registry.agents(), ask, faults))
    if not plan.tombstones:
        plan.report.remains = faults
    for _, uids in ask_each(registry.agents(), lambda _, database: ids_of_namesakes(database, forgotten)):
        plan.local.update(Tombstone("message", uid) for uid in uids)
    return plan


def find_agent(registry: Registry, name: str) -> ForgetPlan:
    agent = registry.agent(name)
    if name.casefold() != agent.id.casefold() and name.casefold() in registry.home.settings().aliases:
        raise InvalidInput(f"{name} was merged into {agent.id}; to forget them both, name {agent.id}.")
    if agent.is_read_only():
        raise TellbackError(f"{agent.path} is read-only; make it writable.")
    plan = ForgetPlan(whole_agents=True)
    try:
        with agent.read() as database:
            summary = reading.summarise(database)
            sessions, sources = set(reading.session_ids(database)), logs.all_logs(database)
            plan.report.sessions, plan.report.messages = summary.sessions, summary.messages
    except AgentUnavailable:
        sessions, sources = _sessions_in_copies(agent), []
    plan.subjects.update(sessions)
    # A tombstone would take a shared session out of the other agent too, at its next rebuild.
    others = [other for other in registry.agents() if other != agent]
    for other, theirs in ask_each(others, lambda _, database: reading.session_ids(database)):
        if any(len(each) >= UNIQUE_ID_LENGTH for each in plan.subjects.intersection(theirs)):
            plan.report.kept_by.append(other.id)
        sessions.difference_update(theirs)
    plan.add(agent, (Tombstone("session", session_id) for session_id in sessions), sources)
    plan.add(agent, (Tombstone("agent", uuid) for uuid in registry.uuids_of(agent)), [])
    return plan


def _sessions_in_copies(agent: LocalAgent) -> set[str]:
    sessions: set[str] = set()
    for name in copies.list_copies(agent.conversations):
        copy = open_copy(agent.conversations, name, TombstoneFilter())
        for _, line in copy.lines() if copy else ():
            sessions.update(filter(None, (getattr(record, "session_id", None) for record in line.records)))
    return sessions


def find_text(registry: Registry, text: str) -> ForgetPlan:
    plan, search = ForgetPlan(), literal_search([text], FORGOTTEN)
    outcomes: defaultdict[str, dict[Outcome, LocalAgent]] = defaultdict(dict)
    longer_words: Counter[str] = Counter()

    def ask(agent: LocalAgent, database: Database) -> None:
        finder = TextFinder(agent, database, search)
        sources = finder.run()
        for place, outcome in finder.outcomes:
            outcomes[place][outcome] = agent
        if lasting := finder.lasting_places():
            plan.report.remains += [f"{place} (project {agent.id})" for place in lasting]
            plan.is_in_names = True
        if finder.found or finder.needs_purge:
            plan.add(agent, finder.found, sources)
            plan.report.occurrences += finder.occurrences
            plan.report.messages += len(finder.messages)
            plan.report.sessions += len(finder.sessions)
            plan.subjects.update(finder.messages)
            longer_words.update(finder.longer_words)

    list(ask_each(registry.agents(), ask, plan.report.remains))
    plan.report.longer_words = [word for word, _ in longer_words.most_common(_MOST_WORDS_NAMED)]
    for place, versions in outcomes.items():  # forks repeat a message, and two outcomes would be rivals
        least = min(versions, key=lambda each: each[1:])
        plan.tombstones[versions[least]].add(least._replace(number=max(versions).number).tombstone(place))
    for agent in registry.lost_chat_databases():
        plan.report.remains.append(f"{agent.path}, whose database {agent.database} is out of reach")
    # With nothing to remove, no later step would say that "nowhere" is not the whole truth.
    if not plan.tombstones and plan.report.remains:
        raise _left_behind("No message that could be read has it", plan)
    return plan


def _left_behind(outcome: str, plan: ForgetPlan) -> TellbackError:
    report = plan.report
    places = [place.removesuffix(".") for place in report.remains] + [
        f"the tool's own log, {log}" for log in report.logs
    ]
    more = f"; and in {len(places) - _MOST_PLACES_NAMED:,} more" if len(places) > _MOST_PLACES_NAMED else ""
    advice = " Only forgetting the whole project takes a name or an id out of its folder."
    return TellbackError(
        f"{outcome}, but it may remain here: {'; '.join(places[:_MOST_PLACES_NAMED])}{more}."
        + (advice if plan.is_in_names else "")
    )


def carry_out(registry: Registry, plan: ForgetPlan) -> None:
    """Forget all that can be, and only then raise for the agents that may still hold the text."""
    for agent in plan.tombstones if plan.whole_agents else ():
        require_closed(agent)  # before the tombstones, so that a refusal changes nothing
    with registry.home.lock("forget"), without_combined_index(registry.home):
        with registry.home.state.writing() as state:
            for agent, found in plan.tombstones.items():
                # Another program may yet call a session "1". The tombstones of its messages hold everywhere.
                short = (
                    each for each in found if each.kind == "session" and len(each.key) < UNIQUE_ID_LENGTH
                )
                local = {new_request(), *(found & plan.local), *(() if plan.whole_agents else short)}
                add_tombstones(state, found - local, agent.key)
                add_tombstones(state, local, agent.key, everywhere=False)
        registry.home.state.save(pending_problems.NAME, [])  # they can quote their lines
        for agent in plan.tombstones if plan.whole_agents else ():
            remove_agent(agent)
    plan.report.remains += [
        why
        for agent, why in finish_forgetting(registry).items()
        if agent in plan.tombstones and not agent.is_read_only()
    ]
    if plan.report.remains:
        raise _left_behind("It is forgotten everywhere else", plan)
    plan.report.done = True
