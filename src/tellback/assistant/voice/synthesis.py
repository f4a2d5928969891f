"""Text to speech, with the Piper program or a Wyoming server."""

import asyncio
import os
import queue
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

import numpy as np
from wyoming.audio import AudioChunk, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.tts import Synthesize, SynthesizeVoice

from tellback.assistant.voice import VoiceUnavailable
from tellback.assistant.voice.audio import Sound, read_sound
from tellback.assistant.voice.config import PiperSettings, is_name

DEFAULT_VOICE = "en_US-ljspeech-medium"
"""Its recordings are in the public domain. Many other voices are for non-commercial use only."""
_VOICES = "rhasspy/piper-voices"
_VOICE_NAME = re.compile(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)")
_PIPER_SECONDS = 120

_WYOMING_SECONDS = 60


class PiperProgram:
    """Speaks with the Piper program. It is GPL, so it is run and never imported.

    It loads its voice once, reads a sentence a line, and names the WAV file that it has written for each.
    """

    def __init__(self, settings: PiperSettings, notify: Callable[[str], None]) -> None:
        program = shutil.which(settings.program or "piper")
        if program is None:
            raise VoiceUnavailable(
                f"There is no program {settings.program or 'piper'}. Run `pipx install piper-tts`, or set "
                "voice.piper.program to its path, or voice.piper.url to a Wyoming server."
            )
        voice = _voice_file(settings.voice or DEFAULT_VOICE, notify)
        self._folder = tempfile.TemporaryDirectory(prefix="tellback-piper-")
        self._command = [os.path.abspath(program), "--model", voice, "--output_dir", self._folder.name]
        self._process: subprocess.Popen[bytes] | None = None

    def synthesize(self, sentence: str) -> Sound:
        if self._process is None or self._process.poll() is not None:
            self._start()
        assert self._process
        assert self._process.stdin
        with suppress(OSError):  # if it has ended, its last words say why
            self._process.stdin.write(" ".join(sentence.split()).encode(errors="ignore") + b"\n")
        path = self._next_file()
        sound = read_sound(path)
        path.unlink()
        return sound

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def _start(self) -> None:
        self._stop()
        self._process = subprocess.Popen(
            self._command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self._folder.name,
            env=os.environ | {"PYTHONUTF8": "1"},
        )
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=_queue_lines, args=(self._process.stdout, self._lines), daemon=True).start()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.kill()
            process.wait()
            process.stdin.close()

    def _next_file(self) -> Path:
        last = "it ended without a word"
        try:
            while (line := self._lines.get(timeout=_PIPER_SECONDS)) is not None:
                name = re.search(r"\d+\.wav$", line)
                if name and (path := Path(self._folder.name, name[0])).exists():
                    return path
                last = line or last
        except queue.Empty:
            last = f"it gave no sound in {_PIPER_SECONDS} seconds"
        self._stop()
        raise VoiceUnavailable(f"Piper failed: {last.rstrip('.')}. Check voice.piper.program and its voice.")


def _queue_lines(stream: IO[bytes], lines: "queue.SimpleQueue[str | None]") -> None:
    with stream:
        for line in stream:
            lines.put(line.decode(errors="replace").strip())
    lines.put(None)


def _voice_file(voice: str, notify: Callable[[str], None]) -> str:
    if not is_name(voice):
        if not (os.path.isfile(voice) and os.path.isfile(f"{voice}.json")):
            raise VoiceUnavailable(f"Piper needs {voice} and {voice}.json; correct voice.piper.voice.")
        return voice
    advice = f"Set voice.piper.voice to a name such as {DEFAULT_VOICE}, or to the path of an .onnx file."
    if not (parts := _VOICE_NAME.fullmatch(voice)):
        raise VoiceUnavailable(f"{voice!r} is not a Piper voice. {advice}")
    from huggingface_hub import hf_hub_download

    def fetch(*, is_local: bool) -> str:
        name = f"{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{voice}.onnx"
        hf_hub_download(_VOICES, f"{name}.json", local_files_only=is_local)
        return str(hf_hub_download(_VOICES, name, local_files_only=is_local))

    with suppress(OSError):
        return fetch(is_local=True)
    notify(f"Downloading the Piper voice {voice}, once.")
    try:
        return fetch(is_local=False)
    except Exception as error:  # the hub's client passes on those of its HTTP library
        raise VoiceUnavailable(f"{voice} cannot be downloaded ({type(error).__name__}). {advice}") from None


class WyomingClient:
    """Speaks with a Wyoming server, such as Home Assistant's Piper.

    Each sentence has a connection of its own, so that the server may restart between any two.
    """

    def __init__(self, url: str, voice: str | None) -> None:
        self._url = url
        self._voice = SynthesizeVoice(name=voice) if voice else None

    def synthesize(self, sentence: str) -> Sound:
        try:
            # Not the library's blocking calls, which swallow a Ctrl-C that comes while they wait.
            return asyncio.run(asyncio.wait_for(self._exchange(sentence), _WYOMING_SECONDS))
        except (OSError, EOFError, ValueError, KeyError, AttributeError) as error:
            reason = str(error) or f"no sound in {_WYOMING_SECONDS} seconds"
            raise VoiceUnavailable(
                f"The Wyoming server at {self._url} did not speak ({reason}). "
                "Start it, or correct voice.piper.url."
            ) from None

    async def _exchange(self, sentence: str) -> Sound:
        address = urlsplit(self._url)
        chunks: list[AudioChunk] = []
        async with AsyncTcpClient(address.hostname or "", address.port or 0) as client:
            await client.write_event(Synthesize(sentence, voice=self._voice).event())
            while (event := await client.read_event()) and not AudioStop.is_type(event.type):
                if event.type == "error":
                    raise ValueError(event.data.get("text"))
                if AudioChunk.is_type(event.type):
                    chunks.append(AudioChunk.from_event(event))
        if event is None or not chunks or chunks[0].width != 2:
            raise ValueError("it sent no whole 16-bit sound")
        pcm = np.frombuffer(b"".join(chunk.audio for chunk in chunks), "<i2").reshape(-1, chunks[0].channels)
        return Sound((pcm.mean(axis=1) / 32768).astype(np.float32), chunks[0].rate)


Synthesizer = PiperProgram | WyomingClient


@contextmanager
def open_synthesizer(settings: PiperSettings, notify: Callable[[str], None]) -> Iterator[Synthesizer]:
    url = settings.url
    opened = (
        nullcontext(WyomingClient(url, settings.voice)) if url else closing(PiperProgram(settings, notify))
    )
    with opened as synthesizer:
        # The first sentence loads the voice, and shows a fault before anyone has asked.
        synthesizer.synthesize("Ready.")
        yield synthesizer
