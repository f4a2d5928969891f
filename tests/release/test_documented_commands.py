"""Every line of shell and every Python example in the manual is run, or is listed in NOT_RUN."""

import json
import os
import re
import shlex
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner
from support import manual
from support.claude_logs import ClaudeLog
from support.cli import COMMAND
from support.git import git
from support.needs import REPOSITORY, missing
from support.scripted_ollama import scripted_ollama
from support.server import running_server

from scripts.command_reference import contexts, reference
from tellback import Library
from tellback.ui.cli.commands import tellback

pytestmark = pytest.mark.xdist_group("manual")

# The calls of Tellback among these are only parsed.
NOT_RUN = {
    r"tellback team |.* --team|export TELLBACK_TEAM_URL": "needs PostgreSQL; see tests/team",
    r"tellback graphiti send": "needs a graph database and a model; see tests/graph",
    r"tellback voice|tellback setup --voice": "needs Whisper, Piper and sound; see tests/voice",
    r"tellback serve --host 0\.0\.0\.0|curl .*https://": "listens beyond loopback; see tests/web",
    r"tellback hook ": "ends the process that it runs in; see tests/hooks",
    r"make (demo|test|bench|quality)": "installs from the network; `make wheel-check` does the demo's work",
    r"(uv tool|pipx?|sudo apt) install|ollama pull|loginctl|claude (mcp|plugin) ": "another program's",
}

# What a command that did its work prints. The first pattern that fits the line counts.
SIGNS = {
    "agents|projects": r"field-notes",
    "chat --watch": r"Answering llm_query\.txt",
    "chat --recall": r"An answer\.\n\[1\] .*tellback show",
    "chat": r"An answer\.",
    "doctor": r"No faults in \d projects",
    "export .*--preview": r"(?s)Sessions +\d.*These stay in",
    "export": r"Included +\d sessions",
    "forget": r"Removed [1-9]",
    "graphiti status": r"Waiting: 0 episodes",
    "handover": r"(?s)## Goal.*It only held sessions",
    "import": r"Imported shop",
    "index --model": r"Embedded [1-9]",
    "index --rebuild": r"Rebuilt the index",
    "index": r"Indexed [1-9]",
    "mcp": r'"serverInfo"',
    "merge": r"Merged backend into shop, which gained 2 messages",
    "recall --backtest": r"would have spoken at \d of [1-9]",
    "recall --log": r"nothing yet",
    "recall --o[nf]": r"The hooks (are silent at: edit|speak at every)",
    "recall$": r"Never commit to main",
    "recall": r"(?s)<tellback-recall>.*It only held sessions",
    "restore": r"claude --resume",
    "resume": r"claude --resume",
    "rules": r"Never commit to main",
    "search .*--budget": r"\[1\]",
    "search": r"tellback show \w+",
    "serve": r"Tellback is at http://127\.0\.0\.1",
    "sessions .*--json": r'"ended":"Redis is gone',
    "sessions": r"Ended: Redis is gone",
    "setup .*--dry-run": r"\.codex",
    "setup": r"✓",
    "show": r"It only held sessions",
    "stats .*--csv": r'"2026-09",[1-9]',
    "stats .*--line": r" today",
    "stats": r"Total +[1-9]",
    "sync": r"Sent +[1-9]",
    "watch --remove": r"Watching \S+shop\.",
    "watch": r"Following the logs",
    "why": r"(likely|certain) · shop",
}

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}

HELP = {context.command_path: context.get_help() for context in contexts()}
LINES = manual.shell_lines()
RUN = [line for line in LINES if not any(re.match(pattern, line) for pattern in NOT_RUN)]
CURLS = [line for line in RUN if line.startswith("curl ")]
SERVED = [*CURLS, "tellback serve"]  # one server does for these


def parse(arguments):
    """Checks the arguments as the command line does, without running. Gives the command's full name."""
    context = tellback.make_context("tellback", list(arguments))
    rest = list(arguments)
    while isinstance(context.command, click.Group):
        name, command, rest = context.command.resolve_command(context, rest)
        context = command.make_context(name, list(rest), parent=context)
    return context.command_path


