"""Secrets that their place gives away: a URL, a header, a statement, a call or a file of a known layout."""

import re
from base64 import b64decode

from tellback.privacy.secret_names import Promise, promise_of
from tellback.privacy.secret_rules.rule import (
    BLANK,
    GAP,
    LINE_END,
    NEXT_LINE,
    QUOTE,
    START,
    Rule,
    compiled,
    line_before,
)
from tellback.privacy.secret_values import Span, is_mixed, is_secret, is_stand_in, looks_generated, secret_at


def _given(match: re.Match[str]) -> list[Span]:
    """Locate the `value` group, in a place where only a secret can stand."""
    return [] if is_stand_in(match["value"]) else [match.span("value")]


def _generated(match: re.Match[str]) -> list[Span]:
    return [match.span("value")] if is_secret(match["value"].replace("%", ""), Promise.HINT) else []


def _next_value(match: re.Match[str]) -> list[Span]:
    return secret_at(match.string, match.end(), Promise.PASSWORD)


def _header(match: re.Match[str]) -> list[Span]:
    value = match["value"][:120]
    return _given(match) if looks_generated(value) or any(map(str.isdigit, value)) or value[-1] == "=" else []


def _basic(match: re.Match[str]) -> list[Span]:
    """Locate a user and a password in base64."""
    value = match["value"].rstrip("=")[:120]
    plain = b"" if len(value) % 4 == 1 else b64decode(value + "==")
    return [match.span("value")] if re.fullmatch(rb"[!-~]*:[ -~]{3,}\n?", plain) else []


def _before_host(match: re.Match[str]) -> list[Span]:
    """Locate the password of `user:password@host`, which has no scheme before it."""
    start = match.start() - len(line_before(match.string, match.start(), 100))
    pattern = (
        r"""(?<![^\s"'`=(])(?!mailto:|-?jdbc:|[a-z+]+://)[\w.-]+:(?P<value>[^\s"'`\\]{3,})(?<![\]:])\Z"""
    )
    found = compiled(pattern).search(match.string, start, match.start())
    return _given(found) if found and (match["dsn"] or is_mixed(found["value"])) else []


def _cookies(match: re.Match[str]) -> list[Span]:
    """Locate the cookies that could be a session. Preferences and attributes stay."""
    spans = []
    for cookie in compiled(r"(?<![\w.-])([\w.-]++)=([^\s;,]++)").finditer(match.string, *match.span("value")):
        name, value = cookie.groups()
        is_session = promise_of(name) or re.search(r"(?i)sess|sid|auth|jwt|remember|login|srf", name)
        promise = Promise.PASSWORD if is_session and len(value) >= 6 else Promise.HINT
        is_attribute = name.lower() in ("path", "domain", "expires")
        if not is_attribute and is_secret(value.replace("%", ""), promise, literal=False):
            spans.append(cookie.span(2))
    return spans


def _manifest_data(match: re.Match[str]) -> list[Span]:
    """Locate every value under `data` in a Kubernetes Secret, whatever its name."""
    text, position = match.string, match.end()
    before = (
        text[max(0, match.start() - 1000) : match.start()].rpartition("apiVersion")[2].rpartition("---")[2]
    )
    after = text[position : position + 4000].partition("apiVersion")[0].partition("---")[0]
    kind = re.search(r"\bkind\W{2,7}(\w+)", (before + after).replace("\\n", " "))
    spans = []
    entry = compiled(
        rf"{NEXT_LINE}{QUOTE}?(?!(?:kind|type|metadata|immutable)\b)([\w.-]{{1,80}}+){QUOTE}?: +"
    )
    while kind and kind[1] == "Secret" and (found := entry.match(text, position, match.end() + 16_000)):
        if not re.search(r"(?i)(?:user|name|host|port|\.crt|env|level)$", found[1]):
            spans += secret_at(text, found.end(), Promise.PASSWORD)
        rest = compiled(rf"(?:(?!{LINE_END}).){{0,8192}}+").match(text, found.end())
        position = rest.end() if rest else len(text)
    return spans


def _jwk(match: re.Match[str]) -> list[Span]:
    return _given(match) if "kty" in match.string[max(0, match.start() - 3000) : match.end() + 3000] else []


