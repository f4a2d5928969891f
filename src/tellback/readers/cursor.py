"""Cursor's agent transcripts. They have no ids, times, usage or working directory."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from msgspec.structs import replace

from tellback.core.records import Message, Record, Session, Unknown, digest
from tellback.readers.base import BadRecord, Reader, Sample
from tellback.readers.claude_code_layout import stem
from tellback.readers.decoding import Object, as_object, as_objects, at, decode, joined_text, text_at
from tellback.readers.paths import possible_projects
from tellback.readers.tool_calls import describe_call

_TRANSCRIPTS = "agent-transcripts"
_PATH_FIELDS = ("path", "file_path", "target_file", "target_directory", "working_directory", "cwd")
_SIDE_FILE = re.compile(
    r"""/\.cursor/(?: projects/[^/]+/(?!agent-transcripts/).+ | (?:extensions|plugins|ai-tracking)/.+
        | (?:mcp|cli-config|argv|ide_state|hooks|auth)\.json )$
    | /projects/[^/]+/agent-tools/[^/]+\.txt$""",
    re.VERBOSE,
)


class CursorReader(Reader):
    tool = "cursor"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        if not sample.records:  # the first line is longer than the sample
            return re.match(rb'\{"role":\s*"user",\s*"message":\s*\{"content":\s*\[', sample.head) is not None
        return any(
            record.get("role") in ("user", "assistant")
            and isinstance(at(record, "message", "content"), list)
            and not record.keys() & {"type", "uuid", "session_id"}
            for record in sample.records
        )

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        if _SIDE_FILE.search(path.as_posix()):
            return True
        return path.is_relative_to(cls.standard_folders()[0]) and _TRANSCRIPTS not in path.parts

    def read(self, line: bytes) -> Iterator[Record]:
        record = decode(Object, line)
        role, content = record.get("role"), at(record, "message", "content")
        if role not in ("user", "assistant"):
            if not (kind := text_at(role or record.get("type"))):
                raise BadRecord("the record has no role")
            if kind != "turn_ended":
                yield Unknown(kind)
            return
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else as_objects(content)
        yield from self._session(blocks)
        state = self.log.state
        # A line is named after all that came before it in its turn, and a turn after the earlier prompts.
        before = state["turn" if role == "user" else "line"]
        state["line"] = digest(before, role, repr(content))
        if role == "user":
            state["turn"] = state["line"]
        for number, block in enumerate(blocks):
            blank = Message(
                key=f"cursor:{state['line']}:{number}",
                session_id=state["session"],
                role="user" if role == "user" else "assistant",
                kind="reply",
                text="",
                thread=state["thread"],
            )
            yield from (
                found for found in self._block(block, blank) if isinstance(found, Unknown) or found.text
            )

    def _session(self, blocks: list[Object]) -> Iterator[Session]:
        state, path = self.log.state, self.log.path
        folder = next((parent.parent.name for parent in path.parents if parent.name == _TRANSCRIPTS), "")
        if "session" not in state:
            name = stem(path)
            is_subagent = path.parent.name == "subagents"
            state["session"] = path.parent.parent.name if is_subagent else name
            state["thread"] = name if is_subagent else None
            state["turn"] = state["line"] = digest(name)
            yield Session(session_id=state["session"], project=folder or self.tool)
        if folder and "cwd" not in state and (cwd := _revealed_cwd(blocks, folder)):
            state["cwd"] = cwd
            yield Session(session_id=state["session"], cwd=cwd)

    def _block(self, block: Object, blank: Message) -> Iterator[Message | Unknown]:
        kind, text = text_at(block, "type"), text_at(block, "text")
        if kind == "text" and blank.role == "user":
            typed, added = _split_prompt(text)
            yield replace(blank, key=f"{blank.key}:added", kind="injected", text=added)
            yield replace(blank, kind="injected" if blank.thread else "prompt", text=typed)
        elif kind == "text":
            # Cursor writes this word in place of the model's reasoning.
            yield replace(blank, text=text.strip().removesuffix("[REDACTED]").strip())
        elif kind == "thinking":
            yield replace(blank, kind="thinking", text=text or text_at(block, "thinking"))
        elif kind == "tool_use":
            name, arguments = text_at(block, "name"), block.get("input")
            text, action = describe_call(name, arguments)
            cwd = text_at(as_object(arguments).get("working_directory")) or self.log.state.get("cwd")
            call = replace(
                blank, kind="tool_call", text=text or name, tool_name=name, call_id=digest(blank.key)
            )
            yield replace(call, tool_action=action, cwd=cwd if action else None)
        elif kind == "tool_result":
            yield replace(blank, role="tool", kind="tool_result", text=joined_text(block.get("content")))
        elif kind != "image":
            yield Unknown(f"block:{kind}")


def _split_prompt(text: str) -> tuple[str, str]:
    """Return what the person typed, and what Cursor put around it."""
    before, opened, rest = text.partition("<user_query>")
    if not opened:
        text = text.strip()
        return ("", text) if re.match(r"<[a-z]+_[a-z_]+>", text) else (text, "")
    typed, closed, after = rest.rpartition("</user_query>")
    return (typed.strip(), (before + after).strip()) if closed else (rest.strip(), before.strip())


def _revealed_cwd(blocks: list[Object], folder: str) -> str | None:
    """Return the working directory, if a path in a tool call matches the project folder's name.

    That name is lossy, so real paths are encoded and compared with it.
    """
    paths = (text_at(block, "input", field) for block in blocks for field in _PATH_FIELDS)
    places = (place for path in filter(None, paths) for place in possible_projects(path))
    wanted = _encoded(folder)
    matches = {str(place) for place in places if _encoded(place) == wanted}
    return matches.pop() if len(matches) == 1 else None


def _encoded(path: PurePath | str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", str(path)).strip("-").lower()
