"""Text as all parts must agree on it: its size in tokens, colour codes, plurals, and its words for search."""

import math
import re
import string
from functools import cache, lru_cache

from tellback.core.spelling import fold

# The colour codes in what a command printed.
COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")
# Encloses what recall hands to an agent, so that readers can leave it out of the index.
RECALL_TAG = "tellback-recall"

TOKENS_PER_WORD = 1.3
# Code has few spaces and CJK text has none, so words alone would undercount both.
CODE_CHARACTERS_PER_TOKEN = 3.2
LONGEST_PROSE_WORD_AVERAGE = 7

TOKENIZER_VERSION = 2

# Scripts written without spaces. Each character becomes a token, and a word is found as a phrase.
UNSPACED = (
    "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0002fa1f"
)
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CASE_CHANGE = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
# The first bytes of those scripts in UTF-8. Arrows, dashes and box lines, which fill logs, start with 0xE2.
_UNSPACED_LEADS = bytes(byte for byte in range(0xE0, 0xF1) if byte != 0xE2)
_NOT_UNSPACED_LEADS = bytes(byte for byte in range(256) if byte not in _UNSPACED_LEADS)
_SHAPES = {
    **dict.fromkeys(string.ascii_lowercase + string.digits, "a"),
    **dict.fromkeys(string.ascii_uppercase, "A"),
    # The first bytes of letters beyond ASCII. Arrows, dashes and box lines start with 0xE2.
    **dict.fromkeys(map(chr, {*range(0xC3, 0xF1)} - {0xE2}), "#"),
}
_TO_SHAPE = "".join(_SHAPES.get(chr(byte), " ") for byte in range(256)).encode()
# Starting with one literal lets the search skip ahead, which a character class does not.
_MIXED_SHAPE = re.compile(rb"A(?:(?<=aA)|(?=Aaa))[aA]*")
_LONGEST_IDENTIFIER = 60


def estimate_tokens(text: str) -> int:
    """Estimate 1.3 tokens a word for prose, with a floor by characters for code and CJK text."""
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


@cache
def unspaced_run() -> re.Pattern[str]:
    return re.compile(f"[{UNSPACED}]+")


def space_out(text: str) -> str:
    """Put spaces around each character of a script that is written without them."""
    # This rules most text out faster than the pattern.
    if text.isascii() or not text.encode(errors="replace").translate(None, _NOT_UNSPACED_LEADS):
        return text
    return unspaced_run().sub(lambda run: f" {' '.join(run[0])} ", text)


def identifier_parts(word: str) -> list[str]:
    """Split `getUserById` into get, User, By, Id. An ordinary word gives nothing."""
    if len(word) > _LONGEST_IDENTIFIER or not word.isascii() or not _CASE_CHANGE.search(word):
        return []
    return _IDENTIFIER_PART.findall(word)


def indexed_text(text: str) -> str:
    """Return the text as it is indexed: folded, spaced out, and followed by the parts of its identifiers.

    So both `github` and `user by id` are found, though SQLite's built-in tokenizer splits neither camelCase
    nor CJK text. A tokenizer written in Python would index twelve times slower, and a plain `sqlite3` shell
    could not use it.
    """
    return indexed_bytes(text.encode(errors="replace")).decode()


def indexed_bytes(data: bytes) -> bytes:
    """Return `indexed_text` of a text, both in UTF-8."""
    words, may_have_other_letters = _mixed_case_words(data)
    if may_have_other_letters:
        data = space_out(fold(data.decode())).encode()
    return b"".join([data, *map(_spaced_parts, words)])


def _mixed_case_words(data: bytes) -> tuple[dict[bytes, None], bool]:
    """Return the words that may be identifiers, and whether the text may have letters beyond ASCII."""
    shape = data.translate(_TO_SHAPE)
    words: dict[bytes, None] = {}
    for match in _MIXED_SHAPE.finditer(shape):
        start, stop = match.span()
        start = shape.rfind(b" ", 0, start) + 1
        if stop - start <= _LONGEST_IDENTIFIER:
            words[data[start:stop]] = None
    return words, b"#" in shape


@lru_cache(maxsize=1 << 15)
def _spaced_parts(word: bytes) -> bytes:
    parts = identifier_parts(word.decode())
    return f"\n{' '.join(parts)}".encode() if parts else b""
