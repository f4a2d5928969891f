"""Tries each part of the assistant on its own, so that one run names all that is missing."""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tellback.assistant.chat.assistant import Assistant
from tellback.assistant.voice import VoiceUnavailable
from tellback.assistant.voice.audio import HEARING_RATE, Audio, Sound, silence
from tellback.assistant.voice.config import VoiceConfig, VoiceSettings, WhisperSettings
from tellback.assistant.voice.devices import JackAudio, is_jack_running, open_audio
from tellback.assistant.voice.recognition import Whisper
from tellback.assistant.voice.synthesis import DEFAULT_VOICE, open_synthesizer
from tellback.core.errors import TellbackError
from tellback.core.files import make_private_folder

_LISTEN_SECONDS = 3
_SILENT = 1e-4  # -80 dB: even a quiet room is louder
_QUESTION = "what time is it?"


class Finding(NamedTuple):
    part: str
    is_ok: bool
    text: str


def write_starter(path: Path) -> bool:
    """Write a first configuration. Return False if there is such a file already."""
    defaults = VoiceSettings()
    voice: dict[str, Any] = {
        "wake": [defaults.wake],
        "whisper": {"model": WhisperSettings().model, "language": WhisperSettings().language},
        "piper": {"voice": DEFAULT_VOICE},
    }
    if is_jack_running():
        voice["jack"] = {"inputs": None, "outputs": None}
    make_private_folder(path.parent)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(json.dumps({"voice": voice}, indent=2) + "\n")
    except FileExistsError:
        return False
    return True


class Check:
    def __init__(self, config: VoiceConfig, assistant: Assistant, notify: Callable[[str], None]) -> None:
        self._settings, self._wake = config.settings, config.wake
        self._assistant, self._notify = assistant, notify
        self._spoken: Sound | None = None

    def findings(self) -> Iterator[Finding]:
        yield from self._audio()
        yield _tried("Piper", self._piper)
        yield _tried("Whisper", self._whisper)
        yield _tried("Model", self._assistant.check)

    def _audio(self) -> Iterator[Finding]:
        try:
            with open_audio(self._settings, lambda notice: None) as audio:
                if isinstance(audio, JackAudio) and audio.problem:
                    raise VoiceUnavailable(f"{audio.problem} Start what is missing, or correct voice.jack.")
                opened = (
                    "JACK's ports are connected." if self._settings.jack else "The default device is open."
                )
                yield Finding("Audio", True, opened)
                yield _tried("Microphone", lambda: self._level(audio))
        except VoiceUnavailable as error:
            yield Finding("Audio", False, str(error))

    def _level(self, audio: Audio) -> str:
        self._notify(f"Say something; listening for {_LISTEN_SECONDS} seconds.")
        count, peak = 0, 0.0
        while count < _LISTEN_SECONDS * HEARING_RATE:
            samples = audio.read()
            if samples is None or not len(samples):
                count += HEARING_RATE  # what an empty read has waited
                continue
            count, peak = count + len(samples), max(peak, float(np.abs(samples).max()))
        if peak < _SILENT:
            raise VoiceUnavailable("Only silence came. Unmute the microphone, or choose another input.")
        return f"The loudest sound was {20 * math.log10(peak):.0f} dB; speech should reach -30."

    def _piper(self) -> str:
        with open_synthesizer(self._settings.piper, self._notify) as synthesizer:
            self._spoken = synthesizer.synthesize(f"{self._wake.own[0]}, {_QUESTION}")
        return f"It made {len(self._spoken.samples) / self._spoken.rate:.1f} seconds of speech."

    def _whisper(self) -> str:
        whisper = Whisper(self._settings.whisper, self._notify)
        if self._spoken is None:
            whisper.transcribe(silence(1))
            return "The model runs."
        heard = whisper.transcribe(self._spoken.at(HEARING_RATE))
        if self._wake.after(heard) is None:
            return f"It heard Piper say {heard!r}, without the wake phrase. Add that spelling to voice.wake."
        return f"It heard Piper say {heard!r}."


def _tried(part: str, attempt: Callable[[], str]) -> Finding:
    try:
        return Finding(part, True, attempt())
    except TellbackError as error:
        return Finding(part, False, str(error))
