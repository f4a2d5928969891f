"""The table `tombstones`, which agent.db and the library's state.db both have."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

import msgspec
from msgspec import Struct

from tellback.core.errors import AgentUnavailable
from tellback.core.files import read_json_object, write_atomically
from tellback.privacy.tombstones import Cut, Tombstone, TombstoneKind
from tellback.store.database import Database

T = TypeVar("T")

FILE = "forgotten.jsonl"
"""A database's tombstones in its folder, from which a new one gets them."""
FORMAT_1_FILE = "forgotten.json"
FROM_ELSEWHERE = "synced-"
"""Starts a request that another machine's `forget` led to."""

_IN_FORCE = "(everywhere OR agent = :agent)"


class StoredTombstone(NamedTuple):
    kind: TombstoneKind
    key: str
    agent: str
    everywhere: bool


class TombstoneTable(NamedTuple):
    """The tombstones of one database that bind an agent, as a `TombstoneIndex`."""

    rows: Callable[[str, Sequence[Any]], list[Any]]
    agent: str = ""

    def has(self, kind: TombstoneKind, key: str) -> bool:
        sql = f"SELECT 1 FROM tombstones WHERE kind = :kind AND key = :key AND {_IN_FORCE} LIMIT 1"
        return bool(self.rows(sql, (kind, key, self.agent)))

    def keys(self, kind: TombstoneKind, prefix: str, limit: int) -> list[str]:
        sql = f"""SELECT key FROM tombstones
        WHERE kind = :kind AND key BETWEEN :prefix AND :prefix || char(0x10ffff) AND {_IN_FORCE}
        LIMIT :limit"""
        return [key for (key,) in self.rows(sql, (kind, prefix, self.agent, limit))]

    def own(self) -> list[Tombstone]:
        """Return those that were made for this very agent."""
        rows = self.rows("SELECT kind, key FROM tombstones WHERE agent = ?", (self.agent,))
        return list(map(Tombstone._make, rows))

    def agents_with_requests(self) -> set[str]:
        return {agent for (agent,) in self.rows("SELECT agent FROM tombstones WHERE kind = 'request'", ())}


def add_tombstones(
    database: Database, tombstones: Iterable[Tombstone], agent: str = "", everywhere: bool = True
) -> None:
    """Save tombstones. In state.db they name the agent that they were made for, and may bind it alone."""
    add_stored(database, (StoredTombstone(*tombstone, agent, everywhere) for tombstone in tombstones))


def add_stored(database: Database, tombstones: Iterable[StoredTombstone]) -> None:
    sql = """INSERT INTO tombstones VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET everywhere = max(everywhere, excluded.everywhere)"""
    database.run_many(sql, tombstones)


def all_stored(rows: Callable[[str, Sequence[Any]], list[Any]]) -> list[StoredTombstone]:
    found = rows("SELECT kind, key, agent, everywhere FROM tombstones", ())
    return [StoredTombstone(kind, key, agent, bool(everywhere)) for kind, key, agent, everywhere in found]


def new_request(*, from_elsewhere: bool = False) -> Tombstone:
    """Return the mark of one `forget`. The library has it at once, and an agent when it is purged."""
    return Tombstone("request", FROM_ELSEWHERE * from_elsewhere + os.urandom(8).hex())


def write_file(database: Database, folder: Path) -> None:
    write_atomically(folder / FILE, msgspec.json.Encoder().encode_lines(TombstoneTable(database.rows).own()))


def read_file(folder: Path) -> list[Tombstone]:
    return _read_lines(folder / FILE, Tombstone)


def write_library_file(state: Database, home: Path) -> None:
    write_atomically(home / FILE, msgspec.json.Encoder().encode_lines(all_stored(state.rows)))


def read_library_file(home: Path) -> list[StoredTombstone]:
    return _read_lines(home / FILE, StoredTombstone)


def salvage_library_file(home: Path) -> tuple[set[StoredTombstone], bool]:
    """Return what can be read of the library's file, and whether it is there and whole."""
    if not (home / FILE).is_file():
        return set(), False
    lines, decoder, found = (home / FILE).read_bytes().splitlines(), msgspec.json.Decoder(StoredTombstone), []
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            found.append(decoder.decode(line))
    return set(found), len(found) == len(lines)


def remove_garbled(database: Database) -> None:
    kinds = get_args(TombstoneKind)
    database.run(f"DELETE FROM tombstones WHERE kind NOT IN ({', '.join('?' * len(kinds))})", kinds)


def _read_lines(path: Path, shape: type[T]) -> list[T]:
    try:
        return msgspec.json.Decoder(shape).decode_lines(path.read_bytes()) if path.is_file() else []
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise _unreadable(path) from None


def _unreadable(path: Path) -> AgentUnavailable:
    message = f"{path}, the list of what was forgotten, cannot be read; mend or remove it."
    return AgentUnavailable(message, "damaged")


class _Format1(Struct):
    sessions: list[str] = []
    messages: list[str] = []
    cuts: list[Cut] = []
    cut_places: list[str] = []
    pending: bool = False


def read_format_1(folder: Path) -> list[Tombstone]:
    """Return the tombstones of a folder's `forgotten.json`, if it still has one."""
    path = folder / FORMAT_1_FILE
    try:
        old = msgspec.convert(read_json_object(path), _Format1) if path.is_file() else _Format1()
    except (ValueError, msgspec.ValidationError, OSError):
        raise _unreadable(path) from None
    return [
        *(Tombstone("session", key) for key in old.sessions),
        *(Tombstone("message", key) for key in old.messages),
        *(Tombstone("place", key) for key in old.cut_places),
        *(tombstone for cut in old.cuts for tombstone in cut.tombstones()),
        *([new_request()] if old.pending else []),
    ]
