"""What every kind of audio has in common. Samples are mono float32."""

import time
from abc import ABC, abstractmethod
from collections import deque
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]

HEARING_RATE = 16_000
"""What Whisper and the voice detector take."""
_POLL_SECONDS = 0.02
_BACKLOG_BLOCKS = 50_000  # a minute of even 64-frame periods
_GAP_SECONDS = 1.0
_STALL_SECONDS = 5.0


class Sound(NamedTuple):
    samples: Samples
    rate: int

    def at(self, rate: int) -> Samples:
        return self.samples if rate == self.rate else soxr.resample(self.samples, self.rate, rate)


def silence(seconds: float, rate: int = HEARING_RATE) -> Samples:
    return np.zeros(int(seconds * rate), np.float32)


class Audio(ABC):
    @abstractmethod
    def read(self) -> Samples | None:
        """Wait for the next samples, at `HEARING_RATE`. None is the end of a recording."""

    @abstractmethod
    def play(self, sound: Sound) -> None:
        """Queue it, without waiting."""

    @abstractmethod
    def finish_speaking(self, echo_seconds: float) -> None:
        """Wait until all is played and has died away, and forget what was heard meanwhile."""

    @abstractmethod
    def close(self) -> None: ...


class LiveAudio(Audio):
    """Two queues between a sound system's callback and the rest. The callback only copies."""

    def __init__(self) -> None:
        self._speaking_rate = HEARING_RATE
        self._heard: deque[Samples] = deque(maxlen=_BACKLOG_BLOCKS)
        self._unplayed: deque[Samples] = deque()
        self._playing = silence(0)
        self._last_fill = time.monotonic()
        self._resampler = soxr.ResampleStream(HEARING_RATE, HEARING_RATE, 1)

    def read(self) -> Samples:
        deadline = time.monotonic() + _GAP_SECONDS
        while not self._heard:
            if time.monotonic() > deadline:
                return silence(0)
            time.sleep(_POLL_SECONDS)
        blocks = [self._heard.popleft() for _ in range(len(self._heard))]
        samples: Samples = self._resampler.resample_chunk(np.concatenate(blocks))
        return samples

    def play(self, sound: Sound) -> None:
        self._unplayed.append(sound.at(self._speaking_rate))

    def finish_speaking(self, echo_seconds: float) -> None:
        while self._unplayed or len(self._playing):
            if time.monotonic() - self._last_fill > _STALL_SECONDS:
                self._drop_unplayed()
            time.sleep(_POLL_SECONDS)
        time.sleep(echo_seconds)
        self._heard.clear()

    def _begin(self, *, input_rate: int, output_rate: int) -> None:
        """Call it before the callback starts. A server may come back with another rate."""
        self._drop_unplayed()
        self._speaking_rate = output_rate
        self._resampler = soxr.ResampleStream(input_rate, HEARING_RATE, 1)

    def _drop_unplayed(self) -> None:
        self._unplayed.clear()
        self._playing = silence(0)

    def _take(self, block: Samples) -> None:
        self._heard.append(block.copy())

    def _fill(self, block: Samples) -> None:
        self._last_fill = time.monotonic()
        if not len(self._playing) and self._unplayed:
            self._playing = self._unplayed.popleft()
        part, self._playing = self._playing[: len(block)], self._playing[len(block) :]
        block[: len(part)] = part
        block[len(part) :] = 0
