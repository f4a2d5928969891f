"""ChatGPT's data export. A conversation is a tree of nodes, and `current_node` ends the branch last seen."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from tellback.core.records import Kind, Message, Record, Role, Unknown
from tellback.readers.base import Sample
from tellback.readers.decoding import Object, as_id, as_object, as_objects, at, items, joined_text, text_at
from tellback.readers.exports import ExportReader, branches, conversation_keys, is_zip
from tellback.readers.timestamps import check_time, read_time
from tellback.readers.tool_calls import describe_call

# The fields that hold the text of each `content_type`.
_TEXT_FIELDS = {
    "text": ("parts",),
    "multimodal_text": ("parts",),
    "code": ("text",),
    "execution_output": ("text",),
    "system_error": ("name", "text"),
    "tether_quote": ("title", "url", "text"),
    "sonic_webpage": ("title", "url", "text"),
    "tether_browsing_display": ("result", "summary"),
    "user_editable_context": ("user_profile", "user_instructions"),
    "model_editable_context": ("model_set_context",),
    "thoughts": (),
    "reasoning_recap": (),
    "computer_output": (),
}
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【[\\d:]+†[^【】]*】")


class ChatGptReader(ExportReader):
    tool = "chatgpt"
    messages_field = "mapping"
    id_fields = ("conversation_id", "id")
    start_field = "create_time"

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        keys = conversation_keys(sample)
        if keys is None or b"chat_messages" in keys:
            return False
        if b"mapping" in keys:
            return (
                any(mark in keys for mark in (b"create_time", b"current_node")) or b'"author"' in sample.head
            )
        if cls.starts_with_empty(sample, keys):
            return True
        # A damaged or empty export does not say whose it is, but someone has to explain it.
        if is_zip(sample):
            return not keys
        return sample.path.name == "conversations.json" and sample.head.strip() == b"[]"

    @classmethod
    def entries(cls, conversation: Object) -> Iterator[tuple[str, str | None, Any]]:
        nodes = as_object(conversation["mapping"])
        parents = {name: as_id(as_object(node).get("parent")) for name, node in nodes.items()}
        for name, node in nodes.items():  # some exports link a node only one way
            for child in map(as_id, items(at(node, "children"))):
                if parents.get(child) == "":
                    parents[child] = name
        for name, thread in branches(parents, as_id(conversation.get("current_node"))):
            yield name, thread, nodes[name]

    def read_entry(self, entry: Object, blank: Message) -> Iterator[Record]:
        message = as_object(entry.get("message"))
        if not (content := as_object(message.get("content"))):
            return
        content_type = text_at(content, "content_type") or "text"
        if content_type not in _TEXT_FIELDS:
            yield Unknown(f"content:{content_type}")
        role, kind = _role_and_kind(message, content_type)
        text = _text(content, content_type)
        if kind != "tool_call" and role != "user":
            text = _CITATION.sub("", _ENTITY.sub(r"\1", text))
        yield from check_time("create_time", message.get("create_time"))
        # An undated message follows the one before it, and the first follows the conversation's start.
        timestamp = read_time(message.get("create_time") or None) or self.log.state.get("time")
        self.log.state["time"] = timestamp
        found = replace(blank, role=role, kind=kind, text=text.strip(), timestamp=timestamp)
        if kind == "tool_call":
            found.tool_name, found.call_id = text_at(message, "recipient"), blank.uuid
            found.text = describe_call("", found.text)[0]
        elif kind == "tool_result":
            found.tool_name = text_at(message, "author", "name") or None
            found.call_id = as_id(entry.get("parent")) or None
            found.is_error = content_type == "system_error"
        if found.text:
            yield found
        attachments = as_objects(at(message, "metadata", "attachments"))
        if names := "\n".join(filter(None, (text_at(file, "name") for file in attachments))):
            yield replace(found, key=f"{blank.key}:files", kind="injected", text=names)


def _role_and_kind(message: Object, content_type: str) -> tuple[Role, Kind]:
    role, metadata = at(message, "author", "role"), as_object(message.get("metadata"))
    is_context = content_type.endswith("_context") or metadata.get("is_visually_hidden_from_conversation")
    if role == "user":
        return "user", "injected" if is_context or metadata.get("is_user_system_message") else "prompt"
    if role == "tool":
        # The first reasoning models thought aloud as a tool with this name.
        is_thought = at(message, "author", "name") == "a8km123"
        return ("assistant", "thinking") if is_thought else ("tool", "tool_result")
    if role != "assistant":
        return "system", "injected"
    if content_type == "thoughts":
        return "assistant", "thinking"
    if text_at(message, "recipient") not in ("", "all"):
        return "assistant", "tool_call"
    return "assistant", "injected" if is_context else "reply"


def _text(content: Object, content_type: str) -> str:
    if content_type == "thoughts":
        thoughts = as_objects(content.get("thoughts"))
        values = [thought.get(field) for thought in thoughts for field in ("summary", "content")]
    else:
        values = [content.get(field) for field in _TEXT_FIELDS.get(content_type, ("parts", "text"))]
    return "\n".join(filter(None, map(joined_text, values)))
