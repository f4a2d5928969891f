"""Turns one request of a VS Code chat into entries.

Its `response` lists what the panel showed, which has the text but not the tools' arguments. Those and the
tools' results come with its `result`, once the response has ended.
"""

import re
from collections.abc import Iterator

from tellback.readers.decoding import (
    Object,
    as_object,
    as_objects,
    at,
    from_json,
    items,
    joined_text,
    text_at,
)
from tellback.readers.editors import path_of
from tellback.readers.entries import Entry, usage_entries
from tellback.readers.paths import pure_path

_RUNNING = (0, 4)  # pending, and waiting for the person
_INVOCATION = "toolInvocationSerialized"
_EDIT_PARTS = ("codeblockUri", "textEditGroup", "notebookEditGroup")
_TEXT_PARTS = ("", "markdownContent", "markdownVuln")
_FENCE = re.compile(r"\s*`{3,}\w*\s*")
_FAILURE = re.compile(r"ERROR\b|String replacement failed|Applying patch failed|The user chose to skip")
_FAILED_COMMAND = re.compile(r"Command exited with code -?[1-9]\d*\s*\Z")
_OTHER_PARTS = re.compile(
    r"codeblockUri|(?:text|notebook)EditGroup|undoStop|prepareToolInvocation|progress\w+|mcp\w+|confirmation"
    r"|elicitation\w*|command|warning|info|treeData|extensions|pullRequest|multiDiffData|workspaceEdit|hook"
    r"|questionCarousel|clearToPreviousToolInvocation|disabledClaudeHooks|planReview|toolInvocationSerialized"
)


def request_entries(request: Object, name: str, chat_time: object) -> Iterator[Entry]:
    """Yield a request's prompt, response and usage. Their ids start with `name`."""
    time = request.get("timestamp") or chat_time
    is_typed = not (request.get("confirmation") or request.get("isSystemInitiated"))
    said = text_at(request, "message", "text") or text_at(request, "message")
    yield Entry("prompt" if is_typed else "injected", name, said, time)
    counts: dict[str, int] = {}
    for entry in _response(request):
        # A result goes by the number of its call.
        counted = "tool_call" if entry.type == "tool_result" else entry.type
        counts[counted] = counts.get(counted, 0) + (entry.type != "tool_result")
        entry.id, entry.timestamp = f"{name}:{entry.type}:{counts[counted]}", time
        if counted == "tool_call":
            entry.call_id = f"{name}-{counts[counted]}"
        yield entry
    result, metadata = request.get("result"), at(request, "result", "metadata")
    yield Entry("summary", f"{name}:summary", text_at(metadata, "summary", "text"), time)
    yield Entry("injected", f"{name}:error", text_at(result, "errorDetails", "message"), time, "system")
    holders = (at(result, "usage"), metadata, request)
    yield from usage_entries(
        name,
        time,
        text_at(metadata, "resolvedModel") or text_at(request, "modelId").removeprefix("copilot/"),
        input=next(filter(None, (at(each, "promptTokens") for each in holders)), 0),
        # The request's own count adds up all its rounds, and the others are of the last.
        output=request.get("completionTokens")
        or at(result, "usage", "completionTokens")
        or at(metadata, "outputTokens"),
    )


def _response(request: Object) -> Iterator[Entry]:
    metadata = at(request, "result", "metadata")
    rounds = as_objects(at(metadata, "toolCallRounds"))
    parts = [{"value": part} if isinstance(part, str) else part for part in items(request.get("response"))]
    parts = as_objects(parts) or [part for each in rounds for part in _parts_of_round(each)]
    is_running = not request.get("result") and at(request, "modelState", "value") in _RUNNING
    calls = _Calls(rounds, at(metadata, "toolCallResults"), parts)
    text = ""
    for index, part in enumerate(parts):
        kind = text_at(part, "kind")
        if kind in _TEXT_PARTS:
            text += "" if _frames_an_edit(parts, index) else _markdown(part.get("content") or part)
        elif kind == "inlineReference":
            text += _reference(part)
        elif kind == "thinking":
            yield Entry("thinking", text=joined_text(part.get("value")))
        elif kind in (_INVOCATION, "textEditGroup"):
            if text.strip():
                yield Entry("reply", text=text)
            text = ""
            yield from () if is_running else calls.shown_by(part)
        elif not _OTHER_PARTS.fullmatch(kind):
            yield Entry("unknown", text=f"part:{kind}")
    yield from calls.never_shown()
    yield Entry("reply", text=text)


def _parts_of_round(tool_round: Object) -> Iterator[Object]:
    yield {"value": tool_round.get("response")}
    for call in as_objects(tool_round.get("toolCalls")):
        yield {"kind": _INVOCATION, "toolCallId": _call_id(call)}


