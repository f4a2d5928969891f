"""Text to speech from a Wyoming server, such as Home Assistant's Piper."""

import socket
from typing import BinaryIO, cast
from urllib.parse import urlsplit

import numpy as np
from wyoming.audio import AudioChunk, AudioStop
from wyoming.event import read_event, write_event
from wyoming.tts import Synthesize, SynthesizeVoice

from tellback.voice.audio import Sound
from tellback.voice.extra import VoiceUnavailable

_WAIT_SECONDS = 60


class WyomingClient:
    """A connection for each sentence, so that the server may restart between any two."""

    def __init__(self, url: str, voice: str | None) -> None:
        self._url = url
        self._voice = SynthesizeVoice(name=voice) if voice else None

    def synthesize(self, sentence: str) -> Sound:
        address = urlsplit(self._url)
        try:
            with (
                socket.create_connection((address.hostname, address.port or 0), _WAIT_SECONDS) as connection,
                cast(BinaryIO, connection.makefile("rwb")) as stream,
            ):
                write_event(Synthesize(sentence, voice=self._voice).event(), stream)
                return _received(stream)
        except (OSError, ValueError, KeyError, AttributeError) as error:
            raise VoiceUnavailable(
                f"The Wyoming server at {self._url} did not speak ({error}). "
                "Start it, or correct voice.piper.url."
            ) from None

    def close(self) -> None:
        pass


def _received(stream: BinaryIO) -> Sound:
    chunks: list[AudioChunk] = []
    while (event := read_event(stream)) and not AudioStop.is_type(event.type):
        if event.type == "error":
            raise ValueError(event.data.get("text"))
        if AudioChunk.is_type(event.type):
            chunks.append(AudioChunk.from_event(event))
    if event is None or not chunks or chunks[0].width != 2:
        raise ValueError("it sent no whole 16-bit sound")
    frames = np.frombuffer(b"".join(chunk.audio for chunk in chunks), "<i2").reshape(-1, chunks[0].channels)
    return Sound((frames.mean(axis=1) / 32768).astype(np.float32), chunks[0].rate)
