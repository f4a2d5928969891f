"""Real Piper and Whisper for tests. What is slow to make is kept in the cache folder."""

import hashlib
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from support.needs import CACHE, missing

RATE = 22_050
VOICE = "en_US-ljspeech-medium"


def need_voice_extra():
    from tellback.assistant.voice import VoiceUnavailable, prepare

    try:
        prepare()
    except VoiceUnavailable as error:
        missing(str(error))


def piper_program(name="piper"):
    path = os.pathsep.join([str(CACHE / "piper" / "bin"), os.environ["PATH"]])
    return shutil.which(name, path=path) or missing(f"needs `{name}` on PATH")


@cache
def voice_file():
    name = f"en/en_US/ljspeech/medium/{VOICE}.onnx"
    _fetched("rhasspy/piper-voices", f"{name}.json")
    return _fetched("rhasspy/piper-voices", name)


def spoken(text):
    """The samples of a person saying `text`. Without Piper's noise they are the same each time."""
    import soundfile

    path = CACHE / "speech" / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.wav"
    with _making(path) as partial:
        if partial:
            steady = ["--noise-scale", "0", "--noise-w-scale", "0", "--length-scale", "1.1"]
            command = [piper_program(), "--model", voice_file(), "--output-file", partial, *steady]
            subprocess.run(command, input=text.encode(), check=True, capture_output=True)
    return soundfile.read(path, dtype="float32")[0]


def recording(path, *parts):
    """Write a WAV file of texts, spoken, and numbers, which are seconds of silence."""
    import numpy as np
    import soundfile

    samples = [spoken(part) if isinstance(part, str) else np.zeros(int(part * RATE)) for part in parts]
    soundfile.write(path, np.concatenate(samples), RATE)
    return path


def transcript(samples, rate=RATE):
    """What a listener makes of a sound, in lower case."""
    import numpy as np

    from tellback.assistant.voice.audio import HEARING_RATE, Sound

    loud = np.flatnonzero(np.abs(samples) > 0.01)
    assert len(loud), "there is only silence"
    sound = Sound(np.pad(samples[loud[0] : loud[-1]], rate // 4), rate)
    return _listener().transcribe(sound.at(HEARING_RATE)).lower()


@cache
def _listener():
    from tellback.assistant.voice.config import WhisperSettings
    from tellback.assistant.voice.recognition import Whisper

    return Whisper(WhisperSettings(model=str(whisper_folder()), threads=1), print)


def whisper_folder(size="tiny"):
    """OpenAI's weights in CTranslate2's format. Its own converter would need torch."""
    folder = CACHE / f"whisper-{size}"
    with _making(folder) as partial:
        if partial:
            from support.speech_models import FILES, convert_whisper

            convert_whisper({name: _fetched(f"openai/whisper-{size}", name) for name in FILES}, partial)
    return folder


@contextmanager
def _making(path):
    """Yields where to make it, or None if it exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        partial = None if path.exists() else path.with_name(f"partial-{path.name}")
        yield partial
        if partial:
            partial.rename(path)


def _fetched(repository, name):
    from huggingface_hub import hf_hub_download

    with suppress(OSError):
        return Path(hf_hub_download(repository, name, local_files_only=True))
    try:
        return Path(hf_hub_download(repository, name))
    except OSError as error:
        missing(f"needs {name} of {repository}: {error}")
