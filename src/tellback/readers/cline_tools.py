"""The tools of Cline and its forks: calls written as XML in a reply, and their ways of writing an edit."""

import re
import shlex
from collections.abc import Iterator

from tellback.core import patches
from tellback.readers.decoding import Object, as_object, as_objects, at, from_json, items, text_at
from tellback.readers.editors import as_patch, sketched_edit
from tellback.readers.entries import Call, Entry

SPEECH = {
    "attempt_completion": "result",
    "ask_followup_question": "question",
    "plan_mode_respond": "response",
    "plan_mode_response": "response",
    "act_mode_respond": "response",
}
"""The tools through which the model talks to the person, and the argument that holds what it says."""

_TOOLS = (
    *SPEECH,
    *("execute_command", "read_file", "write_to_file", "replace_in_file", "apply_diff", "apply_patch"),
    *("insert_content", "search_and_replace", "edit_file", "delete_file", "search_files", "list_files"),
    *("list_code_definition_names", "codebase_search", "browser_action", "web_fetch", "web_search"),
    *("use_mcp_tool", "access_mcp_resource", "load_mcp_documentation", "fetch_instructions", "use_skill"),
    *("new_task", "new_rule", "switch_mode", "update_todo_list", "condense", "summarize_task"),
)
_OPENING = re.compile(rf"<(thinking|{'|'.join(_TOOLS)})>")
_PARAMETER = re.compile(r"<(\w+)>")
_SEARCH = re.compile(r"(?:-{3,}|<{3,}) SEARCH>?\s*")
_DIVIDER = re.compile(r"={3,}\s*")
_REPLACE = re.compile(r"(?:\+{3,}|>{3,}) REPLACE>?\s*")
_LINE_HINT = re.compile(r":(?:start|end)_line:\s*\d+\s*|-{7}\s*")


def split_reply(text: str) -> Iterator[Entry]:
    """Yield the replies, thoughts and tool calls in a model's text."""
    start = searched = 0
    unclosed: set[str] = set()
    while opening := _OPENING.search(text, searched):
        name, searched = opening[1], opening.end()
        end = -1 if name in unclosed else text.find(f"</{name}>", searched)
        if end < 0:
            unclosed.add(name)
            continue
        yield Entry("reply", text=text[start : opening.start()])
        body = text[searched:end]
        if name == "thinking":
            yield Entry("thinking", text=body)
        else:
            yield Entry("tool_call", name=name, arguments=_parameters(body))
        start = searched = end + len(f"</{name}>")
    yield Entry("reply", text=text[start:])


def _parameters(body: str) -> Object:
    found: Object = {}
    position = 0
    while opening := _PARAMETER.search(body, position):
        closing = f"</{opening[1]}>"
        # A file's own text may hold the closing tag.
        end = (body.rfind if opening[1] in ("content", "diff") else body.find)(closing, opening.end())
        end = len(body) if end < 0 else end
        found[opening[1]] = body[opening.end() : end].strip("\r\n")
        position = end + len(closing)
    return found


def usual_call(name: str, arguments: object) -> Call:
    """Return an edit or a shell command as a call that `tool_calls` knows, and any other as it is."""
    given = as_object(from_json(arguments))
    paths = (text_at(given, key).strip() for key in ("path", "absolutePath", "file_path", "target_file"))
    path = next(filter(None, paths), "")
    if name == "execute_command":
        return "shell", given
    if name == "run_commands":
        commands = items(from_json(given.get("commands")) or given.get("command") or arguments)
        return "shell", {"command": "\n".join(filter(None, map(_command, commands)))}
    if name == "apply_diff" and not path and (files := list(_files(given))):
        return as_patch(*(_diff_patch(*file) for file in files))
    if not path:
        return name, arguments
    if name in ("write_to_file", "new_rule"):
        return as_patch(patches.add_file(path, text_at(given, "content")))
    if name in ("replace_in_file", "apply_diff"):
        return as_patch(_diff_patch(path, text_at(given, "diff")))
    if name == "insert_content" or "code_edit" in given:
        return sketched_edit(path, text_at(given, "content") or text_at(given, "code_edit"))
    if name == "editor" and not (given.get("old_text") or given.get("insert_line")):
        return as_patch(patches.add_file(path, text_at(given, "new_text")))
    if name == "editor":
        return as_patch(patches.update_file(path, [(text_at(given, "old_text"), text_at(given, "new_text"))]))
    if name == "search_and_replace":
        edits = as_objects(from_json(given.get("operations"))) or [given]
        return as_patch(
            patches.update_file(path, [(text_at(e, "search"), text_at(e, "replace")) for e in edits])
        )
    return name, arguments


def _command(value: object) -> str:
    words = [str(word) for word in items(at(value, "args"))]
    return f"{text_at(value) or text_at(value, 'command')} {shlex.join(words)}".strip()


def _files(given: Object) -> Iterator[tuple[str, str]]:
    """Yield the path and the diff of each file in Roo Code's call for several files."""
    for file in text_at(given, "args").split("<file>")[1:]:
        yield file.partition("<path>")[2].partition("</path>")[0].strip(), file.replace("<content>", "\n")


def _diff_patch(path: str, diff: str) -> str:
    """Return the patch for SEARCH and REPLACE blocks, or for a unified diff."""
    blocks: list[tuple[list[str], list[str]]] = []
    side: list[str] | None = None
    for line in diff.replace("<![CDATA[", "").replace("\r\n", "\n").split("\n"):
        if _SEARCH.fullmatch(line):
            blocks.append((side := [], []))
        elif side is None:
            continue
        elif side is blocks[-1][0] and _DIVIDER.fullmatch(line):
            side = blocks[-1][1]
        elif _REPLACE.match(line):
            side = None
        elif side or side is blocks[-1][1] or not _LINE_HINT.fullmatch(line):
            side.append(line)
    patch = patches.update_file(path, [("\n".join(old), "\n".join(new)) for old, new in blocks])
    return patch if blocks or "@@" not in diff else f"{patch}\n{diff[diff.index('@@') :]}"
