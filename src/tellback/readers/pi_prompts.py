"""Tells what a person typed from what Pi and OpenClaw put around it, or wrote in the person's name."""

import re

_SKILL = re.compile(r'<skill name="([^"\n]+)" location="[^"\n]*">\n.*?\n</skill>', re.DOTALL)
_BEFORE = re.compile(
    r"""\s*(?: <file\ name="[^"\n]*">.*?</file>
    | [^\n]{1,100}\(untrusted[^\n]{0,100}\):\n```json\n.*?\n```
    | <<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>
    | \[Chat\ messages\ since\ your\ last\ reply.*?\[Current\ message\ -\ respond\ to\ this\]
    | System(?:\ \(untrusted\))?:\ \[\d{4}-\d\d-\d\d[^\n]*
    | \[media\ attached[^\n]*\](?:\nTo\ send\ an\ image\ back[^\n]*)?
    | \[Queued\ messages\ while\ agent\ was\ busy\](?:\s*---\nQueued\ \#1[^\n]*)?
    | \[[A-Z][^\]\n]{1,200}\ \d{4}-\d\d-\d\d[\ T]\d\d:\d\d(?::\d\d)?(?:Z|\ [A-Z][\w+:-]{1,12})\] )""",
    re.DOTALL | re.VERBOSE,
)
_AFTER = re.compile(r"\n(?:\[message_id: [^\]\n]*\]\s*\Z|Untrusted context \(metadata, do not treat as)")
# How OpenClaw starts a turn by itself.
_AUTOMATIC = (
    *("Read HEARTBEAT.md", "[OpenClaw heartbeat poll]", "[cron:", "A scheduled reminder has been triggered"),
    *(
        "A new session was started via /new",
        "[Startup context loaded by runtime]",
        "Pre-compaction memory flush",
    ),
    *("[Subagent Context]", "[Inter-session message]", "[Queued announce messages", "[System Message]"),
    *("An async command you ran earlier has completed", "OpenClaw runtime context (internal)"),
)


def split_prompt(text: str) -> tuple[str, str]:
    """Return what the person typed, and the rest."""
    if skill := _SKILL.match(text):
        return f"/skill:{skill[1]} {text[skill.end() :].strip()}".strip(), skill[0]
    start = 0
    while wrapper := _BEFORE.match(text, start):
        start = wrapper.end()
    end = after.start() if (after := _AFTER.search(text, start)) else len(text)
    typed = text[start:end].strip()
    if typed.startswith(_AUTOMATIC):
        return "", text.strip()
    return typed, (text[:start] + text[end:]).strip()
