"""The changes that `setup` proposes and makes."""

import shlex
from collections.abc import Iterator

from tellback.integrations.setup.change import Change
from tellback.ui.cli.output import Line
from tellback.ui.display import one_line

_COLOURS = {"+": "green", "-": "red"}


def change_lines(change: Change) -> Iterator[Line]:
    yield Line((change.summary, "bold"))
    yield Line((one_line(str(change.path)), "cyan"), margin="  ", fit="whole")
    for line in change.difference():
        yield Line((line, _COLOURS.get(line[0], "dim")), margin="  ", fit="whole")
    for words in change.commands:
        yield Line(("run  ", "dim"), one_line(shlex.join(words)), margin="  ", fit="whole")
    yield Line()


def done_line(change: Change) -> Line:
    return Line(("✓ ", "green"), f"{change.summary}. ", (change.next_step, "dim"))
