"""Claude Cowork's folder, in which each session has Claude Code's transcripts among its other files.

<account>/<organisation>/local_<id>.json    the title, the chosen folders, and the account's details
<account>/<organisation>/local_<id>/        audit.jsonl, which repeats the transcript; outputs; uploads
<account>/<organisation>/local_<id>/.claude/projects/<folder>/<session>.jsonl
"""

from collections.abc import Iterator
from pathlib import Path, PurePath

from tellback.core.records import Session, Title
from tellback.readers.base import Log
from tellback.readers.decoding import items, text_at, write_line
from tellback.readers.locations import COWORK_FOLDER
from tellback.readers.metadata import SESSION_FACTS, TITLE, kept_facts, kept_title, read_objects, title_file
from tellback.readers.paths import as_folder


def is_side_file(path: PurePath) -> bool:
    """Return whether it is one of Cowork's files outside Claude Code's `projects/`."""
    if COWORK_FOLDER in path.parts:
        return _session_folder(path) is None
    return path.name == "audit.jsonl" and path.parent.name.startswith("local_")


def extract_side_file(path: Path, name: str) -> bytes | None:
    """Take the title and the first chosen folder out of `local_<id>.json`."""
    if name not in (SESSION_FACTS, TITLE) or not (folder := _session_folder(path)):
        return None
    about = next(read_objects(Path(f"{folder}.json"), whole=True), {})
    if name == TITLE:
        return title_file(text_at(about, "title"))
    chosen = next(iter(items(about.get("userSelectedFolders"))), None)
    return write_line({"cwd": text_at(chosen)}) if about else None


def session_facts(log: Log, session_id: str) -> Iterator[Session]:
    """Yield the folder of a Cowork session. Its transcript names only a sandbox."""
    facts = kept_facts(log, SESSION_FACTS) if _session_folder(log.path) else {}
    if cwd := as_folder(facts.get("cwd")):
        yield Session(session_id=session_id, cwd=cwd)


def title(log: Log, session_id: str) -> Iterator[Title]:
    if _session_folder(log.path):
        yield from kept_title(log, session_id)


def _session_folder(path: PurePath) -> PurePath | None:
    parts = path.parts
    for depth, name in enumerate(parts):
        if name.startswith("local_") and parts[depth + 1 : depth + 3] == (".claude", "projects"):
            return PurePath(*parts[: depth + 1])
    return None