def test_the_command_reference_is_current():
    page = (REPOSITORY / "docs" / "reference/commands.md").read_text(encoding="utf-8")
    assert page == reference(), "docs/reference/commands.md is stale; run `make docs`."


@pytest.mark.parametrize("command", HELP)
def test_each_help_has_an_example(command):
    assert any(line.startswith(command) for line in manual.help_examples(HELP[command]))


@pytest.mark.parametrize("pattern", NOT_RUN)
def test_what_is_not_run_is_still_shown_and_parses(pattern):
    lines = [line for line in LINES if re.match(pattern, line)]
    assert lines
    for arguments in filter(None, map(manual.tellback_arguments, lines)):
        assert parse(arguments) in HELP


@pytest.mark.parametrize("line", ["serch redis", "search", "search x --kind poem", "team push --all"])
def test_a_wrong_command_does_not_parse(line):
    with pytest.raises(click.ClickException):
        parse(line.split())


def settle_in(patch, home):
    for name in ("HOME", "USERPROFILE"):
        patch.setenv(name, str(home))
    patch.setenv("TELLBACK_HOME", str(home / "tellback"))
    patch.setenv("PATH", f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}")
    patch.setenv("BROWSER", "true")
    patch.chdir(home / "shop")


def furnish(home):
    """The repositories, logs and files that the examples name. Gives the log of the work in ~/shop."""
    shop, projects = home / "shop", home / ".claude" / "projects"
    shutil.copytree(REPOSITORY / "examples" / "history" / "projects", projects)
    shutil.copytree(REPOSITORY / "examples", shop / "examples")
    for path in projects.glob("*-shop/**/*.jsonl"):
        path.write_text(path.read_text("utf-8").replace("/home/dev/shop", str(shop)), "utf-8")
    for folder in ("bin", "blog", "shop/src", "shop/old", "Dropbox/tellback"):
        (home / folder).mkdir(parents=True)
    for name in ("systemctl", "launchctl"):  # so that no real service is started
        (home / "bin" / name).write_text("#!/bin/sh\n")
        (home / "bin" / name).chmod(0o755)
    (shop / "key.txt").write_text("Argon2id\n")

    git(home / "blog", "init", "--template=")
    git(shop, "init", "--template=")
    (shop / "old" / "deleted.py").write_text("cache = Redis(host='cache.internal')\n")
    git(shop, "add", "old")
    git(shop, "commit", "-m", "Start")
    git(shop, "switch", "-c", "feature")
    cart = "".join(f"PRICE_OF_ITEM_{number} = load_price({number})\n" for number in range(50))
    log = ClaudeLog(projects / "-shop" / "cart.jsonl", cwd=shop, start=an_hour_ago())
    log.prompt("Move the prices into the cart, and push with --force-with-lease.")
    log.prompt("Never commit to main.")
    log.tool("Bash", {"command": "redis-cli ping"}, "connection refused")
    log.tool("Write", {"file_path": str(shop / "src" / "cart.py"), "content": cart})
    log.tool("Bash", {"command": "git rm old/deleted.py"})
    log.reply("Redis is gone. It only held sessions.")
    (shop / "src" / "cart.py").write_text(cart)
    git(shop, "rm", "old/deleted.py")
    git(shop, "add", "src")
    git(shop, "commit", "-m", "Keep prices in the cart")

    backend = ClaudeLog(projects / "-backend" / "a.jsonl", cwd=home / "backend")
    backend.prompt("What did we decide about authentication?")
    backend.reply("For authentication we decided on session cookies.")
    return log


def an_hour_ago():
    return (datetime.now(UTC) - timedelta(hours=1)).isoformat()


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    home = tmp_path_factory.mktemp("reader")
    log = furnish(home)
    with pytest.MonkeyPatch.context() as patch:
        settle_in(patch, home)
        with Library() as library:
            library.index()
            library.export("shop")
            library.watch([home / "shop", home / "blog"])
            hit = library.show(log.session_id).messages[-1].id
    real = dict.fromkeys(["SESSION", "SESSION_ID", "3f2a9c1e", "7c9e6679-7425"], log.session_id[:13])
    real |= {"ID": hit, "3fa85f64": hit[:8], "PATH": "~/backups/logs"}
    return SimpleNamespace(
        home=home, log=log, real=real, saved=shutil.copytree(home, tmp_path_factory.mktemp("saved") / "home")
    )


