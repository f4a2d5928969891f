"""The multilingual model's tokenizer, in a form that loads at once.

`tokenizers` takes a second and 300 MB to read its 180,000 tokens, which every search would pay.
It is byte-pair encoding in which the pair that makes the lowest id is joined first.
"""

from collections import defaultdict
from functools import cache, lru_cache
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
    groups: dict[bytes, bytes]
    """The tokens and their ids, packed in groups by their first two bytes. A query unpacks only a few."""


def write_vocabulary(tokenizer: Path, target: Path) -> None:
    """Convert a `tokenizer.json`."""
    source = msgspec.json.decode(tokenizer.read_bytes())
    # That file spells each byte as a printable character.
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = dict(enumerate((byte for byte in range(256) if byte not in plain), 256))
    ids, template = source["model"]["vocab"], source["post_processor"]
    start, end = (template["special_tokens"][each["SpecialToken"]["id"]] for each in template["single"][::2])
    groups = defaultdict[bytes, dict[bytes, int]](dict)
    for spelling, id in ids.items():
        token = spelling.translate(byte_of).encode("latin-1")
        groups[token[:2]][token] = id
    saved = _Saved(
        source["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"],
        start["ids"][0],
        end["ids"][0],
        {first: msgspec.msgpack.encode(group) for first, group in groups.items()},
    )
    write_atomically(target, msgspec.msgpack.encode(saved))


class Vocabulary:
    def __init__(self, path: Path) -> None:
        saved = msgspec.msgpack.decode(path.read_bytes(), type=_Saved)
        self._words, self._start, self._end = regex.compile(saved.pattern), saved.start, saved.end
        self._packed = saved.groups
        self._group = cache(self._unpack)
        self._cached = lru_cache(maxsize=1 << 14)(self._encode_word)

    def encode(self, text: str) -> list[int]:
        words = (word.encode() for word in self._words.findall(text))
        pieces = (
            word[at : at + _LONGEST_WORD] for word in words for at in range(0, len(word), _LONGEST_WORD)
        )
        return [self._start, *(id for piece in pieces for id in self._cached(piece)), self._end]

    def _unpack(self, first: bytes) -> dict[bytes, int]:
        packed = self._packed.get(first)
        return msgspec.msgpack.decode(packed, type=dict[bytes, int]) if packed else {}

    def _encode_word(self, word: bytes) -> list[int]:
        def ids(token: bytes) -> dict[bytes, int]:
            return self._group(token[:2])

        # Some control characters have no token.
        parts = (
            [word] if word in ids(word) else [part for byte in word if (part := bytes([byte])) in ids(part)]
        )
        while pairs := [
            (id, at) for at, (a, b) in enumerate(pairwise(parts)) if (id := ids(a + b).get(a + b)) is not None
        ]:
            _, at = min(pairs)
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
        return [ids(part)[part] for part in parts]
