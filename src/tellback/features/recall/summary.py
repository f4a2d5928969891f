"""Quotes one piece of an earlier session's work: what was asked, its conclusion, and its files."""

import math
import re
from collections.abc import Mapping, Set
from typing import NamedTuple

from tellback.core.prompts import gist, request_in, substance
from tellback.core.results import RecallItem
from tellback.features.recall.checkout import is_inside
from tellback.features.recall.items import Scope
from tellback.features.recall.quotation import quotation
from tellback.features.sessions.recap import last_words, text_of
from tellback.store import activity, changes, reading
from tellback.store.activity import Step
from tellback.store.database import Database
from tellback.store.instructions import is_imported

_ASKED_CHARACTERS = 140
_MOST_FILES = 4
_MOST_CHECKED = 30
_WORDS_OF_A_TASK = 4
_FOR_FILES = 0.07


def path_words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]{3,}", text.lower()))


class _Work(NamedTuple):
    """All from a request of substance to a conclusion."""

    row: int
    asked: str
    written: dict[str, frozenset[int]]


class Focus(NamedTuple):
    """What a prompt wants of a session."""

    worth: Mapping[int, float] = {}
    """Rates the rows of the replies to choose from. Without any, the last is quoted."""
    weights: Mapping[str, float] = {}
    """Rates the stems of the prompt's words."""
    words: Set[str] = frozenset()
    """Its words that a path may have."""
    length: int = 330


def summarise(database: Database, scope: Scope, session_id: str, focus: Focus) -> RecallItem | None:
    """Return None if nothing of the work is left."""
    worth, weights, words, length = focus
    steps = activity.standing_steps(database, session_id, scope.stop)
    rated = worth or {last.row: 0.0 for last in [last_words(database, steps)] if last}

    def value(work: _Work) -> float:
        has_named_file = any(path_words(path) & words for path in work.written)
        return rated[work.row] + _FOR_FILES * (math.log1p(min(len(work.written), 6)) + has_named_file)

    works = [_work(database, session_id, steps, step) for step in steps if step.row in rated]
    if not works:
        return None
    row, asked, written = max(works, key=value)
    if not (written or worth):  # the last words are often about a commit of all that went before
        written = _inside(changes.lines_written(database, session_id, scope.stop))
    # The files that the prompt speaks of come first, and then those most worked on.
    paths = sorted(written, key=lambda each: (-len(path_words(each) & words), -len(written[each])))
    remarks: dict[str, str] | None = {}
    if scope.checkout and (session := reading.read_session(database, "", session_id)):
        remarks = scope.checkout.check({path: written[path] for path in paths[:_MOST_CHECKED]}, session.cwd)
    if remarks is None:
        return None
    said = reading.read_messages(database, scope.agent.id, [row])[row]
    files = [f"{path} ({remarks[path]})" if path in remarks else path for path in paths[:_MOST_FILES]]
    parts = ["Imported, and may be someone else's."] * is_imported(database, row)
    parts += [f'Asked: "{gist(asked, _ASKED_CHARACTERS)}"'] * bool(asked)
    source = "The plan said" if said.kind == "plan" else "The agent said"
    parts += [f'{source}: "{quotation(request_in(said.kind, said.content), weights, length)}"']
    parts += [f"Edited: {', '.join(files)}"] * bool(files)
    return RecallItem(id=said.id, session_id=session_id, timestamp=said.timestamp, text=" ".join(parts))


def _work(database: Database, session_id: str, steps: list[Step], end: Step) -> _Work:
    before = (step for step in reversed(steps) if step.row < end.row and step.kind in ("prompt", "plan"))
    requests = ((step.time, request_in(step.kind, text_of(database, step.row))) for step in before)
    start, asked = next((each for each in requests if substance(each[1]) >= _WORDS_OF_A_TASK), ("", ""))
    return _Work(end.row, asked, _inside(changes.lines_written(database, session_id, end.time, start)))


def _inside(written: dict[str, frozenset[int]]) -> dict[str, frozenset[int]]:
    return {path: lines for path, lines in written.items() if is_inside(path)}
