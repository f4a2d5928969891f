"""The one way in which an episode is stored."""

import msgspec

from tellback.indexing.recording import Recorder, clean
from tellback.records import Message, Role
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
