"""Finds phrases in a transcript, whatever its case and punctuation, and the questions that they open.

Whisper's usual slips are spellings of the same sound, a wrong vowel, and words split or joined. Only those
are forgiven. A different consonant never is, since that is all that parts Marvin from Martin.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# Scripts without spaces are matched character by character.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+(?:['’][^\W\d_]+)*|\d+")
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SAME_WORD = {str(number): word for number, word in enumerate(_DIGITS)} | {"ok": "okay"}
_SAME_SOUND = (("ph", "f"), ("c(?=[eiy])", "s"), ("c(?!h)", "k"), ("z", "s"), ("y", "i"), (r"(\D)\1", r"\1"))
_GREETINGS = ("hey", "hi", "hello", "okay")
_VOWELS = frozenset("aeiou")
_LETTERS_FOR_A_SLIP = 6
_PUNCTUATION = " ,.:;!?-–—…、。，！？"


class _Match(NamedTuple):
    end: int
    """In words."""
    slips: int


@dataclass(frozen=True)
class WakePhrases:
    own: Sequence[str]
    others: Sequence[str] = ()

    def after(self, text: str) -> str | None:
        """Return what follows, if `text` opens by addressing this host. A name later on is only a mention."""
        own, other = _best(text, self.own), _best(text, self.others)
        if own is None or (other and _rank(other) >= _rank(own)):
            return None
        return _rest(text, own.end)

    def addresses_anyone(self, text: str) -> bool:
        return _best(text, [*self.own, *self.others]) is not None


def words_of(text: str) -> list[str]:
    return [_normalised(word) for word in _WORD.findall(text)]


def after_phrase(text: str, phrase: str) -> str | None:
    """Return what follows `phrase`, if `text` opens with it."""
    match = _match(words_of(text), 0, words_of(phrase))
    return _rest(text, match.end) if match else None


def before_phrase(text: str, phrase: str) -> str | None:
    """Return what precedes `phrase`, if `text` closes with it."""
    heard, wanted = words_of(text), words_of(phrase)
    for start, word in enumerate(_WORD.finditer(text)):
        if (match := _match(heard, start, wanted)) and match.end == len(heard):
            return text[: word.start()].rstrip(" ,;:-")
    return None


def has_phrase(text: str, phrase: str) -> bool:
    """Return whether `phrase` is anywhere in `text`."""
    heard, wanted = words_of(text), words_of(phrase)
    return any(_match(heard, start, wanted) for start in range(len(heard)))


def may_sound_like(text: str, phrase: str) -> bool:
    """Return whether some of `text` could be heard as `phrase`, as "computer stops" could."""
    return has_phrase(text, phrase) or _sound("".join(words_of(phrase))) in _sound("".join(words_of(text)))


def _normalised(word: str) -> str:
    plain = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.casefold())))
    return _SAME_WORD.get(plain, plain)


def _rest(text: str, words: int) -> str:
    return text[list(_WORD.finditer(text))[words - 1].end() :].lstrip(_PUNCTUATION).rstrip()


def _rank(match: _Match) -> tuple[int, int]:
    """Order matches: the longer wins, so that "computer two" is not for "computer"; then the closer."""
    return match.end, -match.slips


def _best(text: str, phrases: Sequence[str]) -> _Match | None:
    heard = words_of(text)
    starts = (0, 1) if heard and heard[0] in _GREETINGS else (0,)
    matches = (_match(heard, start, words_of(phrase)) for phrase in phrases for start in starts)
    return max(filter(None, matches), key=_rank, default=None)


def _match(heard: list[str], start: int, wanted: list[str]) -> _Match | None:
    if not wanted:
        return None
    end = start + len(wanted)
    if end <= len(heard):
        pairs = list(zip(map(_sound, heard[start:end]), map(_sound, wanted), strict=True))
        if all(one == other or _is_slip(one, other) for one, other in pairs):
            return _Match(end, sum(one != other for one, other in pairs))
    for other_end in (end - 1, end + 1):
        if other_end <= len(heard) and _sound("".join(heard[start:other_end])) == _sound("".join(wanted)):
            return _Match(other_end, 0)
    return None


def _sound(word: str) -> str:
    for spelling, sound in _SAME_SOUND:
        word = re.sub(spelling, sound, word)
    return word


def _is_slip(heard: str, wanted: str) -> bool:
    """Return whether one vowel stands for another, inside a long word.

    At either end it would make another name: Roberto, Roberta.
    """
    if len(heard) != len(wanted) or len(wanted) < _LETTERS_FOR_A_SLIP:
        return False
    differences = [{one, other} for one, other in zip(heard, wanted, strict=True) if one != other]
    has_same_ends = (heard[0], heard[-1]) == (wanted[0], wanted[-1])
    return has_same_ends and len(differences) == 1 and differences[0] <= _VOWELS


class QuestionDetector:
    """Collects a question: asleep, awake until an utterance ends, or taking dictation across pauses."""

    def __init__(
        self, wake: WakePhrases, start_phrase: str, stop_phrase: str, dictation_seconds: float
    ) -> None:
        self._wake, self._start_phrase, self._stop_phrase = wake, start_phrase, stop_phrase
        self._dictation_seconds = dictation_seconds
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
        if not self._parts and (rest := after_phrase(text, self._start_phrase)) is not None:
            self._is_dictating, text = True, rest
        if (before := before_phrase(text, self._stop_phrase)) is not None:
            self._parts.append(self._without_closing_name(before))
            return self.finish()
        if words_of(text):
            self._parts.append(text)
        return self.finish() if self._parts and not (self._is_dictating or is_cut) else None

    def silence(self, seconds: float) -> str | None:
        return self.finish() if seconds >= self._dictation_seconds else None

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
