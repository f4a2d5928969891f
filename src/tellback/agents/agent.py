"""One agent on this machine: its folder, and the way into its database."""

import errno
import glob
import os
import re
import threading
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from tellback.agents.home import Home
from tellback.core.errors import AgentUnavailable, InvalidInput
from tellback.core.files import (
    make_private_folder,
    read_json_object,
    remove_abandoned_writes,
    write_atomically,
    write_json,
)
from tellback.core.machine import map_in_threads
from tellback.privacy.tombstones import Tombstone, TombstoneFilter, TombstoneSet
from tellback.store import reading, tombstones
from tellback.store.database import PATIENCE_SECONDS, Database, create_database
from tellback.store.tombstones import TombstoneTable

T = TypeVar("T")

DATABASE = "agent.db"
CONVERSATIONS = "conversations"
IN_PLACE_FOLDER = "tellback"
OWN_FILES = frozenset(
    {"config.json", "README.txt", "manifest.json", CONVERSATIONS, tombstones.FILE, tombstones.FORMAT_1_FILE}
)
"""What Tellback puts in an agent's folder, beside the database."""

_README = """\
This folder holds Tellback's history of one project or assistant.

agent.db        Messages, search indexes and usage, with secrets masked. Any SQLite shell opens it.
config.json     The project's name and working directories. Keys of your own are left alone.
conversations/  Exact zstd copies of the logs, and a journal of chat and notes. agent.db is built from
                these. They may be the only copies left, and the logs are NOT masked: any key or
                password that appeared in a conversation is in them.

Keep this folder private. To hand the history to someone, run `tellback export`, which leaves out
secrets and your paths.
"""
_BACKUP = re.compile(r"\.((before-tellback|format-\d+)\.backup(\.tmp)?|damaged-\d+(-wal)?)")
# More only fight over Python's lock and over the open databases, and all of them finish later.
_rounds_at_once = threading.Semaphore(2)
_LONGEST_ID = 64
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class LocalAgent:
    home: Home = field(compare=False, repr=False)
    id: str
    path: Path
    database: Path
    uuid: str | None

    @property
    def conversations(self) -> Path:
        return self.path / CONVERSATIONS

    @property
    def owns_folder(self) -> bool:
        """Tell whether the database is in the agent's folder, rather than among the user's files."""
        return self.database.parent == self.path

    @property
    def key(self) -> str:
        """Return what the library knows it by, whatever it is renamed to."""
        return self.uuid or self.id

    @contextmanager
    def borrow(self) -> Iterator[Database]:
        """Lend a connection to the database, outside any transaction. An earlier format is migrated first."""
        with self.home.pool.borrow(self.database) as database:
            if not self.owns_folder and self.uuid not in (None, database.meta("uuid")):
                message = f"{self.database} is another database than before; start its chat once to add it."
                raise AgentUnavailable(message, "foreign")
            if not database.is_outdated or database.is_read_only or not self._upgrade(database):
                yield database
                return
        with self.home.pool.borrow(self.database) as database:
            yield database

    @contextmanager
    def read(self) -> Iterator[Database]:
        """Lend one consistent view of the database."""
        with self.borrow() as database, database.reading():
            yield database

    @contextmanager
    def write(self, patience: float = PATIENCE_SECONDS) -> Iterator[Database]:
        """Lend the database inside a transaction, which is committed unless the block raises."""
        with self.borrow() as database, database.writing(patience):
            yield database

    def tombstones(self, database: Database | None = None) -> TombstoneFilter:
        """Return all that was forgotten for this agent: in the library, and in its database if given."""
        own = [TombstoneTable(database.rows)] if database else []
        return self.home.tombstones(self.key).plus(*own, TombstoneSet(tombstones.read_format_1(self.path)))

    def awaits_purge(self, database: Database | None = None) -> bool:
        """Tell whether the library has forgotten something that this agent's files may still hold."""
        if database is None:
            self._take_over_format_1_tombstones()
            self._take_over_other_libraries_tombstones()
        if not (requests := TombstoneTable(self.home.state.rows, self.key).keys("request", "", -1)):
            return False
        with nullcontext(database) if database else self.read() as opened:
            return not all(TombstoneTable(opened.rows).has("request", request) for request in requests)

    def request_purge(self) -> None:
        with self.home.state.writing() as state:
            tombstones.add_tombstones(state, [tombstones.new_request()], self.key, everywhere=False)

    def library_tombstones(self) -> list[Tombstone]:
        """Return the library's tombstones that were made for this agent, of which it keeps a copy."""
        return TombstoneTable(self.home.state.rows, self.key).own()

    def adopt_tombstones(self) -> None:
        """Give a new database the tombstones of the one before it. Being empty, it needs no purge."""
        if earlier := self.library_tombstones() + tombstones.read_file(self.path):
            with self.write() as database:
                tombstones.add_tombstones(database, earlier)

    def is_read_only(self) -> bool:
        return any(path.exists() and not os.access(path, os.W_OK) for path in (self.path, self.database))

    def backups(self) -> list[Path]:
        """Return older copies of the database.

        Among the user's files, only names that Tellback gives count.
        """
        name = self.database.name
        beside = (path for path in self.database.parent.glob(f"{glob.escape(name)}.*") if not path.is_dir())
        return [path for path in beside if self.owns_folder or _BACKUP.fullmatch(path.name[len(name) :])]

    def read_config(self) -> dict[str, Any]:
        return read_config(self.path)

    def update_config(self, /, **values: object) -> None:
        """Set keys in config.json and keep the others. A file that is not valid JSON is left to the user."""
        try:
            config = read_json_object(self.path / "config.json")
        except (InvalidInput, IsADirectoryError):
            return
        if config | values != config:
            write_json(self.path / "config.json", config | values)

    def _upgrade(self, outdated: Database) -> bool:
        """Migrate the database. If that fails, as on a full disk, `outdated` still reads and says why."""
        from tellback.store.migrations import migrate

        try:
            migrate(self.database, self.conversations, self.tombstones())
        except AgentUnavailable as error:
            outdated.upgrade_error = error
        except OSError as error:
            status = "disk_full" if error.errno == errno.ENOSPC else "unreadable"
            message = (
                f"{self.database} cannot be upgraded ({error.strerror or error}); mend that, and try again."
            )
            outdated.upgrade_error = AgentUnavailable(message, status)
        else:
            self._check_against_library(outdated)
        return outdated.upgrade_error is None

    def _check_against_library(self, database: Database) -> None:
        """Ask for a purge if a format 1 agent has what only its library forgot, as a backup of it would."""
        library, own = self.home.tombstones(), TombstoneSet(tombstones.read_format_1(self.path))
        sessions = library.has("session", *reading.session_ids(database))
        lacking = [
            key for kind in ("message", "place") for key in library.keys(kind) if not own.has(kind, key)
        ]
        if sessions or reading.has_any(database, lacking):
            self.request_purge()

    def _take_over_format_1_tombstones(self) -> None:
        file = self.path / tombstones.FORMAT_1_FILE
        if file.is_file() and os.access(self.path, os.W_OK):
            old = tombstones.read_format_1(self.path)
            if any(each.kind == "request" for each in old):
                self.request_purge()
            with self.write() as database:
                tombstones.add_tombstones(database, (each for each in old if each.kind != "request"))
                tombstones.write_file(database, self.path)
            file.unlink(missing_ok=True)

    def _take_over_other_libraries_tombstones(self) -> None:
        """Ask for a purge if another library has forgotten something in a chat database that both use."""
        if self.owns_folder:
            return
        with self.read() as database:
            requests = TombstoneTable(database.rows).keys("request", "", -1)
        library = TombstoneTable(self.home.state.rows, self.key)
        if theirs := [Tombstone("request", key) for key in requests if not library.has("request", key)]:
            with self.home.state.writing() as state:
                tombstones.add_tombstones(
                    state, [*theirs, tombstones.new_request()], self.key, everywhere=False
                )


