"""`tellback chat` and `voice`: talking with a model that remembers."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tellback.core.errors import TellbackError
from tellback.ui.cli import options, output
from tellback.ui.cli.failures import Failure
from tellback.ui.cli.output import Line
from tellback.ui.display import safe

if TYPE_CHECKING:
    from tellback.assistant.chat.assistant import Assistant
    from tellback.assistant.voice.check import Check
    from tellback.ui.cli.terminal import StreamWrapper

_FAREWELLS = {"exit", "quit", "/exit", "/quit", "/bye"}

_PLAIN_FILE = options.UserPath(dir_okay=False, path_type=Path)


@click.command(
    "chat",
    epilog=options.examples(
        "tellback chat",
        'tellback chat --recall all "what did we decide about authentication?"',
        "tellback chat --watch llm_query.txt",
    ),
)
@click.argument("prompt", nargs=-1)
@click.option("--config", type=options.PATH, metavar="FILE", help="Read the settings from this JSON file.")
@click.option("--model", metavar="NAME", help="Use this model instead of the setting llm.model.")
@click.option("--new", "new_session", is_flag=True, help="Start a new session.")
@options.agent_option("Answer from this project's history, and store the chat there.")
@options.recall_option("Also answer from this project's history, or from all, with sources.")
@click.option("--watch", type=options.PATH, metavar="FILE", help="Answer each query written to this file.")
def chat_command(
    prompt: tuple[str, ...], config: Path | None, model: str | None, watch: Path | None, **history: Any
) -> None:
    """Chat with a model that remembers your conversations.

    With no PROMPT, each line that you type is a question. A PROMPT of - is read from standard input.
    """
    from tellback.assistant.chat.assistant import Assistant
    from tellback.assistant.chat.config import load_config
    from tellback.core.settings import default_home

    if prompt and watch:
        raise click.UsageError("Give a PROMPT or --watch, not both.")
    settings = load_config(config, default_home().absolute())
    settings.llm.model = model or settings.llm.model
    screen = _Screen(shows_sources=bool(history["agent"] or history["recall"]))
    with Assistant(settings, notify=screen.notice, **history) as assistant:
        if watch:
            from tellback.assistant.chat.query_file import RESPONSE_FILE, answer_queries

            _stop_on_sigterm()
            with suppress(KeyboardInterrupt):  # being stopped is how it ends
                screen.notice(f"Answering {watch} in {RESPONSE_FILE} beside it. Ctrl-C ends.", style="dim")
                answer_queries(watch, assistant, stop=threading.Event(), on_answer=screen.echo)
        elif prompt:
            screen.answer(assistant, "".join(_input_lines()) if prompt == ("-",) else " ".join(prompt))
        elif sys.stdin.isatty():
            _converse(assistant, screen)
        else:
            for line in filter(str.strip, _input_lines()):
                screen.answer(assistant, line.strip())


def _stop_on_sigterm() -> None:
    """Have SIGTERM, with which a service manager stops a program, close everything as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


class _Screen:
    """Prints answers as they stream, and keeps notices off the line that is being written."""

    def __init__(self, *, shows_sources: bool) -> None:
        self._shows_sources = shows_sources
        self._is_mid_line = False
        self._wrapper: StreamWrapper | None = None

    def notice(self, sentence: str, style: str = "yellow") -> None:
        self._end_line()
        output.notice(sentence, style=style)

    def echo(self, pieces: Iterator[str]) -> Iterator[str]:
        if sys.stdout.isatty():
            from tellback.ui.cli.terminal import StreamWrapper

            self._wrapper = StreamWrapper(output.window_width())
        try:
            for piece in pieces:
                print(self._wrapper.add(safe(piece)) if self._wrapper else safe(piece), end="", flush=True)
                self._is_mid_line = not piece.endswith("\n")
                yield piece
        finally:
            self._end_line()

    def answer(self, assistant: "Assistant", question: str) -> None:
        for _ in self.echo(assistant.ask(question)):
            pass
        if self._shows_sources:
            output.print_lines(
                output.suggestion(f"[{number}] {agent}, {(timestamp or 'undated')[:10]}", "show", id)
                for number, (agent, timestamp, id) in enumerate(assistant.sources, 1)
            )
            if not assistant.sources:
                self.notice("Nothing in the history matched well, so the answer cites none of it.")

    def _end_line(self) -> None:
        if self._is_mid_line:
            print(self._wrapper.end_line() if self._wrapper else "", flush=True)
            self._is_mid_line = False


