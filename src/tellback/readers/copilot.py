"""Copilot CLI's event logs."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from msgspec import Struct, field

from tellback.core.records import (
    SUMMED,
    Kind,
    Message,
    Record,
    Remote,
    Role,
    Session,
    Title,
    Unknown,
    Usage,
    digest,
)
from tellback.readers.base import BadRecord, Log, Reader, Sample
from tellback.readers.decoding import as_object, at, check_counts, count_at, decode, items, text_at
from tellback.readers.paths import as_folder, path_inside
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import OpenCalls, fill_call, fill_result

_FIELDS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")

_IGNORED = re.compile(
    r"(?:hook|subagent|permission|external_tool)\.\w+|abort"
    r"|assistant\.(?:turn_start|turn_end|intent|usage|\w+_delta)|tool\.execution_(?:progress|partial_result)"
    r"|session\.(?:info|warning|error|idle|truncation|compaction_start|auto_mode_resolved|handoff"
    r"|usage_checkpoint|usage_info|snapshot_rewind|(?:mode|plan|workspace_file|permissions)_changed"
    r"|(?:remote_steerable|autopilot_objective|session_limits)_changed|(?:schedule|fusion)_\w+|canvas\.\w+"
    r"|binary_asset|context_cleared|completion_receipt|model_deselected|mode_notice_delivered"
    r"|permission_recovery)|tool_search\.activated"
)
_PLACES = ("session.start", "session.resume", "session.context_changed")
_CALL_STARTS = ("tool.execution_start", "tool.user_requested")
_MARKS = (*_PLACES, "user.message", "assistant.message")
_INJECTED = ("<system_reminder>", "<system_notification>", "<reminder>", "<skill-context")
_FAILED_COMMAND = re.compile(r"(?:exited|completed) with exit code -?[1-9]\d*>$")
_UUID_LENGTH = 36

_IN_SESSION = re.compile(
    r"""/session-state/[^/]+/(?: workspace\.yaml | plan\.md | session\.db(?:-wal|-shm)? | inuse\.[^/]+
    | vscode\.[^/]+\.json | (?:checkpoints|files|research|rewind-snapshots)/.+ )$""",
    re.VERBOSE,
)
_IN_HOME = re.compile(
    r"""(?:config|settings|mcp-config|lsp-config|permissions-config|command-history-state)\.json
    | copilot-instructions\.md | [^/]+\.db(?:-wal|-shm)?
    | (?:logs|pkg|ide|agents|skills|hooks|instructions|installed-plugins|plugin-data|mcp-oauth-config
        |mcp-secrets|history-session-state)/.+""",
    re.VERBOSE,
)


class Tokens(NamedTuple):
    sent: int = 0
    """With cache reads and writes."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class UsageCounter:
    """Counts each token once, though messages and shutdowns both state it.

    Each message states its output tokens. A shutdown states all tokens by model, those included. After a
    resume, some versions start their totals again and others carry them on.
    """

    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state

    def add_output(self, key: str, model: str, output: int) -> None:
        """Count a response's output. One that comes in several messages counts with its largest figure."""
        last_key, last_output = self._state.get("response", ("", 0))
        before = last_output if last_key == digest(key) else 0
        counted = self._state.setdefault("counted", {})
        counted[model] = counted.get(model, 0) + max(output - before, 0)
        self._state["response"] = [digest(key), max(output, before)]

    def start(self) -> None:
        """Begin a session, whose totals owe nothing to earlier ones."""
        self._state["counted"], self._state["totals"] = {}, {}

    def resume(self) -> None:
        """Start counting again. A run that ended without a shutdown is in no later total."""
        self._state["counted"] = {}

    def uncounted(self, metrics: object) -> Iterator[tuple[str, Tokens]]:
        """Yield, by model, the tokens of a shutdown that no message or earlier shutdown has stated."""
        models = metrics.items() if isinstance(metrics, dict) else ()
        totals = {model: Tokens(*(count_at(m, "usage", name) for name in _FIELDS)) for model, m in models}
        if not any(map(any, totals.values())):
            return
        counted: dict[str, int] = self._state.pop("counted", {})
        earlier = {model: Tokens(*tokens) for model, tokens in self._state.get("totals", {}).items()}
        self._state["totals"] = {model: list(tokens) for model, tokens in totals.items()}
        growth = {model: _minus(totals.get(model), earlier.get(model)) for model in earlier | totals}
        is_carried_on = all(min(tokens) >= 0 for tokens in growth.values()) and (
            _output(growth) >= sum(counted.values())
        )
        added = growth if is_carried_on else totals
        # Bounded over all models, as a message may not name its own.
        spare = max(_output(added) - sum(counted.values()), 0)
        for model, tokens in added.items():
            output = min(max(tokens.output - counted.get(model, 0), 0), spare)
            spare -= output
            if any(rest := tokens._replace(output=output)):
                yield model, rest


