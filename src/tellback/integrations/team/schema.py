"""The team index's tables: their format and migrations, who may do what, and how words are stored.

Every table but `agents` is keyed and hash-partitioned by agent, and every join is within one agent.
A new index is made in format 1 and then migrated, so that it equals one that has grown.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from psycopg import Connection, errors, sql

from tellback.core import __version__
from tellback.core.errors import TeamUnavailable
from tellback.core.text import indexed_text
from tellback.integrations.team.server import READ_ONLY
from tellback.search.query import Term
from tellback.store.keywords import tokenize

FORMAT = 2
# A search visits every partition's indexes, so more of them cost time.
_PARTITIONS = 8
MOST_INDEXED_DIMENSIONS = 4000
"""pgvector's limit for HNSW over `halfvec`."""

_FORMAT_1 = """
CREATE SCHEMA tellback;
CREATE TABLE tellback.settings (format int NOT NULL, model text NOT NULL, dimensions int NOT NULL);

-- Both names follow from the owner's, so that nobody can take another member's.
CREATE TABLE tellback.agents (
    agent uuid PRIMARY KEY CHECK (agent = md5(owner || ':' || origin)::uuid),
    id text NOT NULL UNIQUE CHECK (id = name || '@' || owner AND strpos(name, '@') = 0),
    owner text NOT NULL DEFAULT current_user,
    origin text NOT NULL,
    name text NOT NULL,
    host text NOT NULL,
    pushed_at timestamptz,
    revision text,
    sessions bigint NOT NULL DEFAULT 0,
    messages bigint NOT NULL DEFAULT 0,
    dialogue bigint NOT NULL DEFAULT 0,
    dialogue_length bigint NOT NULL DEFAULT 0,
    embedded bigint NOT NULL DEFAULT 0,
    passages bigint NOT NULL DEFAULT 0,
    vector_sum vector({dimensions}),
    first_at text,
    last_at text
);

-- Times are ISO 8601 in UTC, as in agent.db.
CREATE TABLE tellback.sessions (
    agent uuid, session_id text COLLATE "C", fingerprint text NOT NULL,
    tool text NOT NULL, title text, cwd text, branch text, continues text,
    created_at text COLLATE "C", last_activity text COLLATE "C",
    messages bigint NOT NULL, dialogue bigint NOT NULL, dialogue_length bigint NOT NULL,
    embedded bigint NOT NULL, passages bigint NOT NULL, vector_sum vector({dimensions}),
    PRIMARY KEY (agent, session_id)
) PARTITION BY HASH (agent);

CREATE TABLE tellback.messages (
    agent uuid, uid text COLLATE "C", fingerprint text NOT NULL,
    session_id text COLLATE "C" NOT NULL, thread text NOT NULL,
    number int NOT NULL,  -- in its thread
    position int,  -- among its thread's dialogue, if it is searchable dialogue
    tool text NOT NULL, role text NOT NULL, kind text NOT NULL, created_at text COLLATE "C",
    length int NOT NULL, checksum bigint NOT NULL, asks boolean NOT NULL, is_embedded boolean NOT NULL,
    uuid text, tool_name text, tool_action text, call_id text, is_error boolean NOT NULL, line int,
    words tsvector NOT NULL, content text NOT NULL,
    PRIMARY KEY (agent, uid)
) PARTITION BY HASH (agent);
CREATE INDEX ON tellback.messages (agent, session_id, thread, position);
CREATE INDEX ON tellback.messages (uid);
CREATE INDEX ON tellback.messages (created_at);
CREATE INDEX ON tellback.messages USING gin (words) WITH (gin_pending_list_limit = 256)
    WHERE position IS NOT NULL;
CREATE INDEX ON tellback.messages USING gin (words) WITH (gin_pending_list_limit = 256)
    WHERE position IS NULL;

-- The filters' columns are repeated here, so that the index scan itself can apply them.
CREATE TABLE tellback.passages (
    agent uuid, uid text COLLATE "C", start int, stop int NOT NULL,
    session_id text COLLATE "C" NOT NULL, tool text NOT NULL, role text NOT NULL, kind text NOT NULL,
    created_at text COLLATE "C", embedding halfvec({dimensions}) NOT NULL,
    PRIMARY KEY (agent, uid, start)
) PARTITION BY HASH (agent);
CREATE INDEX ON tellback.passages (agent, session_id);
CREATE INDEX ON tellback.passages (created_at);
CREATE INDEX ON tellback.passages USING hnsw (({indexed}) halfvec_cosine_ops);

CREATE TABLE tellback.responses (
    agent uuid, key bigint, session_id text COLLATE "C" NOT NULL, uid text COLLATE "C",
    tool text NOT NULL, created_at text COLLATE "C", model text NOT NULL, variant text NOT NULL,
    input bigint NOT NULL, output bigint NOT NULL, cache_read bigint NOT NULL,
    cache_write_5m bigint NOT NULL, cache_write_1h bigint NOT NULL,
    PRIMARY KEY (agent, key)
) PARTITION BY HASH (agent);
CREATE INDEX ON tellback.responses (agent, session_id, uid);
"""
_DERIVED = """
CREATE TABLE tellback.derived (
    agent uuid NOT NULL, session_id text COLLATE "C" NOT NULL, uid text COLLATE "C" NOT NULL,
    name text NOT NULL,  -- of the table in agent.db
    data jsonb NOT NULL  -- the row's columns
) PARTITION BY HASH (agent);
CREATE INDEX ON tellback.derived (agent, uid);
CREATE INDEX ON tellback.derived (agent, session_id);
"""
_OWN_AGENT = "agent IN (SELECT agent FROM tellback.agents WHERE owner = current_user)"

