"""Turns the blocks of one user or assistant line into messages."""

from collections.abc import Iterator

from msgspec import Struct

from tellback.core.records import Kind, Message, Role, Unknown, digest
from tellback.readers.base import Log
from tellback.readers.claude_code import texts
from tellback.readers.claude_code.schema import Block, string, texts_of
from tellback.readers.tool_calls import describe_call

_WORDLESS = frozenset({"image", "document", "redacted_thinking", "tool_reference"})
_MOST_OPEN_CALLS = 100


class Turn(Struct, kw_only=True, gc=False):
    """What the messages of one line have in common."""

    name: str
    alias: str | None = None
    uuid: str | None
    parent: str | None = None
    session_id: str
    timestamp: str | None
    cwd: str | None = None
    thread: str | None = None
    role: Role
    text_kind: Kind | None = None
    """Set where the line itself says what its text is."""

    def message(self, position: int | str, kind: Kind, text: str) -> Message:
        return Message(
            key=f"{self.name}:{position}",
            other_keys=(f"{self.alias}:{position}",) if self.alias else (),
            session_id=self.session_id,
            role="tool" if kind == "tool_result" else self.role,
            kind=kind,
            text=text,
            timestamp=self.timestamp,
            uuid=self.uuid,
            thread=self.thread,
        )


def read_blocks(log: Log, turn: Turn, blocks: list[Block]) -> Iterator[Message | Unknown]:
    for index, block in enumerate(blocks):
        kind = string(block.type) or "text"
        if kind.endswith("tool_use"):
            yield _call(log, turn, index, block)
        elif kind.endswith("tool_result"):
            yield from _result(log, turn, index, block)
        elif kind == "text":
            yield from _text(turn, index, (string(block.text) or "").strip())
        elif kind == "thinking":
            if thinking := (string(block.thinking) or "").strip():
                yield turn.message(index, "thinking", thinking)
        elif kind not in _WORDLESS:
            yield Unknown(f"block/{kind}")


def _text(turn: Turn, index: int, text: str) -> Iterator[Message]:
    if not text:
        return
    if turn.text_kind:
        yield turn.message(index, turn.text_kind, text)
        return
    rest, asides = texts.split_asides(text)
    kind, rest = texts.classify(rest)
    if asides:
        yield turn.message(f"{index}:aside" if rest else index, "injected", asides)
    if rest:
        message = turn.message(index, kind, rest)
        if kind == "tool_call":
            message.tool_name, message.call_id = "Bash", turn.uuid
            message.tool_action, message.cwd = "shell", turn.cwd
        elif kind == "tool_result":
            message.tool_name, message.call_id = "Bash", turn.parent
        yield message


def _call(log: Log, turn: Turn, index: int, block: Block) -> Message:
    name = string(block.name) or "unknown"
    if name in ("ExitPlanMode", "exit_plan_mode") and (plan := _plan(block.input)):
        message = turn.message(index, "plan", plan)
    else:
        text, action = describe_call(name, block.input)
        message = turn.message(index, "tool_call", text or name)
        if action:
            message.tool_action, message.cwd = action, turn.cwd
    message.tool_name, message.call_id = name, string(block.id)
    if message.call_id:
        # A digest, because an id can look like a secret and come back from the state masked.
        calls = log.state.setdefault("calls", [])
        calls.append([digest(message.call_id), name])
        del calls[:-_MOST_OPEN_CALLS]
    return message


def _plan(arguments: object) -> str | None:
    return string(arguments.get("plan")) if isinstance(arguments, dict) else None


def _result(log: Log, turn: Turn, index: int, block: Block) -> Iterator[Message]:
    parts = (texts.without_reminders(part) for part in texts_of(block.content))
    text = "\n".join(texts.full_output(part, log.side_file) for part in parts if part)
    call_id = string(block.tool_use_id)
    name = _close_call(log, call_id) if call_id else None
    is_error = block.is_error is True
    if text or is_error:
        message = turn.message(index, "tool_result", text or "Error")
        message.tool_name, message.call_id, message.is_error = name, call_id, is_error
        yield message
    if words := texts.words_of_person(text, name, is_error):
        yield turn.message(f"{index}:said", "prompt", words)


def _close_call(log: Log, call_id: str) -> str | None:
    calls: list[list[str]] = log.state.get("calls", [])
    mark = digest(call_id)
    for position, (open_mark, name) in enumerate(calls):
        if open_mark == mark:
            del calls[position]
            return name
    return None
