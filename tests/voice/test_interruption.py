import threading
from types import SimpleNamespace

import pytest
from support.speech import RATE, need_voice_extra, spoken, whisper_folder
from support.waiting import wait_until

STOP = "Computer, stop."


@pytest.fixture(autouse=True)
def _extra():
    need_voice_extra()


@pytest.mark.parametrize(
    ("heard", "said", "interrupts"),
    [
        ("Computer, stop.", "It is Paris.", True),
        ("the river runs computor stop through the", "The river runs through the town.", True),
        ("Stop.", "It is Paris.", False),
        ("Jupiter, stop.", "It is Paris.", False),
        ("say computer, stop", "Just say: computer, stop.", False),
        ("then the computer stop", "Then the computer stops.", False),
    ],
)
def test_an_interruption_is_found_amid_the_answer_but_never_in_it(heard, said, interrupts):
    from tellback.assistant.voice.interruption import is_interruption

    assert is_interruption(heard, [said], ["computer stop"]) == interrupts


def is_stopped_by(samples, whisper):
    """Hand the listener this sound in blocks of 0.1 seconds."""
    import numpy as np

    from tellback.assistant.voice.audio import HEARING_RATE
    from tellback.assistant.voice.interruption import InterruptionListener

    blocks = np.array_split(samples, len(samples) * 10 // HEARING_RATE)
    ended, interrupted = threading.Event(), threading.Event()

    def read():
        if not blocks:
            ended.set()
        return blocks.pop(0) if blocks else samples[:0]

    listener = InterruptionListener(SimpleNamespace(read=read), whisper, ["computer"], "stop")
    with listener.listening([], interrupted):
        wait_until(lambda: ended.is_set() or interrupted.is_set(), "the sound to end")
    return interrupted.is_set()


def said_at(start, text):
    import numpy as np

    from tellback.assistant.voice.audio import HEARING_RATE, Sound, silence

    return np.concatenate([silence(start), Sound(spoken(text), RATE).at(HEARING_RATE), silence(4)])


@pytest.mark.parametrize("start", [2 + tenths / 10 for tenths in range(11)])
def test_the_phrase_reaches_whisper_whole_whenever_it_is_said(start):
    from tellback.assistant.voice.audio import HEARING_RATE

    with_a_pause = said_at(0, STOP)[: int(-3.8 * HEARING_RATE)].tobytes()
    strict = SimpleNamespace(transcribe=lambda stretch, _: STOP * (with_a_pause in stretch.tobytes()))
    assert is_stopped_by(said_at(start, STOP), strict)


def test_silence_is_not_transcribed():
    from tellback.assistant.voice.audio import silence

    assert not is_stopped_by(silence(5), SimpleNamespace(transcribe=lambda *_: STOP))


def test_whisper_hears_stop_and_not_a_word_like_it():
    from tellback.assistant.voice.config import WhisperSettings
    from tellback.assistant.voice.recognition import Whisper

    whisper = Whisper(WhisperSettings(model=str(whisper_folder()), threads=1), print)
    # At these times the smallest model tends to hear "stock".
    assert all(is_stopped_by(said_at(start, STOP), whisper) for start in (2.64, 2.68))
    assert not is_stopped_by(said_at(2, "I went to the computer store."), whisper)