def ask_each(
    agents: Sequence[LocalAgent],
    question: Callable[[LocalAgent, Database], T],
    notices: list[str] | None = None,
) -> Iterator[tuple[LocalAgent, T]]:
    """Put a question to each agent's database. One that cannot be read is left out, and `notices` says so."""
    for agent in agents:
        try:
            with agent.read() as database:
                answer = question(agent, database)
        except AgentUnavailable as error:
            if notices is not None:
                notices.append(f"Left out the project {agent.id}: {error}")
        else:
            yield agent, answer


def ask_together(
    agents: Sequence[LocalAgent],
    question: Callable[[LocalAgent, Database], T],
    notices: list[str] | None = None,
) -> dict[LocalAgent, T]:
    """Do as `ask_each` does, on several cores. For questions that spend their time inside SQLite."""
    # Kept apart, so that they come in the order of the agents, whichever thread is first.
    own_notices: dict[LocalAgent, list[str]] = {agent: [] for agent in agents}
    # A question to one agent need not queue behind those to a thousand.
    with _rounds_at_once if len(agents) > 1 else nullcontext():
        answers = map_in_threads(lambda agent: list(ask_each([agent], question, own_notices[agent])), agents)
    if notices is not None:
        notices += chain.from_iterable(own_notices.values())
    return dict(chain.from_iterable(answers))


def read_config(folder: Path) -> dict[str, Any]:
    """Return a folder's config.json, or nothing if it is unusable: an agent works without it."""
    path = folder / "config.json"
    try:
        return read_json_object(path) if path.is_file() and not path.is_symlink() else {}
    except (InvalidInput, OSError):
        return {}


def create_agent(home: Home, path: Path, agent_id: str, agent_uuid: str | None = None) -> LocalAgent:
    """Make an agent's folder. The database comes last, since it is what makes the folder an agent."""
    import uuid

    agent = LocalAgent(home, agent_id, path, path / DATABASE, agent_uuid or str(uuid.uuid4()))
    make_private_folder(path.parent)
    make_private_folder(path)
    make_private_folder(agent.conversations)
    remove_abandoned_writes(path)
    write_atomically(path / "README.txt", _README.encode())
    agent.update_config(name=agent_id, uuid=agent.uuid)
    create_database(agent.database, str(agent.uuid))
    return agent


def clean_id(name: str) -> str:
    """Return a name that is safe as a folder on every system, and as a word in a command or a URL."""
    name = unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
    cleaned = re.sub(r"[^\w.-]+", "-", name)[:_LONGEST_ID].strip("-.") or "agent"
    return f"agent-{cleaned}" if _WINDOWS_DEVICE.fullmatch(cleaned) else cleaned


def unique_id(name: str, taken: Collection[str]) -> str:
    """Return an id that is not taken, ignoring case as folder names do on macOS and Windows."""
    folded = {other.casefold() for other in taken}
    base = candidate = clean_id(name)
    number = 1
    while candidate.casefold() in folded:
        number += 1
        candidate = f"{base}-{number}"
    return candidate
