"""Codex CLI's logs, which it calls rollouts.

Messages come from the response items, which every history mode writes. The events only repeat them.
Until September 2025 a log was a header and then bare items, with no times and no usage.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

from tellback.core.records import Kind, Message, Record, Remote, Role, Session, Title, Unknown, Usage, digest
from tellback.core.times import parse_timestamp
from tellback.readers import codex_imports as imports
from tellback.readers import codex_items as items
from tellback.readers.base import UUID, BadRecord, Log, Reader, Sample
from tellback.readers.codex_items import Event, Item, Line
from tellback.readers.codex_scripts import calls_in
from tellback.readers.codex_usage import ResponseNames
from tellback.readers.decoding import (
    Object,
    as_count,
    at,
    check_counts,
    count_at,
    decode,
    first_keys,
    text_at,
    texts_in,
)
from tellback.readers.paths import as_folder, path_inside
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import OpenCalls, fill_call, fill_result

_IGNORED_LINES = frozenset(
    {"world_state", "inter_agent_communication_metadata", "retained_context", "security_risk_score"}
)
_IGNORED_ITEMS = frozenset(
    {"compaction", "compaction_summary", "context_compaction", "ghost_snapshot", "tool_search_output"}
    | {"image_generation_call"}
)
_IGNORED_EVENTS = re.compile(
    r"user_message|agent_(?:message|reasoning\w*)|item_(?:started|completed)|(?:task|turn)_complete"
    r"|turn_aborted|context_compacted|(?:entered|exited)_review_mode|sub_agent_activity|error"
    r"|thread_(?:settings_applied|goal_updated)|view_image_tool_call|guardian_assessment"
    r"|undo_completed|dynamic_tool_call_\w+|\w+_(?:begin|end)"
)
_IGNORED_SPEECH = frozenset(
    {"realtime_session_started", "realtime_session_closed", "bem_item_promoted", "turn_input_accepted"}
    | {"session_end_input_saved"}
)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
# Some ids, such as `review_rollout_user`, are the same in every log.
_UNIQUE_ID = re.compile(r"[a-z]+_[0-9a-f-]{32,}")
_UNIQUE_CALL_LENGTH = 20

_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# The header holds the instructions, so it can be longer than a sample.
_CUT_HEADER = re.compile(rb'\{[^\n]{0,200}"type":\s*"session_meta",\s*"payload"')
_BARE_HEADER = frozenset({b"id", b"timestamp", b"instructions"})
_SIDE_FILE = re.compile(
    r"""(?:auth|version|internal_storage|models_cache|config|hooks|external_agent_session_imports)\.json
    | (?:history|session_index)\.jsonl
    | [^/]*config\.toml | AGENTS(?:\.override)?\.md | instructions\.md | installation_id | \.[^/]+
    | [^/]+\.sqlite(?:-wal|-shm)?
    | (?:log|tmp|\.tmp|cache|skills|prompts|rules|plugins|memories|agents|automations|shell_snapshots|sqlite
        |vendor_imports|generated_images|worktrees|packages|secrets|\.sandbox[^/]*)/.+""",
    re.VERBOSE,
)

_TIMED_UUID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
# Words that masking and moving leave alone: no path or key looks like one.
_PLAIN_WORD = re.compile(r"(?<!\S)(?:[A-Za-z']{1,14}|\d{1,3}|[^\x00-\x7f][^\s!-~]*)(?=[.,:;!?]?(?:\s|$))")
_MOST_REMEMBERED = 8
_LONGEST_NAME = 1000


class CodexReader(Reader):
    tool = "codex"
    repeating_fields = ("replacement_history", "last_agent_message")
    extract_side_file = staticmethod(imports.extract_side_file)

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._lineage = Lineage(log.state, log.path)
        self._calls = OpenCalls(log.state)
        self._responses = ResponseNames(log.state)
        self._written: object = None

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        own = (r.get("type") in _TYPES and isinstance(r.get("payload"), dict) for r in sample.records)
        if any(own) or _CUT_HEADER.match(sample.head):
            return True
        if {"record_type": "state"} in sample.records:
            return True
        keys = first_keys(sample.head) if re.match(rb'\{ *"', sample.head) else set()
        return keys - {b"git"} == _BARE_HEADER or (
            sample.path.match("rollout-*") and keys == {b"id", b"timestamp"}
        )

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        return bool(_SIDE_FILE.fullmatch(path_inside(path, ".codex", "CODEX_HOME")))

    @property
    def copy_of(self) -> str | None:
        return self.log.state.get("copy_of")

    def read(self, line: bytes) -> Iterator[Record]:
        self.is_repeat = False
        record = decode(Line, line)
        self._written = record.timestamp
        yield from check_time("timestamp", record.timestamp)
        if record.type == "response_item":
            yield from self._item(decode(Item, record.payload))
        elif record.type == "event_msg":
            yield from self._event(decode(Event, record.payload))
        elif record.type == "turn_context":
            self._enter_turn(decode(Event, record.payload))
        elif record.type == "session_meta":
            yield from self._header(decode(Object, record.payload))
        elif record.type == "compacted":
            if text := text_at(decode(Item, record.payload).message).strip():
                yield self._message(self._lineage.name("compacted", text), "user", "summary", text)
        elif record.type == "realtime_item":
            yield from self._speech(decode(Item, record.payload))
        elif record.type == "inter_agent_communication":
            if text := text_at(decode(Item, record.payload).content).strip():
                yield self._message(self._lineage.name("from-agent", text), "system", "injected", text)
        elif record.type == "token_usage_record":
            told = decode(Event, record.payload)
            yield from self._usage(
                self._responses.of_record(text_at(told.response_id), told.usage), told.usage
            )
        elif not text_at(record.type):
            yield from self._bare_header(decode(Object, line))
        elif record.type in _IGNORED_LINES:
            return
        elif "began" in self.log.state:
            yield from self._bare_item(decode(Item, line))
        else:
            yield Unknown(record.type)

    def _bare_header(self, meta: Object) -> Iterator[Record]:
        is_header = bool(text_at(meta, "id") and meta.get("timestamp"))
        if not is_header and "record_type" not in meta:
            raise BadRecord("a record without a type")
        self.log.state.setdefault("began", read_time(meta.get("timestamp")))
        if is_header:
            for record in self._header(meta):
                if isinstance(record, Session):
                    record.project = self.tool
                yield record

    def _bare_item(self, item: Item) -> Iterator[Record]:
        state = self.log.state
        self._written = self._written or state["began"]
        if item.role == "user" and (cwd := as_folder(items.stated_folder(item.content))):
            state["cwd"] = cwd
            yield Session(session_id=self._lineage.session_id, cwd=cwd)
        yield from self._item(item)

    def _header(self, meta: Object) -> Iterator[Record]:
        if self._lineage.add_header(meta):
            state = self.log.state
            cwd = state["cwd"] = as_folder(meta.get("cwd"))
            if meta.get("forked_from_id") or meta.get("history_base"):
                state["awaits_answer"] = True
            if original := imports.original_session(self.log):
                state["original"] = original
                state["copy_of"] = None if meta.get("forked_from_id") else original
            yield Session(
                session_id=self._lineage.session_id, cwd=cwd, branch=text_at(meta, "git", "branch") or None
            )
            if url := text_at(meta, "git", "repository_url"):
                yield Remote(session_id=self._lineage.session_id, url=url)

    def _enter_turn(self, event: Event) -> None:
        self._lineage.enter_turn(event.turn_id)
        if original := self.log.state.get("original"):
            is_imported = text_at(event.turn_id).startswith(imports.TURN_PREFIX)
            self.log.state["copy_of"] = original if is_imported else None
            self.log.state["said_at"] = read_time(event.started_at) if is_imported else None
        for name, value in (("model", event.model), ("cwd", as_folder(event.cwd))):
            if text_at(value):
                self.log.state[name] = value

    def _event(self, event: Event) -> Iterator[Record]:
        if event.type == "token_count":
            total, last = at(event.info, "total_token_usage"), at(event.info, "last_token_usage")
            yield from self._usage(self._responses.of_event(total, last) if last else None, last)
        elif event.type in ("task_started", "turn_started"):
            self._enter_turn(event)
        elif event.type == "thread_settings_applied":
            self.log.state["fast"] = at(event.thread_settings, "service_tier") in ("priority", "fast")
        elif event.type == "thread_rolled_back":
            self.log.state["prompts"] = max(self.log.state.get("prompts", 0) - as_count(event.num_turns), 0)
        elif event.type == "thread_name_updated":
            if text_at(event.thread_name) and not self._lineage.thread:
                yield Title(text=event.thread_name, session_id=self._lineage.session_id)
        elif _IGNORED_EVENTS.fullmatch(text_at(event.type)):
            self.is_repeat = True
        else:
            yield Unknown(f"event_msg/{text_at(event.type)}")

    def _usage(self, name: str | None, last: object) -> Iterator[Record]:
        yield from check_counts(last)
        sent, output = count_at(last, "input_tokens"), count_at(last, "output_tokens")
        if not name or not (sent or output):
            return
        model, is_replay = self.log.state.get("model"), self._lineage.is_replay
        # A replay may leave the model out. Only the original can say what it was.
        if is_replay and not model:
            return
        # A fork that only points to its parent's history starts by repeating the parent's last count.
        if self.log.state.pop("awaits_answer", False) and not is_replay:
            return
        cached, written = count_at(last, "cached_input_tokens"), count_at(last, "cache_write_input_tokens")
        yield Usage(
            key=f"codex:{self._lineage.scope}:{name}",
            former_key=f"codex:{name}",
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
        if item.role in ("assistant", None):
            self.log.state.pop("awaits_answer", None)
        if item.type in _CALLS:
            yield from self._call(item)
        elif item.type in _RESULTS:
            yield from self._result(item)
        elif item.type == "reasoning":
            text = "\n\n".join(texts_in(item.summary) + texts_in(item.content))
            yield from self._text_messages(item, "assistant", [("thinking", text)])
        elif item.type == "message" and item.role == "assistant":
            yield from self._text_messages(item, "assistant", items.assistant_parts(item.content))
        elif item.type == "message" and item.role == "user":
            origins = at(item.internal_chat_message_metadata_passthrough, "content_item_kinds")
            yield from self._text_messages(item, "user", items.user_parts(item.content, origins))
        elif item.type in ("message", "agent_message"):  # from the program, or from another agent
            yield from self._text_messages(item, "system", [("injected", "\n".join(texts_in(item.content)))])
        elif text_at(item.type) not in _IGNORED_ITEMS:
            yield Unknown(f"response_item/{text_at(item.type)}")

    def _text_messages(self, item: Item, role: Role, parts: list[tuple[Kind, str]]) -> Iterator[Message]:
        for index, (kind, text) in enumerate(parts):
            if not text:
                continue
            if _UNIQUE_ID.fullmatch(text_at(item.id)):
                name = f"{item.id}:{index}"
            else:
                group = f"{role}/{kind}/{'commentary' if item.phase == 'commentary' else ''}"
                name = self._lineage.name(group, text, by_place_alone=kind != "injected")
            is_relayed = kind == "prompt" and self._is_relayed(text)
            message = self._message(name, role, "injected" if is_relayed else kind, text, item)
            if message.kind == "prompt":
                number = self.log.state["prompts"] = self.log.state.get("prompts", 0) + 1
                message.forks = (f"{self.log.path.name} {number}",)
            yield message

    def _is_relayed(self, prompt: str) -> bool:
        """Return whether a prompt was passed on rather than typed.

        It then comes from a subagent's parent, or from a voice call whose own words are in this log.
        """
        is_handed_over = self.log.state.get("has_speech") and prompt.startswith("<realtime_delegation>")
        return bool(self._lineage.thread or is_handed_over)

    def _speech(self, speech: Item) -> Iterator[Record]:
        self.log.state["has_speech"] = True
        if speech.type == "transcript_segment":
            role, text = speech.role, text_at(speech.text)
        elif speech.type == "frame":
            role, text = (text_at(speech.channels, "voice_transcript", name) for name in ("role", "text"))
        else:
            if text_at(speech.type) not in _IGNORED_SPEECH:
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
            if tool == "update_plan" and (plan := items.checklist(given)):
                message.kind, message.text = "plan", plan
            yield message

    def _result(self, item: Item) -> Iterator[Message]:
        call_id = text_at(item.call_id)
        key, name = self._call_name("result", call_id), self._calls.close(call_id)
        text, is_error = items.tool_output(item.output)
        yield from fill_result(self._message(key, "tool", "tool_result", text, item), name, call_id, is_error)
        if name == "request_user_input" and (words := items.user_answers(text)):
            yield self._message(f"{key}:said", "user", "prompt", words, item)

    def _call_name(self, group: str, call_id: str) -> str:
        """Return the key of a call or its result. Local models number their calls, so a short id won't do."""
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
            copy_of=self.copy_of,
            said_at=self.log.state.get("said_at") or "",
        )


