"""Makes an agent of the database that a configuration names, where it lies."""

import re
import uuid
from datetime import datetime
from pathlib import Path

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.core.files import make_private_folder
from tellback.core.records import Kind, Message, Role
from tellback.core.times import parse_timestamp, to_iso
from tellback.ingest.recording import TOOL, Recorder
from tellback.store import chat, legacy
from tellback.store.database import Database, create_database

KIND_OF_ROLE: dict[Role, Kind] = {"user": "prompt", "assistant": "reply", "system": "injected"}

_ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_SQLITE_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")


def agent_at(registry: Registry, path: Path, hostname: str) -> tuple[LocalAgent, Path | None]:
    """The agent, and the backup if this call adopted an older database."""
    path, backup = path.resolve(), None
    make_private_folder(registry.home.path)
    with registry.home.lock("adopt"):
        if not path.exists():
            make_private_folder(path.parent)
            create_database(path, str(uuid.uuid4()))
        found = legacy.identify(path)
        if found == "other":
            raise AgentUnavailable(
                f"{path} is not a conversation database, and is left as it is; name another path.", "foreign"
            )
        if found == "legacy":
            with legacy.adopting(path, str(uuid.uuid4())) as (database, old):
                _carry_over(database, old, hostname)
            backup = legacy.backup_of(path)
        return registry.agent_for_database(path, hostname), backup


def _carry_over(database: Database, old: legacy.Legacy, own_host: str) -> None:
    recorder = Recorder(database, set())
    sessions = _carry_sessions(database, old, own_host)
    for position, (_, reference, role, content, created_at) in enumerate(old.messages):
        # A message whose session is gone gets one of its own.
        session_id = sessions.get(reference) or sessions.setdefault(reference, str(uuid.uuid4()))
        known_role = _ROLES.get((role or "").lower(), "system")
        message = Message(
            key=f"chat:{session_id}:{position}",
            session_id=session_id,
            role=known_role,
            kind=KIND_OF_ROLE[known_role],
            text=content or "",
            timestamp=_time(created_at, old),
        )
        recorder.add(message)
    recorder.writer.flush()
    for number, _, _, _, last_activity, _ in old.sessions:
        if at := _time(last_activity, old):
            chat.set_last_activity(database, sessions[number], at)


def _carry_sessions(database: Database, old: legacy.Legacy, own_host: str) -> dict[str | None, str]:
    """The id of each session, under both things by which a message may refer to it."""
    by_number: dict[str | None, str] = {}
    by_name: dict[str | None, str] = {}
    active = []
    for number, hostname, name, created_at, last_activity, is_active in old.sessions:
        host = hostname or own_host
        # Two hosts could use one id.
        session_id = name if name and name not in by_name else str(uuid.uuid4())
        by_name.setdefault(name or session_id, session_id)
        by_number[number] = session_id
        chat.start_session(database, host, session_id, TOOL, _time(created_at, old))
        chat.end_session(database, host)
        if (is_active or "").lower() in ("1", "t", "true"):
            active.append((_time(last_activity, old) or "", host, session_id))
    for _, host, session_id in sorted(active):  # of several on a host, the latest stays
        chat.activate(database, host, session_id)
    return by_name | by_number


def _time(value: str | None, old: legacy.Legacy) -> str | None:
    """SQLite's CURRENT_TIMESTAMP is UTC. Any other time without a zone came from a program's local clock."""
    if value is None or (_SQLITE_TIME.fullmatch(value) and not old.says_local_time):
        return parse_timestamp(value)
    try:
        return to_iso(datetime.fromisoformat(value)) if "-" in value else parse_timestamp(value)
    except (ValueError, OverflowError, OSError):
        return parse_timestamp(value)
