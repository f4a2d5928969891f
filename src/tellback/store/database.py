"""Opens agent.db as data that anyone may have made, and runs transactions on it."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from tellback.core import __version__
from tellback.core.errors import AgentUnavailable, TellbackError
from tellback.core.files import replacing
from tellback.store import schema
from tellback.store.derived import DERIVED

PATIENCE_SECONDS = 120.0
_BUSY_SLICE_MS = 5_000
# Of each connection. A server keeps dozens open, and the system caches the files anyway.
_CACHE_BYTES = 512 << 10


class Database:
    """One connection. Use it from one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_out_of_room = False
        """The disk had no room for the journal's index. Such a connection only reads."""
        self.is_outdated = False
        """It awaits a migration. Until then it only reads, and what it lacks seems empty."""
        self.upgrade_error: AgentUnavailable | None = None
        with explained(path):
            try:
                self._open()
            except apsw.IOError as error:
                if not _lacks_room(error):
                    raise
                self.is_out_of_room = True
                self._open()

    def _open(self) -> None:
        self.connection = _connect(self.path, is_out_of_room=self.is_out_of_room)
        try:
            self._check()
            self.set_cache()
        except BaseException:
            self.connection.close()
            raise

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def is_read_only(self) -> bool:
        return self.connection.readonly("main")

    @property
    def format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def check_writable(self) -> None:
        if self.is_read_only:
            raise _disk_full(self.path) if self.is_out_of_room else _read_only(self.path)
        if self.upgrade_error:
            raise self.upgrade_error

    def run(self, sql: str, values: Sequence[Any] = ()) -> None:
        self.connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.connection.executemany(sql, rows)

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def stream(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Any]:
        return self.connection.execute(sql, values)

    def row(self, sql: str, values: Sequence[Any] = ()) -> Any:
        found = self.rows(sql, values)
        return found[0] if found else None

    def value(self, sql: str, values: Sequence[Any] = ()) -> Any:
        found = self.rows(sql, values)
        return found[0][0] if found else None

    def meta(self, name: str) -> str | None:
        value: str | None = self.value("SELECT CAST(value AS TEXT) FROM meta WHERE name = ?", (name,))
        return value

    def set_meta(self, name: str, value: str) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    def mark_changed(self, what: str) -> None:
        """Tell every process that what it cached of `messages` or `vectors` is out of date."""
        self.set_meta(f"{what}_revision", os.urandom(8).hex())

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Hold one consistent view of the database, whatever is written meanwhile."""
        self.run("BEGIN")
        try:
            yield
        finally:
            self.roll_back()

    @contextmanager
    def writing(self, patience: float = PATIENCE_SECONDS) -> Iterator[None]:
        with explained(self.path):
            self.begin(patience)
            try:
                yield
                self.commit()
            finally:
                self.roll_back()

    def begin(self, patience: float = PATIENCE_SECONDS) -> None:
        """Take the write lock first: a transaction that reads and then writes cannot wait for it."""
        self.check_writable()
        deadline = time.monotonic() + patience
        # Waiting here rather than in SQLite notices short gaps between another's commits, and Ctrl-C.
        self.connection.set_busy_timeout(0)
        try:
            while not self._try_to_begin(last_try=time.monotonic() >= deadline):
                time.sleep(0.002)
        finally:
            self.connection.set_busy_timeout(_BUSY_SLICE_MS)

    def commit(self) -> None:
        self.run("COMMIT")

    def roll_back(self) -> None:
        if self.connection.in_transaction:
            self.run("ROLLBACK")

    def set_cache(self, size: int = _CACHE_BYTES) -> None:
        self.run(f"PRAGMA cache_size = -{size >> 10}")

    def overwrite_deleted(self) -> None:
        """Have this connection overwrite whatever it deletes from now on."""
        self.run("PRAGMA secure_delete = ON")

    def erase_deleted(self) -> None:
        """Leave no deleted byte in a free page or in the journal."""
        with explained(self.path):
            self.run("VACUUM")
            for _ in range(int(PATIENCE_SECONDS * 1000 / _BUSY_SLICE_MS)):
                if not self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                    return
        raise AgentUnavailable(
            f"{self.path} is still in use by another process, such as a `team push` or a SQL shell; "
            "end it and try again.",
            "busy",
        )

    def _try_to_begin(self, *, last_try: bool) -> bool:
        try:
            # A copy made by VACUUM INTO or another program may have come without WAL.
            self.run("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")
        except apsw.BusyError:
            if last_try:
                raise
            return False
        return True

    def back_up(self, target: Path) -> None:
        """Write a private copy of what was last committed. It appears whole or not at all."""
        # A second connection, because VACUUM cannot run inside this one's transaction.
        with replacing(target, Path(f"{target}.tmp")) as file, closing(_connect(self.path)) as reader:
            reader.execute("VACUUM INTO ?", (os.fspath(file.name),))

    def differing_tables(self) -> dict[str, schema.Table]:
        """Return the declared tables that are missing here, or are defined otherwise."""
        stored = dict(self.rows("SELECT name, sql FROM main.sqlite_schema WHERE type = 'table'"))
        return {
            name: table
            for name, table in declared_tables().items()
            if (sql := stored.get(name, "")) != table.sql
            and "".join(sql.split()) != "".join(table.sql.split())
        }

    def require_tables(self) -> None:
        for name in self.differing_tables():
            raise damaged(self.path, f"its table {name} is missing or altered")

    def _check(self) -> None:
        if self.value("PRAGMA application_id") != schema.APPLICATION_ID:
            raise AgentUnavailable(f"{self.path} is not a Tellback database; move it away.", "foreign")
        if (found := check_format(self)) < 1:
            raise damaged(self.path, "its format is unknown")
        differing = self.differing_tables()
        self.is_outdated = found < schema.FORMAT or bool(differing)
        for name, table in differing.items():
            self._stand_in(name, table, found)

    def _stand_in(self, name: str, table: schema.Table, found: int) -> None:
        """Make up for a table or for columns that a migration would add, without writing to the file."""
        self.run("PRAGMA temp_store = MEMORY")
        self.run(table.sql.replace(f"TABLE {name}", f"TABLE temp.{name}", 1))
        if table.since > found or name not in schema.TABLES:
            return
        sql = """SELECT name, type, coalesce(dflt_value, 'NULL') FROM pragma_table_xinfo(?1, ?2)
        WHERE EXISTS (SELECT 1 FROM main.sqlite_schema WHERE name = ?1 AND sql LIKE 'CREATE TABLE%')"""
        had, wanted = (self.rows(sql, (name, place)) for place in ("main", "temp"))
        added = ", ".join(f"{default} AS {column}" for column, _, default in wanted[len(had) :])
        if found == schema.FORMAT or not added or had != wanted[: len(had)]:
            raise damaged(self.path, f"its table {name} is missing or altered")
        self.run(f"DROP TABLE temp.{name}; CREATE TEMP VIEW {name} AS SELECT *, {added} FROM main.{name}")


class UncheckedDatabase(Database):
    """A connection to a file that does not have an agent's present tables, or not yet."""

    def _check(self) -> None:
        pass


