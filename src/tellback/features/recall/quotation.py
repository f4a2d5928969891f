"""Chooses the part of a reply that bears on a prompt. Its first lines often say only that the tests pass."""

import math
import re
from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate

from tellback.core.prompts import gist, without_opener
from tellback.core.text import indexed_text
from tellback.search.query import content_stems

_READ_CHARACTERS = 12_000
_EXPLAINS = re.compile(
    r"\b(?:cause[ds]?|because|problem|turns out|instead of|decided|decision|recommend\w*|must|work ?around)\b"
    r"|原因|理由|因为",
    re.IGNORECASE,
)
# An explanation is worth as much as this share of the prompt's words in the reply.
_FOR_EXPLAINING = 0.25
# A reply tells its main point early, so a later part must be that much better for each 1,000 characters.
_FOR_DISTANCE = 0.03
_LONGEST_HEADING = 50
# A line with words, but no fence and no title of an aside.
_LINE = re.compile(r"^(?!`?★|[ \t]*```).*\w.*", re.MULTILINE)


def quotation(reply: str, weights: Mapping[str, float], length: int) -> str:
    """Return one unbroken passage as a plain line. `weights` rates the stems of the prompt's words."""
    text = without_opener(reply)[:_READ_CHARACTERS]
    lines = _LINE.findall(text)
    stems = [content_stems(indexed_text(line)) & weights.keys() for line in lines]
    if not (total := sum(weights[stem] for stem in set[str]().union(*stems))):
        return gist(text, length)
    starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def worth(first: int) -> float:
        """Count each of the prompt's words once, and the more the nearer it is to the passage's start."""
        found: dict[str, float] = {}
        for place in range(first, min(bisect_left(starts, starts[first] + length), len(lines))):
            nearness = math.sqrt(1 - (starts[place] - starts[first]) / length)
            for stem in stems[place]:
                found.setdefault(stem, nearness * weights[stem] / total)
            if _EXPLAINS.search(lines[place]):
                found.setdefault("", nearness * _FOR_EXPLAINING)
        return sum(found.values()) - _FOR_DISTANCE * starts[first] / 1000

    first = max(range(len(lines)), key=worth)
    # A heading says what follows, such as an option that was turned down.
    if first and len(lines[first - 1]) <= _LONGEST_HEADING:
        first -= 1
    # Room that is left at the reply's end goes to what came before.
    first = min(first, bisect_left(starts, starts[-1] - length))
    return "…" * bool(first) + gist("\n".join(lines[first:]), length)
