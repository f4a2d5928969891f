"""Reads episodes. Each is a message of that kind, whose `details` name it."""

import msgspec
from msgspec import Struct, structs

from tellback.core.results import Episode
from tellback.store.database import Database
from tellback.store.reading import read_messages

_EPISODES = "FROM messages WHERE kind = 'episode'"


class Details(Struct, omit_defaults=True):
    name: str = ""
    source: str = ""
    group_id: str | None = None


def count(database: Database) -> int:
    return int(database.value(f"SELECT count(*) {_EPISODES}"))


def newest(database: Database, agent: str, limit: int) -> list[Episode]:
    found = database.rows(
        f"SELECT id, details {_EPISODES} ORDER BY created_at DESC, id DESC LIMIT ?", (limit,)
    )
    messages = read_messages(database, agent, [row for row, _ in found])
    return [
        Episode(**structs.asdict(messages[row]), **structs.asdict(parse_details(text))) for row, text in found
    ]


def parse_details(text: str | None) -> Details:
    try:
        return msgspec.json.decode(text or "{}", type=Details)
    except msgspec.DecodeError:
        return Details()


def quoting(database: Database, session_id: str) -> set[str]:
    """Return the ids of the episodes that quote a session, as the context of a git operation does."""
    rows = database.rows(f"SELECT uid {_EPISODES} AND instr(content, ?)", (f"session {session_id}",))
    return {uid for (uid,) in rows}


def last_text(database: Database, session_id: str, name: str) -> str | None:
    text: str | None = database.value(
        """SELECT content FROM messages WHERE session_id = ? AND details ->> 'name' = ?
        ORDER BY id DESC LIMIT 1""",
        (session_id, name),
    )
    return text


def embed_last(database: Database, rows: list[int]) -> None:
    """Send messages to the end of the backlog, as dialogue must never wait behind saves."""
    database.run_many("UPDATE backlog SET created_at = '' WHERE message = ?", [(row,) for row in rows])
