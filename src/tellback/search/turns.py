"""Which question and answer belong together, and which statement a later one has changed."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from tellback.search.query import content_stems

# What follows one of these is what was given up.
_GIVES_UP = re.compile(
    r"\b(?:instead of|rather than|no longer(?: use\w*| need\w*)?"
    r"|(?:switch|mov|migrat|chang)\w* (?:\w+ ){0,4}?(?:from|off)"
    r"|replac(?:e|ed|ing)|drop(?:ped|ping)?|revert(?:ed|ing)?|stop using|get rid of|renam(?:e|ed|ing))"
    r" ((?:(?!\b(?:to|with|and|for|in|because|since|so)\b)[^,;:()—]){1,40})",
    re.IGNORECASE,
)
# These change a decision without naming it.
_THINKS_AGAIN = re.compile(
    r"\b(?:instead(?! of)|change of plan|changed my mind|on second thought|scratch that|after all"
    r"|i was wrong|correction:|from now on)|^(?:actually|no),|やっぱり|ではなく|代わりに|改用|改为",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=。)|\n")
_SHARED_WORDS = 2


class Step(NamedTuple):
    kind: str
    role: str


def counterpart(steps: Sequence[Step], own: int) -> int | None:
    """Return the place of a prompt's conclusion, or of the prompt that opened another message's turn.

    A turn also starts where a notice or a plan, and no person, sets a resting agent to work.
    """
    starts = [0] + [
        place
        for place, (before, step) in enumerate(pairwise(steps), 1)
        if step.kind == "prompt" or (step.role == "user" and (step.kind == "plan" or before.kind == "reply"))
    ]
    first = max(place for place in starts if place <= own)
    if steps[own].kind != "prompt":
        return first if steps[first].kind == "prompt" else None
    stop = min((place for place in starts if place > own), default=len(steps))
    return next((place for place in reversed(range(own, stop)) if steps[place].kind == "reply"), None)


def supersedes(later: str, earlier: str, subject: frozenset[str]) -> bool:
    """Tell whether a passage takes back what an earlier one says. `subject` holds the query's stems."""
    said, already = content_stems(earlier), _changes(earlier)
    for stems, given_up in _changes(later):
        if given_up:
            is_news = not any(given_up & old for _, old in already)
            if is_news and given_up <= said and (stems & subject) and (stems - given_up) & said:
                return True
        elif not already and len(stems & said) >= _SHARED_WORDS and stems & said & subject:
            return True
    return False


@lru_cache(maxsize=256)
def _changes(text: str) -> list[tuple[frozenset[str], frozenset[str]]]:
    """Return the stems of each sentence that changes something, and those of what it gives up."""
    found = []
    for before, sentence in pairwise(["", *_SENTENCE_END.split(text)]):
        olds = [old for each in _GIVES_UP.findall(sentence) if (old := content_stems(each))]
        if olds or _THINKS_AGAIN.search(sentence) or (len(before) < 40 and _THINKS_AGAIN.search(before)):
            found += [(content_stems(sentence), old) for old in olds or [frozenset()]]
    return found
