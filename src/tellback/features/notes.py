"""Stores what a client tells: the messages of its conversation, and notes."""

from pathlib import Path

from msgspec import structs

from tellback.agents.agent import LocalAgent
from tellback.agents.projects import project_of
from tellback.agents.registry import Registry
from tellback.core.errors import InvalidInput
from tellback.core.results import Episode, Tracked
from tellback.core.run import as_text
from tellback.core.times import now, to_seconds
from tellback.features.tracking import CURRENT_SECONDS, has_current_logs
from tellback.ingest.recording import SPEAKERS, clean, new_id, recording
from tellback.ingest.routing import Router
from tellback.readers.journal import JournalMessage
from tellback.store import recent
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
        session_id, moment = recorder.lasting_session_id(recent.TRACKED_PREFIX, group_id), now()
        before = recent.last_messages(recorder.database, agent.id, session_id, moment, settings.buffer_size)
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
        raise InvalidInput("Nothing is stored for this project, since the setting `exclude` covers it.")
    return registry.agent_of_folder(project) or registry.agent_for_project(as_text(project_of(str(project))))
