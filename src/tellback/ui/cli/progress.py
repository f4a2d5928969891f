"""What long work tells while it runs: notices for everyone, and a bar or a spinner for a person."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from tellback.core.results import Progress
from tellback.ui.cli import output
from tellback.ui.cli.failures import INTERRUPTED, Failure

if TYPE_CHECKING:
    from tellback.ui.cli.views.bar import Bar


class Reporter:
    """A `progress` callback for `Library.index`."""

    def __init__(self, bar: "Bar | None") -> None:
        self._bar = bar
        self._told: set[str] = set()

    def __call__(self, progress: Progress) -> None:
        if progress.stage == "notice":
            self.tell(progress.text)
        elif self._bar:
            self._bar.update(progress)

    def tell(self, *notices: str) -> None:
        """Show each notice once, though the report may repeat it."""
        for notice in notices:
            if notice not in self._told:
                self._told.add(notice)
                output.notice(notice)


@contextmanager
def indexing_progress(stage: str = "reading", command: str = "index") -> Iterator[Reporter]:
    """`stage` is the one that the work begins with, and `command` the one that resumes it."""
    bar = None
    if sys.stderr.isatty():
        from tellback.ui.cli.views.bar import Bar

        bar = Bar(stage)
    try:
        yield Reporter(bar)
    except KeyboardInterrupt:
        raise Failure(
            f"Stopped. Nothing is lost: `tellback {command}` resumes from here.", INTERRUPTED
        ) from None
    finally:
        if bar:
            bar.close()


def working(label: str) -> AbstractContextManager[object]:
    """A spinner, for work that may take seconds and cannot tell how far it is."""
    if not sys.stderr.isatty():
        return nullcontext()
    from tellback.ui.cli.views.bar import spinner

    return spinner(label)
