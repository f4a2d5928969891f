"""The Cursor editor's chats, which it calls composers. Their messages are called bubbles."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from tellback.core import patches
from tellback.readers import cursor_database as database
from tellback.readers.base import Part, Sample
from tellback.readers.cursor import is_notice
from tellback.readers.cursor_database import ASSISTANT, USER, Bubble, Chat
from tellback.readers.cursor_duplicates import is_in_editor, with_transcript_keys
from tellback.readers.decoding import Object, as_object, as_objects, at, from_json, items, text_at
from tellback.readers.editors import as_patch, path_of, sketched_edit
from tellback.readers.entries import Call, Entry, EntryReader, as_parts, chained, id_of, usage_entries

_SIDE_FILE = re.compile(r"state\.vscdb[.-](?:backup|options\.json|(?:backup-)?(?:wal|shm|journal))")
_ENDED = ("completed", "error", "cancelled")
_PATHS = ("relativeWorkspacePath", "target_file", "targetFile", "file_path", "path")
_OUTPUTS = ("output", "resultForModel", "contents")
_HUNK = re.compile(r"^@@.*\n[-+ ]", re.MULTILINE)


class CursorEditorReader(EntryReader):
    tool = "cursor-editor"
    project = "cursor"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        return database.is_database(sample)

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        return _SIDE_FILE.fullmatch(path.name) is not None or is_in_editor(path)

    @classmethod
    def unpack(cls, sample: Sample) -> Iterator[Part]:
        for chat in database.chats(sample):
            yield from as_parts(
                chat.parent or chat.id,
                with_transcript_keys(chat.id, chained(_entries(chat))),
                cwd=chat.folder,
                title=text_at(chat.composer.name),
                thread=chat.id if chat.parent else "",
            )

    def usual_call(self, name: str, arguments: object) -> Call:
        tool, path = name.removesuffix("_v2"), _first(arguments, _PATHS)
        if patch := text_at(arguments, "applied"):
            return as_patch(patch)
        if tool == "edit_file" and path:
            code = _first(arguments, ("code_edit", "codeEdit", "streamingContent"))
            if code.startswith("*** Begin Patch"):
                return as_patch(code)
            if _HUNK.match(code):
                return as_patch(patches.update_file(path, []), code)
            if code or not as_object(arguments).keys() & {"old_string", "contents"}:
                return sketched_edit(path, code)
        if tool in ("edit_file", "delete_file", "search_replace", "write") and path:
            return tool, as_object(arguments) | {"path": path}
        return tool, arguments


def _first(holder: object, names: tuple[str, ...]) -> str:
    return next(filter(None, (text_at(holder, name) for name in names)), "")


def _entries(chat: Chat) -> Iterator[Entry]:
    time, model = chat.composer.created_at, text_at(chat.composer.model_config, "modelName")
    for position, bubble in enumerate(chat.bubbles):
        # Older versions time only replies, and the oldest only chats.
        following = next(iter(chat.bubbles[position + 1 : position + 2]), None)
        time = bubble.time or (bubble.type == USER and following and following.time) or time
        model = text_at(bubble.model_info, "modelName") or model
        # A duplicated chat repeats its bubbles, with their times.
        name = id_of(bubble.bubble_id or position, (bubble.bubble_id and bubble.created_at) or chat.id)
        for entry in _said(bubble, chat):
            entry.id, entry.timestamp, entry.call_id = f"{name}:{entry.type}", time, entry.name and name
            yield entry
        counts = bubble.token_count
        yield from usage_entries(
            name, time, model, input=at(counts, "inputTokens"), output=at(counts, "outputTokens")
        )
    if chat.damaged:
        yield Entry("warning", text=f"{chat.damaged} message(s) of chat {chat.id} are damaged")


def _said(bubble: Bubble, chat: Chat) -> Iterator[Entry]:
    if bubble.type == USER:
        text = text_at(bubble.text)
        is_cursors = bubble.is_simulated_msg or bubble.is_nudge or bubble.is_plan_execution or is_notice(text)
        yield Entry("injected" if is_cursors else "prompt", text=text)
    elif bubble.type == ASSISTANT:
        thoughts = (text_at(each, "text") or text_at(each) for each in items(bubble.thinking))
        yield Entry("thinking", text="\n".join(thoughts))
        yield Entry("reply", text=text_at(bubble.text))
        yield from _tool(as_object(bubble.tool_former_data), chat)
        yield Entry("injected", text=text_at(bubble.error_details, "message"), role="system")
    else:
        yield Entry("unknown", text=f"bubble:{bubble.type}")


def _tool(tool: Object, chat: Chat) -> Iterator[Entry]:
    # `params` are the arguments as Cursor passed them on, with details of the account's code index.
    params = as_object(from_json(tool.get("params")))
    arguments = as_object(from_json(tool.get("rawArgs"))) or params
    arguments = {
        key: value for key, value in arguments.items() if key not in ("repositoryInfo", "parsingResult")
    }
    if not (name := text_at(tool, "name") or (arguments and "unknown")):
        return
    result = from_json(tool.get("result"))
    if applied := _applied_edit(name, _first(arguments, _PATHS) or _first(params, _PATHS), result, chat):
        arguments = {"applied": applied}
    yield Entry("tool_call", name=name, arguments=arguments)
    if tool.get("status") in _ENDED or result:
        error = from_json(tool.get("error"))
        has_failed = tool.get("status") in _ENDED[1:] or at(result, "exitCode") or at(result, "exitCodeV2")
        is_refused = tool.get("userDecision") == "rejected" or at(result, "rejected")
        output = _first(error, ("modelVisibleErrorMessage", "clientVisibleErrorMessage")) or text_at(error)
        output = output or _first(result, _OUTPUTS) or "\n".join(_strings(result))
        yield Entry("tool_result", text=output, name=name, is_error=bool(has_failed or is_refused))


def _applied_edit(name: str, path: str, result: object, chat: Chat) -> str:
    """Return the patch that a second model made of an `edit_file` call, whose arguments only sketch it."""
    if not (path and name.startswith("edit_file")):
        return ""
    if hunks := [text_at(chunk, "diffString") for chunk in as_objects(at(result, "diff", "chunks"))]:
        # Cursor puts a space between a line's sign and its text.
        lines = re.sub(r"(?m)^([-+ ]) ", r"\1", "\n@@\n".join(hunks))
        return f"{patches.update_file(path_of(path), [])}\n{lines}"
    before, after = (chat.file_version(text_at(result, key)) for key in ("beforeContentId", "afterContentId"))
    if after is None or (before is None and at(result, "beforeContentId")):
        return ""
    if not before:
        return patches.add_file(path_of(path), after)
    whole_file = patches.update_file(path_of(path), [(before, after)])
    return "\n".join(line for line in whole_file.split("\n") if not line.startswith(" "))


def _strings(value: object) -> Iterator[str]:
    """Yield the texts in a tool's result, whose shape differs from tool to tool."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str) and item.strip():
            yield item
        elif isinstance(item, dict | list):
            waiting += reversed(list(item.values()) if isinstance(item, dict) else item)
