"""`LocalConversationStore`: a host's conversations, for any assistant."""

import os
import re
import socket
import uuid
import warnings
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Self

from msgspec import structs

from tellback.agents.agent import LocalAgent
from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.assistant.chat.config import AssistantConfig, load_config
from tellback.core.errors import AgentUnavailable, InvalidInput, NotFound, TellbackError
from tellback.core.files import make_private_folder
from tellback.core.records import JOURNAL_TOOL, Message, Role, digest
from tellback.core.run import Run
from tellback.core.text import estimate_tokens
from tellback.core.times import now, parse_timestamp, to_iso, to_seconds
from tellback.features.forget import purge_if_due
from tellback.ingest.indexer import mask_anew
from tellback.ingest.recording import SPEAKERS, Recorder, catch_up, clean, new_id, recording
from tellback.readers.journal import Activation, JournalMessage, JournalSession, JournalUsage
from tellback.store import dialogue, migrations
from tellback.store.database import Database, create_database
from tellback.store.dialogue import ChatMessage
from tellback.store.writer import Origin, Writer

PathLike = str | os.PathLike[str]
_ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_SQLITE_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")


class LocalConversationStore:
    """One active session a host, in one SQLite file. Threads may share a store, and processes its file.

    The file is `path`, or that of the library's `agent`, or else that of an agent named after the host.
    """

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        agent: str | None = None,
        hostname: str | None = None,
        inactivity_timeout_minutes: float = 30,
        max_context_tokens: int = 30_000,
        home: PathLike | None = None,
    ) -> None:
        if path is not None and agent is not None:
            raise InvalidInput("Give `path` or `agent`, not both.")
        if path == ":memory:":
            raise InvalidInput("A store is always a file; for a trial, give a temporary folder as `home`.")
        if not inactivity_timeout_minutes > 0 or max_context_tokens < 0:
            raise InvalidInput("The timeout must be above 0, and max_context_tokens at least 0.")
        self.hostname = hostname or socket.gethostname()
        self.inactivity_timeout_minutes = inactivity_timeout_minutes
        self.max_context_tokens = max_context_tokens
        self.backup: Path | None = None
        """The copy of an older database, if opening this store adopted one."""
        self._registry = Registry(Home(home))
        try:
            if path is not None:
                self._agent, self.backup = agent_at(self._registry, Path(path).expanduser(), self.hostname)
            elif agent is not None:
                self._registry.restore_databases()
                self._agent = self._registry.agent(agent)
            else:
                self._agent = self._registry.agent_named(self.hostname)
        except OSError as error:
            raise TellbackError(
                f"Could not use {error.filename or self._registry.home.path}: {error.strerror}."
            ) from error
        self.agent = self._agent.id
        self.path = self._agent.database
        catch_up(self._agent)
        with suppress(TellbackError, OSError):  # `index` and `doctor` tell of it
            purge_if_due(self._agent)
            mask_anew([self._agent], Run())

    @classmethod
    def from_config(cls, config: PathLike | None = None, *, home: PathLike | None = None) -> Self:
        """Open the store that a config file names: this one, else the current folder's, else the home's."""
        loaded = load_config(None if config is None else Path(config), Home(home).path)
        for warning in loaded.warnings:
            warnings.warn(warning, stacklevel=2)
        return cls._configured(loaded)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._registry.home.close()

    def active_session(self) -> str:
        """Return the id of this host's session, which is a new one if the last was idle for too long."""
        with recording(self._agent) as recorder:
            return self._live_session(recorder.database) or self._start_session(recorder)

    def new_session(self) -> str:
        with recording(self._agent) as recorder:
            return self._start_session(recorder)

    def add_message(
        self,
        role: Role,
        content: str,
        *,
        session_id: str | None = None,
        model: str | None = None,
        tokens_input: int = 0,
        tokens_output: int = 0,
        tokens_cached: int = 0,
    ) -> ChatMessage:
        """Add to the active session, or to the one named. It is on disk when this returns.

        With `model`, the token counts are stored as one response.
        """
        if role not in SPEAKERS:
            raise InvalidInput(f"role must be one of {', '.join(SPEAKERS)}, not {role!r}.")
        if not isinstance(content, str) or not content.strip():
            raise InvalidInput("A message needs some text; give its content.")
        key, text = new_id(), clean(content)
        with recording(self._agent) as recorder:
            database, at = recorder.database, now()
            if session_id is None:
                session_id = self._live_session(database) or self._start_session(recorder)
            elif dialogue.host_of(database, session_id) != self.hostname:
                raise NotFound(f"The host {self.hostname} has no session {session_id}; check the id.")
            kind = SPEAKERS[role][1]
            message = JournalMessage(
                key=key, session_id=session_id, role=role, kind=kind, text=text, timestamp=at
            )
            usage = JournalUsage(
                key=key, message_key=key, session_id=session_id, model=clean(model or ""), timestamp=at
            )
            usage.input, usage.output, usage.cache_read = map(
                int, (tokens_input, tokens_output, tokens_cached)
            )
            recorder.append(message, *([usage] if model else []))
        return ChatMessage(key, session_id, role, text, estimate_tokens(text), at)

    def history(self, max_tokens: int | None = None, *, session_id: str | None = None) -> list[ChatMessage]:
        """Return the newest messages that fit the budget, oldest first; none if the session timed out."""
        budget = self.max_context_tokens if max_tokens is None else max_tokens
        with self._agent.read() as database:
            session_id = session_id or self._live_session(database)
            return dialogue.newest_within(database, session_id, budget)[0] if session_id else []

    @classmethod
    def _configured(
        cls, config: AssistantConfig, agent: str | None = None, hostname: str | None = None
    ) -> Self:
        if agent is None and not config.database.enabled:
            raise TellbackError(f"database.enabled is false in {config.path}; set it to true.")
        if agent is None and config.database.backend.strip().lower() not in ("sqlite", "sqlite3"):
            raise TellbackError(f'database.backend must be "sqlite" in {config.path}.')
        return cls(
            config.database_path() if agent is None else None,
            agent=agent,
            hostname=hostname or config.hostname,
            inactivity_timeout_minutes=config.session.inactivity_timeout_minutes,
            max_context_tokens=config.session.max_context_tokens,
            home=config.home,
        )

    def _live_session(self, database: Database) -> str | None:
        active = dialogue.active_session(database, self.hostname)
        if active is None or (last := parse_timestamp(active.last_activity)) is None:
            return None
        # In either direction, since a clock can be set back.
        idle_seconds = abs(to_seconds(now()) - to_seconds(last))
        return active.session_id if idle_seconds <= self.inactivity_timeout_minutes * 60 else None

    def _start_session(self, recorder: Recorder) -> str:
        session_id, at = str(uuid.uuid4()), now()
        # Ended by an entry of its own, or forgetting the new session would bring it back to life.
        before = dialogue.active_session(recorder.database, self.hostname)
        recorder.append(
            *([Activation(session_id=before.session_id, is_active=False)] if before else []),
            JournalSession(session_id=session_id, hostname=self.hostname, created_at=at, last_activity=at),
            Activation(session_id=session_id, is_active=True),
        )
        return session_id


