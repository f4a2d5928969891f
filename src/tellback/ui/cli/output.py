"""Everything printed goes through here, and is made safe on the way.

A view describes its output once, as `Line`s. A terminal gets them styled and wrapped by rich;
a pipe gets the bare text, and never pays for importing rich.
"""

import codecs
import io
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TextIO

from tellback.core.records import DIALOGUE_KINDS
from tellback.core.results import Hit, Message, Session
from tellback.ui.display import one_line, safe, safe_json

Span = str | tuple[str, str]
"""Text, or text and a rich style."""

DONE = ("✓ ", "green")
FIRST_FEW = 5
"""How many items of a long list are named."""

_NARROWEST_NAME = 10
_PLAIN_SIGNS = {"·": "-", "…": "...", "│": "|", "┃": "|", "─": "-", "✓": "+", "█": "#"} | dict.fromkeys(
    "▏▎▍▌▋▊▉", " "
)


class Line:
    """A paragraph. `margin` stands before each of its rows on the screen.

    `fit` says what becomes of one too wide: it is wrapped, cropped, or left whole to be copied.
    `hang` wraps it too, with the later rows starting where the first span ends.
    """

    def __init__(
        self, *spans: Span, margin: Span = "", fit: Literal["wrap", "hang", "crop", "whole"] = "wrap"
    ) -> None:
        self.spans = [(safe(text), style) for text, style in map(_styled, spans)]
        self.margin = _styled(margin)
        self.fit = fit

    def plain(self) -> str:
        text = "".join(text for text, _ in self.spans)
        return "\n".join((self.margin[0] + row).rstrip() for row in text.split("\n"))


def _styled(span: Span) -> tuple[str, str]:
    return (span, "") if isinstance(span, str) else span


def command_text(*arguments: str) -> str:
    """Return a command that can be pasted into a shell, whatever its arguments hold."""
    return shlex.join(["tellback", *map(one_line, arguments)])


def suggestion(label: str, *arguments: str) -> Line:
    return Line((f"{label}  ", "dim"), (command_text(*arguments), "cyan"), fit="whole")


def aside(text: str) -> Line:
    """Return a dim line, indented under the one that it adds to."""
    return Line((text, "dim"), margin="  ")


def show_arguments(id: str, found: Hit | Session) -> list[str]:
    """Return the arguments of the command that opens `id` in the place where `found` came from."""
    return ["show", id, "--team"] if found.owner else ["show", id]


def colour(message: Message) -> str:
    """Return the speaker's colour, which is the same in hits and in transcripts."""
    if message.is_error:
        return "red"
    if message.kind == "prompt" and not message.thread:
        return "green"
    if message.kind == "reply":
        return "blue"
    return "magenta" if message.kind in DIALOGUE_KINDS else "dim"


def first_few(names: Sequence[str]) -> str:
    others = len(names) - FIRST_FEW
    return ", ".join(map(one_line, names[:FIRST_FEW])) + (f" and {others:,} more" if others > 0 else "")


def path_lines(paths: list[str]) -> Iterator[Line]:
    for path in paths[:FIRST_FEW]:
        yield Line((one_line(path), "dim"), margin="  ", fit="whole")
    if len(paths) > FIRST_FEW:
        yield aside(f"… and {len(paths) - FIRST_FEW:,} more.")


def print_lines(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    if stream.isatty():
        from tellback.ui.cli import terminal

        for line in lines:
            terminal.print_paragraph(stream, line.spans, line.margin, line.fit)
    else:
        stream.writelines(f"{line.plain()}\n" for line in lines)
    stream.flush()


def page_lines(lines: Iterable[Line]) -> None:
    """Print lines, through the pager if a person is looking and they do not fit the window."""
    if not sys.stdout.isatty():
        print_lines(lines)
        return
    import click

    from tellback.ui.cli import terminal

    screen = terminal.console(sys.stdout)
    with screen.capture() as drawn:
        print_lines(lines)
    text = drawn.get().removesuffix("\n")
    if text.count("\n") + 1 < screen.height:
        print(text, flush=True)
    else:
        click.echo_via_pager(text)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], *, align: str, has_total: bool = False
) -> None:
    """Print rows in columns. `align` has a `<` or a `>` for each column."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    figures = sum(width + 2 for width, heading in zip(widths[1:], headings[1:], strict=True) if heading)
    # In a narrower window rich would drop the names, so there the rows run over instead.
    if sys.stdout.isatty() and figures + min(widths[0], _NARROWEST_NAME) <= window_width():
        from tellback.ui.cli import terminal

        terminal.print_table(headings, cells, align, has_total)
        return
    print_lines(
        Line(
            "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)),
            fit="whole",
        )
        for row in (headings, *cells)
    )


def window_width() -> int:
    import shutil  # it loads three compressors, which most commands need not pay for

    return shutil.get_terminal_size().columns


def print_text(text: str) -> None:
    print(safe(text), flush=True)


def print_json(value: object) -> None:
    # PowerShell reads a pipe in the console's code page, which only escapes survive.
    ascii_only = sys.platform == "win32" or codecs.lookup(sys.stdout.encoding).name != "utf-8"
    print(safe_json(value, ascii_only=ascii_only), flush=True)


def print_result(result: object, lines: Iterable[Line], as_json: bool) -> None:
    """Print `result` as JSON, or else the lines that describe it."""
    if as_json:
        print_json(result)
    else:
        print_lines(lines)


def notice(*sentences: str, style: str = "yellow") -> None:
    """Tell the person something that is no part of the answer."""
    for sentence in sentences:
        print_lines([Line((one_line(sentence), style))], sys.stderr)


def set_up_encoding() -> None:
    """Have characters that the locale lacks printed as their nearest, instead of raising an error.

    Windows gets UTF-8, as it would give a pipe or a file a code page of 256 characters.
    """
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    codecs.register_error("tellback", _nearest_characters)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="tellback")


def _nearest_characters(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end]
    return "".join(_PLAIN_SIGNS.get(character, "?") for character in missing), error.end