def declared_tables() -> dict[str, schema.Table]:
    return schema.TABLES | {table.name: schema.Table(table.sql, source="message") for table in DERIVED}


def check_format(database: Database) -> int:
    """Return a database's format, and refuse one that is newer than this release."""
    if (found := database.format) > schema.FORMAT:
        raise AgentUnavailable(
            f"{database.path} has format {found}, and Tellback {__version__} reads up to format "
            f"{schema.FORMAT}; upgrade Tellback.",
            "too_new",
        )
    return found


def create_database(path: Path, agent_uuid: str) -> None:
    """Make an empty agent.db. It appears whole or not at all, and replaces any file of its name.

    The caller's lock must keep others from making the same one.
    """
    for part in ("-wal", "-shm"):  # these belong to a file that is gone
        Path(f"{path}{part}").unlink(missing_ok=True)
    with (
        replacing(path, path.with_name(f".{path.name}.new.tmp"), sync=False) as file,  # SQLite syncs it
        explained(path),
        closing(apsw.Connection(os.fspath(file.name))) as connection,
    ):
        connection.execute("PRAGMA page_size = 8192; PRAGMA journal_mode = MEMORY").fetchall()
        with connection:
            add_schema(connection, agent_uuid)
        connection.execute("PRAGMA journal_mode = WAL").fetchall()


def add_schema(connection: apsw.Connection, agent_uuid: str) -> None:
    """Make it an empty agent's database, inside the caller's transaction."""
    indexes = (*schema.INDEXES, *(sql for table in DERIVED for sql in table.indexes))
    for sql in (*(table.sql for table in declared_tables().values()), *indexes, *schema.VIEWS.values()):
        connection.execute(sql)
    for index in ("dialogue_words", "tool_words"):
        # One segment a batch rather than dozens: less merging, and fewer places to look for a word.
        connection.execute(f"INSERT INTO {index} ({index}, rank) VALUES ('hashsize', {16 << 20})")
    connection.execute("INSERT INTO meta VALUES ('uuid', ?)", (agent_uuid,))
    connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {schema.FORMAT}")


