"""What happens between two turns of dialogue, and how to say it in a line."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from tellback.core.patches import FileChange, parse_patch
from tellback.core.results import Message
from tellback.core.text import counted
from tellback.ui.display import one_line, safe, speaker

_LINE_LENGTH = 160
_MOST_NAMES = 3
_TELLING_ARGUMENTS = ("description", "pattern", "query", "url", "file_path", "path", "subject")
_TAGS_AND_STARS = re.compile(r"</?[\w-]{1,40}>|\*\*")
_DIFF_STYLES = {"+": "added", "-": "removed", "@": "gap", "*": "file"}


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
        return speaker(self.message).removesuffix(" (subagent)")

    @cached_property
    def changes(self) -> list[FileChange]:
        return parse_patch(self.message.content) if self.action == "edit" else []

    @property
    def made(self) -> list[FileChange]:
        return [] if self.failed else self.changes

    @property
    def added(self) -> int:
        return sum(len(change.added) for change in self.made)

    @property
    def removed(self) -> int:
        return sum(len(change.removed) for change in self.made)

    @property
    def gist(self) -> str:
        text = self.message.content
        if self.changes:
            return _names([change.path for change in self.changes])
        if self.action == "shell":
            return first_line(text.removeprefix("# "))
        if self.action == "tool_call":
            arguments = dict(line.partition(": ")[::2] for line in reversed(text[:4000].split("\n")))
            name = next((name for name in _TELLING_ARGUMENTS if arguments.get(name)), None)
            if name:
                return _file_name(arguments[name]) if name == "file_path" else first_line(arguments[name])
        lines = _TAGS_AND_STARS.sub("", text[:2000]).strip().split("\n")
        # Injected text often starts with ids; the first line of words says more.
        return first_line(next((line for line in lines if " " in line.strip()), lines[0]))


def summarise(steps: list[Step]) -> str:
    """Such as "Edited cart.py, ran 2 commands, used Grep"."""
    actions = Counter(step.action for step in steps)
    edited = [change.path for step in steps for change in step.made]
    tools = Counter(step.name for step in steps if step.action in ("tool_call", "edit") and not step.made)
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
    """Each line of a stored patch, with the name of its style."""
    return [
        (_DIFF_STYLES.get(line[:1], "same"), line.removeprefix("*** ")) for line in safe(patch).split("\n")
    ]


def first_line(text: str) -> str:
    line = one_line(text.lstrip()[: _LINE_LENGTH + 1].partition("\n")[0])
    return line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "…"


def _file_name(path: str) -> str:
    return first_line(path.replace("\\", "/").rpartition("/")[2])


def _names(paths: list[str]) -> str:
    return _listed([_file_name(path) for path in dict.fromkeys(paths)])


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")
