"""Reads a rollout line by line.

Messages come from the response items, which every history mode writes. The events only repeat them.
"""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from tellback.core.records import Kind, Message, Record, Role, Session, Title, Unknown, Usage, digest
from tellback.readers.base import BadRecord, Log, Reader, Sample
from tellback.readers.codex import layout, schema, texts
from tellback.readers.codex.lineage import Lineage
from tellback.readers.codex.schema import Event, Item, Meta, Speech
from tellback.readers.codex.scripts import calls_in
from tellback.readers.decoding import decode
from tellback.readers.fields import at, check_counts, count_at, text_at
from tellback.readers.fields import texts as texts_of
from tellback.readers.tool_calls import OpenCalls, fill_call
from tellback.readers.written_paths import as_folder
from tellback.readers.written_times import check_time

_QUIET_LINES = (
    "world_state",
    "inter_agent_communication_metadata",
    "token_usage_record",
    "retained_context",
    "security_risk_score",
)
_QUIET_ITEMS = frozenset(
    {"compaction", "compaction_summary", "context_compaction", "ghost_snapshot", "tool_search_output"}
    | {"image_generation_call"}
)
_QUIET_EVENTS = re.compile(
    r"user_message|agent_(?:message|reasoning\w*)|item_(?:started|completed)|(?:task|turn)_complete"
    r"|turn_aborted|context_compacted|(?:entered|exited)_review_mode|sub_agent_activity|error"
    r"|thread_(?:settings_applied|rolled_back|goal_updated)|view_image_tool_call|guardian_assessment"
    r"|undo_completed|dynamic_tool_call_\w+|\w+_(?:begin|end)"
)
_QUIET_SPEECH = frozenset(
    {"realtime_session_started", "realtime_session_closed", "bem_item_promoted", "turn_input_accepted"}
    | {"session_end_input_saved"}
)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
# Some ids, such as `review_rollout_user`, are the same in every log.
_UNIQUE_ID = re.compile(r"[a-z]+_[0-9a-f-]{32,}")
_UNIQUE_CALL_LENGTH = 20
_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens", "total_tokens")


