import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.secrets import fake_key, fill

from tellback.privacy import masking
from tellback.privacy.masking import Secret, find_secrets, mask
from tellback.privacy.secret_rules import RULES

BEGIN, END = (f"-----{word} OPENSSH PRIVATE KEY-----" for word in ("BEGIN", "END"))
KEY_LINES = [BEGIN, fill("{30}+/{32}", 1), fill("{64}", 2), "Qk9x1w==", END]


def unmarked(marked):
    return marked.replace("«", "").replace("»", "")


def marked_parts(marked):
    return [part.partition("»")[0] for part in marked.split("«")[1:]]


def found_in(text):
    return [text[secret.start : secret.stop] for secret in find_secrets(text)]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.sample[:30])
def test_each_rule_masks_its_sample_and_leaves_its_harmless_one(rule):
    for seed in range(50):
        marked = fill(rule.sample, seed)
        text = f"née 語 😀 \ud83d\n{unmarked(marked)}\n(after)"
        assert found_in(text) == (marked_parts(marked) or [marked]), text
        assert rule in [finder for finder, _, _ in masking._matches(text)]
        assert f"[masked:{rule.kind}]" in mask(text)[0]
        assert found_in(fill(rule.harmless, seed)) == []


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD=«swordfish»\nDB_HOST=localhost",
        "+SESSION_SECRET=«{32:hex}»\n-SESSION_SECRET=«{40}»",
        "    12→export API_TOKEN='«{24}»'\n    13\tSMTP_PASS=«p@ss(w0rd!»",
        "AWS_SECRET_ACCESS_KEY=«{20}/{9}+{9}»",
        "aws_secret_access_key = «{40}»",
        "SECRET_KEY_BASE=«{64:hex}»",
        "GITHUB_TOKEN_WORK=«{40:hex}»",
        "MAILGUN_KEY=«{32:hex}»",
        "API_KEY=«{8:hex}-{4:hex}-{4:hex}-{4:hex}-{12:hex}»",
        "DISCORD_TOKEN=«M{23}.G{5}.a{26}»",
        r"A=1\nJWT_SECRET=«{20}»\nB=2",
        '{"user": "ann", "password": "«hunter2»", "apiKey":"«{20}»"}',
        r"{\"client_secret\": \"«{30}»\", \"a\": 1}",
        r'{"password": "«ab\"cd12»"}',
        'PASSPHRASE="«correct horse battery staple»"',
        "db:\n  password: «hunter2»\n  port: 5432",
        "db:\n  password: «swordfish»\n  port: 5432",
        "      POSTGRES_PASSWORD: «swordfish»\r\n",
        "mysql --password=«swordfish» -u root",
        "login --token «{20}» --verbose",
        'api_key: str = "«{24}»"',
        'os.environ["API_KEY"] = "«{24}»"',
        "connect(user='ann', password='«s3cret!»')",
        'token = login(password="«hunter2»")',
        "GET /a?access_token=«{30}»&page=2",
        "Server=db;Password=«Tr0ub4dor»;Database=app",
        "//registry.example/:_authToken=«{36}»",
        "curl -H 'X-Api-Key: «{32}»' -H 'Authorization: Bearer «{12}1»' url",
        '{"Authorization": "token «{40:hex}»"}',
        "redis://:«{12}»@cache:6379 and https://ann:«p@ss»@host/path",
        r"first\n«ghp_{36}», then \x1b[32m«ghp_{36}».",
        "«ghp_{36}»-PASSWORD=«swordfish» and «ghp_{36}»",
        "The password is in .env: **PASSWORD**: «{12}»",
    ],
)
def test_only_the_secret_is_masked(template):
    marked = fill(template)
    text = marked.replace("«", "").replace("»", "")
    expected = [part.partition("»")[0] for part in marked.split("«")[1:]]
    assert [text[secret.start : secret.stop] for secret in find_secrets(text)] == expected


@pytest.mark.parametrize(
    "template",
    [
        "commit {40:hex} and id={8:hex}-{4:hex}-{4:hex}-{4:hex}-{12:hex}",
        "token = get_token()\nTOKEN = os.environ['TOKEN']\nSECRET=load_secret()",
        "def login(password: str, token: Optional[str] = None, secret: Uint8Array): ...",
        "  password: string\n  secret: bytes32\n  password: hashedPassword\n  password: password\n",
        "max_tokens=100 key=value MAX_TOKEN=100000 input_tokens: 12345678",
        "self.password = password; password=args.password; token = oauth2Token",
        "if password == 'admin123' or token != other",
        'API_KEY=$API_KEY PASSWORD="${DB_PASSWORD}" TOKEN=$(cat file) SECRET=%SECRET%',
        "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}\nid-token: write",
        "API_KEY=your-api-key-here PASSWORD=<password> SECRET=changeme TOKEN=xxxxxxxx PASSWORD=********",
        "ANTHROPIC_API_KEY=sk-ant-... or sk-ant-api03-" + "x" * 40,
        "PASSWORD=\nHOST=localhost",
        'const tokenEnv = "GH_TOKEN"; API_KEY="OPENAI_API_KEY"',
        '{"password": "Enter a password", "credentials": "same-origin", "token": "identifier"}',
        "PWD=/home/ann/project OLDPWD=/tmp PASSWORD_FILE=/run/secrets/db",
        "CACHE_KEY={40:hex} PUBLIC_KEY={44} next_page_token={30} SECRET_ID={20}",
        "--- PASS: TestParserCSharp13Syntax/case#01 (0.00s)",
        "Pass --password followed by it, or --token TOKEN.",
        "Authorization: Bearer $TOKEN, Authorization: Bearer <token>, bearer authentication_scheme",
        "https://host:8080/a@b git@host:a/b postgres://user:password@host postgres://u:${PW}@host",
        "task-management-system-overview-2024 sk-learn-compatible-estimator-api",
        f'if line.startswith("{BEGIN}"): parse_the_following_lines()',
        "-----BEGIN PUBLIC KEY-----\n{64}\n-----END PUBLIC KEY-----",
    ],
)
def test_ordinary_text_stays(template):
    text = fill(template)
    assert mask(text) == (text, 0)


