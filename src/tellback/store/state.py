"""state.db: what the library has forgotten, and its own bookkeeping, such as how far a reflog was read."""

import os
import shutil
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tellback.core.errors import AgentUnavailable
from tellback.core.files import inode_of, locked, make_private_folder, replacing
from tellback.store import schema, tombstones
from tellback.store.database import Database, UncheckedDatabase, check_format, damaged, explained
from tellback.store.tombstones import StoredTombstone

T = TypeVar("T")

_TABLES = (
    schema.TABLES["tombstones"].sql,
    "CREATE TABLE state (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
)
# The files in which format 1 kept the same JSON, and their names here.
_FORMAT_1_FILES = {
    "seen.json": "seen",
    "untold-problems.json": "pending_problems",
    "told-of-retention": "told_of_retention",
    "graphiti.json": "graphiti",
}


class _StateDatabase(Database):
    def _check(self) -> None:
        if not check_format(self):
            raise damaged(self.path, "it is blank")
        self.overwrite_deleted()  # a reported line can quote its log


def _fill(new: Database, forgotten: Iterable[StoredTombstone]) -> None:
    # A kill would leave a journal on disk behind, and a defensive connection ignores OFF.
    new.run("; ".join(["PRAGMA journal_mode = MEMORY", "BEGIN", *_TABLES]))
    new.run(f"PRAGMA user_version = {schema.FORMAT}")
    tombstones.add_stored(new, forgotten)
    new.commit()


class State:
    """One connection, which threads may share. The file is made by the first write."""

    def __init__(self, home: Path) -> None:
        self.path = home / "state.db"
        self._database: Database | None = None
        self._inode = 0
        self._is_upgraded = False
        self._lock = threading.RLock()

    def load(self, name: str, shape: type[T]) -> T | None:
        """Return a saved value, or None if there is none of this shape."""
        for (value,) in self.rows("SELECT value FROM state WHERE name = ?", (name,)):
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(value, type=shape)
        return None

    def save(self, name: str, value: object) -> None:
        with self._transaction() as database:
            database.run("INSERT OR REPLACE INTO state VALUES (?, ?)", (name, msgspec.json.encode(value)))

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._opened(create=False) as database:
            return database.rows(sql, values) if database else []

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """Lend the database for a change to its tombstones. They are copied to a file before the commit."""
        with self._transaction() as database:
            yield database
            tombstones.write_library_file(database, self.path.parent)

    def agrees_with_copy(self) -> bool:
        """Tell whether the tombstones are the same here and in their file. Raise if state.db is damaged."""
        from tellback.store.repair import check_integrity

        self.close()  # an open connection would answer from its cache
        with self._opened(create=False) as database:
            if database:
                check_integrity(database)
            stored = tombstones.all_stored(database.rows) if database else []
        return set(stored) == tombstones.salvage_library_file(self.path.parent)[0]

    def repair(self, scratch: Path) -> bool:
        """Build it and its copy anew, from all that can be read of either. Tell if the copy was whole."""
        from tellback.store import repair

        with self._lock, locked(self.path.parent / "locks" / "state"):
            self.close()  # copying the file would drop this process's locks on it
            forgotten, is_whole = tombstones.salvage_library_file(self.path.parent)
            if not self.path.exists():
                self._create(forgotten)
            for part in ("", "-wal"):
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{self.path}{part}", scratch / f"wreck.db{part}")
            (scratch / "sound.db").touch()
            with closing(UncheckedDatabase(scratch / "sound.db")) as sound:
                _fill(sound, forgotten)
                repair.copy_readable(scratch / "wreck.db", sound, ["state", "tombstones"])
                tombstones.remove_garbled(sound)
                tombstones.write_library_file(sound, self.path.parent)
                repair.copy_in(sound, self.path)
        return is_whole

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
            self._database = None

    @contextmanager
    def _transaction(self) -> Iterator[Database]:
        with self._opened(create=True) as database:
            assert database is not None
            with database.writing():
                yield database

    @contextmanager
    def _opened(self, *, create: bool) -> Iterator[Database | None]:
        try:
            with self._lock, explained(self.path):
                if not self._is_upgraded:
                    self._is_upgraded = True
                    with suppress(AgentUnavailable, OSError):  # the files stay, and are still obeyed
                        self._take_over_format_1()
                if not self._database or self._database.is_out_of_room or self._inode != inode_of(self.path):
                    self.close()
                    self._database, self._inode = self._open(create=create), inode_of(self.path)
                yield self._database
        except AgentUnavailable as error:
            if error.status != "damaged":
                raise
            raise AgentUnavailable(
                f"{self.path}, which lists what was forgotten, is damaged; run `tellback doctor --fix`.",
                "damaged",
            ) from error

    def _open(self, *, create: bool) -> Database | None:
        # One that was deleted must not pass for a library that has forgotten nothing.
        if not self.path.exists() and (create or self.path.with_name(tombstones.FILE).exists()):
            try:
                make_private_folder(self.path.parent)
                with locked(self.path.parent / "locks" / "state"):
                    if not self.path.exists():
                        self._create(tombstones.read_library_file(self.path.parent))
            except OSError as error:
                if create:
                    raise
                message = f"{self.path} is missing, and cannot be made anew; make its folder writable."
                raise AgentUnavailable(message, "read_only") from error
        return _StateDatabase(self.path) if self.path.exists() else None

    def _create(self, forgotten: Iterable[StoredTombstone]) -> None:
        with replacing(self.path) as file, closing(UncheckedDatabase(Path(file.name))) as new:
            _fill(new, forgotten)

    def _take_over_format_1(self) -> None:
        home = self.path.parent
        present = set(os.listdir(home))
        files = {home / file: name for file, name in _FORMAT_1_FILES.items() if file in present}
        if "watched" in present:
            files |= {path: f"watched:{path.stem}" for path in home.glob("watched/*.json")}
        if not files and tombstones.FORMAT_1_FILE not in present:
            return
        forgotten = tombstones.read_format_1(home)
        with self.writing() as database:
            tombstones.add_tombstones(database, forgotten)
            values = [(name, path.read_bytes() or b"true") for path, name in files.items()]
            database.run_many("INSERT OR IGNORE INTO state VALUES (?, ?)", values)
        for path in (*files, home / tombstones.FORMAT_1_FILE):
            path.unlink(missing_ok=True)
        (home / "watched").rmdir()
