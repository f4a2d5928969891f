"""Text to speech from a Wyoming server, such as Home Assistant's Piper."""

import asyncio
from urllib.parse import urlsplit

import numpy as np
from wyoming.audio import AudioChunk, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.tts import Synthesize, SynthesizeVoice

from tellback.assistant.voice.audio import Sound
from tellback.assistant.voice.extra import VoiceUnavailable

_WAIT_SECONDS = 60


class WyomingClient:
    """A connection for each sentence, so that the server may restart between any two."""

    def __init__(self, url: str, voice: str | None) -> None:
        self._url = url
        self._voice = SynthesizeVoice(name=voice) if voice else None

    def synthesize(self, sentence: str) -> Sound:
        try:
            # Not the library's blocking calls, which swallow a Ctrl-C that comes while they wait.
            return asyncio.run(asyncio.wait_for(self._exchange(sentence), _WAIT_SECONDS))
        except (OSError, EOFError, ValueError, KeyError, AttributeError) as error:
            reason = str(error) or f"no sound in {_WAIT_SECONDS} seconds"
            raise VoiceUnavailable(
                f"The Wyoming server at {self._url} did not speak ({reason}). "
                "Start it, or correct voice.piper.url."
            ) from None

    def close(self) -> None:
        pass

    async def _exchange(self, sentence: str) -> Sound:
        address = urlsplit(self._url)
        async with AsyncTcpClient(address.hostname or "", address.port or 0) as client:
            await client.write_event(Synthesize(sentence, voice=self._voice).event())
            return await _received(client)


async def _received(client: AsyncTcpClient) -> Sound:
    chunks: list[AudioChunk] = []
    while (event := await client.read_event()) and not AudioStop.is_type(event.type):
        if event.type == "error":
            raise ValueError(event.data.get("text"))
        if AudioChunk.is_type(event.type):
            chunks.append(AudioChunk.from_event(event))
    if event is None or not chunks or chunks[0].width != 2:
        raise ValueError("it sent no whole 16-bit sound")
    frames = np.frombuffer(b"".join(chunk.audio for chunk in chunks), "<i2").reshape(-1, chunks[0].channels)
    return Sound((frames.mean(axis=1) / 32768).astype(np.float32), chunks[0].rate)
