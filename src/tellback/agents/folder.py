"""One agent's folder."""

import glob
import os
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tellback.core.errors import InvalidInput
from tellback.core.files import (
    make_private_folder,
    read_json_object,
    remove_abandoned_writes,
    write_atomically,
    write_json,
)
from tellback.store.database import create_database

DATABASE = "agent.db"
CONVERSATIONS = "conversations"
IN_PLACE_FOLDER = "tellback"

_README = """\
This folder is one Tellback agent: the history of one project or assistant.

agent.db        Messages, search indexes and usage, with secrets masked. Any SQLite shell opens it.
config.json     The agent's name and working directories. Keys of your own are left alone.
conversations/  Exact zstd copies of the logs. They may be the only copies left, and they are NOT
                masked: any key or password that appeared in a conversation is in them.

Keep this folder private. To hand the history to someone, run `tellback export`, which leaves out
secrets and your paths.
"""
_BACKUP = re.compile(r"\.((before-tellback|format-\d+)\.backup(\.tmp)?|damaged-\d+(-wal)?)")
_LONGEST_ID = 64
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class AgentFolder:
    id: str
    path: Path
    database: Path
    uuid: str | None

    @property
    def conversations(self) -> Path:
        return self.path / CONVERSATIONS

    @property
    def owns_folder(self) -> bool:
        """False for a lone database that a configuration names, which lies among other files."""
        return self.database.parent == self.path

    def backups(self) -> list[Path]:
        """Older copies of the database. Among the user's files, only names that Tellback gives count."""
        name = self.database.name
        beside = (path for path in self.database.parent.glob(f"{glob.escape(name)}.*") if not path.is_dir())
        return [path for path in beside if self.owns_folder or _BACKUP.fullmatch(path.name[len(name) :])]

    def read_config(self) -> dict[str, Any]:
        return read_config(self.path)

    def update_config(self, /, **values: object) -> None:
        """Every other key stays. A file that is no longer valid JSON is the user's to mend."""
        try:
            config = read_json_object(self.path / "config.json")
        except (InvalidInput, IsADirectoryError):
            return
        if config | values != config:
            write_json(self.path / "config.json", config | values)


def read_config(folder: Path) -> dict[str, Any]:
    """Only ever descriptive, so an agent works without it."""
    path = folder / "config.json"
    try:
        return read_json_object(path) if path.is_file() and not path.is_symlink() else {}
    except (InvalidInput, OSError):
        return {}


def create_agent(path: Path, agent_id: str, agent_uuid: str | None = None) -> AgentFolder:
    """The database comes last, since it is what makes the folder an agent."""
    import uuid

    agent = AgentFolder(agent_id, path, path / DATABASE, agent_uuid or str(uuid.uuid4()))
    make_private_folder(path.parent)
    make_private_folder(path)
    make_private_folder(agent.conversations)
    remove_abandoned_writes(path)
    write_atomically(path / "README.txt", _README.encode())
    agent.update_config(name=agent_id, uuid=agent.uuid)
    create_database(agent.database, str(agent.uuid))
    return agent


def clean_id(name: str) -> str:
    """A name that is safe as a folder on every system, and as a word in a command or a URL."""
    name = unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
    cleaned = re.sub(r"[^\w.-]+", "-", name)[:_LONGEST_ID].strip("-.") or "agent"
    return f"agent-{cleaned}" if _WINDOWS_DEVICE.fullmatch(cleaned) else cleaned


def unique_id(name: str, taken: Collection[str]) -> str:
    """Unique ignoring case, as folder names are on macOS and Windows."""
    folded = {other.casefold() for other in taken}
    base = candidate = clean_id(name)
    number = 1
    while candidate.casefold() in folded:
        number += 1
        candidate = f"{base}-{number}"
    return candidate
