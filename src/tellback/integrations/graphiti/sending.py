"""Works off the outbox, one process at a time. It can be killed anywhere."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.errors import GraphUnavailable
from tellback.core.results import GraphStatus
from tellback.core.settings import GraphitiSettings
from tellback.core.times import now, to_iso
from tellback.integrations.graphiti import check_installed, check_ready, open_graph
from tellback.integrations.graphiti.status import (
    estimated_tokens,
    forgotten_groups,
    graph_status,
    group_of,
    load_ledger,
    outboxes,
    save_ledger,
)
from tellback.store import episodes
from tellback.store.episodes import OutboxEntry

if TYPE_CHECKING:
    from tellback.integrations.graphiti.client import Graph

_FIRST_RETRY_SECONDS = 60
_LONGEST_RETRY_SECONDS = 24 * 3600
# One failure may be the episode's. This many are the service's.
_MOST_FAILURES = 3


def send_now(registry: Registry, *, file_saves: bool) -> GraphStatus:
    """Send all that waits, even what is not yet due for its next try."""
    check_installed()
    settings = registry.home.settings().graphiti
    if settings is None:
        config = registry.home.path / "config.json"
        raise GraphUnavailable(
            f"Graphiti is not configured; add `graphiti` to {config}, as in docs/guides/graphiti.md."
        )
    check_ready(settings)
    sending = _Round(registry, settings, file_saves=file_saves, due=None)
    with registry.home.lock("graphiti"):
        sending.run()
    status = graph_status(registry)
    if sending.is_capped:
        status.notices.append(
            "The daily cap is reached; the rest waits for tomorrow, or a higher daily_tokens."
        )
    return status


def send_due(registry: Registry) -> None:
    """Send what is due, in the background. Raises `GraphUnavailable` if anything failed."""
    if settings := registry.home.settings().graphiti:
        sending = _Round(registry, settings, file_saves=False, due=now())
        with registry.home.lock("graphiti", wait=False) as is_ours:
            if is_ours:
                sending.run()
        if sending.failures:
            raise sending.failures[-1]


class _Round:
    def __init__(
        self, registry: Registry, settings: GraphitiSettings, *, file_saves: bool, due: str | None
    ) -> None:
        self.failures: list[GraphUnavailable] = []
        self.is_capped = False
        self._registry, self._settings, self._due = registry, settings, due
        self._file_saves = file_saves or settings.file_saves
        self._has_worked = False

    def run(self) -> None:
        try:
            self._remove_forgotten()
            for agent, entries in outboxes(self._registry).items():
                self._send_all(agent, [entry for entry in entries if self._is_wanted(entry)])
        except GraphUnavailable as error:
            self.failures.append(error)
        ledger = load_ledger(self._registry.home)
        last_error = str(self.failures[-1]) if self.failures else None
        if last_error != ledger.last_error and (last_error or self._has_worked or self._due is None):
            ledger.last_error = last_error
            save_ledger(self._registry.home, ledger)

    def _is_wanted(self, entry: OutboxEntry) -> bool:
        if entry.retry_at is None or entry.length is None or (entry.is_file_save and not self._file_saves):
            return False
        return self._due is None or entry.retry_at <= self._due

    def _remove_forgotten(self) -> None:
        """Take what was forgotten out of the graph. No cap holds this up."""
        home = self._registry.home
        ledger = load_ledger(home)
        for group in forgotten_groups(self._registry, ledger):
            with open_graph(self._settings, group) as graph:
                graph.clear()
            del ledger.groups[group]
            save_ledger(home, ledger)
        for agent, entries in outboxes(self._registry).items():
            for entry in entries:
                if entry.must_be_removed:
                    with open_graph(self._settings, group_of(agent)) as graph:
                        graph.remove(entry.uid)
                if entry.must_be_removed or entry.length is None:
                    with agent.write() as database:
                        episodes.mark_removed(database, entry.uid)
            # Or else a session forgotten long ago would make a moved agent look forgotten.
            sessions = ledger.groups.get(group_of(agent), set())
            forgotten = agent.tombstones()
            if gone := {session for session in sessions if forgotten.has("session", session)}:
                sessions -= gone
                save_ledger(home, ledger)

    def _send_all(self, agent: LocalAgent, entries: list[OutboxEntry]) -> None:
        # Those that failed before come last, so that they cannot hold up the rest.
        entries.sort(key=lambda entry: entry.attempts)
        if not entries or not self._may_go_on(entries[0]):
            return
        with open_graph(self._settings, group_of(agent)) as graph:
            for entry in entries:
                if not self._may_go_on(entry):
                    return
                try:
                    self._send(graph, agent, entry)
                except GraphUnavailable as error:
                    self.failures.append(error)

    def _may_go_on(self, entry: OutboxEntry) -> bool:
        spent = load_ledger(self._registry.home).tokens
        self.is_capped |= spent + estimated_tokens(entry) > self._settings.daily_tokens
        is_unchanged = self._registry.home.settings().graphiti == self._settings
        return is_unchanged and not self.is_capped and len(self.failures) < _MOST_FAILURES

    def _send(self, graph: "Graph", agent: LocalAgent, entry: OutboxEntry) -> None:
        home = self._registry.home
        with agent.write() as database:
            parcel = episodes.parcel(database, entry.uid)
            # While forgetting is under way, the database still has the text.
            if parcel is None or agent.awaits_purge(database):
                return
            episodes.begin_attempt(database, entry, _retry_time(entry.attempts))
        # Charged beforehand, since a failure or a crash costs tokens too.
        ledger, requests = load_ledger(home), graph.billable_requests
        ledger.tokens += estimated_tokens(entry)
        ledger.groups.setdefault(group_of(agent), set()).add(parcel.session_id)
        save_ledger(home, ledger)
        try:
            graph.store(entry.uid, parcel)
        except GraphUnavailable:
            if graph.billable_requests == requests:
                ledger.tokens -= estimated_tokens(entry)
                save_ledger(home, ledger)
            raise
        with agent.write() as database:
            episodes.mark_sent(database, entry.uid)
        self._has_worked = True


def _retry_time(attempts: int) -> str:
    seconds = min(_FIRST_RETRY_SECONDS * 2 ** min(attempts, 20), _LONGEST_RETRY_SECONDS)
    return to_iso(datetime.now(UTC) + timedelta(seconds=seconds))
