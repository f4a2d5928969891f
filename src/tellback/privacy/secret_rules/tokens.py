"""Secrets that their own shape gives away: providers' tokens, private keys, JWTs and password hashes."""

import re
from base64 import b64decode

from tellback.privacy.secret_rules.rule import GAP, LINE_END, START, Rule
from tellback.privacy.secret_values import Span, looks_generated

# Between two lines of a key: real or escaped line ends, then a line number or label, a diff mark or quotes.
_KEY_GAP = (
    rf"""(?>{LINE_END}(?:[\w./@-]{{1,160}}?[:-]\d{{1,7}}[:-]|[a-z][\w.]{{0,60}}+: )"""
    r"""|[\s"',>#*|→:-]|\\++[nrt"]?|\+(?=[\s"'\\])"""
    r"""|\d{1,7}+(?=[\s→:|-]|\\+t))"""
)
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}+"
_KEY_LINE = r'(?:[A-Za-z0-9+/=]|\\/){16,}+(?!\\*":)'  # not the name of the next JSON field
_KEY_TAIL = r"[A-Za-z0-9+/=]{1,15}+"
_KEY_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = (
    rf"-----BEGIN {_KEY_LABEL}(?:{_KEY_GAP}{{0,80}}+{_KEY_HEADER}){{0,4}}+"
    rf"(?:{_KEY_GAP}{{0,80}}+{_KEY_LINE})++"
    rf"(?:(?:{_KEY_GAP}{{1,80}}+(?!END ){_KEY_TAIL}){{0,2}}+{_KEY_GAP}{{0,80}}?-----END {_KEY_LABEL}"
    rf"|{_KEY_GAP}{{1,80}}+{_KEY_TAIL}(?=\Z|\.\.\.|…))?"
)


def _whole(match: re.Match[str]) -> list[Span]:
    """Accept a token by its prefix, unless filler follows that."""
    body = match["body"][:120]
    is_filler = len(set(body)) < 5 or "xxxxxx" in body.lower() or body.endswith("EXAMPLE")
    return [] if is_filler else [match.span()]


def _generated(match: re.Match[str]) -> list[Span]:
    """Accept a token whose prefix also starts ordinary names, such as `sk-` or `hf_`, unless words follow."""
    body = match["body"]
    is_unbroken = body.isalnum() and (body.islower() or body.isupper() or not body.isalpha())
    return _whole(match) if is_unbroken or looks_generated(body) else []


def _token(kind: str, prefixes: str, body: str, sample: str, *, common: bool = False) -> Rule:
    """Make a rule for a provider's token. What must stay is the sample as a manual prints it, with filler."""
    literals = prefixes.split()
    pattern = rf"{START}(?:{'|'.join(map(re.escape, literals))})(?P<body>{body})(?![A-Za-z0-9])"
    harmless = re.sub(r"\{(\d+)[:a-z]*\}", lambda field: "X" * int(field[1]), sample)
    return Rule(kind, literals, pattern, _generated if common else _whole, sample, harmless)


def _encoded_key(match: re.Match[str]) -> list[Span]:
    return [match.span()] if b"PRIVATE" in b64decode(match[0][:40]) else []


def _telegram(match: re.Match[str]) -> list[Span]:
    bot = re.search(r"\d{8,12}$", match.string[max(0, match.start() - 12) : match.start()])
    return [(match.start() - len(bot[0]), match.end())] if bot else []


