"""Takes apart the messages that Cline and its forks send to a model.

They have the shape of Anthropic's API. Older versions write tool calls as XML in a reply's text and
their results as text, and all wrap what a person typed in a tag.
"""

import re
from collections.abc import Iterator

from tellback.readers.cline_tools import SPEECH, split_reply
from tellback.readers.decoding import Object, as_objects, at, from_json, items, text_at
from tellback.readers.entries import Entry, id_of

WRAPPED = re.compile(r"<(task|feedback|answer|user_message|user_input|user_command)(?: [^<>]*)?>")
_ATTACHED = re.compile(r"\n\n<(?:file_content|folder_content|url_content|workspace_diagnostics|git_\w+)\b")
_MENTION = re.compile(r"'([^'\n]+)' \(see below for (?:file|folder|site) content\)")
_ADDED = (
    *("<environment_details>", "<file_content", "<hook_context", "<system-reminder>"),
    *("[ERROR] You did not use a tool", "[SYSTEM] "),
    *("Warning: this is a legacy conversation", "The user approved switching to act mode"),
    "System-delivered teammate async run updates:",
)
_NOTICES = ("[TASK RESUMPTION]", "<mode_notice>", "<explicit_instructions")
_RESULT_HEADER = re.compile(r"\[(\w+)(?:[^\n]*| for '.*?')\] Result:\s*", re.DOTALL)
_FEEDBACK = re.compile(r"(?:feedback|context|guide you):\s*(?=<(?:feedback|user_message)>)")
_FAILURE = re.compile(
    r"The tool execution failed|The user denied|Error executing|Skipping tool|Unable to apply diff"
    r'|\{"status": ?"(?:error|denied)"|Command (?:failed|execution was not successful)'
    r"|Command executed[^\n]*Exit code:? -?[1-9]|Command executed[^\n]*Command execution was not successful"
)
_NOT_TEXT = ("image", "redacted_thinking", "thoughtSignature", "document")


class Conversation:
    """Reads one conversation's messages in order. The entries still lack their ids and times."""

    def __init__(self, *, wraps_prompts: bool) -> None:
        """With `wraps_prompts`, text outside the tags for typed text is the tool's own."""
        self._wraps_prompts = wraps_prompts
        self._names: dict[str, str] = {}
        self._unanswered: list[Entry] = []
        self._calls = 0

    def entries(self, message: Object) -> Iterator[Entry]:
        blocks = [
            {"type": "text", "text": b} if isinstance(b, str) else b for b in items(message.get("content"))
        ]
        metadata = message.get("metadata")
        texts = "\n".join(text_at(block, "text") for block in blocks)
        if message.get("isSummary") or at(metadata, "kind") == "compaction_summary":
            yield Entry("summary", text=texts)
        elif at(metadata, "displayRole") in ("system", "status", "error") or message.get(
            "isTruncationMarker"
        ):
            yield Entry("injected", text=texts, role="system")
        elif message.get("role") == "assistant":
            self._unanswered = []
            for block in as_objects(blocks):
                yield from self._from_model(block)
        elif message.get("role") in ("user", "tool"):
            is_typed = at(metadata, "userRunSpan") != 0 and not _is_notice(text_at(metadata, "kind"))
            for entry in self._to_model(as_objects(blocks)):
                entry.type = "injected" if entry.type == "prompt" and not is_typed else entry.type
                yield entry
        elif message.get("type") == "reasoning":
            summary = (text_at(each, "text") for each in items(message.get("summary")))
            yield Entry("thinking", text=text_at(message, "text") or "\n".join(summary))
        else:
            yield Entry("unknown", text=f"role:{text_at(message, 'role')}")

    def _from_model(self, block: Object) -> Iterator[Entry]:
        kind = text_at(block, "type")
        if kind == "text":
            for entry in split_reply(text_at(block, "text")):
                yield from self._call(entry.name, entry.arguments, "") if entry.name else [entry]
        elif kind in ("thinking", "reasoning"):
            yield Entry("thinking", text=text_at(block, "thinking") or text_at(block, "text"))
        elif kind == "tool_use":
            yield from self._call(
                text_at(block, "name") or "unknown", block.get("input"), text_at(block, "id")
            )
        elif kind not in _NOT_TEXT:
            yield Entry("unknown", text=f"block:{kind}")

    def _call(self, name: str, arguments: object, call_id: str) -> Iterator[Entry]:
        self._calls += 1
        self._names[call_id] = name
        if speech := name in SPEECH and text_at(arguments, SPEECH[name]):
            yield Entry("reply", text=speech)
            return
        call_id = call_id or id_of(self._calls, name, arguments)
        self._unanswered.append(Entry("tool_call", name=name, arguments=arguments, call_id=call_id))
        yield self._unanswered[-1]

    def _to_model(self, blocks: list[Object]) -> Iterator[Entry]:
        waiting = blocks[::-1]
        while waiting:
            block = waiting.pop()
            kind, text = text_at(block, "type"), text_at(block, "text").strip()
            if kind == "tool_result":
                call_id = text_at(block, "tool_use_id")
                output, has_failed = _output(block.get("content"))
                header = _RESULT_HEADER.match(output)
                name = self._names.get(call_id) or text_at(block, "name") or "unknown"
                output = output[header.end() :] if header else output
                yield from _result(name, call_id, output, has_failed or bool(block.get("is_error")))
            elif kind == "text" and self._wraps_prompts and (header := _RESULT_HEADER.match(text)):
                # The output follows in this block, or else in the next.
                output = text[header.end() :] or (text_at(waiting.pop(), "text") if waiting else "")
                yield from _result(header[1], self._answer(header[1]), output, False)
            elif kind == "text":
                yield from self._text(text)
            elif kind == "file":
                yield Entry("injected", text=f"{text_at(block, 'path')}\n{text_at(block, 'content')}")
            elif kind not in _NOT_TEXT:
                yield Entry("unknown", text=f"block:{kind}")

    def _answer(self, name: str) -> str:
        """Return the id of the call that a result in text belongs to."""
        call = next((each for each in self._unanswered if each.name == name), None)
        if call:
            self._unanswered.remove(call)
        return call.call_id if call else ""

    def _text(self, text: str) -> Iterator[Entry]:
        if text.startswith(_ADDED):
            typed, added = "", text
        elif self._wraps_prompts or text.startswith(_NOTICES) or WRAPPED.match(text):
            typed, added = _unwrapped(text)
        else:
            typed, added = text, ""
        yield Entry("injected" if typed.startswith(_ADDED + _NOTICES) else "prompt", text=typed)
        yield Entry("injected", text=added)


