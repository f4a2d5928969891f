"""What counts as a secret. Each rule has a sample that it must match.

A pattern is matched where one of its literals starts, whatever the literal's case. To stay linear, it
must not be able to read far and then fail from many starts: bound the run, or let it end where the next
literal would begin.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from tellback.privacy import secret_values
from tellback.privacy.secret_values import Span

GENERAL_KINDS = frozenset({"secret", "authorization", "password"})


class Rule:
    """In `sample`, `{N}` stands for N random letters and digits, `{N:upper}` and `{N:hex}` likewise."""

    def __init__(
        self,
        kind: str,
        literals: Sequence[str],
        pattern: str,
        sample: str,
        locate: Callable[[re.Match[str]], Span | None],
    ) -> None:
        self.kind = kind
        self.literals = literals
        self.pattern = pattern
        self.sample = sample
        self.locate = locate

    @cached_property
    def regex(self) -> re.Pattern[str]:
        # Most rules never meet their literal, and compiling them all would slow every start.
        return re.compile(self.pattern, re.ASCII)


# A word also starts after an escape: `\n` in JSON, `%3D` in a URL, a colour code in terminal output.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-D])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"


def _token(kind: str, prefixes: str, body: str, sample: str, *, common: bool = False) -> Rule:
    literals = prefixes.split()
    pattern = rf"{_START}(?:{'|'.join(map(re.escape, literals))})(?P<body>{body})(?![A-Za-z0-9])"
    return Rule(
        kind,
        literals,
        pattern,
        sample,
        secret_values.generated_token if common else secret_values.whole_token,
    )


_PROVIDERS = [
    _token("anthropic-key", "sk-ant-", r"[\w-]{20,}+", "sk-ant-api03-{93}AA", common=True),
    _token("api-key", "sk-", r"(?!ant-)[\w-]{20,}+", "sk-proj-{74}", common=True),
    _token("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{20,}+", "ghp_{36}"),
    _token("github-token", "github_pat_", r"\w{30,}+", "github_pat_{22}_{59}", common=True),
    _token("gitlab-token", "glpat- glptt- glrt- gldt-", r"[\w-]{20,}+(?:\.\w{2}\.\w{9})?", "glpat-{20}"),
    _token("aws-key", "AKIA ASIA", r"[A-Z0-9]{16}", "AKIA{16:upper}"),
    _token("google-key", "AIza", r"[\w-]{30,}+", "AIza{35}"),
    _token("google-key", "GOCSPX- ya29.", r"[\w-]{20,}+", "GOCSPX-{28}"),
    _token(
        "slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", r"\d[\w-]{15,}+", "xoxb-1{11:hex}-{24}"
    ),
    _token("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}+", "sk_live_{24}"),
    _token("huggingface-token", "hf_", r"[A-Za-z0-9]{30,}+", "hf_{34}", common=True),
    _token("npm-token", "npm_", r"[A-Za-z0-9]{36,}+", "npm_{36}"),
    _token("pypi-token", "pypi-AgE", r"[\w-]{50,}+", "pypi-AgE{80}"),
    _token("groq-key", "gsk_", r"[A-Za-z0-9]{40,}+", "gsk_{52}"),
    _token("xai-key", "xai-", r"[A-Za-z0-9]{40,}+", "xai-{80}"),
    _token("perplexity-key", "pplx-", r"[A-Za-z0-9]{40,}+", "pplx-{48}"),
    _token("replicate-token", "r8_", r"[A-Za-z0-9]{35,}+", "r8_{37}"),
    _token("sendgrid-key", "SG.", r"[\w-]{20,24}\.[\w-]{39,}+", "SG.{22}.{43}"),
    _token("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", r"[a-f0-9]{64}", "dop_v1_{64:hex}"),
    _token("shopify-token", "shpat_ shpss_ shpca_ shppa_", r"[a-fA-F0-9]{32}", "shpat_{32:hex}"),
    _token("supabase-key", "sbp_ sb_secret_", r"[\w-]{30,}+", "sbp_{40:hex}", common=True),
    _token("databricks-token", "dapi", r"[a-f0-9]{32}", "dapi{32:hex}"),
    _token("docker-token", "dckr_pat_", r"[\w-]{24,}+", "dckr_pat_{27}"),
    _token("linear-key", "lin_api_", r"[A-Za-z0-9]{32,}+", "lin_api_{40}"),
    _token("notion-token", "ntn_", r"[A-Za-z0-9]{40,}+", "ntn_{46}"),
    _token("sentry-token", "sntrys_ sntryu_", r"[\w+/=]{40,}+", "sntryu_{64:hex}"),
    _token("tailscale-key", "tskey-", r"[\w-]{24,}+", "tskey-auth-{12}-{32}", common=True),
    _token("vault-token", "hvs. hvb.", r"[\w-]{24,}+", "hvs.{90}", common=True),
    _token("age-key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}", "AGE-SECRET-KEY-1{58:upper}"),
]

# Between two lines of a key: real or escaped line ends, then a line number, a diff mark or string quotes.
_KEY_GAP = r"""(?>[\s"',>#*|→:-]|\\++[nrt"]?|\+(?=[\s"'\\])|\d{1,7}+(?=[\s→:|-]))"""
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}+"
_KEY_LINE = r"(?:[A-Za-z0-9+/=]|\\/){16,}+"
_KEY_TAIL = r"[A-Za-z0-9+/=]{1,15}+"
_KEY_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = (
    rf"-----BEGIN {_KEY_LABEL}(?:{_KEY_GAP}{{0,80}}+{_KEY_HEADER}){{0,4}}+"
    rf"(?:{_KEY_GAP}{{0,80}}+{_KEY_LINE})++"
    rf"(?:(?:{_KEY_GAP}{{1,80}}+(?!END ){_KEY_TAIL}){{0,2}}+{_KEY_GAP}{{0,80}}?-----END {_KEY_LABEL}"
    rf"|{_KEY_GAP}{{1,80}}+{_KEY_TAIL}(?=\Z|\.\.\.|…))?"
)

_JOINED_KEYS = ["apikey", "accesskey", "secretkey", "privatekey", "accountkey", "masterkey", "encryptionkey"]
_ASSIGNMENT = (
    r"(?P<name>(?i:secret(?:[_-]?key)?(?:_base)?|password|passwd|passphrase|token|credentials?|[_-]key"
    rf"|{'|'.join(_JOINED_KEYS)}|(?<![a-z])(?:pass|pwd|auth)))"
    r"(?P<suffix>(?:_[A-Z0-9]{1,16}+){0,3}+)"
    r"""(?:\\?["']\]?|\*\*)?"""
    r"(?P<operator>(?:: ?(?:str|string|String|&str))?[ \t]{0,24}+(?::=|=>|=(?!=)|:(?!:))[ \t]{0,24}+"
    r"| (?=[^\s-]))"
    # A quoted value may lack its closing quote, where output was cut short.
    r"""(?:b?(?P<quote>\\?["']|`)(?P<quoted>(?:(?!(?P=quote)|\\n)(?:\\.|[^\n\\]))++)"""
    r"""|(?P<bare>(?:[^\s"'`\\,;&)}\]]|[,;&)}\]]++(?=[\w!@#$%^*])(?![\w-]{1,40}+[=:]))++))"""
)

RULES = [
    *_PROVIDERS,
    Rule(
        "private-key",
        ["-----BEGIN "],
        _PRIVATE_KEY,
        "-----BEGIN " + "RSA PRIVATE KEY-----\n{64}\n{64}\n{10}==\n-----END RSA PRIVATE KEY-----",
        re.Match.span,
    ),
    Rule(
        "jwt",
        ["eyJ"],
        # The rest is optional so that a lone header is a refused match, which is not read again.
        rf"{_START}eyJ[\w-]{{8,}}+(?P<rest>\.[\w-]{{8,}}+(?:\.[\w-]++){{0,3}}+)?",
        "eyJ{17}.eyJ{40}.{43}",
        lambda match: match.span() if match["rest"] else None,
    ),
    Rule(
        "webhook",
        ["hooks.slack.com/services/", "discord.com/api/webhooks/"],
        r"(?:hooks\.slack\.com/services/\w{1,20}|discord\.com/api/webhooks)/\w{1,24}/(?P<value>[\w-]{20,}+)",
        "https://hooks.slack.com/services/T{8:upper}/B{8:upper}/{24}",
        secret_values.given_value,
    ),
    Rule(
        "password",
        ["://"],
        r"""://[^\s:/?#"'<>\[\\]{0,100}+:(?!\d{1,5}[?#,])(?P<value>[^\s/"'<>`\\]{1,200})@(?=[\w\[$<{])""",
        "postgres://app:{14}@db.internal:5432/app",
        secret_values.given_value,
    ),
    Rule(
        "authorization",
        ["authorization"],
        r"""(?i)authorization(?:\\?["']\]?)? ?[:=,] {0,4}(?:\\?["'])?"""
        r"(?:(?:basic|bearer|token|bot|api-?key) {1,4}|(?=[\w+/=-]{20}))(?P<value>[\w.~+/=|:-]{7,}[\w=])",
        "Authorization: Basic {30}==",
        secret_values.header_value,
    ),
    Rule(
        "authorization",
        ["bearer "],
        r"(?i)bearer {1,4}(?P<value>[\w.~+/=|-]{15,}[\w=])",
        "send Bearer {32} with it",
        secret_values.header_value,
    ),
    Rule(
        "secret",
        # `pass` and `secret` also start the longer names.
        ["secret", "pass", "pwd", "token", "credential", "auth", "_key", "-key", *_JOINED_KEYS],
        _ASSIGNMENT,
        "DB_PASSWORD={12}",
        secret_values.assigned_value,
    ),
]
