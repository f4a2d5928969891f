"""Tells from a name how likely its value is a secret.

The last word decides: `CACHE_PASSWORD` is a password, and `PASSWORD_FILE` is a file.
"""

import re
from enum import IntEnum
from functools import lru_cache


class Promise(IntEnum):
    """How much a name or a place says. The less it does, the more the value has to look like a secret."""

    NOTHING = 0
    BLOB = 1
    """Only long base64 counts, as under `key` or `PRIMARY_KEY`."""
    HINT = 2
    """Only a generated value counts."""
    TOKEN = 3
    PASSWORD = 4


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"(?P<password>.*(?:password|passwd|passphrase|passcode|secret|pwd)|pw|psk|pin|mnemonic"
    r"|masterauth|(?:root|bind|db)pw"
    r"|(?:db|pg|ssh|store|key|require|admin|root|user|smtp|ftp|mail|mysql|sql|proxy|wifi)?pass)"
    r"|(?P<token>.*token)|(?P<key>.*key)s?|(?P<hint>auth|credentials?|creds|salt|pepper|pat|bearer|hmac)"
)
# These say which copy or encoding is meant, and leave the word before them as the head.
_QUALIFIER = re.compile(
    r"prod|production|dev|development|staging|stage|test|live|local|qa|old|new|current|previous|default|admin"
    r"|root|primary|secondary|value|val|data|string|str|text|plain|plaintext|raw|base|b|v|hex|wo|enc|encoded"
    r"|confirm|confirmation"
)
_HARMLESS_HEAD = re.compile(
    r"ids?|ur[il]|file|path|dir|names?|type|hash|sha|digest|checksum|fingerprint|length|len|size|count|limit"
    r"|usage|budget|env|var|header|prefix|pattern|regex|re|field|label|endpoint|ttl|expir[a-z]*|at|arn|ref"
    r"|version|address|stdin|alias|algorithm|alphabet|chars|format|mint|contract|tag|etag|commit|uuid|pub"
)
_SECRET_KEY = re.compile(
    r"(?:api|access|secret|private|priv|auth|account|app|application|master|encryption|signing|licen[cs]e"
    r"|service|role|admin|subscription|client|shared|hmac|jwt|aes|deploy|consumer|unseal|functions)$"
)
_PLAIN_KEY = re.compile(
    r"(?:public|pub|publishable|cache|idempotency|foreign|sort|partition|row|object|gpg|host|site"
    r"|project|dedupe?"
    r"|routing|lookup|index|hash|group|query|map|item|lock|message|issue|translation|websocket|file"
    r"|repo|kms|\bs)$"
)
_PLAIN_TOKEN = re.compile(r"(?:page|next|continuation|cancel|cancellation|max|eos|bos|pad|unk|sync|resume)$")
_PLAIN_PASSWORD = re.compile(
    r"^(?:has|is|use|show|hide|forgot|existing|pull|tls|ask|no|skip|require|allow|enable)$"
)
_PLAIN_PASS = re.compile(r"(?:proxy|fastcgi|uwsgi|grpc|render|first|second|last|single|multi|tests?|old)$")
_SECRET_PIN = re.compile(r"(?:^|card|user|sim|so|hsm|token|admin|security|account|atm|bank|key)$")

_SPECIAL = {
    "keymaterial": Promise.PASSWORD,
    "sonar.login": Promise.HINT,
    "-dsonar.login": Promise.HINT,
    ".dockerconfigjson": Promise.HINT,
    "publickeytoken": Promise.NOTHING,
}


@lru_cache(maxsize=1 << 12)
def promise_of(name: str) -> Promise:
    """Return what a name such as `DB_PASSWORD`, `apiKey` or `--client-secret` promises."""
    if name.lower() in _SPECIAL:
        return _SPECIAL[name.lower()]
    words = [word.lower() for word in _WORD.findall(name)]
    while len(words) > 1 and _QUALIFIER.fullmatch(words[-1]):
        words.pop()
    if not words or _HARMLESS_HEAD.fullmatch(words[-1]) or name in ("PWD", "OLDPWD"):
        return Promise.NOTHING
    for head in reversed(range(len(words))):
        if promise := _promise_of_word(words[head], words[:head]):
            if head == len(words) - 1 or words[head + 1] == "for":
                return promise
            # An unknown last word may be an owner, as in `GITHUB_TOKEN_WORK`.
            if promise < Promise.TOKEN:
                break
            return Promise(promise - 1) if name.isupper() else Promise.HINT
    return Promise.NOTHING


def _promise_of_word(word: str, earlier: list[str]) -> Promise:
    if not (match := _SECRET_WORD.fullmatch(word)):
        return Promise.NOTHING
    modifier = earlier[-1] if earlier else ""
    if match["key"]:
        modifier = match["key"].removesuffix("key") or modifier
        if _PLAIN_KEY.search(modifier):
            return Promise.NOTHING
        if modifier in ("", "primary", "secondary"):
            return Promise.BLOB
        if modifier == "secret":
            return Promise.PASSWORD
        return Promise.TOKEN if _SECRET_KEY.search(modifier) else Promise.HINT
    if match["token"]:
        return Promise.NOTHING if _PLAIN_TOKEN.search(word[:-5] or modifier) else Promise.TOKEN
    if word == "auth" and modifier:
        return Promise.TOKEN
    if match["hint"] or (word == "pin" and not _SECRET_PIN.search(modifier)):
        return Promise.HINT
    if _PLAIN_PASSWORD.search(modifier) or (word == "pass" and _PLAIN_PASS.search(modifier)):
        return Promise.HINT
    return Promise.PASSWORD
