"""Kiro CLI's sessions: `<id>.jsonl` has the messages, and `<id>.json` the folder, title and tokens."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePath

from msgspec.structs import replace

from tellback.core.records import (
    SUMMED,
    UNIQUE_ID_LENGTH,
    Message,
    Record,
    Session,
    Unknown,
    Usage,
    digest,
)
from tellback.readers.base import UUID, BadRecord, Reader, Sample
from tellback.readers.decoding import (
    Object,
    as_id,
    as_object,
    as_objects,
    at,
    check_counts,
    count_at,
    decode,
    items,
    text_at,
    write_line,
)
from tellback.readers.metadata import SESSION_FACTS, TITLE, kept_facts, kept_title, read_objects, title_file
from tellback.readers.paths import as_folder, path_inside
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import OpenCalls, describe_call, fill_call, fill_result

_MESSAGES = ("Prompt", "AssistantMessage", "ToolResults")
_BOOKKEEPING = frozenset({"Clear", "ResetTo", "CancelledPrompt"})
_LONG_FIRST_LINE = re.compile(rb'\{"version":\s*"v\d+",\s*"kind":\s*"Prompt"')
_SIDE_FILE = re.compile(rf"/sessions/cli/(?:[^/]+\.(?:json|lock|history|tmp)|{UUID.pattern}/.+)$")
_USAGE = "usage.json"
_COUNTS = ("input", "output", "cache_read_input", "cache_write_input")
_KNOWN_AS = {"execute_bash": "shell", "execute_cmd": "shell", "fs_write": "write"}
_ARGUMENTS = {
    "oldStr": "old_str",
    "newStr": "new_str",
    "working_dir": "workdir",
    "__tool_use_purpose": "description",
}
_SUCCESS = re.compile(r"(?:exit (?:status|code): )?0|")


class KiroReader(Reader):
    tool = "kiro"
    repeating_fields = ("messages_snapshot",)
    _has_looked_for_title = False

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        if not sample.records:
            return bool(_LONG_FIRST_LINE.match(sample.head))
        return any(
            record.get("kind") in _MESSAGES and isinstance(at(record, "data", "content"), list)
            for record in sample.records
        )

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        if _SIDE_FILE.search(path.as_posix()):
            return True
        return bool(inside := path_inside(path, ".kiro")) and not inside.startswith("sessions/")

    @classmethod
    def extract_side_file(cls, path: Path, name: str) -> bytes | None:
        """Take facts out of `<id>.json`, which is not kept since it quotes the conversation."""
        about = next(read_objects(path.with_suffix(".json"), whole=True), {})
        if "session_id" not in about:
            return None
        if name == _USAGE:
            return write_line(turns) if (turns := _usage_by_last_message(about)) else None
        if name != TITLE:
            return write_line(
                {field: text_at(about, field) for field in ("session_id", "parent_session_id", "cwd")}
            )
        title, prompt = text_at(about, "title"), _text(at(next(read_objects(path), {}), "data", "content"))
        # Until it is renamed, a session is called by the start of its first prompt.
        is_prompt = "".join(prompt.split()).startswith("".join(title.split()).rstrip(".…"))
        return None if is_prompt else title_file(title)

    def read(self, line: bytes) -> Iterator[Record]:
        record = decode(Object, line)
        kind, data, state = text_at(record, "kind"), as_object(record.get("data")), self.log.state
        if kind not in (*_MESSAGES, "Compaction"):
            if not kind:
                raise BadRecord("the record has no kind")
            if kind not in _BOOKKEEPING:
                yield Unknown(kind)
            return
        own_id, time = as_id(data.get("message_id")), at(data, "meta", "timestamp")
        is_unique = len(own_id) >= UNIQUE_ID_LENGTH
        if "session" not in state:
            yield from self._session(digest(own_id if is_unique else repr(data)))
        if not (self._has_looked_for_title or state["thread"]):
            self._has_looked_for_title = True
            yield from kept_title(self.log, state["session"])
        yield from check_time("timestamp", time)
        # A rewound or loaded session repeats another's messages, with their ids.
        scope = "" if is_unique else state["session"]
        blank = Message(
            key="kiro:" + digest(scope, own_id, kind, repr(data.get("content") or data.get("summary"))),
            session_id=state["session"],
            role="assistant",
            kind="reply",
            text="",
            timestamp=read_time(time),
            uuid=own_id or None,
            thread=state["thread"],
        )
        previous, state["previous"] = state.get("previous"), digest(own_id)
        if kind == "Prompt":
            # The tokens of the turn before may have been written after its last message was read.
            yield from self._usage(previous)
            if text := _text(data.get("content")):
                forks = (previous,) if previous and own_id and not blank.thread else ()
                yield replace(
                    blank, role="user", kind="injected" if blank.thread else "prompt", text=text, forks=forks
                )
        elif summary := text_at(data, "summary").strip():
            yield replace(blank, kind="summary", text=summary)
        for number, block in enumerate(as_objects(data.get("content"))):
            if not (kind == "Prompt" and block.get("kind") == "text"):
                found = self._block(block, replace(blank, key=f"{blank.key}:{number}"), kind)
                yield from (each for each in found if isinstance(each, Unknown) or each.text)
        yield from self._usage(state["previous"])
        turn = self._turns.get(state["previous"])
        yield from check_counts({f"{name}_tokens": at(turn, name) for name in _COUNTS} if turn else None)

    def _session(self, first_message: str) -> Iterator[Record]:
        state, facts, named = (
            self.log.state,
            kept_facts(self.log, SESSION_FACTS),
            UUID.search(self.log.path.name),
        )
        own = text_at(facts, "session_id") or (named[0] if named else f"kiro-{first_message}")
        parent = text_at(facts, "parent_session_id")
        state["session"], state["thread"] = (parent, own) if parent else (own, None)
        state["cwd"] = as_folder(facts.get("cwd"))
        yield Session(
            session_id=state["session"], cwd=state["cwd"], project=None if state["cwd"] else self.tool
        )

    def _block(self, block: Object, message: Message, record_kind: str) -> Iterator[Message | Unknown]:
        kind, data, calls = text_at(block, "kind"), block.get("data"), OpenCalls(self.log.state)
        call_id = text_at(data, "toolUseId")
        if kind == "text" and record_kind == "ToolResults":
            yield replace(message, role="user", kind="injected", text=text_at(data).strip())
        elif kind == "text":
            yield replace(message, text=text_at(data).strip())
        elif kind == "thinking":
            yield replace(message, kind="thinking", text=(text_at(data) or text_at(data, "text")).strip())
        elif kind == "toolUse":
            name = text_at(data, "name") or "unknown"
            calls.open(call_id, name)
            fill_call(
                message, _KNOWN_AS.get(name, name), _arguments(at(data, "input")), self.log.state["cwd"]
            )
            yield replace(message, tool_name=name, call_id=call_id or None)
        elif kind == "toolResult":
            outputs = [_output(part) for part in items(at(data, "content"))]
            failed = text_at(data, "status").lower() == "error" or any(failed for _, failed in outputs)
            message.role, message.kind = "tool", "tool_result"
            message.text = "\n".join(text for text, _ in outputs).strip()
            yield from fill_result(message, calls.close(call_id), call_id, failed)
        elif kind != "image":
            yield Unknown(f"block:{kind}")

    @cached_property
    def _turns(self) -> Object:
        return kept_facts(self.log, _USAGE)

    def _usage(self, last_message: str | None) -> Iterator[Usage]:
        if turn := self._turns.get(last_message or ""):
            scope = "" if at(turn, "is_unique") else self.log.state["thread"] or self.log.state["session"]
            yield Usage(
                key=f"kiro:{scope}{last_message}:usage",
                session_id=self.log.state["session"],
                model=text_at(turn, "model") or "unknown",
                timestamp=read_time(at(turn, "time")),
                input=count_at(turn, "input"),
                output=count_at(turn, "output"),
                cache_read=count_at(turn, "cache_read_input"),
                cache_write_5m=count_at(turn, "cache_write_input"),
                variant=SUMMED,
            )


def _usage_by_last_message(about: Object) -> Object:
    """Return the turns that count tokens. Most versions count only credits."""
    turns, state = {}, about.get("session_state")
    for turn in as_objects(at(state, "conversation_metadata", "user_turn_metadatas")):
        counts = {name: turn.get(f"{name}_token_count") for name in _COUNTS}
        if any(counts.values()) and (ids := items(turn.get("message_ids"))):
            model = text_at(turn, "model") or text_at(state, "rts_model_state", "model_info", "model_id")
            turns[digest(as_id(ids[-1]))] = {
                **counts,
                "is_unique": len(as_id(ids[-1])) >= UNIQUE_ID_LENGTH,
                "model": model,
                "time": read_time(turn.get("end_timestamp")),
            }
    return turns


def _text(content: object) -> str:
    return "\n".join(
        text_at(each, "data") for each in as_objects(content) if each.get("kind") == "text"
    ).strip()


def _arguments(given: object) -> Object:
    """Return a call's arguments under the names that other tools give them."""
    arguments = dict(as_object(given))
    for own, common in _ARGUMENTS.items():
        if own in arguments and common not in arguments:
            arguments[common] = arguments.pop(own)
    if arguments.get("command") == "insert" and "content" in arguments:
        arguments["insert_text"] = arguments.pop("content")
    return arguments


def _output(part: object) -> tuple[str, bool]:
    """Return the text of one part of a result, and whether it tells of a command that failed."""
    data = part.get("data") if isinstance(part, dict) else part
    if at(part, "kind") == "image":
        return "", False
    if not (isinstance(data, dict) and "exit_status" in data):
        return text_at(data) or describe_call("", data)[0], False
    text = "\n".join(filter(None, (text_at(data, stream).rstrip() for stream in ("stdout", "stderr"))))
    return text, not _SUCCESS.fullmatch(as_id(data["exit_status"]))
