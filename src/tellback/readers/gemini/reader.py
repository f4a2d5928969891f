"""Reads a chat line by line. The old format, one document, is first unpacked into the new."""

from collections.abc import Iterator
from pathlib import Path, PurePath

from tellback.core.records import Kind, Message, Record, Role, Session, Title, Unknown, Usage, digest
from tellback.readers.base import BadRecord, Part, Reader, Sample
from tellback.readers.decoding import decode
from tellback.readers.fields import at, check_counts, count_at, items, text_at, texts
from tellback.readers.gemini import entries, layout
from tellback.readers.gemini.entries import ENTRY, Call, Entry
from tellback.readers.loose_json import first_keys, is_array_or_indented, read_object, write_line
from tellback.readers.streams import read_document
from tellback.readers.tool_calls import fill_call
from tellback.readers.written_paths import as_folder
from tellback.readers.written_times import check_time, read_time


class GeminiReader(Reader):
    tool = "gemini"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        if ".jsonl" in sample.path.suffixes and is_array_or_indented(sample.head):
            return False
        keys = first_keys(sample.head) if sample.head.lstrip().startswith(b"{") else set()
        # With its keys sorted, a chat's messages come first and hide the rest.
        is_in_place = b"messages" in keys and sample.path.match("chats/session-*.json")
        return is_in_place or keys >= {b"sessionId", b"projectHash"}

    @classmethod
    def standard_folders(cls) -> list[Path]:
        return [layout.home() / "tmp", layout.sandbox_home() / "tmp"]

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        return layout.is_side_file(path)

    @classmethod
    def side_folder(cls, path: Path) -> Path | None:
        return layout.side_folder(path)

    @classmethod
    def unpack(cls, sample: Sample) -> Iterator[Part] | None:
        is_lines = sample.records and "sessionId" in sample.records[0] and "messages" not in sample.records[0]
        return None if is_lines or ".jsonl" in sample.path.suffixes else iter([_unpacked(sample.path)])

    def read(self, line: bytes) -> Iterator[Record]:
        entry = decode(ENTRY, line)
        if entry.type is not None:
            yield from self._entry(entry)
        elif header := entry if entry.session_id else entry.changes:
            yield from self._header(header)
        elif entry.rewind_to is None and not entry.patch:
            # A rewind or a patch only cuts down what the model is sent. It was still said, and paid for.
            yield Unknown("untyped")

    @property
    def _own_id(self) -> str:
        return str(self.log.state.get("id") or self.log.path.name.partition(".")[0])

    @property
    def _session_id(self) -> str:
        return layout.parent_session(self.log.path) or self._own_id

    @property
    def _thread(self) -> str | None:
        is_subagent = self.log.state.get("subagent") or layout.parent_session(self.log.path)
        return self._own_id if is_subagent else None

    def _header(self, header: Entry) -> Iterator[Record]:
        state = self.log.state
        if text_at(header.session_id) and "id" not in state:
            state["id"], state["subagent"] = header.session_id, header.kind == "subagent"
            project_hash = text_at(header.project_hash)
            state["hash"] = list(project_hash[:64].encode())  # as text it could be masked as a key
            yield from self._place(layout.registered_root(self.log, project_hash))
            if "cwd" not in state:  # no other line names the session, and `forget` goes by its name
                yield Session(session_id=self._session_id)
        yield from self._place(text_at(header.project_root))
        for entry in header.messages or ():
            for record in self._entry(entry):
                # A history that is written anew has its long results cut down.
                if isinstance(record, Message) and record.kind == "tool_result":
                    record.replaces = False
                yield record
        if text_at(header.summary) and not self._thread:
            yield Title(text=header.summary, session_id=self._session_id)

    def _place(self, cwd: str | None) -> Iterator[Session]:
        if as_folder(cwd) and "cwd" not in self.log.state:
            self.log.state["cwd"] = cwd
            yield Session(session_id=self._session_id, cwd=cwd)

    def _find_place(self, entry: Entry) -> Iterator[Session]:
        state = self.log.state
        project_hash = bytes(state.get("hash", ())).decode(errors="replace")
        injected = entries.user_texts(entry)["injected"] if entry.type == "user" else ""
        stated = layout.stated_root(injected.partition("--- Content from")[0])
        yield from self._place(stated or layout.hashed_root(entries.paths(entry), project_hash))
        if "cwd" not in state and not state.get("named"):
            state["named"] = True
            yield Session(
                session_id=self._session_id, project=layout.project_name(self.log.path, project_hash)
            )

    def _entry(self, entry: Entry) -> Iterator[Record]:
        if "cwd" not in self.log.state:
            yield from self._find_place(entry)
        yield from check_time("timestamp", entry.timestamp)
        name = text_at(entry.id) or digest(text_at(entry.timestamp), text_at(entry.type))
        if entry.type == "user":
            yield from self._said(entry, name, "user", entries.user_texts(entry))
            yield from self._returned_results(entry)
        elif entry.type == "gemini":
            messages = list(self._said(entry, name, "assistant", entries.model_texts(entry)))
            for index, call in enumerate(entry.tool_calls or ()):
                call.id = text_at(call.id) or f"{name}:{index}"
                messages += [self._call(entry, call), *self._result(entry, call)]
            yield from messages
            yield from self._usage(entry, name, messages)
        elif entry.type in ("info", "warning", "error"):
            yield from self._said(entry, name, "system", {"injected": "\n".join(texts(entry.content))})
        else:
            yield Unknown(text_at(entry.type) or "untyped")

    def _said(self, entry: Entry, name: str, role: Role, found: dict[Kind, str]) -> Iterator[Message]:
        for kind, text in found.items():
            if text:
                is_from_parent = kind == "prompt" and self._thread
                yield self._message(
                    entry, f"{name}:{kind}", role, "injected" if is_from_parent else kind, text
                )

    def _call(self, entry: Entry, call: Call) -> Message:
        message = self._message(entry, f"{call.id}:call", "assistant", "tool_call", "")
        message.call_id = call.id
        return fill_call(message, text_at(call.name) or "unknown", call.args, self.log.state.get("cwd"))

    def _result(self, entry: Entry, call: Call) -> Iterator[Message]:
        text, is_error = entries.result(call)
        if text or is_error:
            message = self._message(entry, f"{call.id}:result", "tool", "tool_result", text or "Error")
            message.tool_name, message.call_id, message.is_error = text_at(call.name), call.id, is_error
            message.timestamp = read_time(call.timestamp) or message.timestamp
            yield message

    def _returned_results(self, entry: Entry) -> Iterator[Message]:
        """Results also go back to the model as a user's message, which says less about them."""
        for part in items(entry.content):
            if call_id := text_at(part, "functionResponse", "id"):
                call = Call(id=call_id, name=at(part, "functionResponse", "name"), result=part)
                for message in self._result(entry, call):
                    message.replaces = False
                    yield message

    def _usage(self, entry: Entry, name: str, messages: list[Message]) -> Iterator[Record]:
        yield from check_counts(entry.tokens)
        sent = count_at(entry.tokens, "input") + count_at(entry.tokens, "tool")
        output = count_at(entry.tokens, "output") + count_at(entry.tokens, "thoughts")
        cached = count_at(entry.tokens, "cached")
        if sent or output:
            visible = (message.key for message in messages if message.kind in ("reply", "tool_call"))
            yield Usage(
                key=f"gemini:{self._own_id}:{name}",
                session_id=self._session_id,
                model=text_at(entry.model) or "unknown",
                timestamp=read_time(entry.timestamp),
                input=max(sent - cached, 0),
                output=output,
                cache_read=cached,
                message_key=next(visible, None),
            )

    def _message(self, entry: Entry, name: str, role: Role, kind: Kind, text: str) -> Message:
        return Message(
            key=f"gemini:{self._own_id}:{name}",
            session_id=self._session_id,
            role=role,
            kind=kind,
            text=text,
            timestamp=read_time(entry.timestamp),
            uuid=text_at(entry.id) or None,
            replaces=True,
            thread=self._thread,
        )


def _unpacked(path: Path) -> Part:
    document = read_object(read_document(path))
    if not (session_id := text_at(document, "sessionId")):
        raise BadRecord("a chat without a session id")
    messages = items(document.pop("messages", None))
    document.pop("lastUpdated", None)  # it would make the header news each time
    arguments = (at(call, "args") for message in messages for call in items(at(message, "toolCalls")))
    paths = entries.paths(Entry(tool_calls=[Call(args=given) for given in arguments]))
    if root := layout.hashed_root(paths, text_at(document, "projectHash")):
        document["projectRoot"] = root
    return Part(session_id, b"".join(write_line(line, sort=False) for line in (document, *messages)))
