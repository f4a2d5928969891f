"""Audio from and to WAV files."""

import wave
from pathlib import Path

import numpy as np
import soundfile

from tellback.assistant.voice.audio import HEARING_RATE, Audio, Samples, Sound
from tellback.core.errors import InvalidInput

_OUTPUT_RATE = 22_050  # that of most Piper voices


def read_sound(path: Path) -> Sound:
    try:
        with path.open("rb") as file:
            channels, rate = soundfile.read(file, dtype="float32", always_2d=True)
    except soundfile.SoundFileError:
        raise InvalidInput(f"{path} is not a sound file; give a WAV file.") from None
    return Sound(channels.mean(axis=1), rate)


def to_pcm(samples: Samples) -> bytes:
    return (np.clip(np.nan_to_num(samples), -1, 1) * 32767).astype(np.int16).tobytes()


class FileAudio(Audio):
    """`live` stands in for the side that has no file."""

    def __init__(self, source: Path | None, target: Path | None, live: Audio | None = None) -> None:
        if source and target and target.exists() and source.samefile(target):
            raise InvalidInput("--output would overwrite --input; give another file.")
        self._live = live
        self._unread = read_sound(source).at(HEARING_RATE) if source else None
        self._file = target.open("wb") if target else None
        self._writer = wave.Wave_write(self._file) if self._file else None
        if self._writer:
            self._writer.setparams((1, 2, _OUTPUT_RATE, 0, "NONE", ""))

    def read(self) -> Samples | None:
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
