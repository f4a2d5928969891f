"""Finds the chats in Cursor's `state.vscdb`, which can be gigabytes and also holds its sign-in tokens.

The table `cursorDiskKV` has a row `composerData:<chat>` that orders the rows `bubbleId:<chat>:<bubble>`.
Rows are fetched by key, and only the fields named here are taken from them.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import apsw
from msgspec import Struct

from tellback.readers.base import BadRecord, Sample
from tellback.readers.databases import SQLITE_MAGIC, connect
from tellback.readers.decoding import as_id, as_object, at, decode, from_json, items, text_at
from tellback.readers.editors import path_of, workspace_folder
from tellback.readers.streams import take_sample

USER, ASSISTANT = 1, 2

# A row that is added or replaced gets the highest rowid. This needs the index of keys only.
_LAST_WRITTEN_FIRST = """
SELECT substr(key, 14) FROM cursorDiskKV chat WHERE key > 'composerData:' AND key < 'composerData;'
ORDER BY max(rowid, coalesce((
    SELECT max(+rowid) FROM cursorDiskKV
    WHERE key > 'bubbleId:' || substr(chat.key, 14) || ':'
    AND key < 'bubbleId:' || substr(chat.key, 14) || ';'
), 0)) DESC
"""
# Looking at an old chat rewrites it too, so one unchanged chat does not end the search for changed ones.
_MOST_UNCHANGED = 50
# A chat is stamped before it is written, and clocks get set back.
_MARGIN_SECONDS = 3600
_DEEPEST_SUBAGENT = 20


class Bubble(Struct, rename="camel", gc=False):
    bubble_id: Any = None
    type: Any = None
    text: Any = None
    created_at: Any = None
    timing_info: Any = None
    thinking: Any = None
    tool_former_data: Any = None
    error_details: Any = None
    token_count: Any = None
    model_info: Any = None
    is_simulated_msg: Any = None
    is_nudge: Any = None
    is_plan_execution: Any = None
    workspace_uris: Any = None

    @property
    def time(self) -> object:
        return self.created_at or at(self.timing_info, "clientRpcSendTime")


class Composer(Struct, rename="camel", gc=False):
    name: Any = None
    created_at: Any = None
    last_updated_at: Any = None
    conversation_checkpoint_last_updated_at: Any = None
    full_conversation_headers_only: Any = None
    conversation: list[Bubble] | None = None
    """The bubbles themselves, in versions before they had rows of their own."""
    model_config: Any = None
    workspace_identifier: Any = None
    tracked_git_repos: Any = None
    subagent_info: Any = None

    def is_older_than(self, seconds: float) -> bool:
        stamps = (self.created_at, self.last_updated_at, self.conversation_checkpoint_last_updated_at)
        return max((each for each in stamps if isinstance(each, int | float)), default=1e18) < seconds * 1000


class Chat(NamedTuple):
    id: str
    parent: str
    """For a subagent, the chat that it belongs to."""
    composer: Composer
    bubbles: list[Bubble]
    damaged: int
    folder: str
    file_version: Callable[[str], str | None]


def is_database(sample: Sample) -> bool:
    if not sample.head.startswith(SQLITE_MAGIC):
        return False
    try:
        with closing(connect(sample)) as connection:
            sql = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = 'cursorDiskKV'"
            return bool(connection.execute(sql).fetchall())
    except (apsw.Error, UnicodeError):
        return b"cursorDiskKV" in sample.head


def chats(sample: Sample) -> Iterator[Chat]:
    """Yield the chats that may have changed, newest first, since a catch-up may run out of time.

    No lock is held between rows.
    """
    damaged = unchanged = 0
    workspaces = cache(partial(_workspaces, sample.path.parent.parent / "workspaceStorage"))
    try:
        with closing(connect(sample)) as connection:
            names = [as_id(name) for (name,) in connection.execute(_LAST_WRITTEN_FIRST)]
            for position, name in enumerate(names):
                try:
                    composer = _composer(connection, name)
                except BadRecord:
                    damaged += 1
                    continue
                # The newest is always read, as a chat is not stamped while its agent works.
                since = sample.unchanged_before if position else None
                if not (since and composer.is_older_than(since - _MARGIN_SECONDS)):
                    unchanged = 0
                    yield _chat(connection, name, composer, workspaces)
                elif (unchanged := unchanged + 1) > _MOST_UNCHANGED:
                    break
    except (apsw.Error, UnicodeError) as error:
        raise BadRecord(f"Cursor's database is busy, damaged or of an unknown version ({error})") from None
    if damaged:
        raise BadRecord(f"{damaged} chat(s) in Cursor's database are damaged")


def has_chat(database: Path, name: str) -> bool:
    """Tell whether the database holds messages of this chat."""
    sql = "SELECT 1 FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';' LIMIT 1"
    with suppress(apsw.Error, OSError, BadRecord), closing(connect(take_sample(database))) as connection:
        return bool(connection.execute(sql, (f"bubbleId:{name}",)).fetchall())
    return False


def _value(connection: apsw.Connection, key: str, table: str = "cursorDiskKV") -> bytes | None:
    rows = connection.execute(f"SELECT CAST(value AS BLOB) FROM {table} WHERE key = ?", (key,)).fetchall()
    return next((value for (value,) in rows if isinstance(value, bytes)), None)


def _object(connection: apsw.Connection, key: str, table: str = "cursorDiskKV") -> object:
    return from_json((_value(connection, key, table) or b"").decode(errors="replace"))


def _composer(connection: apsw.Connection, name: str) -> Composer:
    data = _value(connection, f"composerData:{name}")
    return Composer() if data in (None, b"", b"null") else decode(Composer, data or b"")


def _chat(
    connection: apsw.Connection, name: str, composer: Composer, workspaces: Callable[[], dict[str, str]]
) -> Chat:
    bubbles, damaged = list(composer.conversation or ()), 0
    for header in items(composer.full_conversation_headers_only):
        bubble_id = as_id(at(header, "bubbleId"))
        try:
            if (data := _value(connection, f"bubbleId:{name}:{bubble_id}")) and data != b"null":
                bubbles.append(decode(Bubble, data))
                bubbles[-1].bubble_id = bubble_id
        except BadRecord:
            damaged += 1
    stated = filter(None, map(path_of, _stated_folders(connection, name, composer, bubbles)))
    folder = next(stated, "") or (workspaces().get(name, "") if bubbles else "")
    version = partial(_file_version, connection)
    return Chat(name, _root(connection, composer), composer, bubbles, damaged, folder, version)


def _root(connection: apsw.Connection, composer: Composer) -> str:
    root = ""
    with suppress(BadRecord):
        for _ in range(_DEEPEST_SUBAGENT):
            if not (parent := text_at(composer.subagent_info, "parentComposerId")):
                break
            root, composer = parent, _composer(connection, parent)
    return root


def _file_version(connection: apsw.Connection, key: str) -> str | None:
    """Return a file as it was before or after an edit. The key comes from a chat, so it is checked."""
    data = _value(connection, key) if key.startswith("composer.content.") else None
    return None if data is None else data.decode(errors="replace")


def _stated_folders(
    connection: apsw.Connection, name: str, composer: Composer, bubbles: list[Bubble]
) -> Iterator[object]:
    """Yield what may be the chat's project folder. Each version of Cursor keeps it somewhere else."""
    yield at(composer.workspace_identifier, "uri")
    yield from (uri for bubble in bubbles for uri in items(bubble.workspace_uris))
    for bubble in (each for each in bubbles if each.type == USER):
        context = _object(connection, f"messageRequestContext:{name}:{bubble.bubble_id}")
        for layout in map(from_json, items(at(context, "projectLayouts"))):
            yield at(layout, "listDirV2Result", "directoryTreeRoot", "absPath")
    yield from (at(repository, "repoPath") for repository in items(composer.tracked_git_repos))
    for bubble in bubbles:  # a search sorts what it found by project
        yield from as_object(
            at(from_json(at(bubble.tool_former_data, "result")), "success", "workspaceResults")
        )


def _workspaces(storage: Path) -> dict[str, str]:
    """Return project folders by chat. In older versions, each workspace's own database lists its chats."""
    folders: dict[str, str] = {}
    for path in storage.glob("*/state.vscdb"):
        with suppress(apsw.Error, OSError, BadRecord), closing(connect(take_sample(path))) as connection:
            listed = items(at(_object(connection, "composer.composerData", "ItemTable"), "allComposers"))
            folder = workspace_folder(path.parent) if listed else ""
            folders |= {text_at(chat, "composerId"): folder for chat in listed}
    return folders
