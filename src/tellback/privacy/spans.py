"""Finds text that a log has broken up: by escapes and colour codes, or over several strings of a record.

A search runs on the text as it would read, and what it finds is mapped back to the text as it is written.
"""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import NamedTuple

from tellback.core.text import COLOUR
from tellback.privacy.rewording import KEY, Document, Number

_JOIN = r"""\s{0,40}\+\s{0,40}["'`]"""
# Each choice starts with a literal, which lets the search skip ahead.
_ESCAPE = re.compile(
    rf"""\\(?:
        (?P<json>(?:u[dD][89abAB][\da-fA-F]{{2}}\\(?=u[dD][c-fC-F]))? u[\da-fA-F]{{4}} | [nrt])
      | x(?P<byte>[\da-fA-F]{{2}})
      | u\{{(?P<point>10[\da-fA-F]{{4}}|[\da-fA-F]{{1,5}})\}} | (?P<plain>[^\w\s]) | \r?\n
    ) | "{_JOIN} | '{_JOIN} | `{_JOIN} | {COLOUR.pattern}""",
    re.VERBOSE,
)
_MAY_BE_JOINED = re.compile(r"""\+\s*["'`]""")
# A script in a JSON string in a shell's quotes.
_DEEPEST_ESCAPE = 3
_ARGUMENT_FIELDS = ("command", "cmd", "args", "argv")


class Span(NamedTuple):
    start: int
    stop: int
    mark: str
    """What takes its place."""


Search = Callable[[str], Iterable[Span]]


def find_escaped(text: str, search: Search, depth: int = _DEEPEST_ESCAPE) -> list[Span]:
    """Search a text as it is, and with its escapes undone. Return spans in order that do not overlap."""
    found = list(search(text))
    # The strings inside a JSON document are searched one by one.
    if (
        depth
        and not isinstance(text, Document)
        and ("\\" in text or "\x1b" in text or _MAY_BE_JOINED.search(text))
    ):
        plain, starts, shifts = _unescaped(text)

        def written(position: int) -> int:
            return position + shifts[bisect_right(starts, position)]

        if plain != text:
            for start, stop, mark in find_escaped(plain, search, depth - 1):
                end = written(stop - 1)
                escape = _ESCAPE.match(text, end)
                found.append(Span(written(start), escape.end() if escape else end + 1, mark))
    return merged(found)


def find_across(
    strings: Iterable[tuple[int, str, str | None]], search: Search, glues: Iterable[str] = ()
) -> dict[int, list[Span]]:
    """Search the strings of each field as one text, as the lines of a patch are. Return spans by string.

    They are joined by line ends, or as the words of a command, and then by each of `glues`.
    """
    fields: defaultdict[str | None, list[tuple[int, str]]] = defaultdict(list)
    for number, text, field in strings:
        if field != KEY and not isinstance(text, Document | Number):
            fields[field].append((number, text))
    found: defaultdict[int, list[Span]] = defaultdict(list)
    for field, pieces in fields.items():
        for glue in {" " if field in _ARGUMENT_FIELDS else "\n", *glues} if len(pieces) > 1 else ():
            starts = list(accumulate((len(text) + len(glue) for _, text in pieces), initial=0))
            for start, stop, mark in find_escaped(glue.join(text for _, text in pieces), search):
                for place in range(bisect_right(starts, start) - 1, bisect_right(starts, stop - 1)):
                    (number, text), offset = pieces[place], starts[place]
                    # A patch's line keeps its sign.
                    first = start - offset if start >= offset else int(text.startswith(("+", "-", " ")))
                    if first < (last := min(stop - offset, len(text))):
                        found[number].append(Span(first, last, mark))
    return {number: merged(spans) for number, spans in found.items()}


def merged(spans: Iterable[Span]) -> list[Span]:
    """Return spans in order, with those that overlap joined."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start < joined[-1].stop:
            joined[-1] = joined[-1]._replace(stop=max(span.stop, joined[-1].stop))
        else:
            joined.append(span)
    return joined


def replaced(text: str, spans: Iterable[Span]) -> str:
    """Return a text with each span's mark in its place. The spans must be in order."""
    pieces, position = [], 0
    for start, stop, mark in spans:
        pieces += [text[position:start], mark]
        position = stop
    return "".join(pieces) + text[position:] if pieces else text


def _unescaped(text: str) -> tuple[str, list[int], list[int]]:
    """Undo one level of escapes. From each of the positions returned on, the text is shifted by so much."""
    starts: list[int] = []
    shifts = [0]

    def meaning(match: re.Match[str]) -> str:
        code = match["byte"] or match["point"]
        plain: str = chr(int(code, 16)) if code else match["plain"] or ""
        if match["json"]:
            plain = json.loads(f'"{match[0]}"')
        starts.append(match.start() - shifts[-1] + len(plain))
        shifts.append(shifts[-1] + len(match[0]) - len(plain))
        return plain

    return _ESCAPE.sub(meaning, text), starts, shifts
