"""Takes out what must not leave the machine: secrets, the sender's paths, and words of their choice."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from tellback.core.errors import InvalidInput
from tellback.core.text import AFTER_ESCAPE
from tellback.privacy.masking import mask
from tellback.privacy.placeholders import PLACEHOLDER, Paths, homes_named_in
from tellback.privacy.rewording import KEY, is_structure, reword

REDACTED = "[redacted]"
SHORTEST_TEXT = 3

# The index drops colour codes, so what it shows as one word or one secret can have them inside.
_COLOUR = rf"(?:\x1b|\\u001b){AFTER_ESCAPE}"
_SPACE = rf"(?:\s|\\[nrt]|{_COLOUR})+"
_SHORT = 200
_LONGEST_FIELD_VALUE = 4096


def literal_pattern(texts: Sequence[str]) -> re.Pattern[str]:
    """Return a pattern for the texts in any case, escaped or coloured, with any space between words."""
    for text in texts:
        if len(text.strip()) < SHORTEST_TEXT:
            raise InvalidInput(f"{text!r} is too short to remove; give at least {SHORTEST_TEXT} characters.")
    longest_first = sorted(texts, key=len, reverse=True)
    phrases = (_SPACE.join(map(_word_pattern, text.split())) for text in longest_first)
    return re.compile("|".join(phrases), re.IGNORECASE)


def _word_pattern(word: str) -> str:
    return f"(?:{_COLOUR})*".join(map(_escapable, word))


def _escapable(character: str) -> str:
    """Match a character or its JSON escape: JSON that is cut short or quoted cannot be decoded first."""
    escapes = {json.dumps(each)[1:-1] for each in (character, character.lower(), character.upper())}
    if character.isascii() and character not in '"\\':
        return re.escape(character)
    return f"(?:{'|'.join(map(re.escape, [*sorted(escapes), character]))})"


class Scrubber:
    def __init__(self, folders: Iterable[str], redact: Sequence[str] = (), logs: Iterable[str] = ()) -> None:
        """`folders` are the agent's working directories, and `logs` the paths of its logs."""
        self.counts: Counter[str] = Counter()
        self.other_homes: Counter[str] = Counter()
        """Home folders that were left in, since nothing says that they are the sender's."""
        self._redact = literal_pattern(redact) if redact else None
        self._redacted_texts: set[str] = set()
        self._paths = Paths(folders, logs)
        # Keys, ids and the working directory come again in every line.
        self._short_string = lru_cache(maxsize=1 << 14, typed=True)(self._scrubbed)

    def text(self, text: str) -> str:
        """Scrub a message, a title or a path."""
        return reword(text.encode(errors="replace"), self._string, is_record=False).decode(errors="replace")

    def data(self, data: bytes, is_record: bool = True) -> bytes:
        """Scrub a log's line, or a file."""
        scrubbed = reword(data, self._string, is_record=is_record)
        self.count(scrubbed.decode(errors="replace"))
        return scrubbed

    def count(self, scrubbed: str) -> None:
        """Count the marks in scrubbed text, so that what was masked earlier counts too."""
        self.counts["secrets"] += scrubbed.count("[masked:")
        self.counts["paths"] += len(PLACEHOLDER.findall(scrubbed))
        self.counts["redactions"] += scrubbed.count(REDACTED)
        self.other_homes.update(homes_named_in(scrubbed))

    def _string(self, text: str, field: str | None) -> str:
        return (self._short_string if len(text) <= _SHORT else self._scrubbed)(text, field)

    def _scrubbed(self, text: str, field: str | None) -> str:
        if "\x1b" in text and (plain := re.sub(_COLOUR, "", text)) != text:
            scrubbed = self._scrubbed_as_it_is(plain, field)
            if scrubbed != plain:
                return scrubbed
        return self._scrubbed_as_it_is(text, field)

    def _scrubbed_as_it_is(self, text: str, field: str | None) -> str:
        # Secrets first, since a redaction inside one would hide its shape.
        text = mask(text)[0]
        if field and field != KEY and len(text) <= _LONGEST_FIELD_VALUE:
            text = _mask_by_name(field, text)
        text = self._paths.replace(text)
        if self._redact and text and not is_structure(text, field):
            text = self._redact.sub(self._redacted, text)
        return text

    def _redacted(self, match: re.Match[str]) -> str:
        self._redacted_texts.add(match[0])
        return REDACTED

    def has_redacted(self, text: str) -> bool:
        return any(map(literal_pattern([text]).search, self._redacted_texts))

    def move_spans(self, old: str, new: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]] | None:
        """Return where passages lie in the new text, or None if more than paths changed in it."""
        text, moved = self.with_placeholders(old, spans)
        return moved if text == new else None

    def with_placeholders(self, old: str, spans: list[tuple[int, int]]) -> tuple[str, list[tuple[int, int]]]:
        """Return a text with only its paths replaced, and where these spans of it then lie."""
        shifts = [(start, len(put) - (stop - start)) for start, stop, put in self._paths.find(old)]

        def moved(position: int) -> int:
            return max(position + sum(shift for start, shift in shifts if start < position), 0)

        return self._paths.replace(old), [(moved(start), moved(stop)) for start, stop in spans]


def _mask_by_name(name: str, value: str) -> str:
    """Mask a JSON value by the name of its field, as the masker needs to see both."""
    start = f'"{name}": "'
    masked, count = mask(f'{start}{value}"')
    return masked[len(start) :].removesuffix('"') if count and masked.startswith(start) else value
