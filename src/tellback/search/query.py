"""Parses any text into terms, a date and what kind of answer it wants, and corrects typos.

Only a pair of double quotes has a meaning: in a query that was typed, it makes a phrase.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from string import ascii_lowercase
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tellback.core.errors import InvalidInput
from tellback.core.failures import error_line, signature
from tellback.core.spelling import fold
from tellback.core.text import identifier_parts, space_out, unspaced_run
from tellback.core.times import DAYS_IN_WORDS, named_days
from tellback.store.keywords import phrase, tokenize

LONGEST_QUERY = 10_000
_MOST_TERMS = 64
_LONGEST_EXACT_PHRASE = 16
_QUOTED = re.compile(r'["“„«]([^"“”«»]+)["”“»]')
_SURROGATE_OR_NUL = re.compile("[\0\ud800-\udfff]")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|t|d|m|re|ve|ll)\b", re.IGNORECASE)
# Quotes in a pasted error or report are not the person's.
_PASTED = re.compile(r'\n|\w(?:Error|Exception)\b|\b(?i:error|fatal|warning|panic)(?:\S*| \w+): |[=({\[]"|":')
_MOST_WORDS_BESIDE_QUOTES = 12

_ENGLISH = re.compile(r"\b(?:the|what|why|how|did|we|is|of|to|and|with|for|which|that)\b", re.IGNORECASE)
_OWN_WORDS = re.compile(
    r"\b(?:(?:did|have|had) I\b|I (?:said|told|asked|want|prefer|like)"
    r"|my (?:\w+ )?(?:rules?|stance|preferences?|polic\w+|instructions?|conventions?|view|take)"
    r"|the user (?:said|say|told|ask|want|prefer)\w*)",
    re.IGNORECASE,
)
_NOW = re.compile(
    r"\b(?:now(?:adays)?|current(?:ly)?|final(?:ly)?|latest|still|these days|end(?:ed)? up|in the end"
    r"|settled?|at this point|eventually|any ?more)\b",
    re.IGNORECASE,
)
_PAST = re.compile(
    r"\b(?:original(?:ly)?|at first|initial(?:ly)?|used to|back then|earlier|earliest|previous(?:ly)?"
    r"|first (?:version|draft|plan|idea|choice)|before (?:we|it|I|the))\b",
    re.IGNORECASE,
)
_BROAD = re.compile(
    r"(?:what (?:did|have|do) (?:we|i|you) (?:discuss|talk|say|said|decide|do|done|know|learn)\w*"
    r"|tell me(?: everything)?|everything)(?: (?:about|on|regarding|around|with|for))+ (?P<subject>.+?)\W*",
    re.IGNORECASE,
)
_MOST_BROAD_WORDS = 3

# The index takes off only English endings. Words of other languages are also looked for by their root.
_STEMMERS = {
    "CYRILLIC": ("russian",),
    "GREEK": ("greek",),
    "ARABIC": ("arabic",),
    "DEVANAGARI": ("hindi",),
    "LATIN": ("german", "french", "spanish"),
}
_ROOT_WEIGHT = 0.6

_STOP_WORDS = """
a about after again all also am an and any are aren as at be because been before being both but by can could
couldn did didn do does doesn doing don down during each for from had hadn has hasn have haven having he her
here hers him his how i if in into is isn it its just me more most my no nor not of off on once only or other
our out over own she should shouldn so some such than that the their them then there these they this those
through to too under until up us very was wasn we were weren what when where which while who whom why will
with won would wouldn you your
"""

PART_WEIGHT = 0.5
COMPOUND_WEIGHT = 0.5

_SHORTEST_WORD = 5
_LONGEST_WORD = 40
_MOST_TYPOS = 3
# Paraphrases hold correct words that no message has, so a guess counts for less than a word that was typed.
_GUESS_WEIGHT = 0.8


_MONTHS = "january february march april may june july august september october november december"
_MONTH = f"(?P<month>{_MONTHS.replace(' ', '|')})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_CALENDAR = (
    rf"{_YEAR}-(?P<month>\d\d)-{_DAY}",
    rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"{_MONTH}(?:,| of)? {_YEAR}",
    rf"(?:in|during|last) {_MONTH}",
    rf"(?:in|during) {_YEAR}",
)
_MAY_NAME_A_DATE = re.compile(rf"\d{{4}}|{_MONTHS.replace(' ', '|')}")


class Period(NamedTuple):
    """A span of time in epoch milliseconds, the end left out."""

    start: int
    stop: int


class Term(Struct, frozen=True, dict=True):
    """A word, or several that must stand together."""

    text: str
    stems: tuple[str, ...]
    weight: float = 1.0
    is_guess: bool = False
    """It stands for a word that was probably mistyped. Its text is only a stem."""
    is_root: bool = False
    """It stands for every word that starts so."""
    unfolded: str = ""
    """How it was typed, if that differs. An index of the first tokenizer has only such spellings."""

    @property
    def is_word(self) -> bool:
        """Whether it is one word, as it was typed."""
        return len(self.stems) == 1 and self.weight == 1

    @cached_property
    def expression(self) -> str:
        return phrase(self.text) + "*" * (self.is_guess or self.is_root)


class Query(Struct, frozen=True, dict=True):
    text: str
    terms: list[Term]
    required: list[Term]
    """Quoted phrases."""
    whole: Term | None
    """All of a short query, as a phrase: someone who pastes an error wants that very text."""
    period: Period | None
    """A date that the query names."""
    subject: str
    """The text, without the frame of a broad question such as "what did we discuss about"."""

    @property
    def is_broad(self) -> bool:
        return self.subject != self.text

    @property
    def is_english(self) -> bool:
        return bool(_ENGLISH.search(self.text))

    @property
    def is_about_own_words(self) -> bool:
        return bool(_OWN_WORDS.search(self.text))

    @property
    def is_about_now(self) -> bool:
        return bool(_NOW.search(self.text))

    @property
    def is_about_the_past(self) -> bool:
        return self.period is not None or bool(_PAST.search(self.text))

    @cached_property
    def signature(self) -> str:
        """That of an error that was pasted, or else of the whole text, which may be one."""
        return signature(error_line(self.text, has_failed=True) or self.text)


def check_length(text: str) -> None:
    if len(text) > LONGEST_QUERY:
        raise InvalidInput(f"The query has {len(text):,} characters; shorten it to {LONGEST_QUERY:,}.")


def parse_query(text: str, most_terms: int = _MOST_TERMS) -> Query:
    check_length(text)
    text = unicodedata.normalize("NFC", _SURROGATE_OR_NUL.sub(" ", text)).strip()
    broad = _BROAD.fullmatch(text)
    subject = broad["subject"] if broad and len(broad["subject"].split()) <= _MOST_BROAD_WORDS else text
    terms = list(_terms(subject, drop_stop_words=True)) or list(_terms(subject, drop_stop_words=False))
    distinct: dict[tuple[str, ...], Term] = {}
    for term in terms:
        distinct.setdefault(term.stems, term)
    roots = () if _ENGLISH.search(text) else filter(None, map(_root, distinct.values()))
    is_typed = (
        not _PASTED.search(rest := _QUOTED.sub('""', text)) and len(rest.split()) <= _MOST_WORDS_BESIDE_QUOTES
    )
    required = [term for quoted in _QUOTED.findall(text) if is_typed and (term := _phrase(quoted)).stems]
    whole = _phrase(subject)
    return Query(
        text=text,
        terms=[*distinct.values(), *dict.fromkeys(roots)][:most_terms],
        required=required[:_MOST_TERMS],
        whole=whole if 1 < len(whole.stems) <= _LONGEST_EXACT_PHRASE else None,
        period=named_period(text),
        subject=subject,
    )


def _root(term: Term) -> Term | None:
    """Return the start that a word shares with its other forms. A short one would match other words too."""
    word = term.text.lower()
    if not (term.is_word and word.isalpha()) or (word.isascii() and len(word) < 8):
        return None
    import Stemmer

    script = unicodedata.name(word[0], "").partition(" ")[0]
    stems = [Stemmer.Stemmer(language).stemWord(word) for language in _STEMMERS.get(script, ())]
    shortest = 6 if word.isascii() else 4 if script == "LATIN" else 3
    root = min((stem for stem in stems if len(stem) >= shortest), key=len, default=None)
    return replace(_phrase(root, _ROOT_WEIGHT), is_root=True) if root else None


def content_stems(text: str) -> frozenset[str]:
    """Return the stems of a text's words, without those of the commonest English ones."""
    return (
        frozenset(stem for _, _, stem in tokenize(space_out(fold(text)).encode(errors="replace")))
        - _stop_stems()
    )