def _minus(later: Tokens | None, earlier: Tokens | None) -> Tokens:
    return Tokens(*(a - b for a, b in zip(later or Tokens(), earlier or Tokens(), strict=True)))


def _output(models: dict[str, Tokens]) -> int:
    return sum(tokens.output for tokens in models.values())


class _Data(Struct, rename="camel", gc=False):
    session_id: Any = None
    context: Any = None
    cwd: Any = None
    selected_model: Any = None
    new_model: Any = None
    model: Any = None
    title: Any = None
    source: Any = None
    is_autopilot_continuation: Any = None
    content: Any = None
    summary: Any = None
    summary_content: Any = None
    reasoning_text: Any = None
    api_call_id: Any = None
    output_tokens: Any = None
    model_metrics: Any = None
    compaction_tokens_used: Any = None
    parent_tool_call_id: Any = None
    tool_requests: Any = None
    tool_call_id: Any = None
    tool_name: Any = None
    arguments: Any = None
    success: Any = None
    shell_execution: Any = None
    result: Any = None
    error: Any = None


class _Event(Struct, rename="camel", gc=False):
    type: Any = None
    id: Any = None
    timestamp: Any = None
    parent_id: Any = None
    agent_id: Any = None
    data: _Data = field(default_factory=_Data)


class CopilotReader(Reader):
    tool = "copilot"

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._calls = OpenCalls(log.state)
        self._usage = UsageCounter(log.state)

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        return any(r.get("type") in _MARKS and isinstance(r.get("data"), dict) for r in sample.records)

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        inside = path_inside(path, ".copilot", "COPILOT_HOME")
        return bool(_IN_SESSION.search(path.as_posix()) or _IN_HOME.fullmatch(inside))

    def read(self, line: bytes) -> Iterator[Record]:
        event = decode(_Event, line)
        data = event.data
        if not text_at(event.type):
            raise BadRecord("a record without a type")
        yield from check_time("timestamp", event.timestamp)
        if model := text_at(data.new_model or data.selected_model):
            self.log.state["model"] = model
        match event.type:
            case kind if kind in _PLACES:
                yield from self._session(event)
            case "user.message":
                is_typed = data.source in (None, "", "user") and not _thread(event)
                is_typed &= not data.is_autopilot_continuation
                is_typed &= not text_at(data.content).lstrip().startswith(_INJECTED)
                said: Kind = "prompt" if is_typed else "injected"
                for message in self._text_messages(event, "user", said, data.content):
                    if is_typed and len(text_at(event.parent_id)) >= _UUID_LENGTH:
                        message.forks = (event.parent_id,)
                    yield message
            case "assistant.message":
                yield from self._response(event)
            case "assistant.reasoning":
                yield from self._thinking(event, data.content)
            case kind if kind in _CALL_STARTS:
                if text_at(data.tool_call_id) not in self._calls:
                    yield self._call(event, 0, data.tool_call_id, data.tool_name, data.arguments)
            case "tool.execution_complete":
                yield from self._result(event)
            case "system.message" | "system.notification" | "skill.invoked":
                yield from self._text_messages(event, "system", "injected", data.content)
            case "session.compaction_complete":
                yield from self._text_messages(event, "assistant", "summary", data.summary_content)
                yield from self._compaction(event)
            case "session.task_complete":
                yield from self._text_messages(event, "assistant", "reply", data.summary)
            case "session.title_changed" if text_at(data.title):
                yield Title(text=data.title, session_id=self._session_id)
            case "session.shutdown":
                yield from self._shutdown(event)
            case kind if kind != "session.model_change" and not _IGNORED.fullmatch(kind):
                yield Unknown(kind)

    @property
    def _session_id(self) -> str:
        if session := self.log.state.get("session"):
            return str(session)
        name = self.log.path.name.partition(".")[0]
        return self.log.path.parent.name if name == "events" else name

    def _session(self, event: _Event) -> Iterator[Record]:
        state, data = self.log.state, event.data
        if event.type == "session.start" and text_at(data.session_id) not in ("", state.get("session")):
            state["session"] = data.session_id  # another log may have been joined to this one
            self._usage.start()
        state["session"] = state.get("session") or text_at(data.session_id)
        state["cwd"] = as_folder(at(data.context, "cwd")) or as_folder(data.cwd) or state.get("cwd")
        if event.type == "session.resume":
            self._usage.resume()
        yield Session(
            session_id=self._session_id,
            cwd=state["cwd"],
            branch=text_at(data.context, "branch") or None,
            project=None if state["cwd"] else self.tool,
        )
        if event.type == "session.start" and (repository := text_at(data.context, "repository")):
            host = text_at(data.context, "repositoryHost") or "github.com"
            yield Remote(session_id=self._session_id, url=f"https://{host}/{repository}")

    def _response(self, event: _Event) -> Iterator[Record]:
        data = event.data
        yield from self._thinking(event, data.reasoning_text)
        messages = list(self._text_messages(event, "assistant", "reply", data.content))
        for index, request in enumerate(items(data.tool_requests)):
            messages.append(
                self._call(event, index, *(at(request, name) for name in ("toolCallId", "name", "arguments")))
            )
        yield from messages
        yield from check_counts({"output": data.output_tokens})
        if output := count_at(data.output_tokens):
            call = text_at(data.api_call_id)
            key = f"copilot:{call}" if len(call) >= _UUID_LENGTH else self._key(event, "usage")
            model = text_at(data.model) or self.log.state.get("model") or "unknown"
            self._usage.add_output(key, model, output)
            yield Usage(
                key=key,
                session_id=self._session_id,
                model=model,
                timestamp=read_time(event.timestamp),
                output=output,
                message_key=messages[0].key if messages else None,
            )

    def _thinking(self, event: _Event, text: object) -> Iterator[Message]:
        """Yield reasoning once, though it can come both as an event and inside the message beside it."""
        if text_at(text) and self.log.state.get("thought") != (mark := digest(text_at(text))):
            self.log.state["thought"] = mark
            yield from self._text_messages(event, "assistant", "thinking", text)

    def _shutdown(self, event: _Event) -> Iterator[Record]:
        for metrics in as_object(event.data.model_metrics).values():
            yield from check_counts(at(metrics, "usage"))
        for model, tokens in self._usage.uncounted(event.data.model_metrics):
            yield self._counted(event, model, tokens, SUMMED)

    def _compaction(self, event: _Event) -> Iterator[Record]:
        """Yield the tokens that a summary took, which a shutdown leaves out."""
        used = event.data.compaction_tokens_used
        yield from check_counts(used)
        if any(tokens := Tokens(*(count_at(used, name) for name in _FIELDS))):
            yield self._counted(
                event, text_at(used, "model") or self.log.state.get("model") or "unknown", tokens
            )

    def _counted(self, event: _Event, model: str, tokens: Tokens, variant: str = "") -> Usage:
        return Usage(
            key=self._key(event, model),
            session_id=self._session_id,
            model=model,
            timestamp=read_time(event.timestamp),
            input=max(tokens.sent - tokens.cache_read - tokens.cache_write, 0),
            output=tokens.output,
            cache_read=tokens.cache_read,
            cache_write_5m=tokens.cache_write,
            variant=variant,
        )

    def _call(self, event: _Event, index: int, call_id: object, name: object, arguments: object) -> Message:
        tool = text_at(name) or "unknown"
        message = self._message(event, f"call{index}", "assistant", "tool_call", "")
        message.call_id = text_at(call_id) or None
        if message.call_id:
            self._calls.open(message.call_id, tool)
        fill_call(message, tool, arguments, self.log.state.get("cwd"))
        if tool == "exit_plan_mode" and (plan := text_at(arguments, "summary")):
            message.kind, message.text = "plan", plan
        return message

    def _result(self, event: _Event) -> list[Message]:
        data, call_id = event.data, text_at(event.data.tool_call_id)
        name = self._calls.close(call_id)
        output = text_at(data.result, "content") or text_at(data.result, "text_result_for_llm")
        text = (
            output or text_at(data.result) or text_at(data.error, "message") or text_at(data.error)
        ).strip()
        is_error = data.success is False or at(data.result, "result_type") not in (None, "success")
        is_error |= bool(at(data.shell_execution, "exitCode"))
        is_error |= _FAILED_COMMAND.search(text[-100:]) is not None
        return fill_result(
            self._message(event, "result", "tool", "tool_result", text), name, call_id, is_error
        )

    def _text_messages(self, event: _Event, role: Role, kind: Kind, content: object) -> Iterator[Message]:
        if text := text_at(content).strip():
            yield self._message(event, "thinking" if kind == "thinking" else "text", role, kind, text)

    def _key(self, event: _Event, part: str) -> str:
        name = text_at(event.id)
        if len(name) < _UUID_LENGTH:
            name = digest(self._session_id, name, event.type, text_at(event.timestamp))
        return f"copilot:{name}:{part}"

    def _message(self, event: _Event, part: str, role: Role, kind: Kind, text: str) -> Message:
        return Message(
            key=self._key(event, part),
            session_id=self._session_id,
            role=role,
            kind=kind,
            text=text,
            timestamp=read_time(event.timestamp),
            uuid=text_at(event.id) or None,
            thread=_thread(event),
        )


def _thread(event: _Event) -> str | None:
    return text_at(event.agent_id) or text_at(event.data.parent_tool_call_id) or None
