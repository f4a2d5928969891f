"""Draws with rich, when a person is looking. Text always goes in as `Text`, so none is read as markup."""

import re
import sys
from collections.abc import Sequence
from functools import cache
from typing import TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Longer rows of prose are hard to read, however wide the window.
_WIDEST_TEXT = 110
_COMMAND = re.compile(r"`tellback [^`\n]{1,50}`")
# The blank of Braille, as rich breaks at a no-break space too.
_UNBROKEN = "\u2800"

# A longer run is an address, or a script without spaces. It is not held back.
_LONGEST_WORD = 30


@cache
def console(stream: TextIO) -> Console:
    """Return the stream's one console, so that lines printed while a progress bar runs appear above it."""
    return Console(file=stream, markup=False, emoji=False, highlight=False, tab_size=4)


def print_paragraph(
    stream: TextIO, spans: Sequence[tuple[str, str]], margin: tuple[str, str], fit: str
) -> None:
    """Draw the parts of an `output.Line`."""
    screen = console(stream)
    text = Text.assemble(*spans)
    width = max(min(screen.width, _WIDEST_TEXT) - len(margin[0]), 10)
    if fit == "crop":
        text.truncate(width, overflow="ellipsis")
    rows = [text]
    if fit == "wrap":
        rows = _wrapped(text, screen, width)
    elif fit == "hang":
        indent = len(spans[0][0])
        first, *others = _wrapped(text[indent:], screen, max(width - indent, 10))
        rows = [text[:indent] + first, *(Text(" " * indent) + row for row in others)]
    screen.print(Text("\n").join(Text.assemble(margin, row) for row in rows), soft_wrap=True)


def _wrapped(text: Text, screen: Console, width: int) -> list[Text]:
    """Break text into rows. A quoted command stays on one, so that it can be copied."""
    text.plain = _COMMAND.sub(lambda match: match[0].replace(" ", _UNBROKEN), text.plain)
    rows = list(text.wrap(screen, width, tab_size=4))
    for row in rows:
        row.plain = row.plain.replace(_UNBROKEN, " ")
    return rows


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]], align: str, has_total: bool) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")
    table.collapse_padding = True
    for position, (heading, side) in enumerate(zip(headings, align, strict=True)):
        # In a narrow window the first column folds, so that no figure is ever cut.
        table.add_column(
            heading,
            justify="right" if side == ">" else "left",
            style="" if position and heading else "cyan",
            no_wrap=position > 0,
            overflow="fold",
        )
    for number, row in enumerate(rows, 1):
        table.add_row(*map(Text, row), style="bold" if has_total and number == len(rows) else "")
    console(sys.stdout).print(table)


class StreamWrapper:
    """Wraps text that arrives in pieces. The terminal would break rows in the middle of words."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._column = 0
        self._gap = ""
        self._word = ""

    def add(self, text: str) -> str:
        """Return what can be printed now. A word waits until it is whole."""
        ready = ""
        for character in text.replace("\t", "    "):
            if character == "\n":
                ready += self.end_line() + "\n"
            elif character == " ":
                ready += self._place_word()
                self._gap += " "
            else:
                self._word += character
                if len(self._word) >= _LONGEST_WORD:
                    ready += self._place_word()
        return ready

    def end_line(self) -> str:
        """Return what was still held back of this line."""
        rest = self._place_word()
        self._column, self._gap = 0, ""
        return rest

    def _place_word(self) -> str:
        if not self._word:
            return ""
        if self._column and self._gap and self._column + cell_len(self._gap + self._word) > self._width:
            text, self._column = f"\n{self._word}", cell_len(self._word)
        else:
            text = self._gap + self._word
            self._column = (self._column + cell_len(text) - 1) % self._width + 1
        self._gap = self._word = ""
        return text
