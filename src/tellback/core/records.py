"""What readers yield, whatever the log format.

Text is passed on as the log has it: the indexer masks it, and adds the file and line.
Timestamps come from `tellback.core.times.parse_timestamp`.
"""

import hashlib
from enum import IntEnum
from typing import Literal, get_args

from msgspec import Struct

Role = Literal["user", "assistant", "system", "tool"]
Kind = Literal[
    "prompt", "reply", "plan", "summary", "thinking", "tool_call", "tool_result", "injected", "episode"
]
ToolAction = Literal["shell", "edit"]

# agent.db stores positions in these two, so they only ever grow at the end.
ROLES: tuple[Role, ...] = get_args(Role)
KINDS: tuple[Kind, ...] = get_args(Kind)

# What is embedded and stored whole. The other kinds are tool text, found by keyword.
DIALOGUE_KINDS: frozenset[Kind] = frozenset({"prompt", "reply", "plan", "summary", "episode"})

# The `tool` of Tellback's own journal, and of the sessions that it records there.
JOURNAL_TOOL = "tellback"

# An id this long is taken to be unique in the world. A shorter one is so only in its project or its log.
UNIQUE_ID_LENGTH = 16


def digest(*parts: str) -> str:
    """Return sixteen hex digits that stand for the parts. Message ids are made this way."""
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


class Message(Struct, kw_only=True, gc=False):
    """One entry of a conversation."""

    key: str
    """Names this record and block among all logs. Copies of a record share its key and are stored once."""
    session_id: str
    role: Role
    kind: Kind
    text: str
    timestamp: str | None = None
    uuid: str | None = None
    """The log's own id for the record, or `CONVERSATION#NUMBER` if it has only a number. Copies keep that."""
    other_keys: tuple[str, ...] = ()
    """Further keys under which the same message may turn up."""
    replaces: bool = False
    """Take the place of a stored message with this key, for logs that revise their records."""
    thread: str | None = None
    """The subagent that this belongs to. `session_id` is then its parent's."""
    tool_name: str | None = None
    tool_action: ToolAction | None = None
    call_id: str | None = None
    """Pairs a tool call with its result."""
    is_error: bool = False
    cwd: str | None = None
    """Where a shell or edit call ran."""
    details: str | None = None
    """Of an episode: its name, source and the like, as a JSON object."""
    branch: str | None = None
    """Set by the indexer on the first message after a `Session` that names a branch."""
    forks: tuple[str, ...] = ()
    """Of a prompt: names for its place in the conversation. A later prompt with one of them rewinds to it."""
    copy_of: str | None = None
    """The session of another tool from which this was imported. It is stored only while that one is not."""
    said_at: str = ""
    """Of such a copy: when its turn began in the original, which must be stored as far to take its place."""


SUMMED = "summed"
"""The variant of usage that adds up many responses, so that its size says nothing of a prompt's."""


class Usage(Struct, kw_only=True, gc=False):
    """The tokens of one model response. Of several with one key, that with most output is kept."""

    key: str
    session_id: str
    model: str
    timestamp: str | None = None
    input: int = 0
    """Without cache reads and cache writes."""
    output: int = 0
    """With reasoning."""
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    variant: str = ""
    """A way of serving the model that has its own price, such as `fast`."""
    message_key: str | None = None
    """A message of this response, already yielded. Without one it counts on the session's latest."""
    former_key: str | None = None
    """Its key in format 1, if that was another. A response stored under it is not counted again."""


class Session(Struct, kw_only=True, gc=False):
    """Facts about a session. Yield one before its first message; the first `cwd` picks the agent."""

    session_id: str
    cwd: str | None = None
    branch: str | None = None
    project: str | None = None
    """Names the agent where there is no `cwd`. With neither, the log's folder is the project."""


class Remote(Struct, kw_only=True, gc=False):
    """The git remote of a session's project. It helps to pick the agent, and is not stored."""

    session_id: str
    url: str
    is_pull_request: bool = False
    """It is only where the session opened one."""


class TitleRank(IntEnum):
    """Where a title came from. A title replaces one of the same or a lower rank."""

    SUMMARY = 1
    GENERATED = 2
    CUSTOM = 3


class Title(Struct, kw_only=True, gc=False):
    """Names a session, or else the session that holds a message, which may come in another log."""

    text: str
    rank: TitleRank = TitleRank.GENERATED
    session_id: str | None = None
    message_key: str | None = None


class Unknown(Struct, gc=False):
    """A record type that the reader has never heard of. Many of these mean that a format has moved on."""

    type: str


class ParseWarning(Struct, gc=False):
    """Something in a line could not be read, though the rest of it could. It is reported like a bad line."""

    reason: str


Record = Message | Usage | Session | Remote | Title | Unknown | ParseWarning
