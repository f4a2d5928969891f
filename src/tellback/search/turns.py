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
    r"\b(?:change of plan|changed my mind|on second thought|scratch that|after all|i was wrong|correction:"
    r"|(?:we|let's|use|switch|go with)\b.*\binstead\b(?! of))|^actually\b",
    re.IGNORECASE,
)
_DECIDES = re.compile(
    r"\b(?:let's|we(?:'ll| will| use|'re going| are going)|i(?:'ll| will) (?:use|keep|store|put)"
    r"|go(?:ing)? with"
    r"|decid\w+|decision|chose|settled|agreed|recommend|(?:is|are) (?:now )?(?:stored|kept|set)|lives? in"
    r"|now uses?|should (?:be|use|live))\b|^(?:use|keep|store|put|set)\b",
    re.IGNORECASE,
)
# Questions, proposals and reports of a fault decide nothing.
_UNDECIDED = re.compile(
    r"\?|\b(?:if|would|could|might|whether|option|i'd|don't|not|never|but|issue|problem)\b", re.IGNORECASE
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=。)|\n")
_SHARED_WORDS = 2

Stems = frozenset[str]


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


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text.replace("’", "'")) if each.strip()]


def stated(text: str) -> list[str]:
    """Return the sentences that leave nothing open."""
    return [each for each in sentences(text) if not _UNDECIDED.search(each)]


def decisions_in(text: str) -> list[str]:
    """Return the sentences that decide something, or change a decision."""
    return [each for each in stated(text) if _DECIDES.search(each) or _THINKS_AGAIN.search(each)]


def changes_anything(text: str) -> bool:
    return bool(_changes(text))


def supersedes(later: str, earlier: str, subject: Stems) -> bool:
    """Tell whether a passage takes back what an earlier one says. `subject` holds the query's stems.

    A wrong mark misleads more than a missing one, so both must say it plainly.
    """
    for stems, given_up in _changes(later):
        if not stems & subject or any(given_up & old for _, old in _changes(earlier)):
            continue  # it is about something else, or only repeats the change
        for said, is_decision in _statements(earlier):
            is_named = given_up <= said and len(given_up) >= _SHARED_WORDS
            is_same_matter = given_up <= said and len(stems & said) >= _SHARED_WORDS and stems - said
            if is_named or (is_decision and is_same_matter):
                return True
    return False


@lru_cache(maxsize=64)
def _statements(text: str) -> list[tuple[Stems, bool]]:
    """Return the stems of each statement, and whether it decides something."""
    return [(content_stems(each), bool(_DECIDES.search(each))) for each in stated(text)]


@lru_cache(maxsize=64)
def _changes(text: str) -> list[tuple[Stems, Stems]]:
    """Return the stems of each sentence that changes something, and of what it gives up, if it says."""
    changes = []
    for before, sentence in pairwise(["", *sentences(text)]):
        olds = [old for each in _GIVES_UP.findall(sentence) if (old := content_stems(each))]
        is_change = (
            olds or _THINKS_AGAIN.search(sentence) or (len(before) < 40 and _THINKS_AGAIN.search(before))
        )
        if is_change and not _UNDECIDED.search(sentence):
            changes += [(content_stems(sentence), old) for old in olds or [frozenset()]]
    return changes
