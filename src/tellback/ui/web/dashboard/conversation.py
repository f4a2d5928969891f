"""Arranges messages as they are read: dialogue, folded runs of steps, and subagents."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import ClassVar

from tellback.core.results import Message
from tellback.ui.web.dashboard.steps import Step, first_line

SPOKEN_KINDS = frozenset({"prompt", "reply", "plan", "episode"})


@dataclass
class Said:
    shape: ClassVar[str] = "said"
    message: Message
    continued: bool = False
    """The same speaker said the one before, so the name is not repeated."""


@dataclass
class Run:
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


Block = Said | Run | Subagent


def arrange(messages: list[Message]) -> list[Block]:
    blocks: list[Block] = []
    # Kept across subagents, whose messages stand between the call that starts them and its result.
    open_calls: dict[str | None, Step] = {}
    for thread, group in groupby(messages, key=lambda message: message.thread):
        if thread is None:
            blocks += _thread_blocks(list(group), open_calls)
        else:
            own = list(group)
            task = first_line(own[0].content) if own[0].kind in ("prompt", "injected") else ""
            blocks.append(Subagent(thread, task, [message.id for message in own], _thread_blocks(own, {})))
    return blocks


def _thread_blocks(messages: list[Message], open_calls: dict[str | None, Step]) -> list[Block]:
    blocks: list[Block] = []
    last_spoken, run = None, None
    for message in messages:
        if message.kind in SPOKEN_KINDS:
            blocks.append(Said(message, continued=message.kind == last_spoken == "reply"))
            last_spoken, run = message.kind, None
        elif message.kind == "summary":
            blocks.append(Run([Step(message)]))
            last_spoken, run = None, None
        elif message.kind == "tool_result" and (call := open_calls.pop(_call_key(message), None)):
            call.result = message
        else:
            if run is None:
                run = Run()
                blocks.append(run)
            run.steps.append(Step(message))
            if message.kind == "tool_call":
                open_calls[_call_key(message)] = run.steps[-1]
    return blocks


def _call_key(message: Message) -> str | None:
    return message.call_id or message.tool_use
