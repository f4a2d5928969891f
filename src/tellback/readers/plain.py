"""Plain chat logs: JSON Lines of `{role, content}`, which any program can write."""

from collections.abc import Iterator

from msgspec.structs import replace

from tellback.core.records import (
    UNIQUE_ID_LENGTH,
    Kind,
    Message,
    Record,
    Role,
    Session,
    Title,
    TitleRank,
    Unknown,
    Usage,
    digest,
)
from tellback.readers.base import BadRecord, Reader, Sample
from tellback.readers.decoding import (
    Object,
    as_id,
    as_object,
    as_objects,
    check_counts,
    count_at,
    decode,
    first_keys,
    is_array_or_indented,
    joined_text,
    spelled,
    text_at,
)
from tellback.readers.paths import as_folder
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import describe_call

_SPELLINGS: dict[tuple[Role, Kind], tuple[str, ...]] = {
    ("user", "prompt"): ("user", "human", "customer"),
    ("assistant", "reply"): ("assistant", "ai", "bot", "model", "agent", "chatbot", "gpt", "llm"),
    ("system", "injected"): ("system", "developer"),
    ("tool", "tool_result"): ("tool", "function"),
}
_ROLES = {spelling: meaning for meaning, spellings in _SPELLINGS.items() for spelling in spellings}
_TIME_FIELDS = ("timestamp", "time", "ts", "created_at", "createdAt", "created", "datetime", "date")
_SESSION_FIELDS = ("session_id", "sessionId", "session", "conversation_id", "conversationId", "chat_id")
_MARKS_OF_A_LOG = (
    {b"role", b"content"},
    {b"role", b"message"},
    {b"type", b"timestamp"},
    {b"sessionId", b"projectHash"},
    {b"step_index", b"source"},
    {b"version", b"kind", b"data"},
)
_MOST_RECENT = 50


class PlainReader(Reader):
    tool = "plain"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        if _is_not_in_lines(sample):  # this reader is asked last, and someone has to explain it
            return True
        if sample.head.lstrip().startswith(b"["):
            return False
        if not sample.records:  # the first line is longer than the sample
            return b"\n" not in sample.head and first_keys(sample.head) >= {b"role", b"content"}
        return any(_role(record) in _ROLES and "content" in record for record in sample.records)

    @classmethod
    def unpack(cls, sample: Sample) -> None:
        if _is_not_in_lines(sample):
            program = "'.[]'" if sample.head.lstrip().startswith(b"[") else "."
            raise BadRecord(f"a log needs one JSON object a line; convert it with `jq -c {program}`")

    def read(self, line: bytes) -> Iterator[Record]:
        record = decode(Object, line)
        if _role(record) not in _ROLES:
            if not (name := f"role:{_role(record)}" if _role(record) else text_at(record, "type")):
                raise BadRecord('the record has no "role"')
            yield Unknown(name)
            return
        if "content" not in record and "tool_calls" not in record:
            raise BadRecord('the record has no "content"')
        role, kind = _ROLES[_role(record)]
        state, path = self.log.state, self.log.path
        timestamp = read_time(_first(record, _TIME_FIELDS))
        if "folder" not in state:
            state["folder"] = digest(str(path.parent))
            state["file"] = digest(str(path))  # saved, so that a renamed file stays the same one
            place = [state["file"]] if _is_anonymous(record, timestamp) else []
            # Long enough to count as unique, so that the session stays with its agent if the file moves.
            state["unnamed"] = f"{path.name.partition('.json')[0]}-{digest(spelled(record), *place)}"
        session_id, cwd = _first(record, _SESSION_FIELDS) or state["unnamed"], as_folder(record.get("cwd"))
        branch = text_at(record, "git_branch") or None
        if state.get("session") != (session := digest(session_id, cwd or "", branch or "")):
            state["session"] = session
            yield Session(session_id=session_id, cwd=cwd, branch=branch)
        if title := text_at(record, "session_title").strip():
            yield Title(text=title, rank=TitleRank.CUSTOM, session_id=session_id)
        content = record.get("content")
        message = Message(
            key=self._key(record, timestamp),
            session_id=session_id,
            role=role,
            kind=kind,
            text=as_id(content) or joined_text(content),
            timestamp=timestamp,
            uuid=_first(record, ("id", "uuid")) or None,
            call_id=as_id(record.get("tool_call_id")) or None,
        )
        if isinstance(content, dict) and not message.text:
            message.text = describe_call("", content)[0]
        if kind == "tool_result":
            message.tool_name = text_at(record, "tool_name") or None
            message.is_error = record.get("is_error") is True
            if message.is_error and not message.text.strip():
                message.text = "Error"
        messages = [found for found in (message, *_calls(record, message)) if found.text.strip()]
        yield from messages
        if usage := _usage(record, message):
            yield replace(usage, message_key=messages[0].key if messages else None)
        if not timestamp and (field := next(filter(record.get, _TIME_FIELDS), None)):
            yield from check_time(field, record[field])
        yield from check_counts(record.get("usage"))

    def _key(self, record: Object, timestamp: str | None) -> str:
        """Return the key by which copies of this line are stored once.

        The file is part of it only where nothing else tells logs apart, since they get rotated.
        """
        state = self.log.state
        fields = ("id", "uuid", "content", "tool_calls", "model", "usage")
        said = digest(
            _first(record, _SESSION_FIELDS),
            _first(record, _TIME_FIELDS),
            _role(record),
            *(spelled(record.get(field)) for field in fields),
        )
        state["chain"] = digest(state.get("chain", state["folder"]), said)
        state["same_time"] = state.get("same_time", 0) + 1 if state.get("time") == timestamp else 0
        state["time"] = timestamp
        if _is_anonymous(record, timestamp):
            return f"plain:{state.get('file')}:{state['chain']}"
        if _has_unique_id(record) and not timestamp:
            return f"plain:{said}"
        if timestamp and state["same_time"] < _MOST_RECENT:
            recent: list[str] = state.get("recent", [])
            state["recent"] = [*recent[-_MOST_RECENT:], said]
            return f"plain:{said}:{recent.count(said)}"
        # With no time, or a coarse one, only the lines before it tell one "yes" from the next.
        return f"plain:{state['chain']}"


