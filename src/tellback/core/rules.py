"""Finds the sentences of a prompt that tell an agent how to work, rather than what to do next."""

import re
from collections.abc import Iterator

from tellback.core.prompts import own_words, substance

_ADDRESSED = r"(?:^|[,:;–—-] |\b(?:please|pls|and|but|also|so|no|you should|you must|we should|we|you) )"
# These say by themselves that they are meant to last.
_LASTING = re.compile(
    rf"{_ADDRESSED}(?:always|never)(?! mind) \w+(?<!ed)\b(?<! had)(?<! was)(?<! got)"
    r"|\b(?:from now on|going forward|in (?:the )?future,|as a rule|remember (?:to|that|this)"
    r"|i (?:already )?told you|how many times|i (?:always |generally |really )?prefer"
    r"|make sure (?:to |you |we )?(?:always|never))"
    r"|\b(?:ab jetzt|bitte immer|niemals|désormais|a partir de ahora)\b"
    r"|^(?:toujours|siempre|nunca|sempre|всегда|никогда)\b"
    r"|必ず|常に|今後は|毎回.*(?:して|ください)|以后(?:都|请|不)|永远不要|总是要|항상|절대",
    re.IGNORECASE,
)
# These are rules if they are said again in another session.
_CORRECTING = re.compile(
    rf"{_ADDRESSED}(?:do not|don['’]?t|stop|avoid|only use|no need to|make sure)\b"
    r"(?! (?:know|see|think|understand|have|get|like|want))"
    r"|\buse\b.{1,60}(?:\binstead\b|\brather than\b|, not )|^no[,.!] |ないで|禁止|不要|하지 ?마",
    re.IGNORECASE,
)
_FOR_NOW = re.compile(r"\b(?:yet|for now|this time|right now)\b|[?？]$", re.IGNORECASE)
_QUOTED = re.compile(r"```.*?(?:```|\Z)|^\s*[>|].*?$", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
# A longer prompt is mostly pasted, and its words are someone else's.
_LONGEST_PROMPT = 1500
_LONGEST_RULE = 240


def instructions_in(prompt: str) -> Iterator[tuple[str, bool]]:
    """Yield each sentence that instructs or corrects, and whether it says that it is meant to last."""
    words = own_words(prompt)
    for piece in _SENTENCE_END.split(_QUOTED.sub("", words)) if len(words) <= _LONGEST_PROMPT else ():
        sentence = piece.strip().lstrip("-*• ")
        if len(sentence) > _LONGEST_RULE or _FOR_NOW.search(sentence):
            continue
        is_lasting = bool(_LASTING.search(sentence))
        if (is_lasting or _CORRECTING.search(sentence)) and substance(sentence) >= 2:
            yield sentence, is_lasting
