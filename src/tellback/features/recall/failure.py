"""What fixed a command's error when it was last seen."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath

from tellback.core.results import Fix, RecallItem
from tellback.features.recall.checkout import is_inside
from tellback.features.recall.items import Scope
from tellback.store import changes, fixes, reading
from tellback.store.database import Database

_MOST_TRIED = 12
_HAS_MANY_CAUSES = re.compile(
    # A test, a push or a timeout has another cause each time.
    r"^(?:fail|failed|assertionerror)\b|expect received|failed to push|timed out"
    # A signature has no paths, so these stand for unrelated slips.
    r"|no such file|\bcd can t|cannot find module$|pathspec|unknown revision"
    # This only passes on another command's error.
    r"|\bexited\b"
)
# With more steps than this, there is no telling which one was the cure.
_MOST_STEPS = 4


def has_many_causes(signature: str) -> bool:
    return bool(_HAS_MANY_CAUSES.search(signature))


def is_clear(fix: Fix) -> bool:
    """Tell whether a fix has so few steps that they can be taken for the cure."""
    return len(fix.edited) + 2 * len(fix.commands) <= _MOST_STEPS


def _is_evident(fix: Fix) -> bool:
    """Tell whether the agent only edited the file that the error pointed at."""
    names = [PureWindowsPath(path).name for path in fix.edited]
    return bool(names) and not fix.commands and all(name in fix.error for name in names)


def known_fix(scope: Scope, signature: str) -> Iterator[RecallItem]:
    """Yield the latest fix from another session whose edits still stand."""
    if has_many_causes(signature):
        return
    with scope.agent.read() as database:
        rows = fixes.errors_with(database, signature, scope.stop, scope.session_id)[:_MOST_TRIED]
        item = next(filter(None, (_item(database, scope, row) for row in rows)), None)
    yield from filter(None, [item])


def _item(database: Database, scope: Scope, row: int) -> RecallItem | None:
    fix = fixes.fix_of(database, row, scope.stop)
    if not fix or not is_clear(fix) or _is_evident(fix):
        return None
    error = reading.read_messages(database, "", [row], whole=False)[row]
    remarks: dict[str, str] | None = {}
    if scope.checkout and (session := reading.read_session(database, "", error.session_id)):
        names = {PureWindowsPath(path).name for path in fix.edited}
        written = changes.lines_written(database, error.session_id, fix.timestamp, error.timestamp)
        own = {
            path: written[path] for path in filter(is_inside, written) if PureWindowsPath(path).name in names
        }
        remarks = scope.checkout.check(own, session.cwd)
    if remarks is None:
        return None
    parts = [f'"{fix.error[:160]}" came up before. The agent then: {fix.summary}.']
    parts += [f'It said: "{fix.explanation}"'] * bool(fix.explanation)
    parts += [f"{path} is {remark}." for path, remark in list(remarks.items())[:2]]
    return RecallItem(id=fix.id, session_id=error.session_id, timestamp=fix.timestamp, text=" ".join(parts))
