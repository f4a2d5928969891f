"""The one way in which an episode is stored."""

import itertools

import msgspec

from tellback.agents.agent import LocalAgent
from tellback.core.records import Message, Role, digest
from tellback.ingest.recording import Recorder, clean
from tellback.privacy.tombstones import load_tombstones
from tellback.store import outbox
from tellback.store.episodes import Details


def add_episode(
    recorder: Recorder,
    *,
    key: str,
    session_id: str,
    name: str,
    source: str,
    body: str,
    group_id: str | None = None,
    timestamp: str | None = None,
    role: Role = "system",
) -> int | None:
    """Its row, or None if the episode with this key was recorded before. Its name is searchable too."""
    details = Details(clean(name), clean(source), group_id and clean(group_id))
    row = recorder.add(
        Message(
            key=f"episode:{key}",
            session_id=session_id,
            role=role,
            kind="episode",
            text=f"{name}\n{body}",
            timestamp=timestamp,
            details=msgspec.json.encode(details).decode(),
        )
    )
    if row is not None:
        outbox.add(recorder.database, row, is_file_save=source == "filesystem_watch")
    return row


def lasting_session_id(agent: LocalAgent, prefix: str, name: str) -> str:
    """The same for a name until that session is forgotten, since a rebuild drops all under its id."""
    forgotten = load_tombstones(agent.path, agent.home.path).sessions
    ids = (prefix + digest(agent.uuid or agent.id, name, str(number)) for number in itertools.count())
    return next(session_id for session_id in ids if session_id not in forgotten)