def _connect(path: Path, *, is_out_of_room: bool = False) -> apsw.Connection:
    if not is_out_of_room and os.access(path.parent, os.W_OK) and os.access(path, os.W_OK):
        # Read-write even to search: only then can the last connection fold the journal into the file.
        connection = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)
    else:
        connection = _connect_read_only(path, is_out_of_room=is_out_of_room)
    try:
        connection.set_busy_timeout(_BUSY_SLICE_MS)
        connection.config(apsw.SQLITE_DBCONFIG_DEFENSIVE, 1)
        connection.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)
        connection.execute("PRAGMA cell_size_check = ON; PRAGMA journal_size_limit = 16777216").fetchall()
        # A plain sync on macOS lets the drive reorder writes, which a power cut would turn into damage.
        connection.execute("PRAGMA checkpoint_fullfsync = ON")
    except BaseException:
        with suppress(apsw.Error):
            connection.close()
        raise
    return connection


def _connect_read_only(path: Path, *, is_out_of_room: bool) -> apsw.Connection:
    """Connect without writing a byte, not even the WAL's index, which SQLite then builds in memory."""
    uri, flags = path.absolute().as_uri(), apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    has_index = all(os.path.exists(f"{path}{part}") for part in ("-wal", "-shm"))
    # An empty journal may be that of another user's process, which is about to write.
    if has_index and (_journal_size(path) or not is_out_of_room):
        return apsw.Connection(f"{uri}?readonly_shm=1", flags=flags)
    if not _journal_size(path):
        return apsw.Connection(f"{uri}?immutable=1", flags=flags)
    # As in a backup. Nobody has it open, or the index would be there, so no lock is needed.
    connection = apsw.Connection(uri, flags=flags, vfs="win32-none" if os.name == "nt" else "unix-none")
    connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    connection.pragma("locking_mode", "EXCLUSIVE")
    return connection


def _journal_size(path: Path) -> int:
    try:
        return os.stat(f"{path}-wal").st_size
    except FileNotFoundError:
        return 0


def _lacks_room(error: apsw.Error) -> bool:
    """Tell whether an I/O error means a full disk, on which the WAL's index is the first thing to fail."""
    return getattr(error, "extendedresult", None) in (apsw.SQLITE_IOERR_SHMOPEN, apsw.SQLITE_IOERR_SHMSIZE)


def _disk_full(path: Path) -> AgentUnavailable:
    return AgentUnavailable(f"The disk that holds {path} is full; free some space.", "disk_full")


def _read_only(path: Path) -> AgentUnavailable:
    return AgentUnavailable(f"{path} is read-only; make its folder writable.", "read_only")


def damaged(path: Path, why: str) -> AgentUnavailable:
    return AgentUnavailable(f"{path} is damaged ({why}); run `tellback doctor --fix`.", "damaged")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the faults of a database file into errors that say what to do."""
    try:
        yield
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise damaged(path, str(error)) from error
    except UnicodeDecodeError as error:
        raise damaged(path, "it holds text that is not UTF-8") from error
    except (apsw.BusyError, apsw.LockedError) as error:
        raise AgentUnavailable(f"{path} is being written by another process; try again.", "busy") from error
    except apsw.ReadOnlyError as error:
        raise _read_only(path) from error
    except apsw.FullError as error:
        raise _disk_full(path) from error
    except (apsw.CantOpenError, apsw.IOError, apsw.PermissionsError) as error:
        if _lacks_room(error):
            raise _disk_full(path) from error
        message = f"{path} cannot be used ({error}); check the disk and the file's permissions."
        raise AgentUnavailable(message, "unreadable") from error
    except TellbackError:
        raise
    except (apsw.SQLError, apsw.ConstraintError, TypeError, ValueError, LookupError) as error:
        # A page in the wrong place gives rows of the wrong shape, which can trip up any code.
        if _fails_check(path):
            raise damaged(path, "some of its pages are wrong") from error
        raise


def _fails_check(path: Path) -> bool:
    try:
        with closing(_connect(path)) as connection:
            return bool(connection.execute("PRAGMA integrity_check(1)").get != "ok")
    except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError):
        return True
    except apsw.Error:
        return False