class CodexReader(Reader):
    tool = "codex"

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._lineage = Lineage(log.state, log.path)
        self._calls = OpenCalls(log.state)
        self._written: object = None

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        return layout.is_rollout(sample)

    @classmethod
    def standard_folders(cls) -> list[Path]:
        return [layout.home() / "sessions", layout.home() / "archived_sessions"]

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        return layout.is_side_file(path)

    def read(self, line: bytes) -> Iterator[Record]:
        record = decode(schema.LINE, line)
        self._written = record.timestamp
        yield from check_time("timestamp", record.timestamp)
        if record.type == "response_item":
            yield from self._item(decode(schema.ITEM, record.payload))
        elif record.type == "event_msg":
            yield from self._event(decode(schema.EVENT, record.payload))
        elif record.type == "turn_context":
            self._enter_turn(decode(schema.EVENT, record.payload))
        elif record.type == "session_meta":
            yield from self._header(decode(schema.META, record.payload))
        elif record.type == "compacted":
            if text := text_at(decode(schema.COMPACTED, record.payload).message).strip():
                yield self._message(self._lineage.name("compacted", text), "user", "summary", text)
        elif record.type == "realtime_item":
            yield from self._speech(decode(schema.SPEECH, record.payload))
        elif record.type == "inter_agent_communication":
            if text := text_at(decode(schema.ITEM, record.payload).content).strip():
                yield self._message(self._lineage.name("from-agent", text), "system", "injected", text)
        elif not text_at(record.type):
            raise BadRecord("a record without a type")
        elif record.type not in _QUIET_LINES:
            yield Unknown(record.type)

    def _header(self, meta: Meta) -> Iterator[Session]:
        if self._lineage.add_header(meta):
            cwd = self.log.state["cwd"] = as_folder(meta.cwd)
            yield Session(
                session_id=self._lineage.session_id, cwd=cwd, branch=text_at(meta.git, "branch") or None
            )

    def _enter_turn(self, event: Event) -> None:
        self._lineage.enter_turn(event.turn_id)
        for name, value in (("model", event.model), ("cwd", as_folder(event.cwd))):
            if text_at(value):
                self.log.state[name] = value

    def _event(self, event: Event) -> Iterator[Record]:
        if event.type == "token_count":
            yield from self._usage(event.info)
        elif event.type in ("task_started", "turn_started"):
            self._enter_turn(event)
        elif event.type == "thread_settings_applied":
            self.log.state["fast"] = at(event.thread_settings, "service_tier") in ("priority", "fast")
        elif event.type == "thread_name_updated":
            if text_at(event.thread_name) and not self._lineage.thread:
                yield Title(text=event.thread_name, session_id=self._lineage.session_id)
        elif not _QUIET_EVENTS.fullmatch(text_at(event.type)):
            yield Unknown(f"event_msg/{text_at(event.type)}")

    def _usage(self, info: object) -> Iterator[Record]:
        total, last = at(info, "total_token_usage"), at(info, "last_token_usage")
        yield from check_counts(last)
        sent, output = count_at(last, "input_tokens"), count_at(last, "output_tokens")
        model = self.log.state.get("model")
        # A replay may leave the model out. Only the original can say what it was.
        if not (sent or output) or (self._lineage.is_replay and not model):
            return
        cached, written = count_at(last, "cached_input_tokens"), count_at(last, "cache_write_input_tokens")
        yield Usage(
            key="codex:" + ":".join(str(count_at(part, name)) for part in (total, last) for name in _COUNTS),
            session_id=self._lineage.session_id,
            model=model or "unknown",
            timestamp=self._lineage.time(self._written),
            input=max(sent - cached - written, 0),
            output=output,
            cache_read=cached,
            cache_write_5m=written,
            variant="fast" if self.log.state.get("fast") else "",
        )

    def _item(self, item: Item) -> Iterator[Record]:
        self._lineage.enter_turn(at(item.internal_chat_message_metadata_passthrough, "turn_id"))
        if item.type in _CALLS:
            yield from self._call(item)
        elif item.type in _RESULTS:
            yield from self._result(item)
        elif item.type == "reasoning":
            text = "\n\n".join(texts_of(item.summary) + texts_of(item.content))
            yield from self._said(item, "assistant", [("thinking", text)])
        elif item.type == "message" and item.role == "assistant":
            yield from self._said(item, "assistant", texts.assistant_parts(item.content))
        elif item.type == "message" and item.role == "user":
            origins = at(item.internal_chat_message_metadata_passthrough, "content_item_kinds")
            yield from self._said(item, "user", texts.user_parts(item.content, origins))
        elif item.type in ("message", "agent_message"):  # from the program, or from another agent
            yield from self._said(item, "system", [("injected", "\n".join(texts_of(item.content)))])
        elif text_at(item.type) not in _QUIET_ITEMS:
            yield Unknown(f"response_item/{text_at(item.type)}")

    def _said(self, item: Item, role: Role, parts: list[tuple[Kind, str]]) -> Iterator[Message]:
        for index, (kind, text) in enumerate(parts):
            if not text:
                continue
            if _UNIQUE_ID.fullmatch(text_at(item.id)):
                name = f"{item.id}:{index}"
            else:
                group = f"{role}/{kind}/{'commentary' if item.phase == 'commentary' else ''}"
                name = self._lineage.name(group, text, by_place_alone=kind != "injected")
            is_relayed = kind == "prompt" and self._is_relayed(text)
            yield self._message(name, role, "injected" if is_relayed else kind, text, item)

    def _is_relayed(self, prompt: str) -> bool:
        """From a subagent's parent, or handed over from a voice call whose own words are in this log."""
        is_handed_over = self.log.state.get("has_speech") and prompt.startswith("<realtime_delegation>")
        return bool(self._lineage.thread or is_handed_over)

    def _speech(self, speech: Speech) -> Iterator[Record]:
        self.log.state["has_speech"] = True
        if speech.type == "transcript_segment":
            role, text = speech.role, text_at(speech.text)
        elif speech.type == "frame":
            role, text = (text_at(speech.channels, "voice_transcript", name) for name in ("role", "text"))
        else:
            if text_at(speech.type) not in _QUIET_SPEECH:
                yield Unknown(f"realtime_item/{text_at(speech.type)}")
            return
        if not (text := text.strip()):
            return
        if text_at(speech.id):
            name = digest(text_at(speech.realtime_session_id), speech.id)
        else:
            name = self._lineage.name("speech", text)
        if role == "user":
            yield self._message(name, "user", "prompt", text)
        else:
            yield self._message(name, "assistant", "reply", text)

    def _call(self, item: Item) -> Iterator[Message]:
        name, call_id = text_at(item.name) or item.type.removesuffix("_call"), text_at(item.call_id)
        arguments = item.arguments or item.input or item.action
        key = self._call_name("call", call_id)
        if call_id:
            self._calls.open(call_id, name)
        is_script = name == "exec" and isinstance(item.input, str)
        for index, (tool, given) in enumerate(calls_in(item.input) if is_script else [(name, arguments)]):
            message = self._message(f"{key}:{index}", "assistant", "tool_call", "", item)
            message.call_id = call_id or None
            fill_call(message, tool, given, self.log.state.get("cwd"))
            if tool == "update_plan" and (plan := texts.checklist(given)):
                message.kind, message.text = "plan", plan
            yield message

    def _result(self, item: Item) -> Iterator[Message]:
        call_id = text_at(item.call_id)
        key, name = self._call_name("result", call_id), self._calls.close(call_id)
        text, is_error = texts.result(item.output)
        if text or is_error:
            message = self._message(key, "tool", "tool_result", text or "Error", item)
            message.tool_name, message.call_id, message.is_error = name, call_id or None, is_error
            yield message
        if name == "request_user_input" and (words := texts.answers(text)):
            yield self._message(f"{key}:said", "user", "prompt", words, item)

    def _call_name(self, group: str, call_id: str) -> str:
        """Local models number their calls, so a short id is no name."""
        if len(call_id) >= _UNIQUE_CALL_LENGTH:
            return f"{call_id}:{group}"
        return digest(self._lineage.name(group, ""), call_id)

    def _message(self, name: str, role: Role, kind: Kind, text: str, item: Item | None = None) -> Message:
        return Message(
            key=f"codex:{name}",
            session_id=self._lineage.session_id,
            role=role,
            kind=kind,
            text=text,
            timestamp=self._lineage.time(self._written),
            uuid=text_at(item and item.id) or None,
            thread=self._lineage.thread,
        )
