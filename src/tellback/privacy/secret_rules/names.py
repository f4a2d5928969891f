"""Secrets that a name gives away. Each rule is one way to get from the end of the name to the value."""

import re
from collections.abc import Callable

from tellback.privacy.secret_names import Promise, promise_of
from tellback.privacy.secret_rules.rule import (
    BLANK,
    GAP,
    LINE_END,
    MARGIN,
    NEXT_LINE,
    QUOTE,
    Rule,
    line_before,
)
from tellback.privacy.secret_values import Span, Value, is_secret, read_value, secret_at

_LITERALS = [
    *("secret", "pass", "pw", "token", "cred", "auth", "key", "psk", "salt", "pepper", "hmac"),
    *("mnemonic", "_pin", '"pin', "_pat=", "_pat:", "_pat ", '_pat"', ".login", "configjson"),
]
_NAME_END = (
    # Two words of prose are the commonest case by far, so they are refused before any rule is tried.
    r"(?!(?<= )(?i:key|token|pass|auth)s?,? (?!is |was |or |string )[a-z]{1,20}+[ ,.\n])"
    r"(?i:secret|pass(?:word|wd|phrase|code)?|pwd?|token|cred(?:entials?|s)|auth|keys?|psk|salt"
    r"|pepper|[_\x22]pin|_pat|mnemonic"
    r"""|hmac|\.login|configjson)(?![a-z])[\w-]{0,40}+(?![^\s"'\\:=(<>\]\[*`?,|])"""
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

_AMBIGUOUS = ("pass", "Pass", "pw", "pwd", "--secret", "pin", "mnemonic")
"""Names that are also a verb, a folder or a reference, under which a value needs more evidence."""
_UNLIKELY = re.compile(r"^.{0,5}$|^\d+$|^\*\*|[|/].*[|/]")
_KIND_OF_KEY = re.compile(r"(?i)\b(api|access|secret|private|licen[cs]e|signing|encryption|master) $")
_USER = re.compile(r"(?i)\b(?:user(?:name)?|uid)\W{0,3}[:=]")
_STARTS_LINE = re.compile(rf"""(?:{MARGIN}|.*["'])(?:{BLANK}|[#-])*+""")
_ENDS_LINE = re.compile(rf"""[ \t]{{0,40}}+(?:{LINE_END}|\Z|#|\\*["'](?:[,}}]|\Z| >))""")
_SECTION = re.compile(rf"(?<![\w\])])(?<![=,:] )\[[\w .:-]+\]{LINE_END}")
_IDENTIFIER = re.compile(r"[a-z]+(?:[A-Z][a-z]+|_[a-z]+)+")
_SETTER_COMMAND = re.compile(
    r"(?:\b(?:ENV|ARG|(?i:setx|setenv|fastcgi_param|proxy_set_header))|#define|\bset(?= -[gxUl])"
    r"|CONFIG SET|\bexport(?= +$)|(?:config\w*|secrets?|env|vars?|variables?)[ :](?:set|add)|\b"
    r"(?:git|composer|bundle|poetry) config|npm set)"
    r"""(?: +[/-]\S+)* +["']?\S*$"""
)
_SETTER_CALL = re.compile(
    r"(?i)(?:define|set|put|env|add|append|insert|header|with|conf|option|property|fetch|get|fill|param)\w*"
    r"""[( ]\s*(?:\\*["']String\\*["'], )?\\*["']\S*$"""
)
_GETTER = re.compile(
    r"(?i)(?:^|\.)_?(?:get|read|load|fetch|find|ask|prompt|has|is|lookup|resolve|delete)\w*$"
)
_SQL_WORD = re.compile(r"(?i)\b(?:with|login|encrypted|(?:user|role) \S+|set) $")
_FLAG = re.compile(r" --?[A-Za-z]")
_PROSE = re.compile(r" [a-z]+\b(?![./:@=-])")

_Test = Callable[[re.Match[str], str, str, Value], bool | None]
"""Says whether a value is a literal, or None to refuse. Takes the line before the name, then the name."""


def _name_before(match: re.Match[str]) -> tuple[str, str]:
    """Return the line before the name that ends where the match starts, and that name."""
    line = line_before(match.string, match.start())
    before = line.rstrip(_NAME_CHARACTERS)
    name = line[len(before) :]
    if name.lower() == "key" and (kind := _KIND_OF_KEY.search(before)):
        return before[: kind.start()], f"{kind[1]}_key"
    return (before + "t", name[1:]) if before.endswith("\\") and name.startswith("t") else (before, name)


def _rule(pattern: str, test: _Test, sample: str, harmless: str) -> Rule:
    def locate(match: re.Match[str]) -> list[Span]:
        before, name = _name_before(match)
        if not (promise := promise_of(name)) or before.endswith("[masked:"):
            return []
        text = match.string
        start = match.end()
        if not (value := read_value(text, start)) or (promise <= Promise.HINT and len(value.text) < 16):
            return []
        if name in _AMBIGUOUS and _UNLIKELY.search(value.text) and name != "pin" and not before.endswith(";"):
            return []
        # Most values fail even as literals, which is the cheaper test.
        if not is_secret(value.text, promise, quote=value.quote):
            return []
        if (literal := test(match, before, name, value)) is None:
            return []
        if " " in value.text and not _allows_phrase(name, value.text):
            return []
        is_telling = _is_telling(name, promise) or bool(name in _AMBIGUOUS and _USER.search(before))
        return secret_at(text, start, promise, literal=literal and is_telling)

    return Rule("secret", _LITERALS, pattern, locate, sample, harmless, _NAME_END)


def _is_telling(name: str, promise: Promise) -> bool:
    """Whether plain words under this name are a secret. A lexer has tokens too, and a test can pass."""
    if promise == Promise.TOKEN:
        return name.endswith(("TOKEN", "KEY")) or name.startswith("--")
    return name not in _AMBIGUOUS


def _allows_phrase(name: str, value: str) -> bool:
    """Whether several words are a password here. Mostly they are a label or an error message."""
    if re.search(r"(?i)\b(?:pass\w*|secret|is|must|enter|not|the|be)\b|[:.?]\s*$", value):
        return "phrase" in name.lower() and "passphrase" not in value.lower()
    is_unlike_a_label = (value.islower() and value.count(" ") >= 2) or value[-1].isdigit()
    return name.isupper() or "phrase" in name.lower() or is_unlike_a_label


def _is_whole_line(match: re.Match[str], before: str, value: Value) -> bool:
    return bool(_ENDS_LINE.match(match.string, value.stop) and _STARTS_LINE.fullmatch(before))


def _assigned(match: re.Match[str], before: str, name: str, value: Value) -> bool | None:
    operator = match["operator"]
    if name.lstrip("-") == "PASS" and operator != "=":  # a test's result
        return None
    if operator == ":" and not value.quote and not match["close"] and re.search(r"arn:\S*$|/$|\D:$", before):
        return None
    if value.text == name or (before.endswith("${") and value.text.startswith("?")):  # `${NAME:?message}`
        return None
    if value.quote:
        return None if re.search(r"""\? ?["']$""", before) else True  # `a ? "password" : "text"`
    if name.isupper() or (name.startswith("-") and " " not in operator):
        return operator in ("=", ":-", "?=") or not _IDENTIFIER.fullmatch(value.text)
    if match["close"] or before.endswith("$"):
        return value.text.isdigit()
    if operator == "=" and (
        before.endswith((";", "&", "?", ":")) or re.search(r"\w=\S+[ ,](?<!, )$|-\w+[ =]$", before)
    ):
        return before.endswith((";", "&", "?")) or not _IDENTIFIER.fullmatch(value.text)
    # A line of a settings file. Code would name a type or a variable, or go on with a comma.
    if not _is_whole_line(match, before, value) or name.startswith(("self.", "this.")) or name == "secret":
        return False
    if _IDENTIFIER.fullmatch(value.text):
        return False
    if operator.strip() != "=" or operator == "=" or "-" in name[1:] + value.text or name.count(".") > 1:
        return operator.strip() in ("=", ":") and (len(value.text) >= 6 or value.text.isdigit())
    return bool(_SECTION.search(match.string, max(0, match.start() - 300), match.start()))


def _spaced(match: re.Match[str], before: str, name: str, value: Value) -> bool | None:
    if name.startswith("-") and name.lstrip("-") != "PASS" and not name.startswith("---"):
        is_prose = _PROSE.match(match.string, value.stop) and not _FLAG.search(before)
        if value.text.isupper() and value.text.isalpha():  # a usage line
            return None
        return bool(value.quote) or not is_prose
    if _SETTER_COMMAND.search(before):
        return True
    if match["close"] or name in ("PASS", "Pass"):
        return None
    starts_line = bool(_STARTS_LINE.fullmatch(before))
    if value.quote:
        if starts_line or name.isupper() or before.endswith(("; ", "{ ")) or _SQL_WORD.search(before):
            return True
        return False if name.lower() == "password" else None
    if starts_line and _ENDS_LINE.match(match.string, value.stop + match.string.startswith(";", value.stop)):
        return name in ("requirepass", "masterauth", "rootpw", "bindpw", "auth_pass")
    return None


def _paired(match: re.Match[str], before: str, name: str, value: Value) -> bool | None:
    if name.startswith("-"):
        return None if value.text.startswith("-") else True
    if _SETTER_CALL.search(before):
        return name.isupper() or not _IDENTIFIER.fullmatch(value.text)
    # Without a setter, only a pair on its own tells a value from the next name of a list.
    is_pair = re.search(r"[(\[{]\s*\\*[\"']$", before) and re.match(
        r"\\*[\"']\s*[)\]}]", match.string[value.stop : value.stop + 20]
    )
    return False if is_pair and not re.fullmatch(r"[a-z_.-]+\d{0,3}", value.text) else None


def _called(match: re.Match[str], before: str, name: str, value: Value) -> bool | None:
    if _GETTER.search(name) or promise_of(name) < Promise.TOKEN:
        return None
    return bool(re.search(r"(?i)(?:^|\.)(?:set|with)\w+$|\.password$", name))


def _literal(match: re.Match[str], before: str, name: str, value: Value) -> bool:
    return True


def _doubtful(match: re.Match[str], before: str, name: str, value: Value) -> bool | None:
    return False if promise_of(name) == Promise.PASSWORD or len(value.text) >= 16 else None


def _element(match: re.Match[str]) -> list[Span]:
    """Locate an XML element's text, which runs up to the next tag whatever it holds."""
    value = match["value"].rstrip()
    is_found = " " not in value and is_secret(value, promise_of(_name_before(match)[1]), quote=">")
    return [(match.start("value"), match.start("value") + len(value))] if is_found else []


_EARLIER_VALUE = re.compile(
    rf"""(?i)(?:- |[{{<]\w*\s*){QUOTE}?value{QUOTE}? ?[:=] ?(?P<value>\S+?),?"""
    rf"""{GAP}{QUOTE}?(?:name|key){QUOTE}? ?"""
    rf"[:=] ?{QUOTE}?[\w.:-]+\Z"
)


def _value_first(match: re.Match[str]) -> list[Span]:
    """Locate a value that comes before its name in the same item."""
    before, name = _name_before(match)
    if not before.rstrip("\\\"' :=").lower().endswith(("name", "key")) or not (promise := promise_of(name)):
        return []
    earlier = _EARLIER_VALUE.search(match.string, max(0, match.start() - 300), match.start())
    return secret_at(match.string, earlier.start("value"), promise) if earlier else []


def _column(match: re.Match[str]) -> list[Span]:
    """Locate the cells under a heading of a Markdown table."""
    before, name = _name_before(match)
    promise, spans = promise_of(name), []
    for row in re.finditer(r"\n[^|\n]*\|(.*)", match["rows"]):
        for cell in list(re.finditer(r" *`?([^|`]*?)`? *\|", row[1]))[before.count("|") - 1 :][:1]:
            if " " not in cell[1] and is_secret(cell[1], promise, literal=False):
                start = match.start("rows") + row.start(1) + cell.start(1)
                spans.append((start, start + len(cell[1])))
    return spans


_CLOSE = rf"(?P<close>{QUOTE}\]?|\[\d{{0,4}}\]|\]|\*\*|`)?"
_TYPE = r"(?:\??: ?[\w&][\w.&'<>\[\]|? ]{0,40}?(?= ?=)| (?:string|As String))?"
_STRING = rf"(?=[bruN@]?(?:{QUOTE}|`))"
_WRAPPER = (
    rf"(?:(?:new )?(?:\[\]byte|String::from|Some|Secret\w*(?:::new)?|Buffer\.from|String|str)\({_STRING})?"
)
_OTHER_FIELD = (
    rf"(?:{QUOTE}?-{{0,2}}(?:type|description|sensitive|nullable|secure|masked|protected|enabled"
    r"|operator|noecho"
    rf"|vault-name|sync|scope|required|id|class|overwrite){QUOTE}?(?: *[:=] *| )"
    rf"(?:{QUOTE}[^\"'\n\\]{{0,120}}+{QUOTE}|[\w-]{{1,40}}+),?{GAP})"
)

RULES = [
    _rule(
        rf"{_CLOSE}{_TYPE}(?P<operator>[ \t]{{0,40}}+"
        r"(?::=|=>|\?=|:-(?=[^}\s]{1,99}\})|<-|=(?![=~])|:(?!:))"
        rf"{BLANK}{{0,40}}+)(?:\*\* |[&!]\w{{1,30}} (?=\S))?{_WRAPPER}(?=\S{{4}}|{QUOTE})",
        _assigned,
        "CACHE_PASSWORD=«{12}»",
        "cache_key = user_profile",
    ),
    _rule(
        rf"{QUOTE}?(?:: [|>][+-]?{NEXT_LINE}(?=[^\s\\]{{4,4096}}+(?:{LINE_END}|\Z))|(?: =|:){NEXT_LINE}"
        rf"(?={QUOTE}[^\s\"'\\]{{4,256}}+{QUOTE}(?! ?:)))",
        _doubtful,
        "password: >-\n  «{12}7»\n",
        "password: |\n  is asked for at the start",
    ),
    _rule(
        rf"(?P<close>{QUOTE})?[ \t]{{1,40}}+(?=[^\s=:-]\S{{3}}|{QUOTE})",
        _spaced,
        "ENV DB_PASSWORD «{12}»",
        "ENV DB_PASSWORD_FILE /run/secrets/db",
    ),
    _rule(
        rf"{QUOTE},{GAP}(?:default ?[=:] ?)?{_STRING}(?!{QUOTE}[\w-]{{1,60}}+{QUOTE} ?:)",
        _paired,
        "define('DB_PASSWORD', '«{12}»');",
        "fields = ('password', 'last_login')",
    ),
    _rule(
        rf"{QUOTE}[\])]{{1,3}}\.(?:fill|type|send_?[kK]eys|setValue)\({_STRING}",
        _literal,
        "page.getByLabel('Password').fill('«{12}»')",
        "page.getByLabel('Password').fill(password)",
    ),
    _rule(rf"\({_STRING}", _called, 'source.setPassword("«{12}»");', 'vault.getSecret("prod-db-2")'),
    _rule(
        rf"(?:{QUOTE}[\])])? (?:\|\||\?\?|\?:|or) {_STRING}",
        _doubtful,
        'process.env.DB_PASSWORD || "«{12}7»"',
        'process.env.DB_PASSWORD || "not set"',
    ),
    _rule(
        rf"(?i){QUOTE}?[,:]?(?: ?=? ?\{{)?{GAP}{_OTHER_FIELD}{{0,4}}+{QUOTE}?"
        r"(?:\w{1,12}:(?=value))?"
        r"(?:(?:parameter|default|string)?_?value|default|--?(?:value|body|secret-string)(?= ))"
        rf"{QUOTE}?(?: {{0,20}}+[:=] ?|(?<!default)(?<![ \t]value) )",
        _literal,
        "- name: DB_PASSWORD\n  value: «{12}»",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: db",
    ),
    Rule(
        "secret",
        _LITERALS,
        rf"{QUOTE}|(?={LINE_END}|\Z)",
        _value_first,
        '<add value="«{12}»" key="SmtpPassword"/>',
        "- name: MODE\n  value: production\n- name: DB_PASSWORD\n",
        _NAME_END,
    ),
    Rule(
        "secret",
        _LITERALS,
        rf"(?:</(?i:key|name|param-name)>{GAP}<(?i:string|value|param-value)|{QUOTE}?(?: \w{{1,20}}={QUOTE}"
        rf"[^\"'<>\n]{{0,60}}+{QUOTE}){{0,3}}+(?:>{GAP}<value)?)>{GAP}(?:<!\[CDATA\[)?"
        rf"(?P<value>(?:(?!\]\]>)[^<\n\"\\]){{4,1024}}+)(?:\]\]>)?{GAP}</"
        r"(?!(?:label|span|div|p|a|td|th|button|option)>)",
        _element,
        "<server><password>«{12}»</password></server>",
        '<label for="password">Passwort</label>',
        _NAME_END,
    ),
    _rule(
        r" {1,40}+\| (?=[^\s|]{6,200}+ {1,40}+\|(?:\Z|\r?\n|\\n))",
        _doubtful,
        "| password | «{12}7» |\n",
        "password: SecretStr | Base64Text | None",
    ),
    Rule(
        "secret",
        _LITERALS,
        r" {0,40}+\|[^\n]{0,300}+\n[^|\n]{0,12}+\|[ :|-]{3,400}+"
        r"(?P<rows>(?:\n[^|\n]{0,12}+\|[^\n]{0,400}+){1,50}+)",
        _column,
        "| User | Password |\n|---|---|\n| admin | «{12}7» |",
        "| User | Password |\n|---|---|\n| admin | required |",
        _NAME_END,
    ),
    _rule(
        r"(?: for [\w@.-]{1,40})? (?:is|was|is now|set to|to):? (?=\S{6})(?![a-z\d]{1,20}-[a-z]{2})",
        _doubtful,
        "the password is «{12}7»",
        "the password is stored in the vault",
    ),
]
