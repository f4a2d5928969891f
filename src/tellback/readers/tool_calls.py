"""Turns a tool call of any agent into plain text, and tells shell commands and edits from the rest.

Calls are known by name first: a search tool with a `path` and a `content` edits nothing.
"""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from tellback.core import patches
from tellback.core.records import Message, ToolAction, digest
from tellback.readers.decoding import as_object, from_json
from tellback.readers.paths import pure_path

# Names are compared in lower case and without underscores.
_SHELL_TOOLS = frozenset(
    {"bash", "powershell", "shell", "shellcommand", "localshell", "execcommand", "container.exec"}
    | {"runshellcommand", "runterminalcmd", "runterminalcommand", "runinterminal"}
)
_EDIT_TOOLS = frozenset(
    {"edit", "editfile", "multiedit", "notebookedit", "editnotebook", "replace", "searchreplace"}
    | {"strreplace", "strreplaceeditor", "strreplacebasededittool", "replacestringinfile"}
    | {"write", "writefile", "create", "createfile"}
)
_DELETE_TOOLS = frozenset({"delete", "deletefile"})
_PATCH_TOOLS = frozenset({"applypatch", "patch"})

_PATH = ("file_path", "filePath", "path", "notebook_path", "target_file", "target_notebook")
_OLD = ("old_string", "oldString", "old_str", "oldText")
_NEW = ("new_string", "newString", "new_str", "newText", "new_source", "insert_text")
_CONTENT = ("content", "contents", "file_text")
_PATCH = ("input", "patch", "patchText")
_FOLDER = ("workdir", "working_directory", "dir_path", "directory", "cwd")

_SHELL_PROGRAM = re.compile(r"(?:.*[/\\])?(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd)(?:\.exe)?", re.I)
_SCRIPT_FLAG = re.compile(r"-[a-z]*c|-command|/c", re.I)
_PATCH_COMMAND = re.compile(r"\s*apply_?patch\s")
_DEEPEST_ARGUMENT = 20
_MOST_OPEN_CALLS = 100


def describe_call(name: str, arguments: object) -> tuple[str, ToolAction | None]:
    """Return a call's searchable text and what it does. `arguments` may still be a string of JSON."""
    tool = name.lower().replace("_", "")
    arguments = _decoded(arguments)
    fields = arguments if isinstance(arguments, dict) else {"command": arguments, "input": arguments}
    if tool in _SHELL_TOOLS and (command := _command(fields.get("command") or fields.get("cmd"))):
        return _describe_command(command, _first(fields, ("description", "explanation")))
    if patch := _patch(tool, fields):
        return patch, "edit"
    return "\n".join(_plain_lines("", arguments, 0)), None


def fill_call(message: Message, name: str, arguments: object, cwd: str | None) -> Message:
    """Make the message a call of this tool, run in `cwd` or in the folder that its arguments name."""
    arguments = _decoded(arguments)
    text, message.tool_action = describe_call(name, arguments)
    message.kind, message.text, message.tool_name = "tool_call", text or name, name
    if message.tool_action:
        folder = _first(as_object(arguments), _FOLDER)
        # An export's placeholder is an absolute path. Joining would turn :// into :/, and hide a password.
        if folder and cwd and not folder.startswith("[[") and "://" not in folder:
            folder = str(pure_path(cwd) / folder)
        message.cwd = folder or cwd
    return message


def fill_result(message: Message, name: str | None, call_id: str | None, is_error: bool) -> list[Message]:
    """Make the message the result of a call. One that says nothing and did not fail is left out."""
    if not (message.text or is_error):
        return []
    message.text = message.text or "Error"
    message.tool_name, message.call_id, message.is_error = name, call_id or None, is_error
    return [message]


class OpenCalls:
    """The tool names of calls whose results are still to come, in a reader's state."""

    def __init__(self, state: dict[str, Any]) -> None:
        if not isinstance(state.get("calls"), dict):  # the first release saved Claude Code's as pairs
            state["calls"] = dict(state.get("calls", ()))
        self._names: dict[str, str] = state["calls"]

    def __contains__(self, call_id: str) -> bool:
        return digest(call_id) in self._names

    def open(self, call_id: str, name: str) -> None:
        # A digest, because an id can look like a secret and come back from the state masked.
        self._names[digest(call_id)] = name
        if len(self._names) > _MOST_OPEN_CALLS:
            del self._names[next(iter(self._names))]

    def close(self, call_id: str) -> str | None:
        return self._names.pop(digest(call_id), None)


def _decoded(arguments: object) -> object:
    return decoded if isinstance(decoded := from_json(arguments), dict) else arguments


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> str | None:
    return next((fields[name] for name in names if isinstance(fields.get(name), str)), None)


def _command(value: object) -> str:
    if not isinstance(value, list):
        return value if isinstance(value, str) else ""
    words = [str(word) for word in value]
    if len(words) >= 3 and _SHELL_PROGRAM.fullmatch(words[0]) and _SCRIPT_FLAG.fullmatch(words[-2]):
        return words[-1]
    if len(words) == 2 and words[0] in ("apply_patch", "applypatch"):
        return "\n".join(words)
    return shlex.join(words)


def _describe_command(command: str, description: str | None) -> tuple[str, ToolAction]:
    # Codex also takes a patch as a shell command. One that goes on to run more stays a command.
    if _PATCH_COMMAND.match(command):
        after = command.rpartition("*** End Patch")[2]
        if len(after.split()) <= 1 and (patch := patches.from_apply_patch(command)):
            return patch, "edit"
    comment = " ".join((description or "").split())
    return (f"# {comment}\n{command}" if comment else command), "shell"


def _patch(tool: str, fields: dict[str, Any]) -> str | None:
    if tool in _PATCH_TOOLS:
        return patches.from_apply_patch(_first(fields, _PATCH) or "")
    if not (tool in _EDIT_TOOLS or tool in _DELETE_TOOLS) or not (path := _first(fields, _PATH)):
        return None
    if tool in _DELETE_TOOLS:
        return patches.delete_file(path)
    edits = fields["edits"] if isinstance(fields.get("edits"), list) else [fields]
    pairs = [(_first(edit, _OLD), _first(edit, _NEW)) for edit in edits if isinstance(edit, dict)]
    if replacements := [(old or "", new or "") for old, new in pairs if (old, new) != (None, None)]:
        return patches.update_file(path, replacements)
    content = _first(fields, _CONTENT)
    return None if content is None else patches.add_file(path, content)


def _plain_lines(name: str, value: object, depth: int) -> Iterator[str]:
    if depth > _DEEPEST_ARGUMENT:
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _plain_lines(str(key), item, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _plain_lines(name, item, depth + 1)
    elif value is not None and value != "":
        text = str(value).lower() if isinstance(value, bool) else str(value)
        yield f"{name}: {text}" if name else text