def _is_not_in_lines(sample: Sample) -> bool:
    """Return whether it is a log of any tool that was saved as one array, or indented."""
    return is_array_or_indented(sample.head) and any(map(first_keys(sample.head).issuperset, _MARKS_OF_A_LOG))


def _role(record: Object) -> str:
    return text_at(record, "role").strip().lower()


def _first(record: Object, fields: tuple[str, ...]) -> str:
    return next(filter(None, (as_id(record.get(field)) for field in fields)), "")


def _has_unique_id(record: Object) -> bool:
    return len(_first(record, ("id", "uuid"))) >= UNIQUE_ID_LENGTH


def _is_anonymous(record: Object, timestamp: str | None) -> bool:
    """Return whether another conversation could hold the very same line.

    A mere day does not rule that out.
    """
    has_time_of_day = timestamp and not timestamp.endswith("T00:00:00.000Z")
    return not (has_time_of_day or _first(record, _SESSION_FIELDS) or _has_unique_id(record))


def _calls(record: Object, message: Message) -> Iterator[Message]:
    for number, call in enumerate(as_objects(record.get("tool_calls"))):
        function = as_object(call.get("function")) or call
        name = text_at(function, "name")
        text, action = describe_call(name, function.get("arguments"))
        yield replace(
            message,
            key=f"{message.key}:{number}",
            kind="tool_call",
            text=text or name,
            tool_name=name,
            tool_action=action,
            call_id=as_id(call.get("id")) or None,
            cwd=as_folder(record.get("cwd")) if action else None,
        )


def _usage(record: Object, message: Message) -> Usage | None:
    """Return the line's token usage, if it states any.

    In OpenAI's spelling the input includes cached tokens. In Anthropic's it does not.
    """
    tokens = as_object(record.get("usage"))
    details = as_object(tokens.get("prompt_tokens_details") or tokens.get("input_tokens_details"))
    cached = count_at(details, "cached_tokens")
    usage = Usage(
        key=message.key,
        session_id=message.session_id,
        model=text_at(record, "model") or "unknown",
        timestamp=message.timestamp,
        input=max(count_at(tokens.get("input_tokens") or tokens.get("prompt_tokens")) - cached, 0),
        output=count_at(tokens.get("output_tokens") or tokens.get("completion_tokens")),
        cache_read=cached or count_at(tokens, "cache_read_input_tokens"),
        cache_write_5m=count_at(tokens, "cache_creation_input_tokens"),
    )
    return usage if usage.input or usage.output or usage.cache_read or usage.cache_write_5m else None
