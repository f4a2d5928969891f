"""Finds e-mail addresses and host names in text, which may be JSON with its escapes.

`settings.local` and `db1.local` have one shape, so a bare name counts as a host by its ending and its
neighbours. In a URL, any name does.
"""

import re
from collections.abc import Callable, Iterator
from typing import Literal

from tellback.core.text import COLOUR

# Endings that files and attributes hardly ever have.
_HOST_ENDING = re.compile(
    r"com|org|net|edu|gov|io|ai|co|biz|xyz|lan|corp|intranet|localdomain|arpa|svc|eu|uk|de|fr|nl|ch|ru|cn|jp"
    r"|kr|br|au|nz|ca|se|dk|fi|cz|za"
)
# Endings that they also have.
_SHARED_ENDING = re.compile(
    r"local|internal|dev|app|cloud|info|tech|site|home|test|example|prod|me|tv|us|es|it|in|at|be|no|pl|sh"
)
_OWN_NETWORK = ("local", "internal")
_FILE_ENDING = re.compile(
    r"png|jpe?g|gif|svg|webp|[cm]?[jt]sx?|json|ya?ml|md|txt|go|py|tgz|gz|zip|service|patch"
)
_CODE = re.compile(r"(?:self|this|java|javax|system|com|org|os|std|process|import|scipy|tf|tokio)\.", re.I)
_NETWORK_SCHEME = re.compile(
    r"http|ws|s?ftp|ssh|git|tcp|udp|grpc|postgres|mysql|redis|mongo|amqp|ldap|smtp|smb|bolt"
)
_LOGIN = re.compile(r"\b(?:ssh|scp|sftp|rsync|mosh) (?:-\S+ (?:\S+ )?)*$")
_BEFORE_HOST = re.compile(
    r"""(?:\b(?:ssh|ping|curl|wget|dig|nslookup|telnet|nc)\s | \s-h\s
        | (?:host|hostname|server)["'\\ ]*[=: ]["'\\ ]*)$""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER_HOST = re.compile(r"/|:\d{2,5}(?![\d:])")
_AFTER_CODE = re.compile(r"[(\[]| ?=")
_SERVICE_ACCOUNTS = ("git", "root", "ubuntu", "ec2-user")
_VERSION = re.compile(r"\d+\.\d")
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IP_ADDRESS = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_LOOPBACK = re.compile(r"localhost|127\..*|0\..*")
_NEIGHBOURHOOD = 60

_LABEL = r"[^\W_][\w-]{0,62}+"
_ADDRESS = re.compile(
    rf"""(?<!\w)(?<![\w)\]][.-])(?=[\w+-]{{1,64}}+[.@:])(?:
        (?P<scheme>[a-zA-Z][a-zA-Z\d+]{{1,20}}+)://(?:[^\s/@"']{{0,200}}+@)?
        | (?P<user>\w[\w.+-]{{0,63}}+)@
        | (?={_LABEL}\.\w)
    )(?P<name>{_LABEL}(?:\.{_LABEL}){{0,12}}+)""",
    re.VERBOSE,
)
# Every address has one of these, and they are found several times as fast.
_SIGN = re.compile(
    rf"[.@:](?:(?<=@)\w|(?<=:)//|(?<=\.)(?:{_HOST_ENDING.pattern}|{_SHARED_ENDING.pattern}|\d+\.\d+\.\d+)\b)"
)
_LONGEST_BEFORE_SIGN = 100
_LONGEST_AFTER_SIGN = 500
# Each starts with a plain character, which `re` looks for quickly. JSON within JSON has more backslashes.
_ESCAPES: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(r"\\(?<!\\\\)\\*+[nrt]"), " "),
    (re.compile(r"\\(?<!\\\\)\\*+(?:u([\da-fA-F]{4})|(?=/))"), lambda m: chr(int(m[1], 16)) if m[1] else ""),
    (re.compile(r"%(2F|3A|40|20)"), lambda m: chr(int(m[1], 16))),
    (COLOUR, ""),
]


def find_addresses(text: str) -> Iterator[tuple[Literal["email", "host"], str]]:
    """Yield each address in lower case, after its kind. Loopback names, such as localhost, are left out."""
    for escape, plain in _ESCAPES:
        text = escape.sub(plain, text)
    for match in _candidates(text):
        name = match["name"].lower()
        if match["user"] and _is_email(match):
            yield "email", match[0].lower()
        elif _is_host(match) and not _LOOPBACK.fullmatch(name):
            yield "host", name


def _candidates(text: str) -> Iterator[re.Match[str]]:
    done = 0
    for place in (sign.start() for sign in _SIGN.finditer(text)):
        start = max(place - _LONGEST_BEFORE_SIGN, done)
        for match in _ADDRESS.finditer(text, start, place + _LONGEST_AFTER_SIGN) if start <= place else ():
            if match.start() > place:
                break
            done = match.end()
            if done > place:
                yield match


def _is_email(match: re.Match[str]) -> bool:
    domain, _, ending = match["name"].lower().rpartition(".")
    is_domain = bool(domain) and ending.isalpha() and len(ending) > 1 and not _FILE_ENDING.fullmatch(ending)
    return is_domain and not _VERSION.match(domain) and not _is_login(match)


def _is_login(match: re.Match[str]) -> bool:
    has_remote_path = match.string.startswith((":/", ":~"), match.end())
    return match["user"] in _SERVICE_ACCOUNTS or has_remote_path or bool(_LOGIN.search(_before(match)))


def _is_host(match: re.Match[str]) -> bool:
    name = match["name"]
    start, _, ending = name.lower().rpartition(".")
    if not ending[0].isalpha():
        return bool(_IP_ADDRESS.fullmatch(name))
    if match["scheme"]:
        return bool(_NETWORK_SCHEME.match(match["scheme"].lower()) or _HOST_ENDING.fullmatch(ending))
    if match["user"]:
        return _is_login(match)
    is_shared = bool(_SHARED_ENDING.fullmatch(ending))
    if not (is_shared or _HOST_ENDING.fullmatch(ending)) or "_" in name or _CODE.match(name):
        return False
    if _AFTER_CODE.match(match.string, match.end()):
        return False
    if _BEFORE_HOST.search(_before(match)):
        return True
    if is_shared:
        is_named_like_a_machine = ending in _OWN_NETWORK and not start.isalpha()
        return is_named_like_a_machine or (
            name.islower() and bool(_AFTER_HOST.match(match.string, match.end()))
        )
    return name.endswith(ending)  # `System.IO` is none


def _before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - _NEIGHBOURHOOD, 0) : match.start()]
