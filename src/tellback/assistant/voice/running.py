"""The two ways to run: listening, and speaking the answers to a file's queries."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tellback.assistant.chat.assistant import Assistant
from tellback.assistant.chat.query_file import answer_queries
from tellback.assistant.voice.config import VoiceConfig
from tellback.assistant.voice.extra import VoiceUnavailable
from tellback.assistant.voice.loop import Conversation, Report, Speaker
from tellback.assistant.voice.parts import open_audio, open_synthesizer
from tellback.assistant.voice.whisper import Whisper
from tellback.core.errors import TellbackError


def listen(
    config: VoiceConfig, assistant: Assistant, report: Report, source: Path | None, target: Path | None
) -> None:
    settings, notify = config.settings, partial(report, "problem")
    with (
        open_synthesizer(settings.piper, notify) as synthesizer,
        open_audio(settings, notify, source=source, target=target) as audio,
    ):
        whisper = Whisper(settings.whisper, notify)
        _warm_up(assistant, notify)
        # What was said while the models loaded is stale by now.
        audio.finish_speaking(0)
        speaker = Speaker(config, audio, synthesizer, report)
        conversation = Conversation(config, audio, whisper, assistant, speaker, report)
        conversation.run()
    if not conversation.asked:
        notify(f"{source} holds no question that opens with {config.wake.own[0]!r}.")
    if conversation.failed:
        raise VoiceUnavailable(f"{conversation.failed} of {conversation.asked} questions got no answer.")


def speak_queries(
    config: VoiceConfig, assistant: Assistant, report: Report, queries: Path, target: Path | None
) -> None:
    notify = partial(report, "problem")
    with (
        open_synthesizer(config.settings.piper, notify) as synthesizer,
        open_audio(config.settings, notify, target=target, listens=False) as audio,
    ):
        _warm_up(assistant, notify)
        speaker = Speaker(config, audio, synthesizer, report)
        report("listening", "")
        answer_queries(queries, assistant, stop=threading.Event(), on_answer=speaker.speak_along)


def _warm_up(assistant: Assistant, notify: Callable[[str], None]) -> None:
    """At boot Ollama may start later than this does."""
    try:
        assistant.warm_up()
    except TellbackError as error:
        notify(str(error))
