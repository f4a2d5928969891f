"""Cuts a message into passages, the pieces that are embedded and quoted."""

import re

from tellback.core.text import estimate_tokens

PASSAGE_CHARACTERS = 700
# CJK text and code take far more tokens than prose of the same length.
_MOST_TOKENS = 220
# A break is taken at the best of these that the second half of a passage has.
_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?] |[。！？]", r"\s")]
_NOT_SPACE = re.compile(r"\S")


def cut_passages(text: str, most: int = PASSAGE_CHARACTERS) -> list[tuple[int, int]]:
    """Return the start and end of each passage. Together they hold all of the text but its white space."""
    spans = []
    stop = 0
    while match := _NOT_SPACE.search(text, stop):
        start = match.start()
        stop = _end_of_passage(text, start, most)
        spans.append((start, start + len(text[start:stop].rstrip())))
    return spans


def _end_of_passage(text: str, start: int, most: int) -> int:
    window, tokens = text[start : start + most], _MOST_TOKENS * most // PASSAGE_CHARACTERS
    size = min(most, len(window) * tokens // estimate_tokens(window))
    left = len(text) - start
    if left <= size or (left == len(window) and estimate_tokens(window) <= tokens):
        return len(text)
    # Two even halves say more than a full passage and a scrap.
    size = min(size, left * 2 // 3)
    for pattern in _BREAKS:
        if breaks := [match.end() for match in pattern.finditer(window, size // 2, size)]:
            return start + breaks[-1]
    return start + size
