"""Finds the commands and patches in the JavaScript of an `exec` call, without running it.

Only literals and the constants that hold them are understood.
"""

import re
from typing import Any

from tellback.readers.decoding import items, text_at

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)
    | ( "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | (?:String\.raw)?`(?:[^`\\]|\\.)*` | [\w$]+ | \\?\S )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"\\(?:u\{(10[\da-fA-F]{4}|[\da-fA-F]{1,5})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))", re.S
)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_SHELL_TOOLS = ("exec_command", "shell_command", "shell")
_DEEPEST = 20
_LONGEST_LOOP = 200
# Constants can double each other, so the characters that are read or copied are counted.
_WORK_PER_CHARACTER = 8
_FREE_WORK = 100_000

Call = tuple[str, object]


def calls_in(script: str) -> list[Call]:
    """Return the name and arguments of each call. The script itself comes last if it does anything else."""
    try:
        return _literal_calls(script)
    except _TooComplex:
        return [("exec", script)]


def _literal_calls(script: str) -> list[Call]:
    parser = _Parser(script)
    tokens = parser.tokens
    calls: list[Call] = []
    is_all = True
    for place, token in enumerate(tokens):
        ahead = tokens[place + 1 : place + 4]
        if token in ("const", "let", "var") and ahead[1:2] == ["="]:
            parser.define(ahead[0], place + 3)
        elif token == "tools" and ahead[::2] == [".", "("]:
            found = _calls(ahead[1], parser.value_at(place + 4), parser.constants)
            parser.spend(len(parser.constants) + len(repr(found)))
            calls += found
            is_all &= bool(found)
    return calls if calls and is_all else [*calls, ("exec", script)]


def _calls(name: str, argument: object, constants: dict[str, Any]) -> list[Call]:
    if name == "apply_patch":
        return [(name, argument)] if argument else []
    if name not in _SHELL_TOOLS:
        return []
    fields = argument if isinstance(argument, dict) else {}
    if fields.get("cmd") or fields.get("command"):
        return [(name, fields)]
    # A loop, most likely over the latest list: of commands, of labelled commands or of arguments.
    lists = [key for key, value in constants.items() if value and isinstance(value, list)]
    rows = constants[lists[-1]] if lists and re.search("c(?:md|ommand)|call", lists[-1], re.I) else []
    each = (
        row if isinstance(row, dict) else {"cmd": (items(row) or [None])[-1]} for row in rows[:_LONGEST_LOOP]
    )
    return [(name, fields | row) for row in each if text_at(row, "cmd")]


class _TooComplex(Exception):
    pass


class _Parser:
    """Evaluates JavaScript literals and constants, within a budget of work."""

    def __init__(self, script: str) -> None:
        self.tokens: list[str] = [token for token in _TOKEN.findall(script) if token]
        self.constants: dict[str, Any] = {}
        self._place = 0
        self._costs: dict[str, int] = {}
        self._work_left = _FREE_WORK + _WORK_PER_CHARACTER * len(script)

    def spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise _TooComplex

    def define(self, name: str, place: int) -> None:
        before = self._work_left
        self.constants[name] = self.value_at(place)
        self._costs[name] = before - self._work_left

    def _constant(self, name: str) -> Any:
        self.spend(self._costs.get(name, 0))
        return self.constants.get(name)

    def value_at(self, place: int) -> Any:
        self._place = place
        return self._sum(0)

    def _peek(self) -> str:
        return self.tokens[self._place] if self._place < len(self.tokens) else ""

    def _take(self) -> str:
        token = self._peek()
        self._place += 1
        self.spend(len(token) + 1)
        return token

    def _sum(self, depth: int) -> Any:
        parts = [self._value(depth)]
        while self._peek() == "+":
            self._take()
            parts.append(self._value(depth))
        if len(parts) == 1:
            return parts[0]
        return "".join(parts) if all(isinstance(part, str) for part in parts) else None

    def _value(self, depth: int) -> Any:
        token = self._peek()
        if token in _CLOSING and (token == "(" or depth > _DEEPEST):
            return None
        self._take()
        value = self._members(token, depth + 1) if token in _CLOSING else self._simple(token)
        if self._peek() != ".":
            return value
        join = self.tokens[self._place + 1 : self._place + 4]
        if join[:2] == ["join", "("] and isinstance(value, list) and all(isinstance(v, str) for v in value):
            self._place += 5
            separator = text_at(self._simple(join[-1]))
            self.spend(len(separator) * len(value))
            return separator.join(value)
        return None

    def _simple(self, token: str) -> Any:
        if token.startswith("String.raw`"):
            return token[11:-1]
        if len(token) < 2 or token[0] not in "\"'`":
            return self._constant(token)
        text = token[1:-1]
        if token[0] == "`":
            text = re.sub(r"(?<!\\)\$\{(\w+)\}", self._inserted, text)
        text = _ESCAPE.sub(_unescaped, text)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _inserted(self, match: re.Match[str]) -> str:
        return text_at(self._constant(match[1]))[:10_000].replace("\\", "\\\\") or match[0]

    def _members(self, opening: str, depth: int) -> Any:
        values, fields = [], {}
        while self._peek() not in ("", _CLOSING[opening]):
            if opening == "[":
                values.append(self._sum(depth))
            elif self._peek() not in _CLOSING:
                key = self._take().strip("\"'")
                has_value = self._peek() == ":"
                self._place += has_value
                fields[key] = self._sum(depth) if has_value else self._constant(key)
            self._skip_member(_CLOSING[opening])
        self._take()
        return values if opening == "[" else fields

    def _skip_member(self, closing: str) -> None:
        level = 0
        while self._peek() and (level > 0 or self._peek() != closing):
            token = self._take()
            level += (token in _CLOSING) - (token in _CLOSING.values())
            if token == "," and level <= 0:
                return


def _unescaped(match: re.Match[str]) -> str:
    code = match[1] or match[2] or match[3]
    return chr(int(code, 16)) if code else _ESCAPED.get(match[4], match[4])
