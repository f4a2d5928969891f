"""Episodes of saved files."""

from tellback.store.database import Database


def last_text(database: Database, session_id: str, name: str) -> str | None:
    text: str | None = database.value(
        """SELECT content FROM messages WHERE session_id = ? AND details ->> 'name' = ?
        ORDER BY id DESC LIMIT 1""",
        (session_id, name),
    )
    return text


def embed_last(database: Database, rows: list[int]) -> None:
    """The backlog is worked off newest first, and dialogue must never wait behind saves."""
    database.run_many("UPDATE backlog SET created_at = '' WHERE message = ?", [(row,) for row in rows])
