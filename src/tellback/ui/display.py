"""Text for people and models, shared by the front ends. Whatever comes from a log goes through `safe`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import zip_longest

import msgspec

from tellback.core.records import DIALOGUE_KINDS, KINDS
from tellback.core.results import Hit, Message, Recap, Rule, Session, Transcript, Usage
from tellback.core.text import COLOUR, counted

SHORT_LINES = 8
SHORT_CHARACTERS = 600
QUESTION_TOOLS = ("AskUserQuestion", "request_user_input")
_COMMITS_NAMED = 3
_SUBJECT_CHARACTERS = 100
_HASH = re.compile(r"^[0-9a-f]{7,40} ")
_FILES_NAMED = 2
_KIND_NAMES = {
    "reply": ("reply", "replies"),
    "summary": ("summary", "summaries"),
    "thinking": ("piece of thinking", "pieces of thinking"),
    "tool_call": ("tool call", "tool calls"),
    "tool_result": ("tool output", "tool outputs"),
    "injected": ("injected text", "injected texts"),
}

# What moves a cursor or reorders a line, and halves of surrogate pairs, which cannot be encoded.
_UNSAFE_ABOVE_C0 = r"\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE = re.compile(rf"[\x00-\x08\x0b-\x1f{_UNSAFE_ABOVE_C0}]")
_UNSAFE_IN_JSON = re.compile(f"[{_UNSAFE_ABOVE_C0}]")
_HTML_OR_IMAGE = re.compile(r"<[A-Za-z/!?]|!\[")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>&#|~]")

FROM_THE_COMMIT = "From the commit's own message"
NO_EVIDENCE = "No indexed conversation shows any part in this."
REASON_LABELS = {"prompt": "Asked", "plan": "Planned", "proposal": "Proposed", "explanation": "Explained"}


def safe(text: str) -> str:
    """Return text that a terminal only prints: colour codes are dropped, and other controls spelled out."""
    text = COLOUR.sub("", text).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """Return safe text that cannot start a line of its own: for titles, names and paths."""
    return safe(text).replace("\n", " ").replace("\t", " ").strip()


def safe_json(value: object, *, ascii_only: bool = False) -> str:
    """Return JSON that decodes to exactly `value`, with whatever `safe` would change as an escape."""
    if not ascii_only:
        with suppress(UnicodeEncodeError):  # a file name that is not valid in its encoding
            text = msgspec.json.encode(value).decode()
            return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))


def dollars(cost: float | None, *, partial: bool = False) -> str:
    """Format a cost. A `partial` one leaves out unpriced responses; a small one never reads as free."""
    if cost is None:
        return "unpriced" if partial else "-"
    amount = "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"
    return amount + "+" * partial


def usage_cost(usage: Usage) -> str:
    return dollars(usage.cost, partial=usage.unpriced_responses > 0)


def rounded(count: int) -> str:
    """Format a count as three digits and a letter, from 10,000 on."""
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995 and count >= 10_000:
            return f"{count / size:.3g}{unit}"
    return f"{count:,}"


def message_counts(by_kind: dict[str, int]) -> list[str]:
    """Return phrases such as "3 replies"."""
    return [_counted_kind(kind, by_kind[kind]) for kind in KINDS if kind in by_kind]


def _counted_kind(kind: str, number: int) -> str:
    one, several = _KIND_NAMES.get(kind, (kind, f"{kind}s"))
    return f"{number:,} {one if number == 1 else several}"


def rules_markdown(rules: Iterable[Rule]) -> str:
    """Return a list to paste into CLAUDE.md or AGENTS.md."""
    return "\n".join(dict.fromkeys(f"- {one_line(rule.text)}" for rule in rules))


def origin(item: Hit | Session) -> str:
    """Say who pushed it to the team index, and from where."""
    return one_line(f"{item.owner} on {item.host}")


def origin_notes(hits: Iterable[Hit]) -> list[str]:
    """Say whose each of the team's passages is, as a citation names only the agent."""
    notes = {hit.agent: one_line(f"{hit.agent} is from {origin(hit)}.") for hit in hits if hit.owner}
    return list(notes.values())


