"""How `tellback show` lays a conversation out for a person."""

import re
import shlex
from collections.abc import Iterator
from itertools import groupby

from tellback.core.prompts import questions_in, without_wrappers
from tellback.core.records import DIALOGUE_KINDS
from tellback.core.results import Message, Transcript
from tellback.core.text import counted
from tellback.features.sessions import resume_command
from tellback.ui.cli.output import Line, colour, show_arguments, suggestion
from tellback.ui.display import (
    QUESTION_TOOLS,
    body,
    local_time,
    one_line,
    origin,
    session_facts,
    session_range,
    session_title,
    speaker,
    without_repeated_answers,
)

_MOST_CALLS = 6
_CALL_CHARACTERS = 100
# The argument that says most about a call, best first. Failing those, its first one is shown.
_SUBJECTS = [
    re.compile(rf"(?im)\A(?:[\w-]+: .*\n)*?(?:{names}): (.+)")
    for names in ("pattern|query|url", r"\w*(?:path|file)s?")
]
_PATCHED_FILE = re.compile(r"^\*\*\* \w+ File: (.+)", re.MULTILINE)
_ITEM = re.compile(r" {0,12}(?:[-*+]|\d{1,3}\.) ")
_EMPHASIS = re.compile(r"(`[^`]+`|\*\*[^*]+\*\*)")


def transcript_lines(transcript: Transcript, *, full: bool) -> Iterator[Line]:
    """Yield the dialogue with the work between it folded, or with `full` every message whole."""
    session = transcript.session
    yield Line((session_title(session), "bold"))
    yield Line((session_facts(session), "dim"))
    yield Line((session_range(transcript), "dim"))
    if session.owner:
        yield Line((f"From {origin(session)}", "dim"))
    thread = next((each.thread for each in transcript.messages if each.id == transcript.focus), None)

    def is_open(message: Message) -> bool:
        is_said = message.kind in DIALOGUE_KINDS and message.kind != "summary"
        return full or message.id == transcript.focus or (is_said and message.thread in (None, thread))

    for are_open, messages in groupby(without_repeated_answers(transcript), is_open):
        if not are_open:
            yield from _folded(list(messages), thread, session.cwd)
            continue
        for message in messages:
            yield Line()
            yield from _message_lines(message, full=full, is_focus=message.id == transcript.focus)
    yield Line()
    if len(transcript.messages) < session.messages:
        yield suggestion("The whole session:", *show_arguments(session.session_id, session))
    if session.continues:
        yield suggestion("It continues:", *show_arguments(session.continues, session))
    if not session.owner and (command := resume_command(session)):
        yield Line(("Resume it:  ", "dim"), (shlex.join(command), "cyan"), fit="whole")
        yield suggestion("From another folder, or if its log is gone:", "resume", session.session_id)


def _folded(messages: list[Message], thread: str | None, cwd: str | None) -> Iterator[Line]:
    """Yield a line for each of the first calls and for each question, and one that counts the rest."""
    failed = {message.call_id for message in messages if message.is_error and message.call_id}
    own = [message for message in messages if message.thread in (None, thread)]
    calls = [each for each in own if each.kind == "tool_call" and each.tool_use not in QUESTION_TOOLS]
    shown = calls if len(calls) <= _MOST_CALLS else calls[: _MOST_CALLS - 1]
    for call in shown:
        yield Line(
            (f"{one_line(call.tool_use or 'Tool')}  ", "bold dim"),
            ("failed  " if call.call_id in failed else "", "red"),
            (_call_summary(call, cwd), "dim"),
            margin=("  · ", "dim"),
            fit="crop",
        )
    rest = {"more call": len(calls) - len(shown), "subagent message": len(messages) - len(own)}
    if counts := [counted(number, noun) for noun, number in rest.items() if number]:
        yield Line((f"… {', '.join(counts)}", "dim italic"), margin="  ")
    for message in own:
        if message.kind == "summary":
            yield Line(("… a summary of the conversation so far", "dim italic"), margin="  ")
        elif message.kind == "tool_call" and message.tool_use in QUESTION_TOOLS:
            for question in questions_in(message.content) or [_call_summary(message, cwd)]:
                yield Line(question, margin=("  ? ", "blue"))


def _call_summary(call: Message, cwd: str | None) -> str:
    files = _PATCHED_FILE.findall(call.content) if call.tool_action == "edit" else []
    text = one_line(", ".join(files) or call.content.strip().partition("\n")[0])
    if not call.tool_action:
        subject = next(filter(None, (each.search(call.content) for each in _SUBJECTS)), None)
        text = one_line(subject[1]) if subject else text.partition(": ")[2] or text
    if cwd and len(cwd) > 1:
        text = text.replace(f"{cwd}/", "").replace(f"{cwd}\\", "")
    return text if len(text) <= _CALL_CHARACTERS else text[: _CALL_CHARACTERS - 1] + "…"


def _message_lines(message: Message, *, full: bool, is_focus: bool) -> Iterator[Line]:
    # Tool text and subagents step back, so that the dialogue reads down the left edge.
    is_dialogue = message.kind in DIALOGUE_KINDS
    indent = ("    " if message.thread else "") + ("" if is_dialogue else "  ")
    margin = (f"{indent}┃ ", "yellow") if is_focus else (f"{indent}│ ", colour(message))
    time = local_time(message.timestamp) if is_dialogue or is_focus else ""
    yield Line(
        (speaker(message), f"bold {colour(message)}"),
        (f" · {time}" if time else "", "dim"),
        (" · this message" if is_focus else "", "bold yellow"),
        margin=indent,
    )
    text = body(message, full=True)[0]
    if message.kind == "prompt" and not (full or is_focus):
        text = without_wrappers(text) or text
    if is_dialogue:
        yield from _markdown_lines(text, margin)
    else:
        yield Line((text, "" if is_focus else "dim"), margin=margin)


def _markdown_lines(text: str, margin: tuple[str, str]) -> Iterator[Line]:
    """Yield Markdown with every sign kept, so that it can be copied. Code and tables are never wrapped."""
    is_code = False
    for row in text.split("\n"):
        is_fence = row.lstrip().startswith("```")
        is_code ^= is_fence
        if is_code or is_fence or row.startswith("|"):
            yield Line((row, "cyan" if is_code or is_fence else ""), margin=margin, fit="whole")
        elif row.startswith("#"):
            yield Line((row, "bold"), margin=margin)
        else:
            bullet = item[0] if (item := _ITEM.match(row)) else ""
            pieces = enumerate(_EMPHASIS.split(row[len(bullet) :]))
            spans = ((each, ("cyan" if each[0] == "`" else "bold") if n % 2 else "") for n, each in pieces)
            yield Line(bullet, *spans, margin=margin, fit="hang" if bullet else "wrap")
