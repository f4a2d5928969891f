"""Claude.ai's data export. Messages are a list; newer ones also name their parent, and so form a tree."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from tellback.core.records import Message, Record, Unknown
from tellback.readers.base import Sample
from tellback.readers.decoding import Object, as_id, as_object, as_objects, joined_text, text_at
from tellback.readers.exports import ExportReader, branches, conversation_keys
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import describe_call

_WITHOUT_TEXT = frozenset({"token_budget", "image", "flag"})


class ClaudeAiReader(ExportReader):
    tool = "claude-ai"
    messages_field = "chat_messages"
    id_fields = ("uuid", "id")
    start_field = "created_at"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        keys = conversation_keys(sample) or set()
        return b"chat_messages" in keys or cls.starts_with_empty(sample, keys)

    @classmethod
    def entries(cls, conversation: Object) -> Iterator[tuple[str, str | None, Any]]:
        messages: dict[str, Object] = {}
        parents: dict[str, str] = {}
        previous = ""
        for number, message in enumerate(as_objects(conversation["chat_messages"])):
            name = as_id(message.get("uuid"))
            if not name or name in messages:
                name = f"{name}#{number}"
            messages[name], parents[name] = message, as_id(message.get("parent_message_uuid")) or previous
            previous = name
        # Where no message's parent is in the file, the field says nothing about branches.
        if not any(parent in messages for parent in parents.values()):
            parents = dict(zip(messages, ["", *messages], strict=False))
        for name, thread in branches(parents, as_id(conversation.get("current_leaf_message_uuid"))):
            yield name, thread, messages[name]

    def read_entry(self, entry: Object, blank: Message) -> Iterator[Record]:
        blank = replace(blank, timestamp=read_time(entry.get("created_at")))
        yield from check_time("created_at", entry.get("created_at"))
        sender = text_at(entry, "sender")
        if sender == "assistant":
            blank.role, blank.kind = "assistant", "reply"
        elif sender not in ("human", "user"):
            yield Unknown(f"sender:{sender}")
            return
        # `text` repeats the blocks, and is all that older exports have.
        blocks = as_objects(entry.get("content"))
        if all(block.get("type") == "text" and not block.get("text") for block in blocks):
            blocks = [{"type": "text", "text": entry.get("text")}]
        for number, block in enumerate(blocks):
            record = _block(block, replace(blank, key=f"{blank.key}:{number}"))
            if isinstance(record, Unknown) or record.text.strip():
                yield record
        for number, file in enumerate(as_objects(entry.get("attachments"))):
            if text := joined_text([file.get("file_name"), file.get("extracted_content")]):
                yield replace(blank, key=f"{blank.key}:file{number}", kind="injected", text=text)


def _block(block: Object, blank: Message) -> Message | Unknown:
    kind, tool = text_at(block, "type"), text_at(block, "name") or None
    if kind in ("text", "voice_note"):
        return replace(blank, text=text_at(block, "text").strip())
    if kind == "thinking":
        return replace(blank, kind="thinking", text=text_at(block, "thinking"))
    if kind == "tool_use":
        # Its commands and edits ran on the vendor's machines, so they explain nothing in a repository.
        text = describe_call("", as_object(block.get("input")))[0]
        return replace(
            blank, kind="tool_call", text=text, tool_name=tool, call_id=as_id(block.get("id")) or None
        )
    if kind == "tool_result":
        return replace(
            blank,
            role="tool",
            kind="tool_result",
            text=joined_text(block.get("content")),
            tool_name=tool,
            call_id=as_id(block.get("tool_use_id")) or None,
            is_error=block.get("is_error") is True,
        )
    return blank if kind in _WITHOUT_TEXT else Unknown(f"block:{kind}")
