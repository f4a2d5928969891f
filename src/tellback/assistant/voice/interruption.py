"""Listens for "computer, stop" while an answer is spoken.

The microphone may hear the answer too. Then no pause comes before the phrase, so it is looked for anywhere in
overlapping stretches of sound, and it does not count if the answer itself holds it.
"""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from tellback.assistant.voice.audio import HEARING_RATE, LiveAudio, silence
from tellback.assistant.voice.phrases import has_phrase, may_sound_like
from tellback.assistant.voice.recognition import UtteranceSplitter, Whisper

_STEP_SECONDS = 1.0
# Enough for the whole phrase, so that a cut through it loses nothing.
_OVERLAP_SECONDS = 2
# The voice detector works in frames, so its count of silence falls a little short.
_SLACK_SECONDS = 0.1


class InterruptionListener:
    def __init__(self, audio: LiveAudio, whisper: Whisper, wake_phrases: Sequence[str], command: str) -> None:
        self._audio, self._whisper, self._command = audio, whisper, command
        self._phrases = [f"{wake} {command}" for wake in wake_phrases]
        self._detector = UtteranceSplitter(_STEP_SECONDS)

    @contextmanager
    def listening(self, said: Sequence[str], interrupted: threading.Event) -> Iterator[None]:
        """Listen in a thread, and at a phrase mute the audio and set `interrupted`.

        `said` holds the sentences of the answer so far.
        """
        done = threading.Event()
        try:
            with ThreadPoolExecutor(1) as pool:
                try:
                    listener = pool.submit(self._listen, said, interrupted, done)
                    yield
                finally:
                    done.set()
            listener.result()
        finally:
            self._audio.is_muted = False

    def _listen(self, said: Sequence[str], interrupted: threading.Event, done: threading.Event) -> None:
        self._detector.reset()
        earlier = fresh = silence(0)
        has_speech = False
        while not done.is_set():
            fresh = np.concatenate([fresh, self._audio.read()])
            if (seconds := len(fresh) / HEARING_RATE) < _STEP_SECONDS:
                continue
            list(self._detector.feed(fresh))
            stretch = np.concatenate([earlier, fresh])
            earlier, fresh = stretch[-_OVERLAP_SECONDS * HEARING_RATE :], silence(0)
            had_speech, has_speech = has_speech, self._detector.quiet_seconds < seconds - _SLACK_SECONDS
            # The detector misses a last consonant, so only the step after the speech may hold all of it.
            if not (has_speech or had_speech):
                continue
            # One short word gives Whisper little to go on: unless it expects "stop", it may hear "stock".
            if is_interruption(self._whisper.transcribe(stretch, self._command), said, self._phrases):
                self._audio.is_muted = True
                interrupted.set()
                return


def is_interruption(heard: str, said: Sequence[str], phrases: Sequence[str]) -> bool:
    own = " ".join(said)
    return any(has_phrase(heard, phrase) and not may_sound_like(own, phrase) for phrase in phrases)
