"""Finds secrets in text, and replaces each with `[masked:KIND]`.

Every byte of every log passes through here. One pass finds the literals that secrets start with or
follow, and a rule's regular expression is tried only where one of its literals stands.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

    from tellback.privacy.secret_rules import Rule

__all__ = ["MASKER_VERSION", "Secret", "find_secrets", "label", "mask"]

MASKER_VERSION = 2
"""Goes up whenever the same text would be masked differently."""

# A refused match can hold a real secret. Looking again inside long ones would take quadratic time.
_LONGEST_RESCAN = 256
_EXTRA_SCANS = 4
_WINDOW = 1 << 18
_LONGEST_LITERAL = 64
_LABEL = re.compile(r"\[masked:[a-z0-9-]{1,30}\]")
_LONGEST_LABEL = 40
_JSON_FIELD = re.compile(r'(\\*")\s*:\s*$')
_JSON_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


class Secret(NamedTuple):
    start: int
    stop: int
    kind: str


class _Group:
    """The rules that share a literal and a lead."""

    def __init__(self, lead: str) -> None:
        self.lead = lead
        self.rules: list[Rule] = []

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.lead, re.ASCII)


def mask(text: str) -> tuple[str, int]:
    """The text without its secrets, and how many there were."""
    secrets = find_secrets(text)
    return (_replaced(text, secrets), len(secrets)) if secrets else (text, 0)


def find_secrets(text: str) -> list[Secret]:
    """Where the secrets are, in order and not overlapping."""
    secrets = _scan(text)
    if not secrets:
        return secrets
    # A secret glued to another can show only once its neighbour is masked.
    for _ in range(_EXTRA_SCANS):
        if not (more := _scan(_replaced(text, secrets))):
            break
        secrets = _merged(secrets + _in_original(text, more, secrets))
    return secrets


def _replaced(text: str, secrets: list[Secret]) -> str:
    pieces = []
    position = 0
    for secret in secrets:
        pieces += [text[position : secret.start], label(text, secret)]
        position = secret.stop
    pieces.append(text[position:])
    return "".join(pieces)


def label(text: str, secret: Secret) -> str:
    """Return what replaces a secret. A JSON number becomes a string, so that the JSON stays valid."""
    start, stop, kind = secret
    field = _JSON_NUMBER.fullmatch(text, start, stop) and _JSON_FIELD.search(text, max(0, start - 48), start)
    quote = field[1] if field else ""
    return f"{quote}[masked:{kind}]{quote}"


def _in_original(text: str, found: list[Secret], masked: list[Secret]) -> list[Secret]:
    """Moves spans from the masked text's offsets to the original's."""
    label_stops, shifts = [], [0]
    for secret in masked:
        label_stops.append(secret.start - shifts[-1] + len(label(text, secret)))
        shifts.append(secret.stop - label_stops[-1])

    def moved(offset: int) -> int:
        return offset + shifts[bisect_right(label_stops, offset)]

    return [Secret(moved(start), moved(stop), kind) for start, stop, kind in found]


def _scan(text: str) -> list[Secret]:
    found = [Secret(start, stop, rule.kind) for rule, start, stop in _matches(text)]
    return _merged(found) if len(found) > 1 else found


def _matches(text: str) -> "Iterator[tuple[Rule, int, int]]":
    """Yield each rule that finds a secret, with the secret's start and stop."""
    groups = _scanner()[1]
    done_until: dict[Rule, int] = {}
    for index, start in _candidates(text):
        group = groups[index]
        if group.lead:
            if not (lead := group.regex.match(text, start)):
                continue
            start = lead.end()
        for rule in group.rules:
            if start < done_until.get(rule, 0) or not (match := rule.regex.match(text, start)):
                continue
            if match.end() - start > _LONGEST_RESCAN:
                done_until[rule] = match.end() - _LONGEST_RESCAN // 2
            for span in rule.locate(match):
                done_until[rule] = max(span[1], done_until.get(rule, 0))
                if not _touches_label(text, *span):
                    yield rule, *span


def _touches_label(text: str, start: int, stop: int) -> bool:
    labels = _LABEL.finditer(text, max(0, start - _LONGEST_LABEL), stop + _LONGEST_LABEL)
    return any(label.start() < stop and label.end() > start for label in labels)


def _candidates(text: str) -> Iterator[tuple[int, int]]:
    """Each literal's number and place. A window at a time, since a text may be nothing but literals."""
    literals = _scanner()[0]
    for offset in range(0, len(text), _WINDOW):
        # One byte a character keeps the offsets equal to the text's.
        folded = text[offset : offset + _WINDOW + _LONGEST_LITERAL].encode("ascii", "replace").lower()
        for index, start, _ in literals.find_matches_as_indexes(folded, overlapping=True):
            if start < _WINDOW:
                yield index, offset + start


def _merged(secrets: list[Secret]) -> list[Secret]:
    """Join overlaps. The kind is that of the first to start, or else of the most specific rule."""
    from tellback.privacy.secret_rules import GENERAL_KINDS

    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: (secret.start, secret.kind in GENERAL_KINDS)):
        if not merged or secret.start >= merged[-1].stop:
            merged.append(secret)
        elif secret.stop > merged[-1].stop:
            merged[-1] = merged[-1]._replace(stop=secret.stop)
    return merged


@cache
def _scanner() -> "tuple[BytesAhoCorasick, list[_Group]]":
    """The literals, and the rules for each. Built on first use, since a search may never need it."""
    from ahocorasick_rs import BytesAhoCorasick, Implementation

    from tellback.privacy.secret_rules import RULES

    groups: dict[tuple[bytes, str], _Group] = {}
    for rule in RULES:
        for literal in rule.literals:
            groups.setdefault((literal.lower().encode(), rule.lead), _Group(rule.lead)).rules.append(rule)
    literals = [literal for literal, _ in groups]
    return BytesAhoCorasick(literals, implementation=Implementation.DFA), list(groups.values())