@cache
def _stop_stems() -> frozenset[str]:
    return frozenset(stem for _, _, stem in tokenize(f"{_STOP_WORDS} let ll s t use".encode()))


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(_STOP_WORDS.split())


def _phrase(text: str, weight: float = 1.0) -> Term:
    spaced, typed = space_out(fold(text)), space_out(text)
    stems = tuple(stem for _, _, stem in tokenize(spaced.encode()))
    return Term(spaced, stems, weight, unfolded=typed * (typed != spaced))


def _terms(text: str, *, drop_stop_words: bool) -> Iterator[Term]:
    if not text.isascii():
        for run in map(fold, unspaced_run().findall(text)):
            yield from (_phrase(first + second) for first, second in pairwise(run))
            if len(run) == 1:
                yield _phrase(run)
        text = unspaced_run().sub(" ", text)
    for chunk in _CONTRACTION.sub("", text).split():
        for term in _chunk_terms(chunk):
            if not (drop_stop_words and term.text.lower() in _stop_words()):
                yield term


def _chunk_terms(chunk: str) -> Iterator[Term]:
    """Yield the words of `src/getUser.py`, the parts of its identifiers, and itself as a phrase."""
    data = fold(chunk).encode()
    tokens = tokenize(data)
    for start, stop, stem in tokens:
        word = data[start:stop].decode()
        yield Term(word, (stem,), unfolded=chunk * (word not in chunk))
        parts = identifier_parts(word)
        yield from (_phrase(part, PART_WEIGHT / len(parts)) for part in parts)
    if len(tokens) > 1:
        yield _phrase(chunk, COMPOUND_WEIGHT)


