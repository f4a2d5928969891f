"""Gemini CLI's chats. The old format, one document, is first unpacked into the new one, JSON Lines."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from tellback.core.records import Kind, Message, Record, Role, Session, Title, Unknown, Usage, digest
from tellback.privacy.scrub import masked_id
from tellback.readers.base import BadRecord, Log, Part, Reader, Sample
from tellback.readers.decoding import (
    Object,
    at,
    check_counts,
    count_at,
    decode,
    first_keys,
    is_array_or_indented,
    items,
    text_at,
    texts_in,
    write_line,
)
from tellback.readers.gemini_text import SHELL, has_failed, split_hook_context, unwrapped
from tellback.readers.paths import as_folder, path_inside, possible_projects
from tellback.readers.recalled import without_recalled
from tellback.readers.streams import read_document
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import fill_call, fill_result

_INJECTED = (
    "<session_context>",
    "<hook_context>",
    "This is the Gemini CLI. We are setting up",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: Please continue.",
    "System: Potential loop detected",
)
# Format 1 took these for prompts, so one that stands alone has a prompt's key.
_UNTYPED = (
    "I ran the following shell command:\n```",
    "User has manually exited Plan Mode.",
    "Background execution update:",
    "<loaded_context>",
)
_REFERENCED_FILES = "--- Content from referenced files ---"
_PATH_ARGUMENTS = ("file_path", "absolute_path", "path", "dir_path", "directory")

AnyPath = TypeVar("AnyPath", bound=PurePath)

_HASH = re.compile(r"[0-9a-f]{64}")
_IN_PROJECT = (
    r"(?:\.project_root|logs\.json|shell_history|checkpoint-[^/]*\.json"
    r"|(?:[^/]+/)?(?:checkpoints|tool[-_]outputs?|plans|tasks|tracker|memory|logs|images|otel)/.+)"
)
_SIDE_FILE = re.compile(
    rf"""(?:settings|projects|state|oauth_creds|google_accounts|trustedFolders|trusted_hooks|keybindings
        |mcp-oauth-tokens[^/]*|gemini-credentials)\.json(?:\.\w+)? | GEMINI\.md | installation_id | user_id
    | \.env | (?:history|extensions|commands|skills|agents|policies|tmp/bin)/.+
    | tmp/[^/]+/{_IN_PROJECT}""",
    re.VERBOSE,
)
_COPIED_SIDE_FILE = re.compile(rf"/tmp/{_HASH.pattern}/{_IN_PROJECT}$")
_STATED_FOLDER = re.compile(
    r"(?:currently working in the directory: |Workspace Directories:\*\*\s+- )([^\n]+)"
)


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


def _user_texts(entry: Entry) -> dict[Kind, str]:
    """Split a user entry into what was injected, a summary and what was typed."""
    said, marker, files = "\0".join(texts_in(entry.content)).partition(_REFERENCED_FILES)
    found: dict[Kind, list[str]] = {"injected": [], "summary": [], "prompt": []}
    for text, from_hooks in (split_hook_context(part.strip()) for part in said.split("\0")):
        found["injected"] += filter(None, [from_hooks])
        if from_hooks and not text:
            continue
        is_summary = text.startswith(("<state_snapshot>", "<scratchpad>")) and "<state_snapshot>" in text
        kind: Kind = "summary" if is_summary else "injected" if text.startswith(_INJECTED) else "prompt"
        found[kind].append(text)
    if own := [text for text in found["prompt"] if text and not text.startswith(_UNTYPED)]:
        found["injected"] += (text for text in found["prompt"] if text.startswith(_UNTYPED))
        found["prompt"] = own
    # What was typed, where a command or a file was expanded in its place.
    typed = [split_hook_context(text)[0] for text in texts_in(entry.display_content)]
    if typed and "".join(typed).strip() != "".join(found["prompt"]):
        found["injected"] += found["prompt"]
        found["prompt"] = typed
    found["injected"].append(marker + files.replace("\0", "\n"))
    return {kind: "\n".join(parts).strip() for kind, parts in found.items()}


def _model_texts(entry: Entry) -> dict[Kind, str]:
    parts = items(entry.content)
    thoughts = [
        f"{text_at(t, 'subject')}\n{text_at(t, 'description')}".strip() for t in items(entry.thoughts)
    ]
    thoughts = thoughts or texts_in([part for part in parts if at(part, "thought")])
    reply = "".join(texts_in([part for part in parts if not at(part, "thought")]))
    return {"thinking": "\n\n".join(thoughts).strip(), "reply": reply.strip()}


def _tool_output(call: Call) -> tuple[str, bool]:
    """Return the text of a call's result, and whether the call failed."""
    responses = [at(part, "functionResponse", "response") for part in items(call.result)]
    errors = [_own_output(text_at(response, "error")) for response in responses]
    outputs = [_own_output(text_at(response, "output")) for response in responses]
    text = "\n".join(texts_in([*outputs, *errors, *items(call.result)])).strip()
    is_failed_command = call.name == SHELL and has_failed(text)
    return text, is_failed_command or any(errors) or call.status in ("error", "cancelled")


