import pytest

from tellback.assistant.voice.config import VoiceSettings
from tellback.assistant.voice.phrases import QuestionDetector, WakePhrases


@pytest.mark.parametrize(
    ("phrase", "heard"),
    [
        ("computer", "Computer, what's 2 + 2?"),
        ("computer", "  Hey, COMPUTER... what's 2 + 2?"),
        ("computer", "Computor: what's 2 + 2?"),
        ("hey jarvis", "Hey, Jervis, what's 2 + 2?"),
        ("tellback", "Tell back, what's 2 + 2?"),
        ("black bird", "Blackbird. what's 2 + 2?"),
        ("studio two", "Studio 2, what's 2 + 2?"),
        ("zoë", "Zoe, what's 2 + 2?"),
        ("philip", "Phillip, what's 2 + 2?"),
        ("小明", "小明，what's 2 + 2?"),
    ],
)
def test_the_question_follows_the_wake_phrase(phrase, heard):
    assert WakePhrases([phrase]).after(heard) == "what's 2 + 2?"


@pytest.mark.parametrize(
    ("phrase", "heard"),
    [
        ("computer", "You could ask the computer about that."),
        ("computer", "Computers are fast."),
        ("computer", "Computer's fan is loud."),
        ("computer", ""),
        ("marvin", "Martin, hello"),
        ("jarvis", "Travis, hello"),
        ("roberto", "Roberta, hello"),
        ("studio a", "Studio E, hello"),
        ("studio one", "Studio 2, hello"),
        ("node 1", "Node 11, hello"),
    ],
)
def test_another_name_or_a_mention_does_not_wake(phrase, heard):
    assert WakePhrases([phrase]).after(heard) is None


def test_a_known_host_with_a_closer_or_longer_name_wins():
    assert WakePhrases(["jarvis"], ["jervis"]).after("Jervis, hello") is None
    assert WakePhrases(["jervis"], ["jarvis"]).after("Jervis, hello") == "hello"
    assert WakePhrases(["jarvis"], ["jervis"]).after("Jorvis, hello") is None
    assert WakePhrases(["computer"], ["computer two"]).after("Computer 2, hello") is None


@pytest.fixture
def attention():
    wake, defaults = WakePhrases(["computer"], ["jupiter"]), VoiceSettings()
    return QuestionDetector(wake, defaults.start_phrase, defaults.stop_phrase, defaults.dictation_seconds)


@pytest.mark.parametrize(
    ("heard", "question"),
    [
        (["Computer, why?"], "why?"),
        (["Nice day.", "Computer.", "Why?"], "Why?"),
        (["Computer, start recording.", "One.", "Two. Stop recording."], "One. Two."),
        (["Computer.", "Start recording, one.", "Computer, stop recording."], "one."),
        (["Computer, start recording.", "Fix my computer, stop recording"], "Fix my computer"),
        (
            ["Computer, start recording.", "Stop recording is a phrase.", "Stop recording"],
            "Stop recording is a phrase.",
        ),
        (["Computer, start recording.", "Stop recording."], None),
        (["Computer.", "Jupiter, why?"], None),
        (["Start recording.", "One.", "Stop recording."], None),
    ],
)
def test_utterances_make_a_question(attention, heard, question):
    assert [attention.hear(text) for text in heard] == [None] * (len(heard) - 1) + [question]
    assert not attention.is_awake


def test_a_long_silence_ends_dictation_and_waking(attention):
    attention.hear("Computer, start recording. One.")
    assert attention.silence(3) is None
    assert attention.silence(8) == "One."
    attention.hear("Computer.")
    assert attention.silence(8) is None
    assert attention.hear("Why?") is None


def test_long_speech_is_joined_and_its_middle_wakes_nobody(attention):
    assert attention.hear("Computer, one", is_cut=True) is None
    assert attention.hear("two", continues=True) == "one two"
    attention.hear("You could ask the", is_cut=True)
    assert attention.hear("computer about that.", continues=True) is None