def session_names(indexes: Iterable[Path]) -> dict[str, str]:
    """Return each session's name in these `session_index.jsonl` files, where a rename adds a line."""
    names = {}
    for path in indexes:
        with suppress(OSError), path.open("rb") as lines:
            for line in lines:
                with suppress(BadRecord, RecursionError):
                    entry = decode(Object, line)
                    if name := text_at(entry, "thread_name").strip():
                        names[text_at(entry, "id")] = name[:_LONGEST_NAME]
    return names


class Lineage:
    """Works out which session and subagent a line belongs to, and names the items that have no id.

    Forks and subagents start with a copy of their parent's history, often under new timestamps and with some
    items left out. So an item without an id is named by its turn and its place among its like.
    """

    def __init__(self, state: dict[str, Any], path: PurePath) -> None:
        self._state = state
        self._path = path

    @property
    def session_id(self) -> str:
        if "session" not in self._state:  # the header is lost
            found = UUID.search(self._path.name)
            self._state["session"] = found[0] if found else self._path.name.partition(".")[0]
        return str(self._state["session"])

    def add_header(self, meta: Object) -> bool:
        """Note a header, and return whether it is the file's own.

        Later ones repeat it or belong to its ancestors.
        """
        state, thread_id = self._state, text_at(meta, "id")
        parent = text_at(meta, "parent_thread_id") or text_at(
            meta, "source", "subagent", "thread_spawn", "parent_thread_id"
        )
        is_subagent = bool(parent or at(meta, "source", "subagent"))
        state["origin"] = text_at(meta, "forked_from_id") or thread_id
        subagents = state.setdefault("subagents", [])
        if is_subagent and thread_id not in subagents and len(subagents) < _MOST_REMEMBERED:
            subagents.append(thread_id)
        if "own" in state or not thread_id:
            return False
        root = text_at(meta, "session_id")
        state["own"] = thread_id
        state["session"] = (root if is_subagent and root != thread_id else "") or parent or thread_id
        return True

    def enter_turn(self, turn_id: object) -> None:
        # Some versions number their turns, which names nothing outside the file.
        if isinstance(turn_id, str) and turn_id:
            self._state["turn"] = turn_id if UUID.fullmatch(turn_id) else ""

    @property
    def scope(self) -> str:
        """The current turn's id, or else that of the session in which its history began."""
        return str(self._state.get("turn") or self._state.get("origin") or self.session_id)

    @property
    def is_replay(self) -> bool:
        """Whether the current turn was copied from a parent's history."""
        return self._turn_precedes(self._state.get("own", ""))

    @property
    def thread(self) -> str | None:
        """The subagent of the current turn, if any. A replayed turn is not the subagent's own."""
        subagents = self._state.get("subagents", ())
        return next((thread for thread in subagents if not self._turn_precedes(thread)), None)

    def time(self, written: object) -> str | None:
        """Return a line's time. One that was stamped when it was copied gets the time of its turn."""
        time = read_time(written)
        if time and self.is_replay and time >= (_time_of(self._state["own"]) or ""):
            return _time_of(self._state["turn"])
        return time

    def name(self, group: str, text: str, *, by_place_alone: bool = False) -> str:
        """Return a name for an item without an id, the same in every copy of the history.

        Without turn ids, only the words tell where a fork parts from its parent.
        """
        turn = self._state.get("turn")
        scope = digest(self.scope)
        scopes = self._state.setdefault("places", {})
        places = scopes[scope] = scopes.pop(scope, {})
        if len(scopes) > _MOST_REMEMBERED:
            del scopes[next(iter(scopes))]
        places[group] = places.get(group, 0) + 1
        words = [] if turn and by_place_alone else _PLAIN_WORD.findall(text[:2000].partition("-----")[0])
        return digest(scope, group, str(places[group]), *words[:40])

    def _turn_precedes(self, thread_id: str) -> bool:
        turn = self._state.get("turn", "")
        return bool(_TIMED_UUID.match(turn) and _TIMED_UUID.match(thread_id) and turn[:13] < thread_id[:13])


def _time_of(uuid: str) -> str | None:
    match = _TIMED_UUID.match(uuid)
    return parse_timestamp(int(match[1] + match[2], 16) / 1000) if match else None
