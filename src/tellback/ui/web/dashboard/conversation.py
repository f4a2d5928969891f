"""Lays a session out for reading: turns of dialogue, folded runs of steps, and subagents.

A long session is cut into parts that load as the reader scrolls.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import ClassVar

from tellback.core.patches import FileChange, parse_patch
from tellback.core.results import Message, Session
from tellback.core.text import counted
from tellback.search.snippets import Marker
from tellback.team_library import AnyLibrary
from tellback.ui.display import kind_label, one_line, safe

_LINE_LENGTH = 160
_MOST_NAMES = 3
_DESCRIPTIVE_ARGUMENTS = ("description", "pattern", "query", "url", "file_path", "path", "subject")
_TAGS_AND_STARS = re.compile(r"</?[\w-]{1,40}>|\*\*")
_DIFF_STYLES = {"+": "added", "-": "removed", "@": "gap", "*": "file"}

_TURN_KINDS = frozenset({"prompt", "reply", "plan", "episode"})

_PART_SIZE = 120
_LEAD = 15
_TRAIL = 30
"""Messages before and after the one asked for. They are few, so that it shows soon; more load after it."""
_SLACK = 60
"""How far an edge may move, so that it splits no run of steps."""


@dataclass
class View:
    """How a conversation is shown."""

    focus: str | None = None
    """The id of the message that was linked to."""
    marker: Marker | None = None
    """Finds in that message what was searched for."""
    full: bool = False
    """Nothing is shortened."""
    served: bool = True
    """It comes from the server, which can be asked for more."""


@dataclass
class Step:
    """A tool call with its result, or one piece of thinking, injected text or summary."""

    message: Message
    result: Message | None = None

    @property
    def ids(self) -> list[str]:
        return [message.id for message in (self.message, self.result) if message]

    @property
    def failed(self) -> bool:
        return (self.result or self.message).is_error

    @property
    def action(self) -> str:
        """`shell`, `edit`, `tool_call` for any other call, or else the message's kind."""
        is_call = self.message.kind == "tool_call"
        return (self.message.tool_action if is_call else None) or self.message.kind

    @property
    def name(self) -> str:
        if self.message.kind == "tool_call":
            return one_line(self.message.tool_use or "Tool")
        return kind_label(self.message)

    @cached_property
    def changes(self) -> list[FileChange]:
        return parse_patch(self.message.content) if self.action == "edit" else []

    @property
    def applied_changes(self) -> list[FileChange]:
        return [] if self.failed else self.changes

    @property
    def added(self) -> int:
        return sum(len(change.added) for change in self.applied_changes)

    @property
    def removed(self) -> int:
        return sum(len(change.removed) for change in self.applied_changes)

    @property
    def gist(self) -> str:
        text = self.message.content
        if self.changes:
            return _names([change.path for change in self.changes])
        if self.action == "shell":
            return _first_line(text.removeprefix("# "))
        if self.action == "tool_call":
            arguments = dict(line.partition(": ")[::2] for line in reversed(text[:4000].split("\n")))
            name = next((name for name in _DESCRIPTIVE_ARGUMENTS if arguments.get(name)), None)
            if name:
                return _file_name(arguments[name]) if name == "file_path" else _first_line(arguments[name])
        lines = _TAGS_AND_STARS.sub("", text[:2000]).strip().split("\n")
        # Injected text often starts with ids; the first line of words says more.
        return _first_line(next((line for line in lines if " " in line.strip()), lines[0]))


def summarise(steps: list[Step]) -> str:
    """Describe steps in a line, such as "Edited cart.py, ran 2 commands, used Grep"."""
    actions = Counter(step.action for step in steps)
    edited = [change.path for step in steps for change in step.applied_changes]
    tools = Counter(
        step.name for step in steps if step.action in ("tool_call", "edit") and not step.applied_changes
    )
    used = [name if count == 1 else f"{name} ×{count}" for name, count in tools.most_common()]
    parts = [
        f"edited {_names(edited)}" if edited else "",
        f"ran {counted(actions['shell'], 'command')}" if actions["shell"] else "",
        f"used {_listed(used)}" if used else "",
    ]
    text = ", ".join(filter(None, parts)) or ", ".join(dict.fromkeys(step.name.lower() for step in steps))
    if not edited and (command := next((step for step in steps if step.action == "shell"), None)):
        text += f" · {command.gist}"
    return text[:1].upper() + text[1:]


def diff_lines(patch: str) -> list[tuple[str, str]]:
    """Return each line of a stored patch, with the name of its style."""
    return [
        (_DIFF_STYLES.get(line[:1], "same"), line.removeprefix("*** ")) for line in safe(patch).split("\n")
    ]


def _first_line(text: str) -> str:
    line = one_line(text.lstrip()[: _LINE_LENGTH + 1].partition("\n")[0])
    return line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "…"