@pytest.fixture
def reader(furnished, home, monkeypatch):
    """That home as it was made. It stays in one place, as the library knows its folders by their paths."""
    shutil.rmtree(furnished.home)
    shutil.copytree(furnished.saved, furnished.home)
    settle_in(monkeypatch, furnished.home)
    return furnished


def invoke(arguments, typed=""):
    """In this process, since starting one for each example would take a minute."""
    done = CliRunner().invoke(tellback, arguments, input=typed, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def run_until(sign, arguments, typed=""):
    """For a command that goes on until it is stopped. Gives what it printed until the sign."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*COMMAND, *arguments], text=True, **streams) as process:
        process.stdin.write(typed)
        process.stdin.flush()
        printed = ""
        while not re.search(sign, printed) and (line := process.stdout.readline()):
            printed += line
        process.terminate()
    return printed


def prepare(arguments, reader):
    """Makes the work that the command is there to do."""
    if arguments[0] == "index":
        for folder in (".claude/projects/-new", "backups/logs/-old"):
            ClaudeLog(reader.home / folder / "a.jsonl", cwd="/work/other").prompt("Is this one read too?")
    elif arguments[0] == "export":
        Path("shop.tar.gz").unlink()
    elif arguments[0] == "import":
        shutil.rmtree(reader.home / "tellback")
    elif arguments[0] == "restore":
        reader.log.path.unlink()
    elif arguments[:2] == ["show", "1"]:
        invoke(["search", "It only held sessions", "--exact"])
    elif "--undo" in arguments:
        invoke(["setup", "--yes"])


@pytest.mark.parametrize("line", [line for line in RUN if line not in SERVED])
def test_a_command_does_its_work(line, reader, monkeypatch):
    assert line.startswith("tellback "), "Run it here, or list it in NOT_RUN with the reason."
    arguments = [os.path.expanduser(reader.real.get(word, word)) for word in manual.tellback_arguments(line)]
    name = arguments[0]
    sign = next(sign for pattern, sign in SIGNS.items() if re.match(pattern, " ".join(arguments)))
    typed = Path(line.split()[-1]).read_text() if " < " in line else "Argon2id\n"
    prepare(arguments, reader)

    if name == "serve":
        printed = run_until(sign, [*arguments, "--port", "0"])
    elif name == "mcp":
        printed = run_until(sign, arguments, json.dumps(INITIALIZE) + "\n")
    elif "--watch" in arguments or (name == "watch" and "--remove" not in arguments):
        printed = run_until(sign, arguments)
    elif name == "chat":
        with scripted_ollama() as server:
            monkeypatch.setenv("OLLAMA_HOST", server.url)
            printed = invoke(arguments, typed)
    else:
        printed = invoke([*arguments, "--yes"] if name in ("forget", "setup") else arguments, typed)
    assert re.search(sign, printed), printed


def test_serve_answers_the_requests(reader):
    if not shutil.which("curl"):
        missing("needs curl")
    Path("shop.tar.gz").unlink()
    assert CURLS
    with running_server() as url:
        for line in sorted(CURLS, key=lambda line: "POST" in line):  # it sends what another fetches
            words = shlex.split(line.replace("http://127.0.0.1:8355", url))
            subprocess.run([*words, "--fail", "--silent", "--show-error", "--noproxy", "*"], check=True)


@pytest.mark.parametrize(
    ("page", "sign"),
    [
        ("README.md", "Redis"),
        ("tracking.md", "Redis is gone"),
        ("chat.md", "Input 8."),
        ("sessions.md", "## Goal"),
    ],
)
def test_a_python_example_runs(page, sign, reader, capsys):
    exec(dict(manual.blocks("python"))[page], {})
    assert sign in capsys.readouterr().out


def test_no_python_example_is_left_out():
    # tests/readers/test_plug_in.py installs that of reader-plugins.md.
    pages = sorted(page for page, _ in manual.blocks("python"))
    assert pages == ["README.md", "chat.md", "reader-plugins.md", "sessions.md", "tracking.md"]
