"""Messages that one tool imported from another's session. They stand in until it is read as far itself."""

import json
from collections.abc import Iterable

from tellback.store import catalog
from tellback.store.database import Database, declared_tables

_LISTED = "(SELECT value FROM json_each(?))"
_OVERTAKEN = f"""
SELECT m.id, m.session_id, original FROM conversation_sessions s
CROSS JOIN imports ON original = s.session_id AND said_at <= coalesce(s.last_activity, '')
CROSS JOIN messages m ON m.id = message
WHERE s.session_id IN {_LISTED} AND s.message_count
"""
_RECOUNT = """
UPDATE conversation_sessions AS s SET continues = coalesce(continues, ?2),
    (message_count, created_at, last_activity, first_prompt) = (
        SELECT count(*), min(created_at), max(created_at),
            min(id) FILTER (WHERE kind = 'prompt' AND searchable)
        FROM messages WHERE session_id = s.session_id
    )
WHERE session_id = ?1
"""


def copies_of(database: Database, original: str) -> list[str]:
    """Return the ids of the messages that stand in for a session."""
    sql = "SELECT uid FROM imports CROSS JOIN messages ON id = message WHERE original = ?"
    return [uid for (uid,) in database.rows(sql, (original,))]


def remove_copies(database: Database, originals: Iterable[str]) -> set[str]:
    """Remove the copies of what these sessions now have themselves, and return the sessions that had any."""
    if not (found := database.rows(_OVERTAKEN, (json.dumps(list(originals)),))):
        return set()
    from tellback.store import vectors  # NumPy is slow to import, and few sessions are imported

    rows, sessions = [row for row, _, _ in found], {session: original for _, session, original in found}
    listed = (json.dumps(rows),)
    database.run(
        f"UPDATE responses SET message = NULL, is_own_message = 0 WHERE message IN {_LISTED}", listed
    )
    for name, table in declared_tables().items():
        if table.source in ("id", "rowid", "message"):
            database.run(f"DELETE FROM {name} WHERE {table.source} IN {_LISTED}", listed)
    vectors.remove_messages(database, rows)
    catalog.write_entries(database, dict.fromkeys(rows, catalog.NO_ENTRY))
    database.run_many(_RECOUNT, sessions.items())
    return set(sessions)
