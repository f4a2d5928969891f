"""`tellback chat`."""

import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tellback.core.errors import TellbackError
from tellback.ui.cli import completion, options, output
from tellback.ui.display import safe

if TYPE_CHECKING:
    from tellback.assistant.chat.assistant import Assistant
    from tellback.ui.cli.views.stream import Wrapper

_FILE = click.Path(path_type=Path)
_FAREWELLS = {"exit", "quit", "/exit", "/quit", "/bye"}


@click.command(
    epilog=options.examples(
        "tellback chat",
        'tellback chat --recall all "what did we decide about authentication?"',
        "tellback chat --watch llm_query.txt",
    )
)
@click.argument("prompt", nargs=-1)
@click.option("--config", type=_FILE, metavar="FILE", help="A voice_assistant_config.json.")
@click.option("--model", metavar="NAME", help="Use this model instead of llm.model.")
@click.option("--new", is_flag=True, help="Start a new session.")
@click.option(
    "--agent",
    metavar="ID",
    shell_complete=completion.agents,
    help="Talk with this agent's history at hand, and store the talk there.",
)
@click.option(
    "--recall",
    metavar="ID|all",
    shell_complete=completion.agents,
    help="Answer from this history too, with citations.",
)
@click.option("--watch", type=_FILE, metavar="FILE", help="Answer each query written to this file.")
def command(
    prompt: tuple[str, ...],
    config: Path | None,
    model: str | None,
    new: bool,
    agent: str | None,
    recall: str | None,
    watch: Path | None,
) -> None:
    """Talk with a model that remembers.

    With no PROMPT, each line that you type is a question. A PROMPT of - is read from standard input.
    """
    from tellback.assistant.chat.assistant import Assistant
    from tellback.assistant.chat.config import load_config
    from tellback.core.settings import default_home

    if prompt and watch:
        raise click.UsageError("Give a PROMPT or --watch, not both.")
    settings = load_config(config, default_home().absolute())
    settings.llm.model = model or settings.llm.model
    screen = _Screen(shows_sources=bool(agent or recall))
    with Assistant(settings, notify=screen.notice, agent=agent, recall=recall, new_session=new) as assistant:
        if watch:
            _watch(watch, assistant, screen)
        elif prompt:
            screen.answer(assistant, "".join(_input_lines()) if prompt == ("-",) else " ".join(prompt))
        elif sys.stdin.isatty():
            _converse(assistant, screen)
        else:
            for line in filter(str.strip, _input_lines()):
                screen.answer(assistant, line.strip())


class _Screen:
    """Keeps notices off the line on which an answer is being written."""

    def __init__(self, *, shows_sources: bool) -> None:
        self._shows_sources = shows_sources
        self._is_mid_line = False
        self._wrapper: Wrapper | None = None

    def notice(self, sentence: str, style: str = "yellow") -> None:
        self._end_line()
        output.notice(sentence, style=style)

    def echo(self, pieces: Iterator[str]) -> Iterator[str]:
        if sys.stdout.isatty():
            from tellback.ui.cli.views.stream import Wrapper

            self._wrapper = Wrapper(shutil.get_terminal_size().columns)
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


def _watch(path: Path, assistant: "Assistant", screen: _Screen) -> None:
    from tellback.assistant.chat.query_file import RESPONSE_FILE, answer_queries

    screen.notice(f"Answering {path} in {RESPONSE_FILE} beside it. Ctrl-C ends.", style="dim")
    answer_queries(path, assistant, stop=threading.Event(), on_answer=screen.echo)
