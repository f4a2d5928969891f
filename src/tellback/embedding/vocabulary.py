"""The multilingual model's tokenizer, in a form that loads at once.

`tokenizers` takes a second and 300 MB to read its 180,000 tokens, which every search would pay.
It is byte-pair encoding in which the pair that makes the lowest id is joined first.
"""

from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import msgspec
import regex

from tellback.core.files import write_atomically

# Joining takes the square of a word's length.
_LONGEST_WORD = 256


class _Saved(msgspec.Struct):
    pattern: str
    """Matches a word."""
    start: int
    end: int
    tokens: list[bytes]
    """In the order of their ids."""


def write_vocabulary(tokenizer: Path, target: Path) -> None:
    """Convert a `tokenizer.json`."""
    source = msgspec.json.decode(tokenizer.read_bytes())
    # That file spells each byte as a printable character.
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = dict(enumerate((byte for byte in range(256) if byte not in plain), 256))
    ids, template = source["model"]["vocab"], source["post_processor"]
    start, end = (template["special_tokens"][each["SpecialToken"]["id"]] for each in template["single"][::2])
    saved = _Saved(
        source["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"],
        start["ids"][0],
        end["ids"][0],
        tokens=[token.translate(byte_of).encode("latin-1") for token in sorted(ids, key=ids.get)],
    )
    write_atomically(target, msgspec.msgpack.encode(saved))


class Vocabulary:
    def __init__(self, path: Path) -> None:
        saved = msgspec.msgpack.decode(path.read_bytes(), type=_Saved)
        self._words, self._start, self._end = regex.compile(saved.pattern), saved.start, saved.end
        self._ids = dict(zip(saved.tokens, range(len(saved.tokens)), strict=True))
        self._cached = lru_cache(maxsize=1 << 14)(self._encode_word)

    def encode(self, text: str) -> list[int]:
        words = (word.encode() for word in self._words.findall(text))
        pieces = (
            word[at : at + _LONGEST_WORD] for word in words for at in range(0, len(word), _LONGEST_WORD)
        )
        return [self._start, *(id for piece in pieces for id in self._cached(piece)), self._end]

    def _encode_word(self, word: bytes) -> list[int]:
        ids = self._ids
        # Some control characters have no token.
        parts = [word] if word in ids else [part for byte in word if (part := bytes([byte])) in ids]
        while pairs := [(ids[a + b], at) for at, (a, b) in enumerate(pairwise(parts)) if a + b in ids]:
            _, at = min(pairs)
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
        return [ids[part] for part in parts]
