"""Decides which of the things heard make a question for this host."""

from tellback.assistant.voice.config import VoiceConfig
from tellback.assistant.voice.phrases import after_phrase, before_phrase, words_of


class QuestionDetector:
    """Collects a question: asleep, awake until an utterance ends, or taking dictation across pauses."""

    def __init__(self, config: VoiceConfig) -> None:
        self._settings, self._wake = config.settings, config.wake
        self._parts: list[str] = []
        self._is_dictating = False
        self.is_awake = False

    def hear(self, text: str, *, is_cut: bool = False, continues: bool = False) -> str | None:
        """Return the question, if `text` completes one. Long speech is cut, and the next piece goes on."""
        if not self._is_dictating and not continues:
            if (rest := self._wake.after(text)) is not None:
                self.is_awake, text = True, rest
            elif self._wake.addresses_anyone(text):
                self.is_awake = False
        if not self.is_awake:
            return None
        if not self._parts and (rest := after_phrase(text, self._settings.start_phrase)) is not None:
            self._is_dictating, text = True, rest
        if (before := before_phrase(text, self._settings.stop_phrase)) is not None:
            self._parts.append(self._without_closing_name(before))
            return self.finish()
        if words_of(text):
            self._parts.append(text)
        return self.finish() if self._parts and not (self._is_dictating or is_cut) else None

    def silence(self, seconds: float) -> str | None:
        return self.finish() if seconds >= self._settings.dictation_seconds else None

    def finish(self) -> str | None:
        question = " ".join(self._parts).strip()
        self._parts, self._is_dictating, self.is_awake = [], False, False
        return question if words_of(question) else None

    def _without_closing_name(self, text: str) -> str:
        """Drop the name from "computer, stop recording", but not from "my computer"."""
        for phrase in self._wake.own:
            before = before_phrase(text, phrase)
            if before is not None and (not before or before[-1] in ".?!"):
                return before
        return text
