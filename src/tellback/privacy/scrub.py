"""Takes out what must not leave the machine: secrets, the sender's paths, and words of their choice."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from tellback.core.errors import InvalidInput
from tellback.core.text import AFTER_ESCAPE
from tellback.privacy.masking import mask
from tellback.privacy.rewording import KEY, is_structure, reword

REDACTED = "[redacted]"
SHORTEST_TEXT = 3

# The index drops colour codes, so what it shows as one word or one secret can have them inside.
_COLOUR = rf"(?:\x1b|\\u001b){AFTER_ESCAPE}"
_SPACE = rf"(?:\s|\\[nrt]|{_COLOUR})+"
_SHORT = 200
_LONGEST_FIELD_VALUE = 4096
# `dir` stands for a path, and `slug` for the same with dashes, as Claude Code names its folders.
PLACEHOLDER = re.compile(r"\[\[(home|project)(dir|slug)(\d*)\]\]")
# Homes also lie under a mount: `/mnt/c/Users/ann`, `/var/home/ann`, `\\wsl$\Ubuntu\home\ann`.
_HOME = re.compile(
    r"(?:[A-Za-z]:)?(?:[/\\]+[^/\\]+){0,3}?(?P<plain>[/\\](?:Users|home|(?<=:.)users)[/\\][^/\\.][^/\\]*)"
)
_SEPARATOR = r"(?:\\{0,8}/|\\{1,8}|%2[Ff]|%5[Cc])"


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
        return reword(data, self._string, is_record=is_record)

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


def encode_folder(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


class Paths:
    def __init__(self, folders: Iterable[str], logs: Iterable[str]) -> None:
        """`folders` are the agent's working directories, and `logs` the paths of its logs."""
        self._places = _places(folders, logs)
        self._words = [_words(path) for path, _, _ in self._places]
        self._patterns: dict[tuple[int, ...], re.Pattern[str]] = {}

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """Return the start, end and placeholder of each path in a text."""
        # The patterns are slow, so only those are tried whose words all stand in the text.
        folded = text.lower()
        likely = tuple(
            number
            for number, words in enumerate(self._words)
            if (not words or words[0] in folded) and all(word in folded for word in words)
        )
        if not likely:
            return []
        if likely not in self._patterns:
            self._patterns[likely] = re.compile("|".join(map(self._pattern, likely)))
        matches = self._patterns[likely].finditer(text)
        return [(*match.span(), self._placeholder(str(match.lastgroup))) for match in matches]

    def replace(self, text: str) -> str:
        pieces, position = [], 0
        for start, stop, placeholder in self.find(text):
            pieces += [text[position:start], placeholder]
            position = stop
        return "".join(pieces) + text[position:]

    def _pattern(self, place: int) -> str:
        path, kind, _ = self._places[place]
        as_path, as_slug = _spellings(path, is_home=kind == "home")
        return f"(?P<dir_{place}>{as_path})|(?P<slug_{place}>{as_slug})"

    def _placeholder(self, group: str) -> str:
        form, _, place = group.partition("_")
        _, kind, number = self._places[int(place)]
        return f"[[{kind}{form}{number}]]"


def _words(path: str) -> list[str]:
    """Return what every spelling of the path has, the most telling first."""
    words = [word.lower() for part in _components(path) for word in re.findall("[A-Za-z0-9]+", part)]
    return words[::-1]


def _places(folders: Iterable[str], logs: Iterable[str]) -> list[tuple[str, str, str]]:
    """Return the path, kind and number of each placeholder, longest first so a project wins over its home."""
    paths = [folder for folder in folders if not PLACEHOLDER.match(folder)]
    homes = {str(Path.home()), *(home for path in (*paths, *logs) for home in _homes_around(path))}
    candidates = [path for path in paths if path not in homes and len(_components(path)) > 0]
    projects = [path for path in candidates if not any(_is_below(path, other) for other in candidates)]
    places = [(path, "project", str(number) if number > 1 else "") for number, path in enumerate(projects, 1)]
    places += [(home, "home", "") for home in sorted(homes) if _components(home)]
    return sorted(places, key=lambda place: len(place[0]), reverse=True)


def _homes_around(path: str) -> set[str]:
    """Return the home that a path lies in, told by its shape since logs may come from another machine."""
    if path.startswith("/root/") or path == "/root":
        return {"/root"}
    match = _HOME.match(path)
    # Under a mount, the same home is also spelled without it.
    return {match[0], match["plain"]} if match else set()


def _components(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part and not re.fullmatch("[A-Za-z]:", part)]


def _is_below(path: str, other: str) -> bool:
    return path.startswith((other + "/", other + "\\"))


def _spellings(path: str, *, is_home: bool) -> tuple[str, str]:
    """Return patterns for the path, however its separators are escaped, and for its dash-encoded form."""
    parts = _components(path)
    drive = f"(?:[{path[0].upper()}{path[0].lower()}](?::|%3[Aa])?)?" if path[1:2] == ":" else ""
    start = _SEPARATOR
    if is_home and len(parts) > 1:
        # Windows puts a drive before WSL's spelling, and `tar` leaves the first separator off.
        start = rf"(?:(?:\b[A-Z]:)?{_SEPARATOR}|(?<![\w.-]))"
    body = start + _SEPARATOR.join(map(_name_pattern, parts))
    # `/root` or `/app` alone is also the end of many another path, and `-app` of many a word.
    before = r"(?<![\w.\]])" if len(parts) == 1 else ""
    after = r"(?![^\W_])" if is_home else r"(?![\w-]|\.\w)"
    slug = re.escape(encode_folder(path))
    if len(parts) == 1:
        slug = rf"(?<=[/\\]){slug}"
    elif drive:
        slug = rf"(?<![^\W_])(?i:{slug})"
    else:
        # Cursor leaves the first dash off, and a home also stands inside other encoded paths.
        slug = (r"(?:-|(?<![\w-]))" if is_home else r"(?<![\w-])-?") + slug.removeprefix(r"\-")
    return before + drive + (f"(?i:{body})" if drive else body) + after, rf"{slug}(?![^\W_])"


def _name_pattern(name: str) -> str:
    """Match a folder's name as it is, or escaped for a URL, a shell or JSON."""
    spellings = {name, quote(name, errors="replace"), name.replace(" ", "\\ "), json.dumps(name)[1:-1]}
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"
