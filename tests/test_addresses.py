import json

import pytest

from tellback.privacy.addresses import find_addresses

EMAILS = [
    ("Author: Ann <Ann.Lee+ci@Acme.example>", "ann.lee+ci@acme.example"),
    ("Write to\nnina@acme.solutions.", "nina@acme.solutions"),
    ("-bob@163.com", "bob@163.com"),
    (r"\u003cann@acme.io\u003e", "ann@acme.io"),
    ("/invite?to=ann%40acme.org", "ann@acme.org"),
]
HOSTS = [
    ("see https://Wiki.acme.example/a.html.", "wiki.acme.example"),
    ("postgres://app:[masked:password]@primary:5432/shop", "primary"),
    ("git@git.acme.example:shop/cart.git", "git.acme.example"),
    ("ssh -p 22 deploy@bastion.acme.com uptime", "bastion.acme.com"),
    ("scp a.txt ann@builder:/tmp", "builder"),
    ("It runs on\nnode-3.prod.internal.", "node-3.prod.internal"),
    ("\x1b[1mapi.acme.com\x1b[0m is down", "api.acme.com"),
    ("a certificate for *.acme.net", "acme.net"),
    ("DB_HOST=ledger.internal", "ledger.internal"),
    ('{"host": "nas.local"}', "nas.local"),
    ("open shop.dev/cart", "shop.dev"),
    ("connect to 10.2.0.14:6379", "10.2.0.14"),
]
NEITHER = [
    "README.md main.py lib.rs install.sh libc.so Makefile.in setup.cfg go.sum",
    ".env.local settings.local.json docker-compose.dev.yml cart.test.ts src/main.app",
    "logger.info('x'); self.net; os.path.join; user.id; request.app; System.IO; java.net; config.dev",
    "import com.acme.io; threading.local(); model.net = 1; my_module.io",
    "icon@2x.png react@18.2.0 actions/checkout@v4 @types/node@latest getty@tty1.service a@b",
    "+@pytest.fixture\n@app.route",
    "http://localhost:3000 127.0.0.1 0.0.0.0 file:///etc/hosts vscode://file/a v1.2.3.4 1.2.3.4.5 1.2.3.400",
]


@pytest.mark.parametrize("spell", [str, json.dumps, lambda text: json.dumps(json.dumps(text))])
@pytest.mark.parametrize(
    ("text", "expected"),
    [(text, [("email", email)]) for text, email in EMAILS]
    + [(text, [("host", host)]) for text, host in HOSTS]
    + [(text, []) for text in NEITHER],
)
def test_addresses_are_told_from_files_and_code(text, expected, spell):
    assert list(find_addresses(spell(text))) == expected


def test_each_of_many_neighbours_is_found_once():
    names = [f"web{number}.eu.acme.com" for number in range(200)]
    assert [name for _, name in find_addresses(",".join(names))] == names
