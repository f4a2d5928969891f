"""Changes one member of a JSON or TOML text, and leaves the rest as it is, comments included."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import Table

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")

_BYTE_ORDER_MARK = "\ufeff"


class Format(NamedTuple):
    name: str
    empty: str
    load: Callable[[str], Any]
    """Raises ValueError for a text that is not valid."""
    dump: Callable[[dict[str, Any]], str]
    put: Callable[[str, Sequence[str], Any], str]
    """Sets a nested member, or removes it for None, and keeps the rest with its comments."""


class _Member(NamedTuple):
    name: str
    start: int
    value: int
    end: int


def _load_json(text: str) -> Any:
    return json.loads(_without_comments(text))


def _put_json(text: str, keys: Sequence[str], value: object) -> str:
    """Set a nested member, adding the objects that lead to it. None removes it.

    An array's items go by their positions, and the position after the last adds one.
    """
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
            name = f"{json.dumps(key)}: " if bare[opening] == "{" else ""
            return _with_member(text, bare, opening, members, name + _dumped(value, text, depth), depth)
        opening = member.value
    assert member is not None
    if value is None:
        return _without_member(text, bare, members, member)
    return text[: member.value] + _dumped(value, text, len(keys)) + text[member.end :]


def _without_comments(text: str) -> str:
    """Replace comments with blanks, so that positions and line numbers stay the same."""
    return _STRING_OR_COMMENT.sub(
        lambda match: match[0] if match[0].startswith('"') else re.sub(r"[^\r\n]", " ", match[0]), text
    )


def _members(bare: str, opening: int) -> list[_Member]:
    decoder = json.JSONDecoder()
    members: list[_Member] = []
    start = _next_token(bare, opening + 1)
    while bare[start] not in "}]":
        is_named = bare[opening] == "{"
        name, after_name = decoder.raw_decode(bare, start) if is_named else (str(len(members)), start)
        value = _next_token(bare, after_name)
        _, end = decoder.raw_decode(bare, value)
        members.append(_Member(name, start, value, end))
        start = _next_token(bare, end)
    return members


def _next_token(bare: str, position: int) -> int:
    match = _SEPARATORS.match(bare, position)
    return match.end() if match else position


def _with_member(text: str, bare: str, opening: int, members: list[_Member], added: str, depth: int) -> str:
    """Add a member to an object or an array. It goes last, after any comment on the member before it."""
    last = members[-1].end if members else opening + 1
    closing = _next_token(bare, last)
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


def _dumped(value: object, text: str, depth: int) -> str:
    return json.dumps(value, indent=_indent(text), ensure_ascii=False).replace("\n", _new_line(text, depth))


def _new_line(text: str, depth: int) -> str:
    return ("\r\n" if "\r\n" in text else "\n") + _indent(text) * depth


def _indent(text: str) -> str:
    match = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return match[1] if match else "  "


def _load_toml(text: str) -> Any:
    return tomllib.loads(text.removeprefix(_BYTE_ORDER_MARK))


def _put_toml(text: str, keys: Sequence[str], value: Any) -> str:
    """Set a nested member, adding the tables that lead to it. None removes it."""
    mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
    text = text.removeprefix(mark)
    document = tomlkit.parse(text)
    table: Any = document
    for key in keys[:-1]:
        if key not in table:
            table[key] = tomlkit.table(is_super_table=True)
        table = table[key]
    if value is not None and re.search(rf"^[ \t]*{re.escape(keys[0])}[ \t]*\.", text, re.MULTILINE):
        # Among dotted keys, a table with a heading would take in the lines that follow it.
        inline = tomlkit.inline_table()
        inline.update(value)
        value = inline
    emptied = _set(table, keys, value)
    changed = tomlkit.dumps(document)
    for path in emptied:
        changed = _without_heading(changed, path)
    if text.count("\r\n") == text.count("\n") > 0:
        changed = changed.replace("\r\n", "\n").replace("\n", "\r\n")
    return mark + changed


def _set(parent: Any, path: Sequence[str], value: Any) -> list[Sequence[str]]:
    """Set or remove a member, and return the tables that were to be removed but are only emptied.

    To tomlkit, the comments above a heading belong to the table before it, and would go with that table.
    """
    key = path[-1]
    present = parent.get(key)
    if isinstance(present, Table) and (value is None or isinstance(value, dict)):
        wanted = value or {}
        names = dict.fromkeys([*present, *wanted])
        emptied = [each for name in names for each in _set(present, [*path, name], wanted.get(name))]
        return [*emptied, path] if value is None else emptied
    if value is None:
        del parent[key]
    elif present != value:
        parent[key] = value
    return []


def _without_heading(text: str, path: Sequence[str]) -> str:
    name = r"\.".join(rf"""[ \t]*["']?{re.escape(key)}["']?[ \t]*""" for key in path)
    return re.sub(rf"(^\r?\n)?^[ \t]*\[{name}\].*\n?", "", text, count=1, flags=re.MULTILINE)


JSON = Format("JSON", "{}\n", _load_json, partial(json.dumps, indent=2, ensure_ascii=False), _put_json)
TOML = Format("TOML", "", _load_toml, tomlkit.dumps, _put_toml)
