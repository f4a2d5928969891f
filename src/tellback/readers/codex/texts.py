"""Tells what a person typed from what Codex wrote in their name, and unwraps tool output."""

import json
import re

from tellback.core.records import Kind
from tellback.readers.fields import at, items, text_at, texts

_INJECTED = re.compile(
    r"# AGENTS\.md|<(?:environment_context|user_instructions|subagent_notification|turn_aborted|skill"
    r"|user_action|recommended_plugins|user_shell_command|hook_prompt|goal_context"
    r"|codex_internal_context|heartbeat|external_codex_apps_open_page)[ >]"
    r"|Warning: (?:apply_patch was requested via|The maximum number of unified exec)"
)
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


def user_parts(content: object, origins: object) -> list[tuple[Kind, str]]:
    """Recent versions give each part of the content its origin, such as `user.text`."""
    parts: list[tuple[Kind, str]] = []
    typed: list[str] = []
    for text, origin in _with_origins(content, origins):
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
        elif _IMAGE_TAG.fullmatch(text):
            continue
        elif "." in origin and not origin.startswith("user."):
            parts.append(("injected", text))
        else:
            typed.append(text)
    return [*parts, ("prompt", "\n".join(typed).strip())]


def _with_origins(content: object, origins: object) -> list[tuple[str, str]]:
    parts, names = items(content), items(origins)
    pairs = zip(parts, names if len(names) == len(parts) else [""] * len(parts), strict=True)
    return [(text.strip(), text_at(name)) for part, name in pairs for text in texts([part])]


def _replied(text: str) -> list[str]:
    """What the person answered to questions that did not hold the turn up."""
    match = _REPLY.fullmatch(text)
    return texts([text_at(reply, "answer") for reply in items(_from_json(match[2]))]) if match else []


def assistant_parts(content: object) -> list[tuple[Kind, str]]:
    text = "\n".join(texts(content)).strip()
    if (plan := _PLAN.search(text)) and plan[1] is not None:
        return [("reply", (text[: plan.start()] + text[plan.end() :]).strip()), ("plan", plan[1].strip())]
    return [("reply", text)]


def checklist(arguments: object) -> str:
    """The steps of an `update_plan` call."""
    plan = _from_json(arguments)
    steps = at(plan, "plan")
    if not isinstance(steps, list):
        return ""
    lines = (f"- [{'x' if at(s, 'status') == 'completed' else ' '}] {text_at(s, 'step')}" for s in steps)
    return "\n".join([text_at(plan, "explanation"), *lines]).strip()


def result(output: object) -> tuple[str, bool]:
    """The output without its timings, and whether the call failed."""
    text = "\n".join(texts(at(output, "content") or output))
    if text.startswith('{"output":') and at(wrapped := _from_json(text), "metadata"):
        return text_at(wrapped, "output").strip(), bool(at(wrapped, "metadata", "exit_code"))
    if header := _OUTPUT_HEADER.match(text[:20_000]):
        return text[header.end() :].strip(), _FAILED_STATUS.search(header[0]) is not None
    return text.strip(), at(output, "success") is False or _FAILURE.match(text) is not None


def answers(output: str) -> str:
    """What the person answered to `request_user_input`."""
    given = at(_from_json(output), "answers")
    questions = given.values() if isinstance(given, dict) else ()
    return "\n".join(text for question in questions for text in texts(at(question, "answers")))


def _from_json(value: object) -> object:
    try:
        decoded = json.loads(value) if isinstance(value, str) else value
        json.dumps(decoded, ensure_ascii=False).encode()  # half a surrogate pair cannot be stored
    except (ValueError, RecursionError):
        return None
    return decoded
