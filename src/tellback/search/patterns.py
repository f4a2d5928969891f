"""Finds literal text or a regular expression by reading the messages, newest first.

No index can help: the keyword indexes know neither punctuation nor the inside of a word.
"""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import regex

from tellback.core.errors import InvalidInput
from tellback.core.results import SearchResults
from tellback.search import A, Backend, Filters, K
from tellback.search.hits import Found, Outcome, complete
from tellback.search.query import check_length
from tellback.search.snippets import MOST_MARKS, Mark, Span, excerpt, make_hit

# A pattern may fall this many seconds behind this pace. So the size of a history never stops a sound one.
_SPARE_SECONDS = 3.0
_CHARACTERS_A_SECOND = 1_000_000
# Compiling writes out the least count of each repeat, and has no timeout.
_LONGEST_WRITTEN_OUT = 1_000_000
_REPEAT = re.compile(r"(\)\s*)?\{\s*0*([1-9][0-9]{0,9})")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Pattern:
    """What one search looks for, with the time that it has left. It is a `Marker` too."""

    def __init__(self, text: str, *, is_literal: bool) -> None:
        check_length(text)
        if not text:
            raise InvalidInput("The query is empty; give the text to find.")
        self.text, self.is_literal = _SURROGATE.sub("\ufffd", text), is_literal
        self._compiled = regex.compile(regex.escape(self.text)) if is_literal else _compile(self.text)
        self._seconds = _SPARE_SECONDS

    def is_in(self, text: str) -> bool:
        if self.is_literal:
            return self.text in text
        with self._timed(text) as seconds:
            return self._compiled.search(text, timeout=seconds) is not None

    def marks(self, text: str) -> list[Mark]:
        with self._timed(text) as seconds:
            spans = (match.span() for match in self._compiled.finditer(text, timeout=seconds))
            return list(islice((Mark(start, stop, "") for start, stop in spans if start < stop), MOST_MARKS))

    def share_of(self, stem: str) -> float:
        return 3.0  # what was looked for must be in the quotation

    def quote(self, text: str, window: Span) -> tuple[str, list[Span]]:
        """Match in the whole text, since the line has other spaces, ends and surroundings."""
        first, last = window
        line, lead = " ".join(excerpt(text, window).split()), int(bool(text[:first].strip()))
        spans = []
        for start, stop, _ in self.marks(text):
            if marked := " ".join(text[max(start, first) : min(stop, last)].split()):
                end = lead + len(" ".join(text[first : min(stop, last)].split()))
                spans.append((end - len(marked), end))
        return line, spans

    @contextmanager
    def _timed(self, text: str) -> Iterator[float]:
        """Give the seconds that matching this text may take, and count those that it took."""
        self._seconds = max(min(self._seconds, _SPARE_SECONDS), 0) + len(text) / _CHARACTERS_A_SECOND
        start = time.thread_time()
        try:
            yield self._seconds
            self._seconds -= time.thread_time() - start
            if self._seconds < 0:
                raise TimeoutError
        except (TimeoutError, MemoryError):
            raise InvalidInput(
                "The regular expression takes too long, and was stopped. "
                "Simplify it: a repeat inside a repeat, as in (a|aa)+, is the usual cause."
            ) from None


def _compile(text: str) -> "regex.Pattern[str]":
    repeats = [(bool(group), int(count)) for group, count in _REPEAT.findall(text)]
    of_groups = math.prod(count for is_group, count in repeats if is_group)
    of_others = sum(count for is_group, count in repeats if not is_group)
    if of_groups * (len(text) + of_others) > _LONGEST_WRITTEN_OUT:
        raise InvalidInput("The regular expression's counts in {} are too high; lower them, or use + or *.")
    try:
        return regex.compile(text, regex.MULTILINE, cache_pattern=False)
    except Exception as error:  # the parser also lets out ValueError, KeyError, RecursionError and others
        raise InvalidInput(
            f"The query is not a regular expression ({error}); "
            "put \\ before a special character, or search for the exact text."
        ) from None


def scan(backend: Backend[A, K], pattern: Pattern, filters: Filters, limit: int) -> Outcome:
    """Return the newest `limit` messages that have the pattern."""
    keys = backend.scan(pattern, filters, limit)
    stored = backend.read(keys)
    found = []
    for key in filter(stored.__contains__, keys):
        message, session = stored[key]
        hit = make_hit(message, session, 1.0)
        found.append(Found(hit, key, message.content, pattern))
    results = SearchResults(
        query=pattern.text,
        type="keyword",
        count=len(found),
        results=[each.hit for each in found],
        semantic_coverage=0.0,
        notices=list(dict.fromkeys(backend.notices)),
    )
    return Outcome(complete(backend, found), results)
