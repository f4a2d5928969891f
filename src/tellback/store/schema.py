"""The tables of agent.db, but for those in `derived.py`.

A released format never changes: the next one gets a step in `migrations.py`.
"""

from typing import NamedTuple

FORMAT = 2
APPLICATION_ID = 0x54424B31  # "TBK1"

# Both keyword indexes use it, and so do queries.
TOKENIZER = ("porter", "unicode61", "remove_diacritics", "2")

_KEYWORD_INDEX = f"fts5(text, content='', contentless_delete=1, tokenize='{' '.join(TOKENIZER)}')"


class Table(NamedTuple):
    sql: str
    """A database is accepted only if this stands in it, white space aside. New columns go at the end."""
    source: str | None
    """The column that names the messages from which a row is built. A rebuild empties such a table.

    None for one that a rebuild leaves alone. That may hold no text of a message, and is never exported.
    """
    since: int = 1
    """The format that added it."""


TABLES = {
    "meta": Table(
        "CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID", source=None
    ),
    "conversation_sessions": Table(
        """CREATE TABLE conversation_sessions (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL UNIQUE,
    hostname TEXT,
    created_at TEXT,
    last_activity TEXT,
    is_active INTEGER NOT NULL DEFAULT 0,
    tool TEXT NOT NULL,
    title TEXT,
    title_rank INTEGER NOT NULL DEFAULT 0,
    cwd TEXT,
    branch TEXT,
    continues TEXT,
    first_prompt INTEGER,
    message_count INTEGER NOT NULL DEFAULT 0
)""",
        source="session_id",
    ),
    "messages": Table(
        """CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    session_id TEXT NOT NULL,
    thread TEXT,
    role TEXT NOT NULL,
    kind TEXT NOT NULL,
    created_at TEXT,
    tokens INTEGER NOT NULL,
    log INTEGER,
    line INTEGER,
    uuid TEXT,
    tool_name TEXT,
    tool_action TEXT,
    call_id TEXT,
    is_error INTEGER NOT NULL,
    cwd TEXT,
    details TEXT,
    searchable INTEGER NOT NULL,
    content TEXT NOT NULL,
    rest BLOB
)""",
        source="id",
    ),
    "aliases": Table(
        "CREATE TABLE aliases (alias TEXT PRIMARY KEY, uid TEXT NOT NULL) WITHOUT ROWID", source="uid"
    ),
    "waiting_titles": Table(
        """CREATE TABLE waiting_titles (
    uid TEXT PRIMARY KEY, title TEXT NOT NULL, rank INTEGER NOT NULL
) WITHOUT ROWID""",
        source="uid",
    ),
    "responses": Table(
        """CREATE TABLE responses (
    key INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    message INTEGER,
    is_own_message INTEGER NOT NULL,
    created_at TEXT,
    model TEXT NOT NULL,
    variant TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL
)""",
        source="message",
    ),
    "prices": Table(
        """CREATE TABLE prices (
    model TEXT NOT NULL,
    variant TEXT NOT NULL,
    from_tokens INTEGER NOT NULL,
    input REAL NOT NULL,
    output REAL NOT NULL,
    cache_read REAL NOT NULL,
    cache_write_5m REAL NOT NULL,
    cache_write_1h REAL NOT NULL,
    PRIMARY KEY (model, variant, from_tokens)
) WITHOUT ROWID""",
        source=None,
    ),
    "logs": Table(
        """CREATE TABLE logs (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    part TEXT NOT NULL,
    tool TEXT NOT NULL,
    copy TEXT NOT NULL UNIQUE,
    copy_size INTEGER NOT NULL,
    is_current INTEGER NOT NULL,
    is_exact INTEGER NOT NULL,
    stamp TEXT NOT NULL,
    first_line TEXT NOT NULL,
    offset INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    anchor INTEGER NOT NULL,
    anchor_checksum INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    bad_lines INTEGER NOT NULL,
    state BLOB NOT NULL
)""",
        source=None,
    ),
    "catalog": Table(
        "CREATE TABLE catalog (block INTEGER PRIMARY KEY, entries BLOB NOT NULL)", source="block"
    ),
    "backlog": Table(
        "CREATE TABLE backlog (message INTEGER PRIMARY KEY, created_at TEXT, length INTEGER NOT NULL)",
        source="message",
    ),
    "vectors": Table(
        "CREATE TABLE vectors (block INTEGER PRIMARY KEY, passages BLOB NOT NULL, data BLOB NOT NULL)",
        source="passages",
    ),
    "outbox": Table(
        """CREATE TABLE outbox (
    uid TEXT PRIMARY KEY,
    is_file_save INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    retry_at TEXT,
    sent_length INTEGER
) WITHOUT ROWID""",
        source=None,
    ),
    "tombstones": Table(
        """CREATE TABLE tombstones (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    agent TEXT NOT NULL,
    everywhere INTEGER NOT NULL,
    PRIMARY KEY (kind, key, agent)
) WITHOUT ROWID""",
        source=None,
        since=2,
    ),
    "dialogue_words": Table(f"CREATE VIRTUAL TABLE dialogue_words USING {_KEYWORD_INDEX}", source="rowid"),
    "tool_words": Table(f"CREATE VIRTUAL TABLE tool_words USING {_KEYWORD_INDEX}", source="rowid"),
    # These three only look into the keyword indexes.
    "dialogue_instances": Table(
        "CREATE VIRTUAL TABLE dialogue_instances USING fts5vocab(dialogue_words, instance)", source=None
    ),
    "tool_terms": Table("CREATE VIRTUAL TABLE tool_terms USING fts5vocab(tool_words, row)", source=None),
    "dialogue_terms": Table(
        "CREATE VIRTUAL TABLE dialogue_terms USING fts5vocab(dialogue_words, row)", source=None
    ),
}

