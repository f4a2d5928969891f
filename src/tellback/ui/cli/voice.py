"""`tellback voice`"""

import signal
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tellback.ui.cli import completion, options, output
from tellback.ui.cli.failures import Failure
from tellback.ui.cli.output import Line

if TYPE_CHECKING:
    from tellback.assistant.voice.check import Check

_EXAMPLES = (
    "tellback voice --check",
    "tellback voice",
    "tellback voice --watch llm_query.txt",
    "tellback voice --input question.wav --output answer.wav",
    "tellback setup --voice --no-mcp",
)
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("voice", epilog=options.examples(*_EXAMPLES))
@click.option("--config", "path", type=_FILE, help="By default voice_assistant_config.json, here or at home.")
@click.option("--check", is_flag=True, help="Try each part, and write a starter configuration.")
@click.option("--watch", "queries", type=_FILE, help="Do not listen; speak answers to this file's queries.")
@click.option("--input", "source", type=_FILE, help="Listen to this WAV file, and end with it.")
@click.option("--output", "target", type=_FILE, help="Speak into this WAV file.")
@click.option(
    "--agent",
    metavar="ID",
    shell_complete=completion.agents,
    help="Talk with this agent's history at hand, and store it there.",
)
@click.option(
    "--recall",
    metavar="ID|all",
    shell_complete=completion.agents,
    help="Answer from this agent's history too.",
)
@click.option("--new", "new_session", is_flag=True, help="Start a new session.")
@click.option("--verbose", is_flag=True, help="Also show speech that was not for this host.")
def command(
    path: Path | None,
    check: bool,
    queries: Path | None,
    source: Path | None,
    target: Path | None,
    agent: str | None,
    recall: str | None,
    new_session: bool,
    verbose: bool,
) -> None:
    """Talk to an assistant that remembers, all on this machine.

    Say "computer" and your question, or "computer, start recording" and end with "stop recording".
    """
    if check and (queries or source or target or new_session):
        raise click.UsageError("--check does not go with --watch, --input, --output or --new.")
    if queries and source:
        raise click.UsageError("Questions come from --watch or from --input, not both.")
    from tellback.assistant.voice.extra import prepare

    prepare()
    from tellback.assistant.chat.assistant import Assistant
    from tellback.assistant.chat.config import FILE, load_config
    from tellback.assistant.voice.check import Check, write_starter
    from tellback.assistant.voice.config import load_voice
    from tellback.assistant.voice.running import listen, speak_queries
    from tellback.core.settings import default_home

    home = default_home()
    if check and (path or load_config(None, home).path is None):
        starter = path or home / FILE
        if write_starter(starter):
            output.notice(f"Wrote a starter configuration to {starter}.", style="")
    config = load_config(path, home)
    voice = load_voice(config)
    greeting = f"Watching {queries}." if queries else f'Listening for "{voice.wake.own[0]}".'
    report = partial(_show, greeting, verbose)
    # A service manager stops it with SIGTERM, which should close everything as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Assistant(
        config, notify=output.notice, agent=agent, recall=recall, new_session=new_session, spoken=True
    ) as assistant:
        if check:
            _show_findings(Check(voice, assistant, partial(output.notice, style="")))
            return
        output.notice("Loading the models and the history; a long one takes minutes on a CPU.", style="dim")
        # Being stopped is how it ends, unless it has a recording to finish.
        with suppress(*([] if source else [KeyboardInterrupt])):
            if queries:
                speak_queries(voice, assistant, report, queries, target)
            else:
                listen(voice, assistant, report, source, target)


def _show(greeting: str, verbose: bool, stage: str, text: str) -> None:
    if stage == "question":
        output.print_lines([Line(("You: ", "cyan"), text)])
    elif stage == "answer":
        output.print_lines([Line(("Assistant: ", "green"), text.strip())])
    elif stage == "problem":
        output.notice(text)
    elif stage == "listening":
        output.notice(greeting, style="dim")
    elif stage == "awake":
        output.notice(f"Recording: {text}", style="dim")
    elif stage == "ignored" and verbose:
        output.notice(f"Not for this host: {text}", style="dim")


def _show_findings(check: "Check") -> None:
    failed = []
    for part, is_ok, text in check.findings():
        mark = ("ok      ", "green") if is_ok else ("FAILED  ", "red")
        output.print_lines([Line(mark, f"{part:<12}", text, fit="hang")])
        if not is_ok:
            failed.append(part)
    if failed:
        raise Failure(f"Not ready: {', '.join(failed)}.")
