"""Claude Code's transcripts. All that the reader remembers between lines is in `log.state`."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, TypedDict

from tellback.core.records import (
    Kind,
    Message,
    Record,
    Remote,
    Role,
    Session,
    Title,
    TitleRank,
    Unknown,
    digest,
)
from tellback.readers import claude_code_layout as layout
from tellback.readers import claude_code_messages as messages
from tellback.readers import cowork
from tellback.readers.base import BadRecord, Reader
from tellback.readers.claude_code_messages import Attachment, Body, Content, Line, Turn, string, texts_of
from tellback.readers.claude_code_usage import end_responses, read_usage
from tellback.readers.decoding import at, decode
from tellback.readers.paths import as_folder
from tellback.readers.timestamps import check_time, read_time

_TITLES = frozenset({"summary", "ai-title", "custom-title", "agent-name"})
_BOOKKEEPING = frozenset(
    {"file-history-snapshot", "file-history-delta", "last-prompt", "permission-mode", "mode"}
    | {"bridge-session", "tag", "agent-color", "agent-setting", "attribution-snapshot", "worktree-state"}
    | {"content-replacement", "task-summary", "atis-latch", "call-started", "cost-state", "tools-used"}
    | {"api-request", "api-request-blob", "api-request-route", "api-request-shape"}
    | {"frame-link", "artifact-comment-monitor", "artifact-autoreact-ledger", "continued-in", "relocated"}
    | {"fork-context-ref", "isolation-latch", "telemetry-latch", "session-owner", "memory-mode"}
)
# These subagents only repeat the conversation. Their tokens are real, though.
_REPEATING_AGENTS = ("acompact", "aprompt_suggestion")
_SYNTHETIC = "<synthetic>"
_MOST_SIDECHAIN_LINKS = 50
_MOST_QUEUED = 16
_LONGEST_TEXT = 20_000
_digest = lru_cache(maxsize=8)(digest)  # for what line after line repeats


class ClaudeCodeReader(Reader):
    tool = "claude-code"
    _has_looked_for_title = False
    repeating_fields = ("lastPrompt",)
    recognises = staticmethod(layout.is_transcript)
    is_side_file = staticmethod(layout.is_side_file)
    side_folder = staticmethod(layout.session_folder)
    extract_side_file = staticmethod(cowork.extract_side_file)

    def read(self, line: bytes) -> Iterator[Record]:
        entry = decode(Line, line)
        kind = string(entry.type)
        yield from check_time("timestamp", entry.timestamp)
        if kind in ("user", "assistant"):
            yield from self._dialogue(entry)
        elif kind == "attachment":
            if isinstance(entry.attachment, Attachment) and entry.attachment.type == "queued_command":
                yield from self._queued_command(entry, entry.attachment)
        elif kind == "progress":
            yield from self._progress(entry)
        elif kind == "system" and entry.subtype == "voice_call_talk":
            yield from self._voice_call(entry)
        elif kind == "system":
            yield from self._system(entry)
        elif kind == "queue-operation":
            yield from self._queue_operation(entry)
        elif kind in _TITLES:
            yield from self._title(entry)
        elif kind == "pr-link":
            if url := (string(entry.pr_url) or "").partition("/pull/")[0]:
                yield Remote(session_id=self._session_id(entry), url=url, is_pull_request=True)
        elif kind is None:
            raise BadRecord("the record has no type")
        elif kind not in _BOOKKEEPING:
            yield Unknown(kind)

    def _dialogue(self, line: Line) -> Iterator[Record]:
        body = messages.body_of(line)
        if body.content is None and body.usage is None:
            raise BadRecord(f"the {line.type} record has no content")
        turn = self._turn(line, line.type, body.content)
        turn.text_kind = _text_kind(line, body, turn)
        warming_up = self._is_warmup(body, turn)
        yield from self._session(line, turn)
        first_key, has_prompt = None, False
        if not (turn.thread and turn.thread.startswith(_REPEATING_AGENTS)):
            for record in messages.read_blocks(self.log, turn, body.content):
                if isinstance(record, Message):
                    if record.kind == "prompt" and not has_prompt:
                        has_prompt = True
                        if not record.key.endswith(":said"):  # an answer to a call starts no turn
                            end_responses(self.log.state)
                            record.forks = (turn.parent,) if turn.parent else ()
                    first_key = first_key or record.key
                    if warming_up:
                        record.kind, record.tool_action = "injected", None
                yield record
        if turn.role == "assistant" and body.model != _SYNTHETIC:
            yield from read_usage(self.log.state, turn, body, first_key)

    def _is_warmup(self, body: Body, turn: Turn) -> bool:
        """Return whether the line belongs to a warm-up subagent.

        Version 2.0 starts those unasked, to fill the prompt cache.
        """
        if not turn.thread:
            return False
        if turn.role == "user" and texts_of(body.content) == ["Warmup"]:
            self.log.state["warmup"] = digest(turn.thread)
        return self.log.state.get("warmup") == _digest(turn.thread)

    def _progress(self, line: Line) -> Iterator[Record]:
        """Yield the subagent's message that a progress line wraps.

        It repeats the subagent's file, or is its only trace.
        """
        data = line.data
        if not isinstance(data, messages.Progress) or data.type != "agent_progress":
            return
        nested = data.message
        if isinstance(nested, Line) and nested.type in ("user", "assistant"):
            nested.session_id, nested.cwd, nested.git_branch = line.session_id, line.cwd, line.git_branch
            nested.timestamp = nested.timestamp or line.timestamp
            nested.agent_id, nested.is_sidechain = data.agent_id, True
            yield from self._dialogue(nested)

    def _voice_call(self, line: Line) -> Iterator[Record]:
        """Yield the talk of a voice call as injected text.

        Claude Code gives it to the model as context, and says that it is not the user's input.
        """
        turn = self._turn(line, "user", line.content)
        turn.text_kind = "injected"
        yield from self._session(line, turn)
        yield from messages.read_blocks(self.log, turn, line.content)

    def _system(self, line: Line) -> Iterator[Record]:
        if line.subtype not in ("away_summary", "local_command"):
            if line.is_sidechain:
                self._thread(line)  # it is a link in the chain all the same
            return
        text = "\n".join(texts_of(line.content)).removesuffix("(disable recaps in /config)").strip()
        if not text:
            return
        kind: Kind = "summary" if line.subtype == "away_summary" else "injected"
        if kind == "injected" and text.startswith("<command-"):
            kind, text = messages.classify(text)
        turn = self._turn(line, "user" if kind == "prompt" else "system", text)
        yield from self._session(line, turn)
        yield turn.message(0, kind, text)

    def _queued_command(self, line: Line, attachment: Attachment) -> Iterator[Record]:
        text = _queued_text(attachment.prompt)
        if not text:
            return
        turn = self._turn(line, "user", text)
        automatic = attachment.is_meta or line.is_meta or _is_automatic(attachment.origin)
        if turn.thread or automatic or attachment.command_mode not in ("prompt", None):
            turn.text_kind = "injected"
        # Recent versions give the time of enqueueing, which serves when the queue's lines are missing.
        enqueued = read_time(attachment.timestamp) or turn.timestamp
        names = dict.fromkeys(
            [PromptQueue(self.log.state).attach(enqueued, text), _queued_key(enqueued, text)]
        )
        yield from self._session(line, turn)
        for record in messages.read_blocks(self.log, turn, text):
            if isinstance(record, Message):
                position = record.key.removeprefix(turn.name)
                record.other_keys += tuple(name + position for name in names)
            yield record

    def _queue_operation(self, line: Line) -> Iterator[Record]:
        queue = PromptQueue(self.log.state)
        text, time = _queued_text(line.content), read_time(line.timestamp)
        if line.operation == "enqueue":
            queue.enqueue(time, text)
        elif line.operation == "popAll":
            queue.withdraw_all()
        elif line.operation != "remove" or line.reason != "absorbed_mid_turn":
            queue.drop(text)
        elif (absorbed := queue.absorb(time, text)) and _is_typed(absorbed[2]):
            name, time, text = absorbed
            turn = Turn(name=name, uuid=None, session_id=self._session_id(line), timestamp=time, role="user")
            yield from self._session(line, turn)
            yield from messages.read_blocks(self.log, turn, text)

    def _title(self, line: Line) -> Iterator[Title]:
        text = string(line.summary or line.custom_title or line.ai_title or line.agent_name)
        if not text:
            return
        if line.type == "summary" and string(line.leaf_uuid):
            yield Title(text=text, rank=TitleRank.SUMMARY, message_key=f"{line.leaf_uuid}:0")
            return
        ranks = {"summary": TitleRank.SUMMARY, "custom-title": TitleRank.CUSTOM}
        yield Title(
            text=text, rank=ranks.get(line.type, TitleRank.GENERATED), session_id=self._session_id(line)
        )

    def _turn(self, line: Line, role: Role, content: Content) -> Turn:
        uuid, session_id = string(line.uuid), self._session_id(line)
        timestamp = read_time(line.timestamp)
        original = string(at(line.forked_from, "messageUuid")) if line.forked_from else None
        return Turn(
            name=original or uuid or self._derived_name(session_id, timestamp, role, content),
            alias=uuid if original and original != uuid else None,
            uuid=uuid,
            parent=string(line.parent_uuid),
            session_id=session_id,
            timestamp=timestamp,
            cwd=as_folder(line.cwd),
            thread=self._thread(line) if line.is_sidechain else None,
            role=role,
        )

    def _derived_name(self, session_id: str, timestamp: str | None, role: Role, content: Content) -> str:
        # With no time either, the line before tells one "yes" from the next.
        moment = timestamp or self.log.state.get("previous", "")
        name = self.log.state["previous"] = digest(session_id, moment, role, *messages.fingerprint(content))
        return name

    def _session_id(self, line: Line) -> str:
        path = self.log.path
        return string(line.session_id) or layout.stem(layout.parent_session_folder(path) or path)

    def _thread(self, line: Line) -> str:
        """Return the name of the subagent that a sidechain line belongs to."""
        if agent_id := string(line.agent_id):
            return agent_id
        if self.log.path.name.startswith("agent-"):
            return layout.stem(self.log.path).removeprefix("agent-")
        # Version 1.0 interleaves subagents in the main file. Each is named after its first line.
        links: list[list[str]] = self.log.state.setdefault("sidechains", [])
        first = string(line.parent_uuid) or string(line.uuid) or "sidechain"
        thread = next((thread for uuid, thread in links if uuid == line.parent_uuid), first)
        links.append([string(line.uuid) or "", thread])
        if len(links) > _MOST_SIDECHAIN_LINKS:
            # The busiest thread gives way, so that a slow one keeps its last link.
            threads = [thread for _, thread in links]
            del links[threads.index(max(threads, key=threads.count))]
        return thread

    def _session(self, line: Line, turn: Turn) -> Iterator[Record]:
        """Yield a `Session` if the session, folder or branch differs from the last line's."""
        state, path = self.log.state, self.log.path
        if "session" not in state and (folder := layout.parent_session_folder(path)):
            # A subagent's meta file is asked for only so that it is kept.
            self.log.side_file(
                path.with_name(f"{layout.stem(path)}.meta.json").relative_to(folder).as_posix()
            )
        if "session" not in state:
            yield from cowork.session_facts(self.log, turn.session_id)
        if not self._has_looked_for_title:
            self._has_looked_for_title = True
            yield from cowork.title(self.log, turn.session_id)
        branch = string(line.git_branch)
        session, place = _digest(turn.session_id), _digest(turn.cwd or "", branch or "")
        if session != state.get("session") or (turn.cwd and place != state["place"]):
            state["session"], state["place"] = session, place
            yield Session(session_id=turn.session_id, cwd=turn.cwd, branch=branch)


