"""Reads a value, and tells a secret from the code, references and placeholders that stand in its place."""

import re
from typing import NamedTuple

from tellback.privacy.secret_names import Promise

Span = tuple[int, int]

# The start of a value says enough, and keeps the cost of judging it fixed.
_JUDGED = 120
_LONGEST_READ = 256

_VALUE = re.compile(
    r"""
    (?: [bruN@$] | (?:\\{0,3}"|')(?=(?:\\{1,7}"|(?<=')"|(?<=")')\w) )?
    (?P<quote> "{3} | '{3} | \\{0,7}+["'] | ` | &quot; )
    (?![\s,;:)}\]] | [+.][ $])  # or else this quote closes a string
    (?: (?P<quoted> (?: (?!(?P=quote) | \\+n | \\*"\s?[,:}\]]) (?:\\[^\n]|[^\n\\]) )++ ) (?=(?P=quote)|\\+n)
      | (?P<cut> [^\n"'`\\]++ ) )
    | (?P<bare> (?: \([^\s"'`\\()]{1,40}+\) | (?!</)[^\s"'`\\,;&)}\]]
                  | [,;&)}\]]++ (?=[\w!@\#$%^*]) (?![\w.-]{1,40}+[=:]|User\ |Data\ |Initial\ ) )++ )
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""
    \[masked: | \.\.\. | … | \*\*\* | ••• | xxxx | \$\{ | \$\( | \{\{ | \#\{ | <[a-z][\w -]*>
    | (?<![a-z0-9])
      (?: your(?![a-z]*\d) | (?:example|placeholder|redacted|dummy|change[_-]?me|replace|here)(?![a-z0-9]) )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_REFERENCE = re.compile(
    r"""
    \$\d$ | %\w+%$ | ![A-Z_]+!$ | %[sv]\b | %[({] | \{.*\}$ | \{[\w.]*(?:$|[}:(\[]|![rsa]\b)
    | <[%?/<(] | <[A-Za-z][\w./|-]*(?:$|[> <\[=:,])
    | \[(?![^\]]*\d[^\]]*$) | \([A-Za-z_*&!$(]*(?:$|[ .,:(\[]|\)(?![\d!@\#])) | /\^ | %5B
    | ~/ | \.\.?/ | /(?:[a-z]+|Users)/[A-Za-z.] | [A-Z]:[\\/] | \\ | [a-z+]+:// | arn:
    | (?:env|file|fd|vault|secret|secrets|ssm|keyring|ref)[:.] | ENC[(\[] | --?[a-z][a-z-]*$
    | [:@][a-z_]+$ | @[\w.]+[(/@] | ![A-Za-z]+$ | projects/
    | (?:id|src|source|type)= | \^[\[(\\] | __\w+__$
    | [\w./-]+\.(?:pem|key|json|txt|ya?ml|p12|pfx|jks|crt|pub|env|gpg|go|py|[jt]sx?|rs|md)(?::\d+)*$
    """,
    re.VERBOSE,
)
# A tool that shortens a text may stop near the end of a secret.
_SHORTENED = re.compile(r"(?<=[A-Za-z0-9]{12})(?:…|\.\.\.)$")
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)(?:$|[:/.\[($-])")
_SECRET_WORD = re.compile(r"(?i)pass|pwd?|secret|token|key|cred")
_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_ORDINARY = re.compile(
    r"""
    (?i: true | false | null | none | nil | undefined | unset | empty | default | required | optional
    | enabled | disabled | hidden | missing | present | invalid | incorrect | unknown | inherit | include
    | omit | same-origin | string | boolean | number | integer | value | text | test | pass | pwd | write
    | read | flags? | options? | arguments? | requires | parameters?
    | prompt | stdin | with | from | that | this | then | when | instead | will
    | must | should | only | here | reset | changed | expired | failed | never | always | auto | masked
    | filtered | sensitive | encrypted | provided | bearer | basic | todo | name | field | input | bool
    | bytes | object | varchar | char | credentials? | user(?:name)? | email | error | wrong
    | (?:[a-z]+[ _.-])?(?:password|passwd|passphrase|secret|token|key)s?:? | apikey )[.:?]?
    | [a-z]+(?:Password|Secret|Token|Key)
    """,
    re.VERBOSE,
)
_CODE = re.compile(
    r"[&*!]?[A-Za-z_][\w.]*"
    r"(?:!?[(\[<{]|::|->|\?\.)|[&*]?[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+[!?]?$|[&*!-]+[A-Za-z_.-]+$"
)
_TYPE_OR_VARIABLE = re.compile(
    r"(?i:u?int|bytes|float|base|sha|utf|n?varchar|vec)\d+\w*|[a-z]\w*"
    r"(?:_password|_secret|Password|Secret)\d?"
    r"|(?:password|secret|pass|pwd?|arg|param|input|value)\d|(?:_?[A-Z][A-Za-z0-9]*)?"
    r"(?:Str|String|Bytes|Type|Field|Var|Key"
    r"|Token|Hash|Input|Ref|Config|Buffer|Array|Value|Provider|Credentials?|Schema|Option|Optional|Final|Like"
    r"|ClientSecret|Sequence)(?:T|s)?\??"
)
_WORDS = re.compile(
    r"(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+)\d{0,3}+|[_./:-]"
    r"|(?<![^_./:-])(?:[A-Za-z]\d{0,4}+|\d{1,4}+)(?![^_./:-]))++"
)
_NAME_OF_TOKEN = re.compile(r"(?i)[a-z_-]*[_-](?:key|token|auth)")
_CHARACTER_RUNS = re.compile(r"[a-z]+|[A-Z]+|\d+")
_MIXED = re.compile(r"(?=[^A-Za-z]*+[A-Za-z]).*[\d!@#%^$]")
_VERSION = re.compile(r"[~^v]?\d{1,3}\.\d{1,3}\.[\dx]{1,3}(?:-[\w.]+)?")
_OPAQUE = re.compile(r"(?!\w+=\w)[\w+/=.~:|!@#$%^&*-]+(?<!\*)", re.ASCII)
_BLOB = re.compile(r"[A-Za-z0-9+/_-]{22,}={1,2}|(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z0-9+/]{32,}")


class Value(NamedTuple):
    text: str
    start: int
    stop: int
    quote: str


def read_value(text: str, start: int, longest: int = _LONGEST_READ) -> Value | None:
    """Return the quoted or bare value that starts here, without its quotes."""
    if not (match := _VALUE.match(text, start, start + longest)):
        return None
    group = str(match.lastgroup)
    return Value(match[group], *match.span(group), match["quote"] or "")


def secret_at(text: str, start: int, promise: Promise, *, literal: bool = True) -> list[Span]:
    """Return the span of the value that starts here, if it is a secret.

    `literal` says that the syntax allows no variable or prose here, so a plain word counts too.
    """
    value = read_value(text, start)
    if not value or not is_secret(value.text, promise, literal=literal, quote=value.quote):
        return []
    # Only an accepted value is read to its end, so no long one is read twice.
    if len(value.text) > _LONGEST_READ // 2 and (whole := read_value(text, start, len(text))):
        value = whole
    return [(value.start, value.stop)]


def is_secret(value: str, promise: Promise, *, literal: bool = True, quote: str = "") -> bool:
    """Whether a value looks enough like a secret for what its name or place promises."""
    value = _SHORTENED.sub("", value[:_JUDGED])
    if promise == Promise.PASSWORD:
        is_likely = len(value) >= 4 and (literal or is_mixed(value) or (value.isdigit() and len(value) >= 6))
    elif promise == Promise.TOKEN:
        is_word = len(value) >= 8 and " " not in value and not _NAME_OF_TOKEN.fullmatch(value)
        is_likely = _is_opaque(value, 8) or (literal and is_word)
    elif promise == Promise.HINT:
        is_likely = _is_opaque(value, 16)
    else:
        is_likely = bool(promise and _BLOB.fullmatch(value)) and looks_generated(value)
    if not (is_likely or (quote and promise > Promise.BLOB and _is_salad(value))) or is_stand_in(
        value, quote
    ):
        return False
    return bool(quote) or not _is_code(value, literal)


def is_stand_in(value: str, quote: str = "") -> bool:
    """Whether this names or describes a secret instead of being one."""
    value = value[:_JUDGED]
    return bool(
        _REFERENCE.match(value)
        or _is_variable(value, quote)
        or _VERSION.fullmatch(value)
        or _ORDINARY.fullmatch(value)
        or _PLACEHOLDER.search(value)
        or (_CONSTANT.fullmatch(value) and not looks_generated(value))
        or len(set(value)) < 3
        or not any(map(str.isalnum, value))
    )


def looks_generated(value: str) -> bool:
    """Whether this is a jumble of letters and digits rather than words."""
    value = value[:_JUDGED]
    if len(value) >= 16 and value.isalpha() and sum(map(str.isupper, value)) * 5 <= len(value) + 1:
        return False
    return len(value) >= 8 and not _WORDS.fullmatch(value) and len(_CHARACTER_RUNS.findall(value)) >= 4


def is_mixed(value: str) -> bool:
    """Whether this has letters and also digits or symbols, as few words and most passwords do."""
    return " " not in value and bool(_MIXED.match(value[:_JUDGED]))


def _is_opaque(value: str, shortest: int) -> bool:
    if len(value) < shortest or not _OPAQUE.fullmatch(value):
        return False
    if value.isdigit():
        return len(value) >= shortest + 2
    return looks_generated(value) or (value.isalnum() and is_mixed(value) and len(value) >= 12)


def _is_salad(value: str) -> bool:
    """Whether this is random over all of ASCII, blanks included, as a WordPress salt is."""
    return len(value) >= 40 and len(set(value)) >= 32 and not re.search(r"[a-z]{5}", value)


def _is_variable(value: str, quote: str) -> bool:
    """Tell `$DB_PASS` and `$this->password` from `$3cr3t` and `$up3rman`."""
    if not (match := _VARIABLE.match(value)):
        return False
    name = match[1]
    if name.isupper() or "_" in name:
        return "_" in name or not looks_generated(name)
    if _SECRET_WORD.search(name):
        return name.removesuffix("1").removesuffix("2").isalpha()
    return name.isalpha() and quote != "'" and (len(name) < 12 or not looks_generated(name))


def _is_code(value: str, literal: bool) -> bool:
    if _TYPE_OR_VARIABLE.fullmatch(value):
        return True
    if not _CODE.match(value):
        return False
    # Tokens hold dots too, and a generated password can hold a bracket.
    longest = max(re.split(r"[.(\[<{]", value), key=len)
    if literal:
        return not is_mixed(longest) or bool(_WORDS.fullmatch(longest) and value[-1] in "()[.")
    return not (looks_generated(longest) and is_mixed(longest) and len(longest) >= 20)
