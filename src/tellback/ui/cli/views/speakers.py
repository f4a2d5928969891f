"""Each speaker's colour, the same in hits and in transcripts."""

from tellback.core.records import DIALOGUE_KINDS
from tellback.core.results import Message


def colour(message: Message) -> str:
    if message.is_error:
        return "red"
    if message.kind == "prompt" and not message.thread:
        return "green"
    if message.kind == "reply":
        return "blue"
    return "magenta" if message.kind in DIALOGUE_KINDS else "dim"
