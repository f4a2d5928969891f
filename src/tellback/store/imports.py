"""Messages that one tool imported from another's session. They stand in for it until it is read itself."""

import json

from tellback.store import catalog
from tellback.store.database import Database, declared_tables

_ROWS = "(SELECT value FROM json_each(?))"
_RECOUNT = """
UPDATE conversation_sessions AS s SET continues = ?1,
    (message_count, created_at, last_activity, first_prompt) = (
        SELECT count(*), min(created_at), max(created_at),
            min(id) FILTER (WHERE kind = 'prompt' AND searchable)
        FROM messages WHERE session_id = s.session_id
    )
WHERE session_id = ?2
"""


def awaited_sessions(database: Database) -> set[str]:
    """Return the sessions that imported messages stand in for."""
    return {original for (original,) in database.rows("SELECT DISTINCT original FROM imports")}


def remove_copies(database: Database, original: str) -> set[str]:
    """Remove the messages that were imported from a session, and return the sessions that had them."""
    from tellback.store import vectors  # NumPy is slow to import, and few sessions are imported

    sql = "SELECT id, session_id FROM imports JOIN messages ON id = message WHERE original = ?"
    sessions = dict(database.rows(sql, (original,)))
    rows = (json.dumps(list(sessions)),)
    database.run(f"UPDATE responses SET message = NULL, is_own_message = 0 WHERE message IN {_ROWS}", rows)
    for name, table in declared_tables().items():
        if table.source in ("id", "rowid", "message"):
            database.run(f"DELETE FROM {name} WHERE {table.source} IN {_ROWS}", rows)
    vectors.remove_messages(database, sessions)
    catalog.write_entries(database, dict.fromkeys(sessions, catalog.NO_ENTRY))
    database.run_many(_RECOUNT, ((original, session) for session in set(sessions.values())))
    return set(sessions.values())