def _own_output(output: str) -> str:
    """Return a tool's output without its wrapper, and without what Tellback's hook appended."""
    output, from_hooks = split_hook_context(output)
    return "\n\n".join(filter(None, [unwrapped(output), without_recalled(from_hooks)]))


class GeminiReader(Reader):
    tool = "gemini"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        if ".jsonl" in sample.path.suffixes and is_array_or_indented(sample.head):
            return False
        keys = first_keys(sample.head) if sample.head.lstrip().startswith(b"{") else set()
        # With its keys sorted, a chat's messages come first and hide the rest.
        is_in_place = b"messages" in keys and sample.path.match("chats/session-*.json")
        return is_in_place or keys >= {b"sessionId", b"projectHash"}

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        inside = path_inside(path, ".gemini")
        if not inside:
            return _COPIED_SIDE_FILE.search(path.as_posix()) is not None
        return _SIDE_FILE.fullmatch(inside) is not None

    @classmethod
    def side_folder(cls, path: AnyPath) -> AnyPath | None:
        project = _project_folder(path)
        return project.parent.parent if project and project.parent.name == "tmp" else project

    @classmethod
    def unpack(cls, sample: Sample) -> Iterator[Part] | None:
        is_lines = sample.records and "sessionId" in sample.records[0] and "messages" not in sample.records[0]
        return None if is_lines or ".jsonl" in sample.path.suffixes else iter([_unpacked(sample.path)])

    def read(self, line: bytes) -> Iterator[Record]:
        entry = decode(Entry, line)
        if entry.type is not None:
            yield from self._entry(entry)
        elif header := entry if entry.session_id else entry.changes:
            yield from self._header(header)
        elif entry.rewind_to is not None:
            self.log.state["rewound_to"] = digest(text_at(entry.rewind_to))
        elif not entry.patch:
            # A patch only cuts down what the model is sent. It was still said, and paid for.
            yield Unknown("untyped")

    @property
    def _own_id(self) -> str:
        return str(self.log.state.get("id") or self.log.path.name.partition(".")[0])

    @property
    def _session_id(self) -> str:
        return _parent_session(self.log.path) or self.log.state.get("later_id") or self._own_id

    @property
    def _thread(self) -> str | None:
        is_subagent = self.log.state.get("subagent") or _parent_session(self.log.path)
        return self._own_id if is_subagent else None

    def _header(self, header: Entry) -> Iterator[Record]:
        state = self.log.state
        if text_at(header.session_id) and "id" not in state:
            # The state is saved masked, and keys made after that must match those made before.
            state["id"], state["subagent"] = masked_id(header.session_id), header.kind == "subagent"
            project_hash = text_at(header.project_hash)
            state["hash"] = list(project_hash[:64].encode())  # as text it could be masked as a key
            yield from self._set_cwd(_registered_root(self.log, project_hash))
            if "cwd" not in state:  # no other line names the session, and `forget` goes by its name
                yield Session(session_id=self._session_id)
        elif text_at(header.session_id) and header.project_hash:  # another chat was joined to this one
            state["later_id"] = masked_id(header.session_id)
            yield Session(session_id=self._session_id, cwd=state.get("cwd"))
        yield from self._set_cwd(text_at(header.project_root))
        yield from self._history(header.messages or [])
        if text_at(header.summary) and not self._thread:
            yield Title(text=header.summary, session_id=self._session_id)

    def _history(self, entries: list[Entry]) -> Iterator[Record]:
        """Read a history that was written anew.

        Its long results are cut down. The turns that a compaction spares get new ids and the summary's time.
        """
        compacted = None
        for entry in entries:
            for record in self._entry(entry):
                if not isinstance(record, Message):
                    pass
                elif record.kind == "tool_result":
                    record.replaces = False
                elif record.kind == "summary":
                    compacted = record.timestamp
                elif compacted and record.timestamp == compacted and record.kind in ("prompt", "reply"):
                    record.kind, record.forks, record.replaces = "injected", (), False
                yield record

    def _set_cwd(self, cwd: str | None) -> Iterator[Session]:
        if as_folder(cwd) and "cwd" not in self.log.state:
            self.log.state["cwd"] = cwd
            yield Session(session_id=self._session_id, cwd=cwd)

    def _find_cwd(self, entry: Entry) -> Iterator[Session]:
        state = self.log.state
        project_hash = bytes(state.get("hash", ())).decode(errors="replace")
        injected = _user_texts(entry)["injected"] if entry.type == "user" else ""
        # Gemini CLI tells its model the working directory.
        stated = _STATED_FOLDER.search(injected.partition("--- Content from")[0])
        arguments = (call.args for call in entry.tool_calls or ())
        yield from self._set_cwd((stated and stated[1].strip()) or _hashed_root(arguments, project_hash))
        if "cwd" not in state and not state.get("named"):
            state["named"] = True
            yield Session(session_id=self._session_id, project=_project_name(self.log.path, project_hash))

    def _entry(self, entry: Entry) -> Iterator[Record]:
        if "cwd" not in self.log.state:
            yield from self._find_cwd(entry)
        yield from check_time("timestamp", entry.timestamp)
        name = text_at(entry.id) or digest(text_at(entry.timestamp), text_at(entry.type))
        if entry.type == "user":
            for message in self._text_messages(entry, name, "user", _user_texts(entry)):
                if message.kind == "prompt":
                    message.forks = (digest(name), *filter(None, [self.log.state.pop("rewound_to", None)]))
                yield message
            yield from self._returned_results(entry)
        elif entry.type == "gemini":
            messages = list(self._text_messages(entry, name, "assistant", _model_texts(entry)))
            for index, call in enumerate(entry.tool_calls or ()):
                call.id = text_at(call.id) or f"{name}:{index}"
                messages += [self._call(entry, call), *self._result(entry, call)]
            yield from messages
            yield from self._usage(entry, name, messages)
        elif entry.type in ("info", "warning", "error"):
            yield from self._text_messages(
                entry, name, "system", {"injected": "\n".join(texts_in(entry.content))}
            )
        else:
            yield Unknown(text_at(entry.type) or "untyped")

    def _text_messages(
        self, entry: Entry, name: str, role: Role, found: dict[Kind, str]
    ) -> Iterator[Message]:
        for kind, text in found.items():
            if text:
                is_untyped = kind == "prompt" and (self._thread or text.startswith(_UNTYPED))
                yield self._message(entry, f"{name}:{kind}", role, "injected" if is_untyped else kind, text)

    def _call(self, entry: Entry, call: Call) -> Message:
        message = self._message(entry, f"{call.id}:call", "assistant", "tool_call", "")
        message.call_id = call.id
        return fill_call(message, text_at(call.name) or "unknown", call.args, self.log.state.get("cwd"))

    def _result(self, entry: Entry, call: Call) -> list[Message]:
        text, is_error = _tool_output(call)
        message = self._message(entry, f"{call.id}:result", "tool", "tool_result", text)
        message.timestamp = read_time(call.timestamp) or message.timestamp
        return fill_result(message, text_at(call.name), call.id, is_error)

    def _returned_results(self, entry: Entry) -> Iterator[Message]:
        """Yield the tool results in a user entry.

        Results also go back to the model as a user's message, which says less about them.
        """
        for part in items(entry.content):
            if call_id := text_at(part, "functionResponse", "id"):
                call = Call(id=call_id, name=at(part, "functionResponse", "name"), result=part)
                for message in self._result(entry, call):
                    message.replaces = False
                    yield message

    def _usage(self, entry: Entry, name: str, messages: list[Message]) -> Iterator[Record]:
        yield from check_counts(entry.tokens)
        sent = count_at(entry.tokens, "input") + count_at(entry.tokens, "tool")
        output = count_at(entry.tokens, "output") + count_at(entry.tokens, "thoughts")
        cached = count_at(entry.tokens, "cached")
        if sent or output:
            visible = (message.key for message in messages if message.kind in ("reply", "tool_call"))
            yield Usage(
                key=f"gemini:{self._own_id}:{name}",
                session_id=self._session_id,
                model=text_at(entry.model) or "unknown",
                timestamp=read_time(entry.timestamp),
                input=max(sent - cached, 0),
                output=output,
                cache_read=cached,
                message_key=next(visible, None),
            )

    def _message(self, entry: Entry, name: str, role: Role, kind: Kind, text: str) -> Message:
        return Message(
            key=f"gemini:{self._own_id}:{name}",
            session_id=self._session_id,
            role=role,
            kind=kind,
            text=text,
            timestamp=read_time(entry.timestamp),
            uuid=text_at(entry.id) or None,
            replaces=True,
            thread=self._thread,
        )


