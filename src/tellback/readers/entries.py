"""The log that an editor's chat is unpacked into: one line for each thing that was said or done.

Editors keep a chat among much else, such as drafts, copies of files and keys. Only what a reader puts in an
entry is archived. A chat is rewritten as it grows, so an entry replaces an earlier one with its id.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, cast

from msgspec import Struct, field

from tellback.core.records import (
    KINDS,
    SUMMED,
    Kind,
    Message,
    ParseWarning,
    Record,
    Role,
    Session,
    Title,
    Unknown,
    Usage,
    digest,
)
from tellback.readers.base import BadRecord, Part, Reader
from tellback.readers.decoding import as_count, check_counts, decode, write_line
from tellback.readers.paths import as_folder
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import fill_call, fill_result

Call = tuple[str, object]
"""A tool's name and arguments."""

_ROLES: dict[str, Role] = {"prompt": "user", "injected": "user", "tool_result": "tool"}
_CLAUDE = re.compile(
    r"(?:.*/)?claude-(?:(?P<family>[a-z]+)-)?(?P<version>[4-9](?:\.\d)?)(?:-(?P<family_last>opus|sonnet|haiku))?"
    r"(?:-(?:low|medium|high|max|thinking))*(?P<fast>-fast)?"
)


class Entry(Struct, omit_defaults=True, gc=False):
    type: str
    """A kind of message, or `session`, `title`, `usage`, `unknown` or `warning`."""
    id: str = ""
    """The same wherever the entry turns up."""
    text: str = ""
    timestamp: Any = None
    role: Role | None = None
    """If it is not the usual one for the kind."""
    name: str = ""
    arguments: Any = None
    call_id: str = ""
    is_error: bool = False
    model: str = ""
    tokens: dict[str, Any] | None = None
    is_sum: bool = False
    """The tokens are those of many responses."""
    cwd: str = ""
    alias_ids: tuple[str, ...] = ()
    """The keys that another reader gives the same message."""
    follows: str = ""
    """Of a prompt: the one before it. Two that follow the same one show that the person went back."""
    session_id: str = ""
    thread: str = field(default="", name="agentId")  # a name that forgetting leaves alone


def usage_entries(id: str, timestamp: object, model: str, **tokens: object) -> list[Entry]:
    """Return a response's usage, unless it is empty.

    The counts are `output`, `read`, `write`, and either `input` or, if it includes the cache, `input_tokens`.
    """
    stated = {name: count for name, count in tokens.items() if count}
    return [Entry("usage", id, timestamp=timestamp, model=model, tokens=stated)] if stated else []


def chained(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Give each prompt the one that it follows. For tools that drop turns only when the person goes back."""
    previous = "start"
    for entry in entries:
        if entry.type == "prompt" and entry.text.strip():
            entry.follows, previous = previous, entry.id
        yield entry


def as_parts(
    session_id: str, entries: Iterable[Entry], *, cwd: str | None, title: str = "", thread: str = ""
) -> Iterator[Part]:
    """Yield a chat as one part, unless nothing was said in it. A subagent's has its parent's id."""
    said = [each for each in entries if each.text.strip() or each.name or each.tokens or each.is_error]
    if not said:
        return
    titles = [Entry("title", text=title)] if title.strip() and not thread else []
    lines = []
    for entry in (Entry("session", cwd=as_folder(cwd) or ""), *said, *titles):
        entry.session_id, entry.thread = session_id, thread
        lines.append(write_line(entry))
    yield Part(thread or session_id, b"".join(lines))


class EntryReader(Reader):
    """Reads entries. A subclass recognises its tool's files and unpacks them with `as_parts`."""

    project: ClassVar[str]
    """Names the agent of chats that belong to no folder."""

    def usual_call(self, name: str, arguments: object) -> Call:
        """Return an edit or a shell command as a call that `tool_calls` knows, and any other as it is."""
        return name, arguments

    def read(self, line: bytes) -> Iterator[Record]:
        entry = decode(Entry, line)
        if not entry.session_id:
            raise BadRecord("the record names no session")
        yield from check_time("timestamp", entry.timestamp)
        if entry.type in KINDS:
            yield from self._messages(entry)
        elif entry.type == "session":
            self.log.state["cwd"] = cwd = as_folder(entry.cwd)
            yield Session(session_id=entry.session_id, cwd=cwd, project=self.project)
        elif entry.type == "title":
            yield Title(text=entry.text, session_id=entry.session_id)
        elif entry.type == "usage":
            yield from self._usage(entry)
        else:
            yield ParseWarning(entry.text) if entry.type == "warning" else Unknown(entry.text or entry.type)

    def _messages(self, entry: Entry) -> list[Message]:
        is_from_parent = entry.type == "prompt" and entry.thread
        message = Message(
            key=f"{self.tool}:{entry.id}",
            session_id=entry.session_id,
            role=entry.role or _ROLES.get(entry.type, "assistant"),
            kind="injected" if is_from_parent else cast(Kind, entry.type),
            text=entry.text.strip(),
            timestamp=read_time(entry.timestamp),
            other_keys=entry.alias_ids,
            replaces=True,
            thread=entry.thread or None,
            forks=(entry.follows,) if entry.follows and not entry.thread else (),
        )
        if entry.type == "tool_result":
            return fill_result(message, entry.name or None, entry.call_id, entry.is_error)
        if entry.type == "tool_call":
            fill_call(message, *self.usual_call(entry.name, entry.arguments), self.log.state.get("cwd"))
            message.tool_name, message.call_id = entry.name, entry.call_id or None
        return [message]

    def _usage(self, entry: Entry) -> Iterator[Record]:
        yield from check_counts(entry.tokens)
        tokens = {name: as_count(count) for name, count in (entry.tokens or {}).items()}
        read, written = tokens.get("read", 0), tokens.get("write", 0)
        fresh = tokens.get("input_tokens", 0)
        # A total that is less than the cache cannot include it.
        if fresh >= read + written:
            fresh -= read + written
        model, variant = _listed_model(entry.model)
        yield Usage(
            key=f"{self.tool}:usage:{entry.id}",
            session_id=entry.session_id,
            model=model,
            variant=SUMMED if entry.is_sum else variant,
            timestamp=read_time(entry.timestamp),
            input=tokens.get("input", fresh),
            output=tokens.get("output", 0),
            cache_read=read,
            cache_write_5m=written,
        )


def _listed_model(name: str) -> tuple[str, str]:
    """Return a model's name and variant as price lists have them. Editors write `claude-4.5-sonnet`."""
    if (claude := _CLAUDE.fullmatch(name)) and (family := claude["family"] or claude["family_last"]):
        return f"claude-{family}-{claude['version'].replace('.', '-')}", "fast" if claude["fast"] else ""
    return name or "unknown", ""


def id_of(*values: object) -> str:
    """Return an id that stands for these JSON values."""
    return digest(write_line(values).decode())
