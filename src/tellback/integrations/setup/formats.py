"""The two forms that a client's settings take."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tomlkit

from tellback.integrations.setup import json_text, toml_text


class Format(NamedTuple):
    name: str
    empty: str
    load: Callable[[str], Any]
    """Raises ValueError for a text that is not valid."""
    dump: Callable[[dict[str, Any]], str]
    put: Callable[[str, Sequence[str], Any], str]
    """Sets a nested member, or removes it for None, and keeps the rest with its comments."""


def _dump_json(value: dict[str, Any]) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


JSON = Format("JSON", "{}\n", json_text.load, _dump_json, json_text.put)
TOML = Format("TOML", "", toml_text.load, tomlkit.dumps, toml_text.put)
