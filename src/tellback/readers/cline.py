"""Cline, and its forks Roo Code and Kilo Code.

Cline keeps a session in `<id>.messages.json`. The extensions' older form is a folder for each task, with
what the model was sent in one file, and what the panel showed, with times and usage, in another.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath

from tellback.core.records import UNIQUE_ID_LENGTH
from tellback.readers import cline_panel
from tellback.readers.base import Part, Sample
from tellback.readers.cline_messages import WRAPPED, Conversation
from tellback.readers.cline_tools import usual_call
from tellback.readers.decoding import (
    Object,
    as_id,
    as_objects,
    at,
    decode,
    first_keys,
    items,
    joined_text,
    text_at,
)
from tellback.readers.editor_locations import cline_task_folders
from tellback.readers.editors import document_beside, path_of
from tellback.readers.entries import Call, Entry, EntryReader, as_parts, id_of, usage_entries
from tellback.readers.streams import read_document

_HISTORY, _PANEL, _SESSION = "api_conversation_history.json", "ui_messages.json", ".messages.json"
_MARK = re.compile(rb"<(?:task|user_message|environment_details|user_input)\b")
_TASK_ID = re.compile(r"\d{13}|[0-9a-f-]{36}|[0-9A-Z]{26}")
_IN_TASK = re.compile(r"(.*/tasks)/(?:_index\.json|([^/]+)/(.+))")
_IN_SESSION = re.compile(r"(?:\.compaction|/hooks|/sessions\.(?:db|index))[.\w-]*$")
_STATED_FOLDER = re.compile(
    r"# Current (?:Working|Workspace) Directory \(([^\n]+?)\) Files|^(?:\d\. )?Working Directory: ([^\n]+)",
    re.M,
)
_STATED_MODEL = re.compile(r"<model>([^<\n]{1,100})</model>")
_CARRIED_OVER = "Warning: this is a legacy conversation"


class ClineReader(EntryReader):
    tool = "cline"
    project = "cline"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        keys, head, name = first_keys(sample.head), sample.head.lstrip(), sample.path.name
        if head.startswith(b"{"):
            return b"messages" in keys and (name.endswith(_SESSION) or keys >= {b"agent", b"sessionId"})
        if head.startswith(b"[") and (name in (_HISTORY, _PANEL) or name.endswith(_SESSION)):
            return True
        is_history = keys & {b"role", b"content"} and _MARK.search(head)
        return head.startswith(b"[") and bool(is_history or keys >= {b"ts", b"type", b"say"})

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        if path.name == _HISTORY or path.name.endswith(_SESSION):
            return False
        if path.name == _PANEL:
            return os.path.isfile(path.with_name(_HISTORY))
        if inside := _IN_TASK.fullmatch(path.as_posix()):
            task = f"{inside[1]}/{inside[2]}"
            return not inside[2] or any(os.path.isfile(f"{task}/{name}") for name in (_HISTORY, _PANEL))
        if path.stem == path.parent.name or _IN_SESSION.search(path.as_posix()):
            return ".cline" in path.parts or os.path.isfile(path.with_name(path.parent.name + _SESSION))
        return False

    @classmethod
    def unpack(cls, sample: Sample) -> Iterator[Part]:
        document = decode(object, read_document(sample.path))
        if isinstance(document, dict) or sample.path.name.endswith(_SESSION):
            yield from _session(sample.path, document)
        else:
            yield from _task(sample.path, as_objects(document))

    def usual_call(self, name: str, arguments: object) -> Call:
        return usual_call(name, arguments)


def _stated_folder(text: str) -> str:
    found = _STATED_FOLDER.search(text)
    return path_of((found[1] or found[2]).strip()) if found else ""


def _session(path: Path, document: object) -> Iterator[Part]:
    messages = as_objects(at(document, "messages") or document)
    own_id = as_id(at(document, "sessionId")) or _unstated_id(path, messages)
    root = own_id.partition("__")[0]
    is_subagent = root != own_id or at(document, "agent") in ("subagent", "teammate")
    manifest = document_beside(path.with_name(f"{path.parent.name}.json"))
    if at(manifest, "session_id") != root:
        manifest = None
    conversation, entries = Conversation(wraps_prompts=False), []
    time, model = at(manifest, "started_at"), text_at(manifest, "model")
    time = time or next(filter(None, (each.get("ts") for each in messages)), None)
    for position, message in list(enumerate(messages))[_carried_over(root, messages) :]:
        time, model = message.get("ts") or time, text_at(message, "modelInfo", "id") or model
        name = _name(message, position, own_id)
        for number, entry in enumerate(conversation.entries(message)):
            entry.id, entry.timestamp = f"{name}:{number}", time
            entries.append(entry)
        counts = message.get("metrics")
        entries += usage_entries(
            name,
            time,
            model,
            input_tokens=at(counts, "inputTokens"),
            output=at(counts, "outputTokens"),
            read=at(counts, "cacheReadTokens"),
            write=at(counts, "cacheWriteTokens"),
        )
    yield from as_parts(
        root,
        entries,
        cwd=text_at(manifest, "cwd") or _stated_folder(text_at(document, "system_prompt")),
        title=text_at(manifest, "metadata", "title"),
        thread=(own_id if root != own_id else f"{root}__{path.stem}") if is_subagent else "",
    )


def _unstated_id(path: Path, messages: list[Object]) -> str:
    """Return the id of a session that states none. A file's name may be anyone's, unless it is that long."""
    name = path.name.removesuffix(_SESSION)
    is_own = len(name) >= UNIQUE_ID_LENGTH or _TASK_ID.fullmatch(name)
    return name if is_own else id_of([(each.get("ts"), each.get("content")) for each in messages[:1]])


def _name(message: Object, position: int, session_id: str) -> str:
    """Return what names a message in a fork too, which repeats it with its id and time."""
    # Some versions add the call's id to a result's again with every turn.
    own_id = as_id(message.get("id")).partition("_tool_")[0]
    calls = [call for block in items(message.get("content")) if (call := text_at(block, "tool_use_id"))]
    return id_of(own_id or position, (own_id and message.get("ts")) or session_id, *calls)


def _carried_over(session_id: str, messages: list[Object]) -> int:
    """Return how many messages Cline copied from a task of the older form, if that task is read too."""
    marks = (
        n for n, each in enumerate(messages) if joined_text(each.get("content")).startswith(_CARRIED_OVER)
    )
    count = next(marks, 0) if _TASK_ID.fullmatch(session_id) else 0
    return count if count and any((each / session_id).is_dir() for each in cline_task_folders()) else 0


def _task(path: Path, records: list[Object]) -> Iterator[Part]:
    """Yield a task, from its history or else from what its panel showed."""
    history, panel = ([], records) if records and "say" in records[0] else (records, [])
    is_in_place = path.name in (_HISTORY, _PANEL)
    if path.name == _HISTORY:
        panel = as_objects(document_beside(path.with_name(_PANEL)))
    elif path.name == _PANEL:
        history = as_objects(document_beside(path.with_name(_HISTORY)))
    facts = document_beside(path.with_name("history_item.json")) if is_in_place else None
    opening = [(each.get("ts"), each.get("content") or each.get("text")) for each in (history or panel)[:1]]
    is_named = is_in_place and (_TASK_ID.fullmatch(path.parent.name) or path.parent.parent.name == "tasks")
    own_id = path.parent.name if is_named else id_of(opening)
    requests = cline_panel.requests(panel)
    sent = [joined_text(each.get("content")) for each in history if each.get("role") == "user"]
    sent += (request.sent for request in requests)
    # A timed opening names the task wherever its file is copied to.
    is_timed = any(time for time, _ in opening) or any("# Current Time" in text for text in sent[:1])
    scope = id_of(opening) if is_timed else own_id
    model = _model(path, history, sent)
    if history:
        started = own_id if own_id.isdigit() and len(own_id) == len("1700000000000") else None
        entries = list(_history_entries(history, requests, scope, model, started))
    else:
        entries = list(cline_panel.entries(panel, model))
    entries += cline_panel.subagents_usage(panel, model)
    parent = text_at(facts, "rootTaskId") or text_at(facts, "parentTaskId")
    cwd = path_of(at(facts, "workspace")) or next(filter(None, map(_stated_folder, sent)), "")
    yield from as_parts(parent or own_id, entries, cwd=cwd, thread=own_id if parent else "")


def _model(path: Path, history: list[Object], sent: list[str]) -> str:
    """Return the model with which a task began. Each fork and version keeps it somewhere else."""
    used = items(at(document_beside(path.with_name("task_metadata.json")), "model_usage"))
    names = (
        *(text_at(each, "modelInfo", "modelId") for each in history),
        *(text_at(each, "model_id") for each in used),
        *(name for text in sent[:1] for name in _STATED_MODEL.findall(text)),
    )
    return next(filter(None, names), "")


def _history_entries(
    history: list[Object], requests: list[cline_panel.Request], scope: str, model: str, time: object
) -> Iterator[Entry]:
    """Yield the entries of a task's history, with the times and usage of the requests that sent it.

    Its messages have no ids, and are moved or dropped when a task is resumed or condensed. So an entry is
    named after what it says, and how often that was said before.
    """
    conversation = Conversation(wraps_prompts=bool(WRAPPED.search(joined_text(history[0].get("content")))))
    repeats: Counter[str] = Counter()
    by_position = cline_panel.by_position(requests, history)
    for position, message in enumerate(history):
        own_requests = by_position.get(position, [])
        time = message.get("ts") or next((each.time for each in own_requests), time)
        model = text_at(message, "modelInfo", "modelId") or model
        if message.get("role") == "user":
            model = next(iter(_STATED_MODEL.findall(joined_text(message.get("content")))), model)
        for entry in conversation.entries(message):
            said = id_of(scope, message.get("ts"), entry.type, entry.text, entry.name, entry.arguments)
            repeats[said] += 1
            entry.id, entry.timestamp = f"{said}:{repeats[said]}", time
            yield entry
        for request in by_position.get(position - 1, []):
            yield from request.usage(model)
        if not requests and (counts := at(message, "metrics", "tokens")):
            tokens = {"input": "prompt", "output": "completion", "read": "cached"}
            stated = {name: at(counts, field) for name, field in tokens.items()}
            yield from usage_entries(id_of(scope, position), time, model, **stated)
    for request in by_position.get(len(history) - 1, []):
        yield from request.usage(model)
