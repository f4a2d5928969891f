"""Listens, asks and speaks, in turn. It takes no question while it answers, so it cannot answer itself."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from tellback.assistant.chat.assistant import Assistant
from tellback.assistant.chat.query_file import answer_queries
from tellback.assistant.voice import VoiceUnavailable
from tellback.assistant.voice.audio import Audio, LiveAudio, Samples, Sound, chime, silence
from tellback.assistant.voice.config import VoiceConfig
from tellback.assistant.voice.devices import open_audio
from tellback.assistant.voice.interruption import InterruptionListener
from tellback.assistant.voice.phrases import QuestionDetector, words_of
from tellback.assistant.voice.recognition import Utterance, UtteranceSplitter, Whisper
from tellback.assistant.voice.sentences import SentenceSplitter
from tellback.assistant.voice.synthesis import Synthesizer, open_synthesizer
from tellback.core.errors import TellbackError

Stage = Literal[
    "listening",
    "utterance",
    "ignored",
    "awake",
    "question",
    "text",
    "sentence",
    "sound",
    "answer",
    "interrupted",
    "problem",
]
Report = Callable[[Stage, str], None]

APOLOGY = "Sorry, I could not get an answer from the language model."
_BREATH_SECONDS = 0.2


def listen(
    config: VoiceConfig, assistant: Assistant, report: Report, source: Path | None, target: Path | None
) -> None:
    """Answer spoken questions, until the recording `source` ends or for ever."""
    settings, notify = config.settings, partial(report, "problem")
    with (
        open_synthesizer(settings.piper, notify) as synthesizer,
        open_audio(settings, notify, source=source, target=target) as audio,
    ):
        whisper = Whisper(settings.whisper, notify)
        _warm_up(assistant, notify)
        # What was said while the models loaded is stale by now.
        audio.finish_speaking(0)
        conversation = Conversation(Speaker(config, audio, synthesizer, report), whisper, assistant)
        conversation.run()
    if not conversation.asked:
        notify(f"{source} holds no question that opens with {config.wake.own[0]!r}.")
    if conversation.failed:
        raise VoiceUnavailable(
            f"{conversation.failed} of {conversation.asked} questions got no answer; "
            "run `tellback voice --check`."
        )


def speak_queries(
    config: VoiceConfig, assistant: Assistant, report: Report, queries: Path, target: Path | None
) -> None:
    """Speak the answer to each query that is written to the file `queries`."""
    notify = partial(report, "problem")
    with (
        open_synthesizer(config.settings.piper, notify) as synthesizer,
        open_audio(config.settings, notify, target=target, listens=False) as audio,
    ):
        _warm_up(assistant, notify)
        speaker = Speaker(config, audio, synthesizer, report)
        report("listening", "")
        answer_queries(queries, assistant, stop=threading.Event(), on_answer=speaker.speak_along)


def _warm_up(assistant: Assistant, notify: Callable[[str], None]) -> None:
    """Load the model, and only report a failure: at boot Ollama may start later than this does."""
    try:
        assistant.warm_up()
    except TellbackError as error:
        notify(str(error))


@dataclass
class Speaker:
    config: VoiceConfig
    audio: Audio
    synthesizer: Synthesizer
    report: Report
    said: list[str] = field(default_factory=list)
    """The sentences of the latest answer."""
    interrupted: threading.Event = field(default_factory=threading.Event)
    """Ends the answer at its next piece."""
    _has_failed: bool = False

    def speak_along(self, answer: Iterator[str]) -> Iterator[str]:
        """Pass the answer on unchanged, and say each sentence as soon as it is whole."""
        sentences, pieces = SentenceSplitter(), []
        self._has_failed = False
        self.said.clear()
        try:
            for piece in answer:
                if self.interrupted.is_set():
                    return
                self.report("text", piece)
                pieces.append(piece)
                yield piece
                self._say(sentences.feed(piece))
        except TellbackError:
            self._say([APOLOGY])
            raise
        self._say(sentences.finish())
        self.report("answer", "".join(pieces))

    def _say(self, sentences: list[str]) -> None:
        for sentence in sentences:
            if self._has_failed or self.interrupted.is_set():
                return
            self.said.append(sentence)
            self.report("sentence", sentence)
            # A sentence that opens with a host's name would wake that host.
            lead = "Well, " if self.config.wake.addresses_anyone(sentence) else ""
            try:
                sound = self.synthesizer.synthesize(lead + sentence)
            except VoiceUnavailable as error:
                # The answer is still shown and stored, and the next one tries again.
                self._has_failed = True
                self.report("problem", str(error))
                return
            self.audio.play(sound)
            self.audio.play(Sound(silence(_BREATH_SECONDS, sound.rate), sound.rate))
            self.report("sound", sentence)


class Conversation:
    def __init__(self, speaker: Speaker, whisper: Whisper, assistant: Assistant) -> None:
        self._speaker, self._whisper, self._assistant = speaker, whisper, assistant
        self._audio, self._report = speaker.audio, speaker.report
        self._settings = settings = speaker.config.settings
        self._detector = QuestionDetector(
            speaker.config.wake, settings.start_phrase, settings.stop_phrase, settings.dictation_seconds
        )
        self._utterances = UtteranceSplitter(settings.pause_seconds)
        # A recording does not run by the clock, and a file of answers is for the answers alone.
        self._live = self._audio if isinstance(self._audio, LiveAudio) else None
        self._listener: InterruptionListener | None = None
        if self._live and settings.interrupt_phrase:
            wake = speaker.config.wake.own
            self._listener = InterruptionListener(self._live, whisper, wake, settings.interrupt_phrase)
        self._last_answer = ""
        self.asked = 0
        self.failed = 0

    def run(self) -> None:
        """Listen and answer until the recording ends, or for ever."""
        self._report("listening", "")
        while (samples := self._audio.read()) is not None:
            self._hear(samples)
        self._hear(silence(self._settings.pause_seconds + 1))
        self._answer(self._detector.finish())

    def _hear(self, samples: Samples) -> None:
        for utterance in self._utterances.feed(samples):
            self._answer(self._question_in(utterance))
        self._answer(self._detector.silence(self._utterances.quiet_seconds))

    def _question_in(self, utterance: Utterance) -> str | None:
        self._report("utterance", "")
        text = self._whisper.transcribe(utterance.samples)
        question, was_awake = None, self._detector.is_awake
        if not self._is_echo(text):
            question = self._detector.hear(text, is_cut=utterance.is_cut, continues=utterance.continues)
        if self._live and self._settings.chime and not was_awake and (question or self._detector.is_awake):
            self._live.play(chime())
        if question is None:
            self._report("awake" if self._detector.is_awake else "ignored", text)
        return question

    def _is_echo(self, text: str) -> bool:
        """Return whether it is the end of its own answer, come back later than `echo_seconds` allows for."""
        said, self._last_answer = words_of(self._last_answer), ""
        heard = words_of(text)
        return bool(heard) and said[-len(heard) :] == heard

    def _answer(self, question: str | None) -> None:
        if question is None:
            return
        # An interruption that came too late is no question.
        if words_of(question) != words_of(self._settings.interrupt_phrase or ""):
            self._report("question", question)
            self.asked += 1
            self._speak_answer(question)
            self._utterances.reset()
        self._report("listening", "")

    def _speak_answer(self, question: str) -> None:
        speaker = self._speaker
        speaker.interrupted.clear()
        with self._listening_for_interruption():
            try:
                with closing(self._assistant.ask(question)) as answer:
                    self._last_answer = "".join(speaker.speak_along(answer))
            except TellbackError as error:
                self.failed += 1
                self._report("problem", str(error))
            self._audio.finish_speaking(self._settings.echo_seconds)
        if speaker.interrupted.is_set():
            self._report("interrupted", "")

    def _listening_for_interruption(self) -> AbstractContextManager[None]:
        if self._listener is None:
            return nullcontext()
        return self._listener.listening(self._speaker.said, self._speaker.interrupted)