def _markdown(value: object) -> str:
    return text_at(value) or text_at(value, "value")


def _frames_an_edit(parts: list[Object], index: int) -> bool:
    """Tell whether a part is a code fence that only holds the place where the panel shows an edit."""
    near = parts[max(index - 2, 0) : index + 3]
    is_edit = any(part.get("kind") in _EDIT_PARTS[1:] or part.get("isEdit") for part in near)
    return is_edit and _FENCE.fullmatch(_markdown(parts[index])) is not None


def _reference(part: Object) -> str:
    target = part.get("inlineReference")
    name = text_at(part, "name") or text_at(target, "name")
    return f"`{name or pure_path(path_of(at(target, 'uri') or target)).name}`"


def _call_id(call: Object) -> str:
    return text_at(call, "id").partition("__vscode-")[0]


class _Calls:
    """Pairs the tool calls that the panel showed with those that the model made."""

    def __init__(self, rounds: list[Object], results: object, parts: list[Object]) -> None:
        self._waiting = [call for each in rounds for call in as_objects(each.get("toolCalls"))]
        self._results = results
        self._has_arguments = bool(self._waiting)
        # Older versions give the panel ids of its own, and then only the order tells.
        shown = {text_at(part, "toolCallId") for part in parts}
        self._shares_ids = any(_call_id(call) in shown for call in self._waiting)

    def shown_by(self, part: Object) -> Iterator[Entry]:
        if part["kind"] != _INVOCATION:
            yield from () if self._has_arguments else _shown_edit(part)
        elif not text_at(part, "toolId").endswith("_internal"):
            made = (call for call in self._waiting if self._is_shown_by(call, part))
            if call := next(made, None):
                self._waiting.remove(call)
                yield from self._made(call, part)
            else:
                yield from _shown_call(part)

    def never_shown(self) -> Iterator[Entry]:
        for call in self._waiting:
            yield from self._made(call, {})

    def _is_shown_by(self, call: Object, part: Object) -> bool:
        if self._shares_ids:
            return _call_id(call) == part.get("toolCallId")
        return not (part.get("subAgentInvocationId") or part.get("fromSubAgent"))

    def _made(self, call: Object, part: Object) -> Iterator[Entry]:
        name = text_at(call, "name") or "unknown"
        yield Entry("tool_call", name=name, arguments=from_json(call.get("arguments")))
        content = items(at(self._results, text_at(call, "id"), "content"))
        output = "\n".join("".join(_rendered(at(each, "value"))) for each in content)
        yield _result(name, output, part)


def _result(name: str, output: str, part: Object) -> Entry:
    terminal, details = part.get("toolSpecificData"), part.get("resultDetails")
    output = output or text_at(terminal, "terminalCommandOutput", "text")
    output = output or "\n".join(text_at(each, "value") for each in items(at(details, "output")))
    has_failed = at(terminal, "terminalCommandState", "exitCode") or at(details, "isError")
    is_refused = part.get("isConfirmed") is False or at(part, "isConfirmed", "type") == 0
    is_error = bool(
        has_failed or is_refused or _FAILURE.match(output) or _FAILED_COMMAND.search(output[-60:])
    )
    return Entry("tool_result", text=output, name=name, is_error=is_error)


def _shown_call(part: Object) -> Iterator[Entry]:
    """Yield a call of which there is only what the panel showed."""
    name, data = text_at(part, "toolId") or "unknown", as_object(part.get("toolSpecificData"))
    line = data.get("commandLine")
    arguments = from_json(at(part, "resultDetails", "input")) or _markdown(part.get("invocationMessage"))
    if command := text_at(line, "userEdited") or text_at(line, "original") or text_at(data, "command"):
        name, arguments = "run_in_terminal", {"command": command}
    yield Entry("tool_call", name=name, arguments=arguments)
    yield _result(name, "", part)


def _shown_edit(part: Object) -> Iterator[Entry]:
    texts = (text_at(edit, "text") for group in items(part.get("edits")) for edit in items(group))
    code = "\n".join(filter(None, (text.strip("\n") for text in texts)))
    if path := path_of(part.get("uri")):
        yield Entry("tool_call", name="insert_edit_into_file", arguments={"filePath": path, "code": code})


def _rendered(value: object) -> Iterator[str]:
    """Yield the text of a tool's result, which is a string or a tree of prompt elements."""
    waiting, last = [at(value, "node") or value], "\n"
    while waiting:
        node = waiting.pop()
        if text := text_at(node) or text_at(node, "text"):
            yield f"\n{text}" if at(node, "lineBreakBefore") and not last.endswith("\n") else text
            last = text
        waiting += reversed(items(at(node, "children")))
