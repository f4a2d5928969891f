"""OpenCode: sessions hold messages, and messages hold parts, which are revised while the model writes."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePath

from msgspec.structs import replace

from tellback.core.records import Kind, Message, Record, Session, Title, Unknown, Usage, digest
from tellback.core.times import parse_timestamp
from tellback.readers import opencode_storage as storage
from tellback.readers.base import BadRecord, Part, Reader, Sample
from tellback.readers.databases import SQLITE_MAGIC
from tellback.readers.decoding import (
    Object,
    as_id,
    as_object,
    as_objects,
    at,
    check_counts,
    count_at,
    decode,
    first_keys,
    joined_text,
    text_at,
)
from tellback.readers.locations import opencode_home
from tellback.readers.paths import as_folder
from tellback.readers.tool_calls import fill_call

_BOOKKEEPING = frozenset({"step-start", "snapshot", "patch", "file", "agent", "retry", "compaction"})
_SESSION_KEYS = {b"id", b"projectID", b"directory"}
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")
_JOURNAL = re.compile(r"opencode[\w.-]*\.db-(?:wal|shm|journal)")
_STORED = re.compile(
    r"(.*/storage)/(?:(?:message|part)/[^/]+/[^/]+\.json|migration"
    r"|(?:project|session_diff|session_share|share|todo|permission)/[^/]+\.json)"
)
_DATA_ENTRIES = frozenset(
    {"auth.json", "mcp-auth.json", "bin", "log", "snapshot", "tool-output", "plans", "shell", "repos"}
)

_BOOKKEEPING_ENTRIES = ("idle", "agent-switched", "model-switched", "location-switched")


class OpenCodeReader(Reader):
    tool = "opencode"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        if sample.head.startswith(SQLITE_MAGIC):
            return storage.is_database(sample)
        return b'"projectID"' in sample.head and first_keys(sample.head) >= _SESSION_KEYS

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
        if sample.head.startswith(SQLITE_MAGIC):
            return storage.database_parts(sample)
        return storage.file_parts(sample.path)

    def read(self, line: bytes) -> Iterator[Record]:
        record = decode(Object, line)
        context = as_object(record.get("in"))
        if not (session_id := as_id(context.get("session"))):
            raise BadRecord("the record names no session")
        if session := as_object(record.get("session")):
            yield Session(session_id=session_id, cwd=as_folder(session.get("directory")), project=self.tool)
            title = text_at(session, "title")
            if title and not context.get("thread") and not _UNTITLED.match(title):
                yield Title(text=title, session_id=session_id)
        elif part := as_object(record.get("part")):
            yield from _part_records(part, context)
        elif entry := as_object(record.get("entry")):
            context |= _context_of(entry)
            name = as_id(entry.get("id"))
            for index, part in enumerate(_parts_of(entry)):
                part |= {"id": f"{name}.{index}", "message_id": name}
                yield from _part_records(part, context | {"position": f"{context['position']}.{index}"})
            yield from _usage(entry, context)
        elif not context.get("has_steps"):
            yield from _usage(as_object(record.get("message")), context)


def _is_data_folder(folder: PurePath) -> bool:
    if folder.name != "opencode":
        return False
    return (
        folder.parent.name == "share" or folder == opencode_home() or os.path.isfile(folder / "opencode.db")
    )


def _part_records(part: Object, context: Object) -> Iterator[Record]:
    for found in _read_part(part, context):
        if isinstance(found, Message):
            if not found.text.strip():
                continue
            # A fork repeats messages under new ids, at the same time and place.
            place = f"{context.get('created')}:{context.get('position')}"
            found.other_keys = (f"opencode:{place}:{digest(found.kind, found.text)}",)
            if found.kind == "prompt" and (previous := text_at(context, "follows")):
                found.forks = (previous,)
        yield found


def _read_part(part: Object, context: Object) -> Iterator[Record]:
    kind = text_at(part, "type")
    started = as_object(part.get("time") or at(part, "state", "time")).get("start")
    blank = Message(
        key=f"opencode:{context.get('thread') or context['session']}:{as_id(part.get('id'))}",
        session_id=as_id(context["session"]),
        role="user" if context.get("role") == "user" else "assistant",
        kind="injected",
        text=text_at(part, "text"),
        timestamp=parse_timestamp(started or context.get("created") or None),
        uuid=as_id(part.get("message_id") or part.get("messageID") or part.get("id")) or None,
        replaces=True,
        thread=text_at(context, "thread") or None,
    )
    if kind == "text":
        yield replace(blank, kind=_text_kind(part, context))
    elif kind == "reasoning":
        yield replace(blank, kind="thinking")
    elif kind == "subtask":
        yield replace(blank, text=text_at(part, "prompt"))
    elif kind == "tool":
        yield from _tool(part, blank, as_folder(context.get("cwd")))
    elif kind == "step-finish":
        yield from _usage(part, context)
    elif not kind:
        raise BadRecord("the part is damaged: it has no type")
    elif kind not in _BOOKKEEPING:
        yield Unknown(f"part:{kind}")


def _text_kind(part: Object, context: Object) -> Kind:
    if not storage.is_own_text(part):
        return "injected"
    if context.get("role") == "user":
        return "injected" if context.get("thread") else "prompt"
    return "summary" if context.get("is_summary") else "reply"


def _tool(part: Object, blank: Message, cwd: str | None) -> Iterator[Message]:
    state, name = as_object(part.get("state")), text_at(part, "tool")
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
            text=text_at(state.get("output") or state.get("error")),
            timestamp=parse_timestamp(at(state, "time", "end")) or blank.timestamp,
            is_error=state["status"] == "error" or bool(at(state, "metadata", "exit")),
        )


def _usage(holder: Object, context: Object) -> Iterator[Record]:
    """Yield the tokens of a step, an entry or a message.

    Each step is one response. A message repeats the tokens of its last step only.
    """
    yield from check_counts(holder.get("tokens"))
    tokens = as_object(holder.get("tokens"))
    fresh, output = count_at(tokens, "input"), count_at(tokens, "output")
    read, written = count_at(tokens, "cache", "read"), count_at(tokens, "cache", "write")
    # Older versions count reasoning in the output already, which their total gives away.
    if count_at(tokens, "total") != fresh + output + read + written:
        output += count_at(tokens, "reasoning")
    if not (fresh or output or read or written):
        return
    model = text_at(context, "model") or "unknown"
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


def _context_of(entry: Object) -> Object:
    """Return what version 1 would have under `in` for one of version 2's typed entries."""
    kind = entry.get("type")
    return {
        "role": "assistant" if kind in ("assistant", "compaction") else "user",
        "created": at(entry, "time", "created") or entry.get("time_created"),
        "position": as_id(entry.get("seq")),  # a fork keeps it
        "model": at(entry, "model", "id"),
        "is_summary": kind == "compaction",
    }