def _unpacked(path: Path) -> Part:
    document = decode(Object, read_document(path))
    if not (session_id := text_at(document, "sessionId")):
        raise BadRecord("a chat without a session id")
    messages = items(document.pop("messages", None))
    document.pop("lastUpdated", None)  # it would make the header new each time
    arguments = (at(call, "args") for message in messages for call in items(at(message, "toolCalls")))
    if root := _hashed_root(arguments, text_at(document, "projectHash")):
        document["projectRoot"] = root
    return Part(session_id, b"".join(write_line(line, sort=False) for line in (document, *messages)))


def _parent_session(path: PurePath) -> str | None:
    """Return the parent's id for a subagent's log, which is at `chats/<parent>/<id>.jsonl`."""
    return path.parent.name if path.parent.parent.name == "chats" else None


def _registered_root(log: Log, project_hash: str) -> str | None:
    """Return the project's folder as `.project_root` or `projects.json` gives it."""
    project, side = _project_folder(log.path), GeminiReader.side_folder(log.path)
    if not project or not side:
        return None
    marker = log.side_file((project / ".project_root").relative_to(side).as_posix()) or b""
    if root := marker.decode("utf-8-sig", errors="replace").strip():
        return root
    try:
        names = at(json.loads(log.side_file("projects.json") or b"{}"), "projects")
    except (ValueError, RecursionError):
        return None
    pairs = names.items() if isinstance(names, dict) else ()
    return next((root for root, name in pairs if name == project.name or _hash(root) == project_hash), None)


def _hashed_root(arguments: Iterable[object], project_hash: str) -> str | None:
    """Return the folder whose hash is the project's, if it lies above a path in these calls' arguments."""
    paths = filter(None, (text_at(given, name) for given in arguments for name in _PATH_ARGUMENTS))
    folders = (str(folder) for path in paths for folder in possible_projects(path))
    return next((folder for folder in folders if _hash(folder) == project_hash), None)


def _project_name(path: PurePath, project_hash: str) -> str:
    project = _project_folder(path)
    if project and project.name and not _HASH.fullmatch(project.name):
        return project.name
    return f"gemini-{project_hash[:8]}".rstrip("-")


def _project_folder(path: AnyPath) -> AnyPath | None:
    return next((folder.parent for folder in path.parents[:2] if folder.name == "chats"), None)


def _hash(root: str) -> str:
    return hashlib.sha256(root.encode(errors="replace")).hexdigest()
