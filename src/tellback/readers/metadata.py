"""Facts about a session that its tool keeps outside the log, in files that hold more than may be kept.

A reader's `extract_side_file` picks the facts out, and only those go into the archive.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tellback.core.records import Title, TitleRank
from tellback.readers.base import BadRecord, Log
from tellback.readers.decoding import Object, decode, text_at, write_line

SESSION_FACTS = "session.json"
"""The name under which they are kept."""
TITLE = "title.json"
"""The title is kept apart, as it may come or change after the log has begun."""

_MOST_BYTES = 32 << 20


def read_objects(path: Path, *, whole: bool = False) -> Iterator[Object]:
    """Yield the object on each line of a file, or the `whole` file's. A log is worth reading without them."""
    with suppress(OSError):
        if not path.is_file():
            return
        with path.open("rb") as file:
            size = min(path.stat().st_size, _MOST_BYTES)
            for data in [file.read(size)] if whole else iter(lambda: file.readline(_MOST_BYTES), b""):
                with suppress(BadRecord):
                    yield decode(Object, data)


def kept_facts(log: Log, name: str) -> Object:
    """Return the facts in a side file, or none."""
    try:
        return decode(Object, log.side_file(name) or b"{}")
    except BadRecord:
        return {}


def title_file(title: str) -> bytes | None:
    return write_line({"title": title}) if title.strip() else None


def kept_title(log: Log, session_id: str) -> Iterator[Title]:
    """Yield the title that the tool shows for a session. Ask each time that the log is read on."""
    if title := text_at(kept_facts(log, TITLE), "title"):
        yield Title(text=title, rank=TitleRank.CUSTOM, session_id=session_id)
