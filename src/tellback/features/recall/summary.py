"""Quotes an earlier session in one item: how it began, its conclusion, and its files."""

import re
from collections.abc import Collection

from tellback.core.prompts import gist, has_substance, request_in
from tellback.core.results import RecallItem
from tellback.features.recall.checkout import is_inside
from tellback.features.recall.items import Scope
from tellback.features.sessions.recap import last_words, text_of
from tellback.store import activity, changes, reading
from tellback.store.database import Database

_ASKED_CHARACTERS = 140
_CONCLUSION_CHARACTERS = 330
_MOST_FILES = 4
_MOST_CHECKED = 30


def path_words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]{3,}", text.lower()))


def summarise(
    database: Database, scope: Scope, session_id: str, row: int | None = None, words: Collection[str] = ()
) -> RecallItem | None:
    """Return None if nothing of its work is left. `row` is the conclusion to quote, by default the last."""
    rewound = set(reading.rewound_rows(database))
    steps = activity.steps(database, session_id, "", scope.stop or "~")
    steps = [step for step in steps if step.is_main and step.row not in rewound]
    if (row := row or getattr(last_words(database, steps), "row", None)) is None:
        return None
    written = changes.lines_written(database, session_id, scope.stop)
    # The files that the prompt speaks of come first, and then those most worked on.
    paths = sorted(
        filter(is_inside, written), key=lambda each: (-len(path_words(each) & {*words}), -len(written[each]))
    )
    remarks: dict[str, str] | None = {}
    if scope.checkout:
        session = reading.read_session(database, "", session_id)
        remarks = scope.checkout.check(
            {path: written[path] for path in paths[:_MOST_CHECKED]}, (session and session.cwd) or None
        )
    if remarks is None:
        return None
    before = (step for step in steps if step.row < row and step.kind in ("prompt", "plan"))
    requests = (request_in(step.kind, text_of(database, step.row)) for step in before)
    asked = gist(next(filter(has_substance, requests), ""), _ASKED_CHARACTERS)
    said = reading.read_messages(database, scope.agent.id, [row])[row]
    files = [f"{path} ({remarks[path]})" if path in remarks else path for path in paths[:_MOST_FILES]]
    parts = [f'It began: "{asked}"'] * bool(asked) + [
        f'The agent said: "{gist(said.content, _CONCLUSION_CHARACTERS)}"'
    ]
    parts += [f"Edited: {', '.join(files)}"] * bool(files)
    return RecallItem(id=said.id, session_id=session_id, timestamp=said.timestamp, text=" ".join(parts))
