"""Adds records to agent.db, and keeps the keyword indexes, catalog and backlog in step with them.

All text must be masked already. Use a writer inside one transaction, and `flush` it before the commit.

Rows are held back and written many at a time, one step after another. That saves a statement a row, and each
step finds its code in the processor's cache.
"""

import json
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from tellback.core.records import DIALOGUE_KINDS, Message, Session, Title, Usage, digest
from tellback.core.text import estimate_tokens, indexed_bytes
from tellback.store import catalog, imports, keywords
from tellback.store.database import Database, declared_tables
from tellback.store.derived import DERIVED, DERIVED_SHAPE, Row
from tellback.store.reading import split_text

if TYPE_CHECKING:
    from tellback.readers.journal import JournalSession

_FIND = """
SELECT asked.value, m.id, m.uid, m.session_id, m.log FROM json_each(?) asked CROSS JOIN messages m
WHERE m.uid = coalesce(
    (SELECT uid FROM aliases JOIN messages USING (uid) WHERE alias = asked.value), asked.value
)
"""
# OR REPLACE would journal every page that a row touches, and take three times as long.
_ADD_MESSAGE = f"INSERT INTO messages VALUES ({', '.join('?' * 20)})"
_ADD_RESPONSE = """
INSERT INTO responses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (key) DO UPDATE SET
    message = iif(excluded.is_own_message AND NOT is_own_message OR message IS NULL,
                  excluded.message, message),
    is_own_message = max(is_own_message, excluded.is_own_message),
    model = iif(excluded.output > output, excluded.model, model),
    created_at = iif(excluded.output > output, excluded.created_at, created_at),
    input = iif(excluded.output > output, excluded.input, input),
    cache_read = iif(excluded.output > output, excluded.cache_read, cache_read),
    cache_write_5m = iif(excluded.output > output, excluded.cache_write_5m, cache_write_5m),
    cache_write_1h = iif(excluded.output > output, excluded.cache_write_1h, cache_write_1h),
    variant = iif(excluded.variant != '', excluded.variant, variant),
    output = max(output, excluded.output)
"""
# Different responses could share a former key, so the prompt's size has to agree too.
_RENAME_RESPONSE = "UPDATE OR IGNORE responses SET key = ? WHERE key = ? AND input = ? AND cache_read = ?"
_LARGEST_COUNT = 1 << 40
_MOST_TEXT_HELD = 8 << 20


class Origin(Struct, gc=False):
    """Where a message came from."""

    tool: str
    log: int | None = None
    line: int | None = None


class Stored(Struct, gc=False):
    row: int
    uid: str
    session_id: str
    log: int | None


class _SessionRow(Struct):
    id: int
    created_at: str | None = None
    last_activity: str | None = None
    title: str | None = None
    title_rank: int = 0
    cwd: str | None = None
    branch: str | None = None
    continues: str | None = None
    hostname: str | None = None
    first_prompt: int | None = None
    message_count: int = 0


class _Pending(Struct, gc=False):
    """A message that is not in `messages` yet."""

    row: int
    uid: str
    message: Message
    origin: Origin
    searchable: bool
    session: int
    session_cwd: str | None


_SESSION_COLUMNS = _SessionRow.__struct_fields__


def clear(database: Database) -> None:
    """Empty every table that is built from messages, and drop derived ones that are no longer declared."""
    shaped = database.rows("SELECT name FROM sqlite_schema WHERE sql GLOB ?", (DERIVED_SHAPE,))
    for name in {name for (name,) in shaped} - declared_tables().keys():
        database.run(f'DROP TABLE "{name.replace(chr(34), chr(34) * 2)}"')
    for name, table in declared_tables().items():
        if table.source == "rowid":  # a keyword index, which has no content to delete by
            database.run(f"INSERT INTO {name} ({name}) VALUES ('delete-all')")
        elif table.source:
            database.run(f"DELETE FROM {name}")
    database.mark_changed("messages")
    database.mark_changed("vectors")