_ARGUMENT = rf"(?:{QUOTE}[^\"'\n\\]{{0,200}}+{QUOTE}|[\w$.]{{1,60}}+),{GAP}"
_STRING = rf"(?=b?{QUOTE})"
_URL_VALUE = r"(?P<value>[\w%+/.~-]{16,}+={0,2})"
_FIELD = r"[\w.*-]{1,64}+"

RULES = [
    Rule(
        "webhook",
        [
            "hooks.slack.com/",
            "discord.com/api/webhooks/",
            "discordapp.com/api/webhooks/",
            "/IncomingWebhook/",
        ],
        r"(?:hooks\.slack\.com/\w{1,12}(?:/\w{1,24}){2,3}|discord"
        r"(?:app)?\.com/api/webhooks/\w{1,24}|/IncomingWebhook)"
        r"/(?P<value>[\w-]{20,}+)",
        _given,
        "https://hooks.slack.com/services/T{8:upper}/B{8:upper}/«{24}»",
        "https://hooks.slack.com/services/T000/B000/XXXXXXXXXXXXXXXXXXXXXXXX",
    ),
    Rule(
        "password",
        ["://"],
        r"""://(?:[^\s:/?#"'<>\[\\]{0,100}+:(?!\d{1,5}[?#,/;]|x-oauth-basic@)"""
        r"""(?P<value>[^\s/"'<>`\\]{1,200}|[^\s"'<>`\\@]{1,60}(?<!/))@(?=[\w\[$<{/])"""
        r"|(?P<token>[\w%.~-]{16,400}+)(?::(?:x-oauth-basic)?)?@)",
        lambda match: (
            _given(match)
            if match["value"]
            else [match.span("token")] * is_secret(match["token"], Promise.HINT)
        ),
        "postgres://app:«{14}»@db.internal:5432/app",
        "ssh://deploy-production-user@host:22/a@b",
    ),
    Rule(
        "password",
        # A bare `@` is too common to stop at.
        ["@tcp(", "@unix(", "@cloudsql(", "@(", "@/", "@localhost", "@127.", "@10.", "@192.", "@db"],
        r"(?<=\S{4})@(?:(?P<dsn>(?:tcp|unix|cloudsql)?\((?=[\w/.:%$-]{3}))|/\w|"
        r"(?!sha\d)[\w.-]{1,80}+(?::\d{2,5}\b|/\w+\?))",
        _before_host,
        "app:«{14}»@tcp(db:3306)/shop",
        "%s:%s@tcp(db:3306)/shop",
    ),
    Rule(
        "password",
        ["jdbc:oracle:", "sqlplus ", "expdp ", "impdp ", "sqlldr ", "rman target ", "connect "],
        r"(?i)(?:jdbc:oracle:\w{1,8}:|(?!connect(?! \S{1,120}@))\w{4,7} "
        rf"(?:target |userid=|-\w{{1,9}} ){{0,3}}{QUOTE}?)\w{{1,40}}/"
        r"""(?P<value>[^\s/@"'\\]{1,80}+)""",
        _given,
        "sqlplus -s scott/«{12}»@db",
        "sqlplus / as sysdba",
    ),
    Rule(
        "signature",
        ["sig=", "signature="],
        rf"(?i)(?:(?<=[?&;_-])|(?<=\\u0026))sig(?:nature)?={_URL_VALUE}",
        _generated,
        "https://a.blob.core.windows.net/b?sp=r&sig=«{40}%2B{3}%3D»&sv=2",
        "https://a.blob.core.windows.net/b?sp=r&sig=<signature>",
    ),
    Rule(
        "secret",
        ["?key=", "&key=", "?code=", "&code=", "appid=", "jsessionid=", "phpsessid="],
        rf"(?i)[?&]?[a-z]{{3,10}}={_URL_VALUE}",
        _generated,
        "https://a.azurewebsites.net/api/run?code=«{54}==»",
        "https://host/settings?key=notification_preferences",
    ),
    Rule(
        "authorization",
        ["authorization"],
        rf"(?i)authorization(?:{QUOTE}\]?)? {{0,8}}(?:=>|[:=, ]) {{0,4}}(?:[fb$]?{QUOTE}|`)?"
        r"(?:(?:[a-z-]{3,20}) {1,4}(?:token=)?|(?=[\w+/=-]{20}))(?P<value>[\w.~+/|:-]{7,}[\w=]=?)"
        r"(?![\w\\]*[=(])",
        _header,
        "Authorization: Basic «{30}==»",
        "Authorization: Bearer $TOKEN",
    ),
    Rule(
        "authorization",
        ["bearer"],
        rf"(?i)bearer(?: {{1,4}}|{QUOTE}, {QUOTE})(?P<value>[\w.~+/=|-]{{15,}}[\w=])",
        _header,
        "send Bearer «{32}» with it",
        "bearer authentication_scheme",
    ),
    Rule(
        "authorization",
        ['auth"', "auth\\", "auth:", "auth=", "auth =", "basic "],
        rf"(?i:auth{QUOTE}? ?[:=] ?{QUOTE}?|basic )(?P<value>[A-Za-z0-9+/]{{8,}}+={{0,2}})",
        _basic,
        '{"auths": {"ghcr.io": {"auth": "«YW5uOnB3' + 'MTI=»"}}}',
        '{"auth": "anonymous"}',
    ),
    Rule(
        "cookie",
        ["cookie", " -b '", ' -b "', ' -b \\"'],
        rf"(?:(?i:cookie)(?:{QUOTE}\]?)?(?: ?[:=,] ?| )"
        rf"| -b )\[?{QUOTE}?(?P<value>[\w.-]{{1,80}}+=[^\n\"'`\\]{{1,8192}}+)",
        _cookies,
        "Set-Cookie: sid=«{32}»; Path=/; HttpOnly",
        "Cookie: theme=dark; lang=en-GB",
    ),
    Rule(
        "cookie",
        ["cookies", "cookie("],
        rf"(?i:cookies?)(?:{QUOTE}? ?[=:] ?\{{|\.set\(|\(|\[){GAP}"
        rf"{QUOTE}[\w.-]{{1,60}}+{QUOTE}(?:[:,]|\] =) ?{QUOTE}"
        r"(?P<value>[\w%+/=.:|-]++)",
        _generated,
        'get(url, cookies={"sid": "«{32}»"})',
        'get(url, cookies={"theme": "solarized-dark-2"})',
    ),
    Rule(
        "password",
        ["auth ", "setuser "],  # Redis
        rf"(?:{START}(?<![A-Za-z] )(?<!_)AUTH (?:\w{{1,40}} )?(?=\S{{0,80}}\d)(?![A-Z\d-]+\b)|"
        r"(?i:setuser) [^>\n]{1,80}+>)(?=\S)",
        _next_value,
        "ACL SETUSER ann on >«{12}» +@all",
        "AUTH CRAM-MD5",
    ),
    Rule(
        "password",
        ["enable secret ", "enable password ", " secret 0 ", " secret 5 ", " password 0 ", " password 7 "],
        r"(?:enable| (?=\w+ \d)) ?(?:secret|password) (?:\d )?",  # network devices
        lambda match: secret_at(match.string, match.end(), Promise.PASSWORD, literal=False),
        "username ann password 0 «{12}7»",
        "enable secret scanning",
    ),
    Rule(
        "secret",
        ["::add-mask::", "pragma key", "pragma rekey"],
        r"::add-mask::|(?i:pragma (?:re)?key) ?= ?",
        _next_value,
        "PRAGMA key = '«{12}»';",
        'echo "::add-mask::$VALUE"',
    ),
    Rule(
        "cookie",
        ["\tTRUE\t", "\tFALSE\t"],
        r"\t(?:TRUE|FALSE)\t\d{1,12}\t[\w.-]{1,80}\t(?P<value>[\w%+/=.:|-]++)",
        _generated,
        "host\tFALSE\t/\tTRUE\t0\tsid\t«{32}»",
        "host\tFALSE\t/\tTRUE\t0\ttheme\tdark",
    ),
    Rule(
        "password",
        ["login ", "login\t", "machine "],  # .netrc
        rf"{START}(?:login|machine"
        rf"(?= [\w-]+\.)){BLANK}{{1,20}}+[^\s\\]{{1,100}}+{GAP}password{BLANK}{{1,20}}+"
        rf"(?=[^\s\\]{{1,400}}+(?:{BLANK}*+(?:{LINE_END}|\Z|[>#\"']|machine |account |login )))",
        _next_value,
        "machine host login ann password «{12}»\n",
        "login and password fields are empty",
    ),
    Rule(
        "password",
        [":543", ":643", ":*:", ":2506", ":1543", ":26257:"],  # .pgpass
        rf"(?<=[\w*]):(?:\d{{4,5}}|\*):{_FIELD}:[\w.*@-]{{1,64}}+:"
        r"(?P<value>(?:\\:|[^\s\"'`:\\]){3,200}+)(?![:]| \w)",
        lambda match: [] if "arn:" in line_before(match.string, match.start()) else _given(match),
        "db.internal:5432:shop:app:«{12}»\n",
        "hostname:5432:database:username:password",
    ),
    Rule(
        "password",
        ["identified ", "password for "],
        r"(?i:identified (?:with \w{1,40} )?(?:by|as) (?:password )?"
        rf"(?:{_STRING}|(?<=(?-i:BY) )|(?=\w{{1,60}};))"
        rf"|(?<=set )password for \S{{1,100}} ?= ?(?:password\()?{_STRING})",
        _next_value,
        "CREATE USER ann IDENTIFIED BY '«{12}»';",
        "each user is identified by their address",
    ),
    Rule(
        "password",
        [
            "auth(",
            "auth=",
            "auth =",
            "auth:",
            "credential(",
            "credentials(",
            "credentials.basic(",
            "login(",
            "authentication(",
            "authenticate(",
            "authenticationtoken(",
        ],
        r"(?:(?<!_)|(?<=basic_))(?i:[a-z.]{4,20})"
        rf"(?:\(| ?= ?\(|: \[(?=[^\]]{{0,80}}\d)){GAP}{_ARGUMENT}(?:Some\()?{_STRING}"
        rf"(?!{QUOTE}[\w-]{{1,40}}{QUOTE},)",
        _next_value,
        "requests.get(url, auth=('ann', '«{12}»'))",
        "requests.get(url, auth=(user, password))",
    ),
    Rule(
        "password",
        [
            "getconnection(",
            "pdo(",
            "mysqli(",
            "mysqli_connect(",
            "mysql_connect(",
            "sequelize(",
            "dbi->connect(",
            "ftp(",
            "ftp_login(",
            "secretcredential(",
        ],
        rf"[\w>-]{{3,20}}\({GAP}{_ARGUMENT}{_ARGUMENT}{_STRING}",
        _next_value,
        'DriverManager.getConnection(url, "ann", "«{12}»")',
        "DriverManager.getConnection(url, user, password)",
    ),
    Rule(
        "secret",
        ["jwt.sign(", "jwt.verify(", "jwt.encode(", "jwt.decode(", "createhmac(", "hmac.new(", "fernet("],
        r"(?i:hmac\.new\(|fernet\(|(?:jwt\.\w+|createhmac)\("
        rf"(?:{_ARGUMENT}|\{{[^{{}}\n]{{0,200}}+\}}, ?)){_STRING}",
        _next_value,
        "jwt.sign({ id }, '«{20}»')",
        "jwt.sign({ id }, process.env.JWT_SECRET)",
    ),
    Rule(
        "password",
        ["btoa(", "b64encode(", "auth:", "auth=", "auth =", "userpwd"],
        rf"(?i:btoa\(|b64encode\(b|auth ?[:=] ?|userpwd(?:,| =>) ){QUOTE}[\w.@-]{{1,60}}+:"
        rf"(?P<value>[^\s\"'\\]{{4,100}}+){QUOTE}",
        lambda match: _given(match) if is_mixed(match["value"]) else [],
        "btoa('ann:«{12}7»')",
        "auth: 'scope:read'",
    ),
    Rule(
        "secret",
        ["data:", 'data": {'],
        rf"""(?<![Mm]eta)[dD]ata(?::|": \{{)(?={BLANK}{{0,8}}{LINE_END})""",
        _manifest_data,
        "kind: Secret\ndata:\n  dsn: «{24}»\ntype: Opaque",
        "kind: ConfigMap\ndata:\n  build: {24}",
    ),
    Rule(
        "private-key",
        [f'"{field}":' for field in ("d", "p", "q", "dp", "dq", "qi", "k")],
        r'"\w{1,2}": ?"(?P<value>[\w-]{22,}+)',
        _jwk,
        '{"kty": "EC", "d": "«{43}»"}',
        '{"id": 1, "d": "{43}"}',
    ),
]
