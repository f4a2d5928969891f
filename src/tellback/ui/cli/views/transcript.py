"""A transcript on a terminal. Its plain and Markdown forms are in `tellback.ui.display`."""

from collections.abc import Iterator

from tellback.core.records import DIALOGUE_KINDS
from tellback.core.results import Message, Transcript
from tellback.ui import display
from tellback.ui.cli.output import Line, suggestion
from tellback.ui.cli.views.hits import show_arguments
from tellback.ui.cli.views.speakers import colour


def transcript_lines(transcript: Transcript, *, full: bool) -> Iterator[Line]:
    session = transcript.session
    yield Line((display.session_title(session), "bold"))
    yield Line((display.session_facts(session), "dim"))
    yield Line((display.place(transcript), "dim"))
    if session.owner:
        yield Line((f"From {display.origin(session)}", "dim"))
    for message in transcript.messages:
        yield Line()
        yield from _message_lines(message, full=full, is_focus=message.id == transcript.focus)
    yield Line()
    if len(transcript.messages) < session.messages:
        yield suggestion("The whole session:", *show_arguments(session.session_id, session))
    if session.continues:
        yield suggestion("It continues:", *show_arguments(session.continues, session))


def is_shortened(transcript: Transcript) -> bool:
    others = (message for message in transcript.messages if message.id != transcript.focus)
    return any(display.body(message, full=False)[1] for message in others)


def _message_lines(message: Message, *, full: bool, is_focus: bool) -> Iterator[Line]:
    # Tool text and subagents step back, so that the dialogue reads down the left edge.
    is_dialogue = message.kind in DIALOGUE_KINDS
    indent = ("    " if message.thread else "") + ("" if is_dialogue else "  ")
    margin = (f"{indent}┃ ", "yellow") if is_focus else (f"{indent}│ ", colour(message))
    time = display.local_time(message.timestamp) if is_dialogue or is_focus else ""
    yield Line(
        (display.speaker(message), f"bold {colour(message)}"),
        (f" · {time}" if time else "", "dim"),
        (" · this message" if is_focus else "", "bold yellow"),
        margin=indent,
    )
    text, note = display.body(message, full=full or is_focus)
    yield Line((text, "" if is_dialogue or is_focus else "dim"), margin=margin)
    if note:
        yield Line((f"… {note}", "dim italic"), margin=margin)
