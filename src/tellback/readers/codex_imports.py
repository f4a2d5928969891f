"""The list in which Codex notes the sessions that it has copied from another tool."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from tellback.readers.base import UUID, Log
from tellback.readers.decoding import as_objects, text_at, write_line
from tellback.readers.metadata import kept_facts, read_objects

TURN_PREFIX = "external-import-turn-"
_LEDGER = "external_agent_session_imports.json"


def extract_side_file(path: Path, name: str) -> bytes | None:
    """Return what the list says of this log or of its ancestors. The rest tells of other projects."""
    home = next((up.parent for up in path.parents if up.name in ("sessions", "archived_sessions")), None)
    for ledger in read_objects(home / _LEDGER, whole=True) if home else ():
        threads = {*UUID.findall(path.name)[:1], *_ancestors(path)}
        for entry in as_objects(ledger.get("records")):
            if text_at(entry, "imported_thread_id") in threads:
                # A log is named after its session. PureWindowsPath takes both kinds of separator.
                return write_line({"session_id": PureWindowsPath(text_at(entry, "source_path")).stem})
    return None


def _ancestors(path: Path) -> Iterator[str]:
    """Yield the threads that a log was forked from. It begins with their headers, after its own."""
    headers = takewhile(lambda line: line.get("type") == "session_meta", read_objects(path))
    return filter(None, (text_at(header, "payload", "forked_from_id") for header in headers))


def original_session(log: Log) -> str:
    """Return the id of the session that this log was copied from, or ""."""
    return text_at(kept_facts(log, _LEDGER), "session_id")
