"""Unpacks OpenCode's database, or the JSON files that came before it, into one log a session.

The first line holds the session. Each later one holds a `message` or a `part`, or from version 2 an
`entry`, and under `in` all that is needed to read it alone.

A revert deletes messages and leaves no record. So a prompt names the one that it `follows`, and two that
follow the same one show a revert.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import apsw
import msgspec

from tellback.readers.base import BadRecord, Part, Sample
from tellback.readers.databases import connect
from tellback.readers.decoding import Object, as_id, as_object, at, text_at, write_line
from tellback.readers.streams import read_document

_SAFE_ID = re.compile(r"[\w-]+")
_OWN_TABLES = """
SELECT name FROM sqlite_schema WHERE type = 'table' AND sql LIKE 'CREATE TABLE%' AND (
    name IN ('session', 'session_v2') AND sql LIKE '%directory%'
    OR name IN ('message', 'part', 'session_message', 'session_part') AND sql LIKE '%data%')
"""
_VERSION_1 = frozenset({"session", "message", "part"})
_VERSION_2 = frozenset({"session_v2", "session_message"})
_DEEPEST_SUBAGENT = 20
# A row is stamped before it is committed, and clocks get set back.
_MARGIN_SECONDS = 3600
_CHANGED = "SELECT {} FROM {} WHERE typeof(time_updated) != 'integer' OR time_updated >= ?1"
# Without those that a fork has copied, for as long as their originals are there.
_OWN_ENTRIES = """
SELECT * FROM session_message own WHERE session_id = ?1 AND NOT EXISTS (
    SELECT 1 FROM session_message WHERE session_id = ?2 AND seq = own.seq AND time_created = own.time_created
) {} ORDER BY seq
"""
# Version 2 copies the old messages and leaves them in place. A fork copies them again, under new ids.
_NOT_FROM_VERSION_1 = """
AND time_created NOT IN (
    WITH RECURSIVE origins (id) AS (
        SELECT ?1 UNION SELECT fork_session_id FROM session_v2 JOIN origins USING (id)
    )
    SELECT time_created FROM message WHERE session_id IN origins
)
"""


def is_database(sample: Sample) -> bool:
    try:
        with closing(connect(sample)) as connection:
            return bool(_tables(connection))
    except (apsw.Error, UnicodeError):
        return sample.path.name.startswith("opencode")


def database_parts(sample: Sample) -> Iterator[Part]:
    """Yield the database's sessions, newest first, since a catch-up may run out of time.

    No lock is held between sessions.
    """
    try:
        with closing(connect(sample)) as connection:
            tables = _tables(connection)
            changed = _changed(connection, tables, sample.unchanged_before)
            if "session_v2" in tables:
                for name, root, session in _sessions(connection, "session_v2", changed):
                    if entries := _entries(connection, tables, session):
                        yield Part(f"v2-{name}", _entry_lines(session, root, entries))
            if "session" in tables:
                for name, root, session in _sessions(connection, "session", changed):
                    yield Part(name, _lines(session, root, _messages(connection, name)))
    except (apsw.Error, UnicodeError) as error:
        raise BadRecord(f"OpenCode's database is busy, damaged or of an unknown version ({error})") from None


def _tables(connection: apsw.Connection) -> set[str]:
    """Return the tables of each schema version that is there whole."""
    found = {name for (name,) in connection.execute(_OWN_TABLES)}
    if not found >= _VERSION_1:
        found -= _VERSION_1
    return found if found >= _VERSION_2 else found & _VERSION_1


def _sessions(
    connection: apsw.Connection, table: str, changed: set[str] | None
) -> Iterator[tuple[str, str, Object]]:
    """Yield each changed session's id, the id of the session which it belongs to, and its row."""
    sessions = _rows(connection, f"SELECT * FROM {table}")
    sessions.sort(key=lambda session: _milliseconds(session.get("time_updated")), reverse=True)
    parents = {as_id(session.get("id")): as_id(session.get("parent_id")) for session in sessions}
    for session in sessions:
        name = as_id(session.get("id"))
        if changed is None or name in changed:
            yield name, _root(name, parents), session


def _changed(connection: apsw.Connection, tables: set[str], since: float | None) -> set[str] | None:
    """Return the ids of the sessions changed since then, or None if any may have changed.

    A part is revised without its session being stamped.
    """
    if since is None or not tables:
        return None
    sql = " UNION ".join(
        _CHANGED.format("id" if table in ("session", "session_v2") else "session_id", table)
        for table in tables
    )
    try:
        return {as_id(name) for (name,) in connection.execute(sql, ((since - _MARGIN_SECONDS) * 1000,))}
    except apsw.SQLError:  # a version without these columns
        return None


def _rows(connection: apsw.Connection, sql: str, *values: str) -> list[Object]:
    cursor = connection.execute(sql, values)
    return [dict(zip((name for name, _ in cursor.get_description()), row, strict=True)) for row in cursor]


def _messages(connection: apsw.Connection, session_id: str) -> list[tuple[Object, list[Object]]]:
    # Parts come first, so that the message of each is there when messages are read.
    parts: dict[str, list[Object]] = {}
    for row in _rows(connection, "SELECT * FROM part WHERE session_id = ? ORDER BY id", session_id):
        parts.setdefault(as_id(row.get("message_id")), []).append(_flat(row))
    rows = _rows(connection, "SELECT * FROM message WHERE session_id = ?", session_id)
    return [(_flat(row), parts.get(as_id(row.get("id")), [])) for row in rows]


