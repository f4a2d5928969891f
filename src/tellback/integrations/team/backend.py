"""The backend of the team index."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from psycopg import Connection

from tellback.core.errors import InvalidInput, NotFound
from tellback.core.results import Agent, Fix, Message, Page, Session, Stats, StatsBy
from tellback.core.times import parse_timestamp
from tellback.embedding import EmbedderLoader
from tellback.integrations.team.retrieval import Key, Retriever, filter_sql
from tellback.integrations.team.schema import read_settings
from tellback.search import Filters, Outline, Target
from tellback.search.candidates import Request, Retrieved
from tellback.search.query import Term
from tellback.search.turns import Step, counterpart
from tellback.store.activity import Wanted
from tellback.store.reading import Place
from tellback.store.responses import Sum, Tokens
from tellback.usage.prices import PriceTable, add_usage
from tellback.usage.stats import AgentSum, add_totals, tally

if TYPE_CHECKING:
    from tellback.search.patterns import Pattern

_SESSIONS = """
SELECT session_id, a.id, tool, title, cwd, branch, created_at, last_activity, s.messages, continues,
       owner, host
FROM sessions s JOIN agents a USING (agent)
"""
_SESSION_FIELDS = (
    *("session_id", "agent", "tool", "title", "cwd", "branch", "created_at", "last_activity", "messages"),
    *("continues", "owner", "host"),
)
_MESSAGE_FIELDS = (
    *("id", "uuid", "agent", "session_id", "timestamp", "role", "kind", "content", "thread", "tool_use"),
    *("tool_action", "call_id", "is_error", "jsonl_line"),
)
_AGENT_FIELDS = (
    *("id", "owner", "host", "sessions", "total_conversations", "first_conversation", "last_conversation"),
)
_TIMES = frozenset({"timestamp", "created_at", "last_activity", "first_conversation", "last_conversation"})
_MESSAGES = """
SELECT k.a::text, m.*, ARRAY(
    SELECT json_build_array(model, variant, input, output, cache_read, cache_write_5m, cache_write_1h)
    FROM responses WHERE agent = k.a AND session_id = m.session_id AND uid = k.u
)
FROM unnest(%s::uuid[], %s::text[]) k (a, u), LATERAL (
    SELECT uid, uuid, (SELECT id FROM agents WHERE agent = k.a), session_id, created_at, role, kind, content,
           nullif(thread, ''), tool_name, tool_action, call_id, is_error, line
    FROM messages WHERE agent = k.a AND uid = k.u OFFSET 0
) m
"""
_BY_PREFIX = """(
    SELECT {id}, agent::text, coalesce((SELECT id FROM agents WHERE agent = t.agent), ''), session_id,
           {is_message} FROM {table} t
    WHERE (%(agent)s::uuid[] IS NULL OR agent = ANY(%(agent)s)) AND {id} BETWEEN %(low)s AND %(high)s
    ORDER BY 1, 2 LIMIT 5
)"""
# Other members wrote the rows, and no value of theirs may overflow or fail a cast.
_SIZE = "input::numeric + cache_read + cache_write_5m + cache_write_1h"
# The quarter of an hour, since every time zone is a whole number of those from UTC.
_MINUTE = "lpad((substr(created_at, 15, 2)::int / 15 * 15)::text, 2, '0')"
_HAS_MINUTE = "substr(created_at, 14, 3) ~ '^:[0-5][0-9]$'"
_QUARTER = f"CASE WHEN {_HAS_MINUTE} THEN left(created_at, 14) || {_MINUTE} || 'Z' ELSE '' END"
_BRANCH = (
    "coalesce((SELECT branch FROM sessions s WHERE s.agent = r.agent AND s.session_id = r.session_id), '')"
)
_GROUPS = dict.fromkeys(("day", "week", "month"), _QUARTER) | {
    "session": "session_id",
    "tool": "tool",
    "branch": _BRANCH,
}


class TeamBackend:
    """The `Backend` of some of the team's agents, or of all. Use it within one snapshot of the server."""

    oversampling = 3

    def __init__(
        self, connection: Connection[Any], agents: Sequence[str], prices: PriceTable, loader: EmbedderLoader
    ) -> None:
        self._connection, self._prices, self._loader = connection, prices, loader
        self._model = read_settings(connection).model
        self._agents = [_agent_key(connection, name) for name in agents] or None
        self.notices: list[str] = []

    def retrieve(self, request: Request) -> Retrieved[Key]:
        return self._retriever.retrieve(request, self._model)

    def guess_stem(self, term: Term) -> str | None:
        return self._retriever.guess_stem(term)

    def scan(self, pattern: "Pattern", filters: Filters, limit: int) -> list[Key]:
        """Match here, as PostgreSQL's regular expressions are another dialect. It sifts for literals."""
        wanted, values = filter_sql(self._agents, filters)
        values["literal"] = _storable(pattern.text) if pattern.is_literal else ""
        found: dict[str, Key] = {}
        # Asked apart, as the index of times would give the undated first.
        for dated in ("IS NOT NULL", "IS NULL"):
            with self._connection.cursor("scan") as cursor:
                cursor.execute(
                    f"""SELECT agent::text, uid, content FROM messages
                    WHERE {wanted} AND created_at {dated} AND length > 0 AND strpos(content, %(literal)s) > 0
                    ORDER BY created_at DESC, number DESC""",
                    values,
                )
                for agent, uid, text in cursor:
                    if pattern.is_in(text):
                        found.setdefault(uid, (agent, uid))
                    if len(found) == limit:
                        return list(found.values())
        return list(found.values())

    def read(self, keys: Sequence[Key]) -> dict[Key, tuple[Message, Session | None]]:
        # Someone may have deleted an agent's row by hand, and left its messages.
        messages = {key: each for key, each in self._messages(keys).items() if each.agent is not None}
        places = {(key[0], message.session_id) for key, message in messages.items()}
        sessions = {place: self._session(*place) for place in places}
        return {key: (message, sessions[key[0], message.session_id]) for key, message in messages.items()}

    def counterpart(self, key: Key) -> Message | None:
        rows = self._connection.execute(
            """SELECT m.uid, m.kind, m.role FROM messages own
            JOIN messages m USING (agent, session_id, thread)
            WHERE own.agent = %s AND own.uid = %s ORDER BY m.number""",
            key,
        ).fetchall()
        place = counterpart([Step(*row[1:]) for row in rows], [row[0] for row in rows].index(key[1]))
        return None if place is None else self._messages([other := (key[0], rows[place][0])])[other]

    def error(self, key: Key, stop: str | None) -> tuple[str, Fix | None]:
        return "", None  # errors are not pushed

    def find_ids(self, prefix: str, sessions_only: bool) -> list[Target[str]]:
        sql = _BY_PREFIX.format(id="session_id", is_message="false", table="sessions")
        if not sessions_only:
            sql += "UNION ALL" + _BY_PREFIX.format(id="uid", is_message="true", table="messages")
        values = {"agent": self._agents, "low": _storable(prefix), "high": _storable(prefix) + "\U0010ffff"}
        return [Target(*row) for row in self._connection.execute(sql, values)]

    @contextmanager
    def outline(self, target: Target[str]) -> Iterator[Outline]:
        found = self._connection.execute(
            """SELECT uid, kind, nullif(thread, ''), coalesce(created_at, '') FROM messages
            WHERE agent = %s AND session_id = %s ORDER BY number""",
            (target.agent, target.session_id),
        ).fetchall()
        keys = [(target.agent, uid) for uid, *_ in found]

        def read(rows: list[int]) -> list[Message]:
            messages = self._messages([keys[row] for row in rows])
            return [messages[keys[row]] for row in rows]

        yield Outline(
            self._session(target.agent, target.session_id),
            [Place(row, kind, thread) for row, (_, kind, thread, _) in enumerate(found)],
            keys.index((target.agent, target.id)) if target.is_message else None,
            lambda rows: {row: found[row][3] for row in rows},
            read,
        )

    def sessions(self, wanted: Wanted, limit: int, offset: int) -> Page[Session]:
        if not wanted.is_plain:
            raise InvalidInput("The team index lists sessions by project and tool only; leave out the rest.")
        where = """WHERE (%(agent)s::uuid[] IS NULL OR agent = ANY(%(agent)s))
        AND (%(tool)s::text IS NULL OR tool = %(tool)s)"""
        values = {"agent": self._agents, "tool": wanted.tool, "limit": limit, "offset": offset}
        order = "ORDER BY last_activity DESC NULLS LAST, session_id LIMIT %(limit)s OFFSET %(offset)s"
        rows = self._connection.execute(f"{_SESSIONS} {where} {order}", values)
        items = [Session(**_named(_SESSION_FIELDS, row)) for row in rows]
        [(total,)] = self._connection.execute(f"SELECT count(*) FROM sessions {where}", values)
        return Page(items=items, total=total, offset=offset, limit=limit)

    def agents(self) -> list[Agent]:
        """Return all of the team's agents, each with the whole of its own usage."""
        sums: dict[str, list[Sum]] = {}
        for each in count_usage(self._connection, "agent", None, Filters(), self._prices, once=False):
            sums.setdefault(each.agent, []).append(each.part)
        sql = "SELECT id, owner, host, sessions, messages, first_at, last_at FROM agents ORDER BY id"
        rows = self._connection.execute(sql)
        agents = [Agent(path="", db_path="", portable=False, **_named(_AGENT_FIELDS, row)) for row in rows]
        for agent in agents:
            add_totals(agent, self._prices, sums.get(agent.id, ()))
        return agents

    def stats(self, by: StatsBy, filters: Filters) -> Stats:
        if by == "block":
            raise InvalidInput(
                "Five-hour blocks belong to one person's account, not to a team; leave out --team."
            )
        return tally(by, self._prices, count_usage(self._connection, by, self._agents, filters, self._prices))

    @cached_property
    def _retriever(self) -> Retriever:
        return Retriever(self._connection, self._agents, self._loader, self.notices)

    def _session(self, agent: str, session_id: str) -> Session:
        sql = f"{_SESSIONS} WHERE agent = %s AND session_id = %s"
        if not (row := self._connection.execute(sql, (agent, session_id)).fetchone()):
            raise NotFound(
                f"The team has no session {session_id!r}", lookup="`tellback sessions --team` lists them."
            )
        return Session(**_named(_SESSION_FIELDS, row))

    def _messages(self, keys: Sequence[Key]) -> dict[Key, Message]:
        messages, columns = {}, ([agent for agent, _ in keys], [uid for _, uid in keys])
        for agent, *values, usage in self._connection.execute(_MESSAGES, columns):
            message = messages[agent, values[0]] = Message(**_named(_MESSAGE_FIELDS, values))
            for tokens in usage:
                add_usage(message, Tokens(*tokens), self._prices)
        return messages


