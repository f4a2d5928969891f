"""Takes out what must not leave the machine: secrets, the sender's paths, and words of their choice."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from unicodedata import normalize
from urllib.parse import quote

from tellback.core.errors import InvalidInput
from tellback.core.records import digest
from tellback.core.text import COLOUR
from tellback.privacy.masking import find_secrets, label, mask
from tellback.privacy.rewording import (
    KEY,
    Number,
    is_in_data,
    is_structure,
    reword,
    reword_numbered,
    strings_of,
)
from tellback.privacy.spans import Search, Span, find_across, find_escaped, replaced

REDACTED = "[redacted]"
SHORTEST_TEXT = 3
LONGEST_TEXT = 10_000

# After a line end there may be a patch's sign, a comment's, or the line's number in a listing.
_SPACE = r"(?:\s*\n(?:[ \t]*(?:[-+#>*]|//|\d+[→\t:])){0,2}\s*|\s+)"
_MARK = re.compile(r"\[(?:masked:[\w-]+|redacted|forgotten)\]|\[\[(?:home|project)\w+\]\]")
_CODED_CHARACTER = re.compile(r"\\[ux]")
_LONGEST_MARK = 60
_SHORTEST_VALUE = 8
_SHORTEST_START = 10
_SHORT = 200
_LONGEST_FIELD_VALUE = 4096
# `dir` stands for a path, and `slug` for the same with dashes, as Claude Code names its folders.
PLACEHOLDER = re.compile(r"\[\[(home|project)(dir|slug)(\d*)\]\]")
# Homes also lie under a mount: `/mnt/c/Users/ann`, `/var/home/ann`, `\\wsl$\Ubuntu\home\ann`.
_HOME = re.compile(
    r"(?:[A-Za-z]:)?(?:[/\\]+[^/\\]+){0,3}?(?P<plain>[/\\](?:Users|home|(?<=:.)users)[/\\][^/\\.][^/\\]*)"
)
_SEPARATOR = r"(?:\\{0,8}/|\\{1,8}|%2[Ff]|%5[Cc])"
# As a path that starts there, or dash-encoded in a folder's name. A name with a dot needs a path to go on.
_ANY_HOME = re.compile(
    rf"""(?: (?:(?<![\w.\]~}}])|(?<=\\[nt])) (?:[A-Za-z]:|/mnt/[a-z]|/var|/[a-z](?=/Users))?
             {_SEPARATOR}(?:Users|home){_SEPARATOR}
           | (?<![^\s/\\"'])(?P<slug>(?:(?:[A-Z]-)?-|(?<=projects[/\\])(?:[a-z]-)?)(?:Users|home)-) )
    (?P<name>(?(slug)[^\W_]{{1,64}}|(?:\w[\w.-]{{0,63}}(?={_SEPARATOR})|\w[\w-]{{0,63}}+(?!\.\w))))""",
    re.VERBOSE,
)
_NO_ONES_HOMES = frozenset({"runner", "node", "ubuntu", "linuxbrew", "vscode", "user", "Shared", "Public"})


def literal_search(texts: Sequence[str], mark: str) -> Search:
    """Return a search for the texts in any case and Unicode form, with any space between their words."""
    for text in texts:
        if len(text.strip()) < SHORTEST_TEXT:
            raise InvalidInput(f"{text!r} is too short to remove; give at least {SHORTEST_TEXT} characters.")
        if len(text) > LONGEST_TEXT:
            raise InvalidInput(
                f"A text to remove can have at most {LONGEST_TEXT:,} characters; give it in parts."
            )
    spellings = {form for text in texts for form in (text, normalize("NFC", text), normalize("NFD", text))}
    phrases = (_SPACE.join(map(re.escape, text.split())) for text in sorted(spellings, key=len, reverse=True))
    pattern = re.compile("|".join(phrases), re.IGNORECASE)

    wanted = [" ".join(text.casefold().split()) for text in spellings]
    starts = (_SPACE.join(map(re.escape, text[:_SHORTEST_START].split())) for text in wanted)
    start = re.compile(rf"(?={'|'.join(starts)})", re.IGNORECASE)

    def search(text: str) -> Iterator[Span]:
        if text.endswith(("…", "...")):  # a tool has shortened it, perhaps in the middle of what is wanted
            stop = len(text.rstrip("…."))
            for match in start.finditer(text, max(stop - LONGEST_TEXT, 0), stop):
                rest = " ".join(text[match.start() : stop].casefold().split())
                if len(rest) >= _SHORTEST_START and any(each.startswith(rest) for each in wanted):
                    yield Span(match.start(), stop, mark)
                    break
        for match in pattern.finditer(text):
            # Not within a mark: removing "got" must leave "[forgotten]" alone.
            around = _MARK.finditer(text, max(match.start() - _LONGEST_MARK, 0), match.end() + _LONGEST_MARK)
            if not any(each.start() <= match.start() and match.end() <= each.end() for each in around):
                yield Span(*match.span(), mark)

    return search


def secret_spans(text: str) -> list[Span]:
    return [Span(secret.start, secret.stop, label(text, secret)) for secret in find_secrets(text)]


def mask_escaped(text: str, *, is_script: bool = False) -> tuple[str, int]:
    """Mask a text as `mask` does, and also the secrets that escapes or colour codes break up.

    Most text has some backslash, so only a script is searched again for every kind of escape.
    """
    if not (is_script or "\x1b" in text or ("\\" in text and _CODED_CHARACTER.search(text))):
        return mask(text)
    spans = find_escaped(text, secret_spans)
    return replaced(text, spans), len(spans)


@lru_cache(maxsize=1 << 10)
def masked_id(name: str) -> str:
    """Return an id without secrets that still differs from every other id."""
    masked, count = mask_escaped(name)
    return f"{masked}-{digest(name)[:8]}" if count else name


class Scrubber:
    def __init__(
        self, folders: Iterable[str] | None, redact: Sequence[str] = (), logs: Iterable[str] = ()
    ) -> None:
        """`folders` are the agent's working directories, and `logs` its logs. With None, all paths stay."""
        self._redactions = {text: literal_search([text], REDACTED) for text in redact}
        self._redacted: set[str] = set()
        self._find_paths: Callable[[str], list[Span]] = (
            (lambda _: []) if folders is None else Paths(folders, logs).find
        )
        # Keys, ids and the working directory come again in every line.
        self._short_string = lru_cache(maxsize=1 << 14, typed=True)(self._scrubbed)

    def text(self, text: str) -> str:
        """Scrub a message, a title or a path."""
        return self.data(text.encode(errors="replace"), is_record=False).decode(errors="replace")

    def data(self, data: bytes, is_record: bool = True, said: Iterable[str] = ()) -> bytes:
        """Scrub a log's line or a file. `said` are the texts that its reader makes of it."""
        strings = [each for each in strings_of(data, is_record=is_record) if not is_structure(*each[1:])]
        if spread := find_across(strings, self._unwanted):
            data = reword_numbered(
                data, lambda n, text, _: replaced(text, spread.get(n, ())), is_record=is_record
            )
        data = reword(data, self._string, is_record=is_record)
        # A record may have a secret a second time, in a shape that does not give it away.
        for value, mark in (pair for text in said for pair in _secret_values(text)):
            if value.encode(errors="replace") in data:
                data = reword(data, partial(_without_value, value, mark), is_record=is_record)
        return data

    def finds_any(self, text: str) -> bool:
        """Tell whether a text still has a secret, or something to redact."""
        return bool(self._unwanted(COLOUR.sub("", text)))

    def has_redacted(self, text: str) -> bool:
        return text in self._redacted

    def move_spans(self, old: str, new: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]] | None:
        """Return where passages lie in the new text, or None if more than paths changed in it."""
        text, moved = self.with_placeholders(old, spans)
        return moved if text == new else None

    def with_placeholders(self, old: str, spans: list[tuple[int, int]]) -> tuple[str, list[tuple[int, int]]]:
        """Return a text with only its paths replaced, and where these spans of it then lie."""
        paths = self._find_paths(old)

        def moved(position: int) -> int:
            shifts = (len(mark) - (stop - start) for start, stop, mark in paths if start < position)
            return max(position + sum(shifts), 0)

        return replaced(old, paths), [(moved(start), moved(stop)) for start, stop in spans]

    def _string(self, text: str, field: str | None) -> str:
        if isinstance(text, Number) and text.is_small and not is_in_data(field):
            return text  # a count of tokens, or the like
        return (self._short_string if len(text) <= _SHORT else self._scrubbed)(text, field)

    def _scrubbed(self, text: str, field: str | None) -> str:
        # Secrets first, since a redaction inside one would hide its shape.
        text = replaced(text, find_escaped(text, secret_spans))
        if field and field != KEY and len(text) <= _LONGEST_FIELD_VALUE:
            text = _mask_by_name(field, text)
        text = replaced(text, self._find_paths(text))
        if self._redactions and not is_structure(text, field):
            text = replaced(text, find_escaped(text, self._redaction_spans))
        return text

    def _unwanted(self, text: str) -> list[Span]:
        return secret_spans(text) + self._redaction_spans(text)

    def _redaction_spans(self, text: str) -> list[Span]:
        found = {wanted: list(search(text)) for wanted, search in self._redactions.items()}
        self._redacted.update(wanted for wanted, spans in found.items() if spans)
        return [span for spans in found.values() for span in spans]


def _secret_values(text: str) -> Iterator[tuple[str, str]]:
    """Yield each secret of a text, line by line and without a patch's sign, with its mark."""
    text = COLOUR.sub("", text)
    for start, stop, mark in secret_spans(text):
        for line in text[start:stop].splitlines():
            if len(value := line.strip().lstrip("+-")) >= _SHORTEST_VALUE:
                yield value, mark


def _without_value(value: str, mark: str, text: str, field: str | None) -> str:
    return text if is_structure(text, field) else text.replace(value, mark)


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

    def find(self, text: str) -> list[Span]:
        """Return each path in a text, with its placeholder. Any home folder counts, whoever's it is."""
        known = self._find_known(text)
        if "Users" not in text and "home" not in text:
            return known
        homes = (match for match in _ANY_HOME.finditer(text) if match["name"] not in _NO_ONES_HOMES)
        others = [Span(*match.span(), "[[homeslug]]" if match["slug"] else "[[homedir]]") for match in homes]
        taken = {position for span in known for position in range(span.start, span.stop)}
        return sorted(known + [span for span in others if taken.isdisjoint(range(span.start, span.stop))])

    def _find_known(self, text: str) -> list[Span]:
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
        return [Span(*match.span(), self._placeholder(str(match.lastgroup))) for match in matches]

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
