"""Opens the audio and the synthesizer that the settings ask for."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tellback.assistant.voice.audio import Audio
from tellback.assistant.voice.config import PiperSettings, VoiceSettings
from tellback.assistant.voice.device_audio import DeviceAudio
from tellback.assistant.voice.file_audio import FileAudio
from tellback.assistant.voice.jack_audio import JackAudio
from tellback.assistant.voice.piper import PiperProgram
from tellback.assistant.voice.wyoming_client import WyomingClient

Synthesizer = PiperProgram | WyomingClient


@contextmanager
def open_audio(
    settings: VoiceSettings,
    notify: Callable[[str], None],
    *,
    source: Path | None = None,
    target: Path | None = None,
    listens: bool = True,
) -> Iterator[Audio]:
    """`source` and `target` are files that take the place of the microphone and the speakers."""
    listens = listens and source is None
    with ExitStack() as stack:
        live: Audio | None = None
        if listens or target is None:
            jack = settings.jack
            live = JackAudio(jack, notify, listens=listens) if jack else DeviceAudio(listens=listens)
            stack.callback(live.close)
        if live and not (source or target):
            yield live
        else:
            yield stack.enter_context(closing(FileAudio(source, target, live)))


@contextmanager
def open_synthesizer(settings: PiperSettings, notify: Callable[[str], None]) -> Iterator[Synthesizer]:
    synthesizer = (
        WyomingClient(settings.url, settings.voice) if settings.url else PiperProgram(settings, notify)
    )
    try:
        # The first sentence loads the voice, and shows a fault before anyone has asked.
        synthesizer.synthesize("Ready.")
        yield synthesizer
    finally:
        synthesizer.close()
