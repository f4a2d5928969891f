"""The one list of tables that are derived from messages.

Each row names the message that it came from, in the column `message`. A table declared here needs nothing
else: it is made and filled in agents that lack it, written with each new message, and built again whenever
the messages are, so `forget`, `export` and `import` cover it. A team push sends its rows with their messages
(`store.sharing.shared_rows`).
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tellback.core.records import Message, digest

Row = tuple[object, ...]


class DerivedTable(NamedTuple):
    name: str
    columns: tuple[str, ...]
    """In SQL, such as `"path TEXT NOT NULL"`. The column `message` is put before them."""
    derive: Callable[[Message, str | None], Iterable[Row]]
    """Takes a masked message and its session's folder, and gives its rows, without `message`.

    It must not raise. After a change to it, only `index --rebuild` gives old messages new rows.
    """
    indexes: tuple[str, ...] = ()
    """Whole `CREATE INDEX` statements."""
    shared: bool = True
    """Whether a team push sends its rows."""

    @property
    def sql(self) -> str:
        return f"CREATE TABLE {self.name} (message INTEGER NOT NULL, {', '.join(self.columns)})"

    @property
    def insert(self) -> str:
        return f"INSERT INTO {self.name} VALUES (?{', ?' * len(self.columns)})"


DERIVED_SHAPE = "CREATE TABLE * (message INTEGER NOT NULL, *"
"""Matches the SQL of every derived table, also of one that has since left the list."""

ANY_NAME = "*"
"""The `name` of a change whose path has a wildcard."""


def _changes(message: Message, session_cwd: str | None) -> Iterator[Row]:
    """Yield what a tool call did to files, under the last part of each path, which every clone shares."""
    if message.kind != "tool_call":
        return
    from tellback.core.patches import changes_of  # every command loads this module, and few write

    for change in changes_of(message, session_cwd):
        name = change.path.rpartition("/")[2]
        lines = (struct.pack(f"<{len(each)}I", *sorted(each)) for each in (change.added, change.removed))
        yield (
            ANY_NAME if "*" in name else name,
            message.timestamp or "",
            change.operation,
            change.path,
            *lines,
        )


def _errors(message: Message, _: str | None) -> Iterator[Row]:
    if message.kind == "tool_result":
        from tellback.core.failures import error_line, is_shell, signature

        if is_shell(message.tool_name) and (line := error_line(message.text, has_failed=message.is_error)):
            yield (signature(line),)


def _instructions(message: Message, _: str | None) -> Iterable[Row]:
    if message.kind != "prompt" or message.thread:
        return ()
    from tellback.core.rules import instructions_in

    return instructions_in(message.text)


DERIVED = [
    DerivedTable(
        "changes",
        (
            *("name TEXT NOT NULL", "created_at TEXT NOT NULL", "operation TEXT NOT NULL"),
            *("path TEXT NOT NULL", "added BLOB NOT NULL", "removed BLOB NOT NULL"),
        ),
        _changes,
        indexes=("CREATE INDEX changes_by_name ON changes (name, created_at)",),
        shared=False,  # only `why` reads it, and that needs the repository at hand
    ),
    # Messages are stored without the next three, so an older agent has those only after a rebuild.
    DerivedTable(
        "branches",
        ("name TEXT NOT NULL",),
        lambda message, _: [(message.branch,)] if message.branch else [],
        shared=False,
    ),
    DerivedTable(
        "forks",
        ("point TEXT NOT NULL",),
        lambda message, _: [(digest(point),) for point in message.forks],
        shared=False,
    ),
    DerivedTable(
        "imports",
        ("original TEXT NOT NULL", "said_at TEXT NOT NULL"),
        lambda message, _: [(message.copy_of, message.said_at)] if message.copy_of else [],
        indexes=("CREATE INDEX imports_by_original ON imports (original, said_at)",),
        shared=False,
    ),
    DerivedTable(
        "errors",
        ("signature TEXT NOT NULL",),
        _errors,
        indexes=("CREATE INDEX errors_by_signature ON errors (signature)",),
        shared=False,
    ),
    DerivedTable(
        "instructions", ("sentence TEXT NOT NULL", "reach INTEGER NOT NULL"), _instructions, shared=False
    ),
]