def local_time(timestamp: str | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """Format a stored time in this machine's zone. It is empty if there is none."""
    try:
        return datetime.fromisoformat(timestamp).astimezone().strftime(pattern) if timestamp else ""
    except (ValueError, OverflowError, OSError):
        return ""


def speaker(message: Message) -> str:
    """Say who said it. The kind decides, as logs file tool output, reminders and summaries under `user`."""
    if message.kind == "prompt":
        return "Task for subagent" if message.thread else "User"
    if message.kind == "reply":
        return "Subagent" if message.thread else "Assistant"
    return kind_label(message) + (" (subagent)" if message.thread else "")


def kind_label(message: Message) -> str:
    """Name a message that is no prompt or reply, such as "Thinking" or "Bash result"."""
    if message.kind == "tool_call":
        return one_line(f"{message.tool_use or 'Tool'} call")
    if message.kind == "tool_result":
        return one_line(f"{message.tool_use or 'Tool'} {'error' if message.is_error else 'result'}")
    return "Injected text" if message.kind == "injected" else message.kind.capitalize()


def body(message: Message, *, full: bool) -> tuple[str, str]:
    """Return a message's safe text, and a note on what was left out. Dialogue is never shortened."""
    text = safe(message.content).strip("\n").rstrip()
    if full or message.kind in DIALOGUE_KINDS:
        return text, ""
    start = "\n".join(text[:SHORT_CHARACTERS].split("\n")[:SHORT_LINES])
    left_out = len(text) - len(start)
    return start, f"shortened: {counted(left_out, 'more character')}" if left_out else ""


def session_title(session: Session) -> str:
    return one_line(session.title or "") or "Untitled session"


def session_facts(session: Session) -> str:
    facts = [session.agent, session.branch, session.tool, local_time(session.created_at)]
    return " · ".join(one_line(fact) for fact in facts if fact)


def message_range(transcript: Transcript) -> str:
    """Say how much of the session this is, such as "messages 3 to 9 of 40"."""
    shown, total = len(transcript.messages), transcript.session.messages
    if shown in (0, total):
        return counted(shown, "message")
    if shown == 1:
        return f"message {transcript.offset + 1:,} of {total:,}"
    return f"messages {transcript.offset + 1:,} to {transcript.offset + shown:,} of {total:,}"


def duration(seconds: int) -> str:
    hours, minutes = divmod(max(round(seconds / 60), 1), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def recap_facts(recap: Recap) -> list[str]:
    """Return a session's tool, branch, length, cost, files and commits, where it has them."""
    started = local_time(recap.active_from, "%Y-%m-%d")
    names = [path.rpartition("/")[2] for path in recap.files]
    facts = (
        recap.tool,
        *recap.branches[-1:],
        recap.active_seconds and duration(recap.active_seconds),
        started != local_time(recap.active_until, "%Y-%m-%d") and f"since {started}",
        recap.cost and dollars(recap.cost, partial=recap.unpriced_responses > 0),
        ", ".join(names) if len(names) <= _FILES_NAMED else counted(len(names), "file"),
        recap.commits and counted(len(recap.commits), "commit"),
    )
    return [str(fact) for fact in facts if fact]


def recap_quotes(recap: Recap) -> tuple[str, dict[str, str]]:
    """Return a heading, and the quotations by their labels. A title that one repeats gives way to `asked`."""
    title, asked, later = session_title(recap), one_line(recap.asked or ""), one_line(recap.last_asked or "")
    is_repeated = any(request.startswith(title.removesuffix("…")) for request in (asked, later))
    quotes = {
        "Asked": "" if is_repeated else asked,
        "Earlier": one_line(recap.main_result or ""),
        "Later": later,
        "Committed": _subjects(recap.commits),
        "Stopped at" if recap.stopped_midway else "Ended": one_line(recap.ended or "(no reply)"),
    }
    return asked if is_repeated else title, {label: text for label, text in quotes.items() if text}


def _subjects(commits: list[str]) -> str:
    """Return the subjects of the last commits, which often say best what was done. Each comes once."""
    subjects = list(dict.fromkeys(_HASH.sub("", one_line(commit)) for commit in commits))
    last = [subject[:_SUBJECT_CHARACTERS] for subject in subjects[-_COMMITS_NAMED:]]
    return " · ".join(["…", *last] if len(subjects) > len(last) else last)


def without_repeated_answers(transcript: Transcript) -> Iterator[Message]:
    """Yield the messages, but for a question's result: the person's answer follows it as a prompt."""
    for message, after in zip_longest(transcript.messages, transcript.messages[1:]):
        is_answer = message.kind == "tool_result" and message.tool_use in QUESTION_TOOLS
        is_repeated = after and after.kind == "prompt" and after.jsonl_line == message.jsonl_line
        if not (is_answer and is_repeated) or message.id == transcript.focus:
            yield message


def transcript_markdown(transcript: Transcript, *, full: bool = False) -> str:
    """Format it as Markdown. Each body stands in a quote or a fence, which nothing in it can end."""
    session = transcript.session
    about = f"{session_facts(session)} · {session_range(transcript)}"
    blocks = [f"# {_escaped(session_title(session))}", _escaped(about)]
    for message in without_repeated_answers(transcript):
        text, note = body(message, full=full or message.id == transcript.focus)
        # Dialogue keeps its own formatting, unless a viewer might run or load something in it.
        keeps_format = message.kind in DIALOGUE_KINDS and not _HTML_OR_IMAGE.search(text)
        blocks.append(f"## {_escaped(_heading(message, transcript))}")
        blocks.append(_quoted(text) if keeps_format else _fenced(text, message))
        if note:
            blocks.append(f"*{note}*")
    return "\n\n".join(blocks)


def session_range(transcript: Transcript) -> str:
    return f"session {one_line(transcript.session.session_id)} · {message_range(transcript)}"


def _heading(message: Message, transcript: Transcript) -> str:
    mark = "this message" if message.id == transcript.focus else ""
    return " · ".join(part for part in (speaker(message), local_time(message.timestamp), mark) if part)


def _escaped(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def _fenced(text: str, message: Message) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    action = message.tool_action if message.kind == "tool_call" else None
    language = {"shell": "sh", "edit": "diff"}.get(action or "", "text")
    return f"{fence}{language}\n{text}\n{fence}"
