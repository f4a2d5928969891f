"""Opens another tool's SQLite database, which that tool may be writing to."""

import os

import apsw

from tellback.readers.base import Sample

SQLITE_MAGIC = b"SQLite format 3\0"
_BUSY_MILLISECONDS = 200


def connect(sample: Sample) -> apsw.Connection:
    """Open the database read-only, without touching its folder.

    Even read-only, SQLite would create or write `-wal` and `-shm` files. Each case here avoids that.
    """
    path = sample.path.resolve()
    has_journal, has_index = os.path.exists(f"{path}-wal"), os.path.exists(f"{path}-shm")
    if not has_journal:
        option = "immutable=1" if sample.head[18:19] == b"\x02" else "mode=ro"
    elif has_index:
        option = "readonly_shm=1"
    else:  # a copy, which no one else has open
        option = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    connection = apsw.Connection(f"{path.as_uri()}?{option}", flags=flags)
    connection.set_busy_timeout(_BUSY_MILLISECONDS)
    connection.config(apsw.SQLITE_DBCONFIG_DEFENSIVE, 1)
    connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    connection.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
    connection.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)
    if has_journal and not has_index:
        connection.pragma("locking_mode", "exclusive")  # keeps the journal's index in memory
    connection.pragma("cell_size_check", 1)
    return connection