def _storable(text: str) -> str:
    return text.replace("\0", " ").encode(errors="replace").decode()


def _agent_key(connection: Connection[Any], name: str) -> str:
    """Find an agent by `name@owner`, or by the name alone if one member has it."""
    if name == ".":
        raise InvalidInput("The team index does not know this folder; name the project, as in shop@ann.")
    sql = "SELECT agent::text, id FROM agents WHERE lower(%s) IN (lower(id), lower(name)) ORDER BY id"
    found = connection.execute(sql, (_storable(name),)).fetchall()
    if not found:
        raise NotFound(f"The team has no project {name!r}", lookup="`tellback team status` lists them.")
    if len(found) > 1:
        raise InvalidInput(f"Several members have a project {name!r}; name one, such as {found[0][1]}.")
    return str(found[0][0])


def _named(fields: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    """Return a row by its fields' names. Another member wrote it, so a time in it may be any text."""
    pairs = zip(fields, row, strict=True)
    return {field: parse_timestamp(value) if field in _TIMES else value for field, value in pairs}


def count_usage(
    connection: Connection[Any],
    by: StatsBy,
    agents: list[str] | None,
    filters: Filters,
    prices: PriceTable,
    *,
    once: bool = True,
) -> Iterator[AgentSum]:
    """Yield the sums of the responses. Without `once`, each agent has all of its own responses."""
    tier = " + ".join(f"({_SIZE} > {int(threshold)})::int" for threshold in prices.thresholds) or "NULL::int"
    sums = ", ".join(f"sum({name})" for name in Tokens._fields[2:])
    title = (
        "(SELECT title FROM sessions s WHERE s.agent = c.agent AND s.session_id = c.label)"
        if by == "session"
        else "NULL"
    )
    rows = connection.execute(
        f"""SELECT (SELECT id FROM agents WHERE agent = c.agent), {title}, c.* FROM (
            SELECT agent, {_GROUPS.get(by, "''")} AS label, count(*), max({_SIZE}), model, variant, {sums}
            FROM (
                SELECT {"DISTINCT ON (key)" if once else ""} * FROM responses
                WHERE (%(agent)s::uuid[] IS NULL OR agent = ANY(%(agent)s))
                  AND (%(tool)s::text IS NULL OR tool = %(tool)s)
                  AND (%(start)s::text IS NULL OR created_at >= %(start)s)
                  AND (%(stop)s::text IS NULL OR created_at < %(stop)s)
                {"ORDER BY key, output DESC, agent" if once else ""}
            ) r GROUP BY agent, 2, model, variant, {tier}
        ) c""",
        {"agent": agents, "tool": filters.tool, "start": filters.start, "stop": filters.stop},
    )
    for name, session_title, _, label, count, size, model, variant, *counts in rows:
        if name is not None:  # its row in `agents` was deleted by hand
            tokens = Tokens(model, variant, *map(int, counts))
            yield AgentSum(name, session_title, Sum(label, count, int(size), tokens))
