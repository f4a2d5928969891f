"""Changes one member of a JSON text, which may hold comments, and leaves every other character alone."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")


class _Member(NamedTuple):
    name: str
    start: int
    value: int
    end: int


def load(text: str) -> Any:
    """Raises ValueError for a text that is not JSON."""
    return json.loads(_without_comments(text))


def put(text: str, keys: Sequence[str], value: object) -> str:
    """Set a nested member, adding the objects that lead to it. None removes it."""
    bare = _without_comments(text)
    opening = bare.index("{")
    for depth, key in enumerate(keys, 1):
        members = _members(bare, opening)
        # Of two members with one name, the last counts.
        member = next((each for each in reversed(members) if each.name == key), None)
        if member is None:
            if value is None:
                return text
            for inner in reversed(keys[depth:]):
                value = {inner: value}
            added = f"{json.dumps(key)}: {_written(value, text, depth)}"
            return _with_member(text, bare, opening, members, added, depth)
        opening = member.value
    assert member is not None
    if value is None:
        return _without_member(text, bare, members, member)
    return text[: member.value] + _written(value, text, len(keys)) + text[member.end :]


def _without_comments(text: str) -> str:
    """Blanks stand in for them, so that positions and line numbers stay the same."""
    return _STRING_OR_COMMENT.sub(
        lambda match: match[0] if match[0].startswith('"') else re.sub(r"[^\r\n]", " ", match[0]), text
    )


def _members(bare: str, opening: int) -> list[_Member]:
    decoder, members = json.JSONDecoder(), []
    start = _next_token(bare, opening + 1)
    while bare[start] != "}":
        name, after_name = decoder.raw_decode(bare, start)
        value = _next_token(bare, after_name)
        _, end = decoder.raw_decode(bare, value)
        members.append(_Member(name, start, value, end))
        start = _next_token(bare, end)
    return members


def _next_token(bare: str, position: int) -> int:
    match = _SEPARATORS.match(bare, position)
    return match.end() if match else position


def _with_member(text: str, bare: str, opening: int, members: list[_Member], added: str, depth: int) -> str:
    """It goes last, after any comment on the member before it."""
    last = members[-1].end if members else opening + 1
    closing = bare.index("}", last)
    between = text[last:closing].rstrip()
    ending = text[last + len(between) : closing] or _new_line(text, depth - 1)
    comma = "," if members else ""
    return f"{text[:last]}{comma}{between}{_new_line(text, depth)}{added}{ending}{text[closing:]}"


def _without_member(text: str, bare: str, members: list[_Member], member: _Member) -> str:
    before, after = text[: member.start].rstrip(), text[member.end :]
    if member != members[-1]:
        comma = bare.index(",", member.end)
        after = text[member.end : comma] + text[comma + 1 :]
    # A comment that ends the line before must not swallow what follows the member.
    if not bare[len(before) - 1].strip() and not after.lstrip(" \t").startswith(("\r", "\n")):
        before = text[: member.start]
    if member == members[-1] and len(members) > 1:
        comma = bare.index(",", members[-2].end)
        before = before[:comma] + before[comma + 1 :]
    return before + after


def _written(value: object, text: str, depth: int) -> str:
    return json.dumps(value, indent=_indent(text), ensure_ascii=False).replace("\n", _new_line(text, depth))


def _new_line(text: str, depth: int) -> str:
    return ("\r\n" if "\r\n" in text else "\n") + _indent(text) * depth


def _indent(text: str) -> str:
    match = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return match[1] if match else "  "
