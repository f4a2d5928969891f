"""Pi's sessions, which OpenClaw writes too: a header, then entries that form a tree by `parentId`."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from msgspec.structs import replace

from tellback.core.records import Message, Record, Session, Title, TitleRank, Unknown, Usage, digest
from tellback.readers.base import UUID, BadRecord, Reader, Sample
from tellback.readers.decoding import (
    Object,
    as_id,
    as_object,
    at,
    check_counts,
    count_at,
    decode,
    items,
    joined_text,
    text_at,
)
from tellback.readers.paths import as_folder, path_inside
from tellback.readers.pi_prompts import split_prompt
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import fill_call, fill_result

_BOOKKEEPING = frozenset(
    {"model_change", "thinking_level_change", "active_tools_change", "custom", "label", "leaf"}
)
_SUMMARIES = frozenset({"compaction", "branch_summary", "compactionSummary", "branchSummary"})
_INJECTED = frozenset({"custom_message", "custom", "hookMessage", "system", "developer"})
_TURNS = frozenset({"user", "assistant", "toolResult"})
# OpenClaw's copies of what it delivered, and the words with which its model says nothing.
_NOT_MODELS = frozenset({"delivery-mirror", "gateway-injected"})
_SILENCE = frozenset({"HEARTBEAT_OK", "NO_REPLY"})
_REPLY_TAG = re.compile(r"^\[\[reply_to[^\]\n]{0,100}\]\]\s*")
_MOST_FORKS = 8

_IN_PI = re.compile(r"agent/(?!sessions/)(?:[^/]+/.+|[^/]+(?<!\.jsonl))")
_IN_OPENCLAW = re.compile(r"(?!agents/[^/]+/sessions/|sessions/).+")
_BESIDE_SESSIONS = re.compile(
    r"""/agents/[^/]+/sessions/(?: sessions\.json(?:\.[^/]+)? | skills-prompts/.+
        | [^/]+\.(?:lock|tmp|trajectory\.jsonl[^/]*|acp-stream\.jsonl|json) )$""",
    re.VERBOSE,
)


class PiReader(Reader):
    tool = "pi"
    repeating_fields = ("retainedTail",)

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        return any(map(_is_own_entry, sample.records))

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        return bool(
            _BESIDE_SESSIONS.search(path.as_posix())
            or _IN_PI.fullmatch(path_inside(path, ".pi"))
            or _IN_OPENCLAW.fullmatch(path_inside(path, ".openclaw"))
        )

    def read(self, line: bytes) -> Iterator[Record]:
        entry = decode(Object, line)
        if not (kind := text_at(entry, "type")):
            raise BadRecord("the record has no type")
        yield from check_time("timestamp", entry.get("timestamp"))
        if kind == "session":
            yield self._header(entry)
            return
        body = entry
        if kind == "message":
            body = as_object(entry.get("message"))
            if not (kind := text_at(body, "role")):
                raise BadRecord("the message has no role")
        forks = self._follow_tree(entry, is_turn=kind in _TURNS)
        if body is entry and kind in _BOOKKEEPING:
            if kind == "model_change":
                self.log.state["model"] = text_at(entry, "modelId")
            return
        if "session" not in self.log.state:  # the header was cut off
            named = UUID.search(self.log.path.name)
            yield self._header({"id": named[0] if named else f"pi-{digest(repr(entry))}", "version": 3})
        blank = self._blank(entry, kind, body)
        records = list(self._records(kind, body, blank, forks))
        yield from records
        yield from self._usage(body, blank, next((r.key for r in records if isinstance(r, Message)), None))

    def _header(self, entry: Object) -> Session:
        state = self.log.state
        state["session"] = as_id(entry.get("id")) or f"pi-{digest(repr(entry))}"
        state["cwd"] = as_folder(entry.get("cwd"))
        # Version 1 has no ids. Pi adds random ones on opening such a file, and leaves its header's fields.
        state["has_stable_ids"] = "version" in entry and "thinkingLevel" not in entry
        return Session(
            session_id=state["session"], cwd=state["cwd"], project=None if state["cwd"] else self.tool
        )

    def _follow_tree(self, entry: Object, *, is_turn: bool) -> tuple[str, ...]:
        """Return names for an entry's place: the message before it, and the other entries since that one."""
        if "parentId" not in entry:
            return ()
        parent, own = digest(as_id(entry["parentId"])), digest(as_id(entry.get("id")))
        path: list[str] = self.log.state.get("path", [])
        path = path if path[-1:] == [parent] else [parent]
        self.log.state["path"] = [own] if is_turn else [path[0], *path[1:][-_MOST_FORKS:], own]
        return tuple(path)

    def _blank(self, entry: Object, kind: str, body: Object) -> Message:
        """Return a message without text. Its key has no session, as a fork repeats its parent's entries."""
        state, own_id = self.log.state, as_id(entry.get("id"))
        timestamp = read_time(entry.get("timestamp")) or read_time(body.get("timestamp"))
        # An id has only eight digits, so the time and the content go with it.
        said = (repr(body.get(field)) for field in ("content", "summary", "command", "toolCallId"))
        stable_id = own_id if state["has_stable_ids"] else ""
        return Message(
            key="pi:" + digest(stable_id, timestamp or state["session"], kind, *said),
            session_id=state["session"],
            role="assistant",
            kind="reply",
            text="",
            timestamp=timestamp,
            uuid=own_id or None,
        )

    def _records(self, kind: str, body: Object, blank: Message, forks: tuple[str, ...]) -> Iterator[Record]:
        text = joined_text(body.get("content")).strip()
        if kind == "user":
            is_typed = at(body, "provenance", "kind") in (None, "external_user")
            typed, added = split_prompt(text) if is_typed else ("", text)
            if added:
                yield replace(blank, key=f"{blank.key}:added", role="user", kind="injected", text=added)
            if typed:
                yield replace(blank, role="user", kind="prompt", text=typed, forks=forks)
        elif kind == "assistant":
            yield from self._response(body, blank)
        elif kind == "toolResult":
            failed = body.get("isError") is True or bool(at(body, "details", "exitCode"))
            result = replace(blank, role="tool", kind="tool_result", text=text)
            yield from fill_result(
                result, text_at(body, "toolName") or None, _call_id(body, "toolCallId"), failed
            )
        elif kind == "bashExecution":  # the person ran it, with `!`
            call = replace(blank, role="user", call_id=digest(blank.key))
            yield fill_call(call, "bash", {"command": body.get("command")}, self.log.state["cwd"])
            output = text_at(body, "output").strip()
            result = replace(blank, key=f"{blank.key}:output", role="tool", kind="tool_result", text=output)
            yield from fill_result(result, "bash", call.call_id, bool(body.get("exitCode")))
        elif kind in _SUMMARIES:
            if summary := text_at(body, "summary").strip():
                yield replace(blank, kind="summary", text=summary)
        elif kind in _INJECTED:
            if text:
                yield replace(blank, role="system", kind="injected", text=text)
        elif kind == "session_info":
            if name := text_at(body, "name").strip():
                yield Title(text=name, rank=TitleRank.CUSTOM, session_id=blank.session_id)
        elif kind != "usage":
            yield Unknown(kind)

    def _response(self, body: Object, blank: Message) -> Iterator[Message | Unknown]:
        for number, block in enumerate(items(body.get("content"))):
            message = replace(blank, key=f"{blank.key}:{number}")
            kind = "text" if isinstance(block, str) else text_at(block, "type")
            if kind == "text":
                message.text = _REPLY_TAG.sub("", joined_text(block).strip())
                if message.text in _SILENCE or text_at(body, "model") in _NOT_MODELS:
                    message.kind = "injected"
            elif kind == "thinking":
                message.kind, message.text = "thinking", text_at(block, "thinking").strip()
            elif kind == "toolCall":
                name = text_at(block, "name") or "unknown"
                known_as = "bash" if name == "exec" else name  # OpenClaw's shell
                fill_call(message, known_as, block.get("arguments"), self.log.state["cwd"])
                message.tool_name, message.call_id = name, _call_id(block, "id")
            elif kind != "image":
                yield Unknown(f"block:{kind}")
            if message.text:
                yield message

    def _usage(self, body: Object, blank: Message, message_key: str | None) -> Iterator[Record]:
        tokens = body.get("usage")
        written, for_an_hour = count_at(tokens, "cacheWrite"), count_at(tokens, "cacheWrite1h")
        usage = Usage(
            key=f"{blank.key}:usage",
            session_id=blank.session_id,
            model=text_at(body, "model") or self.log.state.get("model") or "unknown",
            timestamp=blank.timestamp,
            input=count_at(tokens, "input"),
            output=count_at(tokens, "output"),
            cache_read=count_at(tokens, "cacheRead"),
            cache_write_5m=max(written - for_an_hour, 0),
            cache_write_1h=for_an_hour,
            message_key=message_key,
        )
        if usage.input or usage.output or usage.cache_read or written:
            yield usage
        yield from check_counts(tokens | {"cost": None} if isinstance(tokens, dict) else tokens)


def _is_own_entry(entry: Object) -> bool:
    if entry.get("type") == "session":
        return entry.keys() >= {"id", "timestamp", "cwd"}
    return entry.get("type") == "message" and "parentId" in entry and bool(text_at(entry, "message", "role"))


def _call_id(holder: Object, field: str) -> str | None:
    """Return a call's id without the id of OpenAI's response item, which Pi appends after a bar."""
    return as_id(holder.get(field)).partition("|")[0] or None