def _entries(connection: apsw.Connection, tables: set[str], session: Object) -> list[Object]:
    """Return a version 2 session's own entries.

    A reply's content is in its own row, or else in rows of a table that came later.
    """
    session_id, origin = as_id(session.get("id")), as_id(session.get("fork_session_id"))
    contents: dict[str, list[Object]] = {}
    if "session_part" in tables:
        sql = "SELECT * FROM session_part WHERE session_id = ? ORDER BY message_id, ordinal"
        for row in _rows(connection, sql, session_id):
            contents.setdefault(as_id(row.get("message_id")), []).append(_flat(row))
    sql = _OWN_ENTRIES.format(_NOT_FROM_VERSION_1 if "message" in tables else "")
    entries = [_flat(row) for row in _rows(connection, sql, session_id, origin)]
    for entry in entries:
        if content := contents.get(as_id(entry.get("id"))):
            entry["content"] = content
    return entries


def _flat(row: Object) -> Object:
    """Return a row in the shape of the older files. Data that is no JSON object is kept as it is."""
    if data := _parsed(row.get("data")):
        del row["data"]
    return data | row


def _parsed(data: Any) -> Object:
    try:
        return as_object(msgspec.json.decode(data))
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
        with suppress(ValueError, TypeError, RecursionError):
            return as_object(json.loads(data))
    return {}


def file_parts(path: Path) -> Iterator[Part]:
    """Yield the session stored at `storage/session/<project>/<id>.json`, with its messages and parts."""
    session = _parsed(read_document(path))
    if not _SAFE_ID.fullmatch(name := as_id(session.get("id"))):
        raise BadRecord("the OpenCode session file is cut off or damaged")
    storage = path.parent.parent.parent
    damaged: list[Path] = []
    messages = [
        (message, list(_files(storage / "part", as_id(message.get("id")), damaged)))
        for message in _files(storage / "message", name, damaged)
    ]
    root = as_id(session.get("parentID")) or name
    for _ in range(_DEEPEST_SUBAGENT):
        if root == name or not _SAFE_ID.fullmatch(root):
            break
        if (file := path.with_name(f"{root}.json")).is_file():
            root = as_id(_parsed(read_document(file)).get("parentID")) or root
    # OpenCode leaves these files behind when it moves to the database, so the two logs are named apart.
    yield Part(f"storage-{name}", _lines(session, root, messages))
    if damaged:
        raise BadRecord(
            f"{len(damaged)} file(s) of this session are cut off or damaged, such as {damaged[0]}"
        )


def _files(folder: Path, name: str, damaged: list[Path]) -> Iterator[Object]:
    """Yield the JSON files in a subfolder.

    Its name comes from a log, so it may not lead out of the folder.
    """
    if not _SAFE_ID.fullmatch(name) or (folder / name).is_symlink():
        return
    for path in sorted((folder / name).glob("*.json")):
        if path.is_file() and not path.is_symlink():
            if found := _parsed(read_document(path)):
                yield found
            else:
                damaged.append(path)


def _root(name: str, parents: dict[str, str]) -> str:
    for _ in range(_DEEPEST_SUBAGENT):
        name = parents.get(name) or name
    return name


def _milliseconds(value: object) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 1e15 else 0


def _created(message: Object) -> int:
    return _milliseconds(at(message, "time", "created") or message.get("time_created"))


def is_own_text(part: Object) -> bool:
    """Tell whether a part is what its message's author wrote, rather than what OpenCode added."""
    return part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))


def _place(session: Object, root: str) -> Object:
    name = as_id(session.get("id"))
    return {"session": root, "thread": None if name == root else name}


def _entry_lines(session: Object, root: str, entries: list[Object]) -> bytes:
    place = _place(session, root)
    context = place | {"cwd": session.get("directory")}
    lines: list[Object] = [{"in": place, "session": session}]
    previous = "v2"  # the session's earlier prompts may be in version 1's log
    for entry in entries:
        lines.append({"in": context, "entry": entry})
        if entry.get("type") == "user":
            lines[-1]["in"], previous = context | {"follows": previous}, as_id(entry.get("id"))
    return b"".join(map(write_line, lines))


def _lines(session: Object, root: str, messages: Iterable[tuple[Object, list[Object]]]) -> bytes:
    place = _place(session, root)
    lines = [write_line({"in": place, "session": session})]
    ordered = sorted(messages, key=lambda pair: (_created(pair[0]), as_id(pair[0].get("id"))))
    previous = "v1"
    for number, (message, parts) in enumerate(ordered):
        context = place | {
            "role": message.get("role"),
            "created": _created(message),
            "position": str(number),
            "model": message.get("modelID") or at(message, "model", "modelID"),
            "is_summary": message.get("summary") is True,
            "cwd": text_at(at(message, "path", "cwd") or session.get("directory")),
        }
        prompt = next(filter(is_own_text, parts), None) if message.get("role") == "user" else None
        for index, part in enumerate(parts):
            own = context | {"position": f"{number}.{index}"}
            if part is prompt:
                own["follows"], previous = previous, as_id(message.get("id"))
            lines.append(write_line({"in": own, "part": part}))
        # After its parts, so that its usage has a message to count on.
        has_steps = any(part.get("type") == "step-finish" and part.get("tokens") for part in parts)
        lines.append(write_line({"in": context | {"has_steps": has_steps}, "message": message}))
    return b"".join(lines)
