"""Makes the team's copy of an agent equal to the agent.

A session goes in one transaction together with its fingerprint, so a push that is cut off anywhere is
taken up again by comparing fingerprints. Within a changed session, only changed messages are sent.
"""

import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from psycopg import Connection
from psycopg.abc import Buffer
from psycopg.types.string import StrDumperUnknown

from tellback.agents.agent import LocalAgent, unique_id
from tellback.agents.registry import Registry
from tellback.core.errors import TellbackError
from tellback.core.records import digest
from tellback.core.results import Progress, Pushed
from tellback.integrations.team import schema
from tellback.integrations.team.outgoing import Outgoing, SessionRow
from tellback.store import reading

MESSAGES_PER_COMMIT = 1000
# Before a session's fingerprint: the team has nothing that it should not, but may lack something.
_INCOMPLETE = "incomplete "
_FIND_AGENT = "SELECT agent::text, id, revision FROM agents WHERE owner = current_user AND origin = %s"

_SAVE_SESSION = """
INSERT INTO sessions
SELECT %(agent)s, %(session_id)s, %(fingerprint)s, %(tool)s, %(title)s, %(cwd)s, %(branch)s, %(continues)s,
       %(created_at)s, %(last_activity)s, m.*, p.*
FROM (SELECT count(*), count(position), coalesce(sum(length) FILTER (WHERE position IS NOT NULL), 0),
             count(*) FILTER (WHERE is_embedded)
      FROM messages WHERE agent = %(agent)s AND session_id = %(session_id)s) m,
     (SELECT count(*), sum(l2_normalize(embedding::vector))
      FROM passages WHERE agent = %(agent)s AND session_id = %(session_id)s) p
"""
_SAVE_TOTALS = """
UPDATE agents SET pushed_at = now(), revision = %(revision)s,
    (sessions, messages, dialogue, dialogue_length, embedded, passages, vector_sum, first_at, last_at) = (
        SELECT count(*), coalesce(sum(messages), 0), coalesce(sum(dialogue), 0),
               coalesce(sum(dialogue_length), 0), coalesce(sum(embedded), 0), coalesce(sum(passages), 0),
               sum(vector_sum), min(created_at), max(last_activity)
        FROM sessions WHERE agent = %(agent)s)
WHERE agent = %(agent)s
"""


class TeamCopy(NamedTuple):
    """An agent in the team index."""

    key: str
    id: str
    name: str
    origin: str


class _TextWithoutNul(StrDumperUnknown):
    """Replaces NUL, which PostgreSQL's text cannot hold, and a log may have in any name or id."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\ufffd"))


class Held(NamedTuple):
    """Asks what the team has of an agent."""

    connection: Connection[Any]
    key: str

    def sessions(self) -> dict[str, str]:
        sql = "SELECT session_id, fingerprint FROM sessions WHERE agent = %s"
        return dict(self.connection.execute(sql, (self.key,)).fetchall())

    def messages(self, session_id: str) -> set[tuple[str, str]]:
        sql = "SELECT uid, fingerprint FROM messages WHERE agent = %s AND session_id = %s"
        return set(self.connection.execute(sql, (self.key, session_id)))

    def responses(self, session_id: str) -> set[tuple[Any, ...]]:
        sql = """SELECT key, session_id, uid, tool, created_at, model, variant,
                        input, output, cache_read, cache_write_5m, cache_write_1h
        FROM responses WHERE agent = %s AND session_id = %s"""
        return set(self.connection.execute(sql, (self.key, session_id)))


def find_copy(connection: Connection[Any], registry: Registry, agent: LocalAgent) -> Held | None:
    """Return the team's copy of an agent, or None before its first push."""
    connection.adapters.register_dumper(str, _TextWithoutNul)
    found = connection.execute(_FIND_AGENT, (origin_of(registry, str(agent.uuid)),)).fetchone()
    return Held(connection, found[0]) if found else None


def origin_of(registry: Registry, agent_uuid: str) -> str:
    """Return what tells this machine's copy of an agent from another's, which has news of its own."""
    return digest(registry.home.library_id(), agent_uuid)


