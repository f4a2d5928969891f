"""Gives a letter's usual variant spellings one form, for the keyword index and for queries.

SQLite's tokenizer does so only for case and for the accents of Latin letters.
"""

import re
import unicodedata
from functools import lru_cache

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# In these, accents and vowel signs are often left out. Elsewhere a mark makes another letter, as in й and が.
_MARKS_ARE_OPTIONAL = ("GREEK", "ARABIC", "HEBREW")
# What Unicode does not take apart.
_PLAIN = {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ı": "i",
    "ё": "е",
    "ẞ": "SS",
    "Æ": "AE",
    "Œ": "OE",
    "Ø": "O",
    "Ł": "L",
    "Đ": "D",
    "Ё": "Е",
    # Arabic's final and joined forms, the Persian keyboard's letters, and the stroke that stretches a word.
    "\u0671": "\u0627",
    "\u0629": "\u0647",
    "\u0649": "\u064a",
    "\u06cc": "\u064a",
    "\u06a9": "\u0643",
    "\u0640": "",
    "\u093c": "",  # Devanagari's nukta
}


def fold(text: str) -> str:
    """Return the text in plain letters: `елка` for `ёлка`, `Strasse` for `Straße`, no full-width forms."""
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: _fold_run(run[0]), text)


def fold_in_place(text: str) -> str:
    """Fold the letters that stay one character, so that offsets still hold."""

    def folded(run: re.Match[str]) -> str:
        return "".join(plain if len(plain := _fold_character(each)) == 1 else each for each in run[0])

    return text if text.isascii() else _NOT_ASCII.sub(folded, text)


def _fold_run(run: str) -> str:
    return unicodedata.normalize("NFC", "".join(map(_fold_character, unicodedata.normalize("NFC", run))))


@lru_cache(maxsize=1 << 14)
def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category[0] not in "LM":
        return character  # or "™" would become part of the word before it
    parts = unicodedata.normalize("NFKD", character)
    if unicodedata.name(character, "").startswith(_MARKS_ARE_OPTIONAL):
        parts = "".join(each for each in parts if unicodedata.category(each) != "Mn")
    return "".join(_PLAIN.get(each, each) for each in unicodedata.normalize("NFC", parts))
