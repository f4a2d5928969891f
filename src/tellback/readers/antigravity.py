"""Antigravity's transcripts: numbered steps, with no ids and no header."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePath

from msgspec.structs import replace

from tellback.core.records import Message, Record, Session, Title, Unknown, Usage, digest
from tellback.readers.antigravity_calls import decoded_arguments, in_common_terms, read_output
from tellback.readers.base import UUID, BadRecord, Reader, Sample
from tellback.readers.decoding import (
    Object,
    as_id,
    as_object,
    as_objects,
    check_counts,
    count_at,
    decode,
    first_keys,
    text_at,
    write_line,
)
from tellback.readers.metadata import SESSION_FACTS, kept_facts, read_objects
from tellback.readers.paths import as_folder, pure_path
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import fill_call, fill_result

# One conversation's steps, best first: the later two cut long text short.
_LOGS = ("transcript_full.jsonl", "transcript.jsonl", "overview.txt")
_OWN_FOLDER = re.compile(r"/\.gemini/antigravity[^/]*/|/brain/[^/]+/\.system_generated/")
_BRAIN = re.compile(rf"[/\\]brain[/\\]({UUID.pattern})")
_EARLY_STEPS = 50
_TAGS = ("<USER_REQUEST>", "</USER_REQUEST>")
_TITLE = re.compile(r"\{\{ CHECKPOINT 0 \}\}.{0,500}?# USER Objective:\s*([^\n#][^\n]*)", re.DOTALL)
_CHOSEN_MODEL = re.compile(r"`Model Selection` from [^\n]{1,100}? to ([^\n(]{1,100}?)(?: \(|\. )")
# So much of a text is the same in the short transcript and the full one.
_SHARED_START = 200
_CLOCK_SLACK_SECONDS = 10


class AntigravityReader(Reader):
    tool = "antigravity"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        if not sample.records:  # the first line is longer than the sample
            return sample.head.startswith(b'{"') and first_keys(sample.head) >= {
                b"step_index",
                b"source",
                b"type",
            }
        return any(record.keys() >= {"step_index", "source", "type"} for record in sample.records)

    @classmethod
    def is_side_file(cls, path: PurePath) -> bool:
        if not _OWN_FOLDER.search(path.as_posix()):
            return False
        if path.name not in _LOGS or path.parent.name != "logs":
            return True
        return any(Path(path.with_name(better)).exists() for better in _LOGS[: _LOGS.index(path.name)])

    @classmethod
    def extract_side_file(cls, path: Path, name: str) -> bytes | None:
        """Take the id that the log tells further on, and the workspace."""
        facts = {"session_id": _stated_id(path), "cwd": _noted_workspace(path)}
        return write_line(facts) if any(facts.values()) else None

    def read(self, line: bytes) -> Iterator[Record]:
        step = decode(Object, line)
        kind, source, content = (text_at(step, field) for field in ("type", "source", "content"))
        if not kind:
            raise BadRecord("the step has no type")
        yield from check_time("created_at", step.get("created_at"))
        state, timestamp, number = (
            self.log.state,
            read_time(step.get("created_at")),
            count_at(step, "step_index"),
        )
        # Numbers start again in every conversation, so a step is named after its turn's prompt too.
        name = digest(str(number), kind, timestamp or "", content[:_SHARED_START])
        if kind == "USER_INPUT" or "turn" not in state:
            state["turn"], state["calls"] = name, {}
        if "session" not in state:
            yield self._session(name)
        blank = Message(
            key=f"antigravity:{state['turn']}:{name}",
            session_id=state["session"],
            role="system",
            kind="injected",
            text="",
            timestamp=timestamp,
            # Agents that run side by side begin with the same step, and so with the same key.
            uuid=f"{state['began']}#{number}" if state.get("began") and timestamp else None,
            replaces=self.log.path.name == _LOGS[0],
        )
        if kind == "USER_INPUT":
            records = self._input(content, replace(blank, role="user"), is_typed=source == "USER_EXPLICIT")
        elif kind == "PLANNER_RESPONSE":
            records = self._response(step, number, replace(blank, role="assistant"))
        elif source == "MODEL" or (kind == "ERROR_MESSAGE" and str(number) in state["calls"]):
            records = self._result(step, number, replace(blank, role="tool", kind="tool_result"))
        else:
            records = _notice(step, blank)
        yield from (record for record in records if not isinstance(record, Message) or record.text)

    def _session(self, first_step: str) -> Session:
        state, folder = self.log.state, _conversation_folder(self.log.path)
        facts = kept_facts(self.log, SESSION_FACTS)
        own = folder.name if folder else text_at(facts, "session_id")
        # A copy or a fork in another folder still tells where the conversation began.
        began = UUID.match(text_at(facts, "session_id") or own)
        state["began"] = began[0] if began else None
        state["session"], state["cwd"] = own or f"antigravity-{first_step}", as_folder(facts.get("cwd"))
        return Session(
            session_id=state["session"], cwd=state["cwd"], project=None if state["cwd"] else self.tool
        )

    def _input(self, content: str, blank: Message, *, is_typed: bool) -> Iterator[Record]:
        typed, added = _split_prompt(content) if is_typed else ("", content.strip())
        if chosen := _CHOSEN_MODEL.search(added):
            self.log.state["model"] = chosen[1].lower().replace(" ", "-")
        yield replace(blank, kind="prompt", text=typed)
        yield replace(blank, key=f"{blank.key}:added", text=added)

    def _response(self, step: Object, number: int, blank: Message) -> Iterator[Record]:
        state = self.log.state
        messages = [
            replace(
                blank, key=f"{blank.key}:thinking", kind="thinking", text=text_at(step, "thinking").strip()
            ),
            replace(blank, kind="reply", text=text_at(step, "content").strip()),
        ]
        # The results are the next steps, in the order of the calls.
        for result, call in enumerate(as_objects(step.get("tool_calls")), number + 1):
            name = state["calls"][str(result)] = text_at(call, "name") or "unknown"
            known_as, arguments = in_common_terms(name, decoded_arguments(as_object(call.get("args"))))
            cwd = None if arguments.get("cwd") else state["cwd"]  # a command's own folder is absolute
            message = fill_call(replace(blank, key=f"{blank.key}:{result}"), known_as, arguments, cwd)
            messages.append(replace(message, tool_name=name, call_id=self._call_id(result)))
            if not state["cwd"] and _is_workspace(message.cwd):
                state["cwd"] = message.cwd
                yield Session(session_id=blank.session_id, cwd=message.cwd)
        yield from messages
        sent, cached = count_at(step, "input_tokens"), count_at(step, "cache_read_tokens")
        usage = Usage(
            key=f"{blank.key}:usage:{sent}:{cached}",  # another project may have the same step
            session_id=blank.session_id,
            model=text_at(step, "model") or state.get("model") or "unknown",
            timestamp=blank.timestamp,
            input=sent,
            output=count_at(step, "output_tokens"),
            cache_read=cached,
            message_key=next((message.key for message in messages if message.text), None),
        )
        if usage.input or usage.output or usage.cache_read:
            yield usage
        yield from check_counts(step)

    def _result(self, step: Object, number: int, message: Message) -> Iterator[Record]:
        name = self.log.state["calls"].pop(str(number), None) or step["type"].lower()
        output, failed = read_output(text_at(step, "content"), is_command=name == "run_command")
        message.text = output or text_at(step, "error").strip()
        failed |= bool(step.get("error") or step.get("exit_code")) or step.get("status") == "ERROR"
        yield from fill_result(
            message, name, self._call_id(number), failed or step["type"] == "ERROR_MESSAGE"
        )

    def _call_id(self, result_step: int) -> str:
        return digest(self.log.state["turn"], str(result_step))


def _notice(step: Object, blank: Message) -> Iterator[Record]:
    """Yield what Antigravity told its model, which includes the commands that the person ran."""
    text = (text_at(step, "content") or text_at(step, "error")).strip()
    if not text_at(step, "source").startswith(("SYSTEM", "USER")):
        yield Unknown(step["type"])
    # The first checkpoint comes after one turn, and only repeats the prompt under a title.
    elif step["type"] == "CHECKPOINT" and not text.startswith("{{ CHECKPOINT 0 }}"):
        yield replace(blank, role="assistant", kind="summary", text=text)
    else:
        yield replace(blank, text=text)
        if title := _TITLE.match(text):
            yield Title(text=title[1].strip(), session_id=blank.session_id)


def _split_prompt(content: str) -> tuple[str, str]:
    """Return what the person typed, and what Antigravity put around it."""
    before, opened, rest = content.partition(_TAGS[0])
    if not opened:
        return content.strip(), ""
    typed, closed, after = rest.rpartition(_TAGS[1])
    return (typed.strip(), (before + after).strip()) if closed else (rest.strip(), before.strip())


def _conversation_folder(log: PurePath) -> PurePath | None:
    """Return the `<id>` folder of `brain/<id>/.system_generated/logs/transcript.jsonl`."""
    return log.parents[2] if log.parts[-3:-1] == (".system_generated", "logs") else None


def _stated_id(log: Path) -> str | None:
    """Return the conversation's id from the first checkpoint, which says where the whole log lies."""
    checkpoints = (
        step for step in islice(read_objects(log), _EARLY_STEPS) if step.get("type") == "CHECKPOINT"
    )
    _, heading, places = text_at(next(checkpoints, None), "content").rpartition("# Conversation Logs")
    return named[1] if heading and (named := _BRAIN.search(places)) else None


