"""One entry of a chat: its fields, and the texts in it."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from tellback.core.records import Kind
from tellback.readers.fields import at, items, text_at, texts

_INJECTED = (
    "<session_context>",
    "<hook_context>",
    "This is the Gemini CLI. We are setting up",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: Please continue.",
    "System: Potential loop detected",
)
_REFERENCED_FILES = "--- Content from referenced files ---"
_PATH_ARGUMENTS = ("file_path", "absolute_path", "path", "dir_path", "directory")
_UNTRUSTED = re.compile(r"<untrusted_context>\n(.*)\n</untrusted_context>", re.DOTALL)
_FAILED_COMMAND = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)


class Call(Struct, gc=False):
    id: Any = None
    name: Any = None
    args: Any = None
    result: Any = None
    status: Any = None
    timestamp: Any = None


class Entry(Struct, rename="camel", gc=False):
    """A header, a change to the header, or a message."""

    session_id: Any = None
    project_hash: Any = None
    project_root: Any = None
    """Only in the header of an unpacked chat."""
    kind: Any = None
    summary: Any = None
    messages: "list[Entry] | None" = None
    changes: "Entry | None" = field(default=None, name="$set")
    rewind_to: Any = field(default=None, name="$rewindTo")
    patch: msgspec.Raw = field(default=msgspec.Raw(), name="$patch")
    id: Any = None
    type: Any = None
    timestamp: Any = None
    content: Any = None
    display_content: Any = None
    model: Any = None
    thoughts: Any = None
    tokens: Any = None
    tool_calls: list[Call] | None = None


ENTRY = msgspec.json.Decoder(Entry)


def user_texts(entry: Entry) -> dict[Kind, str]:
    said, marker, files = "\0".join(texts(entry.content)).partition(_REFERENCED_FILES)
    found: dict[Kind, list[str]] = {"injected": [], "summary": [], "prompt": []}
    for text in map(str.strip, said.split("\0")):
        is_summary = text.startswith(("<state_snapshot>", "<scratchpad>")) and "<state_snapshot>" in text
        found["summary" if is_summary else "injected" if text.startswith(_INJECTED) else "prompt"].append(
            text
        )
    # What was typed, where a command or a file was expanded in its place.
    if (typed := texts(entry.display_content)) and "".join(typed).strip() != "".join(found["prompt"]):
        found["injected"] += found["prompt"]
        found["prompt"] = typed
    found["injected"].append(marker + files.replace("\0", "\n"))
    return {kind: "\n".join(parts).strip() for kind, parts in found.items()}


def model_texts(entry: Entry) -> dict[Kind, str]:
    parts = items(entry.content)
    thoughts = [
        f"{text_at(t, 'subject')}\n{text_at(t, 'description')}".strip() for t in items(entry.thoughts)
    ]
    thoughts = thoughts or texts([part for part in parts if at(part, "thought")])
    reply = "".join(texts([part for part in parts if not at(part, "thought")]))
    return {"thinking": "\n\n".join(thoughts).strip(), "reply": reply.strip()}


def result(call: Call) -> tuple[str, bool]:
    """Its text, and whether the call failed."""
    responses = [at(part, "functionResponse", "response") for part in items(call.result)]
    errors = [text_at(response, "error") for response in responses]
    outputs = [_unwrapped(text_at(response, "output")) for response in responses]
    text = "\n".join(texts([*outputs, *errors, *items(call.result)])).strip()
    has_failed = call.name == "run_shell_command" and _FAILED_COMMAND.search(text[-500:]) is not None
    return text, has_failed or any(errors) or call.status in ("error", "cancelled")


def _unwrapped(output: str) -> str:
    match = _UNTRUSTED.fullmatch(output)
    return match[1] if match else output


def paths(entry: Entry) -> Iterator[str]:
    for call in entry.tool_calls or ():
        yield from filter(None, (text_at(call.args, name) for name in _PATH_ARGUMENTS))
