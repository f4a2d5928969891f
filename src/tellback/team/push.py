"""Makes the team's copy of an agent equal to the agent.

A session goes in one transaction together with its fingerprint, so a push that is cut off anywhere is
taken up again by comparing fingerprints. Within a changed session, only changed messages are sent.
"""

import socket
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from psycopg import Connection

from tellback.agents.folder import AgentFolder, unique_id
from tellback.agents.registry import Registry
from tellback.errors import TellbackError
from tellback.indexing.tombstones import load_tombstones
from tellback.models import Progress, Pushed
from tellback.records import digest
from tellback.store import reading
from tellback.team import schema
from tellback.team.outgoing import Outgoing

MESSAGES_PER_COMMIT = 1000
_CONTENT = ("messages", "passages", "responses", "sessions")

_SAVE_SESSION = """
INSERT INTO sessions
SELECT %(agent)s, %(session)s, %(fingerprint)s, {facts}, m.*, p.*
FROM (SELECT count(*), count(position), coalesce(sum(length) FILTER (WHERE position IS NOT NULL), 0),
             count(*) FILTER (WHERE is_embedded)
      FROM messages WHERE agent = %(agent)s AND session_id = %(session)s) m,
     (SELECT count(*), sum(l2_normalize(embedding::vector))
      FROM passages WHERE agent = %(agent)s AND session_id = %(session)s) p
""".format(facts=", ".join(f"%({number})s" for number in range(7)))
_SAVE_TOTALS = """
UPDATE agents SET pushed_at = now(), revision = %(revision)s,
    (sessions, messages, dialogue, dialogue_length, embedded, passages, vector_sum, first_at, last_at) = (
        SELECT count(*), coalesce(sum(messages), 0), coalesce(sum(dialogue), 0), coalesce(sum(dialogue_length), 0),
               coalesce(sum(embedded), 0), coalesce(sum(passages), 0), sum(vector_sum),
               min(created_at), max(last_activity)
        FROM sessions WHERE agent = %(agent)s)
WHERE agent = %(agent)s
"""


def origin_of(registry: Registry, agent_uuid: str) -> str:
    """Two machines may hold the same agent, each with news of its own, so each has its own copy."""
    return digest(registry.library_id(), agent_uuid)


def revision_of(registry: Registry, agent: AgentFolder) -> str:
    with registry.read(agent) as database:
        return digest(*reading.search_state(database)[:2])


def check_model(connection: Connection[Any], registry: Registry, agent: AgentFolder) -> None:
    model = schema.read_settings(connection).model
    with registry.read(agent) as database:
        state = reading.search_state(database)
    if state.model not in (None, model):
        raise TellbackError(
            f"{agent.id} is embedded with {state.model}, and the team index with {model}; "
            "set that as embedding.model in config.json, run `tellback index`, and push again."
        )


def push_agent(
    connection: Connection[Any], registry: Registry, agent: AgentFolder, progress: Callable[[Progress], None]
) -> Pushed:
    forgotten = load_tombstones(agent.path, registry.home)
    with registry.read(agent) as database:
        state = reading.search_state(database)
        outgoing = Outgoing(agent, database, forgotten)
        key, name, pushed_revision = _enrol(connection, origin_of(registry, str(agent.uuid)), agent, outgoing)
        report = Pushed(agent=agent.id, team_id=name, waiting_for_vectors=state.waiting)
        if pushed_revision != (revision := digest(*state[:2])):
            _Pusher(connection, key, outgoing, report, progress).push(revision)
    return report


def remove_agent(connection: Connection[Any], key: str) -> None:
    with connection.transaction():
        connection.execute("SELECT 1 FROM agents WHERE agent = %s FOR UPDATE", (key,))
        for table in (*_CONTENT, "agents"):
            connection.execute(f"DELETE FROM {table} WHERE agent = %s", (key,))


def own_agents(connection: Connection[Any]) -> list[tuple[str, str, str]]:
    """Key, id and origin of all that this role has pushed, from any machine."""
    return connection.execute(
        "SELECT agent::text, id, origin FROM agents WHERE owner = current_user"
    ).fetchall()


def _enrol(connection: Connection[Any], origin: str, agent: AgentFolder, outgoing: Outgoing) -> Any:
    find = "SELECT agent::text, id, revision FROM agents WHERE owner = current_user AND origin = %s"
    # Another machine of this member may take the name at the same moment.
    while not (found := connection.execute(find, (origin,)).fetchone()):
        taken = [id.partition("@")[0] for _, id, _ in own_agents(connection)]
        connection.execute(
            """INSERT INTO agents (agent, id, origin, name, host)
            VALUES (md5(current_user || ':' || %(origin)s)::uuid, %(name)s || '@' || current_user,
                    %(origin)s, %(name)s, %(host)s)
            ON CONFLICT DO NOTHING""",
            {
                "origin": origin,
                "name": unique_id(outgoing.scrubber.text(agent.id), taken),
                "host": socket.gethostname(),
            },
        )
    return found


