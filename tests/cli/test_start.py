from support.cli import run

from tellback import __version__
from tellback.ui.cli.commands import COMMANDS


def packages_imported(*arguments):
    lines = run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    return {line.split("|")[-1].strip().split(".")[0] for line in lines}


def test_version():
    assert run("--version").stdout == f"tellback {__version__}\n"


def test_each_command_is_summed_up_whole_in_80_columns():
    tasks = run("--help", env={"COLUMNS": "80"}).stdout.partition("Get started:")[2].partition("Examples:")[0]
    listed = [line for line in tasks.rstrip().splitlines() if line.startswith(" ")]
    assert [line.split()[0] for line in listed] == [name for name in COMMANDS if name != "agents"]
    assert not [line for line in listed if line.endswith("...")]


def test_help_imports_nothing_heavy():
    imported = packages_imported("--help")
    assert "click" in imported
    assert not imported & {"rich", "numpy", "apsw", "onnxruntime", "httpx"}


def test_a_pipe_does_not_pay_for_rich(indexed):
    imported = packages_imported("search", "redis", "--type", "keyword")
    assert "apsw" in imported
    assert not imported & {"rich", "onnxruntime", "huggingface_hub"}
