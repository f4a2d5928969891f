"""Finds what cured a failed command: the edits and commands between its failure and its next success."""

import re
from typing import NamedTuple

from tellback.core.failures import error_line
from tellback.core.patches import parse_patch
from tellback.core.prompts import gist, has_substance
from tellback.core.results import Fix
from tellback.store.database import Database

_STEPS = """
SELECT m.id, m.uid, m.kind, m.tool_action, m.call_id, m.is_error, m.content, m.created_at
FROM messages e CROSS JOIN messages m ON m.session_id = e.session_id AND m.thread IS e.thread
WHERE e.id = ?1 AND m.kind IN ('prompt', 'reply', 'tool_call', 'tool_result') AND m.id > ?1 - ?2
  AND m.id IN (SELECT id FROM messages WHERE session_id = e.session_id AND id > ?1 - ?2 ORDER BY id LIMIT ?3)
ORDER BY m.id
"""
_STEPS_BEFORE = 40
_STEPS_AFTER = 80
# After so many prompts the work has moved on.
_MOST_PROMPTS = 2
_SAME_COMMAND = 0.6
_QUOTED_CHARACTERS = 300
_CHARACTERS_OF_A_REASON = 80
_NOT_ITS_WORK = re.compile(r"^# .*\n|\d?>&?\S+|\| *(?:head|tail|grep|tee|cat)\b[^;&\n]*")
_CHANGE_OF_FOLDER = re.compile(r"\bcd \S+ *(?:&&|;) *")
# The last part of a path.
_TARGET = re.compile(r"[/\\]([\w.-]+)[/\\]?(?=[\s'\"]|$)")
_COUNTS_FAILURES = re.compile(r"\b[1-9]\d* (?:fail|error)|^FAIL\b", re.MULTILINE)
_HIDES_OUTPUT = re.compile(r"\| *(?:grep|rg)\b|2> */dev/null")
_ONLY_LOOKS = re.compile(
    r"\s*(?:cd \S+ *(?:&&|;) *)?(?:ls|cat|head|tail|grep|rg|find|which|echo|pwd|wc|sleep"
    r"|sed -n|awk|diff|tree|stat|file"
    r"|git (?:status|diff|log|show|branch|grep|blame)|gh \w+ (?:view|list|checks|diff))\b"
)


class _Step(NamedTuple):
    row: int
    id: str
    kind: str
    action: str | None
    call_id: str | None
    is_error: bool
    text: str
    time: str | None


def errors_with(database: Database, signature: str, stop: str | None = None, without: str = "") -> list[int]:
    """Return the rows of the results that have this error, newest first. `without` is a session's id."""
    sql = """SELECT message FROM errors CROSS JOIN messages ON id = message
    WHERE signature = ?1 AND (?2 IS NULL OR created_at < ?2) AND session_id != ?3 ORDER BY created_at DESC"""
    return [row for (row,) in database.rows(sql, (signature, stop, without))]


def errors_in(database: Database, session_id: str) -> list[tuple[str, str]]:
    """Return the time and signature of each of a session's errors, in order."""
    sql = """SELECT created_at, signature FROM errors CROSS JOIN messages ON id = message
    WHERE session_id = ? AND created_at IS NOT NULL ORDER BY message"""
    return database.rows(sql, (session_id,))


def signature_of(database: Database, row: int) -> str | None:
    signature: str | None = database.value("SELECT signature FROM errors WHERE message = ?", (row,))
    return signature


def fix_of(database: Database, row: int, stop: str | None = None) -> Fix | None:
    """Return what cured the error in a tool result, if its command went on to succeed before `stop`."""
    found = database.rows(_STEPS, (row, _STEPS_BEFORE, _STEPS_BEFORE + _STEPS_AFTER))
    steps = [step for step in map(_Step._make, found) if not stop or (step.time or "") < stop]
    error = next((step for step in steps if step.row == row), None)
    calls = (step for step in steps if error and step.action == "shell" and step.call_id == error.call_id)
    if error is None or (failed := next(calls, None)) is None or _ONLY_LOOKS.match(_command(failed)):
        return None
    sql = "SELECT message FROM errors WHERE message BETWEEN ? AND ?"
    errors = {each for (each,) in database.rows(sql, (row, steps[-1].row))}
    failed_results = (step for step in steps if step.is_error or step.row in errors or _has_failures(step))
    failures = {step.call_id for step in failed_results} - {None}
    between: list[_Step] = []
    for step in (step for step in steps[:-1] if step.row > row and step.call_id not in failures):
        if step.action == "shell" and _does_the_same(_command(step), _command(failed)):
            if _HIDES_OUTPUT.search(step.text):
                continue
            return _describe(error, failed, between, step)
        between.append(step)
        if sum(each.kind == "prompt" for each in between) > _MOST_PROMPTS:
            break
    return None


def _has_failures(step: _Step) -> bool:
    return step.kind == "tool_result" and bool(_COUNTS_FAILURES.search(step.text))


def _describe(error: _Step, failed: _Step, between: list[_Step], passed: _Step) -> Fix | None:
    edited = [change.path for step in between if step.action == "edit" for change in parse_patch(step.text)]
    commands = [_command(step) for step in between if step.action == "shell"]
    commands = [command for command in commands if not _ONLY_LOOKS.match(command)]
    is_as_before = _command(passed) in (_command(failed), _CHANGE_OF_FOLDER.sub("", _command(failed)))
    if is_as_before and not (edited or commands):
        return None  # it passed by chance
    reason = _reason(between)
    return Fix(
        error=error_line(error.text, has_failed=True) or gist(error.text, _QUOTED_CHARACTERS),
        failed=_command(failed)[:_QUOTED_CHARACTERS],
        passed=_command(passed)[:_QUOTED_CHARACTERS],
        edited=list(dict.fromkeys(edited)),
        commands=[command[:_QUOTED_CHARACTERS] for command in dict.fromkeys(commands)],
        explanation=gist(reason.text, _QUOTED_CHARACTERS) if reason else None,
        id=(reason or passed).id,
        timestamp=passed.time,
    )


def _reason(between: list[_Step]) -> _Step | None:
    """Return the reply that may say why. Early ones are guesses, and short ones only announce a step."""
    replies = (step for step in reversed(between) if step.kind == "reply" and has_substance(step.text))
    return max(replies, key=lambda step: min(len(step.text), _CHARACTERS_OF_A_REASON), default=None)


def _command(call: _Step) -> str:
    """Return a command without its comment, and what only trims its output."""
    return " ".join(_NOT_ITS_WORK.sub(" ", call.text).split())


def _does_the_same(later: str, failed: str) -> bool:
    """Tell whether a command is much like one that failed, and has not merely been given other files."""
    one, other = (set(re.findall(r"\w+", _CHANGE_OF_FOLDER.sub("", command))) for command in (later, failed))
    has_targets = all(name in later for name in _TARGET.findall(_CHANGE_OF_FOLDER.sub("", failed)))
    is_narrower = len(_TARGET.findall(_CHANGE_OF_FOLDER.sub("", later))) > len(_TARGET.findall(failed))
    return has_targets and not is_narrower and len(one & other) >= _SAME_COMMAND * len(one | other)