# The start of a response's quarter of an hour. Every time zone is a whole number of those from UTC.
QUARTER = "coalesce(substr(created_at, 1, 14) || printf('%02dZ', substr(created_at, 15, 2) / 15 * 15), '')"

EPISODES_INDEX = "CREATE INDEX episodes_by_time ON messages (created_at) WHERE kind = 'episode'"
INDEXES = (
    EPISODES_INDEX,
    "CREATE INDEX messages_by_session ON messages (session_id, kind, thread)",
    "CREATE INDEX messages_by_log ON messages (log)",
    "CREATE INDEX responses_by_message ON responses (message)",
    # It holds all that is added up, in the order of the sums, since sorting takes five times as long.
    f"""CREATE INDEX responses_by_model ON responses (
    model, variant, {QUARTER},
    input, output, cache_read, cache_write_5m, cache_write_1h, created_at, session_id
)""",
    "CREATE INDEX logs_by_path ON logs (path, part)",
    "CREATE INDEX logs_by_first_line ON logs (first_line)",
    "CREATE UNIQUE INDEX one_active_session ON conversation_sessions (hostname) WHERE is_active",
)

# For people with a SQL shell. Tellback itself never runs a view, since a file may come from anyone.
VIEWS = {
    "response_costs": """CREATE VIEW response_costs AS
SELECT r.*, (
    SELECT (r.input * p.input + r.output * p.output + r.cache_read * p.cache_read
            + r.cache_write_5m * p.cache_write_5m + r.cache_write_1h * p.cache_write_1h) / 1e6
    FROM prices p
    WHERE p.model = r.model AND p.variant = r.variant
      AND p.from_tokens <= r.input + r.cache_read + r.cache_write_5m + r.cache_write_1h
    ORDER BY p.from_tokens DESC LIMIT 1
) AS cost
FROM responses r""",
    "conversations": """CREATE VIEW conversations AS
SELECT m.uid AS id, m.session_id, m.created_at AS timestamp, m.role, m.kind, m.content,
       m.tool_name AS tool_use,
       CASE m.kind WHEN 'tool_result' THEN m.content END AS tool_result,
       coalesce(u.input, 0) AS tokens_input, coalesce(u.output, 0) AS tokens_output,
       coalesce(u.cache_read, 0) AS tokens_cached, u.cost,
       nullif(l.path, '') AS jsonl_file, m.line AS jsonl_line
FROM messages m
LEFT JOIN logs l ON l.id = m.log
LEFT JOIN (
    SELECT message, sum(input) AS input, sum(output) AS output, sum(cache_read) AS cache_read,
           sum(cost) AS cost
    FROM response_costs GROUP BY message
) u ON u.message = m.id""",
}
