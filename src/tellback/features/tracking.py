"""What was said lately in a project: read from its logs, or told message by message by a client."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry, find_agent
from tellback.core.errors import InvalidInput
from tellback.core.results import Message
from tellback.core.times import now, parse_timestamp, to_iso, to_seconds
from tellback.store import recent
from tellback.store.database import Database

# Logs are current if their dialogue moved this recently.
CURRENT_SECONDS = 30 * 60
# After a longer silence a session is no longer the one behind what happens in the project.
ACTIVE_SECONDS = 6 * 3600
_MOST_MESSAGES = 10_000


class _Speaking(NamedTuple):
    agent: LocalAgent
    session_id: str
    timestamp: str

    def silence(self, at: str) -> float:
        return to_seconds(at) - to_seconds(parse_timestamp(self.timestamp) or at)


def recent_dialogue(
    registry: Registry, agent: LocalAgent, count: int, *, at: str | datetime | None = None
) -> list[Message]:
    """Return the last messages, oldest first, of the session active at that time, by default now."""
    moment = to_iso(at.astimezone(UTC)) if isinstance(at, datetime) else parse_timestamp(at) or now()
    speaking = _latest(registry, agent, moment)
    if speaking is None or speaking.silence(moment) > ACTIVE_SECONDS:
        return []
    if speaking.session_id.startswith(recent.TRACKED_PREFIX):
        count = min(count, registry.home.settings().conversation_tracking.buffer_size)
    return _last_messages(speaking, moment, count)


def last_dialogue(registry: Registry, agent: LocalAgent, count: int) -> list[Message]:
    """Return the last messages, oldest first, of whichever sessions hold them."""
    if not 1 <= count <= _MOST_MESSAGES:
        raise InvalidInput(f"count must be between 1 and {_MOST_MESSAGES:,}, not {count}.")
    mode, moment = registry.home.settings().conversation_tracking.mode, now()
    logged, tracked = mode in ("auto", "jsonl"), mode in ("auto", "mcp_tool")
    found: list[Message] = []
    if logged and (speaking := _latest_logged(registry, agent, moment)) and speaking.agent.path != agent.path:
        found = _last_messages(speaking, moment, count)
    with agent.read() as database:
        for session in recent.sessions_by_activity(database, logged=logged, tracked=tracked):
            if len(found) == count and session.timestamp <= (found[0].timestamp or ""):
                break
            more = recent.last_messages(database, agent.id, session.session_id, moment, count)
            found = sorted(more + found, key=lambda message: message.timestamp or "")[-count:]
    return found


def agent_meant(registry: Registry, name_or_folder: str | os.PathLike[str]) -> LocalAgent:
    """Return the agent of a name or a folder. A string is a name first."""
    text = os.fspath(name_or_folder)
    if isinstance(name_or_folder, str) and (agent := find_agent(registry.agents(), text)):
        return agent
    folder = Path(text).expanduser()
    is_folder = folder.is_absolute() or folder.is_dir()
    return (registry.agent_of_folder(folder) if is_folder else None) or registry.agent(text)


def has_current_logs(registry: Registry, agent: LocalAgent) -> bool:
    moment = now()
    logged = _latest_logged(registry, agent, moment)
    return logged is not None and logged.silence(moment) <= CURRENT_SECONDS


def _latest(registry: Registry, agent: LocalAgent, at: str) -> _Speaking | None:
    mode = registry.home.settings().conversation_tracking.mode
    logged = _latest_logged(registry, agent, at) if mode in ("auto", "jsonl") else None
    if mode in ("jsonl", "disabled") or (logged and logged.silence(at) <= CURRENT_SECONDS):
        return logged
    with agent.read() as database:
        word = recent.last_word(database, at, tracked=True)
    return _newest([logged, word and _Speaking(agent, word.session_id, word.timestamp)])


def _latest_logged(registry: Registry, agent: LocalAgent, at: str) -> _Speaking | None:
    """Return the logged session that spoke last. One at `jsonl_path` without a folder speaks for all."""
    log = registry.home.settings().conversation_tracking.log_path()

    def ask(holder: LocalAgent, database: Database) -> _Speaking | None:
        word = recent.last_word(database, at, tracked=False)
        if word and (
            holder.path == agent.path or recent.names_no_project(database, word.session_id, log or "")
        ):
            return _Speaking(holder, word.session_id, word.timestamp)
        return None

    return _newest([found for _, found in ask_each(registry.agents() if log else [agent], ask)])


def _newest(found: list[_Speaking | None]) -> _Speaking | None:
    return max(filter(None, found), key=lambda speaking: speaking.timestamp, default=None)


def _last_messages(speaking: _Speaking, at: str, count: int) -> list[Message]:
    with speaking.agent.read() as database:
        return recent.last_messages(database, speaking.agent.id, speaking.session_id, at, max(count, 0))
