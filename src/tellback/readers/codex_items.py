"""The fields of a Codex line, and the texts in its items: what was typed, injected, planned or returned.

Only these fields are decoded, and any JSON type is taken for each.
"""

import re
from typing import Any

from msgspec import Raw, Struct

from tellback.core.records import Kind
from tellback.readers.decoding import at, from_json, items, joined_text, text_at, texts_in

_INJECTED = re.compile(
    r"# AGENTS\.md|<(?:environment_context|user_instructions|subagent_notification|turn_aborted|skill"
    r"|user_action|recommended_plugins|user_shell_command|hook_prompt|goal_context"
    r"|codex_internal_context|heartbeat|external_codex_apps_open_page)[ >]"
    r"|Warning: (?:apply_patch was requested via|The maximum number of unified exec)"
)
_STATED_FOLDER = re.compile(r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)")
_IMAGE_TAG = re.compile(r"</?image(?: [^>\n]*)?>")
_COMPACTION = "Another language model started to solve this problem"
_EDITOR_CONTEXT = (
    "# Context from my IDE setup",
    "# Files mentioned by the user",
    "# In app browser",
    "<in-app-browser-context",
)
_REQUEST = re.compile(r"## My request(?: for Codex)?:")
_REPLY = re.compile(r"<(send_user_message_question_reply)>(.*)</\1>", re.DOTALL)
# A plan without an end takes the rest, so that the rest is not searched again.
_PLAN = re.compile(r"^<proposed_plan>(?:(.*?)</proposed_plan>|.*)", re.DOTALL | re.MULTILINE)

_OUTPUT_HEADER = re.compile(
    r"(?:Command: .*?\n)??(?:(?:Chunk ID:|Wall time|Exit code:|Process (?:exited|running)|Script [a-z]+"
    r"|Original token count:|Total output lines:)[^\n]*\n){1,10}Output:\n?",
    re.DOTALL,
)
_FAILED_STATUS = re.compile(r"^(?:(?:Exit code:|Process exited with code) -?[1-9]|Script failed)", re.M)
_FAILURE = re.compile(
    r"\w+ (?:verification )?failed\b|failed (?:to|in) |aborted\b|(?:exec command|patch) rejected"
    r"|execution error|unsupported call"
)


class Line(Struct, gc=False):
    type: Any = None
    timestamp: Any = None
    payload: Raw = Raw(b"{}")


class Event(Struct, gc=False):
    """An `event_msg`, a `turn_context` or a `token_usage_record`."""

    type: Any = None
    turn_id: Any = None
    started_at: Any = None
    model: Any = None
    cwd: Any = None
    info: Any = None
    thread_name: Any = None
    num_turns: Any = None
    thread_settings: Any = None
    response_id: Any = None
    usage: Any = None


class Item(Struct, gc=False):
    """A `response_item`, a `compacted`, or a `realtime_item`, which is one step of a voice call."""

    type: Any = None
    id: Any = None
    role: Any = None
    phase: Any = None
    content: Any = None
    summary: Any = None
    name: Any = None
    call_id: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    internal_chat_message_metadata_passthrough: Any = None
    message: Any = None
    realtime_session_id: Any = None
    text: Any = None
    channels: Any = None


def user_parts(content: object, origins: object) -> list[tuple[Kind, str]]:
    """Split a user message into what Codex wrote in the person's name and what they typed.

    Recent versions give each part of the content its origin, such as `user.text`.
    """
    parts: list[tuple[Kind, str]] = []
    typed: list[str] = []
    given = items(content)
    names = items(origins) if len(items(origins)) == len(given) else [""] * len(given)
    for part, origin in zip(given, map(text_at, names), strict=True):
        text = joined_text([part]).strip()
        if _INJECTED.match(text):
            parts.append(("injected", text))
        elif text.startswith(_COMPACTION):
            parts.append(("summary", text))
        elif text.startswith(_EDITOR_CONTEXT):
            context, *request = _REQUEST.split(text, maxsplit=1)
            parts.append(("injected", context.strip()))
            typed += map(str.strip, request)
        elif words := _replied(text):
            parts.append(("injected", text))
            typed += words
        elif not text or _IMAGE_TAG.fullmatch(text):
            continue
        elif "." in origin and not origin.startswith("user."):
            parts.append(("injected", text))
        else:
            typed.append(text)
    return [*parts, ("prompt", "\n".join(typed).strip())]


def stated_folder(content: object) -> str | None:
    """Return the working directory that Codex tells its model, which is all that early logs say of it."""
    match = _STATED_FOLDER.match("\n".join(texts_in(content)).strip())
    return match[1].strip() if match else None


def _replied(text: str) -> list[str]:
    """Return what the person answered to questions that did not hold the turn up."""
    match = _REPLY.fullmatch(text)
    return texts_in([text_at(reply, "answer") for reply in items(from_json(match[2]))]) if match else []


def assistant_parts(content: object) -> list[tuple[Kind, str]]:
    """Split an assistant message into its reply and the plan that it proposes, if any."""
    text = "\n".join(texts_in(content)).strip()
    if (plan := _PLAN.search(text)) and plan[1] is not None:
        return [("reply", (text[: plan.start()] + text[plan.end() :]).strip()), ("plan", plan[1].strip())]
    return [("reply", text)]


def checklist(arguments: object) -> str:
    """Return the steps of an `update_plan` call as a Markdown list."""
    plan = from_json(arguments)
    steps = at(plan, "plan")
    if not isinstance(steps, list):
        return ""
    lines = (f"- [{'x' if at(s, 'status') == 'completed' else ' '}] {text_at(s, 'step')}" for s in steps)
    return "\n".join([text_at(plan, "explanation"), *lines]).strip()


def tool_output(output: object) -> tuple[str, bool]:
    """Return a tool's output without its timings, and whether the call failed."""
    text = "\n".join(texts_in(at(output, "content") or output))
    if text.startswith('{"output":') and at(wrapped := from_json(text), "metadata"):
        return text_at(wrapped, "output").strip(), bool(at(wrapped, "metadata", "exit_code"))
    if header := _OUTPUT_HEADER.match(text[:20_000]):
        return text[header.end() :].strip(), _FAILED_STATUS.search(header[0]) is not None
    return text.strip(), at(output, "success") is False or _FAILURE.match(text) is not None


def user_answers(output: str) -> str:
    """Return what the person answered to `request_user_input`."""
    given = at(from_json(output), "answers")
    questions = given.values() if isinstance(given, dict) else ()
    return "\n".join(text for question in questions for text in texts_in(at(question, "answers")))