def _input_lines() -> Iterator[str]:
    return (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)


def _converse(assistant: "Assistant", screen: _Screen) -> None:
    with suppress(ImportError):
        import readline  # gives `input` line editing

        if "libedit" not in (readline.__doc__ or ""):
            # Python switches this off, which makes each pasted line a question of its own.
            readline.parse_and_bind("set enable-bracketed-paste on")

    screen.notice(f"{assistant.check()}. Ctrl-D ends.", style="dim")
    while True:
        try:
            question = input("> ").strip()
        except EOFError:
            print()
            return
        except KeyboardInterrupt:
            print()
            screen.notice("Ctrl-D ends.", style="dim")
            continue
        if question.lower() in _FAREWELLS:
            return
        try:
            if question:
                screen.answer(assistant, question)
        except KeyboardInterrupt:
            screen.notice("Stopped. The unfinished answer is not stored.")
        except TellbackError as error:
            screen.notice(str(error), style="red")


@click.command(
    "voice",
    epilog=options.examples(
        "tellback voice --check",
        "tellback voice",
        "tellback voice --watch llm_query.txt",
        "tellback voice --input question.wav --output answer.wav",
        "tellback setup --voice --no-mcp",
    ),
)
@click.option(
    "--config",
    "path",
    type=_PLAIN_FILE,
    help="The settings file (default: voice_assistant_config.json, in this folder or Tellback's).",
)
@click.option("--check", is_flag=True, help="Test each part, and write starter settings if there are none.")
@click.option(
    "--watch", "queries", type=_PLAIN_FILE, help="Speak the answers to queries written to this file."
)
@click.option("--input", "source", type=_PLAIN_FILE, help="Listen to this WAV file, then exit.")
@click.option("--output", "target", type=_PLAIN_FILE, help="Speak into this WAV file.")
@options.agent_option("Answer from this project's history, and store the chat there.")
@options.recall_option("Also answer from this project's history, or from all.")
@click.option("--new", "new_session", is_flag=True, help="Start a new session.")
@click.option("--verbose", is_flag=True, help="Also show speech that was not meant for this machine.")
def voice_command(
    path: Path | None,
    check: bool,
    queries: Path | None,
    source: Path | None,
    target: Path | None,
    verbose: bool,
    **history: Any,
) -> None:
    """Speak with an assistant that remembers, on this machine.

    Say "computer" and your question, or "computer, start recording" and end with "stop recording".
    """
    if check and (queries or source or target or history["new_session"]):
        raise click.UsageError("--check does not go with --watch, --input, --output or --new.")
    if queries and source:
        raise click.UsageError("Questions come from --watch or from --input, not both.")
    from tellback.assistant.voice import prepare

    prepare()
    from tellback.assistant.chat.assistant import Assistant
    from tellback.assistant.chat.config import FILE, load_config
    from tellback.assistant.voice.check import Check, write_starter
    from tellback.assistant.voice.config import load_voice
    from tellback.assistant.voice.loop import listen, speak_queries
    from tellback.core.settings import default_home

    home = default_home()
    if check and (path or load_config(None, home).path is None):
        starter = path or home / FILE
        if write_starter(starter):
            output.notice(f"Wrote a starter configuration to {starter}.", style="")
    config = load_config(path, home)
    voice = load_voice(config)
    greeting = f"Watching {queries}." if queries else f'Listening for "{voice.wake.own[0]}".'
    report = partial(_show_stage, greeting, verbose)
    _stop_on_sigterm()
    with Assistant(config, notify=output.notice, spoken=True, **history) as assistant:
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


def _show_stage(greeting: str, verbose: bool, stage: str, text: str) -> None:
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
    elif stage == "interrupted":
        output.notice("Stopped.", style="dim")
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
        raise Failure(f"Not ready: {', '.join(failed)}. Fix what is marked FAILED, and check again.")