def _parts_of(entry: Object) -> list[Object]:
    """Return one of version 2's typed entries as the parts of version 1, without their ids."""
    match kind := entry.get("type"):
        case "assistant":
            return [_content(item) for item in as_objects(entry.get("content"))]
        case "user" | "synthetic" | "system" | "skill":
            return [{"type": "text", "text": entry.get("text"), "synthetic": kind != "user"}]
        case "compaction":
            return [{"type": "text", "text": entry.get("summary")}]
        case "shell":
            return [_command(entry)]
        case _:
            return [] if kind in _BOOKKEEPING_ENTRIES else [{"type": kind}]


def _content(item: Object) -> Object:
    time = _times(item)
    if item.get("type") != "tool":
        return item | {"time": time}
    state = as_object(item.get("state"))
    outcome = {
        "status": "pending" if state.get("status") == "streaming" else state.get("status"),
        "output": joined_text(state.get("content")),
        "error": at(state, "error", "message"),
        "time": time,
    }
    return {"type": "tool", "tool": item.get("name"), "callID": item.get("id"), "state": state | outcome}


def _command(entry: Object) -> Object:
    """Return a shell command that the person ran as a tool part."""
    state = {
        "status": "running" if entry.get("status") == "running" else "completed",
        "input": {"command": entry.get("command")},
        "output": text_at(entry, "output", "output"),
        "metadata": {"exit": entry.get("exit")},
        "time": _times(entry),
    }
    return {"type": "tool", "tool": "shell", "state": state}


def _times(holder: Object) -> Object:
    time = as_object(holder.get("time"))
    return {"start": time.get("created"), "end": time.get("completed")}
