"""Finds secrets in text, and replaces each with `[masked:KIND]`.

Every byte of every log passes through here. One pass finds the literals that secrets start with or
follow, and a rule's regular expression is tried only where one of its literals stands.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

    from tellback.privacy.secret_rules import Rule

__all__ = ["MASKER_VERSION", "Secret", "find_secrets", "mask"]

MASKER_VERSION = 1
"""Goes up whenever the same text would be masked differently."""

# A refused match can hold a real secret. Looking again inside long ones would take quadratic time.
_LONGEST_RESCAN = 256
_EXTRA_SCANS = 4
_WINDOW = 1 << 18
_LONGEST_LITERAL = 64


class Secret(NamedTuple):
    start: int
    stop: int
    kind: str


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
        secrets = _merged(secrets + _in_original(more, secrets))
    return secrets


def _replaced(text: str, secrets: list[Secret]) -> str:
    pieces = []
    position = 0
    for secret in secrets:
        pieces += [text[position : secret.start], _label(secret)]
        position = secret.stop
    pieces.append(text[position:])
    return "".join(pieces)


def _label(secret: Secret) -> str:
    return f"[masked:{secret.kind}]"


def _in_original(found: list[Secret], masked: list[Secret]) -> list[Secret]:
    """Moves spans from the masked text's offsets to the original's."""
    label_stops, shifts = [], [0]
    for secret in masked:
        label_stops.append(secret.start - shifts[-1] + len(_label(secret)))
        shifts.append(secret.stop - label_stops[-1])

    def moved(offset: int) -> int:
        return offset + shifts[bisect_right(label_stops, offset)]

    return [Secret(moved(start), moved(stop), kind) for start, stop, kind in found]


def _scan(text: str) -> list[Secret]:
    rules = _scanner()[1]
    found = []
    done_until: dict[Rule, int] = {}
    for index, start in _candidates(text):
        rule = rules[index]
        if start < done_until.get(rule, 0) or not (match := rule.regex.match(text, start)):
            continue
        if span := rule.locate(match):
            found.append(Secret(*span, rule.kind))
            done_until[rule] = span[1]
        elif match.end() - start > _LONGEST_RESCAN:
            done_until[rule] = match.end() - _LONGEST_RESCAN // 2
    return _merged(found) if len(found) > 1 else found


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
def _scanner() -> "tuple[BytesAhoCorasick, list[Rule]]":
    """The literals, and the rule for each. Built on first use, since a search may never need it."""
    from ahocorasick_rs import BytesAhoCorasick, Implementation

    from tellback.privacy.secret_rules import RULES

    literals = [literal.lower().encode() for rule in RULES for literal in rule.literals]
    owners = [rule for rule in RULES for _ in rule.literals]
    return BytesAhoCorasick(literals, implementation=Implementation.DFA), owners