class Writer:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.new_sessions = 0
        self.models: set[tuple[str, str]] = set()
        self._last_row: int = database.value("SELECT max(id) FROM messages") or 0
        self._last_flushed = self._last_row
        self._found: dict[str, Stored | None] = {}
        self._pending: list[_Pending] = []
        self._text_held = 0
        self._sessions: dict[str, _SessionRow] = {}
        self._latest: dict[str, int | None] = {}
        self._retitled: set[str] = set()
        self._entries: dict[int, bytes] = {}
        self._words: dict[str, dict[int, bytes]] = {"dialogue_words": {}, "tool_words": {}}
        self._backlog: list[tuple[int, str | None, int]] = []
        self._derived: dict[str, dict[int, list[Row]]] = {table.name: {} for table in DERIVED}
        self._responses: list[tuple[object, ...]] = []
        self._renamed: list[tuple[int, int, int, int]] = []

    def look_up(self, uids: Iterable[str]) -> None:
        """Ask for these ids in one statement, so that `find` need not ask for each."""
        if unknown := {uid: None for uid in uids if uid not in self._found}:
            self.write_messages()
            self._found |= unknown
            for uid, *found in self.database.rows(_FIND, (json.dumps(list(unknown)),)):
                self._found[uid] = Stored(*found)

    def find(self, *uids: str) -> Stored | None:
        """Return the message that is known by any of these ids."""
        for uid in uids:
            if uid not in self._found:
                self.look_up([uid])
            if found := self._found[uid]:
                return found
        return None

    def add_aliases(self, uid: str, aliases: list[str]) -> None:
        rows = [(alias, uid) for alias in aliases if alias != uid]
        self.database.run_many("INSERT OR IGNORE INTO aliases VALUES (?, ?)", rows)
        for alias, _ in rows:
            self._found.pop(alias, None)

    def add_message(self, uid: str, message: Message, origin: Origin, *, searchable: bool = True) -> int:
        self._last_row += 1
        session = self._session(message.session_id, origin.tool)
        self.new_sessions += session.message_count == 0
        session.message_count += 1
        if session.first_prompt is None and message.kind == "prompt" and searchable:
            session.first_prompt = self._last_row
            self._retitled.add(message.session_id)
        self._latest[message.session_id] = self._last_row
        self._found[uid] = Stored(self._last_row, uid, message.session_id, origin.log)
        self._hold(self._last_row, uid, message, origin, searchable)
        return self._last_row

    def replace_message(self, stored: Stored, message: Message, origin: Origin, *, searchable: bool) -> None:
        """Give a message new text. It keeps its id and its place."""
        from tellback.store import vectors  # NumPy is slow to import, and few logs revise themselves

        self.write_messages()
        old = self.database.row(
            "SELECT content, rest, is_error, thread FROM messages WHERE id = ?", (stored.row,)
        )
        text = split_text(message.text, message.text.encode(), message.kind)
        if old == (*text, message.is_error, message.thread):
            return
        for table, waiting in self._words.items():
            waiting.pop(stored.row, None)
            self.database.run(f"DELETE FROM {table} WHERE rowid = ?", (stored.row,))
        for name, rows in self._derived.items():
            if rows.pop(stored.row, None) is None and stored.row <= self._last_flushed:
                self.database.run(f"DELETE FROM {name} WHERE message = ?", (stored.row,))
        if message.kind in DIALOGUE_KINDS:
            vectors.remove_messages(self.database, [stored.row])
        self.database.run("DELETE FROM messages WHERE id = ?", (stored.row,))
        self._retitled.add(stored.session_id)
        self._found.clear()
        message = structs.replace(message, session_id=stored.session_id)
        self._hold(stored.row, stored.uid, message, origin, searchable)

    def note_copy(self, session_id: str, original: str, tool: str) -> None:
        """Note that a session repeats a message of another one, from which it was resumed or forked."""
        if session_id != original:
            self._session(session_id, tool).continues = original

    def has_session(self, session_id: str, *, as_far_as: str = "") -> bool:
        """Tell whether any message of a session is stored, from this time or later."""
        if session := self._sessions.get(session_id):
            return session.message_count > 0 and (session.last_activity or "") >= as_far_as
        sql = """SELECT message_count FROM conversation_sessions
        WHERE session_id = ? AND coalesce(last_activity, '') >= ?"""
        return bool(self.database.value(sql, (session_id, as_far_as)))

    def add_session(self, facts: Session, tool: str) -> None:
        session = self._session(facts.session_id, tool)
        session.cwd = session.cwd or facts.cwd
        session.branch = session.branch or facts.branch

    def add_journal_session(self, facts: "JournalSession") -> None:
        session = self._session(facts.session_id, facts.tool)
        for name in ("continues", "hostname", "created_at", "last_activity"):
            setattr(session, name, getattr(facts, name) or getattr(session, name))

    def set_active(self, session_id: str, is_active: bool) -> None:
        """Make a chat its host's one active session, or end it."""
        self.flush()
        sql = """UPDATE conversation_sessions SET is_active = 0 WHERE is_active
        AND (session_id = ?1
             OR ?2 AND hostname = (SELECT hostname FROM conversation_sessions WHERE session_id = ?1))"""
        self.database.run(sql, (session_id, is_active))
        sql = "UPDATE conversation_sessions SET is_active = ?2 WHERE session_id = ?1 AND hostname IS NOT NULL"
        self.database.run(sql, (session_id, is_active))

    def add_title(self, title: Title, tool: str) -> None:
        if title.session_id:
            self._set_title(title.session_id, title.text, int(title.rank), tool)
        elif title.message_key:
            row = (digest(title.message_key), title.text, int(title.rank))
            self.database.run("INSERT OR REPLACE INTO waiting_titles VALUES (?, ?, ?)", row)

    def add_usage(self, uid: str, usage: Usage, own_message: int | None, tool: str) -> None:
        """Count a response, on its own message or else on its session's latest."""
        self._session(usage.session_id, tool)
        self.models.add((usage.model, usage.variant))
        counts = (usage.input, usage.output, usage.cache_read, usage.cache_write_5m, usage.cache_write_1h)
        key = _response_key(uid)
        if usage.former_key:
            self._renamed.append(
                (key, _response_key(digest(usage.former_key)), usage.input, usage.cache_read)
            )
        self._responses.append(
            (
                key,
                usage.session_id,
                own_message or self._latest_message(usage.session_id),
                own_message is not None,
                usage.timestamp,
                usage.model,
                usage.variant,
                *(min(max(count, 0), _LARGEST_COUNT) for count in counts),
            )
        )

    @property
    def is_full(self) -> bool:
        """Whether so much text is held that it is time to `flush`."""
        return self._text_held >= _MOST_TEXT_HELD

    def flush(self) -> None:
        """Write what was held back, and remove the imported copies of it."""
        changed = list(self._sessions)
        self._write_held()
        if shortened := imports.remove_copies(self.database, changed):
            for session_id in shortened:
                self._latest.pop(session_id, None)
                self._session(session_id, tool="")
            self._retitled |= shortened  # each may have another first prompt
            self._write_held()

    def _write_held(self) -> None:
        """Write it table by table. The keyword indexes are far quicker when fed in one go."""
        database = self.database
        self.write_messages()
        self._found.clear()
        self._resolve_waiting_titles()
        self._index_titles()
        for table, waiting in self._words.items():
            sql = f"INSERT OR REPLACE INTO {table} (rowid, text) VALUES (?, ?)"
            database.run_many(sql, ((row, indexed_bytes(waiting.pop(row))) for row in sorted(waiting)))
        database.run_many("INSERT OR REPLACE INTO backlog VALUES (?, ?, ?)", self._backlog)
        for derived in DERIVED:
            database.run_many(derived.insert, chain.from_iterable(self._derived[derived.name].values()))
            self._derived[derived.name].clear()
        self._last_flushed, self._text_held = self._last_row, 0
        database.run_many(_RENAME_RESPONSE, self._renamed)
        self._renamed.clear()
        database.run_many(_ADD_RESPONSE, self._responses)
        assignments = ", ".join(f"{name} = ?{n}" for n, name in enumerate(_SESSION_COLUMNS, 1) if n > 1)
        sessions = map(structs.astuple, self._sessions.values())
        database.run_many(f"UPDATE OR IGNORE conversation_sessions SET {assignments} WHERE id = ?1", sessions)
        if self._sessions:
            catalog.write_entries(database, self._entries)
        for held in (self._backlog, self._responses, self._sessions, self._entries, self._retitled):
            held.clear()

    def write_messages(self) -> None:
        """Put the messages that were held back into `messages`, and work out what `flush` adds for them."""
        pending, self._pending = self._pending, []
        for table in DERIVED:
            derive, derived = table.derive, self._derived[table.name]
            for each in pending:
                for values in derive(each.message, each.session_cwd):
                    derived.setdefault(each.row, []).append((each.row, *values))
        texts = [each.message.text.encode() for each in pending]
        self.database.run_many(_ADD_MESSAGE, list(map(_message_row, pending, texts)))
        for each, data in zip(pending, texts, strict=True):
            row, message = each.row, each.message
            if not each.searchable or not data:
                self._entries[row] = catalog.NO_ENTRY
                continue
            self._entries[row] = catalog.entry(message, data, each.session)
            self._words[keywords.index_of(message.kind)][row] = data
            if message.kind in DIALOGUE_KINDS:
                self._backlog.append((row, message.timestamp, len(message.text)))

    def _hold(self, row: int, uid: str, message: Message, origin: Origin, searchable: bool) -> None:
        session = self._session(message.session_id, origin.tool)
        if timestamp := message.timestamp:
            session.created_at = min(session.created_at or timestamp, timestamp)
            # A chat's goes backwards too: a time left in the future by a wrong clock would keep it alive.
            earliest = None if session.hostname else session.last_activity
            session.last_activity = max(earliest or timestamp, timestamp)
        self._pending.append(_Pending(row, uid, message, origin, searchable, session.id, session.cwd))
        self._text_held += len(message.text)

    def _session(self, session_id: str, tool: str) -> _SessionRow:
        if session := self._sessions.get(session_id):
            return session
        sql = f"SELECT {', '.join(_SESSION_COLUMNS)} FROM conversation_sessions WHERE session_id = ?"
        if found := self.database.row(sql, (session_id,)):
            session = _SessionRow(*found)
        else:
            sql = "INSERT INTO conversation_sessions (session_id, tool) VALUES (?, ?)"
            self.database.run(sql, (session_id, tool))
            session = _SessionRow(self.database.connection.last_insert_rowid())
        self._sessions[session_id] = session
        return session

    def _latest_message(self, session_id: str) -> int | None:
        if session_id not in self._latest:
            sql = "SELECT max(id) FROM messages WHERE session_id = ?"
            self._latest[session_id] = self.database.value(sql, (session_id,))
        return self._latest[session_id]

    def _set_title(self, session_id: str, title: str, rank: int, tool: str) -> None:
        session = self._session(session_id, tool)
        if rank >= session.title_rank:
            if title != session.title:
                self._retitled.add(session_id)
            session.title, session.title_rank = title, rank

    def _resolve_waiting_titles(self) -> None:
        resolved = self.database.rows(
            """SELECT w.uid, m.session_id, w.title, w.rank
            FROM waiting_titles w CROSS JOIN messages m ON m.uid = w.uid ORDER BY m.id"""
        )
        for uid, session_id, title, rank in resolved:
            self._set_title(session_id, title, rank, tool="")
            self.database.run("DELETE FROM waiting_titles WHERE uid = ?", (uid,))

    def _index_titles(self) -> None:
        """Index each new title with its session's first prompt."""
        for session_id in self._retitled:
            session = self._sessions[session_id]
            if session.title and session.first_prompt:
                prompt = self.database.value(
                    "SELECT content FROM messages WHERE id = ?", (session.first_prompt,)
                )
                text = keywords.with_title(prompt, session.title)
                self._words[keywords.index_of("prompt")][session.first_prompt] = text.encode()


def _response_key(uid: str) -> int:
    return int.from_bytes(bytes.fromhex(uid), signed=True)


def _message_row(pending: _Pending, data: bytes) -> Row:
    message = pending.message
    return (
        pending.row,
        pending.uid,
        message.session_id,
        message.thread,
        message.role,
        message.kind,
        message.timestamp,
        # Tool text is never put in a budget whole, so a rough figure will do for it.
        estimate_tokens(message.text) if message.kind in DIALOGUE_KINDS else len(message.text) // 3,
        pending.origin.log,
        pending.origin.line,
        message.uuid,
        message.tool_name,
        message.tool_action,
        message.call_id,
        message.is_error,
        message.cwd,
        message.details,
        pending.searchable,
        *split_text(message.text, data, message.kind),
    )