def _noted_workspace(log: Path) -> str | None:
    """Return the workspace from the CLI's history of prompts, which is about every project."""
    if not (folder := _conversation_folder(log)):
        return None
    history = Path(folder.parent.parent, "history.jsonl")
    prompts = _history(history, history.stat().st_mtime_ns) if history.is_file() else []
    found = [each for each in prompts if each.get("conversationId") == folder.name]
    if not found:  # a conversation has no id yet when its first prompt is noted
        first = next(read_objects(log), {})
        found = [each for each in prompts if "conversationId" not in each and _is_same_prompt(each, first)]
    return text_at(found[0], "workspace") if found else None


def _is_workspace(cwd: str | None) -> bool:
    """Return whether a command's folder may be a project, rather than Antigravity's scratch folder."""
    folder = pure_path(as_folder(cwd) or "")
    return folder.is_absolute() and not _OWN_FOLDER.search(folder.as_posix())


@lru_cache(maxsize=1)  # each new log asks
def _history(path: Path, modified: int) -> list[Object]:
    return list(read_objects(path))


def _is_same_prompt(noted: Object, step: Object) -> bool:
    if text_at(noted, "display").strip() != _split_prompt(text_at(step, "content"))[0]:
        return False
    times = [read_time(as_id(time)) for time in (noted.get("timestamp"), step.get("created_at"))]
    moments = [datetime.fromisoformat(time).timestamp() for time in times if time]
    return len(moments) == len(times) and max(moments) - min(moments) <= _CLOCK_SLACK_SECONDS
