"""Audio in and out: the queues of live sound, and WAV files. Samples are mono float32."""

import time
import wave
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from tellback.core.errors import InvalidInput

Samples = NDArray[np.float32]

HEARING_RATE = 16_000
"""What Whisper and the voice detector take."""
_POLL_SECONDS = 0.02
_BACKLOG_BLOCKS = 50_000  # a minute of even 64-frame periods
_GAP_SECONDS = 1.0
_STALL_SECONDS = 5.0
_CHIME_SECONDS, _CHIME_HERTZ = 0.12, 880

_OUTPUT_RATE = 22_050  # that of most Piper voices


class Sound(NamedTuple):
    samples: Samples
    rate: int

    def at(self, rate: int) -> Samples:
        return self.samples if rate == self.rate else soxr.resample(self.samples, self.rate, rate)


def silence(seconds: float, rate: int = HEARING_RATE) -> Samples:
    return np.zeros(int(seconds * rate), np.float32)


def chime() -> Sound:
    """Return a soft tone, too short for the voice detector to take for speech."""
    times = np.arange(int(_CHIME_SECONDS * _OUTPUT_RATE)) / _OUTPUT_RATE
    tone = 0.25 * np.hanning(len(times)) * np.sin(2 * np.pi * _CHIME_HERTZ * times)
    return Sound(tone.astype(np.float32), _OUTPUT_RATE)


class LiveAudio:
    """Two queues between a sound system's callback and the rest. The callback only copies."""

    def __init__(self) -> None:
        self.is_muted = False
        """While set, whatever is to be played is dropped."""
        self._speaking_rate = HEARING_RATE
        self._heard: deque[Samples] = deque(maxlen=_BACKLOG_BLOCKS)
        self._unplayed: deque[Samples] = deque()
        self._playing = silence(0)
        self._last_fill = time.monotonic()
        self._resampler = soxr.ResampleStream(HEARING_RATE, HEARING_RATE, 1)

    def read(self) -> Samples:
        """Wait for the next samples, at `HEARING_RATE`."""
        deadline = time.monotonic() + _GAP_SECONDS
        while not (heard := self._heard):
            if time.monotonic() > deadline:
                return silence(0)
            time.sleep(_POLL_SECONDS)
        blocks = [heard.popleft() for _ in range(len(heard))]
        samples: Samples = self._resampler.resample_chunk(np.concatenate(blocks))
        return samples

    def play(self, sound: Sound) -> None:
        """Queue it, without waiting."""
        self._unplayed.append(sound.at(self._speaking_rate))

    def finish_speaking(self, echo_seconds: float) -> None:
        """Wait until all is played and has died away, and forget what was heard meanwhile."""
        while self._unplayed or len(self._playing):
            if time.monotonic() - self._last_fill > _STALL_SECONDS:
                self._drop_unplayed()
            time.sleep(_POLL_SECONDS)
        time.sleep(echo_seconds)
        self._heard = deque(maxlen=_BACKLOG_BLOCKS)  # not cleared, as another thread may be reading it

    def _begin(self, *, input_rate: int, output_rate: int) -> None:
        """Set the rates, before each start of the callback: a server may come back with another rate."""
        self._drop_unplayed()
        self._speaking_rate = output_rate
        self._resampler = soxr.ResampleStream(input_rate, HEARING_RATE, 1)

    def _drop_unplayed(self) -> None:
        self._unplayed.clear()
        self._playing = silence(0)

    def _record(self, block: Samples) -> None:
        self._heard.append(block.copy())

    def _fill(self, block: Samples) -> None:
        self._last_fill = time.monotonic()
        if self.is_muted:
            self._drop_unplayed()
        if not len(self._playing) and self._unplayed:
            self._playing = self._unplayed.popleft()
        part, self._playing = self._playing[: len(block)], self._playing[len(block) :]
        block[: len(part)] = part
        block[len(part) :] = 0


def read_sound(path: Path) -> Sound:
    try:
        with path.open("rb") as file:
            channels, rate = soundfile.read(file, dtype="float32", always_2d=True)
    except soundfile.SoundFileError:
        raise InvalidInput(f"{path} is not a sound file; give a WAV file.") from None
    return Sound(channels.mean(axis=1), rate)


def to_pcm(samples: Samples) -> bytes:
    return (np.clip(np.nan_to_num(samples), -1, 1) * 32767).astype(np.int16).tobytes()


class FileAudio:
    """Audio from and to WAV files. `live` stands in for the side that has no file."""

    def __init__(self, source: Path | None, target: Path | None, live: LiveAudio | None) -> None:
        if source and target and target.exists() and source.samefile(target):
            raise InvalidInput("--output would overwrite --input; give another file.")
        self._live = live
        self._unread = read_sound(source).at(HEARING_RATE) if source else None
        self._file = target.open("wb") if target else None
        self._writer = wave.Wave_write(self._file) if self._file else None
        if self._writer:
            self._writer.setparams((1, 2, _OUTPUT_RATE, 0, "NONE", ""))

    def read(self) -> Samples | None:
        """Return the next samples, or None at the end of the recording."""
        if self._unread is None:
            return self._live.read() if self._live else None
        block, self._unread = np.split(self._unread, [HEARING_RATE // 10])
        return block if len(block) else None

    def play(self, sound: Sound) -> None:
        if self._writer and self._file:
            # Each write mends the header, so the file is whole at any time.
            self._writer.writeframes(to_pcm(sound.at(_OUTPUT_RATE)))
            self._file.flush()
        elif self._live:
            self._live.play(sound)

    def finish_speaking(self, echo_seconds: float) -> None:
        if self._live and not self._writer:
            self._live.finish_speaking(echo_seconds)

    def close(self) -> None:
        if self._writer and self._file:
            self._writer.close()
            self._file.close()


Audio = LiveAudio | FileAudio
