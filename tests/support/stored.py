"""Looks at what a library has stored, as a user with a SQL shell would."""

from pathlib import Path

import apsw


def query(library, sql, *values):
    """The rows of every agent, one agent after the other."""
    rows = []
    for agent in library.agents():
        connection = apsw.Connection(agent.db_path)
        rows += connection.execute(sql, values).fetchall()
        connection.close()
    return rows


def contents(library):
    return [content for (content,) in query(library, "SELECT content FROM messages ORDER BY id")]


def everything(library):
    """All that must be the same however the logs were read."""
    return [
        query(library, sql)
        for sql in (
            "SELECT uid, session_id, thread, role, kind, created_at, line, content FROM messages ORDER BY id",
            """SELECT session_id, title, cwd, created_at, last_activity, message_count
            FROM conversation_sessions ORDER BY session_id""",
            "SELECT key, session_id, message, model, input, output FROM responses",
            "SELECT term, doc, cnt FROM dialogue_terms",
            "SELECT entries FROM catalog",
        )
    ]


def found(library, text, **options):
    return [hit.content for hit in library.search(text, **{"type": "keyword", **options})]


def kept_copies(library):
    """The copies of logs, without the journals."""
    return [path for path in _archived(library) if not path.name.startswith("journal-")]


def journals(library):
    return [path for path in _archived(library) if path.name.startswith("journal-")]


def _archived(library):
    return sorted(path for agent in library.agents() for path in Path(agent.path).glob("conversations/*.zst"))
