"""Connections to the team's PostgreSQL. The address comes from the environment, and goes nowhere else."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from queue import LifoQueue
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from tellback.core.errors import TeamUnavailable, how_to_add

if TYPE_CHECKING:
    import psycopg

URL_VARIABLE = "TELLBACK_TEAM_URL"
READ_ONLY = f"That server is a read-only replica; point {URL_VARIABLE} at the primary."
_EXAMPLE = "postgresql://USER:PASSWORD@HOST/DATABASE"
_MOST_CONNECTIONS = 8
_DEFAULTS: dict[str, Any] = {
    "connect_timeout": "5",
    "application_name": "tellback",
    "client_encoding": "utf8",
    # A server that vanishes in the middle of a push must not hold it for hours.
    "keepalives_idle": "20",
    "keepalives_interval": "5",
    "tcp_user_timeout": "60000",
}
# Nor must the server keep for hours the locks of a laptop that was closed in the middle of one.
_SET_KEEPALIVES = (
    "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 60000"
)
# Less than `forget` waits for the snapshot of an agent that a push holds.
LOCK_SECONDS = 60
# Managed servers often keep pgvector in a schema of its own.
_SET_SEARCH_PATH = """SELECT set_config('search_path', concat_ws(', ', 'tellback', 'public', (
    SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'
)), false)"""
_PASSWORD = re.compile(r"://[^/:@]*:(.+)@|password\s*=\s*'?([^\s'&]+)")

# Or psycopg's warnings would be printed beside the error that explains them.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


def require_extra() -> None:
    if not find_spec("psycopg"):
        raise TeamUnavailable(f"The team index needs an extra; {how_to_add('team')}.")


class Server:
    """A pool of connections that threads may share. It connects only when asked."""

    def __init__(self) -> None:
        # None stands for a connection that is yet to be made. psycopg_pool would not do: it connects in
        # the background, and reports a wrong password or a stopped server only as a timeout.
        self._pool: LifoQueue[psycopg.Connection[Any] | None] = LifoQueue()
        for _ in range(_MOST_CONNECTIONS):
            self._pool.put(None)

    @contextmanager
    def reading(self) -> Iterator["psycopg.Connection[Any]"]:
        """Lend one read-only snapshot, which a replica can give too."""
        with self.connection() as connection, connection.transaction():
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection

    @contextmanager
    def connection(self) -> Iterator["psycopg.Connection[Any]"]:
        connection = self._pool.get()
        try:
            with _explained():
                connection = _usable(connection)
                yield connection
        except BaseException:
            if connection:
                connection.close()
            raise
        finally:
            self._pool.put(connection)

    def close(self) -> None:
        """Close the idle connections. Later calls open them again."""
        with self._pool.mutex:
            for connection in filter(None, self._pool.queue):
                connection.close()


def _usable(connection: "psycopg.Connection[Any] | None") -> "psycopg.Connection[Any]":
    """Return the connection if it still answers, or else a new one. The server may have been restarted."""
    import psycopg

    with suppress(psycopg.OperationalError):
        if connection:
            connection.execute("")
            return connection
    return _connect()


def _address() -> dict[str, Any]:
    import psycopg

    if not (url := os.environ.get(URL_VARIABLE, "").strip()):
        raise TeamUnavailable(f"{URL_VARIABLE} is not set; set it to {_EXAMPLE}.")
    with suppress(psycopg.ProgrammingError, UnicodeError):
        given = psycopg.conninfo.conninfo_to_dict(url)
        # An @ or a / in the password ends it early, and the rest would be printed as a host or a port.
        has_spilled = "@" in f"{given.get('host')}{given.get('dbname')}"
        if not has_spilled and re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
            return given
    raise TeamUnavailable(
        f"{URL_VARIABLE} is not an address like {_EXAMPLE}; "
        "write special characters in it as %40 and the like."
    )


def _connect() -> "psycopg.Connection[Any]":
    import psycopg

    options = _DEFAULTS | _address()
    # Plans depend on how common a query's words are, so none is prepared.
    connection = psycopg.connect(**options, autocommit=True, prepare_threshold=None)
    connection.execute(
        f"""{_SET_SEARCH_PATH}; {_SET_KEEPALIVES};
        SET lock_timeout = '{LOCK_SECONDS}s'; SET jit = off; SET timezone = 'UTC'"""
    )
    return connection


@contextmanager
def _explained() -> Iterator[None]:
    """Turn psycopg's errors into ones that say what to do."""
    import psycopg
    from psycopg import errors

    try:
        yield
    except errors.UndefinedTable:
        raise TeamUnavailable(
            "This database has no team index that you may read; "
            "its owner runs `tellback team init --member YOU`."
        ) from None
    except errors.ReadOnlySqlTransaction:
        raise TeamUnavailable(READ_ONLY) from None
    except errors.LockNotAvailable:
        raise TeamUnavailable(
            f"Another session on the team's server has held a lock for {LOCK_SECONDS} seconds; try again, "
            "or have its owner look in pg_stat_activity."
        ) from None
    except psycopg.OperationalError as error:
        raise TeamUnavailable(
            f"The team's server cannot be used ({_told(error)}); check {URL_VARIABLE}."
        ) from None
    except psycopg.Error as error:
        raise TeamUnavailable(
            f"The team's server refused: {_told(error)}. Try again, or tell its owner."
        ) from None


def _told(error: Exception) -> str:
    """Return the first line of an error, without the password."""
    text = str(error).strip().partition("\n")[0].rstrip(".")
    for match in _PASSWORD.finditer(os.environ.get(URL_VARIABLE, "")):
        password = match[1] or match[2]
        text = text.replace(password, "***").replace(unquote(password), "***")
    return text
