"""Each speaker's colour, the same in hits and in transcripts."""

from tellback.models import Message
from tellback.records import DIALOGUE_KINDS


def colour(message: Message) -> str:
    if message.is_error:
        return "red"
    if message.kind == "prompt" and not message.thread:
        return "green"
    if message.kind == "reply":
        return "blue"
    return "magenta" if message.kind in DIALOGUE_KINDS else "dim"