def cases(name):
    """Read one case a line, with ⏎ for a line end and ⇥ for a tab."""
    lines = (Path(__file__).parent / "masking" / name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n").replace("⇥", "\t") for line in lines if line]


def with_margins(text):
    """Yield the text as it is, and as tools show it."""
    for margin in ("", "   12→", "12\t", "conf/app.yml:12:", "+", "-"):
        yield "\n".join(margin + line for line in text.split("\n"))


@pytest.mark.parametrize("template", cases("credentials.txt"))
def test_a_credential_goes_in_tool_output_and_in_json_which_stays_valid(template):
    marked = fill(template)
    for text in with_margins(unmarked(marked)):
        assert found_in(text) == marked_parts(marked), text
        assert mask(mask(text)[0])[1] == 0
    record = mask(json.dumps({"command": unmarked(marked), "then": "it's done"}))[0]
    assert json.loads(record) == {"command": mask(unmarked(marked))[0], "then": "it's done"}


@pytest.mark.parametrize("template", cases("innocent.txt"))
def test_an_innocent_line_stays_in_tool_output_and_in_json(template):
    for text in (*with_margins(fill(template)), json.dumps({"command": fill(template)})):
        assert found_in(text) == [], text


def test_a_json_number_becomes_a_string():
    assert json.loads(mask('{"password": 48151623, "port": 5432}')[0]) == {
        "password": "[masked:secret]",
        "port": 5432,
    }


@pytest.mark.parametrize(
    "gap",
    [
        "\n",
        "\nkeys/id.pem:12:",
        "\\n13\\t",
        "\r\n",
        "\\n",
        "\\\\n",
        "\n+",
        "\n-",
        "\n    12→",
        "\n13\t",
        '\\n" +\n  "',
        " ",
    ],
)
@pytest.mark.parametrize("lines", [5, 4, 3, 2])
def test_a_private_key_goes_whole_even_if_cut_short(gap, lines):
    assert mask("before\n" + gap.join(KEY_LINES[:lines])) == ("before\n[masked:private-key]", 1)


def test_text_after_a_cut_private_key_stays():
    assert mask("\n".join(KEY_LINES[:3]) + "\nThat was it.")[0] == "[masked:private-key]\nThat was it."


def test_the_field_after_a_cut_private_key_stays():
    masked = mask(json.dumps({"output": "\n".join(KEY_LINES[:3]), "workingDirectory": "app"}))[0]
    assert json.loads(masked) == {"output": "[masked:private-key]", "workingDirectory": "app"}


def test_the_provider_names_a_secret_that_two_rules_find():
    assert find_secrets(f"API_KEY={fake_key()}") == [Secret(8, 8 + len(fake_key()), "anthropic-key")]


FRAGMENTS = [unmarked(fill(rule.sample)) for rule in RULES] + [
    literal for rule in RULES for literal in rule.literals
]
GLUE = [*" \n\"'=:@/-.,]\\é", "\\n", "PASSWORD=", "token: ", "[masked:secret]", "a1b2c3d4"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.sampled_from(GLUE), max_size=12).map("".join))
def test_secrets_are_ordered_and_masking_twice_changes_nothing(text):
    secrets = find_secrets(text)
    assert all(first.start < first.stop <= second.start for first, second in pairwise(secrets))
    masked, count = mask(text)
    assert count == len(secrets)
    assert mask(masked) == (masked, 0)


JSON_PIECES = st.sampled_from(FRAGMENTS) | st.sampled_from(
    [*GLUE, "password='", 'password="', "mysql -p", "curl -u "]
)


@settings(max_examples=300)
@given(st.lists(st.lists(JSON_PIECES, max_size=5).map("".join), max_size=4))
def test_json_stays_valid(strings):
    json.loads(mask(json.dumps(strings))[0])


def test_a_secret_is_found_wherever_a_long_text_is_cut_into_windows(monkeypatch):
    text = "\n---\n".join(unmarked(fill(rule.sample)) for rule in RULES)
    whole = find_secrets(text)
    monkeypatch.setattr(masking, "_WINDOW", 1)
    assert find_secrets(text) == whole
    assert len(whole) == len(RULES)


def test_repetitive_text_does_not_hang():
    # A quadratic rule would need minutes for each. A process can be stopped, unlike a regular expression.
    units = ["token=", "token=$", 'secret="', "sk-", "eyJ-", "://a:", "bearer ", "hvs.", BEGIN, "_key_A"]
    units += [
        "mysql -p",
        "curl -u a:",
        "cookie: a=",
        "data:\n",
        "a:b@h:80 ",
        "<password>",
        "$2y$",
        "--pass ",
        "key",
    ]
    units.append(f"{BEGIN}\n{'A' * 20}" + '\\"' * 90)
    loop = f"for unit in {units!r}: mask(unit * (250_000 // len(unit)))"
    code = f"from tellback.privacy.masking import mask\n{loop}"
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0


def test_a_secret_that_a_tool_cut_short_is_masked():
    assert mask(fill("API_TOKEN={30:hex}…")) == ("API_TOKEN=[masked:secret]", 1)
