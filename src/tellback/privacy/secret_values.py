"""Tells a secret from the code, references and placeholders that stand in the same places."""

import re

Span = tuple[int, int]

_PLACEHOLDER = re.compile(
    r"""
    \[masked: | \.\.\. | … | \*\*\* | ••• | xxxx | \$\{ | \$\( | \{\{ | <[a-z][\w -]*>
    | (?<![a-z0-9])
      (?: your(?![a-z]*\d) | (?:example|placeholder|redacted|dummy|change[_-]?me|replace|here)(?![a-z0-9]) )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_REFERENCE = re.compile(
    r"""
    \$[A-Z_][A-Z_0-9]*(?![a-z]) | \$[A-Za-z_]+(?:$|[:/.\[-]) | \$\d$ | %\w+%$ | %[sv(] | [#]?\{.*\}$ | \{\w
    | [<\[(] | ~/ | \.\.?/ | /[a-z]+/[a-z.] | [A-Z]:\\ | [a-z]+:// | arn: | env[:.]
    """,
    re.VERBOSE,
)
_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_ORDINARY = re.compile(
    r"""
    true | false | null | none | nil | undefined | unset | empty | default | required | optional | enabled
    | disabled | hidden | missing | present | invalid | incorrect | unknown | inherit | include | omit
    | same-origin | string | boolean | number | integer | value | text | test | pass | pwd | write | read
    | (?:[a-z]+[ _.-]?)?(?:password|passwd|passphrase|secret|token|key)s?:?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(
    r"[A-Za-z_][\w.]*(?:[(\[<]|::|->|\?\.)|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+!?$|[&*!-]+[a-z_.]+$"
)
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}+\d{0,3}+|[A-Z]{2,}+\d{0,3}+|[_./:-]\d{0,4}+)++")
_CHARACTER_RUNS = re.compile(r"[a-z]+|[A-Z]+|\d+")

# The start of a value says enough, and keeps the cost of judging it fixed.
_JUDGED = 120


def is_stand_in(value: str) -> bool:
    """Whether this names or describes a secret instead of being one."""
    if "[masked:" in value:
        return True
    value = value[:_JUDGED]
    return bool(
        _REFERENCE.match(value)
        or _ORDINARY.fullmatch(value)
        or _PLACEHOLDER.search(value)
        or (_CONSTANT.fullmatch(value) and not looks_generated(value))
        or len(set(value)) < 3
    )


def looks_generated(value: str) -> bool:
    """Whether this is a jumble of letters and digits rather than words."""
    value = value[:_JUDGED]
    return len(value) >= 8 and len(_CHARACTER_RUNS.findall(value)) >= 4 and not _WORDS.fullmatch(value)


def whole_token(match: re.Match[str]) -> Span | None:
    """A provider's prefix is evidence enough, unless words or filler follow it."""
    body = match["body"][:_JUDGED]
    if len(set(body)) < 5 or "xxxxxx" in body.lower() or body.endswith("EXAMPLE"):
        return None
    return match.span()


def generated_token(match: re.Match[str]) -> Span | None:
    """For a prefix that also starts ordinary names, such as `sk-` or `hf_`."""
    body = match["body"]
    is_unbroken = body.isalnum() and (body.islower() or body.isupper() or not body.isalpha())
    return whole_token(match) if is_unbroken or looks_generated(body) else None


def given_value(match: re.Match[str]) -> Span | None:
    """For a place where only a secret can stand."""
    return None if is_stand_in(match["value"]) else match.span("value")


def header_value(match: re.Match[str]) -> Span | None:
    value = match["value"]
    if value.isalpha() and not looks_generated(value):
        return None
    is_opaque = looks_generated(value) or any(character.isdigit() for character in value[:_JUDGED])
    return given_value(match) if is_opaque else None


_PASSWORD_NAME = re.compile(r"pass|pwd|secret")
_KEY_NAME = re.compile(
    r"(?:api|access|secret|private|auth|account|app|master|encryption|signing|license|service|role|admin"
    r"|subscription|client)[_.-]?key"
)
_HARMLESS_NAME = re.compile(
    r"public|publishable|cache|idempotency|primary|foreign|sort|partition|storage|gpg"
    r"|(?:page|next|continuation|cancel|max|eos|bos|pad|unk|sync)[_.-]?token|^(?:old)?pwd$"
)
_HARMLESS_SUFFIX = re.compile(
    r"[_-](?:ids?|ur[il]|file|path|dir|name|type|hash|sha\d*|length|len|size|count|limit|usage|budget|env|var"
    r"|header|prefix|pattern|regex|re|field|label|endpoint|ttl|expir[a-z]*|at|arn|ref|version|address|stdin)\b"
)


def assigned_value(match: re.Match[str]) -> Span | None:
    """The less a name and its syntax promise a secret, the more the value has to look like one."""
    group = "quoted" if match["quoted"] else "bare"
    value = match[group]
    if len(value) < 4 or is_stand_in(value):
        return None
    before = match.string[max(0, match.start() - 40) : match.start()]
    name = before[len(before.rstrip(_NAME_CHARACTERS)) :] + match["name"]
    suffix = match["suffix"]
    if _HARMLESS_NAME.search(name.lower()) or _HARMLESS_SUFFIX.search(suffix.lower()):
        return None
    if name == "PASS" and match["operator"] != "=":  # a test's result
        return None

    is_setting = (name.isupper() and match["operator"].rstrip() in ("=", ":")) or name.startswith("--")
    if group == "bare" and _is_code(value, is_setting):
        return None
    if not match["operator"].strip():  # `--password VALUE`, which prose about the flag resembles
        is_secret = name.startswith("--") and " " not in value and _is_mixed(value)
    elif suffix:
        is_secret = name.isupper() and _is_opaque(value, 16)
    elif _PASSWORD_NAME.search(match["name"].lower()) or "secret" in name.lower():
        is_literal = group == "quoted" or _is_yaml_password(match, name)
        is_secret = _is_password(value, name, is_setting, quoted=is_literal)
    elif match["name"].lower() == "token" or _KEY_NAME.search(name.lower()):
        is_secret = _is_opaque(value, 8) or (is_setting and len(value) >= 8 and " " not in value)
    elif match["name"].lower().endswith("key"):
        is_secret = name.isupper() and _is_opaque(value, 16)
    else:
        is_secret = _is_opaque(value, 16)
    return match.span(group) if is_secret else None


_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_MIXED = re.compile(r"[A-Za-z].*[\d!@#%^]|[\d!@#%^].*[A-Za-z]")
_TYPE_OR_VARIABLE = re.compile(r"(?i:u?int|bytes|float|base|sha|utf)\d+\w*|\w*(?i:password|secret)\d?")
_OPAQUE = re.compile(r"[\w+/=.~:|!@#$%^&*-]+", re.ASCII)


def _is_code(value: str, is_setting: bool) -> bool:
    if not _CODE.match(value[:_JUDGED]):
        return False
    # Tokens hold dots too, and a generated password can hold a bracket.
    first = max(re.split(r"[.(\[<]", value[:_JUDGED]), key=len)
    return not (looks_generated(first) and (is_setting or len(first) >= 20) and _is_mixed(first))


def _is_yaml_password(match: re.Match[str], name: str) -> bool:
    """`password: swordfish` as a line of its own. Code would name a type, or go on with a comma."""
    name_start = match.end("name") - len(name)
    before = match.string[max(0, name_start - 2) : name_start]
    return (
        name.endswith("password")
        and match["operator"] == ": "
        and (before in ("", "  ") or before.endswith(("\n", "\t", "→")))
        and match.string[match.end() : match.end() + 1] in ("", "\r", "\n")
        and match["bare"].isalpha()
        and match["bare"].islower()
        and len(match["bare"]) >= 6
    )


def _is_password(value: str, name: str, is_setting: bool, *, quoted: bool) -> bool:
    if " " in value:  # a phrase is usually a label or an error message
        return is_setting or "passphrase" in name.lower()
    if not value.isascii() and not _is_mixed(value):
        return is_setting
    if name.lower() == "pass":  # also a verb
        return _is_mixed(value) and (quoted or _is_opaque(value, 8))
    if is_setting or quoted:
        return True
    return (_is_mixed(value) or value.isdigit()) and not _TYPE_OR_VARIABLE.fullmatch(value[:_JUDGED])


def _is_mixed(value: str) -> bool:
    return bool(_MIXED.search(value[:_JUDGED]))


def _is_opaque(value: str, shortest: int) -> bool:
    if len(value) < shortest or not _OPAQUE.fullmatch(value[:_JUDGED]):
        return False
    return looks_generated(value) or (value.isalnum() and _is_mixed(value) and len(value) >= 12)
