"""The progress bar and the spinner, which leave the screen when the work is done.

They are apart from `terminal`, so that a search does not pay for importing `rich.progress`.
"""

import sys

from rich import progress as rich_progress
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from tellback.core.results import Progress
from tellback.ui.cli import output, terminal

_LABELS = {"reading": "Reading logs", "embedding": "Embedding", "pushing": "Pushing"}


class Bar:
    def __init__(self, stage: str) -> None:
        self._display = rich_progress.Progress(
            rich_progress.SpinnerColumn(style="cyan"),
            rich_progress.TextColumn("{task.description}"),
            rich_progress.BarColumn(bar_width=30, complete_style="cyan"),
            rich_progress.TaskProgressColumn("{task.percentage:>3.0f}%"),
            _TimeLeft(),
            console=terminal.console(sys.stderr),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._stage = stage
        self._task = self._display.add_task(_LABELS[stage], total=None)
        self._display.start()

    def update(self, progress: Progress) -> None:
        if progress.stage not in _LABELS:
            return
        if progress.stage != self._stage:
            # Said as embedding starts, since that is the wait which it spares the reader.
            ready = "Keyword search is ready. Search by meaning comes next."
            output.print_lines([output.Line(output.DONE, ready)], sys.stderr)
            self._stage = progress.stage
            self._display.reset(self._task, description=_LABELS[progress.stage], completed=progress.done)
        self._display.update(self._task, completed=progress.done, total=progress.total or None)

    def close(self) -> None:
        self._display.stop()


def live_spinner(label: str) -> Live:
    return Live(
        Spinner("dots", Text(label), style="cyan"),
        console=terminal.console(sys.stderr),
        refresh_per_second=10,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


class _TimeLeft(rich_progress.ProgressColumn):
    def render(self, task: rich_progress.Task) -> Text:
        seconds = task.time_remaining
        if not seconds:
            return Text()
        amount = f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
        return Text(f"about {amount} left", style="dim")
