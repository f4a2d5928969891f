"""Cursor's agent transcripts. They have no ids, usage or working directory, and times only in prompts."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from msgspec.structs import replace

from tellback.core.records import Message, Record, Session, Unknown, digest
from tellback.readers.base import UUID, BadRecord, Reader, Sample
from tellback.readers.claude_code_layout import stem
from tellback.readers.decoding import Object, as_object, as_objects, at, decode, joined_text, text_at
from tellback.readers.paths import possible_projects
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import describe_call

_TRANSCRIPTS = "agent-transcripts"
_PATH_FIELDS = ("path", "file_path", "target_file", "target_directory", "working_directory", "cwd")
_TIME = re.compile(r"<timestamp>([^<]{1,100})</timestamp>")
# Cursor writes these where a person's words would stand.
_CANNED = (
    "Briefly inform the user about the task result",
    "Perform any necessary follow-up actions",
    "The beginning of the above subagent result is already visible to the user",
)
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
        place, former = state["turn"], state.get("former")
        for chain in filter(None, (state, former)):
            _name_line(chain, role, content)
        stated = _stated_time(blocks) if role == "user" else None
        yield from check_time("timestamp", stated)
        for number, block in enumerate(blocks):
            blank = Message(
                key=f"cursor:{state['line']}:{number}",
                session_id=state["session"],
                role="user" if role == "user" else "assistant",
                kind="reply",
                text="",
                timestamp=read_time(stated),
                thread=state["thread"],
            )
            for found in self._block(block, blank):
                if isinstance(found, Message) and former:
                    found.other_keys = (found.key.replace(state["line"], former["line"]),)
                elif isinstance(found, Message) and found.kind == "prompt" and place:
                    # Going back rewrites the transcript, with another prompt in this place.
                    found.forks, place = (place,), None
                if isinstance(found, Unknown) or found.text:
                    yield found

    def _session(self, blocks: list[Object]) -> Iterator[Session]:
        state, path = self.log.state, self.log.path
        folder = next((parent.parent.name for parent in path.parents if parent.name == _TRANSCRIPTS), "")
        if "session" not in state:
            # A sync service adds to the name of a conflict copy.
            name = own[0] if (own := UUID.match(path.name)) else stem(path)
            if name != stem(
                path
            ):  # format 1 took it for a session of its own, and tombstones go by those ids
                state["former"] = dict.fromkeys(("turn", "line"), digest(stem(path)))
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
            yield replace(blank, kind="injected" if blank.thread or is_notice(text) else "prompt", text=typed)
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


def _name_line(chain: Object, role: str, content: object) -> None:
    """Name a line after all that came before it in its turn, and a turn after the earlier prompts."""
    chain["line"] = digest(chain["turn" if role == "user" else "line"], role, repr(content))
    if role == "user":
        chain["turn"] = chain["line"]


def _stated_time(blocks: list[Object]) -> str | None:
    """Return the time that Cursor put before a prompt, such as `Monday, Jul 6, 2026, 2:15 PM (UTC+2)`."""
    added = (_split_prompt(text_at(block, "text"))[1] for block in blocks)
    match = next(filter(None, map(_TIME.search, added)), None)
    return re.sub(r"[()]", "", match[1]).replace("\u2212", "-") if match else None


def is_notice(text: str) -> bool:
    """Tell whether Cursor wrote this in the person's name."""
    typed, added = _split_prompt(text)
    return typed.startswith(_CANNED) or "<system_notification>" in added


def _split_prompt(text: str) -> tuple[str, str]:
    """Return what the person typed, and what Cursor put around it."""
    before, opened, rest = text.partition("<user_query>")
    if not opened:
        text = text.strip()
        time = match[0] if (match := _TIME.match(text)) else ""
        rest = text.removeprefix(time).strip()
        return ("", text) if re.match(r"<[a-z]+_[a-z_]+>", rest) else (rest, time)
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
