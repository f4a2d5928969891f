"""Small facts about text that several parts must agree on: its size in tokens, colour codes, plurals."""

import math
import re

# The colour codes in what a command printed.
AFTER_ESCAPE = r"\[[0-9;]{0,40}[mK]"
COLOUR = re.compile(rf"\x1b{AFTER_ESCAPE}")

TOKENS_PER_WORD = 1.3
# Code has few spaces and CJK text has none, so words alone would undercount both.
CODE_CHARACTERS_PER_TOKEN = 3.2
LONGEST_PROSE_WORD_AVERAGE = 7


def estimate_tokens(text: str) -> int:
    """1.3 tokens a word for prose, with a floor by characters for code and CJK text."""
    words = len(text.split())
    if not words:
        return 0
    # CJK characters take three bytes in UTF-8, and about one token each.
    wide = 0 if text.isascii() else (len(text.encode(errors="replace")) - len(text)) // 2
    narrow = max(len(text) - wide, 0)
    is_prose = narrow / words <= LONGEST_PROSE_WORD_AVERAGE
    floor = wide if is_prose else wide + narrow / CODE_CHARACTERS_PER_TOKEN
    return math.ceil(max(words * TOKENS_PER_WORD, floor))


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "2 messages"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
