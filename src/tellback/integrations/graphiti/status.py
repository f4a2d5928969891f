"""What waits to go to the graph, and what it would cost."""

from pathlib import Path

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.core.results import GraphStatus
from tellback.integrations.graphiti.ledger import Ledger, group_of, load_ledger
from tellback.privacy.tombstone_filter import FORGOTTEN
from tellback.privacy.tombstones import load_tombstones
from tellback.store import outbox
from tellback.store.outbox import Entry

_TOKENS_OF_PROMPTS = 5_500
MOST_CHARACTERS_SENT = 8_500


def estimated_tokens(entry: Entry) -> int:
    """The text stands in about four of Graphiti's prompts, so each character costs about a token."""
    return _TOKENS_OF_PROMPTS + min(entry.length or 0, MOST_CHARACTERS_SENT)


def outboxes(registry: Registry, notices: list[str] | None = None) -> dict[LocalAgent, list[Entry]]:
    """A folder that someone merely dropped among the logs cannot spend the user's tokens."""
    settings = registry.home.settings()
    own = [
        agent
        for agent in registry.agents()
        if agent.path.parent == registry.home.agents_folder or agent.path in map(Path, settings.agent_folders)
    ]
    return dict(ask_each(own, lambda _, database: outbox.entries(database, FORGOTTEN), notices))


def forgotten_groups(registry: Registry, ledger: Ledger) -> list[str]:
    absent = ledger.groups.keys() - map(group_of, registry.agents())
    forgotten = load_tombstones(registry.home.path).sessions if absent else set()
    return [group for group in absent if ledger.groups[group] & forgotten]


def graph_status(registry: Registry) -> GraphStatus:
    settings, ledger = registry.home.settings().graphiti, load_ledger(registry.home.path)
    status = GraphStatus(
        configured=settings is not None,
        to_remove=len(forgotten_groups(registry, ledger)),
        tokens_today=ledger.tokens,
        daily_tokens=settings.daily_tokens if settings else 0,
        last_error=ledger.last_error,
    )
    for entries in outboxes(registry, status.notices).values():
        for entry in entries:
            status.to_remove += entry.must_be_removed
            if entry.length is None:
                continue
            if entry.is_sent:
                status.sent += 1
            elif entry.is_file_save and not (settings and settings.file_saves):
                status.file_saves += 1
                status.file_save_tokens += estimated_tokens(entry)
            else:
                status.waiting += 1
                status.waiting_tokens += estimated_tokens(entry)
                status.retrying += entry.attempts > 0
    return status
