"""OpenCode: sessions hold messages, and messages hold parts, which are revised while the model writes."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from msgspec.structs import replace

from tellback.core.records import Kind, Message, Record, Session, Title, Unknown, Usage, digest
from tellback.core.times import parse_timestamp
from tellback.readers import opencode_entries as entries
from tellback.readers import opencode_storage as storage
from tellback.readers.base import BadRecord, Part, Reader, Sample
from tellback.readers.fields import as_count, check_counts
from tellback.readers.loose_json import Object, as_id, as_object, as_text, first_keys, read_object
from tellback.readers.tool_calls import fill_call
from tellback.readers.written_paths import as_folder

_BOOKKEEPING = frozenset({"step-start", "snapshot", "patch", "file", "agent", "retry", "compaction"})
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")
_JOURNAL = re.compile(r"opencode[\w.-]*\.db-(?:wal|shm|journal)")
_STORED = re.compile(
    r"(.*/storage)/(?:(?:message|part)/[^/]+/[^/]+\.json|migration"
    r"|(?:project|session_diff|session_share|share|todo|permission)/[^/]+\.json)"
)
_DATA_ENTRIES = frozenset(
    {"auth.json", "mcp-auth.json", "bin", "log", "snapshot", "tool-output", "plans", "shell", "repos"}
)


class OpenCodeReader(Reader):
    tool = "opencode"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        if sample.head.startswith(storage.SQLITE_MAGIC):
            return storage.is_database(sample)
        return b'"projectID"' in sample.head and first_keys(sample.head) >= {
            b"id",
            b"projectID",
            b"directory",
        }

    @classmethod
    def standard_folders(cls) -> list[Path]:
        folder, override = _data_folder(), os.environ.get("OPENCODE_DB")
        if override and override != ":memory:":
            return [folder / override]
        return [folder / "opencode.db", *sorted(folder.glob("opencode-*.db")), folder / "storage" / "session"]

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        if _JOURNAL.fullmatch(path.name):
            return True
        if stored := _STORED.fullmatch(path.as_posix()):
            return os.path.isdir(f"{stored[1]}/session")
        return any(
            name in _DATA_ENTRIES and _is_data_folder(PurePath(*path.parts[:depth]))
            for depth, name in enumerate(path.parts)
        )

    @classmethod
    def unpack(cls, sample: Sample) -> Iterator[Part]:
        if sample.head.startswith(storage.SQLITE_MAGIC):
            return storage.database_parts(sample)
        return storage.file_parts(sample.path)

    def read(self, line: bytes) -> Iterator[Record]:
        record = read_object(line)
        context = as_object(record.get("in"))
        if not (session_id := as_id(context.get("session"))):
            raise BadRecord("the record names no session")
        if session := as_object(record.get("session")):
            yield Session(session_id=session_id, cwd=as_folder(session.get("directory")), project=self.tool)
            title = as_text(session.get("title"))
            if title and not context.get("thread") and not _UNTITLED.match(title):
                yield Title(text=title, session_id=session_id)
        elif part := as_object(record.get("part")):
            yield from _placed(part, context)
        elif entry := as_object(record.get("entry")):
            context |= entries.context_of(entry)
            for index, part in enumerate(entries.parts_of(entry)):
                yield from _placed(part, context | {"position": f"{context['position']}.{index}"})
            yield from _usage(entry, context)
        elif not context.get("has_steps"):
            yield from _usage(as_object(record.get("message")), context)


def _data_folder() -> Path:
    """OpenCode follows the XDG convention on macOS and Windows too."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode"


def _is_data_folder(folder: PurePath) -> bool:
    if folder.name != "opencode":
        return False
    return folder.parent.name == "share" or folder == _data_folder() or os.path.isfile(folder / "opencode.db")


def _placed(part: Object, context: Object) -> Iterator[Record]:
    for found in _read_part(part, context):
        if isinstance(found, Message):
            if not found.text.strip():
                continue
            # A fork repeats messages under new ids, at the same time and place.
            place = f"{context.get('created')}:{context.get('position')}"
            found.other_keys = (f"opencode:{place}:{digest(found.kind, found.text)}",)
        yield found


def _read_part(part: Object, context: Object) -> Iterator[Record]:
    kind = as_text(part.get("type"))
    started = as_object(part.get("time") or as_object(part.get("state")).get("time")).get("start")
    blank = Message(
        key=f"opencode:{context.get('thread') or context['session']}:{as_id(part.get('id'))}",
        session_id=as_id(context["session"]),
        role="user" if context.get("role") == "user" else "assistant",
        kind="injected",
        text=as_text(part.get("text")),
        timestamp=parse_timestamp(started or context.get("created") or None),
        uuid=as_id(part.get("message_id") or part.get("messageID") or part.get("id")) or None,
        replaces=True,
        thread=as_text(context.get("thread")) or None,
    )
    if kind == "text":
        yield replace(blank, kind=_text_kind(part, context))
    elif kind == "reasoning":
        yield replace(blank, kind="thinking")
    elif kind == "subtask":
        yield replace(blank, text=as_text(part.get("prompt")))
    elif kind == "tool":
        yield from _tool(part, blank, as_folder(context.get("cwd")))
    elif kind == "step-finish":
        yield from _usage(part, context)
    elif not kind:
        raise BadRecord("the part is damaged: it has no type")
    elif kind not in _BOOKKEEPING:
        yield Unknown(f"part:{kind}")


def _text_kind(part: Object, context: Object) -> Kind:
    if part.get("synthetic") or part.get("ignored"):
        return "injected"
    if context.get("role") == "user":
        return "injected" if context.get("thread") else "prompt"
    return "summary" if context.get("is_summary") else "reply"


def _tool(part: Object, blank: Message, cwd: str | None) -> Iterator[Message]:
    state, name = as_object(part.get("state")), as_text(part.get("tool"))
    if state.get("status") == "pending":  # its arguments are still arriving
        return
    blank = replace(blank, tool_name=name, call_id=as_id(part.get("callID") or part.get("id")))
    yield fill_call(replace(blank), name, as_object(state.get("input")), cwd)
    if state.get("status") in ("completed", "error"):
        yield replace(
            blank,
            key=f"{blank.key}:result",
            role="tool",
            kind="tool_result",
            text=as_text(state.get("output") or state.get("error")),
            timestamp=parse_timestamp(as_object(state.get("time")).get("end")) or blank.timestamp,
            is_error=state["status"] == "error" or bool(as_object(state.get("metadata")).get("exit")),
        )


def _usage(holder: Object, context: Object) -> Iterator[Record]:
    """Each step is one response. A message repeats the tokens of its last step only."""
    yield from check_counts(holder.get("tokens"))
    tokens = as_object(holder.get("tokens"))
    cache = as_object(tokens.get("cache"))
    fresh, output = as_count(tokens.get("input")), as_count(tokens.get("output"))
    read, written = as_count(cache.get("read")), as_count(cache.get("write"))
    # Older versions count reasoning in the output already, which their total gives away.
    if as_count(tokens.get("total")) != fresh + output + read + written:
        output += as_count(tokens.get("reasoning"))
    if not (fresh or output or read or written):
        return
    model = as_text(context.get("model")) or "unknown"
    yield Usage(
        # No id goes into the key, since a fork gives its copies new ones.
        key=f"opencode:{context.get('created')}:{context.get('position')}:{model}:{fresh}:{read}:{written}",
        session_id=as_id(context["session"]),
        model=model,
        timestamp=parse_timestamp(context.get("created") or None),
        input=fresh,
        output=output,
        cache_read=read,
        cache_write_5m=written,
    )