def agent_at(registry: Registry, path: Path, hostname: str) -> tuple[LocalAgent, Path | None]:
    """Return the agent of a database, and the backup if this call adopted an older one."""
    path, backup = path.resolve(), None
    make_private_folder(registry.home.path)
    with registry.home.lock("adopt"):
        if path.is_file() and not path.stat().st_size:  # as `touch` or `mktemp` leaves it
            path.unlink()
        if not path.exists():
            make_private_folder(path.parent)
            registry.restore_chat_databases(path)
        if not path.exists():
            create_database(path, str(uuid.uuid4()))
        found = migrations.identify(path)
        if found == "other":
            raise AgentUnavailable(
                f"{path} is not a conversation database, and is left as it is; name another path.", "foreign"
            )
        if found == "legacy":
            with migrations.adopting(path, str(uuid.uuid4())) as (database, old):
                _carry_over(database, old, hostname)
            backup = migrations.backup_of(path)
        return registry.agent_for_database(path, hostname), backup


def _carry_over(database: Database, old: migrations.Legacy, own_host: str) -> None:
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


def _sessions(old: migrations.Legacy, own_host: str) -> dict[str | None, tuple[JournalSession, bool]]:
    """Return each session under its number, and whether it is active."""
    found, taken = {}, set()
    for number, hostname, name, created_at, last_activity, is_active in old.sessions:
        session_id = name if name and name not in taken else str(uuid.uuid4())  # two hosts could use one id
        taken.add(session_id)
        session = JournalSession(session_id=session_id, hostname=hostname or own_host)
        session.created_at, session.last_activity = _time(created_at, old), _time(last_activity, old)
        found[number] = session, (is_active or "").lower() in ("1", "t", "true")
    return found


def _time(value: str | None, old: migrations.Legacy) -> str | None:
    """Parse a time. SQLite's CURRENT_TIMESTAMP is UTC; any other without a zone is a program's local time."""
    if value is None or (_SQLITE_TIME.fullmatch(value) and not old.says_local_time):
        return parse_timestamp(value)
    try:
        return to_iso(datetime.fromisoformat(value)) if "-" in value else parse_timestamp(value)
    except (ValueError, OverflowError, OSError):
        return parse_timestamp(value)
