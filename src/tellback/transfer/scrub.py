"""Takes out what must not leave the machine: secrets, the sender's paths, and words of their choice."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from tellback.agents.projects import project_of
from tellback.errors import InvalidInput
from tellback.masking import mask
from tellback.rewording import KEY, is_structure, reword

REDACTED = "[redacted]"
SHORTEST_TEXT = 3

# `dir` stands for a path, and `slug` for the same with dashes, as Claude Code names its folders.
PLACEHOLDER = re.compile(r"\[\[(home|project)(dir|slug)(\d*)\]\]")

_HOME = re.compile(r"(?:/Users|/home|[A-Za-z]:[/\\]Users)[/\\][^/\\]+")
_SEPARATOR = r"(?:\\{0,8}/|\\{1,8}|%2[Ff]|%5[Cc])"
_LONGEST_FIELD_VALUE = 4096


def literal_pattern(texts: Sequence[str]) -> re.Pattern[str]:
    """Matches the texts in any case, with any white space between their words."""
    for text in texts:
        if len(text.strip()) < SHORTEST_TEXT:
            raise InvalidInput(f"{text!r} is too short to remove; give at least {SHORTEST_TEXT} characters.")
    longest_first = sorted(texts, key=len, reverse=True)
    return re.compile(
        "|".join(r"\s+".join(map(re.escape, text.split())) for text in longest_first), re.IGNORECASE
    )


def encode_folder(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


class Scrubber:
    def __init__(self, folders: Iterable[str], redact: Sequence[str] = ()) -> None:
        """`folders` are the agent's working directories."""
        self.counts: Counter[str] = Counter()
        self._redact = literal_pattern(redact) if redact else None
        self._placeholders: list[str] = []
        patterns = []
        for path, kind, number in _places(folders):
            for form, pattern in zip(("dir", "slug"), _spellings(path, is_home=kind == "home"), strict=True):
                patterns.append(f"({pattern})")
                self._placeholders.append(f"[[{kind}{form}{number}]]")
        self._paths = re.compile("|".join(patterns) or "(?!)")

    def text(self, text: str, field: str | None = None) -> str:
        # Secrets first, since a redaction inside one would hide its shape.
        text, secrets = mask(text)
        if field and field != KEY and not secrets and len(text) <= _LONGEST_FIELD_VALUE:
            text, secrets = _mask_by_name(field, text)
        text, paths = self._paths.subn(self._placeholder, text)
        redactions = 0
        if self._redact and text and not is_structure(text, field):
            text, redactions = self._redact.subn(REDACTED, text)
        if secrets or paths or redactions:
            self.counts.update(secrets=secrets, paths=paths, redactions=redactions)
        return text

    def data(self, data: bytes) -> bytes:
        return reword(data, self.text)

    def move_spans(self, old: str, new: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]] | None:
        """A passage keeps its vector if only paths changed in it. Anything else must be embedded again."""
        if self._paths.sub(self._placeholder, old) != new:
            return None
        shifts = [(m.start(), len(self._placeholder(m)) - len(m[0])) for m in self._paths.finditer(old)]

        def moved(position: int) -> int:
            return max(position + sum(shift for start, shift in shifts if start < position), 0)

        return [(moved(start), moved(stop)) for start, stop in spans]

    def _placeholder(self, match: re.Match[str]) -> str:
        return self._placeholders[(match.lastindex or 1) - 1]


def _mask_by_name(name: str, value: str) -> tuple[str, int]:
    """In JSON the name and the value are apart, and the masker needs to see both."""
    start = f'"{name}": "'
    masked, count = mask(f'{start}{value}"')
    return (masked[len(start) : -1], count) if count and masked.startswith(start) else (value, 0)


def _places(folders: Iterable[str]) -> list[tuple[str, str, str]]:
    """Path, kind and number of each placeholder, longest path first so that a project wins over its home."""
    cwds = [folder.rstrip("/\\") for folder in dict.fromkeys(folders) if not PLACEHOLDER.match(folder)]
    paths = list(dict.fromkeys(path for cwd in cwds if cwd for path in (project_of(cwd), cwd)))
    # Logs may come from another machine, so homes are also told by their shape.
    homes = {str(Path.home()), *(match[0] for path in paths if (match := _HOME.match(path)))}
    candidates = [path for path in paths if path not in homes and len(_components(path)) > 0]
    projects = [path for path in candidates if not any(_is_below(path, other) for other in candidates)]
    places = [(path, "project", str(number) if number > 1 else "") for number, path in enumerate(projects, 1)]
    places += [(home, "home", "") for home in sorted(homes) if _components(home)]
    return sorted(places, key=lambda place: len(place[0]), reverse=True)


def _components(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part and not re.fullmatch("[A-Za-z]:", part)]


def _is_below(path: str, other: str) -> bool:
    return path.startswith((other + "/", other + "\\"))


def _spellings(path: str, *, is_home: bool) -> tuple[str, str]:
    """Patterns for the path, however its separators are escaped, and for its dash-encoded form."""
    parts = _components(path)
    drive = f"(?:[{path[0].upper()}{path[0].lower()}](?::|%3[Aa])?)?" if path[1:2] == ":" else ""
    body = "".join(_SEPARATOR + re.escape(part).replace(r"\ ", r"(?:\\? |%20)") for part in parts)
    # `/root` or `/app` alone is also the end of many another path, and `-app` of many a word.
    before = r"(?<![\w.\]])" if len(parts) == 1 else ""
    after = r"(?![^\W_])" if is_home else r"(?![\w-]|\.\w)"
    slug = re.escape(encode_folder(path))
    if len(parts) > 1 and not drive:
        slug = "-?" + slug.removeprefix(r"\-")  # Cursor leaves the first dash off
    slug_before = r"(?<![\w-])" if len(parts) > 1 else r"(?<=[/\\])"
    return before + drive + body + after, rf"{slug_before}{slug}(?![^\W_])"
