"""Notices writes that the system does not report.

macOS and Windows tell of a change only when its file is closed, and Codex holds its log open for a whole
session. So the files that were written last are looked at one by one.
"""

import heapq
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from tellback.core.run import Run
from tellback.core.settings import Source
from tellback.ingest.plan import scan

# A look at all of them takes about a millisecond. An older log waits for the next `relist`.
MOST_POLLED = 200


class OpenLogs:
    """The files that a tool may still have open."""

    def __init__(self) -> None:
        self._stamps: dict[str, tuple[int, int]] = {}
        """The time and the size of each."""

    def relist(self, sources: Sequence[Source]) -> None:
        """Start again from the newest files of these sources, and the WALs of those that are databases."""
        files = (file for source in sources for file in scan(source.path, Run()))
        newest = heapq.nlargest(MOST_POLLED, files, key=lambda file: file.modified_ns)
        self._stamps = _newest(file.path + ending for file in newest for ending in ("", "-wal"))

    def have_changed(self, reported: Iterable[str]) -> bool:
        """Tell whether any has changed since the last look. The `reported` paths join them."""
        before, self._stamps = self._stamps, _newest({*self._stamps, *reported})
        return before != self._stamps


def _newest(paths: Iterable[str]) -> dict[str, tuple[int, int]]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            stamps[path] = (status.st_mtime_ns, status.st_size)
    return dict(heapq.nlargest(MOST_POLLED, stamps.items(), key=lambda item: item[1]))
