"""What the panel of Cline or one of its forks showed of a task: its `ui_messages.json`."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from tellback.readers.decoding import Object, as_object, at, from_json, text_at
from tellback.readers.entries import Entry, id_of, usage_entries

_KINDS = {"task": "prompt", "user_feedback": "prompt", "reasoning": "thinking", "error": "injected"}
_REPLIES = ("text", "completion_result", "followup", "plan_mode_respond", "plan_mode_response")
_OUTPUTS = ("command_output", "mcp_server_response")
_EDITS = ("editedExistingFile", "appliedDiff", "newFileCreated")


class Request(NamedTuple):
    """One request to the model."""

    shown: Object
    details: Object

    @property
    def time(self) -> object:
        return self.shown.get("ts")

    @property
    def sent(self) -> str:
        return text_at(self.details, "request")

    def usage(self, model: str) -> list[Entry]:
        details = self.details
        # Only the forks name a protocol, and only they count the cache in the input.
        sent = {"input_tokens" if "apiProtocol" in details else "input": details.get("tokensIn")}
        return usage_entries(
            id_of(self.time, details.get("request")),
            self.time,
            text_at(self.shown, "modelInfo", "modelId") or model,
            output=details.get("tokensOut"),
            read=details.get("cacheReads"),
            write=details.get("cacheWrites"),
            **sent,
        )


def requests(panel: list[Object]) -> list[Request]:
    started = (shown for shown in panel if shown.get("say") == "api_req_started")
    return [Request(shown, as_object(from_json(shown.get("text")))) for shown in started]


def subagents_usage(panel: list[Object], model: str) -> Iterator[Entry]:
    """Yield the tokens of each run of subagents, whose own requests the panel does not show."""
    for shown in (shown for shown in panel if shown.get("say") == "subagent_usage"):
        for entry in Request(shown, as_object(from_json(shown.get("text")))).usage(model):
            entry.is_sum = True
            yield entry


def by_position(requests: list[Request], history: list[Object]) -> dict[int, list[Request]]:
    """Return the requests by the position in the history of the message that each sent."""
    sent = [position for position, message in enumerate(history) if message.get("role") == "user"] or [0]
    times = [_milliseconds(history[position].get("ts")) for position in sent]
    found: dict[int, list[Request]] = {}
    for number, request in enumerate(requests):
        if isinstance(before := request.shown.get("conversationHistoryIndex"), int):
            number = bisect_left(sent, before + 1)
        elif all(times):
            number = bisect_left(times, _milliseconds(request.time))
        found.setdefault(sent[min(number, len(sent) - 1)], []).append(request)
    return found


def _milliseconds(value: object) -> float:
    return value if isinstance(value, int | float) else 0


def entries(panel: list[Object], model: str) -> Iterator[Entry]:
    """Yield the entries of a task whose history is missing."""
    scope = id_of([(first.get("ts"), first.get("text")) for first in panel[:1]])
    call = Entry("tool_call")
    for position, shown in enumerate(panel):
        kind = text_at(shown.get("say") or shown.get("ask")) if position else "task"
        text, name = text_at(shown, "text"), id_of(scope, shown.get("ts"), position)
        details, time = from_json(text), shown.get("ts")
        if kind in _KINDS:
            yield Entry(_KINDS[kind], name, text, time, "system" if kind == "error" else None)
        elif kind in _REPLIES:
            yield Entry(
                "reply", name, text_at(details, "question") or text_at(details, "response") or text, time
            )
        elif kind in ("command", "tool", "use_mcp_server") and not shown.get("partial"):
            tool, arguments = _call(kind, text, as_object(details))
            yield (call := Entry("tool_call", name, "", time, name=tool, arguments=arguments, call_id=name))
        elif kind in _OUTPUTS:
            yield Entry("tool_result", name, text, time, name=call.name, call_id=call.call_id)
        elif kind == "api_req_started":
            yield from Request(shown, as_object(details)).usage(model)


def _call(kind: str, text: str, details: Object) -> tuple[str, Object]:
    if kind == "command":
        return "execute_command", {"command": text.removesuffix("REQ_APP")}
    tool, path = text_at(details, "tool"), at(details, "path")
    if tool not in _EDITS:
        return tool or kind, {key: value for key, value in details.items() if key != "tool"}
    if tool == "newFileCreated" and not details.get("diff"):
        return "write_to_file", {"path": path, "content": details.get("content")}
    return "replace_in_file", {"path": path, "diff": details.get("diff") or details.get("content")}
