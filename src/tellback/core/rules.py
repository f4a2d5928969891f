"""Finds the sentences of a prompt that tell an agent how to work, rather than what to do next."""

import re
from collections.abc import Iterator
from enum import IntEnum

from tellback.core.prompts import own_words, substance


class Reach(IntEnum):
    """How far an instruction seems meant to hold."""

    CORRECTION = 0
    GENERAL = 1
    LASTING = 2


# Where a command can start.
_START = r"(?:(?:^|[,:;–—.-] )(?:(?:please|pls|and|but|also|so|no|yes|ok),? )*|\b(?:you|we) (?:should|must) )"
_FORBIDS = rf"(?:{_START}(?:do not|don['’]?t|avoid|stop)|\b(?:you|we) (?:must|should)(?: not|n['’]?t))"
_LASTING = (
    rf"(?:{_START}|^we )(?:always|never) (?!mind|had|was|got)\w+(?<!ed)(?<![^s]s)\b"
    r"|\b(?:from now on|as a rule|remember (?:to|that)|i (?:already )?told you|how many times)\b"
    r"|^(?:going forward|in (?:the )?future),? (?:please|do|use|always|never)"
    r"|\bi (?:\w+ )?prefer (?!the|this|that)"
    rf"|make sure (?:\w+ )?(?:always|never)|{_FORBIDS} .*\b(?:ever|every time|each time|on every)\b"
    r"|\b(?:ab jetzt|bitte immer|niemals|désormais|a partir de ahora)\b"
    r"|^(?:toujours|siempre|nunca|sempre|всегда|никогда)\b"
    r"|(?:必ず|常に|今後は|毎回).*(?:して|ください|こと)|以后(?:都|请|不)|永远不要|总是要|(?:항상|절대).*(?:줘|세요|마)"
)
_NO_ORDER = r"(?! (?:know|see|think|understand|have|get|like|want|need|miss|los|loos|necessar|really|care))"
# "Don't use jargon" is general, and "don't remove the file" is not.
_GENERAL = (
    rf"{_FORBIDS}{_NO_ORDER} \w+\b(?! (?:the|this|that|these|those|it|them|me|a|an)\b)"
    rf"|{_START}(?:only )?use (?!(?:the|this|that|a|an)\b).{{1,40}}(?:instead of|rather than|, not) "
)
_CORRECTION = (
    rf"{_FORBIDS}{_NO_ORDER}|{_START}(?:only|make sure)\b|\buse\b.{{1,60}}\binstead\b"
    r"|ないで|禁止|不要|하지 ?마"
)
_REACHES = {Reach.LASTING: _LASTING, Reach.GENERAL: _GENERAL, Reach.CORRECTION: _CORRECTION}
_FOR_NOW = re.compile(r"\b(?:yet|for now|this time|right now)\b|[?？]$", re.IGNORECASE)
_QUOTED = re.compile(r"```.*?(?:```|\Z)|^\s*[>|].*?$", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
# A longer prompt is mostly pasted, and its words are someone else's.
_LONGEST_PROMPT = 1500
_LONGEST_RULE = 240


def instructions_in(prompt: str) -> Iterator[tuple[str, int]]:
    """Yield each sentence that instructs or corrects, with its `Reach`."""
    words = own_words(prompt)
    for piece in _SENTENCE_END.split(_QUOTED.sub("", words)) if len(words) <= _LONGEST_PROMPT else ():
        sentence = piece.strip().lstrip("-*• ")
        if len(sentence) > _LONGEST_RULE or _FOR_NOW.search(sentence):
            continue
        reach = next(
            (reach for reach, pattern in _REACHES.items() if re.search(pattern, sentence, re.I)), None
        )
        if reach is not None and substance(sentence) >= 2:
            yield sentence, int(reach)