def _text_kind(line: Line, body: Body, turn: Turn) -> Kind | None:
    if turn.role == "assistant":
        return "injected" if body.model == _SYNTHETIC else "reply"
    if line.is_compact_summary:
        return "summary"
    is_automatic = line.is_meta or line.prompt_source == "system" or _is_automatic(line.origin)
    return "injected" if turn.thread or is_automatic else None


def _is_automatic(origin: object) -> bool:
    return at(origin, "kind") not in ("human", None)


def _queued_text(content: Content) -> str:
    return "\n".join(texts_of(content)).strip()


def _is_typed(text: str) -> bool:
    return bool(text) and messages.classify(text)[0] == "prompt"


class _QueueEntry(TypedDict):
    status: Literal["waiting", "removed", "attached"]
    name: str
    typed: bool
    """Whether a person's enqueue line was seen."""
    digest: str
    """Entries are matched by this, since saved text comes back masked."""
    time: str | None
    text: str


def _queued_key(time: str | None, text: str) -> str:
    return "queued:" + digest(time or "", text)


class PromptQueue:
    """Tracks the prompts typed while the agent was working, so that each is stored once.

    Such a prompt is first enqueued. It is then dequeued as an ordinary turn, withdrawn, or absorbed into the
    running turn. An absorbed one shows as an attachment, as a `remove` with that reason, or as both in either
    order. Both are named by the time of enqueueing and the text, which also holds in a copy of the session.
    """

    def __init__(self, state: dict[str, Any]) -> None:
        self._entries: list[_QueueEntry] = state.setdefault("queue", [])

    def enqueue(self, time: str | None, text: str) -> None:
        """Add an entry. Notices take their place in the queue too, but their text is not worth saving."""
        mark = digest(text)
        self._entries[:] = [e for e in self._entries if e["status"] == "waiting" or e["digest"] != mark]
        entry = self._add(time, text)
        if _is_typed(text):
            entry["typed"], entry["text"] = True, text[:_LONGEST_TEXT]

    def withdraw_all(self) -> None:
        self._entries[:] = [entry for entry in self._entries if entry["status"] == "removed"]

    def drop(self, text: str) -> None:
        """Remove an entry that was withdrawn, or for which a line of its own follows."""
        if entry := self._find(text, "waiting", "attached"):
            self._entries.remove(entry)

    def absorb(self, time: str | None, text: str) -> tuple[str, str | None, str] | None:
        """Return the key, time and text of an absorbed prompt, or None if its attachment came first."""
        entry = self._find(text, "waiting", "attached") or (self._add(time, text) if text else None)
        if entry is None:
            return None
        if entry["status"] == "attached":
            self._entries.remove(entry)
            return None
        text = text or entry["text"]
        entry["status"], entry["text"] = "removed", ""
        return entry["name"], entry["time"], text

    def attach(self, time: str | None, text: str) -> str:
        """Return the key that the queue's own lines give to the prompt in an attachment."""
        entry = self._find(text, "waiting", "removed") or self._add(time, text)
        if entry["status"] == "removed":
            self._entries.remove(entry)
        entry["status"], entry["text"] = "attached", ""
        return entry["name"]

    def _find(self, text: str, *statuses: str) -> _QueueEntry | None:
        """Return the oldest entry with this text. Many lines give none: then prompts go before notices."""
        entries = [entry for entry in self._entries if entry["status"] in statuses]
        if text:
            mark = digest(text)
            matches = [entry for entry in entries if entry["digest"] == mark]
        else:
            prompts = [entry for entry in entries if entry["typed"]]
            matches = prompts or [entry for entry in entries if entry["status"] == "waiting"]
        return matches[0] if matches else None

    def _add(self, time: str | None, text: str) -> _QueueEntry:
        entry = _QueueEntry(
            status="waiting",
            name=_queued_key(time, text),
            typed=False,
            digest=digest(text),
            time=time,
            text="",
        )
        self._entries.append(entry)
        del self._entries[:-_MOST_QUEUED]
        return entry
