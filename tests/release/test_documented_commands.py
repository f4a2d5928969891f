import itertools
import re
import shlex

import click
import pytest
from support.cli import run
from support.needs import REPOSITORY

from scripts.command_reference import contexts, reference
from tellback.cli.group import tellback

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
HELP = {context.command_path: context.get_help() for context in contexts()}


def calls(text):
    """The arguments of each `tellback` in these lines of shell, without comments and redirections."""
    for line in text.replace("\\\n", " ").splitlines():
        if re.search(r"(^|\s)tellback\s", line):
            words = shlex.split(line, comments=True)
            if "--" in words and words[0] != "tellback":  # a command that another program starts
                words = words[words.index("--") + 1 :]
            if "tellback" in words:
                rest = words[words.index("tellback") + 1 :]
                yield tuple(itertools.takewhile(lambda word: word not in {"<", ">", ">>", "|", "&&"}, rest))


def documented():
    pattern = re.compile(r"^ *```sh\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
    blocks = [block for page in PAGES for block in pattern.findall(page.read_text(encoding="utf-8"))]
    return sorted({call for block in blocks for call in calls(block)})


def parse(arguments):
    """Checks the arguments as the command line does, without running. Gives the command's full name."""
    context = tellback.make_context("tellback", list(arguments))
    rest = list(arguments)
    while isinstance(context.command, click.Group):
        name, command, rest = context.command.resolve_command(context, rest)
        context = command.make_context(name, list(rest), parent=context)
    return context.command_path


def test_the_command_reference_is_current():
    page = (REPOSITORY / "docs" / "commands.md").read_text(encoding="utf-8")
    assert page == reference(), "docs/commands.md is stale; run `make docs`."


@pytest.mark.parametrize("command", HELP)
def test_each_help_has_an_example_and_all_of_them_parse(command):
    shown = [parse(call) for call in calls(HELP[command].partition("Examples:\n")[2])]
    assert any(name.startswith(command) for name in shown)


@pytest.mark.parametrize("arguments", documented(), ids=" ".join)
def test_commands_in_the_docs_parse(arguments):
    assert parse(arguments) in HELP


@pytest.mark.parametrize("line", ["serch redis", "search", "search x --kind poem", "team push --all"])
def test_a_wrong_command_does_not_parse(line):
    with pytest.raises(click.UsageError):
        parse(line.split())


def test_commands_in_the_docs_run_on_the_sample_history(library, tmp_path):
    library.index(REPOSITORY / "examples" / "history", embed=False)
    # The others need a service, a repository, a terminal or an id of the reader's own.
    runnable = [
        call for call in documented() if call[0] in {"search", "stats", "export"} and "--team" not in call
    ]
    assert runnable
    for arguments in runnable:
        done = run(*arguments, cwd=tmp_path)
        assert done.stdout or done.stderr, arguments