def _file_name(path: str) -> str:
    return _first_line(path.replace("\\", "/").rpartition("/")[2])


def _names(paths: list[str]) -> str:
    return _listed([_file_name(path) for path in dict.fromkeys(paths)])


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


@dataclass
class Turn:
    shape: ClassVar[str] = "turn"
    message: Message
    continued: bool = False
    """The same speaker said the one before, so the name is not repeated."""


@dataclass
class StepRun:
    shape: ClassVar[str] = "run"
    steps: list[Step] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        return [id for step in self.steps for id in step.ids]


@dataclass
class Subagent:
    shape: ClassVar[str] = "subagent"
    thread: str
    task: str
    ids: list[str]
    blocks: list["Block"]


Block = Turn | StepRun | Subagent


def arrange(messages: list[Message]) -> list[Block]:
    blocks: list[Block] = []
    # Kept across subagents, whose messages stand between the call that starts them and its result.
    open_calls: dict[str | None, Step] = {}
    for thread, group in groupby(messages, key=lambda message: message.thread):
        if thread is None:
            blocks += _thread_blocks(list(group), open_calls)
        else:
            own = list(group)
            task = _first_line(own[0].content) if own[0].kind in ("prompt", "injected") else ""
            blocks.append(Subagent(thread, task, [message.id for message in own], _thread_blocks(own, {})))
    return blocks


def _thread_blocks(messages: list[Message], open_calls: dict[str | None, Step]) -> list[Block]:
    blocks: list[Block] = []
    last_turn, run = None, None
    for message in messages:
        if message.kind in _TURN_KINDS:
            blocks.append(Turn(message, continued=message.kind == last_turn == "reply"))
            last_turn, run = message.kind, None
        elif message.kind == "summary":
            blocks.append(StepRun([Step(message)]))
            last_turn, run = None, None
        elif message.kind == "tool_result" and (call := open_calls.pop(_call_key(message), None)):
            call.result = message
        else:
            if run is None:
                run = StepRun()
                blocks.append(run)
            run.steps.append(Step(message))
            if message.kind == "tool_call":
                open_calls[_call_key(message)] = run.steps[-1]
    return blocks


def _call_key(message: Message) -> str | None:
    return message.call_id or message.tool_use


@dataclass
class Part:
    session: Session
    messages: list[Message]
    has_earlier: bool
    next: str | None
    """The id of the message after these."""


@dataclass
class Pager:
    """Cuts a session into parts.

    A part is named by messages, not by positions: a subagent at work adds messages in the middle.
    """

    library: AnyLibrary
    agent: str | None
    session_id: str

    def around(self, id: str) -> Part:
        position = self._position(id)
        return self._part(max(0, position - _LEAD), position + _TRAIL, loose_start=True, loose_stop=True)

    def last(self) -> Part:
        total = self.library.show(self.session_id, limit=1, agent=self.agent).session.messages
        return self._part(max(0, total - _PART_SIZE), total, loose_start=True, loose_stop=True)

    def between(self, start: str | None, stop: str | None, last: str | None = None) -> Part:
        """Return the part from `start` to just before `stop`. With neither, the first part.

        Without `stop` it reaches at least to `last`, so that a part that grows loses nothing that is shown.
        """
        first = self._position(start) if start else 0
        if not stop:
            shown = self._position(last) + 1 if last else 0
            return self._part(first, max(first + _PART_SIZE, shown), loose_stop=True)
        end = self._position(stop)
        return self._part(first if start else max(0, end - _PART_SIZE), end, loose_start=not start)

    def _position(self, id: str) -> int:
        return self.library.show(id, around=0, limit=1, agent=self.agent).offset

    def _part(self, start: int, stop: int, *, loose_start: bool = False, loose_stop: bool = False) -> Part:
        low = max(0, start - _SLACK * loose_start)
        high = stop + _SLACK * loose_stop
        found = self.library.show(self.session_id, offset=low, limit=high - low + 1, agent=self.agent)
        messages = dict(enumerate(found.messages, low))
        start = _best_edge(messages, range(start, low - 1, -1))
        stop = _best_edge(messages, range(stop, high + 1))
        following = messages[stop].id if stop in messages else None
        return Part(found.session, found.messages[start - low : stop - low], start > 0, following)


def _best_edge(messages: dict[int, Message], positions: range) -> int:
    """Choose where to cut: the nearest end or turn of dialogue, or else not between a call and its result."""

    def harm(position: int) -> int:
        message = messages.get(position)
        if position == 0 or message is None:
            return 0
        if message.kind in _TURN_KINDS:
            return 1 if message.thread else 0
        return 3 if message.kind == "tool_result" else 2

    return min(positions, key=harm)