def possible_typos(terms: Iterable[Term]) -> list[Term]:
    """Return those of the unmatched terms that could be mistyped words."""
    words = [term for term in terms if term.is_word and term.text.isalpha()]
    return [term for term in words if _SHORTEST_WORD <= len(term.text) <= _LONGEST_WORD][:_MOST_TYPOS]


def corrected(query: Query, guesses: dict[Term, str]) -> Query:
    """Return the query with the guessed stems in place of their terms."""
    terms = [
        Term(guesses[term], (guesses[term],), _GUESS_WEIGHT, is_guess=True) if term in guesses else term
        for term in query.terms
    ]
    return replace(query, terms=list(dict.fromkeys(terms)))


@lru_cache(maxsize=16)
def stems_one_typo_away(word: str) -> frozenset[str]:
    """Return the stems of the word with a letter added, dropped or changed, or two letters swapped."""
    variants = []
    for position in range(len(word) + 1):
        before, after = word[:position], word[position:]
        variants += [before + after[1:], before + after[1::-1] + after[2:]]
        variants += [before + letter + rest for letter in ascii_lowercase for rest in (after, after[1:])]
    stems = (stem for _, _, stem in tokenize(" ".join(variants).encode()))
    return frozenset(stem for stem in stems if len(stem) >= _SHORTEST_WORD - 1)


def named_period(query: str) -> Period | None:
    """Return the date that a query names, such as "in May 2026" or "yesterday", for ranking to favour."""
    text, today = query.lower(), date.today()  # noqa: DTZ011 - the user's own day is meant
    for pattern in _CALENDAR if _MAY_NAME_A_DATE.search(text) else ():
        if match := re.search(rf"\b{pattern}\b", text):
            try:
                return _calendar_period(match.groupdict(), today)
            except (ValueError, OverflowError, OSError):
                continue
    words = DAYS_IN_WORDS.search(text)
    days = words and named_days(words[0], today)
    return _period(*days) if days else None


def _calendar_period(named: dict[str, str | None], today: date) -> Period:
    year, month, day = named.get("year"), named.get("month"), named.get("day")
    if month is None:
        start = date(int(year or today.year), 1, 1)
        return _period(start, start.replace(year=start.year + 1))
    number = int(month) if month.isdigit() else _MONTHS.split().index(month) + 1
    # With no year, the latest such month is meant.
    start = date(int(year or today.year - (number > today.month)), number, int(day or 1))
    return _period(start, start + timedelta(1) if day else (start + timedelta(31)).replace(day=1))


def _period(first: date, after: date) -> Period:
    start, stop = (round(datetime.combine(day, time.min).timestamp() * 1000) for day in (first, after))
    return Period(start, stop)