class _Pusher:
    def __init__(
        self,
        connection: Connection[Any],
        key: str,
        outgoing: Outgoing,
        report: Pushed,
        progress: Callable[[Progress], None],
    ) -> None:
        self._connection, self._key = connection, key
        self._outgoing, self._report, self._progress = outgoing, report, progress

    def push(self, revision: str) -> None:
        connection, ours = self._connection, self._outgoing.session_fingerprints()
        sql = "SELECT session_id, fingerprint FROM sessions WHERE agent = %s"
        theirs = dict(connection.execute(sql, (self._key,)).fetchall())
        gone = [session_id for session_id in theirs if session_id not in ours]
        changed = [session_id for session_id in ours if theirs.get(session_id) != ours[session_id]]
        waiting = changed[::-1]
        while True:
            with connection.transaction():
                # Also keeps a second push of this agent waiting, and fails if the agent was removed meanwhile.
                if not connection.execute(
                    "SELECT 1 FROM agents WHERE agent = %s FOR UPDATE", (self._key,)
                ).fetchone():
                    raise TellbackError(f"{self._report.team_id} was removed during the push; push it again.")
                self._remove_sessions(gone)
                enough, gone = self._report.messages + MESSAGES_PER_COMMIT, []
                while waiting and self._report.messages < enough:
                    self._send_session(waiting[-1], ours[waiting.pop()])
                connection.execute(
                    _SAVE_TOTALS, {"agent": self._key, "revision": None if waiting else revision}
                )
            self._progress(Progress("pushing", len(changed) - len(waiting), len(changed), self._report.agent))
            if not waiting:
                return

    def _remove_sessions(self, session_ids: list[str]) -> None:
        for table in _CONTENT if session_ids else ():
            sql = f"DELETE FROM {table} WHERE agent = %s AND session_id = ANY(%s)"
            removed = self._connection.execute(sql, (self._key, session_ids)).rowcount
            self._report.removed += removed if table == "messages" else 0

    def _send_session(self, session_id: str, fingerprint: str) -> None:
        connection, outgoing, place = self._connection, self._outgoing, (self._key, session_id)
        facts = outgoing.session_row(session_id)
        tool, title = facts[:2]
        sql = "SELECT uid, fingerprint FROM messages WHERE agent = %s AND session_id = %s"
        theirs = dict(connection.execute(sql, place).fetchall())
        new = [
            slot
            for slot in outgoing.slots(session_id, title)
            if theirs.pop(slot.uid, None) != slot.fingerprint
        ]
        # A rebuild can also move a message here from another session.
        outdated = [*theirs, *(slot.uid for slot in new)]
        for table in ("messages", "passages"):
            connection.execute(
                f"DELETE FROM {table} WHERE agent = %s AND uid = ANY(%s)", (self._key, outdated)
            )
        passages: list[tuple[Any, ...]] = []

        def messages() -> Iterable[tuple[Any, ...]]:
            for message, own in outgoing.rows(new, tool, title):
                passages.extend(own)
                yield message

        self._copy("messages", messages())
        self._copy("passages", passages)
        self._send_responses(session_id, outgoing.response_rows(session_id, tool))
        connection.execute("DELETE FROM sessions WHERE agent = %s AND session_id = %s", place)
        values = {"agent": self._key, "session": session_id, "fingerprint": fingerprint}
        connection.execute(_SAVE_SESSION, values | {str(number): fact for number, fact in enumerate(facts)})
        self._report.messages += len(new)
        self._report.passages += len(passages)
        self._report.removed += len(theirs)

    def _send_responses(self, session_id: str, rows: Sequence[tuple[Any, ...]]) -> None:
        sql = """SELECT key, session_id, uid, tool, created_at, model, variant,
                        input, output, cache_read, cache_write_5m, cache_write_1h
        FROM responses WHERE agent = %s AND session_id = %s"""
        theirs = set(self._connection.execute(sql, (self._key, session_id)))
        outdated = [row[0] for row in theirs.symmetric_difference(rows)]
        self._connection.execute(
            "DELETE FROM responses WHERE agent = %s AND key = ANY(%s)", (self._key, outdated)
        )
        self._copy("responses", [row for row in rows if row not in theirs])

    def _copy(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        """COPY refuses a table with row-level security, so the rows pass through a temporary one."""
        self._connection.execute(
            f"CREATE TEMP TABLE IF NOT EXISTS new_{table} (LIKE {table}) ON COMMIT DELETE ROWS"
        )
        with self._connection.cursor().copy(f"COPY new_{table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row((self._key, *row))
        self._connection.execute(
            f"WITH moved AS (DELETE FROM new_{table} RETURNING *) INSERT INTO {table} SELECT * FROM moved"
        )