# The limits of a tsvector, which may take 1 MB in all.
_LAST_POSITION = 16_383
_MOST_POSITIONS = 64
_MOST_STEMS = 12_000
_LONGEST_STEM_BYTES = 64


class TeamSettings(NamedTuple):
    format: int
    model: str

    @property
    def has_derived(self) -> bool:
        return self.format >= 2

    @property
    def message_tables(self) -> list[str]:
        """The tables whose rows come and go with one message."""
        return ["messages", "passages", *["derived"] * self.has_derived]

    @property
    def session_tables(self) -> list[str]:
        """The tables whose rows come and go with one session."""
        return [*self.message_tables, "responses", "sessions"]


def lock(connection: Connection[Any]) -> None:
    """Keep anyone else from making or migrating the index until this transaction ends."""
    connection.execute("SELECT pg_advisory_xact_lock(hashtext('tellback schema'))")


def exists(connection: Connection[Any]) -> bool:
    return bool(connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'tellback'").fetchone())


def create(connection: Connection[Any], model: str, dimensions: int) -> None:
    _add_pgvector(connection)
    connection.execute(_FORMAT_1.format(dimensions=int(dimensions), indexed=indexed_vector(dimensions)))
    connection.execute("INSERT INTO settings VALUES (1, %s, %s)", (model, dimensions))
    _protect(connection, "agents", "owner = current_user")
    for table in ("sessions", "messages", "passages", "responses"):
        _partition(connection, table)
    migrate(connection)


def indexed_vector(dimensions: int) -> str:
    """Return the SQL for what HNSW holds of a passage's vector: all of it, or the start of a long one."""
    most = MOST_INDEXED_DIMENSIONS
    return "embedding" if dimensions <= most else f"subvector(embedding, 1, {most})::halfvec({most})"


def migrate(connection: Connection[Any]) -> int:
    """Bring the index to `FORMAT`, and return the format that it had.

    Call it inside a transaction that holds `lock`, so that a kill leaves the old format whole.
    """
    found = read_settings(connection).format
    if found < FORMAT:
        owner, is_ours = _owner(connection)
        if not is_ours:
            raise TeamUnavailable(how_to_migrate(connection, found))
        # What a superuser adds must belong to the owner too, who could not grant it otherwise.
        connection.execute("SELECT set_config('role', %s, true)", (owner,))
        for format in range(found + 1, FORMAT + 1):
            MIGRATIONS[format](connection)
        connection.execute("UPDATE settings SET format = %s", (FORMAT,))
    return found


def how_to_migrate(connection: Connection[Any], found: int) -> str:
    return (
        f"The team index has format {found}, and Tellback {__version__} writes {FORMAT}; "
        f"ask its owner, {_owner(connection)[0]}, to run `tellback team init`."
    )


def _add_derived(connection: Connection[Any]) -> None:
    connection.execute(_DERIVED)
    _partition(connection, "derived")
    _grant_as_messages(connection, "derived")


MIGRATIONS: dict[int, Callable[[Connection[Any]], None]] = {2: _add_derived}
"""By the format that each leads to. A step that has been released never changes."""


def _partition(connection: Connection[Any], table: str) -> None:
    """Give a table its partitions, and let members change only the rows of their own agents."""
    for number in range(_PARTITIONS):
        connection.execute(
            f"""CREATE TABLE tellback.{table}_{number} PARTITION OF tellback.{table}
            FOR VALUES WITH (MODULUS {_PARTITIONS}, REMAINDER {number})"""
        )
    _protect(connection, table, _OWN_AGENT)


def _protect(connection: Connection[Any], table: str, own: str) -> None:
    connection.execute(
        f"""ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
        CREATE POLICY all_read ON {table} FOR SELECT USING (true);
        CREATE POLICY owner_adds ON {table} FOR INSERT WITH CHECK ({own});
        CREATE POLICY owner_changes ON {table} FOR UPDATE USING ({own}) WITH CHECK ({own});
        CREATE POLICY owner_removes ON {table} FOR DELETE USING ({own})"""
    )


def _grant_as_messages(connection: Connection[Any], table: str) -> None:
    """Give every role the rights on a new table that it has on `messages`."""
    query = """SELECT privilege_type, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')
    FROM pg_class, aclexplode(relacl) WHERE oid = 'tellback.messages'::regclass"""
    for right, quoted_role in connection.execute(query).fetchall():
        connection.execute(f"GRANT {right} ON {table} TO {quoted_role}")


def _owner(connection: Connection[Any]) -> tuple[str, bool]:
    """Return the role that owns the index, and whether this one may act for it."""
    [(owner, is_ours)] = connection.execute(
        """SELECT pg_get_userbyid(nspowner)::text, pg_has_role(nspowner, 'USAGE')
        FROM pg_namespace WHERE nspname = 'tellback'"""
    )
    return owner, is_ours


def _add_pgvector(connection: Connection[Any]) -> None:
    try:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
    except errors.InsufficientPrivilege:
        raise TeamUnavailable(
            "Only a superuser may add pgvector; have one run `CREATE EXTENSION vector` in this database."
        ) from None
    except (errors.FeatureNotSupported, errors.UndefinedFile):
        raise TeamUnavailable("The server lacks pgvector; install 0.8 or later there.") from None
    query = "SELECT extversion FROM pg_extension WHERE extname = 'vector'"
    (version,) = connection.execute(query).fetchall()[0]
    if [int(part) for part in version.split(".")[:2]] < [0, 8]:
        raise TeamUnavailable(f"The server has pgvector {version}, and filters need 0.8; upgrade it.")


def admit(connection: Connection[Any], members: Sequence[str], readers: Sequence[str]) -> None:
    """Let roles in. Only the parent tables are granted, as a partition would not apply their policies."""
    owner, may_grant = _owner(connection)
    # Anyone else's GRANT does nothing, with no more than a warning.
    if (members or readers) and not may_grant:
        raise TeamUnavailable(f"Only the team index's owner can let others in; ask {owner} to run this.")
    tables = ", ".join(("agents", *read_settings(connection).session_tables))
    for role in (*members, *readers):
        rights = "SELECT, INSERT, UPDATE, DELETE" if role in members else "SELECT"
        for grant in ("USAGE ON SCHEMA tellback", "SELECT ON settings", f"{rights} ON {tables}"):
            connection.execute(sql.SQL(f"GRANT {grant} TO {{}}").format(sql.Identifier(role)))
        if role not in members:
            revoke = sql.SQL(f"REVOKE INSERT, UPDATE, DELETE ON {tables} FROM {{}}")
            connection.execute(revoke.format(sql.Identifier(role)))


def read_settings(connection: Connection[Any]) -> TeamSettings:
    """Return the index's format and model. A format newer than this release's is refused."""
    [(found, model)] = connection.execute("SELECT format, model FROM settings")
    if found > FORMAT:
        raise TeamUnavailable(
            f"The team index has format {found}, and Tellback {__version__} reads up to {FORMAT}; "
            "upgrade Tellback."
        )
    return TeamSettings(found, model)


def check_writable(connection: Connection[Any]) -> TeamSettings:
    """Return the settings, or raise if this role cannot push here."""
    settings = read_settings(connection)
    query = "SELECT current_user::text, pg_is_in_recovery(), has_table_privilege('agents', 'INSERT')"
    role, is_replica, is_member = connection.execute(query).fetchall()[0]
    if is_replica:
        raise TeamUnavailable(READ_ONLY)
    if not is_member:
        raise TeamUnavailable(
            f"{role} may only read the team index; its owner runs `tellback team init --member {role}`."
        )
    return settings


def tsvector(text: str) -> str:
    """Return a text's words, stemmed by agent.db's tokenizer so that both databases find the same."""
    positions: dict[str, list[str]] = {}
    for position, (_, _, whole) in enumerate(tokenize(indexed_text(text).encode()), 1):
        stem = _cut(whole)
        if stem in positions:
            if position < _LAST_POSITION and len(positions[stem]) < _MOST_POSITIONS:
                positions[stem].append(str(position))
        elif len(positions) < _MOST_STEMS:
            positions[stem] = [str(min(position, _LAST_POSITION))]
    return " ".join(f"{_quoted(stem)}:{','.join(found)}" for stem, found in positions.items())


def tsquery(terms: Iterable[Term]) -> str:
    """Return a query for all of the terms, each with its words in a row."""
    phrases = ((" <-> ".join(_quoted(_cut(stem)) for stem in term.stems), term.is_root) for term in terms)
    return " & ".join(f"({phrase}{':*' * is_root})" for phrase, is_root in phrases)


def _cut(stem: str) -> str:
    """Shorten a long word, such as a hash, which is then found by its start."""
    return stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")


def _quoted(stem: str) -> str:
    return "'" + stem.replace("\\", "\\\\").replace("'", "''") + "'"
