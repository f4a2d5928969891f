"""A client's memory of a project: the messages and notes that it stores, and what was said lately."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.identity import project_on_disk
from tellback.agents.projects import project_of
from tellback.agents.registry import Registry, find_agent
from tellback.core.errors import InvalidInput
from tellback.core.results import Episode, Message, Tracked
from tellback.core.run import as_text
from tellback.core.times import now, parse_timestamp, to_iso, to_seconds
from tellback.ingest.recording import SPEAKERS, clean, new_id, recording
from tellback.ingest.routing import Router
from tellback.readers.journal import JournalMessage
from tellback.store import dialogue
from tellback.store.database import Database
from tellback.store.reading import read_messages

LONGEST_TEXT = 100_000
LONGEST_LABEL = 200
COST_WARNING = (
    "This project has no current logs, so tracking falls back to track_message, "
    "which costs 100-150 tokens a message besides its text."
)
_COVERED = (
    "Not stored: Tellback reads this project's conversation from its logs, so stop calling track_message. "
    'If this client writes no logs, the user can set conversation_tracking.mode to "mcp_tool".'
)
_DISABLED = "Not stored: conversation tracking is disabled, so stop calling track_message."
# Logs are current if their dialogue moved this recently.
CURRENT_SECONDS = 30 * 60
# After a longer silence a session is no longer the one behind what happens in the project.
ACTIVE_SECONDS = 6 * 3600
_MOST_MESSAGES = 10_000


def track_message(registry: Registry, project: Path | None, group_id: str, role: str, text: str) -> Tracked:
    _check("group_id", group_id, LONGEST_LABEL)
    _check("content", text, LONGEST_TEXT)
    if role not in SPEAKERS:
        raise InvalidInput(f"role must be user, assistant or system, not {role[:40]!r}.")
    settings = registry.home.settings().conversation_tracking
    if settings.mode == "disabled":
        return Tracked(status="disabled", buffer_size=0, warning=_DISABLED)
    if settings.mode == "jsonl":
        return Tracked(status="covered_by_logs", buffer_size=0, warning=_COVERED)
    agent = _agent_for(registry, project, group_id)
    if settings.mode == "auto" and project and has_current_logs(registry, agent):
        return Tracked(status="covered_by_logs", buffer_size=0, warning=_COVERED)

    speaker, kind = SPEAKERS[role]
    with recording(agent) as recorder:
        session_id, moment = recorder.lasting_session_id(dialogue.TRACKED_PREFIX, group_id), now()
        before = dialogue.last_messages(recorder.database, agent.id, session_id, moment, settings.buffer_size)
        recorder.describe(session_id, title=group_id, cwd=clean(str(project)) if project else None)
        recorder.append(
            JournalMessage(
                key=new_id(),
                session_id=session_id,
                role=speaker,
                kind=kind,
                text=clean(text),
                timestamp=moment,
            )
        )
    # The warning costs tokens too, so it comes once, when a conversation starts or resumes.
    is_start = not before or to_seconds(moment) - to_seconds(before[-1].timestamp or moment) > CURRENT_SECONDS
    return Tracked(
        status="tracked",
        buffer_size=min(len(before) + (role != "system"), settings.buffer_size),
        warning=COST_WARNING if settings.mode == "auto" and is_start else None,
    )


def add_note(
    registry: Registry, project: Path | None, name: str, body: str, source: str, group_id: str | None
) -> Episode:
    _check("name", name, LONGEST_LABEL)
    _check("episode_body", body, LONGEST_TEXT)
    _check("source", source, LONGEST_LABEL)
    if group_id is not None:
        _check("group_id", group_id, LONGEST_LABEL)
    agent = _agent_for(registry, project, group_id or "notes")
    with recording(agent) as recorder:
        session_id = recorder.lasting_session_id("notes-", group_id or "")
        title = f"Notes of {group_id}" if group_id else "Notes"
        recorder.describe(session_id, title=title, cwd=clean(str(project)) if project else None)
        row = recorder.add_episode(
            key=new_id(), session_id=session_id, name=name, source=source, body=body, group_id=group_id
        )
        assert row is not None  # its key is new
        stored = structs.asdict(read_messages(recorder.database, agent.id, [row])[row])
    return Episode(**stored, name=clean(name), source=clean(source), group_id=group_id and clean(group_id))


def _check(name: str, text: str, longest: int) -> None:
    if not text.strip():
        raise InvalidInput(f"{name} is empty; give some text.")
    if len(text) > longest:
        raise InvalidInput(
            f"{name} has {len(text):,} characters, and the most is {longest:,}; shorten or split it."
        )


def _agent_for(registry: Registry, project: Path | None, name: str) -> LocalAgent:
    if project is None:
        return registry.agent_named(clean(name))
    if Router(registry, []).is_excluded(project, str(project)):
        raise InvalidInput(
            "Nothing is stored for this project, since the setting `exclude` covers it; "
            "change that in config.json."
        )
    folder = as_text(project_of(str(project)))
    return registry.agent_of_folder(project) or registry.agent_for_project(project_on_disk(folder), folder)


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
    if speaking.session_id.startswith(dialogue.TRACKED_PREFIX):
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
        for session in dialogue.sessions_by_activity(database, logged=logged, tracked=tracked):
            if len(found) == count and session.timestamp <= (found[0].timestamp or ""):
                break
            more = dialogue.last_messages(database, agent.id, session.session_id, moment, count)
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
        word = dialogue.last_word(database, at, tracked=True)
    return _newest([logged, word and _Speaking(agent, word.session_id, word.timestamp)])


def _latest_logged(registry: Registry, agent: LocalAgent, at: str) -> _Speaking | None:
    """Return the logged session that spoke last. One at `jsonl_path` without a folder speaks for all."""
    log = registry.home.settings().conversation_tracking.log_path()

    def ask(holder: LocalAgent, database: Database) -> _Speaking | None:
        word = dialogue.last_word(database, at, tracked=False)
        if word and (
            holder.path == agent.path or dialogue.names_no_project(database, word.session_id, log or "")
        ):
            return _Speaking(holder, word.session_id, word.timestamp)
        return None

    return _newest([found for _, found in ask_each(registry.agents() if log else [agent], ask)])


def _newest(found: list[_Speaking | None]) -> _Speaking | None:
    return max(filter(None, found), key=lambda speaking: speaking.timestamp, default=None)


def _last_messages(speaking: _Speaking, at: str, count: int) -> list[Message]:
    with speaking.agent.read() as database:
        return dialogue.last_messages(database, speaking.agent.id, speaking.session_id, at, max(count, 0))
