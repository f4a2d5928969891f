"""Changes one member of a TOML text, and keeps the rest with its comments."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.items import Table

_BYTE_ORDER_MARK = "\ufeff"


def load(text: str) -> Any:
    """Raises ValueError for a text that is not TOML."""
    return tomllib.loads(text.removeprefix(_BYTE_ORDER_MARK))


def put(text: str, keys: Sequence[str], value: Any) -> str:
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
    """Returns the tables that were to be removed, and are only emptied.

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
