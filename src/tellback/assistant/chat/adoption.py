"""Makes an agent of the database that a configuration names, where it lies."""

import re
import uuid
from datetime import datetime
from pathlib import Path

from msgspec import structs

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.core.files import make_private_folder
from tellback.core.records import JOURNAL_TOOL, Message, Role, digest
from tellback.core.times import now, parse_timestamp, to_iso
from tellback.ingest.recording import SPEAKERS, clean
from tellback.readers.journal import JournalSession
from tellback.store import legacy
from tellback.store.database import Database, create_database
from tellback.store.writer import Origin, Writer

_ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_SQLITE_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")


def agent_at(registry: Registry, path: Path, hostname: str) -> tuple[LocalAgent, Path | None]:
    """Return the agent of a database, and the backup if this call adopted an older one."""
    path, backup = path.resolve(), None
    make_private_folder(registry.home.path)
    with registry.home.lock("adopt"):
        if not path.exists():
            make_private_folder(path.parent)
            registry.restore_chat_databases(path)
        if not path.exists():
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
    """Store the old rows. They go into a journal once the agent has a folder, as the store is opened."""
    writer, sessions = Writer(database), _sessions(old, own_host)
    for session, _ in sessions.values():
        writer.add_journal_session(session)
    # A message may refer to its session by number or by name.
    ids = {name: sessions[number][0].session_id for number, _, name, *_ in reversed(old.sessions) if name}
    ids |= {number: session.session_id for number, (session, _) in sessions.items()}
    for position, (_, reference, role, content, created_at) in enumerate(old.messages):
        # A message whose session is gone gets one of its own.
        session_id = ids.get(reference) or ids.setdefault(reference, str(uuid.uuid4()))
        speaker, kind = SPEAKERS[_ROLES.get((role or "").lower(), "system")]
        text, at = clean(content or ""), _time(created_at, old) or now()
        message = Message(key="", session_id=session_id, role=speaker, kind=kind, text=text, timestamp=at)
        writer.add_message(digest(f"chat:{session_id}:{position}"), message, Origin(JOURNAL_TOOL))
    # Of several active sessions on a host, the latest stays so.
    for session, is_active in sorted(sessions.values(), key=lambda pair: pair[0].last_activity or ""):
        writer.add_journal_session(structs.replace(session, created_at=None))
        writer.set_active(session.session_id, is_active)
    writer.flush()


def _sessions(old: legacy.Legacy, own_host: str) -> dict[str | None, tuple[JournalSession, bool]]:
    """Return each session under its number, and whether it is active."""
    found, taken = {}, set()
    for number, hostname, name, created_at, last_activity, is_active in old.sessions:
        session_id = name if name and name not in taken else str(uuid.uuid4())  # two hosts could use one id
        taken.add(session_id)
        session = JournalSession(session_id=session_id, hostname=hostname or own_host)
        session.created_at, session.last_activity = _time(created_at, old), _time(last_activity, old)
        found[number] = session, (is_active or "").lower() in ("1", "t", "true")
    return found


def _time(value: str | None, old: legacy.Legacy) -> str | None:
    """Parse a time. SQLite's CURRENT_TIMESTAMP is UTC; any other without a zone is a program's local time."""
    if value is None or (_SQLITE_TIME.fullmatch(value) and not old.says_local_time):
        return parse_timestamp(value)
    try:
        return to_iso(datetime.fromisoformat(value)) if "-" in value else parse_timestamp(value)
    except (ValueError, OverflowError, OSError):
        return parse_timestamp(value)