def model_mismatch(model: str, agent: LocalAgent) -> str | None:
    """Return what to tell the user, if the agent's vectors are of no use to the team."""
    with agent.read() as database:
        state = reading.search_state(database)
    if state.model in (None, model):
        return None
    return (
        f"{agent.id} is embedded with {state.model}, and the team index with {model}; "
        "switch to that with `tellback index --model`, or as embedding.model in config.json, and push again."
    )


def push_agent(
    connection: Connection[Any], registry: Registry, agent: LocalAgent, progress: Callable[[Progress], None]
) -> Pushed:
    with _outgoing(connection, agent) as outgoing:
        key, name, pushed_revision = _enrol(connection, origin_of(registry, str(agent.uuid)), agent, outgoing)
        report = Pushed(agent=agent.id, team_id=name, waiting_for_vectors=outgoing.waiting_for_vectors)
        if pushed_revision != (revision := outgoing.revision()):
            _Pusher(connection, key, outgoing, report).push(revision, progress)
    return report


def withdraw_forgotten(connection: Connection[Any], registry: Registry, agent: LocalAgent) -> None:
    """Take out of an agent's copy what it no longer has, and add nothing. For one that cannot be pushed."""
    if found := connection.execute(_FIND_AGENT, (origin_of(registry, str(agent.uuid)),)).fetchone():
        key, name, _ = found
        with _outgoing(connection, agent) as outgoing:
            _Pusher(connection, key, outgoing, Pushed(agent=agent.id, team_id=name)).withdraw()


@contextmanager
def _outgoing(connection: Connection[Any], agent: LocalAgent) -> Iterator[Outgoing]:
    connection.adapters.register_dumper(str, _TextWithoutNul)
    team = schema.read_settings(connection)
    with agent.read() as database:
        yield Outgoing(agent, database, team)


def remove_agent(connection: Connection[Any], key: str) -> None:
    with connection.transaction():
        connection.execute("SELECT 1 FROM agents WHERE agent = %s FOR UPDATE", (key,))
        for table in (*schema.read_settings(connection).session_tables, "agents"):
            connection.execute(f"DELETE FROM {table} WHERE agent = %s", (key,))


def own_agents(connection: Connection[Any]) -> list[TeamCopy]:
    """Return all that this role has pushed, from any machine."""
    sql = "SELECT agent::text, id, name, origin FROM agents WHERE owner = current_user ORDER BY id"
    return [TeamCopy(*row) for row in connection.execute(sql)]


def administered_agents(connection: Connection[Any]) -> list[TeamCopy]:
    """Return what other roles have pushed, if this one owns the tables. For a member there is none."""
    sql = """SELECT agent::text, id, name, origin FROM agents
    WHERE owner <> current_user AND NOT row_security_active('agents') ORDER BY id"""
    return [TeamCopy(*row) for row in connection.execute(sql)]


def _enrol(
    connection: Connection[Any], origin: str, agent: LocalAgent, outgoing: Outgoing
) -> tuple[str, str, str | None]:
    """Add the agent if it is new, and return its key, its id and the revision of its last whole push."""
    # Another machine of this member may take the name at the same moment.
    while not (found := connection.execute(_FIND_AGENT, (origin,)).fetchone()):
        taken = [copy.name for copy in own_agents(connection)]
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
    return found[0], found[1], found[2]


