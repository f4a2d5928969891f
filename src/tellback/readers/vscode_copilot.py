"""Copilot Chat in VS Code. A chat is one JSON document, or a log of patches that build that document."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from tellback.core import patches
from tellback.readers.base import UUID, BadRecord, Part, Sample
from tellback.readers.decoding import (
    Object,
    as_id,
    as_object,
    as_objects,
    at,
    decode,
    first_keys,
    from_json,
    items,
    joined_text,
    text_at,
)
from tellback.readers.editors import as_patch, path_of, sketched_edit, workspace_folder
from tellback.readers.entries import Call, Entry, EntryReader, as_parts, chained, id_of
from tellback.readers.streams import read_document
from tellback.readers.vscode_requests import request_entries

_START, _SET, _PUSH, _DELETE = range(4)
_LOG_KEYS = {b"kind", b"v"}
_CHAT_KEYS = {b"requesterUsername", b"responderUsername", b"initialLocation", b"creationDate"}
_CHAT_FOLDERS = ("chatSessions", "emptyWindowChatSessions")
_PATCH_START = re.compile(rb'(?=\{"kind":\d,"[kv]":)')
_STATED_FOLDER = re.compile(r"workspace with the following folders:\s*- ([^\n]+)")
_EDITOR_STORAGE = re.compile(
    r"/User/(?:profiles/[^/]+/)?(?:History|globalStorage|workspaceStorage)/(?!"
    r"(?:[^/]+/chatSessions|emptyWindowChatSessions)/[^/]+\.jsonl?$|(?<=globalStorage/)state\.vscdb$|[^/]+/tasks/)"
)


class VsCodeCopilotReader(EntryReader):
    tool = "vscode-copilot"
    project = "vscode"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        keys = first_keys(sample.head) if sample.head.lstrip().startswith(b"{") else set()
        if keys >= _LOG_KEYS:
            keys = first_keys(sample.head.partition(b'"v"')[2].partition(b":")[2])
        is_chat = keys & (_CHAT_KEYS | {b"sessionId"}) or sample.path.parent.name in _CHAT_FOLDERS
        # The requests may lie beyond the sample, behind a long draft or a repository's changes.
        return bool(b"requests" in keys and is_chat) or len(keys & _CHAT_KEYS) > 1

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        """Return whether this is in an editor's storage, and is no chat of any reader."""
        if path.match("workspaceStorage/*/GitHub.copilot-chat/transcripts/*.jsonl"):  # a chat's second log
            return os.path.isfile(path.parents[2] / "chatSessions" / path.name)
        return _EDITOR_STORAGE.search(path.as_posix()) is not None

    @classmethod
    def unpack(cls, sample: Sample) -> Iterator[Part]:
        data = read_document(sample.path)
        is_log = first_keys(sample.head) >= _LOG_KEYS
        chat, warnings = _replayed(data) if is_log else (decode(Object, data), [])
        requests = as_objects(chat.get("requests"))
        session_id = as_id(chat.get("sessionId")) or _made_up_id(sample.path, requests)
        entries = [
            entry
            for position, request in enumerate(requests)
            for entry in request_entries(
                request, _name(request, session_id, position), chat.get("creationDate")
            )
        ]
        title = text_at(chat, "customTitle") or text_at(chat, "computedTitle")
        cwd = _folder(sample.path, chat)
        yield from as_parts(session_id, chained(entries + warnings), cwd=cwd, title=title)

    def usual_call(self, name: str, arguments: object) -> Call:
        given = from_json(arguments)
        if name == "insert_edit_into_file" and (path := text_at(given, "filePath")):
            return sketched_edit(path, text_at(given, "code"))
        if name == "multi_replace_string_in_file" and (edits := as_objects(at(given, "replacements"))):
            return as_patch(*map(_replacement, edits))
        if name == "edit_notebook_file" and (path := text_at(given, "filePath")):
            return sketched_edit(path, joined_text(at(given, "newCode")))
        return name, arguments


def _replacement(edit: Object) -> str:
    pair = text_at(edit, "oldString"), text_at(edit, "newString")
    return patches.update_file(text_at(edit, "filePath"), [pair])


def _name(request: Object, session_id: str, position: int) -> str:
    """Return what names a request in every copy of its chat, an exported one too."""
    own_id = request.get("requestId")
    return id_of(own_id or position, (own_id and request.get("timestamp")) or session_id)


def _made_up_id(path: Path, requests: list[Object]) -> str:
    """Return an id for a chat without one, such as an exported chat."""
    if UUID.fullmatch(path.stem):
        return path.stem
    return id_of(
        [at(first, name) for first in requests[:1] for name in ("requestId", "timestamp", "message")]
    )


def _folder(path: Path, chat: Object) -> str:
    """Return the chat's project folder, from the workspace that holds it or else from what it mentions."""

    def mentioned() -> Iterator[object]:
        yield chat.get("workingDirectory")
        if path.parent.name == "chatSessions":
            yield workspace_folder(path.parent.parent)
        for request in as_objects(chat.get("requests")):
            context = joined_text(at(request, "result", "metadata", "renderedGlobalContext"))
            yield from (folder.strip() for folder in _STATED_FOLDER.findall(context))
            yield from (at(part, "baseUri") for part in items(request.get("response")))

    return next(filter(None, map(path_of, mentioned())), "")


def _replayed(data: bytes) -> tuple[Object, list[Entry]]:
    """Return the chat that a log of patches builds, and a warning for each line that could not be applied."""
    root: Object = {}
    warnings = []
    lines = data.split(b"\n")
    for number, line in enumerate(lines, 1):
        # An interrupted write leaves two patches on one line.
        for piece in filter(bytes.strip, _PATCH_START.split(line)):
            try:
                _apply(root, decode(Object, piece))
            except (BadRecord, LookupError, TypeError, AttributeError):
                if number < len(lines):  # the last is still being written
                    warnings.append(Entry("warning", text=f"line {number} of the file is cut off or damaged"))
    if "chat" not in root and warnings:
        raise BadRecord("its first line is cut off or damaged; if it was indented, convert it with `jq -c .`")
    return as_object(root.get("chat")), warnings


def _apply(root: Object, patch: Object) -> None:
    holder: Any = root
    *parents, last = ["chat", *items(patch.get("k"))]
    for step in parents:
        # VS Code writes nothing for an object that is undefined, and may later set a field of it.
        holder = (
            holder.setdefault(step, {}) if isinstance(holder, dict) and holder is not root else holder[step]
        )
    if patch["kind"] == _PUSH:
        before = holder.get(last) if isinstance(holder, dict) else holder[last]
        holder[last] = items(before)[: patch.get("i")] + items(patch.get("v"))
    elif patch["kind"] in (_START, _SET, _DELETE):
        holder[last] = patch.get("v")
    else:
        raise BadRecord("an unknown kind of patch")
