"""Drawing with rich, for `output`. Text always goes in as `Text`, so none is read as markup."""

import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tellback.ui.cli.output import Line

# Longer rows of prose are hard to read, however wide the window.
_WIDEST_TEXT = 110
_COMMAND = re.compile(r"`tellback [^`\n]{1,50}`")
# The blank of Braille, as rich breaks at a no-break space too.
_UNBROKEN = "\u2800"


@cache
def console(stream: TextIO) -> Console:
    """One a stream, so that lines printed while a progress bar runs appear above it."""
    return Console(file=stream, markup=False, emoji=False, highlight=False, tab_size=4)


def print_lines(lines: Iterable[Line], stream: TextIO) -> None:
    screen = console(stream)
    for line in lines:
        text = Text.assemble(*line.spans)
        width = max(min(screen.width, _WIDEST_TEXT) - len(line.margin[0]), 10)
        if line.fit == "crop":
            text.truncate(width, overflow="ellipsis")
        rows = [text]
        if line.fit == "wrap":
            rows = _wrapped(text, screen, width)
        elif line.fit == "hang":
            indent = len(line.spans[0][0])
            first, *others = _wrapped(text[indent:], screen, max(width - indent, 10))
            rows = [text[:indent] + first, *(Text(" " * indent) + row for row in others)]
        screen.print(Text("\n").join(Text.assemble(line.margin, row) for row in rows), soft_wrap=True)


def _wrapped(text: Text, screen: Console, width: int) -> list[Text]:
    """A quoted command stays on one row, so that it can be copied."""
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