class _Pusher:
    def __init__(self, connection: Connection[Any], key: str, outgoing: Outgoing, report: Pushed) -> None:
        self._connection, self._key = connection, key
        self._outgoing, self._report = outgoing, report
        self._held = Held(connection, key)

    def push(self, revision: str, progress: Callable[[Progress], None]) -> None:
        ours, theirs = self._outgoing.session_fingerprints(), self._held.sessions()
        gone = [session_id for session_id in theirs if session_id not in ours]
        waiting = deque(session_id for session_id in ours if theirs.get(session_id) != ours[session_id])
        total = len(waiting)
        while True:
            with self._connection.transaction():
                self._lock_agent()
                self._remove_sessions(gone)
                gone = []
                enough = self._report.messages + MESSAGES_PER_COMMIT
                while waiting and self._report.messages < enough:
                    session_id = waiting.popleft()
                    self._send_session(self._outgoing.session_row(session_id, ours[session_id]))
                reached = None if waiting else revision
                self._connection.execute(_SAVE_TOTALS, {"agent": self._key, "revision": reached})
            progress(Progress("pushing", total - len(waiting), total, self._report.agent))
            if not waiting:
                return

    def withdraw(self) -> None:
        ours, theirs = self._outgoing.session_fingerprints(), self._held.sessions()
        differing = [id for id, held in theirs.items() if held.removeprefix(_INCOMPLETE) != ours.get(id)]
        if not differing:
            return
        with self._connection.transaction():
            self._lock_agent()
            self._remove_sessions([id for id in differing if id not in ours])
            for session_id in ours.keys() & differing:
                session = self._outgoing.session_row(session_id, _INCOMPLETE + ours[session_id])
                outdated = self._held.messages(session_id) - self._outgoing.unchanged(session)
                self._remove_messages([uid for uid, _ in outdated])
                self._save_session(session)
            self._connection.execute(_SAVE_TOTALS, {"agent": self._key, "revision": None})

    def _lock_agent(self) -> None:
        """Keep a second push of this agent, or its removal, waiting until the commit."""
        sql = "SELECT 1 FROM agents WHERE agent = %s FOR UPDATE"
        if not self._connection.execute(sql, (self._key,)).fetchone():
            raise TellbackError(f"{self._report.team_id} was removed during the push; push it again.")

    def _remove_sessions(self, session_ids: list[str]) -> None:
        for table in self._outgoing.team.session_tables if session_ids else ():
            sql = f"DELETE FROM {table} WHERE agent = %s AND session_id = ANY(%s)"
            removed = self._connection.execute(sql, (self._key, session_ids)).rowcount
            self._report.removed += removed if table == "messages" else 0

    def _send_session(self, session: SessionRow) -> None:
        self._send_messages(session)
        self._send_responses(
            session.session_id, self._outgoing.response_rows(session.session_id, session.tool)
        )
        self._save_session(session)

    def _save_session(self, session: SessionRow) -> None:
        sql = "DELETE FROM sessions WHERE agent = %s AND session_id = %s"
        self._connection.execute(sql, (self._key, session.session_id))
        self._connection.execute(_SAVE_SESSION, {"agent": self._key, **session._asdict()})

    def _send_messages(self, session: SessionRow) -> None:
        held = self._held.messages(session.session_id)
        gone = {uid for uid, _ in held}
        for batch in self._outgoing.batches(session, held):
            gone.difference_update(batch.uids)
            # Also those that are new to this session, as a rebuild can move a message here from another.
            self._remove_messages([message.uid for message in batch.messages])
            self._copy("messages", batch.messages)
            self._copy("passages", batch.passages)
            self._copy("derived", batch.derived)
            self._report.messages += len(batch.messages)
            self._report.passages += len(batch.passages)
        self._remove_messages(list(gone))
        self._report.removed += len(gone)

    def _remove_messages(self, uids: list[str]) -> None:
        for table in self._outgoing.team.message_tables if uids else ():
            sql = f"DELETE FROM {table} WHERE agent = %s AND uid = ANY(%s)"
            self._connection.execute(sql, (self._key, uids))

    def _send_responses(self, session_id: str, rows: Sequence[tuple[Any, ...]]) -> None:
        theirs = self._held.responses(session_id)
        outdated = [row[0] for row in theirs.symmetric_difference(rows)]
        self._connection.execute(
            "DELETE FROM responses WHERE agent = %s AND key = ANY(%s)", (self._key, outdated)
        )
        self._copy("responses", [row for row in rows if row not in theirs])

    def _copy(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        """Insert rows in bulk, through a temporary table, since COPY refuses one with row-level security."""
        if not rows:
            return
        self._connection.execute(
            f"CREATE TEMP TABLE IF NOT EXISTS new_{table} (LIKE {table}) ON COMMIT DELETE ROWS"
        )
        with self._connection.cursor().copy(f"COPY new_{table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row((self._key, *row))
        self._connection.execute(
            f"WITH moved AS (DELETE FROM new_{table} RETURNING *) INSERT INTO {table} SELECT * FROM moved"
        )
