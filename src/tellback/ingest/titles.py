"""Gives Codex's sessions the names that it keeps apart from their logs, in `session_index.jsonl`.

That file is about every project, so it is not kept. A new name goes into its agent's journal.
"""

from collections.abc import Sequence
from pathlib import Path

from tellback.agents.agent import LocalAgent, ask_each
from tellback.archive import copies
from tellback.core.records import TitleRank
from tellback.core.run import Run
from tellback.core.text import COLOUR
from tellback.ingest.batch import batch_for, passing_over_faults
from tellback.ingest.plan import Found
from tellback.ingest.recording import Recorder, clean
from tellback.ingest.replay import replay_unread_copies
from tellback.ingest.seen import Seen, full_stamp
from tellback.readers.codex import CodexReader, session_names
from tellback.readers.journal import JournalSession, JournalTitle
from tellback.store import activity, logs
from tellback.store.database import Database

_TOOL = CodexReader.tool


def record_titles(agents: Sequence[LocalAgent], files: Sequence[Found], seen: Seen, run: Run) -> None:
    stamps = [full_stamp(file) for file in files]
    names = session_names(Path(file.path) for file in files)

    def renamed(agent: LocalAgent, database: Database) -> dict[str, str]:
        stored = activity.titles(database, _TOOL)
        titles = {id: clean(COLOUR.sub("", names[id])) for id in stored.keys() & names.keys()}
        new = {id: title for id, title in sorted(titles.items()) if title != stored[id]}
        return {id: title for id, title in new.items() if not _has_lost_text(agent, database, id)}

    for agent in [agent for agent, titles in ask_each(agents, renamed) if titles]:
        with passing_over_faults(agent, run), batch_for(agent, run) as batch:
            replay_unread_copies(batch, copies.JOURNAL)
            batch.flush()
            Recorder(batch).append(
                *(
                    entry
                    for id, title in renamed(agent, batch.database).items()
                    for entry in (
                        JournalSession(session_id=id, tool=_TOOL),  # a rebuild may read this before the log
                        JournalTitle(session_id=id, text=title, rank=TitleRank.CUSTOM),
                    )
                )
            )
    for file, stamp in zip(files, stamps, strict=True):
        seen.remember(file, stamp if run.is_complete else "")


def _has_lost_text(agent: LocalAgent, database: Database, session_id: str) -> bool:
    """Tell whether text was forgotten in a session. Its name may hold it, and a tombstone cannot tell."""
    tombstones = agent.tombstones(database)
    if not tombstones:
        return False
    is_cut = any(not log.is_exact for log in logs.logs_of_session(database, session_id))
    return is_cut or tombstones.has("place", session_id)