RULES = [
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
    _token(
        "gitlab-token",
        "glcbt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941",
        r"[\w-]{20,}+",
        "gloas-{64}",
    ),
    _token("aws-key", "ABSK bedrock-api-key-", r"[A-Za-z0-9+/]{60,}+={0,2}", "ABSK{110}"),
    _token("alibaba-key", "LTAI", r"[A-Za-z0-9]{16,20}", "LTAI{20}"),
    _token("google-key", "1//0", r"[\w-]{40,}+", "1//0{90}"),
    _token("1password-key", "ops_eyJ", r"[\w+/]{100,}+={0,2}", "ops_eyJ{250}"),
    _token("atlassian-token", "ATATT3 ATCTT3 ATBB", r"[\w=-]{28,}+", "ATATT3{186}"),
    _token("artifactory-token", "AKCp cmVmd", r"[A-Za-z0-9]{56,}+", "AKCp{69}"),
    _token("buildkite-token", "bkua_ bkct_", r"[A-Za-z0-9]{40,}+", "bkua_{40:hex}"),
    _token("circleci-token", "CCIPAT_ CCIPRJ_", r"\w{40,}+", "CCIPAT_{22}_{40:hex}"),
    _token("clojars-token", "CLOJARS_", r"[a-z0-9]{60}", "CLOJARS_{60:hex}"),
    _token("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", r"(?:[\w-]{1,35}\.)?\w{40,}+", "dp.pt.{43}"),
    _token("dynatrace-token", "dt0c01.", r"\w{24}\.\w{64}", "dt0c01.{24:upper}.{64:upper}"),
    _token("figma-token", "figd_", r"[\w-]{38,}+", "figd_{40}"),
    _token("fly-token", "fo1_ fm1a_ fm1r_ fm2_", r"[\w+/-]{40,}+={0,2}", "fo1_{43}"),
    _token("grafana-token", "glsa_ glc_ eyJrIjoi", r"[\w+/]{32,}+={0,2}", "glsa_{32}_{8:hex}"),
    _token("heroku-key", "HRKU-", r"[\w-]{36,}+", "HRKU-{60}"),
    _token("hubspot-token", "pat-na1- pat-eu1-", r"[a-f0-9-]{36}", "pat-na1-{36:hex}"),
    _token("mapbox-token", "sk.eyJ", r"[\w-]{20,}+(?:\.[\w-]++)?", "sk.eyJ{60}"),
    _token("netlify-token", "nfp_", r"[A-Za-z0-9]{36,}+", "nfp_{36}"),
    _token("newrelic-key", "NRAK- NRII- NRAA-", r"[\w-]{27,}+", "NRAK-{27:upper}"),
    _token("openshift-token", "sha256~", r"[\w-]{43}", "sha256~{43}"),
    _token("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", r"[\w-]{32,}+", "pscale_pw_{43}"),
    _token("postman-key", "PMAK-", r"[a-f0-9-]{59}", "PMAK-{24:hex}-{34:hex}"),
    _token("pulumi-token", "pul-", r"[a-f0-9]{40}", "pul-{40:hex}"),
    _token("rubygems-key", "rubygems_", r"[a-f0-9]{48}", "rubygems_{48:hex}"),
    _token("brevo-key", "xkeysib- xsmtpsib-", r"[\w-]{64,}+", "xkeysib-{64:hex}-{16}"),
    _token("sonar-token", "squ_ sqp_ sqa_", r"[a-f0-9]{40}", "sqp_{40:hex}"),
    _token("sourcegraph-token", "sgp_", r"\w{40,}+", "sgp_{40:hex}", common=True),
    _token("square-token", "sq0atp- sq0csp-", r"[\w-]{22,}+", "sq0csp-{43}"),
    _token("terraform-token", "atlasv1.", r"[\w=-]{60,}+", "atlasv1.{67}"),
    _token("twilio-key", "SK0 SK1 SK2 SK3 SK4 SK5 SK6 SK7 SK8 SK9", r"[a-f0-9]{31}", "SK4{31:hex}"),
    _token("mailgun-key", "key-", r"[a-f0-9]{32}(?<!-key-.{32})", "key-{32:hex}"),
    _token(
        "api-key",
        "lsv2_pt_ lsv2_sk_ pcsk_ tvly- nvapi- phx_ pnu_ tfp_ rnd_ api_org_ "
        "shippo_live_ duffel_live_ EZAK FLWSECK- p8e- sntrya_",
        r"[\w-]{28,}+",
        "nvapi-{64}",
        common=True,
    ),
    Rule(
        "azure-secret",
        ["q~"],
        r"(?<=[\w.~-]{3}\d)Q~[\w.~-]{31,34}(?![\w~-])",
        lambda match: [(match.start() - 4, match.end())],
        "{3}8Q~{34}",
        "git diff FAQ~{34}",
    ),
    Rule(
        "telegram-token", [":aa"], r":AA[\w-]{32,33}(?![\w-])", _telegram, "123456789:AA{33}", "digest:AA{33}"
    ),
    Rule(
        "private-key",
        ["-----BEGIN "],
        _PRIVATE_KEY,
        lambda match: [match.span()],
        "-----BEGIN " + "RSA PRIVATE KEY-----\n{64}\n{64}\n{10}==\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN PUBLIC KEY-----\n{64}\n-----END PUBLIC KEY-----",
    ),
    Rule(
        "private-key",
        ["LS0tLS1CRUdJTi"],  # `-----BEGIN ` in base64
        r"LS0tLS1CRUdJTi[A-Za-z0-9+/]{26,}+={0,2}",
        _encoded_key,
        "LS0tLS1CRUdJTi" + "BQUklWQVRFIEtFWS0tLS0t{200}",
        "LS0tLS1CRUdJTi" + "BDRVJUSUZJQ0FURS0tLS0t{200}",
    ),
    Rule(
        "private-key",
        ["Private-Lines: ", "Static key V1-----"],  # PuTTY and OpenVPN
        rf"(?:Private-Lines: \d{{1,3}}|Static key V1-----){GAP}(?P<body>{_KEY_LINE}(?:{GAP}{_KEY_LINE})*+)",
        lambda match: [match.span("body")],
        "Private-Lines: 2\n«{64}\n{44}»\nPrivate-MAC: 0",
        "Private-Lines: 2\nfollows the public part",
    ),
    Rule(
        "jwt",
        ["eyJ"],
        # The rest is optional so that a lone header is a refused match, which is not read again.
        rf"{START}eyJ[\w-]{{8,}}+(?P<rest>\.[\w-]{{8,}}+(?:\.[\w-]++){{0,3}}+)?",
        lambda match: [match.span()] if match["rest"] else [],
        "eyJ{17}.eyJ{40}.{43}",
        "eyJ{17} is the header",
    ),
    Rule(
        "password-hash",
        [
            "$apr1$",
            "$2a$",
            "$2b$",
            "$2y$",
            "$1$",
            "$5$",
            "$6$",
            "$y$",
            "$argon2",
            "$scrypt$",
            "$pbkdf2",
            "pbkdf2_sha",
            "{SHA}",
            "{SSHA}",
            "SCRAM-SHA-256$",
        ],
        r"(?:\$[\w-]{1,16}\$|pbkdf2_sha\d+\$|\{S?SHA\}|SCRAM-SHA-256\$)"
        r"(?P<body>(?:[\w./+=$]|[,:](?=\w+[=+/])){22,}+)",
        _generated,
        "ann:«$apr1${8}${22}»",
        "hashes start with $2y$10$ or $apr1$",
    ),
]