def _is_notice(kind: str) -> bool:
    return kind.endswith(("_notice", "_reminder", "_compaction", "_emergency"))


def _unwrapped(text: str) -> tuple[str, str]:
    """Return what the person typed, and what the tool put around it."""
    if not (opening := WRAPPED.search(text)):
        return "", text
    rest, closing = text[opening.end() :], f"</{opening[1]}>"
    # An attached file may hold the closing tag too.
    attached = _ATTACHED.search(rest, max(rest.find(closing), 0))
    end = rest.rfind(closing, 0, attached.start() if attached else len(rest))
    typed, after = (rest[:end], rest[end + len(closing) :]) if end >= 0 else (rest, "")
    return _MENTION.sub(r"@\1", typed.strip()), (text[: opening.start()] + after).strip()


def _result(name: str, call_id: str, output: str, is_error: bool) -> Iterator[Entry]:
    """Yield a tool's result, and what the person typed in answer to the call."""
    output, typed = output.strip(), ""
    if name in SPEECH:
        typed, output = _unwrapped(output)
        yield Entry("prompt", text=typed)
        yield Entry("injected", text=output)
        return
    if (feedback := _FEEDBACK.search(output)) and output.endswith(("</feedback>", "</user_message>")):
        typed, output = _unwrapped(output[feedback.end() :])[0], output[: feedback.end()]
    elif output.startswith('{"status":'):
        typed = text_at(from_json(output), "feedback")
    is_error = is_error or _FAILURE.match(output) is not None
    yield Entry("tool_result", text=output, name=name, call_id=call_id, is_error=is_error)
    yield Entry("prompt", text=typed)


def _output(content: object) -> tuple[str, bool]:
    """Return a result's text, and whether it tells of a failure. Cline's tools give a list of outcomes."""
    decoded = from_json(content)
    is_outcome = any(at(each, "query") is not None for each in items(decoded))
    parts = items(decoded if is_outcome else content)
    texts = (text_at(part, *path) for part in parts for path in ((), ("text",), ("result",), ("error",)))
    return "\n".join(filter(None, texts)), any(at(part, "success") is False for part in parts)
